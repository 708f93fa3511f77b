"""Linear filters."""

from typing import Any

import numpy as np

from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.likeness import rows_of
from feedline._imaging import borders
from feedline._imaging.epilogue.formula import HALVES_AWAY, HALVES_TO_EVEN
from feedline._imaging.epilogue.operations import NARROW_TYPES, Operation
from feedline._imaging.filters.neighbourhoods import Border, Convolved
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.image.filters.convolutions import bell, separable


def convolve(image: Recipe, column: np.ndarray, row: np.ndarray, sizes: np.ndarray) -> Recipe:
    """Correlate each sample with its column and row of weights, mirroring about the edge.

    `sizes` says how many of each sample's weights count.
    """
    if image.dtype not in NARROW_TYPES:
        raise PipelineError(f"cannot blur {image.dtype}.")
    terms = separable([column[:, None], row[:, None]], sizes)
    rounding = Operation(image.dtype, rounding=HALVES_TO_EVEN)
    return Recipe.of(Convolved(image, [0, 1], terms, sizes // 2, Border(), rounding), image.origins)


def gaussian_blur(image: Recipe, kernel: Any, sigma: Any) -> Recipe:
    """Both have the height's value first. Where `sigma` is 0, the axis stays as it is."""
    sigma = rows_of(sigma, image, 2, np.float64)
    if not any_of(sigma):
        return image
    sizes = np.where(sigma, rows_of(kernel, image, 2), 1)
    column, row = (line[:, 0] for line in map(bell, np.where(sigma, sigma, 1).T, sizes.T))
    return convolve(image, column, row, sizes)


def pillow_blur(image: Recipe, radius: np.ndarray) -> Recipe:
    """Pillow's GaussianBlur is three boxes along each axis, whose ends have a part of a weight."""
    variance = radius.astype(np.float64) ** 2 / 3
    whole = np.floor((np.sqrt(12 * variance + 1) - 1) / 2)
    part = (
        (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) / (variance - (whole + 1) ** 2) / 6
    )
    length, ones = 2 * whole.astype(np.int64) + 3, np.ones((len(image), 1, 1))
    places = np.abs(np.arange(length.max()) - length[:, None] // 2)
    line = np.clip((whole + part + 1)[:, None] - places, 0, 1)
    line = (line / line.sum(axis=1, keepdims=True))[:, None]
    rounding, border = Operation(image.dtype, rounding=HALVES_AWAY), Border(borders.CLAMP)
    for is_down in (False,) * 3 + (True,) * 3:
        sizes = np.where([is_down, not is_down], length[:, None], 1)
        terms = separable([line, ones] if is_down else [ones, line], sizes)
        blurred = Convolved(image, [0, 1], terms, sizes // 2, border, rounding)
        image = Recipe.of(blurred, image.origins)
    return image
