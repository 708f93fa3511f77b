"""Windows that stick out of their samples, and the other ways to say where a window is."""

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, run

from feedline import PipelineError, fn, types

MODES = {
    "constant": "constant",
    "Fill": "constant",
    "edge": "edge",
    "clamp": "edge",
    "reflect": "symmetric",
    "reflect1001": "symmetric",
    "reflect_101": "reflect",
    "wrap": "wrap",
}
MARGIN = 40


def padded_window(sample, start, shape, mode):
    margins = [(MARGIN, MARGIN)] * len(start) + [(0, 0)] * (sample.ndim - len(start))
    window = tuple(slice(MARGIN + a, MARGIN + a + n) for a, n in zip(start, shape, strict=True))
    return np.pad(sample, margins, mode)[window]


@pytest.mark.parametrize("policy", MODES)
@pytest.mark.parametrize(
    ("layout", "ndim", "axes", "dtype"),
    [("", 1, 1, "f8"), ("HWC", 3, 2, "u1"), ("HWC", 3, 3, "i2"), ("CHW", 3, 3, "f4")],
)
def test_slice_anywhere(policy, layout, ndim, axes, dtype):
    random = np.random.default_rng(0)
    data = [random.integers(1, 99, random.integers(1, 7, ndim)).astype(dtype) for _ in range(16)]
    starts, shapes = random.integers(-18, 18, (16, axes)), random.integers(0, 22, (16, axes))

    def graph(x, start, shape):
        return fn.slice(x, start, shape, axes=range(axes), out_of_bounds_policy=policy)

    wanted = [
        padded_window(*each, MODES[policy]) for each in zip(data, starts, shapes, strict=True)
    ]
    assert_same(run(graph, data, starts, shapes, layout=layout), wanted)


@pytest.mark.parametrize("policy", ["edge", "reflect", "reflect_101", "wrap"])
@pytest.mark.parametrize("side", [30, 700])  # the larger is made in bands
def test_a_border_is_fused_with_what_comes_before_and_after(policy, side):
    files = [np.frombuffer(encode(photo(side, side + 8)), np.uint8)]

    def graph(file):
        image = fn.flip(fn.decoders.image(file))
        image = fn.crop(image, crop=[side + 20, side + 28], out_of_bounds_policy=policy)
        return fn.crop_mirror_normalize(image, crop=[side + 9, 20], crop_pos_x=0, mean=1, mirror=1)

    image = run(fn.decoders.image, files)[0][:, ::-1]
    wanted = padded_window(image, [-4, -10], [side + 9, 20], MODES[policy])[:, ::-1] - np.float32(1)
    for optimize in (True, False):
        assert_same(run(graph, files, optimize=optimize), [wanted.transpose(2, 0, 1)])


def test_a_short_sound_is_looped():
    def graph(x):
        return fn.slice(x, start=1, shape=100_000, axes=0, out_of_bounds_policy="wrap")

    assert_same(run(graph, [np.int16([1, 2, 3])]), [np.resize(np.int16([2, 3, 1]), 100_000)])


def test_an_empty_sample_has_nothing_to_repeat():
    with pytest.raises(PipelineError, match="sample 0 of the batch has nothing to repeat"):
        run(lambda x: fn.slice(x, shape=2, axes=0, out_of_bounds_policy="wrap"), [np.int16([])])


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
def test_a_depth_crops_the_frames(layout):
    clip = np.arange(6 * 4 * 6 * 3, dtype=np.int16).reshape(6, 4, 6, 3)
    order = ["FHWC".index(name) for name in layout]
    got = run(
        lambda x: fn.crop(x, crop=[2, 2, 4], crop_pos_z=1), [clip.transpose(order)], layout=layout
    )
    assert_same(got, [clip[4:, 1:3, 1:5].transpose(order)])


def test_axes_with_no_layout():
    volume = np.arange(120, dtype=np.int32).reshape(2, 4, 5, 3)
    assert_same(run(lambda x: fn.slice(x, start=[1, 2]), [volume]), [volume[:, 2:, 1:]])
    named = run(lambda x: fn.slice(x, start=1, shape=2, axis_names="HC"), [volume[0]])
    assert_same(named, [volume[0, 1:3, :, 1:3]])


def test_each_sample_has_its_own_number_of_axes():
    image = photo(4, 5)
    axes, starts = [np.int32([1]), np.int32([0, 1])], [np.int32([2]), np.int32([1, 3])]

    def graph(x, axes, start):
        return fn.slice(x, start=start, axes=axes), fn.pad(x, axes=axes, align=start + 1)

    sliced, padded = run(graph, [image] * 2, axes, starts)
    assert_same(sliced, [image[:, 2:], image[1:, 3:]])
    assert [each.shape for each in padded] == [(4, 6, 3), (4, 8, 3)]


def test_a_random_window_on_the_first_axes():
    def graph():
        image = types.Constant(photo(4, 9))
        return fn.roi_random_crop(image, crop_shape=[3, 3], roi_start=[3, 0], roi_end=[4, 4])

    starts = pipeline(graph, 64).run()[0].as_array()
    assert set(map(tuple, starts.tolist())) == {(1, 0), (1, 1)}


def test_erasing_is_along_every_axis_but_the_channels():
    clip = np.ones((3, 4, 5, 2), np.uint8)
    box, flat = clip.copy(), clip.copy()
    box[:1, :2, :3], flat[:, 1:3, 1:4] = 0, 0
    assert_same(run(lambda x: fn.erase(x, shape=[1, 2, 3]), [clip], layout="FHWC"), [box])
    got = run(lambda x: fn.erase(x, anchor=[1, 1], shape=[2, 3]), [clip], layout="FHWC")
    assert_same(got, [flat])


def test_four_unnamed_axes_with_values_for_each_frame_are_a_sequence():
    def graph(clip, gains):
        return fn.brightness(clip, brightness=fn.per_frame(gains))

    (got,) = run(graph, [np.full((2, 1, 1, 3), 10, np.uint8)], [np.float32([1, 3])])
    assert got[:, 0, 0, 0].tolist() == [10, 30]
