"""Conversions to tensors, and erasing."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from feedline._core.data.tables import filled
from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms import windows
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import ONE_OBJECT, Samples
from feedline._frontends.torch.transforms.table import entry
from feedline._operators.random import drawing


def only_image(samples: Samples, *kinds: Kind) -> Images:
    images, kinds = samples.leaves[0], kinds or (Kind.PIL, Kind.TENSOR)
    require(samples.spec == ONE_OBJECT, "is given several objects")
    is_known = isinstance(images, Images) and images.kind in kinds and not images.is_flat
    require(is_known, f"is fused only for {' or '.join(kind.value for kind in kinds)}")
    assert isinstance(images, Images)
    return images


def normals(draws: Draws, count: int) -> np.ndarray:
    """Return so many standard normal numbers for each sample."""
    ones = np.ones(len(draws))
    drawn = drawing.draw(drawing.NORMAL, draws.keys(), filled(len(draws), count), (0 * ones, ones))
    return drawn.reshape(-1, count)


@entry("timm.data.transforms.MaybePILToTensor")
def maybe_pil_to_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return samples.having([replace(only_image(samples), kind=Kind.TENSOR)])


@entry("timm.data.transforms.MaybeToTensor")
def maybe_to_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    if (images := only_image(samples)).kind is Kind.TENSOR:
        return samples
    require(torch.get_default_dtype() is torch.float32, "is fused only for float32")
    return samples.having([Images(pixels.to_float(images.recipe, divides=True), Kind.TENSOR)])


@entry("timm.data.transforms.ToTensor")
def to_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    dtype = {torch.float32: np.float32, torch.float16: np.float16}.get(transform.dtype)
    require(dtype, f"converts to {transform.dtype}")
    recipe = pixels.to_float(only_image(samples, Kind.PIL).recipe, dtype, scale=False)
    return samples.having([Images(recipe, Kind.TENSOR)])


@entry("timm.data.random_erasing.RandomErasing")
def random_erasing(transform: Any, samples: Samples, draws: Draws) -> Samples:
    """A sample that has several boxes shares the area out among them."""
    images = only_image(samples, Kind.TENSOR)
    recipe, least, most = images.recipe, transform.min_count, transform.max_count
    is_noisy = transform.per_pixel or transform.rand_color
    require(recipe.dtype.kind == "f" or not is_noisy, f"erases with noise in {recipe.dtype}")
    counts = (least + draws.integers(most + 1 - least)) * draws.coin(transform.probability)
    for turn in range(most):
        start, shape = np.zeros((2, len(images), 2), np.int64)
        for count in range(max(least, turn + 1), most + 1):
            chosen = (counts == count).nonzero()[0]
            scale, own = (
                (transform.min_area / count, transform.max_area / count),
                draws.part(chosen),
            )
            start[chosen], shape[chosen] = windows.erased_windows(
                images.sizes[chosen], scale, transform.log_aspect_ratio, own
            )
        colour = normals(draws, images.channels) if transform.rand_color else 0
        value = None if transform.per_pixel else colour
        recipe = pixels.erase(recipe, start, shape, value, draws.keys())
    return samples.having([images.having(recipe)])
