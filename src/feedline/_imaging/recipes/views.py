"""Boxes and strided views, with a row for each task of a chain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline._core.backend import Backend
from feedline._core.data.batch import volumes_of
from feedline._core.data.tables import (
    any_of,
    counting,
    filled,
    read_only,
    shared_if_uniform,
    vecdot,
)
from feedline._runtime.launch import Chain, Memory


class Box(NamedTuple):
    start: np.ndarray
    shape: np.ndarray

    @classmethod
    def whole(cls, shapes: np.ndarray) -> "Box":
        return cls(filled(shapes.shape, 0), shapes)

    def of_tasks(self, chosen: np.ndarray) -> "Box":
        return Box(self.start.take(chosen, axis=0), self.shape.take(chosen, axis=0))


class Tasks(Chain):
    """A chain whose tasks are samples of a batch, or bands of them."""

    backend: Backend | None = None  # on a GPU, the stages that are added take their device forms

    def __init__(self, costs: np.ndarray, *, samples: np.ndarray | None = None) -> None:
        """`samples` has each task's sample. Without it, the tasks are all the samples, whole."""
        super().__init__(costs)
        self.costs = costs  # which grow as the stages of shared values are added
        self.are_samples = samples is None
        self.samples = counting(len(costs)) if samples is None else samples

    def rows(self, table: np.ndarray) -> np.ndarray:
        """Return each task's row of a table that has one for each sample. It may be no copy."""
        if self.are_samples and len(table) == len(self.samples):  # as they ascend
            return np.ascontiguousarray(table)
        return table.take(self.samples, axis=0)


@shared_if_uniform
def _strides_in_c_order(shapes: np.ndarray, item_size: int) -> np.ndarray:
    strides = np.empty(shapes.shape, np.int64)
    strides[:, -1:] = item_size
    for axis in range(shapes.shape[1] - 1, 0, -1):
        strides[:, axis - 1] = strides[:, axis] * shapes[:, axis]
    return read_only(strides)


class View(NamedTuple):
    """Where the elements of a box are. The box itself gives the shape."""

    memory: Memory
    start: np.ndarray  # in bytes from each extent's address, as are the strides
    strides: np.ndarray
    dtype: np.dtype

    @classmethod
    def of_arrays(cls, memory: Memory, shapes: np.ndarray, dtype: np.dtype) -> "View":
        """Return the view of C-ordered arrays that start at their extents."""
        strides = _strides_in_c_order(shapes, dtype.itemsize)
        return cls(memory, filled(len(shapes), 0), strides, dtype)

    @classmethod
    def in_scratch(cls, tasks: Tasks, shapes: np.ndarray, dtype: np.dtype) -> "View":
        return cls.of_arrays(tasks.scratch(volumes_of(shapes) * dtype.itemsize), shapes, dtype)

    @classmethod
    def of_pixels(cls, tasks: Tasks, pixels: np.ndarray, ndim: int, channel_axis: int) -> "View":
        """Return a view in which each task's row of `pixels` repeats. The axis may be -1."""
        count, size = len(pixels), pixels.shape[1] * pixels.itemsize
        extents, strides = np.empty((count, 2), np.int64), np.zeros((count, ndim), np.int64)
        extents[:, 0], extents[:, 1] = tasks.keep(pixels) + size * counting(count), size
        if channel_axis >= 0:
            strides[:, channel_axis] = pixels.itemsize
        return cls(Memory(extents), filled(count, 0), strides, pixels.dtype)

    def of_tasks(self, chosen: np.ndarray) -> "View":
        memory = self.memory._replace(extents=self.memory.extents.take(chosen, axis=0))
        return View(memory, self.start[chosen], self.strides.take(chosen, axis=0), self.dtype)

    def from_start(self) -> Memory:
        """Return its memory from the first element on, for a kernel that takes no start."""
        if not any_of(self.start):
            return self.memory
        extents = self.memory.extents.copy()
        start = np.minimum(np.maximum(self.start, 0), extents[:, 1])  # an empty box is anywhere
        extents[:, 0] += start
        extents[:, 1] -= start
        return self.memory._replace(extents=extents)

    def exactly(self, shape: np.ndarray) -> "View":
        """Cut its memory down to a compact box, for a kernel that goes by its span's length."""
        extents = self.from_start().extents.copy()
        extents[:, 1] = volumes_of(shape) * self.dtype.itemsize
        return View(Memory(extents, self.memory.base), filled(len(shape), 0), *self[2:])

    def moved(self, by: np.ndarray) -> "View":
        if not any_of(by):
            return self
        memory, start, strides, dtype = self
        return View(memory, start + vecdot(by, strides), strides, dtype)

    def flipped(self, flags: np.ndarray, shape: np.ndarray) -> "View":
        memory, start, strides, dtype = self
        turned = strides * flags
        far_corner = start + vecdot(shape - 1, turned)
        return View(memory, far_corner, strides - turned - turned, dtype)

    def transposed(self, axes: Sequence[int]) -> "View":
        return View(self.memory, self.start, self.strides.take(axes, axis=1), self.dtype)
