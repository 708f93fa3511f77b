"""The segmentation operators, against SciPy and against counts worked out by hand."""

import collections

import numpy as np
import pytest
from scipy import ndimage, stats
from support import assert_same, run

from feedline import fn
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._operators.detection.blobs import find_blobs

POLYGONS = np.int32([[0, 0, 3], [1, 3, 7], [3, 7, 10], [1, 10, 12]])
VERTICES = np.arange(24.0).reshape(12, 2)


def apply(name, *inputs, **arguments):
    def graph(*nodes):
        outputs = getattr(fn.segmentation, name)(*nodes, **arguments)
        return tuple(outputs) if isinstance(outputs, list) else outputs

    return run(graph, *inputs)


def assert_chances(draws, chances):
    counts = collections.Counter(tuple(np.ravel(draw).tolist()) for draw in draws)
    assert counts.keys() == chances.keys()
    expected = np.array(list(chances.values())) * len(draws) / sum(chances.values())
    assert len(counts) == 1 or stats.chisquare([counts[k] for k in chances], expected).pvalue > 1e-3


def test_select_masks():
    inputs = [np.int32([]), np.int32([3, 2, 1]), np.int32([0])], [POLYGONS] * 3, [VERTICES] * 3
    polygons, vertices = apply("select_masks", *inputs, reindex_masks=True)
    assert_same(polygons, [POLYGONS[:0], np.int32([[0, 0, 3], [2, 3, 7], [2, 7, 9]]), POLYGONS[:1]])
    assert_same(vertices, [VERTICES[:0], VERTICES[[7, 8, 9, 3, 4, 5, 6, 10, 11]], VERTICES[:3]])
    assert apply("select_masks", *inputs)[0][1][:, 0].tolist() == [3, 1, 1]


@pytest.mark.parametrize("shape", [(2, 3), (40, 50)])  # guesses find one, and a search the other
@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, [(0, 1), (1, 0), (1, 2)]),
        ({"threshold": 1.5}, [(1, 0), (1, 2)]),
        ({"value": 1}, [(0, 1)]),
    ],
)
def test_foreground_pixels_are_equally_likely(shape, options, wanted):
    mask = np.zeros(shape, np.uint8)
    mask[:2, :3] = [[0, 1, 0], [2, 0, 9]]
    draws = apply("random_mask_pixel", [mask] * 600, foreground=1, **options)
    assert_chances(draws, dict.fromkeys(wanted, 1))


@pytest.mark.parametrize("options", [{}, {"foreground": 1, "threshold": 1000}])
def test_any_pixel_is_drawn_without_a_foreground(options):
    draws = apply("random_mask_pixel", [np.eye(3, dtype=np.int8)[None, :2]] * 600, **options)
    assert_chances(draws, dict.fromkeys(np.ndindex(1, 2, 3), 1))


@pytest.mark.parametrize(("axes", "side"), [(1, 30), (2, 40), (3, 12), (4, 6)])
def test_blobs_equal_those_of_scipy(axes, side):
    random = np.random.default_rng(axes)
    shapes = [*random.integers(1, side, (8, axes)), [0] * axes, [2] * axes]
    masks = [random.choice(np.int16([0, 1, -7]), shape, p=[0.2, 0.6, 0.2]) for shape in shapes]
    backgrounds = random.integers(0, 2, len(masks))
    wanted = [
        (sample, label, [part.start for part in box], [part.stop for part in box])
        for sample, mask in enumerate(masks)
        for label in {*mask.ravel().tolist()} - {backgrounds[sample]}
        for box in ndimage.find_objects(ndimage.label(mask == label)[0])
    ]
    blobs = find_blobs(Batch.from_samples(masks), backgrounds)
    assert sorted(zip(*(column.tolist() for column in blobs), strict=True)) == sorted(wanted)


LINE = np.uint8([1, 0, 1, 1, 2, 2, 2, 1, 1, 1, 1])
A, B, C, D, WHOLE = (0, 1, 1), (2, 4, 1), (4, 7, 2), (7, 11, 1), (0, 11, 0)


@pytest.mark.parametrize(
    ("options", "chances"),
    [
        ({}, {A: 1, B: 1, D: 1, C: 3}),
        ({"ignore_class": True}, {A: 1, B: 1, C: 1, D: 1}),
        ({"ignore_class": True, "k_largest": 2}, {C: 1, D: 1}),
        ({"k_largest": 2, "foreground_prob": 0.5}, {B: 1, D: 1, C: 2, WHOLE: 4}),
        ({"class_weights": [3, 1, 50], "threshold": [3]}, {D: 3, C: 1}),
        ({"class_weights": [0, 1], "threshold": [4]}, {WHOLE: 1}),
        ({"background": 1, "class_weights": [1, 2]}, {(1, 2, 0): 1, C: 2}),
        ({"classes": [2, 0], "foreground_prob": 0.5}, {(1, 2, 0): 1, C: 1, (0, 11, -1): 2}),
    ],
    ids=str,
)
def test_objects_are_drawn_by_class(options, chances):
    with_class = "ignore_class" not in options
    given = {"format": "start_end", "output_class": with_class, **options}
    draws = np.column_stack(apply("random_object_bbox", [LINE] * 1000, **given))
    assert_chances(draws, {key[: 2 + with_class]: chance for key, chance in chances.items()})


def test_each_sample_has_its_own_classes():
    def graph(masks, classes):
        return tuple(fn.segmentation.random_object_bbox(masks, classes=classes))

    classes = [np.int32([2]), np.int32([]), np.int32([5, 6, 1])]
    anchors, shapes = run(graph, [LINE, LINE, LINE[1:5]], classes)
    assert_same([*anchors, *shapes], np.int32([[4], [0], [1], [3], [11], [2]]))


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("select_masks", [np.int32([1, 1]), POLYGONS, VERTICES], {}, "repeats"),
        ("select_masks", [np.int32([-1]), POLYGONS, VERTICES], {}, "negative"),
        ("select_masks", [np.int32([3]), POLYGONS, VERTICES[:9]], {}, "outside"),
        ("select_masks", [np.int32([1]), POLYGONS[:, :2], VERTICES], {}, "three integers"),
        ("random_mask_pixel", [LINE[:0]], {}, "no elements"),
        ("random_mask_pixel", [LINE], {"value": 1, "threshold": 2}, "either"),
        ("random_object_bbox", [VERTICES], {}, "integers"),
        ("random_object_bbox", [LINE], {"threshold": [1, 1]}, "1 extents"),
        ("random_object_bbox", [LINE], {"classes": [1], "background": 1}, "background"),
        ("random_object_bbox", [LINE], {"classes": [1], "class_weights": [1, 2]}, "one weight"),
        ("random_object_bbox", [LINE], {"class_weights": [-1]}, "negative"),
        ("random_object_bbox", [LINE], {"ignore_class": True, "classes": [1]}, "excludes"),
        ("random_object_bbox", [LINE], {"k_largest": 0}, "k_largest"),
    ],
)
def test_errors(name, inputs, arguments, message):
    with pytest.raises(PipelineError, match=message):
        apply(name, *([each] for each in inputs), **arguments)
