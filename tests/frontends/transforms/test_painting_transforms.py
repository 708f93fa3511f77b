"""Colour, blur, noise, erasing, the auto-augment families and conversions are torchvision's."""

import warnings

import numpy as np
import pytest
import torch
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2
from transform_kit import (
    KINDS,
    assert_like_real,
    assert_same_distribution,
    assert_same_outcomes,
    ours,
    picture,
    pictures,
    real,
    scenes,
)

each_api = pytest.mark.parametrize("api", [v1, v2], ids=["v1", "v2"])
each_kind = pytest.mark.parametrize("kind", KINDS)


def moments(image):
    pixels = np.asarray(image).astype(np.float64)
    pixels = pixels.transpose(1, 2, 0) if isinstance(image, torch.Tensor) else pixels
    lean = pixels[:, :8].mean() - pixels[:, 8:].mean()
    return *pixels.mean((0, 1))[::2], pixels.std(), np.abs(np.diff(pixels, axis=1)).mean(), lean


@each_api
@each_kind
def test_adjustments(api, kind):
    rng = np.random.default_rng(0)
    for _ in range(3):
        calls, factor, hue = pictures(kind, rng), rng.uniform(0, 2), rng.uniform(-0.5, 0.5)
        threshold = rng.uniform(0, 1 if kind == "floats" else 255)
        exact = [api.RandomInvert(1), api.RandomSolarize(threshold, 1), api.ColorJitter()]
        if api is v2 or kind != "floats":
            exact += api.RandomPosterize(int(rng.integers(0, 9)), 1), api.RandomEqualize(1)
        for transform in exact:
            assert_like_real(transform, calls)
        for transform in (
            *(
                api.ColorJitter(**{name: (factor, factor)})
                for name in ("brightness", "contrast", "saturation")
            ),
            api.ColorJitter(hue=(hue, hue)),
            api.RandomAdjustSharpness(factor, 1),
            api.RandomAutocontrast(1),
            api.RandomGrayscale(1),
            api.Grayscale(1),
            api.Grayscale(3),
        ):
            assert_like_real(transform, calls, 0 if kind in ("pil", "grey") else 1)
        window = (2 * rng.integers(0, 6, 2) + 1).tolist()
        assert_like_real(api.GaussianBlur(window, factor + 0.1), calls, 1)


@pytest.mark.parametrize("kind", ["pil", "grey", "image"])
def test_compression_and_grey_to_colour(kind):
    calls = pictures(kind, np.random.default_rng(1))
    for transform in (v2.JPEG(7), v2.JPEG(55), v2.JPEG(96), v2.RGB()):
        assert_like_real(transform, calls, isinstance(transform, v2.JPEG))


def test_masks_and_boxes_are_not_painted():
    steps = [v2.RandomInvert(1), v2.Grayscale(3), v2.GaussianBlur(3, 1), v2.JPEG(100)]
    for step in steps:
        assert_like_real(step, scenes(np.random.default_rng(0)), 1)


@pytest.mark.parametrize(
    ("transform", "outcomes"),
    [
        (v1.ColorJitter((1.7, 1.7), (0.4, 0.4), 0, (0.2, 0.2)), 6),
        (v2.ColorJitter((1.7, 1.7), (2, 2), (3, 3)), 6),
        (v2.RandomChannelPermutation(), 6),
        (v2.JPEG((30, 33)), 4),
        (
            v2.Compose([v2.RandomGrayscale(0.3), v2.RandomInvert(0.6), v2.RandomPosterize(2, 0.4)]),
            8,
        ),
        (v1.Compose([v1.RandomEqualize(0.3), v1.RandomSolarize(99, 0.7)]), 4),
        (v1.Compose([v1.RandomAdjustSharpness(3, 0.3), v1.RandomAutocontrast(0.7)]), 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_few_outcomes_come_as_often(transform, outcomes):
    image = picture("pil", 24, 24).point(lambda value: 20 + value * 3 // 4)
    assert assert_same_outcomes(transform, (image,)) == outcomes


@pytest.mark.parametrize(
    "transform",
    [
        v1.ColorJitter(0.4, 0.3, 0.8, 0.2),
        v2.RandomPhotometricDistort(p=0.6),
        v2.GaussianBlur(5, (0.3, 2)),
        v1.AutoAugment(),
        v2.AutoAugment(v2.AutoAugmentPolicy.SVHN),
        v2.RandAugment(3, 20),
        v2.TrivialAugmentWide(),
        v1.AugMix(5, 2, alpha=0.5),
        v2.AugMix(all_ops=False, chain_depth=1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_many_outcomes_have_the_same_distribution(transform):
    assert_same_distribution(transform, (picture("pil", 16, 16),), moments, 400)


def test_a_photometric_distortion_puts_its_steps_in_torchvisions_orders():
    transform = v2.RandomPhotometricDistort((1.5, 1.5), (2, 2), (2.5, 2.5), (0.1, 0.1), p=1)
    assert assert_same_outcomes(transform, (picture("pil", 16, 16),)) == 12


@each_api
@each_kind
def test_every_operation_of_the_policies(api, kind):
    if api is v1 and kind == "floats":
        return  # it raises an error for half of them
    rng, call = np.random.default_rng(KINDS.index(kind)), (picture(kind, 22, 31),)
    smooth = kind in ("grey", "floats")
    options = {
        "interpolation": Mode.BILINEAR if smooth else Mode.NEAREST,
        "fill": rng.choice([None, 1]),
    }
    transform = api.RandAugment(1, int(rng.integers(5, 31)), **options)
    strays = 0 if kind in ("pil", "grey") else 0.01
    assert assert_same_outcomes(transform, call, 300, smooth or kind == "bytes", strays) >= 20


@each_api
def test_the_bins_of_trivial_augment_and_a_policy_of_ones_own(api):
    call = (picture("pil", 40, 36),)
    assert assert_same_outcomes(api.TrivialAugmentWide(2, fill=[1, 2, 3]), call, 600) >= 20
    transform = api.AutoAugment(interpolation=Mode.BICUBIC)
    policies = [
        (("TranslateX", 0.7, 4), ("Invert", 0.5, None)),
        (("Solarize", 1, 3), ("Posterize", 0.3, 8)),
    ]
    setattr(transform, "policies" if api is v1 else "_policies", policies)
    assert assert_same_outcomes(transform, call, levels=1) == 8


def test_shifts_are_in_proportion_to_each_image():
    transform = v2.AutoAugment()
    transform._policies = [(("TranslateY", 1, 7), ("Invert", 0, None))]
    calls = pictures("pil", np.random.default_rng(0), 8)
    for call, got in zip(calls, ours(transform, calls), strict=True):
        assert got in real(transform, [call] * 12)


@each_api
def test_augmix_mixes_evenly_when_alpha_is_huge(api):
    transform = api.AugMix(1, 1, 1, alpha=1e7, all_ops=False)
    assert assert_same_outcomes(transform, (picture("pil", 16, 16),), levels=1) >= 3


@pytest.mark.parametrize(("kind", "clip"), [("bytes", True), ("floats", True), ("floats", False)])
def test_noise(kind, clip):
    def measure(image):
        return *moments(image), image.float().max(), image[0, 0, 0], image[1, 0, 0]

    assert_same_distribution(v2.GaussianNoise(0.05, 0.2, clip), (picture(kind, 16, 16),), measure)


@each_api
@pytest.mark.parametrize("value", [-1, (-1, -2, -3), "random"])
def test_erasing(api, value):
    image = picture("floats", 14, 24)

    def measure(result):
        changed = (result != image).any(0)
        if not changed.any():
            return 0, 0, 0, 0, 0, 0
        rows, columns = changed.nonzero().T
        top, left, bottom, right = rows.min(), columns.min(), rows.max() + 1, columns.max() + 1
        assert changed[top:bottom, left:right].all()
        return top, left, bottom, right, result[0, top, left], result[2, bottom - 1, right - 1]

    assert_same_distribution(api.RandomErasing(0.8, (0.1, 0.6), (0.4, 2), value), (image,), measure)


def test_erasing_a_pil_image():
    transform = v2.RandomErasing(1, (0.5, 0.5), (1, 1), (9.7, 20, 30))
    assert assert_same_outcomes(transform, (picture("pil", 8, 9),), 200) == 12


@each_api
def test_conversions(api):
    rng = np.random.default_rng(2)
    with warnings.catch_warnings(action="ignore"):
        to_tensor = api.ToTensor()
    images = {kind: pictures(kind, rng) for kind in KINDS}
    arrays = [[(np.array(image),) for (image,) in images[kind]] for kind in ("pil", "grey")]
    floats = [(np.float32(array / 255),) for (array,) in arrays[0]]
    for transform, inputs in (
        (to_tensor, [images["pil"], images["grey"], *arrays, floats]),
        (api.PILToTensor(), [images["pil"], images["grey"]]),
        (api.ToPILImage(), [images["bytes"], images["floats"], *arrays, floats]),
        (api.ConvertImageDtype(torch.uint8), [images["bytes"], images["floats"]]),
        (api.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.1]), [images["floats"]]),
        (api.Normalize(torch.tensor([0.4]), torch.tensor([0.2])), [images["floats"]]),
        *(
            (api.ConvertImageDtype(dtype), [images["bytes"]])
            for dtype in (torch.float32, torch.float64, torch.int16, torch.int8, torch.int32)
        ),
    ):
        for calls in inputs:
            assert_like_real(transform, calls)
    assert_like_real(api.ConvertImageDtype(torch.float16), images["bytes"], 1)


@pytest.mark.parametrize("kind", ["pil", "bytes", "floats"])
def test_the_transforms_of_pretrained_weights(kind):
    from torchvision import models

    calls = pictures(kind, np.random.default_rng(0), 2)
    for weights, levels in (
        (models.ResNet50_Weights, 1),
        (models.EfficientNet_B0_Weights, 1),
        (models.segmentation.FCN_ResNet50_Weights, 1),
        (models.detection.SSD300_VGG16_Weights, 0),
    ):
        assert_like_real(weights.DEFAULT.transforms(), calls, levels / 0.224)


def test_normalizing_in_half_precision():
    steps = [v2.ToDtype(torch.float16, scale=True), v2.Normalize([0.4], [0.2])]
    assert_like_real(v2.Compose(steps), pictures("bytes", np.random.default_rng(0)), 1)


def test_the_usual_ending_is_exact_to_the_bit():
    calls, numbers = pictures("pil", np.random.default_rng(0)), ([0.4, 0.5, 0.6], [0.2, 0.3, 0.1])
    for transform in (
        v1.Compose([v1.ToTensor(), v1.Normalize(*numbers)]),
        v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(*numbers)]),
    ):
        assert all(map(torch.equal, ours(transform, calls), real(transform, calls)))


def test_conversions_of_everything_in_a_sample():
    calls = scenes(np.random.default_rng(0))
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    for last in (
        v2.ToPureTensor(),
        v2.ToPILImage(),
        v2.ToDtype(torch.float32),
        v2.ToDtype(types, scale=True),
        v2.ToDtype(types | {tv_tensors.BoundingBoxes: torch.int32}),
        v2.ConvertImageDtype(torch.float64),
        v2.Compose([v2.ToPureTensor(), v2.RandomHorizontalFlip(1)]),  # only the image is flipped
    ):
        assert_like_real(v2.Compose([v2.ToImage(), last]), calls)


@each_api
def test_a_linear_transformation(api):
    generator = torch.Generator().manual_seed(0)
    matrix, mean = torch.rand(60, 60, generator=generator) / 60, torch.rand(60, generator=generator)
    steps = [
        api.Resize((4, 5)),
        api.LinearTransformation(matrix, mean),
        api.RandomVerticalFlip(1),
    ]
    calls = pictures("floats", np.random.default_rng(0))
    assert_like_real(api.Compose(steps), calls)
