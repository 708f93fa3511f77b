"""Keeps the seek indexes of a dataset's JPEGs in memory, within a budget.

An index belongs to a sample's number, and holds a fingerprint of the bytes that it was made from.
The decoder follows it only for those same bytes; otherwise it is marked stale and replaced here.
Files that no reader has numbered are known by their content, and get an index when they come again.
"""

import mmap

import numpy as np

from feedline._codecs.images.jpeg.seeking import repeated_files
from feedline._codecs.images.jpeg.seeking.slots import FEWEST_MCUS, SLOT, find_indexes
from feedline._codecs.images.jpeg.window import count_mcus
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.data.tables import largest
from feedline._core.environment import number_setting
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import run_once

BUDGET = number_setting("FEEDLINE_SEEK_INDEX_MB", 1024, least=0, unit=1 << 20)

_MOST_PER_SAMPLE = 4 << 20
_LEAST_PER_SAMPLE = 64  # no index is this small, so a larger dataset would use no slot


def _untouched(size: int, dtype: np.dtype | type) -> np.ndarray:
    """Return so many bytes of zeros, of which only the pages that are written take up memory."""
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)


class _SeenFiles:
    def __init__(self) -> None:
        self._keys = _untouched(8 * repeated_files.CAPACITY, np.int64)
        self._work = np.empty(8, np.int64)
        self._fields = address_of(self._keys), address_of(self._work)
        self._count = 0

    def numbers(self, files: Batch) -> tuple[np.ndarray, int]:
        """Return each file's number or UNKNOWN, and a steady estimate of the dataset's size."""
        numbers = np.empty(len(files), np.int64)
        self._count += run_once(repeated_files.number_files, self._fields, [files.extents], numbers)
        return numbers, min(1 << self._count.bit_length(), repeated_files.CAPACITY)


class SeekIndexes:
    def __init__(self) -> None:
        self._slots = np.zeros(0, SLOT)
        # Memory never moves or is used twice, as earlier batches may still be decoding with it.
        self._arena = np.ones(1, np.int64)
        self._seen: _SeenFiles | None = None

    @property
    def size(self) -> int:
        """The bytes in use."""
        return 8 * int(self._arena[0]) + self._slots.nbytes

    def _reserve(self, capacity: int) -> None:
        self._slots = _untouched(capacity * SLOT.itemsize, SLOT)
        self._arena = _untouched(min(BUDGET, capacity * _MOST_PER_SAMPLE) // 8 * 8 + 8, np.int64)
        self._arena[0] = 1

    def attach(
        self, files: Batch, tasks: Tasks, jobs: np.ndarray, chosen: np.ndarray
    ) -> np.ndarray:
        """Give the chosen jobs their seek indexes, and return how many MCUs each one's file has."""
        headers = jobs["header"]
        down = count_mcus(headers["height"], np.maximum(headers["blocks_down"], 1))
        across = count_mcus(headers["width"], np.maximum(headers["blocks_across"], 1))
        mcus = down.astype(np.int64) * across * chosen
        if largest(mcus) >= FEWEST_MCUS:
            jobs["index"], jobs["mark_interval"] = self._find(files, tasks, mcus)
        return mcus

    def _find(self, files: Batch, tasks: Tasks, mcus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the address of each task's index, or 0, and the MCUs between its marks."""
        if files.origins and (capacity := len(files.origins.dataset)):
            numbers, dataset_size = files.origins.numbers, capacity
        else:
            self._seen = self._seen or _SeenFiles()
            (numbers, dataset_size), capacity = self._seen.numbers(files), repeated_files.CAPACITY
        if not len(self._slots):
            self._reserve(min(capacity, BUDGET // _LEAST_PER_SAMPLE + 1))
        arena, slots, found = self._arena, self._slots, np.empty((2, len(mcus)), np.int64)
        fields = address_of(arena), arena.nbytes, address_of(slots), slots.nbytes
        tables = tasks.rows(numbers), tasks.rows(files.volumes), mcus
        renews = not self._seen  # files that look alike would replace each other's for ever
        run_once(find_indexes, (*fields, BUDGET // dataset_size, renews), tables, found)
        return found[0], found[1]
