"""Images whose every channel is the first of another producer's."""

import numpy as np

from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(SAME_CODE)
class Rechannelled(Producer):
    layout = "HWC"

    def __init__(self, source: Producer, channels: int) -> None:
        self.source, self.shapes, self.dtype = source, source.shapes.copy(), source.dtype
        self.shapes[:, 2] = channels

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes * self.source.shapes[:, 2] // self.shapes[:, 2])

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        shape = box.shape.copy()
        shape[:, 2] = tasks.rows(self.source.shapes)[:, 2]
        view = self.source.read(tasks, Box(box.start, shape))
        add_copy(tasks, view._replace(strides=view.strides * [1, 1, 0]), box.shape, target)
