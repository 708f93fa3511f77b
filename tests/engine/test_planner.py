"""Planned and unplanned runs agree, and the plan says what it did."""

import numpy as np
import pytest
from differential import planning_difference
from PIL import Image
from support import assert_same, encode, photo, pipeline, run, samples

from feedline import fn, types


def encoded_pictures():
    turned = Image.Exif()
    turned[0x0112] = 7
    return [
        encode(photo(90, 131), subsampling=2),
        encode(photo(140, 67, 1), subsampling=0),
        encode(photo(75, 80, 2), subsampling=1, exif=turned),
        encode(photo(33, 50, 3), "PNG"),
        encode(photo(420, 500, 4), quality=95),
    ]


@pytest.mark.parametrize("number", range(200))
def test_random_chains(number):
    report = planning_difference([0, number])
    assert not report, report


def training(encoded):
    images = fn.resize(fn.decoders.image(encoded), resize_shorter=30)
    return fn.crop_mirror_normalize(images, crop=(24, 24))


def plan_of(graph, **settings):
    return pipeline(lambda: graph(fn.external_source(name="in")), **settings).explain()


def test_explain_names_the_rules_and_the_users_lines():
    lines = [line.strip() for line in plan_of(training).splitlines()]
    assert lines[1].startswith("2. One chain")
    assert lines[2].startswith("fn.decoders.image at ") and "test_planner.py:" in lines[2]
    assert lines[4].startswith("windows flow backwards: asks fn.decoders.image")
    assert lines[6].startswith("fold into the store: done as fn.resize")
    assert "chain" not in plan_of(training, optimize=False)


def test_a_value_with_two_readers_is_made_once_in_their_chain():
    def graph(encoded):
        images = fn.decoders.image(encoded)
        return fn.flip(images), fn.crop(images, crop=(4, 4), crop_pos_x=0.0, crop_pos_y=0.0)

    assert plan_of(graph).count("One chain") == plan_of(graph).count("made once") == 1
    flipped, corners = run(graph, encoded_pictures())
    assert_same(corners, [image[:4, :-5:-1] for image in flipped])


def test_asking_for_a_shape_does_not_break_a_chain():
    def graph(encoded):
        images = fn.decoders.image(encoded)
        return fn.resize(images, size=(8, 8)), images.shape()

    assert "windows flow backwards" in plan_of(graph)
    assert run(graph, encoded_pictures())[1][0].tolist() == [90, 131, 3]


def test_dead_nodes_do_not_run_unless_preserved():
    def graph(values, preserve):
        fn.decoders.image(values, preserve=preserve)
        return values

    assert len(run(lambda x: graph(x, False), [b"not an image"])) == 1
    with pytest.raises(RuntimeError, match="not an image"):
        run(lambda x: graph(x, True), [b"not an image"])


def test_constants_fold_but_each_batch_is_the_users_own():
    pipe = pipeline(lambda: types.Constant([1, 2]) * 3)
    assert pipe.explain().count("computed once") == 2
    for _ in range(4):
        (batch,) = pipe.run()
        assert_same(samples(batch), [np.int32([3, 6])] * 2)
        batch.as_array()[...] = 0
