"""Noise, and erasing."""

from typing import Any

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.likeness import pixels_of, rows_of
from feedline._imaging.epilogue.operations import Operation
from feedline._imaging.recipes.patched import Patched, Plain
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.random.drawing import NORMAL_32, UNIFORM_32, Drawn


def noise(
    shapes: np.ndarray, keys: np.ndarray, between: tuple[float, float] | None = None
) -> Recipe:
    """Return float32 values that are standard normal, or else uniform `between` two ends."""
    parameters = [np.full(len(keys), float(each)) for each in between or (0, 1)]
    drawn = Drawn(UNIFORM_32 if between else NORMAL_32, keys, shapes, parameters)
    drawn.layout = "HWC"
    return Recipe.of(drawn)


def erase(
    image: Recipe, start: Any, shape: Any, value: Any, keys: np.ndarray | None = None
) -> Recipe:
    """Fill a box of each sample with a value, a recipe's pixels or, for None, normal noise."""
    corners, shapes = np.zeros_like(image.shapes), image.shapes.copy()
    corners[:, :2], shapes[:, :2] = rows_of(start, image, 2), rows_of(shape, image, 2)
    if not any_of(volumes_of(shapes)):
        return image
    if value is None:
        if keys is None or image.dtype.kind != "f":
            raise PipelineError("erases with noise only in floats, and given keys.")
        value = noise(shapes, keys)
    if not isinstance(value, Recipe):
        patch: Producer = Plain(shapes, saturate(pixels_of(value, image), image.dtype))
    else:
        patch = value if value.dtype == image.dtype else value.then(Operation(image.dtype))
    return Recipe.of(Patched(image, patch, corners), image.origins)
