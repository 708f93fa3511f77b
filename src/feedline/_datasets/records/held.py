"""Holds the indexes of the shards that are being read, and opens others when they are wanted."""

import collections
import contextlib
import functools
import itertools
import logging
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.environment import number_setting
from feedline._core.errors import PipelineError
from feedline._datasets.reader import MOST_RECORDS_MIXED, Loss
from feedline._datasets.records.indexes import Index, Stored
from feedline._datasets.records.shards import Shards
from feedline._runtime.threads import SharedWork, ThreadPool
from feedline._storage.remote.faults import Fault

OFFSET, SIZE, PARTS = range(3)  # the columns of a shard's rows

MOST_SAMPLES = MOST_RECORDS_MIXED
_FEWEST_SHARDS = 160  # an order may dwell on 64 shards, and read ahead into the next 64
_OPENERS = 16
_ENOUGH_TO_JUDGE = 200  # shards that were opened again
_LEAST_USE = 64  # samples read for each of those, below which the user is told


class Shard(NamedTuple):
    rows: np.ndarray  # one for each sample
    file: Stored
    details: Any

    @classmethod
    def of(cls, index: Index) -> "Shard":
        parts = [] if index.parts is None else [index.parts]
        return cls(np.column_stack([index.offsets, index.sizes, *parts]), index.file, index.details)


class Unreadable(Exception):
    """Some samples cannot be found, though the dataset as a whole is sound."""

    def __init__(self, numbers: np.ndarray, cause: str) -> None:
        super().__init__(cause)
        self.numbers = numbers


def _is_fault_of_storage(error: Exception) -> bool:
    return isinstance(error, OSError) or isinstance(error.__cause__, Fault)


class Held:
    """The shards used longest ago make way. Any thread may ask for one."""

    def __init__(
        self,
        names: Sequence[str],
        counts: Sequence[int],
        opened: dict[int, Index],
        losses: Sequence[Loss],
        shards: Shards | None = None,
        skips: bool = False,
    ) -> None:
        self.names, self.losses, self._shards, self._skips = names, losses, shards, skips
        self._counts, self.file_starts = counts, np.cumsum([0, *counts])
        self._held = collections.OrderedDict((n, Shard.of(opened[n])) for n in sorted(opened))
        self._samples = sum(len(shard.rows) for shard in self._held.values())
        self._samples_seen = self._samples
        self._bytes_seen = sum(int(index.sizes.sum()) for index in opened.values())
        self._most_samples = number_setting("FEEDLINE_INDEXED_SAMPLES", MOST_SAMPLES)
        self._lock = threading.Lock()
        self._opening: dict[int, SharedWork] = {}
        self._openers = ThreadPool(_OPENERS, "opener")
        weakref.finalize(self, self._openers.close, 0)
        self._failed: set[int] = set()
        self._was_dropped, self._reopened, self._rows_read = np.zeros(len(names), bool), 0, 0
        self.table: np.ndarray | None = None
        """The rows of all samples, if every shard is open for good."""
        if len(opened) == len(names) > 0:
            self.table = np.concatenate([shard.rows for shard in self._held.values()])
            for number, rows in enumerate(np.split(self.table, self.file_starts[1:-1])):
                self._held[number] = self._held[number]._replace(rows=rows)

    @classmethod
    def of(cls, indexes: Sequence[Index]) -> "Held":
        """Hold shards that are open already."""
        names = [storage.absolute(index.file.name) for index in indexes]
        losses = [index.file.loss for index in indexes if index.file.loss]
        return cls(names, [len(i.offsets) for i in indexes], dict(enumerate(indexes)), losses)

    def file_of(self, numbers: np.ndarray | int) -> np.ndarray:
        return self.file_starts.searchsorted(numbers, "right") - 1

    def _checked(self, number: int) -> Shard:
        """The epoch's length is settled, so a shard can no longer have another count."""
        assert self._shards
        shard, count = Shard.of(self._shards.open(number)), self._counts[number]
        if (loss := shard.file.loss) and loss not in self.losses:
            loss._replace(is_certain=loss.is_certain and not self._skips).report()
        if len(shard.rows) > count or (len(shard.rows) < count and not (loss and self._skips)):
            raise self._shards.miscounted(number, len(shard.rows), count)
        return shard

    def _add(self, number: int, shard: Shard) -> None:
        self._held[number], self._samples = shard, self._samples + len(shard.rows)
        self._samples_seen += len(shard.rows)
        self._bytes_seen += int(shard.rows[:, SIZE].sum())
        self._reopened += int(self._was_dropped[number])
        while self._samples > self._most_samples and len(self._held) > _FEWEST_SHARDS:
            oldest, dropped = self._held.popitem(last=False)
            self._was_dropped[oldest], self._samples = True, self._samples - len(dropped.rows)
        is_time = self._reopened == _ENOUGH_TO_JUDGE and self._was_dropped[number]
        if is_time and self._rows_read < _ENOUGH_TO_JUDGE * min(_LEAST_USE, len(shard.rows) // 4):
            logging.getLogger("feedline").warning(
                "feedline: this order jumps among more shards than have their indexes held, "
                "which is slow. To hold them all, set FEEDLINE_INDEXED_SAMPLES=%d.",
                self.file_starts[-1],
            )

    def _open(self, number: int, found: list[Shard]) -> None:
        try:
            found.append(self._checked(number))
        finally:
            with self._lock:
                del self._opening[number]
                (self._failed.discard if found else self._failed.add)(number)
                if found:
                    self._add(number, found[0])

    def _start(self, number: int) -> SharedWork | None:
        """Return the work that opens a shard. For a URL it has begun on another thread."""
        with self._lock:
            if number in self._held:
                self._held.move_to_end(number)
                return None
            if work := self._opening.get(number):
                return work
            work = self._opening[number] = SharedWork(functools.partial(self._open, number, []))
        if storage.is_url(self.names[number]):
            self._openers.offer(work, 1)
        return work

    def shard(self, number: int) -> Shard:
        while not (shard := self._held.get(number)):
            if work := self._start(number):
                # Ctrl-C can end a wait, but could not end a request.
                work.wait() if storage.is_url(self.names[number]) else work.finish()
        return shard

    def shard_if_readable(self, number: int) -> Shard | None:
        """For naming a sample, which must neither fail nor try a dead server again."""
        with contextlib.suppress(OSError, PipelineError):
            if number not in self._failed:
                return self.shard(number)
        return None

    def path_of(self, file: int) -> str:
        return self.shard(file).file.path

    def mean_size(self) -> float | None:
        return self._bytes_seen / self._samples_seen if self._samples_seen else None

    def replace_file(self, number: int, file: Stored) -> None:
        with self._lock:
            if shard := self._held.get(number):
                self._held[number] = shard._replace(file=file)

    def _by_file(self, numbers: np.ndarray) -> list[tuple[int, int, int]]:
        """Return each file of some sorted samples, and where its samples start and end."""
        files = self.file_of(numbers)
        edges = [0, *(np.flatnonzero(files[1:] != files[:-1]) + 1).tolist(), len(files)]
        return list(zip(files[edges[:-1]].tolist(), edges, edges[1:], strict=False))

    def rows(self, numbers: np.ndarray, used: dict[int, Shard] | None = None) -> np.ndarray:
        """Return the rows of some sorted samples, and add their shards to `used`."""
        if self.table is not None:
            return self.table.take(numbers, 0)
        runs, parts = self._by_file(numbers), []
        within = numbers - self.file_starts[self.file_of(numbers)]
        works = [self._start(file) for file, _, _ in runs]  # so that URLs are opened together
        for (file, first, end), work in zip(runs, works, strict=True):
            try:
                if work and storage.is_url(self.names[file]):
                    work.wait()
                shard = self.shard(file)
            except (OSError, PipelineError) as error:
                if not _is_fault_of_storage(error):
                    raise
                raise Unreadable(numbers[first:end], str(error).rstrip(".")) from None
            if shard.file.loss and (are_lost := within[first:end] >= len(shard.rows)).any():
                raise Unreadable(numbers[first:end][are_lost], shard.file.loss.cause)
            parts.append(shard.rows.take(within[first:end], 0))
            if used is not None:
                used[file] = shard
        self._rows_read += len(numbers) if self._reopened and used is not None else 0
        return np.concatenate(parts)

    def ready(self, numbers: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Return which of some sorted samples have their rows here, and start opening the rest.

        `due` says how soon each is wanted. No more is opened than can be held together.
        """
        are_ready = np.full(len(numbers), self.table is not None)
        if self.table is not None:
            return are_ready
        runs = self._by_file(numbers)
        soonest = np.minimum.reduceat(due, [first for _, first, _ in runs]).argsort().tolist()
        room = self._most_samples // 2
        for rank, (file, first, end) in enumerate(map(runs.__getitem__, soonest)):
            room -= self._counts[file]
            if room < 0 and rank >= _FEWEST_SHARDS * 7 // 8:
                break
            if shard := self._held.get(file):
                are_ready[first:end] = numbers[first:end] < self.file_starts[file] + len(shard.rows)
            elif file not in self._failed and storage.is_url(self.names[file]):
                self._start(file)
        return are_ready

    def first_shards(self, most: int) -> Iterable[Shard]:
        """Yield the shards that have samples: all if they are open, or else the first few."""
        filled = (number for number, count in enumerate(self._counts) if count)
        numbers = filled if self.table is not None else itertools.islice(filled, most)
        return map(self.shard, numbers)
