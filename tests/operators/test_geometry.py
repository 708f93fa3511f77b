"""Affine matrices, points, random windows and the variants of resizing."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import assert_same, photo, run

from feedline import fn, types

POINTS = [np.random.default_rng(n).normal(size=(n, 3)).astype(np.float32) for n in (40, 0, 1)]


def assert_close(got, wanted):
    for one, other in zip(got, wanted, strict=True):
        assert one.shape == np.shape(other)
        np.testing.assert_allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("reverse", [False, True])
def test_transforms_apply_in_order(reverse):
    centre, turn = (
        np.array([1, 2, 3]),
        Rotation.from_rotvec(np.radians(50) * np.array([2, 1, 2]) / 3),
    )
    steps = [
        lambda p: p + np.array([1, 0, -2]),
        lambda p: turn.apply(p - centre) + centre,
        lambda p: (p - centre) * 0.5 + centre,
        lambda p: p @ np.array([[1, 0.1, 0.2], [0.3, 1, 0.4], [0.5, 0.6, 1]]).T,
        lambda p: (p - 1) / [1, 2, 4],
    ]

    def graph(points):
        make, order = fn.transforms, {"reverse_order": reverse}
        matrix = make.translation(offset=[1, 0, -2])
        matrix = make.rotation(matrix, angle=50, axis=[2, 1, 2], center=centre, **order)
        matrix = make.scale(matrix, scale=0.5, center=centre, **order)
        shear = make.shear(angles=np.degrees(np.arctan(np.arange(1, 7) / 10)))
        crop = make.crop(from_start=[2, 3, 5], from_end=1, absolute=True)
        return fn.coord_transform(points, MT=make.combine(matrix, shear, crop, **order))

    wanted = [points.astype(np.float64) for points in POINTS]
    for step in steps[:: -1 if reverse else 1]:
        wanted = list(map(step, wanted))
    assert_close(run(graph, POINTS), wanted)


def test_a_plain_matrix_serves_every_frame():
    def graph(angles):
        moved = fn.transforms.translation(offset=[1, 0])
        return fn.transforms.rotation(moved, angle=fn.per_frame(angles))

    wanted = [[[1, 0, 1], [0, 1, 0]], [[0, -1, 0], [1, 0, 1]]]
    assert_close(run(graph, [np.float32([0, 90])]), [wanted])


def test_points_are_projected_rounded_and_saturated():
    image, matrix = photo(7, 9), np.array([[2, 0, -1], [0.25, 0.25, 0]])
    got = run(lambda x: fn.coord_transform(x, M=matrix, T=[-30, 1], dtype=types.UINT8), [image])
    assert_same(got, [np.floor(image @ matrix.T + [-29.5, 1.5]).clip(0, 255).astype(np.uint8)])


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("dtype", [types.FLOAT, types.UINT8])
def test_long_and_short_lists_of_points(axes, dtype):
    random = np.random.default_rng(axes)
    points = [random.integers(-99, 99, (count, axes), np.int16) for count in (0, 5, 32, 77)]
    matrices = np.float32(random.integers(-8, 8, (4, axes, axes + 1)) / 4)
    got = run(lambda x, m: fn.coord_transform(x, MT=m, dtype=dtype), points, matrices)
    wanted = [p @ m[:, :-1].T + m[:, -1] for p, m in zip(points, matrices, strict=True)]
    if dtype == types.UINT8:
        wanted = [np.floor(each + 0.5).clip(0, 255).astype(np.uint8) for each in wanted]
    assert_same(got, wanted)


def test_coord_flip_follows_the_layout():
    got = run(
        lambda p, f: fn.coord_flip(p, layout="zxy", flip_x=f, flip_z=1, center_z=2),
        POINTS,
        np.int32([0, 1, 1]),
    )
    first = np.float32([4, 0, 0]) + POINTS[0] * np.float32([-1, 1, 1])
    assert_same(
        got, [first, *(np.float32([4, 1, 0]) + p * np.float32([-1, -1, 1]) for p in POINTS[1:])]
    )


def test_generated_windows_fit_their_bounds():
    shapes = [np.int64([60, 80, 3]), np.int64([60, 80])] * 50
    outputs = run(lambda s: tuple(fn.random_crop_generator(s, random_area=[0.2, 0.4])), shapes)
    start, shape = np.array(outputs)
    assert start.dtype == np.int32
    assert start.min() >= 0
    assert (start + shape <= [60, 80]).all()
    np.testing.assert_allclose(
        np.percentile(shape.prod(axis=1) / 4800, [0, 100]), [0.2, 0.4], atol=0.02
    )


def test_roi_random_crop_reaches_every_best_place():
    region = {"crop_shape": [5, 3, 6], "roi_start": [4, 2, 1], "roi_shape": [2, 6, 3]}
    starts = np.array(run(lambda: fn.roi_random_crop(in_shape=[8, 9, 9], **region), batch_size=200))
    assert [np.unique(axis).tolist() for axis in starts.T] == [[1, 2, 3], [2, 3, 4, 5], [0, 1]]


def test_resize_crop_mirror_equals_its_steps():
    def graph(image):
        size, window = (
            {"resize_shorter": 24, "dtype": types.FLOAT},
            {"crop": [9, 14], "crop_pos_x": 0.2},
        )
        steps = fn.flip(fn.crop(fn.resize(image, **size), **window), horizontal=0, vertical=1)
        return fn.resize_crop_mirror(image, mirror=2, **size, **window), steps

    np.testing.assert_allclose(*run(graph, [photo(40, 61), photo(33, 20)]), atol=0.01)


@pytest.mark.parametrize("axes", [[0], [3], [1, 2], [3, 1]])
def test_tensor_resize_takes_any_axes(axes):
    wanted = tensor = np.random.default_rng(0).random((4, 6, 2, 8), np.float32)
    for axis in axes:  # without antialiasing, halving averages pairs
        wanted = np.add.reduceat(wanted, np.arange(0, wanted.shape[axis], 2), axis) / 2
    got = run(lambda x: fn.tensor_resize(x, scales=0.5, axes=axes, antialias=False), [tensor])
    assert_close(got, [wanted])


def test_keeping_proportions_leaves_other_axes_alone():
    options = {"sizes": [10, 10], "axis_names": "HW", "mode": "not_larger"}
    (got,) = run(lambda x: fn.tensor_resize(x, **options), [photo(20, 40)], layout="HWC")
    assert got.shape == (5, 10, 3)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.transforms.rotation(x, angle=3), "takes a 2 x 3 matrix"),
        (lambda x: fn.transforms.rotation(angle=3, axis=[0, 0, 0]), "not all zero"),
        (lambda x: fn.transforms.shear(shear=[1, 2, 3]), "2 or 6 numbers"),
        (lambda x: fn.transforms.crop(from_start=[0, 1]), "must differ"),
        (lambda x: fn.coord_transform(x, M=[1, 2, 3, 4]), "`M` takes a 1 x 3 matrix"),
        (lambda x: fn.coord_transform(x, T=[1, 2]), "2 values, for 3 rows"),
        (lambda x: fn.coord_transform(x, T=1, MT=1), "at most one"),
        (lambda x: fn.coord_flip(x, layout="xy"), "named by `layout`"),
        (lambda x: tuple(fn.random_crop_generator(x)), "2 or 3 integers"),
        (lambda x: fn.roi_random_crop(x, crop_shape=[2, 4], roi_start=0, roi_end=1), "not fit"),
        (lambda x: fn.tensor_resize(x, sizes=3, axes=[0, -2]), "not distinct axes"),
        (lambda x: fn.tensor_resize(x, sizes=3, scales=3), "exactly one"),
    ],
)
def test_bad_arguments_are_named(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(graph, POINTS[:1])
