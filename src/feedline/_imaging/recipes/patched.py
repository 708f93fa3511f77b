"""Images with a box of other pixels over them."""

import numpy as np

from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(SAME_CODE)
class Plain(Producer):
    """Images that each repeat their row of `pixels`. It can be written, but not read in rows."""

    layout = "HWC"

    def __init__(self, shapes: np.ndarray, pixels: np.ndarray) -> None:
        self.shapes, self.dtype, self._pixels = shapes, pixels.dtype, pixels

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes // 8

    def read(self, tasks: Tasks, box: Box) -> View:
        return View.of_pixels(tasks, tasks.rows(self._pixels), 3, 2)


@device_form(SAME_CODE)
class Patched(Producer):
    """The patches are of the source's type and layout. What sticks out of it is left out."""

    def __init__(self, source: Producer, patch: Producer, corners: np.ndarray) -> None:
        self.source, self.patch, self.corners = source, patch, corners
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        self.source.write(tasks, box, epilogue, target)
        corner = tasks.rows(self.corners) - box.start
        low = np.clip(corner, 0, box.shape)
        shape = np.clip(corner + tasks.rows(self.patch.shapes), low, box.shape) - low
        shown = Box((low - corner) * shape.all(axis=1, keepdims=True), shape)
        self.patch.write(tasks, shown, epilogue, target.moved(low))
