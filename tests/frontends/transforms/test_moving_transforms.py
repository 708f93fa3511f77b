"""Geometric transforms give torchvision's pixels, masks, boxes and keypoints."""

import copy

import numpy as np
import pytest
import torch
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2
from torchvision.transforms.functional import _get_perspective_coeffs
from transform_kit import (
    KINDS,
    assert_like_real,
    assert_same,
    assert_same_distribution,
    assert_same_outcomes,
    ours,
    picture,
    pictures,
    real,
    scene,
    scenes,
)

each_api = pytest.mark.parametrize("api", [v1, v2], ids=["v1", "v2"])
each_kind = pytest.mark.parametrize("kind", KINDS)
ROUNDS = range(4)
BOXES = [
    {},
    {"format": "XYWH"},
    {"format": "CXCYWH", "dtype": torch.float64, "clamping_mode": None},
    {"dtype": torch.int64},
    {"format": "XYWH", "dtype": torch.int32},
    {"format": "XYWHR"},
]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def numbers(rng, low, high, *counts):
    """An int, or a list of one of so many."""
    count = pick(rng, 0, *counts)
    return rng.integers(low, high, count).tolist() if count else int(rng.integers(low, high))


def fixed(rng, low, high):
    return [float(rng.uniform(low, high))] * 2


def fill_for(rng, kind, takes_pixels=True):
    values = rng.integers(0, 256, 3).tolist()
    values = [value / 255 for value in values] if kind == "floats" else values
    return pick(rng, values[0], tuple(values)) if takes_pixels and kind != "grey" else values[0]


def fills(rng):
    return {tv_tensors.Mask: 1, "others": fill_for(rng, "pil")}


@each_api
@each_kind
def test_crops_padding_and_flips_are_exact(api, kind):
    rng = np.random.default_rng(0)
    for mode in ("constant", "constant", "edge", "reflect", "symmetric"):
        calls = pictures(kind, rng)
        fill = fill_for(rng, kind, mode == "constant" and (api is v2 or kind == "pil"))
        least = -5 if mode == "constant" else 0
        for transform in (
            api.CenterCrop(numbers(rng, 1, 60, 1, 2)),
            api.Pad(numbers(rng, least, 19, 1, 2, 4), fill, mode),
            api.RandomHorizontalFlip(1),
            api.RandomVerticalFlip(1),
            api.FiveCrop(numbers(rng, 1, 20, 2)),
            api.TenCrop(numbers(rng, 1, 20, 2), vertical_flip=pick(rng, True, False)),
        ):
            assert_like_real(transform, calls)


@each_api
def test_pillows_images_are_reflected_more_than_once(api):
    calls = pictures("pil", np.random.default_rng(0), least=2, most=8)
    for mode in ("reflect", "symmetric"):
        assert_like_real(api.Pad(21, padding_mode=mode), calls)


@each_api
@pytest.mark.parametrize("kind", ["pil", "bytes"])
@pytest.mark.parametrize(
    "options",
    [
        {"size": (8, 9)},
        {"size": (11, 10), "padding": [1, 2, 0, 1], "fill": 7},
        {"size": (12, 13), "pad_if_needed": True, "fill": 200},
        {"size": (13, 14), "padding": 1, "pad_if_needed": True, "padding_mode": "reflect"},
    ],
)
def test_a_random_crop_takes_each_place_as_often(api, kind, options):
    assert assert_same_outcomes(api.RandomCrop(**options), (picture(kind, 10, 11),), 200) > 3


@each_api
def test_flips_have_their_chance(api):
    flips = api.Compose([api.RandomHorizontalFlip(0.2), api.RandomVerticalFlip(0.6)])
    assert assert_same_outcomes(flips, (picture("pil", 8, 8),)) == 4


@each_api
@each_kind
def test_resizes(api, kind):
    rng = np.random.default_rng(1)
    modes = list(Mode) if kind in ("pil", "grey") else list(Mode)[:4]
    for mode in modes * 2:
        size = numbers(rng, 5, 70, 1, 2)
        most = pick(rng, None, np.max(size).item() + 6) if np.size(size) == 1 else None
        transform = api.Resize(size, mode, most, antialias=pick(rng, True, False, None))
        is_exact = "nearest" in mode.value or kind in ("pil", "grey")
        assert_like_real(transform, pictures(kind, rng), 0 if is_exact else 1)


def test_the_other_ways_to_give_a_size_and_a_filter():
    calls = pictures("bytes", np.random.default_rng(0))
    assert_like_real(v2.Resize(None, "lanczos", max_size=33), calls, 1)
    assert_like_real(v2.Resize(30, 3), calls, 1)


def affine_options(rng, kind, has_masks=False):
    filters = [Mode.NEAREST, Mode.BILINEAR] + [Mode.BICUBIC] * (kind in ("pil", "grey"))
    return {
        "interpolation": pick(rng, *filters),
        "fill": fills(rng) if has_masks else fill_for(rng, kind),
        "center": pick(rng, None, rng.integers(0, 20, 2).tolist()),
    }


@each_api
@each_kind
def test_rotations_and_affine_warps(api, kind):
    rng = np.random.default_rng(2)
    strays = 0 if kind in ("pil", "grey") else 0.002
    for angle in (0, 90, 180, -90, *rng.uniform(-400, 400, 6).tolist()):
        calls, options = pictures(kind, rng), affine_options(rng, kind)
        levels = options["interpolation"] is not Mode.NEAREST
        if angle % 90 or kind in ("pil", "grey") or levels:  # or every pixel may be a tie
            for expand in (False, True):
                rotation = api.RandomRotation((angle, angle), expand=expand, **options)
                assert_like_real(rotation, calls, levels, strays)
        shear = pick(rng, None, fixed(rng, -30, 30), fixed(rng, -30, 30) + fixed(rng, -30, 30))
        affine = api.RandomAffine((angle, angle), None, fixed(rng, 0.5, 2), shear, **options)
        assert_like_real(affine, calls, levels, strays)


@pytest.mark.parametrize("of_boxes", BOXES, ids=str)
def test_masks_boxes_and_keypoints_move_with_their_image(of_boxes):
    rng = np.random.default_rng(3)
    for _ in ROUNDS:
        calls, angle = scenes(rng, pick(rng, "pil", "image"), **of_boxes), fixed(rng, -180, 180)
        options = affine_options(rng, "bytes", has_masks=True)
        for transform in (
            v2.CenterCrop(numbers(rng, 5, 60, 2)),
            v2.Pad(numbers(rng, -5, 19, 2, 4), fills(rng)),
            v2.RandomHorizontalFlip(1),
            v2.RandomVerticalFlip(1),
        ):
            assert_like_real(transform, calls)
        assert_like_real(v2.Resize(numbers(rng, 9, 70, 2), pick(rng, *list(Mode)[:4])), calls, 1)
        for transform in (
            v2.RandomRotation(angle, expand=pick(rng, True, False), **options),
            v2.RandomAffine(angle, None, fixed(rng, 0.5, 2), fixed(rng, -20, 20), **options),
        ):
            assert_like_real(transform, calls, 1, 0.002)


def with_marks(image, target):
    """Add keypoints at the corners, from which a transform's draws can be read."""
    height, width = size = target["boxes"].canvas_size
    corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
    return image, target | {"marks": tv_tensors.KeyPoints(np.float32(corners), canvas_size=size)}


def window_of(before, after):
    scale = (after[2] - after[0]) / (before[2] - before[0])
    left, top = (-after[0] / scale).round().int().tolist()
    width, height = (torch.tensor(after.canvas_size[::-1]) / scale).round().int().tolist()
    return {"top": top, "left": left, "height": height, "width": width}


def padding_of(before, after):
    (left, top), (height, width) = after[0].int().tolist(), before.canvas_size
    right, bottom = after.canvas_size[1] - width - left, after.canvas_size[0] - height - top
    return {"padding": [left, top, right, bottom]}


def size_of(before, after):
    return {"size": after.canvas_size}


def coefficients_of(before, after):
    return {"coefficients": _get_perspective_coeffs(before.tolist(), after.round().tolist())}


def shift_of(before, after):
    shift = (after[0] - before[0]).round().tolist()
    return {"angle": 0.0, "translate": shift, "scale": 1.0, "shear": (0.0, 0.0)}


DRAWN = [
    (v2.RandomResizedCrop((20, 30), interpolation=Mode.BICUBIC), window_of),
    (v2.RandomResizedCrop(16, (0.7, 1.5), (0.2, 0.6), Mode.NEAREST_EXACT), window_of),
    (v2.RandomZoomOut({tv_tensors.Mask: 1, "others": (1, 2, 3)}, (1.2, 3), p=0.7), padding_of),
    (v2.RandomResize(10, 50), size_of),
    (v2.RandomShortestSize([15, 25, 40], 50), size_of),
    (v2.ScaleJitter((30, 50), (0.3, 1.7)), size_of),
    (v2.RandomAffine(0, (0.3, 0.1)), shift_of),
    (v2.RandomPerspective(0.7, p=0.8, fill=1), coefficients_of),
]


def named(value):
    return getattr(value, "__name__", type(value).__name__)


@pytest.mark.parametrize(("transform", "read"), DRAWN, ids=named)
def test_the_real_transform_gives_the_same_with_our_draws(transform, read):
    rng = np.random.default_rng(4)
    for of_boxes in BOXES:
        calls = [with_marks(*call) for call in scenes(rng, pick(rng, "pil", "image"), **of_boxes)]
        for call, got in zip(calls, ours(transform, calls), strict=True):
            drawn, replay = read(call[1]["marks"], got[1]["marks"]), copy.deepcopy(transform)
            replay.make_params = lambda _, drawn=drawn: drawn
            replay.p = float(not call[1]["classes"].equal(got[1]["classes"]))
            assert_same(got, real(replay, [call])[0], 1, 0.005)


@pytest.mark.parametrize(
    "transform",
    [
        *(transform for transform, _ in DRAWN),
        v2.RandomResizedCrop(8),
        v2.RandomCrop(30, 4, pad_if_needed=True),
        v2.RandomRotation(40),
        v2.RandomAffine((-10, 50), (0.1, 0.3), (0.5, 1.5), (-10, 20, 5, 30)),
    ],
    ids=named,
)
def test_geometry_is_drawn_as_torchvision_draws_it(transform):
    def measure(result):
        return *result[1][[0, 1, 2]].flatten()[:5].tolist(), *result[1].canvas_size

    image, target = with_marks(*scene(np.random.default_rng(0), [20, 34]))
    assert_same_distribution(transform, (image, target["marks"]), measure, 400)


@pytest.mark.parametrize("kind", ["pil", "floats"])
def test_v1_draws_what_v2_draws(kind):
    calls = pictures(kind, np.random.default_rng(0))
    for make in (
        lambda api: api.RandomResizedCrop((9, 12), (0.2, 0.9), (0.5, 3)),
        lambda api: api.RandomPerspective(0.4, 0.7, fill=1),
        lambda api: api.RandomAffine(30, (0.2, 0.1), (0.8, 1.3), 10),
        lambda api: api.ElasticTransform(30.0, 2.0),
    ):
        assert_same(ours(make(v1), calls), ours(make(v2), calls), 1, 0.002)


@pytest.mark.parametrize("of_boxes", [BOXES[0], BOXES[-1]], ids=str)
def test_an_elastic_warp_is_the_real_one_of_its_field(of_boxes):
    rng = np.random.default_rng(5)
    transform = v2.ElasticTransform([20, 35], [2, 1.5], fill={tv_tensors.Mask: 1, "others": 9})
    for image, target in scenes(rng, "pil", **of_boxes):
        height, width = size = image.size[::-1]
        places = torch.stack(
            torch.meshgrid(torch.arange(width), torch.arange(height), indexing="xy"), 2
        )
        everywhere = tv_tensors.KeyPoints(places.float(), canvas_size=size)
        ((*got, moved),) = ours(transform, [(image, target, everywhere)])
        field = (places - moved)[None] * 2 / torch.tensor([width, height])
        replay = copy.deepcopy(transform)
        replay.make_params = lambda _, field=field: {"displacement": field}
        assert_same(tuple(got), real(replay, [(image, target)])[0], 1, 0.005)


def test_an_elastic_field_is_as_strong_and_as_smooth():
    marks = tv_tensors.KeyPoints([[10.0, 10], [12, 10], [0, 19]], canvas_size=(20, 30))
    transform, call = v2.ElasticTransform([20, 40], [2, 1]), (picture("grey", 20, 30), marks)
    assert_same_distribution(transform, call, lambda result: result[1].flatten().tolist(), 300)
