"""The differential tool covers every operator, notices differences, and its findings stay fixed."""

import json
from pathlib import Path

import numpy as np
import pytest
from conformance.casekit import EDGES, EXACT, LEVEL, batch, floats
from differential import difference
from draws import DRAWS
from support import assert_same, encode, photo, run

import feedline
from feedline import fn, types
from feedline._core.graph.schema import SCHEMAS

SURFACE = json.loads((Path(__file__).parents[1] / "conformance" / "surface.json").read_text())

NOT_DRAWN = {
    "_conditional.merge": "it comes from statements, not calls",
    "_conditional.not_": "it comes from statements, not calls",
    "_conditional.split": "it comes from statements, not calls",
    "_conditional.validate_logical": "it comes from statements, not calls",
    "_external_source": "it feeds every draw",
    "dl_tensor_python_function": "its result is the user's function's",
    "python_function": "its result is the user's function's",
    "dump_image": "it returns its input, and its files are binary where DALI's are text",
    "experimental.inputs.video": "it is fed from outside, and decodes as decoders.video does",
}


def test_every_deterministic_operator_that_dali_runs_on_a_cpu_has_a_draw():
    def registered(entry):
        owner = feedline.ops
        for part in entry["ops"].split("."):
            owner = getattr(owner, part)
        return owner._schema.name

    entries = [entry for entry in SURFACE["operators"] if entry["fn"] != "external_source"]
    on_cpu = {registered(entry) for entry in entries if "cpu" in entry["backends"]}
    core = "feedline._"  # not the plugins' operators, nor those that other tests declare
    private = {n for n, s in SCHEMAS.items() if n[0] == "_" and s.body.__module__.startswith(core)}
    wanted = {name for name in on_cpu | private if not SCHEMAS[name].is_random}
    assert wanted - {row.name for row in DRAWS} == NOT_DRAWN.keys()


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (floats([1, 2]), floats([1, 2.001]), EXACT),
        (floats([1, np.nan]), floats([1, 2]), LEVEL),
        (floats([1, 2]), floats([[1, 2]]), LEVEL),
        (floats([1, 2]), floats([1, 2], layout="W"), LEVEL),
        (floats([1, 2]), batch("float64", [1, 2]), LEVEL),
        (batch("int32", [0], [7]), batch("int32", [0], [9]), LEVEL),
        (floats(np.arange(20)), floats(np.ones(20)), EDGES),
    ],
)
def test_differences_are_noticed(ours, theirs, tolerance):
    assert difference([ours], [ours], tolerance) is None
    assert difference([ours], [theirs], tolerance)


def test_erasing_some_channels_gives_each_its_own_fill():
    def graph(x):
        return fn.erase(x, axis_names="C", anchor=[1], shape=[2], fill_value=[7, 8, 9])

    assert_same(run(graph, [np.uint8([[[1, 2, 3]]])], layout="HWC"), [np.uint8([[[1, 8, 9]]])])


def test_one_hot_keeps_a_lone_element_as_a_vector_if_the_axis_is_given():
    got = run(lambda x: fn.one_hot(x, num_classes=2, axis=-1), [np.int32([1])])
    assert_same(got, [np.float32([[0, 1]])])


@pytest.mark.parametrize("cut", [fn.crop, fn.slice])
def test_cutting_to_integers_drops_fractions(cut):
    image = np.float32([[[-3.7], [0.7], [1.5], [254.7], [300]]])
    got = run(lambda x: cut(x, dtype=types.UINT8), [image], layout="HWC")
    assert_same(got, [np.uint8([[[0], [0], [1], [254], [255]]])])


def test_a_fraction_that_falls_between_two_elements_rounds_up():
    got = run(lambda x: fn.slice(x, rel_end=[0.9], axes=[0]), [np.arange(5), np.arange(15)])
    assert_same(got, [np.arange(5), np.arange(14)])


def test_colours_of_a_window_that_misses_the_image_can_be_adjusted():
    def graph(file):
        window = {"start": [20], "shape": [2], "axes": [0], "out_of_bounds_policy": "pad"}
        outside = fn.slice(fn.decoders.image(file), **window, fill_values=40)
        return fn.color_twist(outside, hue=20.0)

    assert_same(run(graph, [encode(photo(4, 9))]), [np.full((2, 9, 3), 40, np.uint8)])


def test_fill_values_may_leave_out_the_channels_that_are_added():
    def graph(x):
        options = {"out_of_bounds_policy": "pad", "fill_values": [5, 6, 7], "output_layout": "HWC"}
        return fn.crop_mirror_normalize(x, crop=[1, 2], crop_pos_x=0.0, pad_output=True, **options)

    got = run(graph, [np.uint8([[[1, 2, 3]]])], layout="HWC")
    assert_same(got, [np.float32([[[1, 2, 3, 0], [5, 6, 7, 0]]])])
