"""Decides how many batches to plan in one pass. It changes no result, only time and memory."""

import contextlib
import math
import time
from collections.abc import Iterator

from feedline._core.data.buffers import tally
from feedline._core.environment import number_setting
from feedline._runtime.queue import AHEAD, DUE
from feedline._runtime.threads import ThreadPool

_MEMORY = number_setting("FEEDLINE_LOOKAHEAD_MB", 400, least=0, unit=1 << 20)
_SHARES = 24  # each thread adds this part of it, if that comes to more
_PASSES_HELD = 2  # one is handed out while the next is planned
_OUTPUTS_HELD = 3  # batches: two in flight, and the consumer's

_MOST_SAMPLES, _MOST_BATCHES = 1 << 13, 128
_LONGEST_PASS = 0.5  # seconds. Beside that, Python's cost for each pass is nothing.
# Passes grow slowly, so that a short run spends little on new memory and on reading in vain.
_PART_OF_PAST, _MANY_STEPS = 4, 25
_GROWTH, _HEAD_START = 50e6, 0.02  # bytes a second, at first; seconds
_SURPRISE = 3  # a pass that needs this many times its budget is given up


class Lookahead:
    def __init__(self, batch_size: int, threads: int, steps: int = 1) -> None:
        # The more steps, the dearer a pass, and so the sooner long ones repay what they risk.
        self._eagerness = min(max(steps / _MANY_STEPS, 1), 8)
        self._most = min(_MOST_SAMPLES // batch_size, _MOST_BATCHES) if _MEMORY else 1
        self._least_memory = _MEMORY * threads // _SHARES
        self._budget = 0  # the bytes for a pass
        self._affordable = 1.0  # batches
        self._size, self._by_time = 1, 1.0
        self._began = 0.0
        self._full_size = 1.0  # that passes will grow to
        self.served = 0  # batches since planning ahead last came to nothing

    @property
    def byte_limit(self) -> int:
        return _SURPRISE * self._budget

    def growth(self, batches: int) -> float:
        """Return how many times as long as this one passes are likely to become."""
        return max(self._full_size / batches, 1)

    @contextlib.contextmanager
    def planning(self, batches: int, workers: ThreadPool) -> Iterator[None]:
        """Keep a pass on this thread within its budget, and its chains ahead of the others."""
        workers.offers.lane, tally.growth = AHEAD, self.growth(batches)
        tally.limit = tally.size + self.byte_limit
        try:
            yield
        finally:
            workers.offers.lane, tally.limit, tally.growth = DUE, math.inf, 1

    def note(self, batches: int, held: int, output_size: int, seconds: float) -> None:
        """Learn from a pass: the bytes that it holds, those of its outputs, and its time."""
        spare = _MEMORY - _OUTPUTS_HELD * output_size // batches
        self._budget = max(spare, self._least_memory) // _PASSES_HELD
        by_time = batches * _LONGEST_PASS / seconds if seconds else math.inf
        by_time, self._by_time = max(by_time, self._by_time), by_time  # one slow pass is chance
        self._began = self._began or time.monotonic()
        age = time.monotonic() - self._began + _HEAD_START
        earned = min(self._budget, _GROWTH * age * (1 + age * age))
        self._full_size = min(batches * self._budget / max(held, 1), self._most)
        self._affordable = min(batches * min(earned / max(held, 1), 2 * self._eagerness), by_time)

    def limit(self, batches: float) -> None:
        """Keep the next pass within another memory than the host's."""
        self._affordable = min(self._affordable, batches)
        self._full_size = min(self._full_size, batches)

    def shorten(self) -> None:
        """Have the next batch come soon, as after a jump to another place."""
        self._affordable = min(self._affordable, 1)

    def size(self) -> int:
        """Return the batches for the next pass. It seldom changes, as tables are kept by size."""
        earned = self.served * self._eagerness / _PART_OF_PAST
        wanted = max(int(min(self._affordable, earned, self._most)), 1)
        if not 0.9 * self._size <= wanted < 1.2 * self._size:
            self._size = wanted
        return self._size
