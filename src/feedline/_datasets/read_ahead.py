"""Fetches remote samples before their batches are due.

A batch's samples depend only on its number, so what will be read is known exactly. Requests are
sent for the nearer half of a horizon, and take along their neighbours from the whole of it.
"""

import abc
import collections
import copy
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.buffers import ALIGNMENT
from feedline._core.data.sizes import LARGEST_SAMPLE
from feedline._core.errors import SampleError
from feedline._operators.context import Context
from feedline._storage import named
from feedline._storage.remote import objects, settings
from feedline._storage.remote.faults import Fault
from feedline._storage.remote.requests import Request

Blame = Callable[[int, object], SampleError]  # a source's `unreadable`
Call = Callable[[], objects.Contents]
Wanted = tuple[str, int, Call]  # a file, where to start in it, and the call that fetches that

_PLANS_PER_HORIZON = 8
_FURTHEST_RERUN = 4  # batches
_MOST_RECORDS, _MOST_FILES = 1 << 16, 1 << 11  # in a horizon
_LARGEST_REQUEST = 1 << 22
_LARGEST_GAP = 1 << 16  # reading over it is cheaper than another request


class Order(Protocol):
    def batch(self, iteration: int) -> np.ndarray: ...


class Places(Protocol):
    """Where the records of large files are. A file's index may itself have to be fetched."""

    def file_of(self, numbers: np.ndarray | int) -> np.ndarray: ...

    def path_of(self, file: int) -> str: ...

    def mean_size(self) -> float | None:
        """Return that of the records whose places are known, if any are."""

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        """Return a row that starts with an offset and a size, for each of some sorted records."""

    def ready(self, numbers: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Return for which records `rows` need not wait, and ask for the others' indexes."""


class Names(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, number: int, /) -> str: ...


@dataclass
class _Piece:
    """One request, for the samples `numbers`."""

    numbers: list[int]
    path: str
    start: int  # in the file
    call: Call
    request: Request[objects.Contents]


def _joined_runs(files: np.ndarray, starts: np.ndarray, stops: np.ndarray, gap: int) -> np.ndarray:
    """Return the first of each run of ranges that one request should take."""
    gaps = starts[1:] - stops[:-1]
    is_first = np.append(True, (files[1:] != files[:-1]) | (gaps < 0) | (gaps > gap))
    run_starts = starts[is_first][is_first.cumsum() - 1]
    is_first[1:] |= np.diff((starts - run_starts) // _LARGEST_REQUEST) != 0
    return np.flatnonzero(is_first)


def _fetch_range(path: str, start: int, stop: int) -> objects.Contents:
    if start == stop:
        return objects.Contents(memoryview(b""), 0)
    contents = objects.read(path, start, stop, LARGEST_SAMPLE + _LARGEST_REQUEST)
    if len(contents.data) < stop - start:
        raise Fault("the file has shrunk")
    return contents


class ReadAhead(abc.ABC):
    def __init__(self) -> None:
        self._budget = settings.read_ahead_bytes()
        self._pieces: dict[int, _Piece] = {}
        self._piece_of: dict[int, int] = {}  # by sample
        self._keys = itertools.count()
        self._followed: Order | None = None
        self._batches: collections.deque[np.ndarray] = collections.deque()
        self._first = self._next_plan = 0  # iterations

    @abc.abstractmethod
    def _horizon(self) -> int:
        """Return how many samples fit the budget."""

    @abc.abstractmethod
    def _runs(self, numbers: np.ndarray) -> tuple[np.ndarray, Callable[[int, int], Wanted]]:
        """Return the first of each run of these sorted samples that makes one request.

        Also return a function that says what to fetch for a run, given its first and its end.
        """

    def _ready(self, numbers: np.ndarray, due: np.ndarray) -> np.ndarray | None:
        """Return which of these sorted samples can be asked for yet, if not all can."""
        return None

    def _ask(self, upcoming: np.ndarray, near: int, ahead: bool) -> bool:
        """Send the requests that the first `near` samples need, in the order of need.

        Return whether some of those have to wait.
        """
        is_known = np.fromiter(map(self._piece_of.__contains__, upcoming.tolist()), bool)
        if not len(places := np.flatnonzero(~is_known)):
            return False
        numbers, firsts = np.unique(upcoming[places], return_index=True)
        places, must_wait = places[firsts], False
        if ahead and (ready := self._ready(numbers, places)) is not None:
            must_wait = bool((places[~ready] < near).any())
            numbers, places = numbers[ready], places[ready]
            if not len(numbers):
                return must_wait
        firsts, wanted = self._runs(numbers)
        edges, due = [*firsts.tolist(), len(numbers)], np.minimum.reduceat(places, firsts)
        for run in due.argsort()[: np.count_nonzero(due < near)].tolist():
            members, key = numbers[edges[run] : edges[run + 1]].tolist(), next(self._keys)
            path, start, call = wanted(edges[run], edges[run + 1])
            self._pieces[key] = _Piece(members, path, start, call, Request(call, ahead))
            self._piece_of.update(dict.fromkeys(members, key))
        return must_wait

    def _drop(self, key: int) -> None:
        for number in self._pieces.pop(key).numbers:
            del self._piece_of[number]

    def forget(self) -> None:
        """Drop all that has been fetched, as a file has changed."""
        self._pieces.clear()
        self._piece_of.clear()
        self._next_plan = 0

    def advance(self, order: Order, iteration: int) -> None:
        """Say which batch is about to be read."""
        batches = self._batches
        if order is not self._followed:
            self._followed, self._order = order, copy.copy(order)  # with a memory of its own
            self._first = self._next_plan = 0
            batches.clear()
        # A batch is run again when it has a bad sample, and that must not undo the plan.
        if self._first - _FURTHEST_RERUN <= iteration < self._next_plan:
            return
        passed = iteration - self._first
        for _ in range(passed if 0 <= passed < len(batches) else len(batches)):
            batches.popleft()
        self._first = iteration
        if not batches:
            batches.append(self._order.batch(iteration))
        size = max(map(len, batches)) or 1
        while len(batches) < max(self._horizon() // size, 2):
            batches.append(self._order.batch(iteration + len(batches)))
        self._next_plan = iteration + max(len(batches) // _PLANS_PER_HORIZON, 1)
        upcoming = np.concatenate(batches)
        for key in self._pieces.keys() - set(map(self._piece_of.get, upcoming.tolist())):
            self._drop(key)
        if self._ask(upcoming, max(len(upcoming) // 2, 2 * size), ahead=True):
            self._next_plan = iteration + 1

    def _fetched(self, numbers: np.ndarray, blame: Blame) -> list[tuple[objects.Contents, int]]:
        """Return, for each sample, the contents of its piece and where they start in the file."""
        self._ask(numbers, len(numbers), ahead=False)
        keys = list(map(self._piece_of.__getitem__, numbers.tolist()))
        pieces = {key: self._pieces[key] for key in keys}
        for piece in pieces.values():
            if piece.request.fault:  # that may have been long ago
                piece.request = Request(piece.call)
            piece.request.hurry()
        found, faults = {}, {}
        for key, piece in pieces.items():
            try:
                found[key] = piece.request.result(), piece.start
            except Fault as fault:
                faults[key] = str(fault)
                self._drop(key)
        if faults:
            failed = zip(numbers.tolist(), keys, strict=True)
            errors = [blame(number, faults[key]) for number, key in failed if key in faults]
            errors[0].samples = [sample for error in errors for sample in error.samples]
            raise errors[0]
        return [found[key] for key in keys]


class RemoteRecords(ReadAhead):
    """Records of known places in large files. Neighbours share a request."""

    def __init__(self, places: Places) -> None:
        super().__init__()
        self._places = places

    def _ready(self, numbers: np.ndarray, due: np.ndarray) -> np.ndarray:
        return self._places.ready(numbers, due)

    def _horizon(self) -> int:
        size = self._places.mean_size()
        return 1 if size is None else max(min(int(self._budget / (size + 1)), _MOST_RECORDS), 1)

    def _runs(self, numbers: np.ndarray) -> tuple[np.ndarray, Callable[[int, int], Wanted]]:
        files, (starts, sizes) = self._places.file_of(numbers), self._places.rows(numbers).T[:2]

        def wanted(first: int, end: int) -> Wanted:
            path, start = self._places.path_of(int(files[first])), int(starts[first])
            stop = int(starts[end - 1] + sizes[end - 1])
            return path, start, functools.partial(_fetch_range, path, start, stop)

        gap = min(self._budget // self._horizon(), _LARGEST_GAP)
        return _joined_runs(files, starts, starts + sizes, gap), wanted

    def fill(
        self, parts: Sequence[Batch], offsets: np.ndarray, numbers: np.ndarray, blame: Blame
    ) -> None:
        """Copy ranges from within each record. `offsets` has a column for each batch of bytes."""
        fetched = self._fetched(numbers, blame)
        for part, column in zip(parts, offsets.T, strict=True):
            target, places = part.buffer.data, (column, part.offsets, part.volumes)
            for (contents, origin), offset, start, size in zip(
                fetched, *(place.tolist() for place in places), strict=True
            ):
                target[start : start + size] = contents.data[offset - origin :][:size]


class RemoteFiles(ReadAhead):
    """Separate files, whose sizes are known only once they arrive."""

    def __init__(self, paths: Names) -> None:
        super().__init__()
        self._paths = paths
        self._files_seen = self._bytes_seen = 0
        self.prefix: int | None = None  # if set, only so many bytes of each file are fetched

    def _horizon(self) -> int:
        fitting = self._budget * self._files_seen // (self._bytes_seen + 1)
        return min(fitting, 4 * self._files_seen, _MOST_FILES)

    def _runs(self, numbers: np.ndarray) -> tuple[np.ndarray, Callable[[int, int], Wanted]]:
        def wanted(first: int, _end: int) -> Wanted:
            path = named(self._paths[int(numbers[first])])
            return path, 0, functools.partial(objects.read, path, 0, self.prefix, LARGEST_SAMPLE)

        return np.arange(len(numbers)), wanted

    def read_files(self, numbers: np.ndarray, blame: Blame, context: Context) -> Batch:
        """Each sample has its file's size, even if only a prefix is there."""
        files = [contents for contents, _ in self._fetched(numbers, blame)]
        room = round_up(np.array([len(file.data) for file in files], np.int64), ALIGNMENT)
        buffer, starts = context.buffers.allocate(int(room.sum())), starts_of(room)
        for start, file in zip(starts.tolist(), files, strict=True):
            buffer.data[start : start + len(file.data)] = file.data
        self._files_seen += len(files)
        self._bytes_seen += len(buffer)
        shapes = np.array([[file.file_size] for file in files], np.int64)
        return Batch(buffer, starts, shapes, np.dtype(np.uint8), is_packed=False)

    def read_ranges(
        self, numbers: np.ndarray, ranges: np.ndarray, target: np.ndarray, blame: Blame
    ) -> None:
        """Read more of the files just read: a range for each of `numbers`, end to end."""
        starts, stops = ranges["offset"], ranges["offset"] + ranges["size"]
        firsts, requests = _joined_runs(numbers, starts, stops, _LARGEST_GAP).tolist(), []
        for first, end in itertools.pairwise([*firsts, len(ranges)]):
            path = self._pieces[self._piece_of[int(numbers[first])]].path  # the version last read
            span = int(starts[first]), int(stops[end - 1])
            requests.append((first, end, Request(functools.partial(_fetch_range, path, *span))))
        rest = target.data
        for first, end, request in requests:
            try:
                data = request.result().data
            except Fault as fault:
                raise blame(numbers[first], fault) from None
            for offset, size in ranges[["offset", "size"]][first:end].tolist():
                rest[:size], rest = data[offset - starts[first] :][:size], rest[size:]
