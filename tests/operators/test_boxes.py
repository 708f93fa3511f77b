"""Box operators, against DALI and against NumPy."""

import numpy as np
import pytest
from scipy import stats
from support import assert_same, photo, run, samples

import feedline
from feedline import fn
from feedline._core.errors import PipelineError


def random_boxes(seed, counts, axes=2):
    random = np.random.default_rng(seed)
    corners = [np.sort(random.random((count, 2, axes), np.float32), axis=1) for count in counts]
    return [each.reshape(-1, 2 * axes) for each in corners]


def numbered(boxes):
    return [np.arange(1, len(each) + 1, dtype=np.int32) for each in boxes]


def with_extents(boxes):
    return [np.hstack([each[:, :2], each[:, 2:] - each[:, :2]]) for each in boxes]


def both(name, *inputs, **arguments):
    """Return an operator's outputs in feedline and in DALI. Arrays are per-sample arguments."""
    results = []
    for library in (feedline, pytest.importorskip("nvidia.dali")):

        def graph(library=library):
            def feed(data):
                return library.fn.external_source([[np.array(sample) for sample in data]])

            given = {k: feed(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
            outputs = getattr(library.fn, name)(*map(feed, inputs), **given)
            return tuple(outputs) if isinstance(outputs, list) else outputs

        settings = {"num_threads": 2, "device_id": None, "prefetch_queue_depth": 1, "seed": 5}
        pipe = library.pipeline_def(graph)(batch_size=len(inputs[0]), **settings)
        results.append([samples(batch) for batch in pipe.run()])
    return results


def assert_close(got, wanted, tolerance=2e-5):
    for outputs in zip(got, wanted, strict=True):
        for one, other in zip(*outputs, strict=True):
            np.testing.assert_allclose(one, other, tolerance, tolerance, strict=True)


BOXES = random_boxes(0, [3, 0, 1, 40, 7, 2])
LABELS = numbered(BOXES)
FLAGS = np.int32([0, 1, 1, 2, 0, 1])
FRACTIONS = np.float32([0, 0.3, 1, 0.5, 0.8, 0.1])


@pytest.mark.parametrize("ltrb", [False, True])
def test_flip_and_paste_equal_dali(ltrb):
    boxes = BOXES if ltrb else with_extents(BOXES)
    assert_close(*both("bb_flip", boxes, ltrb=ltrb, horizontal=FLAGS, vertical=FLAGS[::-1]))
    assert_close(*both("bbox_paste", boxes, ltrb=ltrb, ratio=1 + 3 * FRACTIONS, paste_y=FRACTIONS))


@pytest.mark.parametrize("mode", ["expand", "halfway", "fixed"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep_size": True, "remove_threshold": 0.7, "bbox_layout": "xyWH"},
        {"size": [30.0, 50], "remove_threshold": 0.0, "shape_layout": "WH"},
        {"bbox_normalized": False, "keep_size": True},
    ],
    ids=str,
)
def test_rotate_equals_dali(mode, options):
    boxes = with_extents(BOXES) if "bbox_layout" in options else BOXES
    boxes = [each * 40 for each in boxes] if "bbox_normalized" in options else boxes
    angles, shapes = np.float32([90, 3, -20, 131, 250, 0]), np.arange(41, 77, 3).reshape(6, 2)
    given = {"angle": angles, "input_shape": shapes, "mode": mode, **options}
    assert_close(*both("bbox_rotate", boxes, [each[:, None] for each in LABELS], **given))


def test_a_rotated_box_stays_on_its_pixels():
    picture = np.zeros((40, 70, 1), np.uint8)
    picture[5:15, 40:60] = 255

    def graph(image, box):
        given = {"angle": 33.0, "input_shape": image.shape(), "bbox_normalized": False}
        return fn.rotate(image, angle=33.0, fill_value=0), fn.bbox_rotate(box, **given)

    (turned,), (box,) = run(graph, [picture], [np.float32([[40, 5, 60, 15]])], layout="HWC")
    rows, columns, _ = np.nonzero(turned > 64)
    wanted = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    np.testing.assert_allclose(box[0], wanted, atol=1)


@pytest.mark.parametrize("count", [1, 13, 500])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"criteria": 0.0},
        {"criteria": 1.0},
        {
            "offset": True,
            "scale": 300.0,
            "means": [0.1, 0, -0.2, 0.3],
            "stds": [0.1, 0.1, 0.2, 0.3],
        },
    ],
    ids=str,
)
def test_encoder_equals_dali(count, options):
    # Coarse coordinates make many ties, and the last box touches no anchor.
    boxes = [(each * 8).round() / 8 + np.float32([0, 0, 0.125, 0.125]) for each in BOXES]
    boxes[-1] += 3
    anchors = (random_boxes(1, [count])[0] * 10).round() / 10 + [0, 0, 0.1, 0.1]
    assert_close(*both("box_encoder", boxes, LABELS, anchors=anchors.ravel().tolist(), **options))


def test_encoder_gives_each_box_an_anchor():
    anchors = [0, 0, 4, 4, 4, 0, 8, 4, 0, 0, 4, 5, 20, 20, 22, 24]
    boxes, labels = np.float32([[0, 0, 4, 4], [7, 1, 9, 2]]), np.int64([[5], [6]])
    got = run(lambda *inputs: tuple(fn.box_encoder(*inputs, anchors=anchors)), [boxes], [labels])
    wanted = [[2, 2, 4, 4], [8, 1.5, 2, 1], [2, 2, 4, 4], [21, 22, 2, 4]]
    assert_same([got[0][0], got[1][0]], [np.float32(wanted), np.int32([5, 6, 5, 0])])


SSD = {"scaling": [0.3, 1.0], "aspect_ratio": [0.5, 2.0], "thresholds": [0, 0.1, 0.3, 0.5, 0.9]}
CROPS = [
    (2, {**SSD, "num_attempts": 50}),
    (
        2,
        {**SSD, "all_boxes_above_threshold": False, "bbox_prune_threshold": 0.8, "num_attempts": 5},
    ),
    (2, {"scaling": [0.05, 0.4], "num_attempts": 20}),
    (2, {"scaling": [0.2, 0.6], "aspect_ratio": [2.0, 2.0], "input_shape": [50, 40]}),
    (2, {**SSD, "threshold_type": "overlap", "allow_no_crop": False, "total_num_attempts": 99}),
    (2, {"crop_shape": [30, 50], "input_shape": [60, 40], "shape_layout": "HW"}),
    (3, {"scaling": [0.3, 0.9], "aspect_ratio": [0.5, 2.0], "thresholds": [0.0, 0.01]}),
    (3, {"scaling": [0.3, 0.9], "aspect_ratio": [1, 1, 0.5, 2, 0.8, 3], "bbox_layout": "yxzYXZ"}),
    (3, {"scaling": [0.3, 0.9], "aspect_ratio": [2, 2, 1, 1, 0.5, 0.5]}),
]


@pytest.mark.parametrize(("axes", "options"), CROPS, ids=str)
def test_crop_windows_are_distributed_as_in_dali(axes, options):
    boxes = random_boxes(3, [3, 1, 2, 0], axes) * 750
    outputs = both("random_bbox_crop", boxes, numbered(boxes), quiet=True, **options)
    measures = [
        np.column_stack([start, shape, [each.sum() for each in labels]]).astype(float).round(5)
        for start, shape, _, labels in outputs
    ]
    assert stats.ks_2samp(*measures, method="asymp").pvalue.min() > 1e-3


@pytest.mark.parametrize("layout", ["xyXY", "HxWy"])
def test_boxes_follow_their_window(layout):
    boxes = random_boxes(4, [5, 0, 1, 30] * 10)
    given = [each[:, [3, 0, 2, 1]] for each in with_extents(boxes)] if "H" in layout else boxes
    labels = [np.column_stack([each, -each]).astype(np.int16) for each in numbered(boxes)]
    options = {**SSD, "bbox_layout": layout, "output_bbox_indices": True, "allow_no_crop": False}

    def graph(*inputs):
        return tuple(fn.random_bbox_crop(*inputs, **options))

    outputs = run(graph, given, labels)
    for got, wanted in zip(run(graph, given, labels, num_threads=1), outputs, strict=True):
        assert_same(got, wanted)
    for before, named, *results in zip(boxes, labels, *outputs, strict=True):
        start, shape, after, kept_labels, indices = results
        moved = (before - np.tile(start, 2)) / np.tile(shape, 2)
        (kept,) = np.nonzero((np.abs(moved[:, :2] + moved[:, 2:] - 1) < 1).all(axis=1))
        assert (len(kept) or not len(before)) and start.min() >= 0 and (start + shape).max() < 1.001
        assert_same([indices, kept_labels], [kept.astype(np.int32), named[kept]])
        wanted = moved[kept].clip(0, 1)
        wanted = with_extents([wanted])[0][:, [3, 0, 2, 1]] if "H" in layout else wanted
        np.testing.assert_allclose(after, wanted, atol=1e-5)


def crop(boxes, **options):
    return run(lambda node: tuple(fn.random_bbox_crop(node, **options)), boxes)


def test_a_box_may_overhang_the_image():
    assert_same(crop([np.float32([[-0.01, 0.5, 1.0001, 1]])])[2], [np.float32([[0, 0.5, 1, 1]])])


def test_a_fixed_proportion_keeps_the_window_in_the_image():
    start, shape, _ = crop(BOXES, scaling=[0.8, 1], input_shape=[200, 100], allow_no_crop=False)
    np.testing.assert_allclose(shape, [[0.5, 1]] * 6, atol=1e-6)
    assert np.min(start) >= 0


@pytest.mark.parametrize("quiet", [False, True])
def test_a_hopeless_search_ends(caplog, quiet):
    options = {"thresholds": [0.9], "scaling": [0.5, 0.5], "allow_no_crop": False, "quiet": quiet}
    _, shape, boxes = crop([np.float32([[0.1, 0.1, 0.2, 0.2]])], **options)
    np.testing.assert_allclose(
        [shape[0], with_extents(boxes)[0][0, 2:]], [[0.5] * 2, [0.2] * 2], 1e-5
    )
    assert ("took the best" in caplog.text) != quiet


@pytest.mark.parametrize("optimize", [False, True])
def test_ssd_crop_moves_pixels_and_boxes_together(optimize):
    picture = photo(90, 120).clip(max=200)
    picture[30:60, 40:100] = 255
    boxes = [np.float32([[40 / 120, 30 / 90, 100 / 120, 60 / 90]])] * 30 + [BOXES[1]]

    def graph(image, *rest):
        return tuple(fn.ssd_random_crop(fn.flip(image, horizontal=0), *rest, num_attempts=9))

    inputs = [picture] * 31, boxes, numbered(boxes)
    images, moved, labels = run(graph, *inputs, layout="HWC", optimize=optimize)
    assert_same([images.pop(), *labels], [picture, *numbered(boxes)])
    assert len({image.shape for image in images}) > 10
    for image, (box,) in zip(images, moved, strict=False):
        rows, columns, _ = np.nonzero(image == 255)
        wanted = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(box * np.tile(image.shape[1::-1], 2), wanted, atol=1.01)


ONE = np.float32([[0.1, 0.2, 0.3, 0.4]])
ANCHOR = {"anchors": [0, 0, 1, 1]}
TURN = {"angle": 5, "input_shape": [4, 4]}


@pytest.mark.parametrize(
    ("name", "inputs", "arguments", "message"),
    [
        ("bb_flip", [ONE.T], {}, "4 coordinates"),
        ("bb_flip", [np.int32(ONE)], {}, "floats"),
        ("bbox_paste", [ONE], {"ratio": 0}, "positive"),
        ("bbox_rotate", [ONE], {**TURN, "shape_layout": "CHW"}, "input_shape"),
        ("bbox_rotate", [ONE], {**TURN, "size": [3]}, "height and a width"),
        ("bbox_rotate", [ONE], {**TURN, "size": [3, 3], "keep_size": True}, "either"),
        ("box_encoder", [ONE * np.nan, LABELS[2]], ANCHOR, "finite; sample 0"),
        ("box_encoder", [ONE, LABELS[0]], ANCHOR, "1 boxes, but labels"),
        ("box_encoder", [ONE, np.int64([1 << 40])], ANCHOR, "32 bits"),
        ("box_encoder", [ONE, LABELS[2]], {"anchors": [0, 1]}, "four coordinates"),
        ("box_encoder", [ONE, LABELS[2]], {**ANCHOR, "stds": [1, 1, 0, 1]}, "stds"),
        ("random_bbox_crop", [ONE * 100], {}, "fractions of the image"),
        ("random_bbox_crop", [ONE, LABELS[0]], {}, "1 boxes, but labels"),
        ("random_bbox_crop", [ONE], {"bbox_layout": "xyXH"}, "bbox_layout"),
        ("random_bbox_crop", [ONE], {"bbox_layout": "xyzXYZ"}, "6 coordinates"),
        ("random_bbox_crop", [ONE], {"scaling": [0.5, 0.2]}, "scaling"),
        ("random_bbox_crop", [ONE], {"thresholds": [2]}, "thresholds"),
        ("random_bbox_crop", [ONE], {"num_attempts": 0}, "num_attempts"),
        ("random_bbox_crop", [ONE], {"crop_shape": [2, 2]}, "needs `input_shape`"),
        ("random_bbox_crop", [ONE], {"input_shape": [2, 0]}, "positive extents"),
    ],
)
def test_errors(name, inputs, arguments, message):
    with pytest.raises(PipelineError, match=message):
        run(lambda *nodes: getattr(fn, name)(*nodes, **arguments), *([each] for each in inputs))
