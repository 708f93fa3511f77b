"""Divides a GPU's memory among the jobs of a launch."""

from collections.abc import Callable

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import starts_of
from feedline._cuda.driver import Array
from feedline._runtime.launch import Memory


def parts(sizes: np.ndarray, allocate: Callable[[int], int]) -> Memory:
    """Return aligned parts of one allocation."""
    rooms, extents = round_up(sizes, 64), np.empty((len(sizes), 2), np.int64)
    extents[:, 0], extents[:, 1] = allocate(int(np.add.reduce(rooms))) + starts_of(rooms), sizes
    return Memory(extents)


def rows_of(array: Array) -> Memory:
    """Return where each of an array's rows is."""
    size, extents = array.nbytes // array.shape[0], np.empty((array.shape[0], 2), np.int64)
    extents[:, 0], extents[:, 1] = array.address + size * np.arange(len(extents)), size
    return Memory(extents)
