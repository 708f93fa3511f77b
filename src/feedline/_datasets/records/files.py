"""Reads indexed records from large files. A format adds only its parser."""

import functools
import logging
from collections.abc import Callable, Mapping

import numpy as np

from feedline import _storage as storage
from feedline._compiler.kernel import BYTE, Kernel, round_up
from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.buffers import ALIGNMENT, address_of
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError, SampleError
from feedline._datasets.files.paths import Paths
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.read_ahead import RemoteRecords
from feedline._datasets.reader import RecordSource
from feedline._datasets.records.held import OFFSET, SIZE, Held, Shard, Unreadable
from feedline._datasets.records.indexes import Stored
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel
from feedline._storage import file_kernels as files
from feedline._storage import stamps

_BYTES_PER_TASK = 1 << 19  # each task opens its file once
_COST_OF_A_READ = 2_000
_ATTEMPTS = 3
_MOST_DESCRIBED = 1 << 19  # samples. Checkpoints depend on it.
_MOST_BLOCKS = 262_139  # a prime

READ_FAULT = "the file has gone, has shrunk or has a read error"
_CHANGED = "the file has changed since it was opened"


def _starts_a_run(values: np.ndarray) -> np.ndarray:
    starts = np.empty(len(values), bool)
    starts[0], starts[1:] = True, values[1:] != values[:-1]
    return starts


def read_ranges(
    ranges: np.ndarray,
    in_file: np.ndarray,
    paths: np.ndarray,
    context: Context,
    templates: np.ndarray | None = None,
) -> int | None:
    """Read ranges, which are sorted by file. Return the first that fails, if any does.

    `templates` has a job for each file, with the stamp that it must have.
    """
    # A task is a run of ranges from one file.
    firsts = _starts_a_run(in_file + starts_of(ranges["size"]) // _BYTES_PER_TASK).nonzero()[0]
    counts = np.concatenate([firsts[1:], [len(ranges)]]) - firsts
    addresses = address_of(ranges) + firsts * ranges.itemsize
    of_task = in_file[firsts]
    if templates is None:
        jobs = files.read_ranges.jobs(len(firsts), system=files.system_calls())
    else:
        jobs = templates.take(of_task)
    jobs["ranges"], jobs["count"] = addresses, counts
    costs = np.add.reduceat(ranges["size"], firsts) // 8 + counts * _COST_OF_A_READ
    paths = paths.take(of_task, axis=0)
    for _ in range(_ATTEMPTS):  # a network file system may fail once and then recover
        statuses = run_kernel(context.threads, files.read_ranges.address(), jobs, costs, paths)
        if not np.count_nonzero(statuses):
            return None
    failed = (statuses != 0).argmax()
    return int(firsts[failed] + jobs["done"][failed])


class RecordFiles(RecordSource):
    """The system's page cache is the shuffling buffer: it is asked for whole blocks of records."""

    may_read_ahead = True
    file_starts: np.ndarray
    remote: RemoteRecords | None

    def __init__(self, held: Held, options: Sampling) -> None:
        self._held, self._names, self._file_of = held, held.names, held.file_of
        self.file_starts, self.losses = held.file_starts, held.losses
        self._file_ends = self.file_starts[1:]
        if not len(self):
            for loss in self.losses:
                loss.report()
            raise PipelineError(
                f"there are no records in {', '.join(self._names[:8]) or '`path`'}."
            )
        self._misfits: dict[int, stamps.Stamp] = {}  # files whose records are known to have moved
        self._jobs = files.read_ranges.jobs(
            len(self._names), system=files.system_calls(), status_call=stamps.status_call() or 0
        )
        self._paths: dict[int, tuple[Paths, stamps.Stamp]] = {}  # what the jobs now point at
        self._extents = np.zeros((len(self._names), 2), np.int64)
        self._in_use: dict[int, Shard] = {}
        self._compares_stamps = False
        self._sorted_rows: Callable[[np.ndarray], np.ndarray] = held.rows
        if held.table is None:
            has_urls = any(map(storage.is_url, self._names))
        else:
            self._sorted_rows = functools.partial(held.table.take, axis=0)
            has_urls = any(storage.is_url(shard.file.path) for shard in held.first_shards(0))
        self.remote = RemoteRecords(held) if has_urls else None
        for number in range(0 if held.table is None else len(self._names)):
            self._point_at(number, held.shard(number).file)
        self._block_size, self._mixed_at_once = options.block_size, options.mixed_at_once
        # For each block, the count of records read until which it is taken to be cached. In a large
        # dataset blocks share these, which at worst loses a hint to the system.
        blocks = min(-(-len(self) // self._block_size), _MOST_BLOCKS)
        self._cached_until, self._records_read = np.zeros(blocks, np.int64), 0

    def _point_at(self, number: int, file: Stored) -> None:
        paths = Paths([file.path])
        self._paths[number] = paths, file.stamp
        self._extents[number], self._jobs["stamp"][number] = paths.extents[0], file.stamp
        if not storage.is_url(file.path):
            self._compares_stamps = bool(self.remote) or not stamps.status_call()

    def __len__(self) -> int:
        return self.file_starts.item(-1)

    def _locate(self, number: int) -> tuple[str, int, Shard | None]:
        """Return a record's file, its number there, and the shard if that has a row for it."""
        file = int(self._file_of(number))
        record, shard = int(number - self.file_starts[file]), self._held.shard_if_readable(file)
        return self._names[file], record, shard if shard and record < len(shard.rows) else None

    def describe(self, number: int) -> str:
        name, record, shard = self._locate(number)
        place = f" at byte {shard.rows[record, OFFSET]}" if shard else ""
        return f"{name}, record {record}{place}"

    def outline(self, number: int) -> str:
        if len(self) <= _MOST_DESCRIBED:
            return self.describe(number)
        file = int(self._file_of(number))
        return f"{self._names[file]}, record {number - self.file_starts[file]}"

    def _ask_for_blocks(self, ranges: np.ndarray, numbers: np.ndarray, in_file: np.ndarray) -> None:
        """Have the first read from each block fetch all of it. `numbers` are sorted."""
        blocks = numbers // self._block_size
        is_due = self._cached_until.take(blocks, mode="wrap") <= self._records_read
        leads = is_due & _starts_a_run(blocks)
        self._records_read += len(numbers)
        if not any_of(leads):
            return
        blocks, in_file = blocks[leads], in_file[leads]
        self._cached_until.put(blocks, self._records_read + self._mixed_at_once, mode="wrap")
        first = blocks * self._block_size
        last = np.minimum(first + self._block_size, self._file_ends[in_file]) - 1
        first = np.maximum(first, self.file_starts[in_file])
        try:
            starts, ends = self._sorted_rows(first)[:, OFFSET], self._sorted_rows(last)
        except Unreadable:  # the block runs past a cut
            return
        ranges["read_ahead_offset"][leads], sizes = starts, ends[:, SIZE]
        most = 2 * self._block_size * sizes + (1 << 22)
        size = ends[:, OFFSET] + sizes - starts
        ranges["read_ahead_size"][leads] = np.minimum(np.maximum(size, 0), most)

    def still_fits(self, number: int, file: Stored) -> bool:
        """Return whether reading file `number` at the old places gives whole samples or errors.

        It does for a format whose parser checks the frame of each record.
        """
        return True

    def _reopen(self, number: int) -> Stored | None:
        """Return a file as it is now, if that can be read. A damaged copy is unpacked again."""
        name = self._names[number]
        try:
            before = self._held.shard(number).file
            file = Stored.open(name, before.is_copy)._replace(loss=before.loss)
            if self._misfits.get(number) == file.stamp:
                return None
            if not self.still_fits(number, file):
                self._misfits[number] = file.stamp
                return None
        except (OSError, PipelineError):
            return None
        if not file.is_copy or file.path != before.path:
            logging.getLogger("feedline").warning("feedline: %s has changed during the run.", name)
        return file

    def _follow_changes(self, numbers: np.ndarray) -> bool:
        """Return whether any file of these records has changed. Raise if one cannot be read now."""
        in_file, has_changed = self._file_of(numbers), False
        for number in np.unique(in_file).tolist():
            try:
                before = self._held.shard(number).file
                if stamps.stamp_of(before.path) == before.stamp:
                    continue
                cause = _CHANGED
            except OSError:
                cause = READ_FAULT
            if not (file := self._reopen(number)):
                raise self._all_unreadable(numbers[in_file == number], cause)
            self._held.replace_file(number, file)
            self._point_at(number, file)
            if self.remote:
                self.remote.forget()
            has_changed = True
        return has_changed

    def _all_unreadable(self, numbers: np.ndarray, cause: str) -> SampleError:
        error = self.unreadable(numbers[0], cause)
        error.samples = [(self, number, cause) for number in numbers.tolist()]
        return error

    def rows_of(self, numbers: np.ndarray) -> np.ndarray:
        """Return each record's row of its shard's index, opening the shard if need be."""
        if (table := self._held.table) is not None:
            return table.take(numbers, 0)
        order = numbers.argsort()
        used: dict[int, Shard] = {}
        try:
            rows = self._held.rows(numbers[order], used)
        except Unreadable as error:
            raise self._all_unreadable(error.numbers, str(error)) from None
        for number, shard in used.items():
            if number not in self._paths or self._paths[number][1] != shard.file.stamp:
                self._point_at(number, shard.file)
        self._in_use = used  # which keeps their unpacked copies in the cache
        return rows.take(order.argsort(), 0)

    def read_records(self, numbers: np.ndarray, context: Context) -> Batch:
        rows = self.rows_of(numbers).T.copy()  # NumPy is quicker on whole rows
        offsets, sizes = rows[OFFSET, :, None], rows[SIZE, :, None]
        return self.read_parts(numbers, offsets, sizes, ALIGNMENT, context)[0]

    def read_parts(
        self,
        numbers: np.ndarray,
        offsets: np.ndarray,
        sizes: np.ndarray,
        alignment: int,
        context: Context,
    ) -> list[Batch]:
        """Read ranges of each record's file: a row for each record, a column for each batch."""
        if any_of(sizes > LARGEST_SAMPLE):
            raise self.unreadable(numbers[sizes.max(axis=1).argmax()], TOO_LARGE)
        order, ranges, parts = numbers.argsort(), np.zeros(sizes.shape, files.RANGE), []
        ranges["offset"], ranges["size"] = offsets.take(order, 0), sizes.take(order, 0)
        for column, room in enumerate(round_up(sizes, alignment).T):
            buffer, starts = context.buffers.allocate(int(room.sum())), starts_of(room)
            ranges["address"][:, column] = starts[order] + address_of(buffer)
            shapes = sizes[:, column, None].copy()
            parts.append(Batch(buffer, starts, shapes, BYTE, is_packed=alignment == 1))
        in_order, failed = numbers[order], None
        if not self.remote:
            in_file = self._file_ends.searchsorted(in_order, "right")
            self._ask_for_blocks(ranges[:, 0], in_order, in_file)
            in_file, ranges = in_file.repeat(len(parts)), ranges.ravel()
        for _ in range(_ATTEMPTS):
            if self.remote:
                self._fetch(parts, offsets, numbers)
            else:
                failed = read_ranges(ranges, in_file, self._extents, context, self._jobs)
            if failed is None and not self._compares_stamps:
                return parts
            if not self._follow_changes(numbers):
                if failed is None:
                    return parts
                raise self.unreadable(in_order[failed // len(parts)], READ_FAULT)
        raise self._all_unreadable(numbers, _CHANGED)

    def _fetch(self, parts: list[Batch], offsets: np.ndarray, numbers: np.ndarray) -> None:
        assert self.remote
        try:
            self.remote.fill(parts, offsets, numbers, self.unreadable)
        except SampleError:
            if not (self._compares_stamps and self._follow_changes(numbers)):
                raise
            self.remote.fill(parts, offsets, numbers, self.unreadable)

    def parse(
        self,
        kernel: Kernel,
        jobs: np.ndarray,
        records: Batch,
        numbers: np.ndarray,
        costs: np.ndarray,
        faults: Mapping[int, str],
        context: Context,
    ) -> None:
        """Run a format's parser on each record, and raise for the first that it rejects."""
        statuses = run_kernel(context.threads, kernel.address(), jobs, costs, records.extents)
        if len(failed := statuses.nonzero()[0]):
            raise self.unreadable(numbers[failed[0]], faults[statuses[failed[0]]])


def part_of(records: Batch, starts: np.ndarray, counts: np.ndarray, dtype: type) -> Batch:
    """Return a view of `counts` elements from a byte of each record."""
    return Batch(
        records.buffer,
        records.offsets + starts,
        counts[:, None].copy(),
        np.dtype(dtype),
        is_packed=False,
    )
