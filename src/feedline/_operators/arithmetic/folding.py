"""Turns arithmetic on an image into a step of its recipe, where that gives the same values."""

from collections.abc import Callable, Sequence

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.device import downloaded
from feedline._core.data.tables import any_of, largest
from feedline._imaging.epilogue.operations import FLOAT32, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.tensors.regions import is_worth_folding

# By the function and by which operand the image is. Zeros are negative so that they keep signs.
_OPERATIONS: dict[tuple[str, int], Callable[[np.ndarray], Operation]] = {
    ("+", 0): lambda other: Operation(FLOAT32, shift=other),
    ("+", 1): lambda other: Operation(FLOAT32, shift=other),
    ("-", 0): lambda other: Operation(FLOAT32, shift=-other),
    ("-", 1): lambda other: Operation(FLOAT32, scale=-1.0, shift=other),
    ("*", 0): lambda other: Operation(FLOAT32, scale=other, shift=-0.0),
    ("*", 1): lambda other: Operation(FLOAT32, scale=other, shift=-0.0),
    ("/", 0): lambda other: Operation(FLOAT32, shift=-0.0, divisor=other),
}


def coefficient_for(image: Recipe, values: Batch | np.generic) -> np.ndarray | None:
    """Return a row for each sample and a column for each channel, if the values can be that."""
    if not is_worth_folding(image):
        return None
    shape = len(image), largest(image.channels)
    if isinstance(values, np.generic):
        return np.full(shape, values, FLOAT32)
    if values.ndim > len(image.layout) or not image.layout.endswith(values.layout):
        return None
    names = image.layout[len(image.layout) - values.ndim :]
    if not values.is_uniform:
        return None
    for name, extent in zip(names, values.shapes[0].tolist(), strict=True):
        if extent != 1 and (name != "C" or any_of(image.channels != extent)):
            return None
    rows = np.empty(shape, FLOAT32)
    rows[:] = downloaded(values).flat().reshape(len(image), -1)
    return rows


def folded(function: str, operands: Sequence[Recipe | np.generic]) -> Recipe | None:
    """Return the result of a function whose type is float32, if it can be a recipe."""
    for place, image in enumerate(operands):
        if (function, place) in _OPERATIONS and isinstance(image, Recipe) and image.layout:
            other = operands[1 - place]
            values = other.stored_batch if isinstance(other, Recipe) else other
            if values is not None and (rows := coefficient_for(image, values)) is not None:
                return image.then(_OPERATIONS[function, place](rows))
    return None
