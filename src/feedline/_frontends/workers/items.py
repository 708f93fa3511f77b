"""Has worker processes make the items of `readers.dataset`, ahead of need."""

import contextlib
import itertools
from typing import Any

from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.foreign import joined
from feedline._core.errors import PipelineError
from feedline._datasets.objects.items import BadItems
from feedline._frontends.workers.pool import WorkerPool
from feedline._frontends.workers.worker import Ticket

_BATCHES_AHEAD = 3
_FURTHEST_RERUN = 64  # batches. One is run again when it has a bad sample.


class ParallelItems:
    """Every worker makes a part of every batch."""

    def __init__(self, pool: WorkerPool, allocate: Allocator) -> None:
        self._pool, self._allocate = pool, allocate
        self._turns = itertools.cycle(pool.workers)
        self._order: Any = None
        self._now = 0
        self._asked: dict[int, tuple[list[int], list[Ticket]]] = {}  # by iteration

    def close(self) -> None:
        self._pool.close()

    def _ask(self, numbers: list[int]) -> list[Ticket]:
        count = min(len(self._pool.workers), len(numbers))
        edges = [len(numbers) * piece // max(count, 1) for piece in range(count + 1)]
        pieces = (numbers[first:end] for first, end in itertools.pairwise(edges))
        return [next(self._turns).ask(0, 0, 0, piece) for piece in pieces]

    def _drop(self, tickets: list[Ticket]) -> None:
        for ticket in tickets:
            ticket.is_wanted = False

    def advance(self, order: Any, iteration: int) -> None:
        """Say which batch is about to be read."""
        is_new, self._order = order is not self._order, order
        if not is_new and 0 <= self._now - iteration <= _FURTHEST_RERUN:
            return
        self._now, wanted = iteration, range(iteration, iteration + _BATCHES_AHEAD + 1)
        for stale in [each for each in self._asked if is_new or each not in wanted]:
            self._drop(self._asked.pop(stale)[1])
        with contextlib.suppress(PipelineError):  # `read` reports a dead worker
            for ahead in wanted:
                if ahead not in self._asked:
                    numbers = order.batch(ahead).tolist()
                    self._asked[ahead] = numbers, self._ask(numbers)

    def read(self, numbers: list[int]) -> list[Batch]:
        is_asked = self._now in self._asked and self._asked[self._now][0] == numbers
        tickets = self._asked.pop(self._now)[1] if is_asked else self._ask(numbers)
        try:
            replies = [ticket.worker.reply_to(ticket) for ticket in tickets]
            if errors := [reply.failure.error() for reply in replies if reply.failure]:
                if all(isinstance(error, BadItems) for error in errors):
                    errors[0].args = ([fault for error in errors for fault in error.args[0]],)
                raise errors[0]
            return [
                joined([ticket.worker.view(ticket, output) for ticket in tickets], self._allocate)
                for output in range(len(replies[0].parcels))
            ]
        finally:
            self._drop(tickets)
