"""Blur, noise, compression and erasing."""

import numbers
from typing import Any

import numpy as np

from feedline._core.data.tables import all_of
from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms import windows
from feedline._frontends.torch.transforms.arguments import is_v1, require, whole_numbers
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import both, entry
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.summed import Summed, Term
from feedline._operators.image.colour.jpeg_distortion import jpeg_compression_distortion


@entry(*both("GaussianBlur"))
def gaussian_blur(transform: Any, samples: Samples, draws: Draws) -> Samples:
    window = whole_numbers(transform.kernel_size, "kernel_size", (1, 2))[::-1]
    require(all(side > 0 and side % 2 for side in window.tolist()), "needs an odd kernel_size")
    require(0 < transform.sigma[0] <= transform.sigma[1], f"has sigma={transform.sigma}")
    sigma = draws.uniform(*transform.sigma)[:, None]

    def paint(images: Images) -> Images:
        images.require_blendable()
        require(all_of(images.sizes > window // 2), "has a kernel too large for the image")
        return images.having(pixels.gaussian_blur(images.recipe, window, sigma))

    return samples.painted(paint)


@entry("v2.GaussianNoise")
def gaussian_noise(transform: Any, samples: Samples, draws: Draws) -> Samples:
    require(transform.sigma >= 0, "has a negative sigma")

    def paint(images: Images) -> Images:
        images.require_blendable()
        require(images.kind is not Kind.PIL, "is given a PIL image")
        recipe, ones = images.recipe, np.ones(len(images))
        in_bytes = recipe.dtype == np.uint8
        require(transform.clip or not in_bytes, "lets bytes wrap around, as clip is False")
        white, noise = 255 if in_bytes else 1, pixels.noise(recipe.shapes, draws.keys())
        added = Term(noise, ones * transform.sigma * white, transform.mean * white, in_bytes)
        summed = Summed([Term(recipe, ones), added], (0, white) if transform.clip else None)
        recipe = Recipe.of(summed, recipe.origins)
        return images.having(pixels.to_bytes(recipe, 1) if in_bytes else recipe)

    return samples.painted(paint)


@entry("v2.JPEG")
def jpeg(transform: Any, samples: Samples, draws: Draws) -> Samples:
    low, high = whole_numbers(transform.quality, "quality", (2,))
    require(1 <= low <= high <= 100, f"has quality={transform.quality}")
    quality = low + draws.integers(high + 1 - low)

    def paint(images: Images) -> Images:
        is_known = images.recipe.dtype == np.uint8 and images.channels in (1, 3)
        require(is_known and not images.is_flat, "needs a grey or RGB image of uint8")
        # Grey has no chroma to lose, so its luma is what a grey file would hold.
        recipe = jpeg_compression_distortion(
            pixels.with_channels(images.recipe, 3), quality=quality
        )
        return images.having(pixels.with_channels(recipe, images.channels))

    return samples.painted(paint)


def _erased_value(transform: Any, images: Images) -> np.ndarray | None:
    """Return a value or a pixel, or None for noise."""
    value, dtype = transform.value, images.recipe.dtype
    if value is None or isinstance(value, str):
        require(dtype.kind == "f", f"erases with noise in {dtype}, where it would wrap around")
        return None
    pixel = np.array([value] if isinstance(value, numbers.Number) else value, np.float64)
    require(len(pixel) in (1, images.channels), "has a value for other channels")
    if dtype.kind == "f":
        return pixel
    require(
        dtype == np.uint8 and all_of((pixel >= 0) & (pixel < 256)), f"has a value for no {dtype}"
    )
    return np.trunc(pixel)


@entry(*both("RandomErasing"))
def random_erasing(transform: Any, samples: Samples, draws: Draws) -> Samples:
    require(samples.channels, "is given an image with no channels")
    sizes = Samples(samples.pictures).sizes
    start, shape = windows.erased_windows(
        sizes, transform.scale, windows.log_ratios(transform), draws
    )
    shape, keys = shape * draws.coin(transform.p)[:, None], draws.keys()

    def paint(images: Images) -> Images:
        require(images.kind is not Kind.PIL or not is_v1(transform), "is given a PIL image")
        require(not images.is_flat, "is given an image with no axis for its channels")
        value = _erased_value(transform, images)
        return images.having(pixels.erase(images.recipe, start, shape, value, keys))

    return samples.painted(paint)
