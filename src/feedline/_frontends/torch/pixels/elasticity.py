"""torchvision's elastic warp. It takes PIL images for tensors, so there is only one kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.tables import all_of
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.blurs import gaussian_blur
from feedline._frontends.torch.pixels.colours import with_channels
from feedline._frontends.torch.pixels.geometry import interpolation_of
from feedline._frontends.torch.pixels.likeness import Like
from feedline._frontends.torch.pixels.patches import noise
from feedline._imaging.epilogue.operations import FLOAT32, Operation
from feedline._imaging.recipes.patched import Patched
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.warps.displaced import Displaced


def displacements(
    sizes: np.ndarray, alpha: Sequence[float], sigma: Sequence[float], keys: np.ndarray
) -> Recipe:
    """Return fields of smoothed noise. `alpha`, `sigma` and the channels have x first."""
    shapes, planes = np.column_stack([sizes, np.ones(len(sizes), np.int64)]), []
    for axis, own_keys in enumerate((keys, ~keys)):
        plane = noise(shapes, own_keys, (-1, 1))
        if sigma[axis] > 0:
            plane = gaussian_blur(plane, int(8 * sigma[axis] + 1) | 1, tuple(sigma)[::-1])
        planes.append(plane.then(Operation(FLOAT32, scale=alpha[axis] / sizes[:, 1 - axis, None])))
    return Recipe.of(Patched(with_channels(planes[0], 2), planes[1], shapes * [0, 0, 1]))


def displace(image: Recipe, field: Recipe, filter: str, fill: Any = None) -> Recipe:
    """Take each pixel from where a field moves it, in units of half the image."""
    fits = all_of(field.shapes[:, :2] == image.shapes[:, :2]) and all_of(field.channels == 2)
    if not fits or field.dtype != FLOAT32:
        raise PipelineError("a field must have its image's size, and two channels of float32.")
    how = interpolation_of(image, filter, Like.TENSOR, fill, "constant")
    return Recipe.of(Displaced(image, field, how), image.origins)


def elastic(
    image: Recipe,
    alpha: Sequence[float],
    sigma: Sequence[float],
    keys: np.ndarray,
    filter: str,
    fill: Any = None,
) -> Recipe:
    return displace(image, displacements(image.shapes[:, :2], alpha, sigma, keys), filter, fill)
