"""The transforms that look at boxes and keypoints keep and drop what torchvision's do."""

import numpy as np
import pytest
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2
from transform_kit import (
    assert_like_real,
    assert_same,
    assert_same_distribution,
    boxes,
    ours,
    picture,
    real,
    scene,
    scenes,
)

from feedline._frontends.torch.transforms import Unfused

FORMATS = [
    {},
    {"format": "CXCYWH"},
    {"dtype": torch.int64},
    {"format": "XYWH", "dtype": torch.int32},
]
each_format = pytest.mark.parametrize("of_boxes", [*FORMATS, {"format": "CXCYWHR"}], ids=str)


@each_format
def test_sanitizing_drops_the_labels_and_masks_of_lost_boxes(of_boxes):
    rng = np.random.default_rng(0)
    calls = [scene(rng, [40, 50], count=count, **of_boxes) for count in (6, 0, 1, 9)]
    for sanitize in (
        v2.SanitizeBoundingBoxes(),
        v2.SanitizeBoundingBoxes(3.5, 30.5, labels_getter=None),
        v2.SanitizeBoundingBoxes(labels_getter=lambda sample: (sample[1]["labels"],)),
        v2.SanitizeKeyPoints(lambda sample: sample[1]["labels"]),
    ):
        transform = v2.Compose([v2.CenterCrop((22, 36)), sanitize, v2.RandomHorizontalFlip(1)])
        assert_like_real(transform, calls)
    assert 0 < sum(len(target["labels"]) for _, target in ours(transform, calls)) < 16


@each_format
def test_clamping_and_formats(of_boxes):
    calls = scenes(np.random.default_rng(1), clamping_mode=None, **of_boxes)
    is_rotated = of_boxes.get("format") == "CXCYWHR"
    formats = (
        ("XYWHR", "XYXYXYXY")
        if is_rotated
        else ("XYXY", "xywh", tv_tensors.BoundingBoxFormat.CXCYWH)
    )
    for last in (
        v2.ClampBoundingBoxes(),
        v2.ClampBoundingBoxes("hard"),
        v2.Compose([v2.SetClampingMode("soft"), v2.ClampBoundingBoxes()]),
        v2.ClampKeyPoints(),
        *map(v2.ConvertBoundingBoxFormat, formats),
    ):
        assert_like_real(v2.Compose([v2.CenterCrop(14), last]), calls)


def corner_of(size):
    return tv_tensors.KeyPoints([[0.0, 0]], canvas_size=tuple(size))


@pytest.mark.parametrize("of_boxes", FORMATS, ids=str)
def test_an_iou_crop_zeroes_the_boxes_whose_centres_it_loses(of_boxes):
    rng, transform = np.random.default_rng(2), v2.RandomIoUCrop()
    calls = [
        (*scene(rng, [30, 44], count=count % 5, **of_boxes), corner_of([30, 44]))
        for count in range(15)
    ]
    for call, got in zip(calls, ours(transform, calls), strict=True):
        (left, top), (height, width) = (-got[2][0]).int().tolist(), got[2].canvas_size
        corners = v2.functional.convert_bounding_box_format(call[1]["boxes"], new_format="XYXY")
        x, y = (corners[:, :2] + corners[:, 2:]).T / 2
        within = (left < x) & (x < left + width) & (top < y) & (y < top + height)
        window = {"top": top, "left": left, "height": height, "width": width}
        drawn = window | {"is_within_crop_area": within} if width < 44 else {}
        assert within.any() or not drawn
        replay = v2.RandomIoUCrop()
        replay.make_params = lambda _, drawn=drawn: drawn
        assert_same(got, real(replay, [call])[0])


@pytest.mark.parametrize(
    "options", [{}, {"min_scale": 0.2, "max_scale": 0.7, "sampler_options": [0.3, 0.1]}]
)
def test_an_iou_crop_is_drawn_as_torchvision_draws_it(options):
    size = [30, 44]
    call = picture("grey", *size), boxes(np.random.default_rng(0), size, 3), corner_of(size)

    def measure(result):
        return *result[2][0].tolist(), *result[2].canvas_size, result[1].any(1).sum()

    assert_same_distribution(v2.RandomIoUCrop(trials=8, **options), call, measure, 300)


def test_a_crop_that_can_never_be_found_does_not_hang():
    call = picture("grey", 30, 44), boxes(np.random.default_rng(0), [30, 44], 0)
    with pytest.raises(Unfused, match="no window"):
        ours(v2.RandomIoUCrop(sampler_options=[0.5]), [call])
