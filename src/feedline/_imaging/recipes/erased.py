"""Samples with boxes filled in."""

from collections.abc import Sequence

import numpy as np

from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(SAME_CODE)
class Erased(Producer):
    """Each box shows its sample's row of `pixels`: one value, or one for each channel."""

    def __init__(self, source: Producer, boxes: Sequence[Box], pixels: np.ndarray) -> None:
        self.source, self._boxes, self._pixels = source, boxes, pixels
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        self.source.write(tasks, box, epilogue, target)
        axis = self.layout.find("C") if self._pixels.shape[1] > 1 else -1
        filler = View.of_pixels(tasks, tasks.rows(self._pixels), box.shape.shape[1], axis)
        for start, shape in self._boxes:
            corner = tasks.rows(start) - box.start
            low = np.minimum(np.maximum(corner, 0), box.shape)
            high = np.minimum(np.maximum(corner + tasks.rows(shape), low), box.shape)
            add_copy(tasks, filler.moved(low), high - low, target.moved(low))
