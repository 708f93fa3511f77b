"""Types and normalization, which are done as pixels are stored."""

from typing import Any

import numpy as np

from feedline._core.data.tables import all_of
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.likeness import pixels_of
from feedline._imaging.colour.steps import ALMOST_256
from feedline._imaging.epilogue.formula import HALVES_AWAY
from feedline._imaging.epilogue.operations import FLOAT32, Operation
from feedline._imaging.recipes.recipe import Recipe


def to_float(
    image: Recipe, dtype: Any = FLOAT32, scale: bool = True, divides: bool = False
) -> Recipe:
    """Convert to float32 or float16. With `scale`, an integer type's largest value becomes 1.

    `ToTensor` `divides` by that value, and the others multiply, which can change the last bit.
    """
    dtype = np.dtype(dtype)
    if not scale or image.dtype.kind == "f":
        return image if dtype == image.dtype else image.then(Operation(dtype))
    white = np.iinfo(image.dtype).max
    return image.then(
        Operation(dtype, divisor=white) if divides else Operation(dtype, scale=1 / white)
    )


def to_bytes(image: Recipe, white: float = ALMOST_256) -> Recipe:
    """Multiply floats by `white`, and drop their fractions."""
    if image.dtype == np.uint8:
        return image
    return image.then(Operation(np.dtype(np.uint8), scale=white, shift=-0.5, rounding=HALVES_AWAY))


def normalize(image: Recipe, mean: Any, std: Any) -> Recipe:
    mean, std = pixels_of(mean, image), pixels_of(std, image)
    if not all_of(std != 0):
        raise PipelineError("`std` cannot be zero.")
    return image.then(Operation(image.dtype, mean, divisor=std))
