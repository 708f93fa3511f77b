"""Whose pixels to give, and how arguments become tables."""

import enum
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._imaging.recipes.recipe import Recipe


class Like(enum.Enum):
    PILLOW = "Pillow"
    TENSOR = "torchvision's v2 on tensors"
    TENSOR_V1 = "torchvision's v1 on tensors"
    OPENCV = "OpenCV"


FILTERS = ("nearest", "nearest-exact", "bilinear", "bicubic", "box", "hamming", "lanczos")
"""A filter is one of these names, or an array with a place in this list for each sample."""

Filter = str | np.ndarray


def rows_of(values: Any, image: Recipe, columns: int, dtype: type = np.int64) -> np.ndarray:
    """Return a table with a row for each sample."""
    table: np.ndarray = np.empty((len(image), columns), dtype)
    table[:] = values
    return table


def pixels_of(values: Any, image: Recipe) -> np.ndarray:
    """Return a number, a pixel or one for each sample as a table with a column for each channel."""
    channels = int(image.channels.max(initial=1))
    if (given := np.shape(values)[-1:]) not in ((), (1,), (channels,)):
        raise PipelineError(f"got {given[0]} values, for an image with {channels} channels.")
    return rows_of(values, image, channels, np.float64)
