"""Pools of device and of pinned memory. Allocating either is slow, and freeing stalls the GPU."""

import collections
import ctypes
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from feedline._core.data.buffers import block_size
from feedline._cuda.driver import Allocation, Driver, Event

_SMALLEST = 1 << 16
_PATIENCE = 4096  # requests that an idle block may be passed over for, before it is freed
_MOST_AWAITED = 4  # blocks of a size that the consumer may still be reading, before we wait for it


@dataclass(eq=False)
class _Block:
    memory: Allocation
    size: int
    idle_since: int = 0
    consumers: set[int | None] = field(default_factory=set)
    reads: list[Event] = field(default_factory=list)


class Loan:
    """Memory that returns to its pool when this dies. Our own queued work keeps it alive.

    Others' work does not. So whoever hands it out adds an event that follows their reads to
    `reads`, or else their stream to `consumers`: None, if that is not known.
    """

    def __init__(self, block: _Block, pool: "Pool") -> None:
        self._block, self._pool = block, pool
        self.address: int = block.memory.ptr
        self.consumers, self.reads = block.consumers, block.reads

    def __del__(self) -> None:
        self._pool.returned.append(self._block)  # no lock: the collector may run this anywhere

    def on_host(self) -> np.ndarray:
        """View pinned memory. The view does not keep it."""
        memory: Any = (ctypes.c_uint8 * self._block.size).from_address(self.address)
        return np.frombuffer(memory, np.uint8)


class Pool:
    def __init__(self, driver: Driver, pinned: bool, limit: int = 0) -> None:
        self._driver, self._pinned, self._limit = driver, pinned, limit
        self.returned: collections.deque[_Block] = collections.deque()
        self._idle: dict[int, list[_Block]] = collections.defaultdict(list)  # oldest first
        self._requests = 0
        self._lock = threading.RLock()  # the collector may close the pipeline from inside it
        # Lent ones too, or the collector would finalize a block along with a loan in a cycle.
        self._blocks: set[_Block] = set()

    @property
    def size(self) -> int:
        return sum(block.size for block in tuple(self._blocks))

    def lend(self, size: int) -> Loan:
        """Raise MemoryError if the GPU, or the limit, has no room."""
        size = block_size(max(size, _SMALLEST))
        with self._lock:
            self._requests += 1
            self._take_back()
            if self._requests % (_PATIENCE // 8) == 0:
                self._free(self._requests - _PATIENCE)
            if (block := self._take_idle(size)) is None:
                if 0 < self._limit < self.size + size:
                    raise MemoryError
                block = _Block(self._driver.allocate(size, self._pinned), size)
                self._blocks.add(block)
            return Loan(block, self)

    def _take_back(self) -> None:
        while self.returned:
            block = self.returned.popleft()
            block.idle_since = self._requests
            self._idle[block.size].append(block)

    def follow_consumers(self) -> None:
        """Find out when the consumers of idle blocks will have read them.

        Only the user's thread may: another could not know if a stream is capturing a CUDA graph.
        """
        with self._lock:
            self._take_back()
            for blocks in self._idle.values():
                read = [block for block in blocks if block.consumers]
                for block in read:
                    block.reads += [self._driver.mark(s) for s in block.consumers if s is not None]
                    block.consumers &= {None}
                if sum(bool(block.consumers) for block in read) >= _MOST_AWAITED:
                    self._driver.wait_for_everything()
                    for block in read:
                        block.consumers.clear()

    def _take_idle(self, size: int) -> _Block | None:
        for blocks in (self._idle[size], self._idle[block_size(size + 1)]):
            awaited = []
            for block in reversed(blocks):
                if block.consumers:
                    continue
                if not block.reads or all(read.done for read in block.reads):
                    break
                awaited.append(block)
            else:
                if len(awaited) < _MOST_AWAITED:
                    continue
                block = awaited[-1]
            blocks.remove(block)
            while block.reads:
                block.reads.pop().synchronize()
            return block
        return None

    def _free(self, idle_before: float) -> None:
        for blocks in self._idle.values():
            while blocks and blocks[0].idle_since < idle_before:
                self._blocks.discard(blocks.pop(0))  # CUDA waits for any consumers as it frees it

    def free_idle(self) -> None:
        with self._lock:
            self._take_back()
            self._free(np.inf)

    def close(self) -> None:
        """Free the idle blocks. Each lent one is freed when it comes back."""
        with self._lock:
            self._idle.clear()
            self._blocks.clear()
            self.returned = collections.deque(maxlen=0)
