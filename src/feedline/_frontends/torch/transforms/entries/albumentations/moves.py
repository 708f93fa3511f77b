"""What OpenCV does for Albumentations. Each takes its options, and then lists by sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Like
from feedline._frontends.torch.pixels.likeness import pixels_of
from feedline._imaging import borders
from feedline._imaging.colour.lookups import LocallyEqualized
from feedline._imaging.epilogue.formula import HALVES_TO_EVEN
from feedline._imaging.epilogue.operations import FLOAT32, Operation
from feedline._imaging.filters.neighbourhoods import Border, Convolved, Ranked, Terms
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.summed import Summed, Term
from feedline._operators.image.colour.jpeg_distortion import jpeg_compression_distortion

Each = Sequence[Any]


def _padded(arrays: Each) -> tuple[np.ndarray, np.ndarray]:
    """Return arrays as one that has zeros at their ends, and their shapes."""
    shapes = np.array([each.shape for each in arrays])
    table = np.zeros((len(arrays), *shapes.max(axis=0)), arrays[0].dtype)
    for row, each in zip(table, arrays, strict=True):
        row[tuple(map(slice, each.shape))] = each
    return table, shapes


def mirror(image: Recipe, axis: int) -> Recipe:
    return image.mirrored(axis, np.ones(len(image), bool))


def window(image: Recipe, starts: Each, shapes: Each) -> Recipe:
    return pixels.crop(image, starts, shapes)


def pad(image: Recipe, fill: Each, mode: str, starts: Each, shapes: Each) -> Recipe:
    return pixels.crop(image, starts, shapes, fill, mode)


def resize(image: Recipe, filter: str, sizes: Each) -> Recipe:
    return pixels.resize(image, sizes, filter, Like.OPENCV)


def warp(image: Recipe, filter: str, fill: Each, mode: str, forward: Each, sizes: Each) -> Recipe:
    backward = np.linalg.inv(np.array(forward))[:, :2]
    backward[:, :, 2] += 0.5 - backward[:, :, :2].sum(axis=2) / 2  # OpenCV counts from a centre
    return pixels.warp(image, backward, sizes, filter, Like.OPENCV, fill, mode)


def erase(image: Recipe, fill: Each, holes: Each) -> Recipe:
    """A hole is its left, top, right and bottom."""
    for left, top, right, bottom in _padded(holes)[0].transpose(1, 2, 0):
        start = np.column_stack([top, left])
        image = pixels.erase(image, start, np.column_stack([bottom, right]) - start, fill)
    return image


def adjust(image: Recipe, steps: Each, amounts: Each) -> Recipe:
    return pixels.adjust(image, np.array(steps), np.array(amounts), Like.OPENCV)


def scale_and_shift(image: Recipe, scales: Each, shifts: Each) -> Recipe:
    scale, shift = (
        pixels_of(np.reshape(each, (len(image), -1)), image) for each in (scales, shifts)
    )
    return pixels.to_bytes(image.then(Operation(FLOAT32, scale=scale, shift=shift)), 1)


def normalize(image: Recipe, means: Each, scales: Each, divisor: float) -> Recipe:
    mean, scale = (pixels_of(each, image) for each in (means, scales))
    return image.then(Operation(FLOAT32, mean, scale, divisor=divisor))


def add_noise(image: Recipe, noises: Each) -> Recipe:
    ones, noise = np.ones(len(image)), Batch.from_samples([*map(np.atleast_3d, noises)], "HWC")
    summed = Summed([Term(image, ones), Term(Recipe.of(noise), ones, truncates=True)])
    return pixels.to_bytes(Recipe.of(summed, image.origins), 1)


def blur(image: Recipe, lines: Each) -> Recipe:
    weights, lengths = _padded(lines)
    return pixels.convolve(image, weights, weights, lengths.repeat(2, axis=1))


def convolve(image: Recipe, grids: Each) -> Recipe:
    (weights, shapes), ones = _padded(grids), np.ones(len(image), np.int64)
    columns = np.ones((len(image), 1, 1))
    terms = Terms(columns, weights[:, None, None], ones, np.column_stack([ones, shapes]))
    rounding = Operation(image.dtype, rounding=HALVES_TO_EVEN)
    convolved = Convolved(image, [0, 1], terms, shapes // 2, Border(), rounding)
    return Recipe.of(convolved, image.origins)


def median(image: Recipe, sides: Each) -> Recipe:
    windows = np.column_stack([sides, sides])
    ranked = Ranked(image, windows, windows // 2, windows[:, 0] ** 2 // 2, Border(borders.CLAMP))
    return Recipe.of(ranked, image.origins)


def equalize_locally(image: Recipe, tiles: tuple[int, int], limits: Each) -> Recipe:
    return Recipe.of(LocallyEqualized(image, tiles, np.array(limits), True), image.origins)


def compress(image: Recipe, qualities: Each) -> Recipe:
    return jpeg_compression_distortion(image, quality=np.array(qualities))
