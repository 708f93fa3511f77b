"""Boxes and keypoints follow warps, crops and flips: compared with pixels that are drawn."""

import numpy as np
import pytest
from support import run

from feedline import PipelineError, fn, types

HEIGHT, WIDTH, SIZE = 300, 400, (260, 340)
NN = {"interp_type": types.INTERP_NN}
FLIP_ORDER = [0, 2, 1]


def scene(seed):
    """Each object has a channel, in which its box is 1 and its keypoints are 2, 3 and 4."""
    random, count = np.random.default_rng(seed), seed % 5
    image = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    boxes, points = np.zeros((count, 4), np.float32), np.zeros((count, 3, 3), np.float32)
    for number in range(count):
        x, y = random.integers(0, [WIDTH - 70, HEIGHT - 70])
        right, bottom = random.integers(40, 70, 2) + np.array([x, y])
        boxes[number], image[y:bottom, x:right, number] = (x, y, right, bottom), 1
        for point, (a, b) in enumerate([(x + 20, y + 6), (x + 6, y + 30), (x + 33, y + 30)]):
            points[number, point] = a, b, 1 + point % 2
            image[b - 2 : b + 2, a - 2 : a + 2, number] = 2 + point
    return image, boxes, np.arange(count, dtype=np.int32), points


def scenes(normalized):
    images, boxes, labels, points = zip(*map(scene, range(30)), strict=True)
    if normalized:
        boxes = [each / np.float32([WIDTH, HEIGHT] * 2) for each in boxes]
        points = [each / np.float32([WIDTH, HEIGHT, 1]) for each in points]
    return images, boxes, labels, points


def compare(outputs, normalized, mirrored=None):
    dropped = hidden = whole = 0
    for sample, (image, boxes, labels, points) in enumerate(zip(*outputs, strict=True)):
        canvas = np.array(image.shape[1::-1])
        unit = canvas if normalized else np.ones(2)
        assert len(boxes) == len(labels) == len(points)
        for number in set(range(sample % 5)) - set(labels.tolist()):
            dropped += 1
            assert np.count_nonzero(image[..., number]) < 10
        for box, number, own in zip(boxes * np.tile(unit, 2), labels, points, strict=True):
            assert (box >= 0).all()
            assert (box[2:] <= canvas + 1e-3).all()
            if len(drawn := np.argwhere(image[..., number])[:, ::-1]):
                bounds = np.append(drawn.min(axis=0), drawn.max(axis=0) + 1)
                assert ((bounds - box) * [1, 1, -1, -1] > -1.01).all()
                if box.min() > 0 and (box[2:] < canvas - 1e-3).all():
                    whole += 1
                    np.testing.assert_allclose(box, bounds, atol=2)
            order = FLIP_ORDER if mirrored and mirrored[sample] else range(3)
            for (x, y, visibility), was in zip(own, order, strict=True):
                dot = np.argwhere(image[..., number] == 2 + was)[:, ::-1] + 0.5
                place = np.array([x, y]) * unit
                if not visibility:
                    hidden += 1
                    assert x == y == 0
                    assert not len(dot) or np.minimum(dot, canvas - dot).min() < 1
                    continue
                assert visibility == 1 + was % 2
                if np.minimum(place, canvas - place).min() > 5:
                    np.testing.assert_allclose(place, dot.mean(axis=0), atol=0.75)
    return dropped, hidden, whole


def forward(seed, is_perspective):
    random = np.random.default_rng(seed)
    angle, scale = random.uniform(-3, 3), random.uniform(0.9, 1.4)
    matrix = np.eye(3)
    matrix[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    matrix[:2, :2] *= [scale * (-1) ** seed, scale]
    matrix[:2, 2] = random.uniform(100, 200, 2) - matrix[:2, :2] @ [WIDTH / 2, HEIGHT / 2]
    if is_perspective:
        matrix[2, :2] = random.uniform(-4e-4, 4e-4, 2)
        matrix *= random.choice([-2, 1])  # the same map
    return matrix


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("inverse_map", [False, True])
@pytest.mark.parametrize("rows", [2, 3])
def test_warps(rows, inverse_map, normalized):
    matrices = [forward(seed, rows == 3) for seed in range(30)]
    matrices = [np.float32(np.linalg.inv(m) if inverse_map else m)[:rows] for m in matrices]

    def graph(image, boxes, labels, points, matrix):
        warp = {"matrix": matrix, "inverse_map": inverse_map, "size": SIZE}
        draw = fn.experimental.warp_perspective if rows == 3 else fn.warp_affine
        more = {"flip_order": FLIP_ORDER, "input_shape": image.shape(), **warp}
        moved = fn.bbox_warp(
            boxes, labels, points, bbox_normalized=normalized, remove_threshold=0,
            output_bbox_indices=True, **more,
        )  # fmt: skip
        alone = fn.keypoint_warp(points, normalized=normalized, **more)
        return draw(image, fill_value=0, **NN, **warp), *moved, alone

    *outputs, kept, alone = run(graph, *scenes(normalized), matrices, layout="HWC")
    assert min(compare(outputs, normalized, [seed % 2 for seed in range(30)])) > 5
    for numbers, labels, points, every in zip(kept, *outputs[2:], alone, strict=True):
        np.testing.assert_array_equal(numbers, labels, strict=True)
        np.testing.assert_array_equal(every[numbers], points)


@pytest.mark.parametrize("normalized", [False, True])
def test_crops(normalized):
    unit = np.float32([WIDTH, HEIGHT] if normalized else [1, 1])
    starts = np.random.default_rng(0).integers(-20, 120, (30, 2)).astype(np.float32) / unit
    shapes = [np.float32([240, 150]) / unit] * 30

    def graph(image, boxes, labels, points, start, shape):
        image = fn.slice(
            image, start, shape, normalized_anchor=normalized, normalized_shape=normalized,
            out_of_bounds_policy="pad",
        )  # fmt: skip
        window = {"start": start, "shape": shape}
        moved = fn.bbox_crop(
            boxes, labels, points, bbox_normalized=normalized, remove_threshold=0, **window
        )
        return image, *moved, fn.keypoint_crop(points, normalized=normalized, **window)

    *outputs, alone = run(graph, *scenes(normalized), starts, shapes, layout="HWC")
    assert min(compare(outputs, normalized)) > 5
    for labels, points, every in zip(*outputs[2:], alone, strict=True):
        np.testing.assert_array_equal(every[labels], points)


@pytest.mark.parametrize("normalized", [False, True])
def test_rotation(normalized):
    def graph(image, boxes, labels, points):
        turn = {"angle": fn.random.uniform(range=(-180, 180)), "size": SIZE}
        more = {"input_shape": image.shape(), "bbox_normalized": normalized, **turn}
        moved = fn.bbox_rotate(boxes, labels, points, remove_threshold=1e-3, **more)
        return fn.rotate(image, fill_value=0, **NN, **turn), *moved

    assert compare(run(graph, *scenes(normalized), layout="HWC"), normalized)[2] > 20


def test_flips():
    flags = np.int32([[seed % 2, seed // 2 % 2] for seed in range(30)])

    def graph(image, boxes, labels, points, flags):
        flip = {"horizontal": flags[0], "vertical": flags[1]}
        pixels = fn.keypoint_flip(
            points * np.float32([WIDTH, HEIGHT, 1]), flip_order=FLIP_ORDER, normalized=False,
            input_shape=image.shape(), **flip,
        )  # fmt: skip
        points = fn.keypoint_flip(points, flip_order=FLIP_ORDER, **flip)
        return fn.flip(image, **flip), fn.bb_flip(boxes, ltrb=True, **flip), labels, points, pixels

    *outputs, pixels = run(graph, *scenes(True), flags, layout="HWC")
    assert compare(outputs, True, (flags.sum(axis=1) == 1).tolist())[2] > 50
    wanted = np.concatenate(outputs[3]) * [WIDTH, HEIGHT, 1]
    np.testing.assert_allclose(np.concatenate(pixels), wanted, atol=1e-3)


def warp_boxes(boxes, **options):
    options = {"size": 100, "bbox_normalized": False, "inverse_map": False, **options}
    return run(lambda x: fn.bbox_warp(x, **options), [np.float32(boxes)])[0].tolist()


def test_the_threshold_and_the_layout():
    boxes, shift = [[0, 0, 10, 10], [5, 0, 10, 10], [50, 50, 0, 0]], [1, 0, -8, 0, 1, 0]
    assert warp_boxes(boxes, matrix=shift, bbox_layout="xyWH") == [[0, 0, 2, 10], [0, 0, 7, 10]]
    assert warp_boxes(boxes, matrix=shift, bbox_layout="xyWH", remove_threshold=0.5) == [
        [0, 0, 7, 10]
    ]


def test_a_box_across_the_horizon_is_dropped():
    boxes = [[0, 0, 10, 8], [10, 10, 30, 30], [10, 10, 20, 30]]
    matrix = [1, 0, 0, 0, 1, 0, -1 / 20, 0, 1]
    np.testing.assert_allclose(
        warp_boxes(boxes, matrix=matrix, remove_threshold=0)[0], [0, 0, 20, 16], rtol=1e-5
    )
    assert warp_boxes(boxes[1:2], matrix=matrix, remove_threshold=0) == []


def test_an_origin_at_the_pixels_centre():
    matrix = [2, 0, 0, 0, 2, 0, 0, 0, 1]
    assert warp_boxes([[1, 1, 2, 2]], matrix=matrix, pixel_origin="center") == [
        [1.5, 1.5, 3.5, 3.5]
    ]


def test_unlabelled_points_stay_so_and_vertices_only_move():
    points = np.float32([[0, 0, 0], [np.nan, 0.5, 0], [1, 0.25, 2]])
    (got,) = run(lambda x: fn.keypoint_flip(x, flip_order=FLIP_ORDER), [points])
    assert got.tolist() == [[0, 0, 0], [0, 0.25, 2], [0, 0, 0]]
    assert run(fn.keypoint_flip, [np.float32([[3, 4], [0, 0]])])[0].tolist() == [[-2, 4], [1, 0]]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda b, k: fn.keypoint_flip(k), "give `flip_order`"),
        (lambda b, k: fn.keypoint_flip(k, flip_order=[1, 0]), "2 numbers, for 3 keypoints"),
        (lambda b, k: fn.keypoint_flip(k, flip_order=[1, 2, 0]), "counterpart"),
        (lambda b, k: fn.keypoint_flip(k * 9, flip_order=FLIP_ORDER), "not pixels"),
        (lambda b, k: fn.keypoint_flip(b), "x, y and perhaps"),
        (lambda b, k: fn.bbox_warp(b, matrix=[1, 0, 0, 0, 1, 0], size=9), "needs `input_shape`"),
        (lambda b, k: fn.bbox_crop(b * 9, start=[0, 0], shape=[1, 1]), "bbox_normalized=False"),
        (lambda b, k: fn.bbox_crop(b, start=[0, 0], shape=[1, 0]), "positive width"),
        (lambda b, k: fn.bbox_crop(b, b, k[:1], start=[0, 0], shape=[1, 1]), "but keypoints"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(PipelineError, match=message):
        run(graph, [np.ones((2, 4), np.float32)], [np.ones((2, 3, 3), np.float32)])
