"""Images whose pixels are each moved by a pixel of another producer."""

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import volumes_of
from feedline._core.data.tables import largest
from feedline._core.errors import PipelineError
from feedline._imaging.epilogue.operations import FLOAT32, NOTHING
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.warps import locator_kernels
from feedline._imaging.warps.locators import Locator
from feedline._imaging.warps.warped import Interpolation, Warped


class _ByField(Locator):
    kernel = locator_kernels.by_field

    def addresses(self, tasks: Tasks) -> np.ndarray:
        return np.zeros(len(tasks), np.int64)


class Displaced(Warped):
    """HWC images. The field has their size, and an x and a y in which the image is 2 across."""

    def __init__(self, source: Recipe, field: Producer, interpolation: Interpolation) -> None:
        super().__init__(source, source.shapes[:, :2], _ByField(), interpolation, source.dtype)
        self._field = field

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return super().costs(volumes) + self._field.costs(volumes_of(self._field.shapes))

    def _read_source(self, tasks: Tasks, box: Box) -> tuple[Box, View]:
        """A stage has one source, so the image and its field are made end to end."""
        whole, moves = (Box.whole(tasks.rows(each.shapes)) for each in (self, self._field))
        ends = round_up(volumes_of(whole.shape) * self.dtype.itemsize, FLOAT32.itemsize)
        if largest(ends) >= 1 << 31:
            raise PipelineError("cannot warp an image of 2 GiB or more.")
        memory = tasks.scratch(ends + volumes_of(moves.shape) * FLOAT32.itemsize)
        image = View.of_arrays(memory, whole.shape, self.dtype)
        self.source.write(tasks, whole, NOTHING, image)
        field = View.of_arrays(memory, moves.shape, FLOAT32)._replace(start=ends)
        self._field.write(tasks, moves, NOTHING, field)
        return whole, image
