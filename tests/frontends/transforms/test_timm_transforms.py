"""What timm's `create_transform` builds, against the real thing."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from timm.data import auto_augment, create_transform, transforms
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import Compose
from transform_kit import (
    assert_like_real,
    assert_same_distribution,
    assert_same_outcomes,
    ours,
    picture,
    pictures,
    real,
)

from feedline._frontends.torch import transforms as table

PHOTO = (picture("pil", 24, 30),)
WARPS = "Rotate", "Shear", "Translate"


@pytest.fixture(autouse=True)
def _seeded():
    np.random.seed(0)


def moments(image):
    values = np.asarray(image).astype(np.float64)
    values = values.transpose(1, 2, 0) if isinstance(image, torch.Tensor) else values
    left, top = values[:, : values.shape[1] // 2], values[: len(values) // 2]
    return values[..., 0].mean(), values.std(), left.mean(), top.mean(), *values.shape[:2]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interpolation": "bicubic", "crop_pct": 0.95, "input_size": (3, 20, 33)},
        {"crop_mode": "squash", "crop_border_pixels": 3, "normalize": False},
        {"crop_mode": "border", "interpolation": "lanczos", "use_prefetcher": True},
        {"is_training": True, "no_aug": True, "interpolation": "nearest"},
        {"naflex": True, "patch_size": 4, "max_seq_len": 50},
    ],
    ids=str,
)
def test_evaluation_is_exact(options):
    transform = create_transform(**{"input_size": 24, **options})
    assert_like_real(transform, pictures("pil", np.random.default_rng(0), 8))


@pytest.mark.parametrize("kind", ["pil", "grey", "bytes", "floats"])
@pytest.mark.parametrize(
    "transform",
    [
        transforms.CenterCropOrPad((27, 36), fill=0),
        transforms.CenterCropOrPad(31, padding_mode="reflect"),
        transforms.ResizeKeepRatio((20, 30), 0.5, "bicubic"),
        transforms.TrimBorder(4),
        transforms.MaybeToTensor(),
        transforms.MaybePILToTensor(),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_fixed_transforms_of_each_kind_of_image(transform, kind):
    levels = kind in ("bytes", "floats") and isinstance(transform, transforms.ResizeKeepRatio)
    assert_like_real(transform, pictures(kind, np.random.default_rng(1), 8), levels)


def test_to_tensor_does_not_scale():
    assert_like_real(transforms.ToTensor(torch.float16), [PHOTO])


@pytest.mark.parametrize("name", sorted(auto_augment.NAME_TO_OP.keys() - {"GaussianBlurRand"}))
def test_each_operation_has_timms_outcomes(name):
    hparams = {"translate_const": 9, "img_mean": (9, 99, 199), "magnitude_max": 13}
    levels = name.startswith((*WARPS, "Gaussian"))
    for magnitude, chance in ((0.7, 1), (6, 0.7), (15, 1)):
        operation = auto_augment.AugmentOp(name, chance, magnitude, hparams)
        assert_same_outcomes(operation, PHOTO, 60, levels)


def test_nearest_warps_of_a_grey_image_are_exact():
    hparams = {"interpolation": 0, "img_mean": 7}
    for name in ("Rotate", "ShearY", "TranslateXRel"):
        operation = auto_augment.AugmentOp(name, 1, 7, hparams)
        assert assert_same_outcomes(operation, (picture("grey", 20, 33),), 40) == 2


@pytest.mark.parametrize(
    "transform",
    [
        transforms.RandomCropOrPad((22, 33), fill=(1, 2, 3)),
        transforms.RandomCropOrPad((27, 28), padding_mode="reflect"),
        transforms.RandomPad((26, 33), 9),
        transforms.RandomResizedCropAndInterpolation((9, 40), (3, 4), (0.5, 0.8), "random"),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_crops_with_few_outcomes(transform):
    assert assert_same_outcomes(transform, PHOTO) > 1


def test_weighted_operations_come_once_each_and_in_timms_order():
    names = "Invert", "SolarizeAdd", "Brightness"
    operations = [auto_augment.AugmentOp(name, 1, 3) for name in names]
    transform = auto_augment.RandAugment(operations, 2, [0.6, 0.3, 0.1])
    assert assert_same_outcomes(transform, PHOTO, 600) == 6


def test_policies_of_different_lengths():
    invert, darken = (auto_augment.AugmentOp(name, 1, 2) for name in ("Invert", "Brightness"))
    transform = auto_augment.AutoAugment([[invert], [], [darken, invert]])
    assert assert_same_outcomes(transform, PHOTO) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25},
        {"auto_augment": "rand-m7-mstd101-n3-p0.8-t3aw", "scale": (1, 1), "hflip": 0},
        {"auto_augment": "originalr-mstd3", "scale": (1, 1), "hflip": 0},
        {"auto_augment": "3a", "scale": (1, 1), "hflip": 0, "color_jitter": None},
        {"auto_augment": "augmix-m5-w2", "scale": (1, 1), "hflip": 0},
        {"auto_augment": "augmix-m7-d2-b1-a0.5", "scale": (1, 1), "hflip": 0},
        {"train_crop_mode": "rkrc", "grayscale_prob": 0.2, "color_jitter_prob": 0.5},
        {"train_crop_mode": "rkrr", "gaussian_blur_prob": 0.5, "vflip": 0.5},
        {"naflex": True, "patch_size": 2, "max_seq_len": 99, "color_jitter": None},
    ],
    ids=lambda options: str(next(iter(options.values()))),
)
def test_training_has_timms_distribution(options):
    transform = create_transform(16, is_training=True, **options)
    assert_same_distribution(transform, PHOTO, moments, 400)


@pytest.mark.parametrize("counts", [(1, 1), (1, 3)])
@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
def test_erasing(mode, counts):
    def measure(image):
        is_erased = image[0] != 9
        rows, columns = is_erased.any(1).sum(), is_erased.any(0).sum()
        values = image * is_erased
        return is_erased.sum(), rows, columns, values[0].sum(), values[1].square().sum()

    transform = RandomErasing(
        0.8, mode=mode, min_count=counts[0], max_count=counts[1], max_aspect=1
    )
    fresh = Compose([transforms.ToTensor(), transform])  # as timm writes to its input
    assert_same_distribution(fresh, (Image.new("RGB", (30, 20), (9, 9, 9)),), measure)


def test_what_is_not_timms_own_is_refused(monkeypatch):
    transform = auto_augment.rand_augment_transform("rand-m5", {})
    assert len(ours(transform, [PHOTO])) == len(real(transform, [PHOTO]))
    transform.ops[3].aug_fn = lambda image, *_, **__: image
    with pytest.raises(table.Unfused, match="an operation of your own"):
        ours(transform, [PHOTO])
    monkeypatch.setattr(timm, "__version__", "9.0.0")
    assert "timm 9.0.0" in table.refusal(transforms.MaybeToTensor())
