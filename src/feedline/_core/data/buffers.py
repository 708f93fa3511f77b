"""Aligned memory that is used again once nothing can see it."""

import collections
import ctypes
import threading
from typing import Any

import numpy as np

ALIGNMENT = 64

OVERREAD = 512
"""Bytes after every buffer that vector loads may read and ignore."""

_SMALLEST_POOLED = 1 << 16
_PATIENCE = 512  # requests that an idle block may be passed over for, before it is freed

_word_at = ctypes.c_size_t.from_address
_OBJECT_HEADER = object.__basicsize__


def address_of(array: np.ndarray) -> int:
    """Read the data pointer, which NumPy's ABI puts first. `array.ctypes` is far slower."""
    if type(array) is np.ndarray:
        return _word_at(id(array) + _OBJECT_HEADER).value
    return array.ctypes.data


def allocate(size: int) -> np.ndarray:
    """Return `size` new, aligned bytes."""
    block = np.empty(size + ALIGNMENT + OVERREAD, np.uint8)
    start = -address_of(block) % ALIGNMENT
    return block[start : start + size]


class _Loan:
    """The owner, in NumPy's eyes, of a lent block. It dies with the last view of that memory."""

    def __init__(
        self, block: np.ndarray, size: int, returned: collections.deque[np.ndarray]
    ) -> None:
        self._block, self._returned = block, returned
        self.__array_interface__: dict[str, Any] = {
            "data": (address_of(block), False),
            "shape": (size,),
            "typestr": "|u1",
            "version": 3,
        }

    def __del__(self) -> None:
        self._returned.append(self._block)  # no lock: the collector may run this anywhere


def block_size(size: int) -> int:
    """Round up to a power of two, or to one and a half times one."""
    step = 1 << ((size - 1).bit_length() - 2)
    return -(-size // step) * step


class BufferPool:
    """Saves the page faults of fresh memory, which cost more than filling it.

    Blocks come in few sizes, so that ragged batches share them. Pages that are never touched
    cost nothing.
    """

    def __init__(self) -> None:
        self._returned: collections.deque[np.ndarray] = collections.deque()
        self._idle: dict[int, list[tuple[np.ndarray, int]]] = collections.defaultdict(list)
        self._requests = 0
        self._lock = threading.Lock()

    def allocate(self, size: int) -> np.ndarray:
        if size < _SMALLEST_POOLED:
            return allocate(size)
        with self._lock:
            block = self._take_idle(block_size(size))
        if block is None:
            block = allocate(block_size(size + size // 8))
        return np.asarray(_Loan(block, size, self._returned))

    def _take_idle(self, size: int) -> np.ndarray | None:
        self._requests += 1
        while self._returned:
            block = self._returned.popleft()
            self._idle[len(block)].append((block, self._requests))
        if self._requests % (_PATIENCE // 8) == 0:
            for blocks in self._idle.values():
                blocks[:] = [entry for entry in blocks if self._requests - entry[1] < _PATIENCE]
        for fitting in (size, block_size(size + 1), 2 * size):
            if blocks := self._idle[fitting]:
                return blocks.pop()[0]  # the latest is likeliest to be in cache
        return None

    def close(self) -> None:
        """Free the idle blocks. Lent ones are freed when the last of them comes back."""
        with self._lock:
            self._returned.clear()
            self._idle.clear()
            self._returned = collections.deque()
