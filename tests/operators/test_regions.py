"""Operators that move, select and join elements, against NumPy."""

import numpy as np
import pytest
from support import assert_same, encode, photo, run

import feedline
from feedline import fn, types
from feedline._core.errors import PipelineError

SMALL = [(4, 5, 3), (6, 2, 3), (3, 7, 3)]
LARGE = [(150, 90, 3), (70, 131, 3)]
KINDS = pytest.mark.parametrize(
    ("shapes", "dtype", "layout"),
    [(SMALL, "i8", None), (SMALL, "u1", "HWC"), (LARGE, "u1", "HWC"), (LARGE, "f4", None)],
)


def arrays(shapes, dtype="i4"):
    random = np.random.default_rng(0)
    return [random.integers(0, 200, shape).astype(dtype) for shape in shapes]


def padded(array, shape, value):
    return np.pad(
        array,
        [(0, new - old) for old, new in zip(array.shape, shape, strict=True)],
        constant_values=value,
    )


@KINDS
def test_pad_reaches_the_largest_extents_or_given_ones(shapes, dtype, layout):
    data, largest = arrays(shapes, dtype), np.max(shapes, axis=0)
    plain, aligned, channels = run(
        lambda x: (
            fn.pad(x, fill_value=7.9),
            fn.pad(x, axes=[1, 0], shape=[1, -1], align=[8, 1]),
            fn.pad(x, axes=[-1], shape=4, fill_value=1),
        ),
        data,
        layout=layout,
    )
    assert_same(plain, [padded(x, largest, np.float32(7.9).astype(dtype)) for x in data])
    assert_same(aligned, [padded(x, (largest[0], -(-x.shape[1] // 8) * 8, 3), 0) for x in data])
    assert_same(channels, [padded(x, (*x.shape[:2], 4), 1) for x in data])


def test_pad_takes_every_argument_for_each_sample():
    data = arrays([(2, 3), (0, 4)])
    got = run(
        lambda x, axes, shape, align, fill: fn.pad(
            x, axes=axes, shape=shape, align=align, fill_value=fill
        ),
        data,
        np.int32([[1], [0]]),
        np.int32([[5], [-1]]),
        np.int32([[2], [3]]),
        np.float32([-1, 9]),
    )
    assert_same(got, [padded(data[0], (2, 6), -1), padded(data[1], (3, 4), 9)])


@KINDS
def test_slice_crops_and_pads_any_axes(shapes, dtype, layout):
    data = arrays(shapes, dtype)
    outside = {"out_of_bounds_policy": "pad", "fill_values": [1, 2, 3]}
    rows, channel, framed = run(
        lambda x: (
            fn.slice(x, start=[1], end=[3], axes=[0]),
            fn.slice(x, np.int32([1]), np.int32([2]), axes=[2], dtype=types.INT16),
            fn.slice(x, start=[-1], shape=[3], axes=[1], **outside),
        ),
        data,
        layout=layout,
    )
    assert_same(rows, [x[1:3] for x in data])
    assert_same(channel, [x[..., 1:].astype("i2") for x in data])
    edge = np.array([1, 2, 3], dtype)
    assert_same(framed, [np.hstack([np.tile(edge, (len(x), 1, 1)), x[:, :2]]) for x in data])


def test_integer_fill_values_truncate_and_wrap():
    outside = {"crop": [1, 3], "out_of_bounds_policy": "pad", "fill_values": [2.7, -1]}
    (got,) = run(lambda x: fn.crop(x, **outside), [np.ones((1, 1, 2), "u1")], layout="HWC")
    assert got.tolist() == [[[2, 255], [1, 1], [2, 255]]]


@KINDS
def test_indexing_is_numpys(shapes, dtype, layout):
    data, s = arrays(shapes, dtype), np.s_
    keys = [s[-1], s[1, 0, 2], s[::-1, 1:], s[-2:0:-1, ::-1], s[::2, 9::-3], s[:, :, ::-1]]
    keys += [s[3:1], s[-999::-1], s[..., 1], s[1:, ..., :2], s[-999:999, -1]]
    got = run(lambda x: [x[key] for key in keys], data, layout=layout)
    for key, samples in zip(keys, got, strict=True):
        assert_same(samples, [x[key] for x in data])


def test_indices_may_be_nodes_and_new_axes():
    data, places = arrays(SMALL), np.int32([1, -2, 2])
    ranges, inserted = run(
        lambda x, i: (x[i:, ::i], x[i, feedline.newaxis, ..., feedline.newaxis]), data, places
    )
    assert_same(ranges, [x[i:, ::i] for x, i in zip(data, places, strict=True)])
    assert_same(inserted, [x[i, None, ..., None] for x, i in zip(data, places, strict=True)])


@KINDS
def test_transposing_joining_and_erasing(shapes, dtype, layout):
    data = arrays(shapes, dtype)
    boxes = {"anchor": [-1, 1, 2, 0], "shape": [2, 999, 1, 2], "axes": [0, 1]}
    planar, reverse, joined, stacked, erased = run(
        lambda x: (
            fn.transpose(x, perm=[2, 0, 1]),
            fn.transpose(x),
            fn.cat(x, x[:, :0], x[:, 1:], axis=1),
            fn.stack(x, x[::-1], axis=-1),
            fn.erase(x, fill_value=9, **boxes),
        ),
        data,
        layout=layout,
    )
    assert_same(planar, [x.transpose(2, 0, 1) for x in data])
    assert_same(reverse, [x.T for x in data])
    assert_same(joined, [np.hstack([x, x[:, 1:]]) for x in data])
    assert_same(stacked, [np.stack([x, x[::-1]], -1) for x in data])
    for x in data:
        x[:1, 1:] = x[2:3, :2] = 9
    assert_same(erased, data)


def test_views_of_views():
    data = arrays([(5, 1, 4), (3, 1, 4)], "u1")
    words, squeezed, last, moved, frames = run(
        lambda x: (
            fn.reinterpret(fn.reshape(x, shape=[-1])[1:5], dtype=types.UINT32),
            fn.expand_dims(fn.squeeze(x[1:], axes=[1]), axes=[2]),
            fn.element_extract(fn.reshape(x, shape=[-1]), element_map=11),
            fn.permute_batch(x[1:], indices=[1, 1]),
            fn.sequence_rearrange(x[1:], new_order=[1, 0, 1]),
        ),
        data,
    )
    assert_same(words, [x.ravel()[1:5].view("u4") for x in data])
    assert_same(squeezed, [x[1:, 0, :, None] for x in data])
    assert_same(last, [x.ravel()[11] for x in data])
    assert_same(moved, [data[1][1:]] * 2)
    assert_same(frames, [x[[2, 1, 2]] for x in data])


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("dtype", [types.FLOAT, types.UINT8])
def test_one_hot_of_large_masks(axis, dtype):
    random = np.random.default_rng(0)
    masks = [random.integers(-1, 7, shape, np.int16) for shape in [(201, 203), (0, 4), (5, 1)]]
    options = {"num_classes": 5, "axis": axis, "on_value": 200, "off_value": 3, "dtype": dtype}
    got = run(lambda x: fn.one_hot(x, **options), masks)
    wanted = [np.where(x[..., None] == np.arange(5), 200, 3).astype(dtype.numpy) for x in masks]
    assert_same(got, [np.moveaxis(each, 2, axis) for each in wanted])


def test_filled_tensors_and_one_hot():
    data = [labels % 5 - 1 for labels in arrays(SMALL)]
    ones, full, last, middle = run(
        lambda x: (
            fn.ones_like(x, dtype=types.FLOAT16),
            fn.full_like(x, np.float32([0.5, 1.4, -2])),
            fn.one_hot(x, num_classes=3),
            fn.one_hot(x, num_classes=3, axis=1, dtype=types.BOOL),
        ),
        data,
    )
    assert_same(ones, [np.ones_like(x, "f2") for x in data])
    assert_same(full, [np.full_like(x, [1, 1, -2]) for x in data])
    assert_same(last, [(x[..., None] == np.arange(3)).astype("f4") for x in data])
    assert_same(middle, [x[:, None] == np.arange(3)[:, None, None] for x in data])


def letterbox(file):
    image = fn.resize(fn.decoders.image(file), size=[96, 128], mode="not_larger")
    image = fn.transpose(fn.pad(image, fill_value=114, shape=[96, 128, 1]), perm=[2, 0, 1])
    return fn.cast(image, dtype=types.FLOAT) / 255.0


@pytest.mark.parametrize(
    "graph",
    [
        letterbox,
        lambda file: (9.5 - fn.decoders.image(file)[-3:2:-1, 4:]) * np.float32([1, 2, 3]),
        lambda file: fn.pad(fn.decoders.image(file) / 7.0, fill_value=3)[5:, :, 1:] + 0.25,
        lambda file: fn.normalize(fn.pad(fn.decoders.image(file)), mean=9.0, stddev=4.0),
    ],
)
def test_folding_changes_no_value(graph):
    files = [np.frombuffer(encode(photo(*size)), np.uint8) for size in [(120, 70), (50, 140)]]
    assert_same(run(graph, files), run(graph, files, optimize=False))


def test_properties_and_dumped_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").write_bytes(encode(photo(9, 11), "PNG"))

    def graph():
        image = fn.decoders.image(fn.readers.file(files=["a.png"])[0])
        return image.source_info(), image.property("layout"), fn.dump_image(image, suffix="x")

    names, layouts, _ = run(graph, prefetch_queue_depth=1)
    assert names[0].tobytes().endswith(b"a.png") and layouts[0].tobytes() == b"HWC"
    assert (tmp_path / "1-x-0.ppm").read_bytes() == b"P6\n11 9\n255\n" + photo(9, 11).tobytes()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x[3], "index 3 is out of range: axis 0 of sample 2"),
        (lambda x: x[:, :, :, 0], "too many"),
        (lambda x: x[::0], "cannot be zero"),
        (lambda x: fn.slice(x, start=[2], end=[1], axes=[0]), "cannot end"),
        (lambda x: fn.slice(x, rel_start=[np.nan], axes=[0]), "finite"),
        (lambda x: fn.slice(x, end=[4], axes=[0]), "does not fit in sample 2"),
        (lambda x: fn.pad(x, axes=[0, -3]), "occurs twice"),
        (lambda x: fn.pad(x, shape=[1, 2]), "2 values, for 3 axes"),
        (lambda x: fn.pad(x, axes=[0, 1], shape=[2**32, 2**32]), "too large"),
        (lambda x: fn.cat(x, x[1:], axis=1), "cannot be joined"),
        (lambda x: fn.erase(x, anchor=[0, 0, 0], shape=[1, 1, 1]), "2 values for each box"),
        (lambda x: fn.erase(x, anchor=[0, 0], shape=[1, 1], fill_value=[1, 2]), "axis C"),
        (lambda x: fn.reinterpret(x, dtype=types.INT64), "cannot become"),
        (lambda x: fn.full(x, shape=[4, 5, 3]), "does not broadcast"),
        (lambda x: fn.permute_batch(x, indices=[0, 1, 3]), "no sample 3"),
        (lambda x: fn.sequence_rearrange(x, new_order=[3]), "none is number 3"),
        (lambda x: fn.dump_image(x), "takes uint8"),
    ],
)
def test_faults_are_named(graph, message):
    with pytest.raises(PipelineError, match=message):
        run(graph, arrays(SMALL))
