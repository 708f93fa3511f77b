"""Aligned memory that is used again once nothing can see it."""

import collections
import ctypes
import functools
import math
import mmap
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core.data.sizes import require_memory

ALIGNMENT = 64

OVERREAD = 512
"""Bytes after every buffer that vector loads may read and ignore."""

_SMALLEST_POOLED = 1 << 16
_BYTE = np.dtype(np.uint8)
_SURELY_FITS = 1 << 26
_PATIENCE = 512  # requests that an idle block may be passed over for, before it is freed

_word_at = ctypes.c_size_t.from_address
_OBJECT_HEADER = object.__basicsize__


def _has_pointer_at(place: int) -> bool:
    """Return whether an array's struct has the address of its data at this place."""
    if sys.implementation.name != "cpython":  # elsewhere, `id` is not an address
        return False
    if place + ctypes.sizeof(ctypes.c_size_t) > np.ndarray.__basicsize__:
        return False
    owner = np.empty((4, 4))
    return all(_word_at(id(a) + place).value == a.ctypes.data for a in (owner, owner[1:, ::-1]))


_READ_DIRECTLY = np.ndarray if _has_pointer_at(_OBJECT_HEADER) else None


def address_of(array: np.ndarray) -> int:
    """Return the data pointer. It is read from the struct if it can be: `ctypes` is far slower."""
    if type(array) is _READ_DIRECTLY:
        return _word_at(id(array) + _OBJECT_HEADER).value
    return array.ctypes.data


class _Tally(threading.local):
    """The bytes that a thread has asked for, by which planning ahead is kept within its budget."""

    size = 0
    limit = math.inf
    growth = 1.0  # how many times as much it expects to ask for, once passes are full length

    def add(self, size: int) -> None:
        self.size += size
        if self.size > self.limit:
            raise MemoryError("these batches are too large to be planned together")


tally = _Tally()


def allocate(size: int) -> np.ndarray:
    """Return `size` new, aligned bytes."""
    if size >= _SMALLEST_POOLED:
        tally.add(size)
    return _fresh(size)


def _fresh(size: int) -> np.ndarray:
    if size > _SURELY_FITS:
        require_memory(size)
    try:
        block = np.empty(size + ALIGNMENT + OVERREAD, np.uint8)
    except MemoryError:
        raise MemoryError(f"{size} bytes are wanted") from None
    start = -address_of(block) % ALIGNMENT
    return block[start : start + size]


def in_small_pages(size: int) -> np.ndarray:
    """Return new bytes, without NumPy's request for huge pages.

    A virtual machine gives its free huge pages back to its host, so they are slow to touch first.
    """
    require_memory(size)
    try:
        memory = mmap.mmap(-1, size + OVERREAD, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError(f"{size} bytes are wanted") from None
    return np.frombuffer(memory, np.uint8, size)


class _Loan(weakref.ref[np.ndarray]):
    """Watches the array that a block is lent as, which dies with the last view of it."""

    __slots__ = ("block",)
    block: memoryview  # not an array, or views would refer to that, and not to the one lent


@functools.lru_cache(1024)
def block_size(size: int) -> int:
    """Round up to a power of two, or to one and a half times one."""
    step = 1 << ((size - 1).bit_length() - 2)
    return -(-size // step) * step


class BufferPool:
    """Saves the page faults of fresh memory, which cost more than filling it.

    Blocks come in few sizes, so that ragged batches share them. Pages that are never touched
    cost nothing.
    """

    def __init__(self, new_block: Callable[[int], np.ndarray] = _fresh) -> None:
        self._new_block = new_block
        self._lent: dict[int, _Loan] = {}
        self._returned: list[Any] = []  # it takes no lock: the collector may add to it anywhere
        self._idle: dict[int, list[tuple[memoryview, int]]] = collections.defaultdict(list)
        self._requests = 0
        self._lock = threading.RLock()  # the collector may close the pipeline from inside it

    def allocate(self, size: int) -> np.ndarray:
        if size < _SMALLEST_POOLED:
            return _fresh(size)
        tally.add(size)
        return self.lend(size, tally.growth)

    def lend(self, size: int, growth: float = 1) -> np.ndarray:
        """As `allocate`, but not counted. A new block has room for requests to grow into."""
        if size < _SMALLEST_POOLED:
            return _fresh(size)
        with self._lock:
            self._requests += 1
            while self._returned:
                loan = self._returned.pop()
                self._lent.pop(id(loan), None)
                block = loan.block
                self._idle[len(block)].append((block, self._requests))
            if self._requests % (_PATIENCE // 8) == 0:
                self._free_unused()
            roomy = block_size(int(size * growth) + size // 8)
            blocks = self._idle[roomy] or self._others_that_fit(size, 2 * roomy)
            found = blocks.pop()[0] if blocks else None  # the latest is likeliest to be in cache
        if found is None:
            try:
                found = self._new_block(roomy).data
            except MemoryError:  # it may fit with no room to spare, and no idle blocks
                with self._lock:
                    self._idle.clear()
                return _fresh(size)
        array = np.frombuffer(found, _BYTE, size)
        loan = _Loan(array, self._returned.append)
        loan.block, self._lent[id(loan)] = found, loan
        return array

    def _free_unused(self) -> None:
        for blocks in self._idle.values():
            blocks[:] = [entry for entry in blocks if self._requests - entry[1] < _PATIENCE]

    def _others_that_fit(self, size: int, most: int) -> list[tuple[memoryview, int]]:
        if fitting := [own for own, blocks in self._idle.items() if blocks and size <= own < most]:
            return self._idle[min(fitting)]
        for smaller, blocks in self._idle.items():  # as passes grow, they leave such blocks behind
            if size // 4 <= smaller < size:
                blocks.clear()
        return []

    def close(self) -> None:
        """Free the idle blocks. Each lent one is freed with the last view of it."""
        with self._lock:
            self._lent, self._returned, self._idle = {}, [], collections.defaultdict(list)
