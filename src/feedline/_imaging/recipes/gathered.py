"""Samples that lie in several batches, as one producer."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Batch
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory


class Gathered(Producer):
    """`order` numbers the samples of all the parts, laid end to end."""

    is_held = True

    def __init__(self, parts: Sequence["Batch | Gathered"], order: np.ndarray, layout: str) -> None:
        self.buffers: list[np.ndarray] = []
        for part in parts:
            self.buffers += part.buffers if isinstance(part, Gathered) else [part.buffer]
        self.extents: np.ndarray = np.concatenate([part.extents for part in parts])[order]
        self.shapes = np.concatenate([part.shapes for part in parts])[order]
        self.dtype, self.layout = parts[0].dtype, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes // 4

    def read(self, tasks: Tasks, box: Box) -> View:
        for buffer in self.buffers:
            tasks.keep(buffer)
        memory = Memory(tasks.rows(self.extents))
        return View.of_arrays(memory, tasks.rows(self.shapes), self.dtype).moved(box.start)
