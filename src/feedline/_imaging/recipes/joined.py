"""Samples that are several producers' side by side."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.epilogue.operations import NOTHING, Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(SAME_CODE)
class Joined(Producer):
    """Each part writes its share of a box straight to its place along one axis."""

    def __init__(self, parts: Sequence[Recipe], axis: int, layout: str) -> None:
        self._parts, self._axis = parts, axis
        self.shapes, self.dtype, self.layout = parts[0].shapes.copy(), parts[0].dtype, layout
        self.shapes[:, axis] = sum(part.shapes[:, axis] for part in parts)

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        each = [part.costs(np.minimum(volumes, volumes_of(part.shapes))) for part in self._parts]
        return np.add.reduce(each)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        axis, names = self._axis, self.layout or "*" * self.shapes.shape[1]
        is_channel, first = [name == "C" for name in names], box.start[:, axis]
        for part in self._parts:
            extent = tasks.rows(part.shapes)[:, axis]
            low = np.minimum(np.maximum(first, 0), extent)
            high = np.minimum(np.maximum(first + box.shape[:, axis], low), extent)
            own, place = Box(box.start.copy(), box.shape.copy()), np.zeros_like(box.start)
            own.start[:, axis], own.shape[:, axis] = low, high - low
            own.shape[:] *= (shows := (high > low)[:, None]) | is_channel
            place[:, axis] = low - first
            if shows.any():
                part.write(tasks, own, NOTHING, target.moved(place * shows))
            first = first - extent


@device_form(SAME_CODE)
class Expanded(Producer):
    """Another producer's samples, with a new axis of extent 1."""

    def __init__(self, source: Recipe, axis: int, layout: str) -> None:
        self.source, self._axis = source, axis
        self.shapes, self.dtype, self.layout = (
            np.insert(source.shapes, axis, 1, 1),
            source.dtype,
            layout,
        )

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        start, shape, strides = (np.delete(t, self._axis, 1) for t in (*box, target.strides))
        self.source.write(tasks, Box(start, shape), epilogue, target._replace(strides=strides))
