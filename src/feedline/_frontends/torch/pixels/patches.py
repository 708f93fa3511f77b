"""Noise, and erasing."""

from typing import Any

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._frontends.torch.pixels.likeness import pixels_of, rows_of
from feedline._imaging.epilogue.operations import FLOAT32, Operation
from feedline._imaging.recipes.patched import Patched, Plain
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.random import kernels
from feedline._operators.random.streams import WORK_SIZE
from feedline._runtime.launch import Memory


class _Noise(Producer):
    """Draws each sample whole, so that its values do not depend on the box."""

    dtype, layout = FLOAT32, "HWC"

    def __init__(self, shapes: np.ndarray, keys: np.ndarray, kind: int, *parameters: float) -> None:
        self.shapes, self._kind = shapes, kind
        self._table = np.empty((len(shapes), 4))
        self._table[:, 0], self._table[:, 1] = keys.view(np.float64), volumes_of(shapes)
        self._table[:, 2:] = parameters

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes_of(self.shapes)

    def read(self, tasks: Tasks, box: Box) -> View:
        table, size = self._table, self._table.strides[0]
        rows = np.empty((len(tasks), 2), np.int64)
        rows[:, 0], rows[:, 1] = tasks.keep(table) + size * tasks.samples, size
        whole = View.in_scratch(tasks, tasks.rows(self.shapes), FLOAT32)
        jobs = kernels.draw_narrow.jobs(len(tasks), kind=self._kind, end_row=1, rows=1)
        tasks.add(kernels.draw_narrow.address(), jobs, Memory(rows), whole.memory, WORK_SIZE)
        return whole.moved(box.start)


def noise(
    shapes: np.ndarray, keys: np.ndarray, between: tuple[float, float] | None = None
) -> Recipe:
    """Return float32 values that are standard normal, or else uniform `between` two ends."""
    kind = kernels.UNIFORM if between else kernels.NORMAL
    return Recipe.of(_Noise(shapes, keys, kind, *(between or (0, 1))))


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
