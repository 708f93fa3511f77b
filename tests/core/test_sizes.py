"""Sizes that cannot be, memory that runs out, and the addresses of arrays."""

import subprocess
import sys

import numpy as np
import pytest
from support import pipeline, run

from feedline import PipelineError, fn, types
from feedline._core.data import buffers, sizes

IMAGES = [np.zeros((37, 53, 3), np.uint8)] * 2
PAD = {"out_of_bounds_policy": "pad"}


@pytest.mark.parametrize(
    "shape", [[2**32, 2**32], [2**61, 8], [-1, -1], [0, 2**40], [2**33 + 1], [2**63 - 1] * 32]
)
def test_impossible_shapes_are_refused_even_if_their_volumes_wrap(shape):
    with pytest.raises(PipelineError, match=str(shape[0])):
        sizes.require_possible(np.array([[1] * len(shape), shape]), 1)


def test_the_limit_is_on_the_bytes_of_each_sample():
    shapes = np.array([[2**31, 1], [1, 2**31]])
    assert sizes.require_possible(shapes, 4) is shapes
    with pytest.raises(PipelineError, match="FEEDLINE_MAX_SAMPLE_BYTES"):
        sizes.require_possible(shapes, 8)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30, -(2**63), 2**63 - 1])
def test_wild_numbers_do_not_become_coordinates(value):
    assert sizes.as_whole("x", np.array([-1.9, 2.9])).tolist() == [-1, 2]
    with pytest.raises(PipelineError, match="x must be finite"):
        sizes.as_whole("x", np.array([1, value, 2]))


@pytest.mark.parametrize("optimize", [True, False])
def test_an_intermediate_size_is_blamed_on_the_line_that_asked_for_it(optimize):
    def graph(image):
        huge = fn.crop(image, crop=[2**20, 2**20], **PAD)
        return fn.resize(fn.crop(huge, crop=[8, 8]), size=[4, 4])

    line = graph.__code__.co_firstlineno + 1
    with pytest.raises(PipelineError, match=rf"^fn.crop at .*:{line}: .*1048576.* too large"):
        run(graph, IMAGES, layout="HWC", optimize=optimize)


def test_a_median_that_would_never_end_is_refused():
    with pytest.raises(PipelineError, match="a window may have 16384 pixels"):
        run(lambda x: fn.experimental.median_blur(x, window_size=[3, 20001]), IMAGES)


def test_a_step_whose_multiples_would_wrap_is_refused():
    with pytest.raises(PipelineError, match="`window_step` must be"):
        run(lambda x: fn.spectrogram(x, window_step=2**61), [np.zeros(999, np.float32)])


def test_an_infinite_fill_stays_out_of_the_real_channels():
    options = {"pad_output": True, "fill_values": -np.inf, "output_layout": "", **PAD}
    got = run(lambda x: fn.crop_mirror_normalize(x, **options), IMAGES, layout="HWC")
    assert (got[0] == [0, 0, 0, -np.inf]).all()


def test_a_wider_type_is_blamed_if_it_passes_the_limit():
    def graph(image):
        large = fn.crop(image, crop=[2**15, 2**15], **PAD)
        return fn.crop(fn.cast(large, dtype=types.FLOAT), crop=[8, 8])

    with pytest.raises(PipelineError, match=r"^fn.cast at .* too large"):
        run(graph, IMAGES, layout="HWC")


def test_a_batch_that_the_container_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr(sizes, "_machine_memory", lambda: 100 << 20)
    make = lambda megabytes: pipeline(lambda: fn.zeros(shape=[megabytes << 17]))  # noqa: E731
    assert len(make(99).run()[0]) == 2  # though a pooled block, with its spare room, is too large
    with pytest.raises(PipelineError, match=r"^fn.zeros at .*container"):
        make(101).run()


SHORT_OF_MEMORY = """
import resource, sys
import numpy as np
from feedline import PipelineError, fn, pipeline_def
def graph(side):
    image = fn.external_source(lambda: [np.zeros((37, 53, 3), np.uint8)] * 2, layout="HWC")
    large = fn.crop(image, crop=[side, side], out_of_bounds_policy="pad")
    return large if sys.argv[1] == "output" else fn.resize(large, size=[8, 8])
pipeline_def(graph, batch_size=2, num_threads=2)(99).run()
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)
try:
    pipeline_def(graph, batch_size=2, num_threads=2)(40000).run()
except PipelineError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limit on memory")
@pytest.mark.parametrize("where", ["output", "scratch"])
def test_running_out_of_memory_is_an_error_that_names_the_operator(where):
    done = subprocess.run(
        [sys.executable, "-c", SHORT_OF_MEMORY, where],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    assert "fn.crop at <string>:7" in done.stdout
    assert "not enough memory" in done.stdout


def test_addresses_are_right_whether_or_not_the_struct_is_as_expected(monkeypatch):
    owner = np.arange(24).reshape(4, 6)
    arrays = owner, owner[2:, ::-2], np.frombuffer(b"abc", np.uint8), owner.view(np.recarray)
    wanted = [array.__array_interface__["data"][0] for array in arrays]
    assert list(map(buffers.address_of, arrays)) == wanted
    assert not buffers._has_pointer_at(buffers._OBJECT_HEADER + 8)
    monkeypatch.setattr(buffers, "_READ_DIRECTLY", None)
    monkeypatch.setattr(buffers, "_OBJECT_HEADER", buffers._OBJECT_HEADER + 8)
    assert list(map(buffers.address_of, arrays)) == wanted


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e300])
def test_floats_must_be_finite_unless_they_are_limits_or_elements(value):
    with pytest.raises(PipelineError, match="`brightness` must be finite"):
        run(lambda x: fn.brightness(x, brightness=value), IMAGES)
    with pytest.raises(PipelineError, match="`brightness` must be finite"):
        run(lambda x, y: fn.brightness(x, brightness=y), IMAGES, np.array([1, value]))
    assert run(lambda x: fn.resize(x, size=9, max_size=np.inf), IMAGES)[0].shape == (9, 9, 3)
    assert np.isnan(run(lambda: fn.constant(fdata=[np.nan]))).all()
