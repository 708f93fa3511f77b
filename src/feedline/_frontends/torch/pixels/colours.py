"""Colour adjustments."""

from typing import Any

import numpy as np

from feedline._core.data.tables import all_of, any_of
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.likeness import Like
from feedline._frontends.torch.pixels.pillow_releases import rounds_blends
from feedline._imaging.colour.adjusted import Adjusted
from feedline._imaging.colour.steps import OPENCV, PILLOW, ROUNDING_PILLOW, TORCHVISION
from feedline._imaging.recipes.rechannelled import Rechannelled
from feedline._imaging.recipes.recipe import Recipe


def adjust(image: Recipe, steps: Any, amounts: Any, like: Like) -> Recipe:
    """Take each sample through its row of `Step`s, each with its amount, in one stage."""
    if image.dtype not in (np.uint8, np.float32) or any_of(image.channels | 2 != 3):
        raise PipelineError("adjusts images of uint8 or float32, with one channel or three.")
    if not np.count_nonzero(steps):
        return image
    table = np.empty((len(image), np.shape(steps)[-1] if np.ndim(steps) else 1, 2))
    table[:, :, 0], table[:, :, 1] = steps, amounts
    earlier, manner = image.producer, OPENCV if like is Like.OPENCV else TORCHVISION
    if like is Like.PILLOW:
        manner = ROUNDING_PILLOW if rounds_blends() else PILLOW
    if (
        type(earlier) is Adjusted
        and earlier.manner == manner
        and image.only_crops
        and all_of(image.shapes == earlier.shapes)
    ):
        table = np.concatenate([earlier.steps, table], axis=1)
        return Recipe.of(Adjusted(earlier.source, table, manner), image.origins)
    return Recipe.of(Adjusted(image, table, manner), image.origins)


def with_channels(image: Recipe, channels: int) -> Recipe:
    """Return the first channel so many times, unless the image has that many already."""
    if all_of(image.channels == channels):
        return image
    return Recipe.of(Rechannelled(image, channels), image.origins)
