"""Colour adjustments, blurs, normalizing and erasing, against Pillow and torchvision."""

import itertools

import cv2
import numpy as np
import pytest
import torch
from PIL import ImageFilter
from pixel_kit import assert_close, pictures, recipe_of, rendered, with_pillow, with_torch
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2

from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Like, Step
from feedline._imaging.colour.steps import hsv_amount

ORDERS = [9 * a + 3 * b + c for a, b, c in itertools.permutations(range(3))]
FACTORS = [0, 0.1, 0.37, 0.5, 0.999, 1, 1.23, 1.9, 4]


def channels_of(image):
    return v2.get_dimensions(image)[0]


def permute(image, code):
    order = [code // 9, code // 3 % 3, code % 3]
    return v2.permute_channels(image, order) if channels_of(image) == 3 else image


STEPS = {
    Step.NONE: (lambda x, _: x, [0]),
    Step.BRIGHTNESS: (v2.adjust_brightness, FACTORS),
    Step.CONTRAST: (v2.adjust_contrast, FACTORS),
    Step.SATURATION: (v2.adjust_saturation, FACTORS),
    Step.SHARPNESS: (v2.adjust_sharpness, FACTORS),
    Step.HUE: (v2.adjust_hue, [-0.5, -0.21, -0.003, 0, 0.01, 0.1, 0.33, 0.5]),
    Step.GAMMA: (v2.adjust_gamma, [0.3, 1, 2.2]),
    Step.POSTERIZE: (v2.posterize, range(1, 9)),
    Step.SOLARIZE: (v2.solarize, [0, 3, 100.5, 130, 255]),
    Step.PERMUTE: (permute, ORDERS),
    Step.GREY: (lambda x, _: v2.rgb_to_grayscale(x, channels_of(x)), [0]),
    Step.INVERT: (lambda x, _: v2.invert(x), [0]),
    Step.AUTOCONTRAST: (lambda x, _: v2.autocontrast(x), [0]),
    Step.EQUALIZE: (lambda x, _: v2.equalize(x), [0]),
}
LOOKED_UP = Step.NONE, Step.POSTERIZE, Step.SOLARIZE, Step.PERMUTE, Step.INVERT, Step.EQUALIZE


def varied_pictures(seed, channels):
    images = pictures(seed, 15, channels)
    dull = [images[1] // 3 + 20, np.full((20, 30, channels), 77, np.uint8)]
    return [*images, *dull, images[2][:2], images[2][:, :2], images[2][:3, :3]]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("kind", ["pillow", "bytes", "floats"])
@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_each_step(step, kind, channels):
    images, (function, amounts) = varied_pictures(step, channels), STEPS[step]
    amounts = np.resize(amounts, len(images))
    if kind == "floats":
        images = [image / np.float32(255) for image in images]
        amounts = (amounts + 0.25) / 255.25 if step is Step.SOLARIZE else amounts
    through = with_pillow if kind == "pillow" else with_torch
    wanted = [
        through(lambda x, amount=amount: function(x, amount), image)
        for image, amount in zip(images, amounts.tolist(), strict=True)
    ]
    like = Like.PILLOW if kind == "pillow" else Like.TENSOR
    got = pixels.adjust(recipe_of(images), step, amounts[:, None], like)
    levels = {"pillow": 0, "bytes": step not in LOOKED_UP, "floats": 0.001}[kind]
    assert_close(got, wanted, levels)


def test_hue_of_a_million_colours():
    colours = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    wanted = with_pillow(lambda x: v2.adjust_hue(x, 0.13), colours)
    (got,) = rendered(pixels.adjust(recipe_of([colours]), Step.HUE, 0.13, Like.PILLOW))
    np.testing.assert_array_equal(got, wanted)


def test_each_sample_has_its_own_steps():
    images, rng = pictures(0, 60), np.random.default_rng(0)
    steps = rng.choice(list(STEPS), (60, 4))
    amounts = [[rng.choice(STEPS[step][1]).item() for step in row] for row in steps]
    wanted = []
    for image, *row in zip(images, steps, amounts, strict=True):
        for step, amount in zip(*row, strict=True):
            image = with_pillow(lambda x, s=step, a=amount: STEPS[s][0](x, a), image)
        wanted.append(image)
    source, amounts = recipe_of(images), np.array(amounts)
    first = pixels.adjust(source, steps[:, :1], amounts[:, :1], Like.PILLOW)
    both = pixels.adjust(first, steps[:, 1:], amounts[:, 1:], Like.PILLOW)
    assert both.producer.source is source
    assert_close(both, wanted)


def test_contrast_after_a_crop_takes_the_mean_of_the_crop():
    images = pictures(1, least=20)
    wanted = [with_pillow(lambda x: v2.adjust_contrast(x, 0.2), 255 - x[:9, :12]) for x in images]
    inverted = pixels.adjust(recipe_of(images), Step.INVERT, 0, Like.PILLOW)
    window = pixels.crop(inverted, 0, (9, 12))
    assert_close(pixels.adjust(window, Step.CONTRAST, 0.2, Like.PILLOW), wanted)


def test_changing_the_number_of_channels():
    images = pictures(2)
    first = pixels.with_channels(recipe_of(images), 1)
    assert_close(first, [x[..., :1] for x in images])
    wanted = [x[..., [0, 0, 0]].astype(np.float32) for x in images]
    assert_close(pixels.to_float(pixels.with_channels(first, 3), scale=False), wanted)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_gaussian_blur(dtype):
    images = [x if dtype == np.uint8 else x / dtype(255) for x in pictures(3, least=6)]
    sigmas = np.random.default_rng(0).uniform(0.1, 3, (8, 2))
    wanted = [
        with_torch(lambda x, sigma=sigma: v2.gaussian_blur(x, [9, 5], sigma[::-1]), image)
        for image, sigma in zip(images, sigmas.tolist(), strict=True)
    ]
    sigmas[2], wanted[2] = 0, images[2]
    got = pixels.gaussian_blur(recipe_of(images), (5, 9), sigmas)
    assert_close(got, wanted, 1 if dtype == np.uint8 else 0.001)


def test_types_and_normalizing_are_exact():
    images, mean, std = pictures(4), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    source = recipe_of(images)
    wanted = [v1.normalize(v1.to_tensor(x), mean, std).permute(1, 2, 0).numpy() for x in images]
    assert_close(pixels.normalize(pixels.to_float(source, divides=True), mean, std), wanted)
    floats = [with_torch(lambda x: v2.to_dtype(x, scale=True), image) for image in images]
    assert_close(pixels.to_float(source), floats)
    floats = [image**2 for image in floats]
    wanted = [with_torch(lambda x: v2.to_dtype(x, torch.uint8, True), image) for image in floats]
    assert_close(pixels.to_bytes(recipe_of(floats)), wanted)


def test_erasing_with_values():
    images, values = pictures(5, 3, least=20), [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    wanted = [image.copy() for image in images]
    wanted[0][2:12, 3:8], wanted[2][15:, :4] = values[0], values[2]
    starts, shapes = [(2, 3), (4, 4), (15, -2)], [(10, 5), (0, 0), (999, 6)]
    assert_close(pixels.erase(recipe_of(images), starts, shapes, values), wanted)


def test_erasing_with_noise():
    blank = recipe_of([np.full((90, 90, 3), 50, np.float32)] * 3)
    erased = pixels.erase(blank, (10, 20), (70, 60), None, np.array([1, 2, 1]))
    one, other, again = got = rendered(erased)
    assert_close(erased, got)
    patch = one[10:80, 20:80]
    assert abs(patch.mean()) < 0.04 and abs(patch.std() - 1) < 0.04
    assert np.count_nonzero(one != 50) == np.count_nonzero(one != other) == patch.size
    np.testing.assert_array_equal(one, again)


def test_pillows_gaussian_blur():
    images, radii = pictures(6), np.array([0, 0.1, 0.5, 0.9, 1.3, 2, 2.9, 7])
    wanted = [
        with_pillow(lambda x, radius=radius: x.filter(ImageFilter.GaussianBlur(radius)), image)
        for image, radius in zip(images, radii.tolist(), strict=True)
    ]
    assert_close(pixels.pillow_blur(recipe_of(images), radii), wanted, 1, 0.1)


@pytest.mark.parametrize("shifts", [(0, 0, 0), (37, 0, 0), (-170, 40, -25), (5, -300, 99)])
def test_shifting_opencvs_hsv(shifts):
    colours = np.random.default_rng(0).integers(0, 256, (300, 256, 3), np.uint8)
    hsv = cv2.cvtColor(colours, cv2.COLOR_RGB2HSV).astype(int)
    shifted = (hsv + shifts).clip(0, 255)
    shifted[..., 0], shifted[hsv[..., 1] == 0, 1] = (hsv[..., 0] + shifts[0]) % 180, 0
    wanted = cv2.cvtColor(shifted.astype(np.uint8), cv2.COLOR_HSV2RGB)
    got = pixels.adjust(recipe_of([colours]), Step.SHIFT_HSV, hsv_amount(*shifts), Like.OPENCV)
    assert_close(got, [wanted], 1, 0.35)  # 0.01 where OpenCV has vectors for this
