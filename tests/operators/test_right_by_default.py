"""Where DALI's result is wrong or loses data, and feedline's is not."""

import numpy as np
import pytest
from scipy import ndimage
from support import assert_same, photo, run

from feedline import PipelineError, fn, types

PHOTOS = [photo(12, 17), photo(9, 8, 1)]


def test_none_in_an_index_is_a_new_axis():
    keys = np.s_[None], np.s_[:, :, None], np.s_[1, None, ..., None], np.s_[None, 2:, None, -1]
    for key, got in zip(keys, run(lambda x: tuple(x[key] for key in keys), PHOTOS), strict=True):
        assert_same(got, [sample[key] for sample in PHOTOS])


def test_squeeze_counts_negative_axes_from_the_back():
    data = [np.arange(3.0).reshape(1, 3, 1)] * 2
    got = run(lambda x: (fn.squeeze(x, axes=[-1]), fn.squeeze(x, axes=[-3, 2])), data)
    assert_same(got[0], [sample[..., 0] for sample in data])
    assert_same(got[1], [sample.ravel() for sample in data])
    for axis, clue in (-2, "cannot be removed"), (-4, "no axis -4"):
        with pytest.raises(PipelineError, match=clue):
            run(lambda x, axis=axis: fn.squeeze(x, axes=[axis]), data)


@pytest.mark.parametrize("dtype", ["float32", "int16", "uint8"])
def test_hsv_keeps_the_type(dtype):
    data = [(each / 255 if dtype == "float32" else each // 2 * 2).astype(dtype) for each in PHOTOS]
    for got, sample in zip(run(lambda x: fn.hsv(x, value=0.5), data), data, strict=True):
        assert got.dtype == dtype
        np.testing.assert_allclose(got, sample / 2, atol=1e-5)


def test_color_twist_spreads_uint16_around_its_own_grey():
    data = [np.full((2, 2, 3), value, np.uint16) for value in (32768, 30000)]
    got = run(lambda x: fn.color_twist(x, contrast=2.0), data)
    assert [np.unique(sample).tolist() for sample in got] == [[32768], [27232]]


@pytest.mark.parametrize(
    ("layout", "axes"), [("HWC", [0]), ("HWC", [1]), ("DHW", [0, 2]), ("", [0, 2]), ("", [1])]
)
def test_tensor_resize_leaves_the_other_axes_alone(layout, axes):
    """The samples vary only along the other axes, so any blur there shows."""
    shape = [1 if axis in axes else 5 for axis in range(3)]
    pattern = np.random.default_rng(0).random(shape, np.float32)
    arguments = {"axes": axes, "scales": 2.0, "interp_type": types.INTERP_GAUSSIAN}
    data = [np.broadcast_to(pattern, (5, 5, 5))] * 2
    got = run(lambda x: fn.tensor_resize(x, **arguments), data, layout=layout or None)[0]
    assert got.shape == tuple(10 if axis in axes else 5 for axis in range(3))
    np.testing.assert_allclose(got, np.broadcast_to(pattern, got.shape), atol=1e-6)


def test_filters_keep_the_channels_of_an_unnamed_image_apart():
    data = [sample.astype(np.float32) for sample in PHOTOS]
    box = np.ones((3, 3), np.float32)

    def graph(x):
        return fn.gaussian_blur(x, sigma=1.0), fn.laplacian(x), fn.filter(x, box)

    unnamed = run(graph, data)
    for got, named in zip(unnamed, run(graph, data, layout="HWC"), strict=True):
        assert_same(got, named)
    as_volume = run(lambda x: fn.gaussian_blur(x, sigma=[1.0] * 3), data)
    for got, sigma in (unnamed[0][0], [1, 1, 0]), (as_volume[0], 1):
        wanted = ndimage.gaussian_filter(data[0], sigma, mode="mirror", truncate=3)
        np.testing.assert_allclose(got, wanted, atol=1e-3)


def test_one_hot_needs_its_classes():
    with pytest.raises(PipelineError, match="`num_classes` must be positive"):
        run(fn.one_hot, [np.array(1)])


def test_boxes_round_the_canvas_as_rotate_does():
    def graph(x):
        options = {"angle": 0.0, "input_shape": [10, 10], "bbox_normalized": False}
        return fn.bbox_rotate(x, size=[19.6, 19.6], **options)

    assert run(graph, [np.float32([[0, 0, 10, 10]])])[0].tolist() == [[5, 5, 15, 15]]


def padding_of(dtype, value):
    """Return what each operator that takes a fill value fills with."""

    def graph(x):
        window = {"out_of_bounds_policy": "pad", "fill_values": value}
        return (
            fn.pad(x, shape=[2, 2, 1], fill_value=value),
            fn.erase(x, anchor=[0, 0], shape=[1, 1], fill_value=value),
            fn.crop(x, crop=[3, 3], **window),
            fn.slice(x, start=[0], shape=[2], axes=[2], **window),
        )

    outputs = run(graph, [np.ones((1, 1, 1), dtype)], layout="HWC")
    return [samples[0].flat[-1].item() for samples in outputs]


@pytest.mark.parametrize(
    ("dtype", "value", "wanted"),
    [
        ("uint8", -1, 255),
        ("uint8", 255.5, 255),
        ("uint64", -1, 2**64 - 1),
        ("int8", -128, -128),
        ("int32", 2**31 - 1, 2**31 - 1),
        ("int64", 2**63 - 1, 2**63 - 1),
        ("int64", -(2**63), -(2**63)),
        ("float32", -np.inf, -np.inf),
    ],
)
def test_fill_values_that_fit(dtype, value, wanted):
    assert padding_of(dtype, value) == [wanted] * 4


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("uint8", -100), ("uint8", 256), ("int8", 200), ("int32", np.nan), ("int64", -np.inf)],
)
def test_fill_values_do_not_wrap(dtype, value):
    with pytest.raises(PipelineError, match=f"fill value {value} does not fit in {dtype}"):
        padding_of(dtype, value)
