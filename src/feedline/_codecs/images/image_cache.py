"""Keeps decoded images in memory, within a budget."""

import heapq
import zlib
from typing import NamedTuple

import numpy as np

from feedline._codecs.images.header import Header


class Cached(NamedTuple):
    checksum: tuple[int, int]  # of the file, which may change during a run
    header: Header
    pixels: np.ndarray


def checksum_of(data: np.ndarray) -> tuple[int, int]:
    return len(data), zlib.crc32(data.data)


class ImageCache:
    """Images come back in a new order each epoch, so dropping old ones for new gains nothing."""

    def __init__(self, budget: int, smallest: int, prefers_large: bool) -> None:
        self._room, self._smallest, self._prefers_large = budget, smallest, prefers_large
        self._images: dict[int, Cached] = {}
        self._by_size: list[tuple[int, int]] = []  # a heap of sizes and numbers

    def find(self, number: int, data: np.ndarray) -> Cached | None:
        cached = self._images.get(number)
        return cached if cached and cached.checksum == checksum_of(data) else None

    def wants(self, number: int, size: int) -> bool:
        if size < self._smallest or number in self._images:
            return False
        # One smaller image may make way.
        freed = self._by_size[0][0] if self._prefers_large and self._by_size else 0
        return size <= self._room + freed * (freed < size)

    def add(self, number: int, image: Cached) -> None:
        size = image.pixels.nbytes
        if not self.wants(number, size):
            return
        if size > self._room:
            self._room += self._images.pop(heapq.heappop(self._by_size)[1]).pixels.nbytes
        self._images[number], self._room = image, self._room - size
        heapq.heappush(self._by_size, (size, number))
