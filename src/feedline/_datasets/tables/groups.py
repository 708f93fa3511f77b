"""Decodes groups of rows before they are due, and keeps each until the order has left it.

Only whole groups can be decoded, so one that is still wanted is never dropped to make room. What
does not fit in memory goes to the shelves instead. So does a group that has twice been decoded for
a few of its rows, as happens under a sampler of the user's own, and it then stays there.
"""

import collections
import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline._core.data.buffers import address_of
from feedline._core.environment import number_setting
from feedline._core.errors import PipelineError
from feedline._datasets.tables.columns import ADDRESS
from feedline._datasets.tables.files import Pieces, Unreadable, as_unreadable
from feedline._datasets.tables.shelves import Shelf, Shelves, room_on_disk
from feedline._runtime.threads import SharedWork, ThreadPool, yield_to_wakers
from feedline._storage.stamps import Stamp, stamp_of

_LOCAL_HORIZON, _REMOTE_HORIZON = 16, 64  # batches
_PLANS_PER_HORIZON = 4
_FURTHEST_RERUN = 4  # batches. One is run again when it has a bad sample.
_REMOTE_THREADS = 16
_OVERHEAD = 1 << 12  # bytes that any group takes
_PATIENCE_AT_CLOSE = 5  # seconds. A thread that is still inside pyarrow at exit may abort.


class Group:
    table: np.ndarray  # the columns' tables side by side, with true addresses
    work: SharedWork

    def __init__(self, last_use: int) -> None:
        self.last_use, self.rows_read, self.memory, self.disk = last_use, 0, _OVERHEAD, 0
        self.fault: Unreadable | None = None
        self.may_pass = False  # whether there is a fault, and it is the storage's
        self.left_in: tuple[str, Stamp] | None = None
        self.arrays: list[np.ndarray] = []
        self.shelves: set[Shelf] = set()
        self.is_taken, self.is_wanted, self.is_done = threading.Lock(), True, False

    @property
    def is_stale(self) -> bool:
        """Whether its rows may no longer be where it found them in their file."""
        try:
            return self.left_in is not None and stamp_of(self.left_in[0]) != self.left_in[1]
        except OSError:
            return True


class Groups:
    def __init__(
        self,
        starts: np.ndarray,
        sizes: np.ndarray,
        decode: Callable[[int], Pieces],
        workers: ThreadPool,
        is_remote: bool,
    ) -> None:
        """`starts` has each group's first row and then the count of all, and `sizes` its bytes."""
        self._starts, self._sizes, self._decode, self._workers = starts, sizes, decode, workers
        self._budget = self._room = number_setting("FEEDLINE_TABLE_BYTES", 1 << 31)
        self._horizon = _REMOTE_HORIZON if is_remote else _LOCAL_HORIZON
        threads = _REMOTE_THREADS if is_remote else workers.size
        self._threads = ThreadPool(threads, "tables", yield_to_wakers)
        weakref.finalize(self, self._threads.close, _PATIENCE_AT_CLOSE)
        self._shelves, self._lock = Shelves(), threading.Lock()
        self._in_use: dict[int, Group] = {}
        self._idle_in_memory: dict[int, Group] = {}  # the oldest first
        self._idle_on_disk: dict[int, Group] = {}
        self._idle_memory = self._idle_disk = 0
        self._wasted: collections.Counter[int] = collections.Counter()
        self._order: Any = None
        self._now = self._unplanned = 0  # iterations

    def of_rows(self, numbers: np.ndarray) -> np.ndarray:
        return self._starts.searchsorted(numbers, "right") - 1

    def _store(self, group: Group, elements: np.ndarray, is_shelved: bool) -> int:
        """Keep some of a group's elements, and return their address."""
        size = elements.nbytes
        with self._lock:
            fits = size <= min(self._room, self._budget // 16 - group.memory) and not is_shelved
            self._room -= size * fits
        if not size:
            return 0
        if fits:
            group.arrays.append(elements)
            group.memory += size
            return address_of(elements)
        shelf, address = self._shelves.put(elements)
        group.shelves.add(shelf)
        group.disk += size
        return address

    def _fill(self, number: int, group: Group, is_shelved: bool) -> None:
        if not group.is_taken.acquire(blocking=False):
            return
        tables: dict[int, list[np.ndarray]] = collections.defaultdict(list)
        pieces = self._decode(number)
        try:
            while True:
                if not group.is_wanted or self._workers.closed[0] or self._threads.closed[0]:
                    raise PipelineError("The pipeline has been closed.")
                with as_unreadable():
                    if (piece := next(pieces, None)) is None:
                        break
                place, cells = piece
                cells.table[:, ADDRESS] += self._store(group, cells.elements, is_shelved)
                tables[place].append(cells.table)
                group.left_in = group.left_in or cells.left_in
            group.table = np.hstack([np.concatenate(tables[place]) for place in sorted(tables)])
            group.memory += group.table.nbytes
        except Unreadable as error:
            group.fault = Unreadable(str(error), error.is_lasting)  # without its frames
            group.may_pass = not error.is_lasting
            group.arrays, group.shelves, group.memory, group.disk = [], set(), _OVERHEAD, 0
        group.is_done = True

    def _wake(self, number: int) -> Group | None:
        if group := self._idle_in_memory.pop(number, None):
            self._idle_memory -= group.memory
        elif group := self._idle_on_disk.pop(number, None):
            self._idle_disk -= group.disk
        return group

    def _want(self, number: int, iteration: int) -> Group:
        if not (group := self._in_use.get(number) or self._wake(number)):
            group = Group(iteration)
            fill = functools.partial(self._fill, number, group, self._wasted[number] > 1)
            group.work = SharedWork(fill)
            self._threads.offer(group.work, 1)
        self._in_use[number], group.last_use = group, max(group.last_use, iteration)
        return group

    def _retire(self) -> None:
        """Set aside the groups that no planned batch needs, and drop the oldest of those."""
        oldest = self._now - _FURTHEST_RERUN
        for number in [n for n, group in self._in_use.items() if group.last_use < oldest]:
            group = self._in_use.pop(number)
            group.last_use = 0
            is_wasted = group.rows_read * 4 < self._starts[number + 1] - self._starts[number]
            if is_wasted and group.rows_read:
                self._wasted[number] += 1
            if not group.is_done or group.may_pass:
                group.is_wanted = False
            elif not group.disk:
                self._idle_in_memory[number] = group
                self._idle_memory += group.memory
            elif not group.arrays and self._wasted[number]:
                self._idle_on_disk[number] = group
                self._idle_disk += group.disk
        while self._idle_memory > self._budget // 16:
            self._wake(next(iter(self._idle_in_memory)))
        room = room_on_disk() if self._idle_disk else 0
        while self._idle_disk > room:
            self._wake(next(iter(self._idle_on_disk)))
        with self._lock:
            used = sum([group.memory for group in self._in_use.values()])
            self._room = self._budget - used - self._idle_memory

    def advance(self, order: Any, iteration: int) -> None:
        """Say which batch is about to be read."""
        if (
            order is not self._order
            or not -_FURTHEST_RERUN <= iteration - self._now <= self._horizon
        ):
            self._order, self._unplanned = order, iteration
            for group in self._in_use.values():
                group.last_use = iteration - _FURTHEST_RERUN
        self._now, end = iteration, iteration + self._horizon
        if self._unplanned > end - self._horizon // _PLANS_PER_HORIZON:
            return
        self._retire()
        unread = [n for n, group in self._in_use.items() if not group.rows_read]
        ahead, self._unplanned = int(self._sizes[unread].sum()), max(self._unplanned, iteration)
        while self._unplanned < end and ahead <= self._budget // 4:
            numbers = order.batch(self._unplanned)
            for number in set(self.of_rows(numbers).tolist()):
                ahead += 0 if number in self._in_use else int(self._sizes[number])
                self._want(number, self._unplanned)
            self._unplanned += 1

    def forget_stale(self, groups: Sequence[Group]) -> bool:
        """Return whether any of these must be decoded again."""
        by_file = {group.left_in: group for group in groups}
        changed = {file for file, group in by_file.items() if group.is_stale}
        for number in (
            [n for n, g in self._in_use.items() if g.left_in in changed] if changed else ()
        ):
            del self._in_use[number]
        return bool(changed)

    def ready(self, numbers: Sequence[int]) -> list[Group]:
        """Return some groups, once they have been decoded or have a fault."""
        if self._order is None:
            self._now += 1
            self._retire()
        for number in numbers:
            self._want(number, self._now)
        groups = list(map(self._finished, numbers))
        # Storage may have recovered since a group was asked for.
        return [
            self._finished(n) if g.may_pass else g for n, g in zip(numbers, groups, strict=True)
        ]

    def _finished(self, number: int) -> Group:
        group = self._in_use.get(number) or self._want(number, self._now)
        try:
            if not group.is_done:
                group.work.finish()
        finally:
            if not group.is_done or group.may_pass:
                del self._in_use[number]
        return group
