"""Reads indexed records from large files. A format adds only its parser."""

import logging
from collections.abc import Mapping, Sequence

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
from feedline._datasets.records.indexes import Index, Stored, require_whole
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel
from feedline._storage import file_kernels as files
from feedline._storage import stamps

_BYTES_PER_TASK = 1 << 19  # each task opens its file once
_COST_OF_A_READ = 2_000
_ATTEMPTS = 3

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

    file_starts: np.ndarray
    remote: RemoteRecords | None

    def __init__(self, indexes: Sequence[Index], options: Sampling) -> None:
        self._files = [index.file for index in indexes]
        self.losses = [file.loss for file in self._files if file.loss]
        if not sum(len(index.offsets) for index in indexes):
            for file in self._files:
                require_whole(file)
            names = ", ".join(file.name for file in self._files)
            raise PipelineError(f"there are no records in {names or '`path`'}.")
        self._names = [storage.absolute(file.name) for file in self._files]
        self._offsets = np.concatenate([index.offsets for index in indexes])
        self._sizes = np.concatenate([index.sizes for index in indexes])
        self.file_starts = np.cumsum([0, *(len(index.offsets) for index in indexes)])
        self._is_copy = [file.path != file.name for file in self._files]
        self._files = [
            file if is_copy else file._replace(path=name)
            for file, is_copy, name in zip(self._files, self._is_copy, self._names, strict=True)
        ]
        self._misfits: dict[int, stamps.Stamp] = {}  # files whose records are known to have moved
        self._point_at_files()
        self._block_size, self._mixed_at_once = options.block_size, options.mixed_at_once
        # For each block, the count of records read until which it is taken to be cached.
        self._cached_until = np.zeros(-(-len(self) // self._block_size), np.int64)
        self._records_read = 0

    def _point_at_files(self) -> None:
        paths, status_call = [file.path for file in self._files], stamps.status_call()
        self._paths = Paths(paths)
        if self._paths.has_urls:
            self.remote = RemoteRecords(paths, self.file_starts, self._offsets, self._sizes)
        self._jobs = files.read_ranges.jobs(
            len(paths),
            system=files.system_calls(),
            status_call=status_call or 0,
            stamp=[file.stamp for file in self._files],
        )
        has_local = not all(map(storage.is_url, paths))
        self._compares_stamps = has_local and (self._paths.has_urls or not status_call)

    def __len__(self) -> int:
        return len(self._offsets)

    def _file_of(self, numbers: np.ndarray | int) -> np.ndarray:
        return self.file_starts.searchsorted(numbers, "right") - 1

    def describe(self, number: int) -> str:
        file = int(self._file_of(number))
        record = number - self.file_starts[file]
        return f"{self._names[file]}, record {record} at byte {self._offsets[number]}"

    def _ask_for_blocks(self, ranges: np.ndarray, numbers: np.ndarray, in_file: np.ndarray) -> None:
        """Have the first read from each block fetch all of it. `numbers` are sorted."""
        blocks = numbers // self._block_size
        leads = (self._cached_until[blocks] <= self._records_read) & _starts_a_run(blocks)
        self._records_read += len(numbers)
        if not any_of(leads):
            return
        blocks, in_file = blocks[leads], in_file[leads]
        self._cached_until[blocks] = self._records_read + self._mixed_at_once
        first = np.maximum(blocks * self._block_size, self.file_starts[in_file])
        last = np.minimum((blocks + 1) * self._block_size, self.file_starts[in_file + 1]) - 1
        ranges["read_ahead_offset"][leads] = self._offsets[first]
        size = self._offsets[last] + self._sizes[last] - self._offsets[first]
        most = 2 * self._block_size * self._sizes[last] + (1 << 22)
        ranges["read_ahead_size"][leads] = np.minimum(np.maximum(size, 0), most)

    def still_fits(self, number: int, file: Stored) -> bool:
        """Return whether reading file `number` at the old places gives whole samples or errors.

        It does for a format whose parser checks the frame of each record.
        """
        return True

    def _reopen(self, number: int) -> Stored | None:
        """Return a file as it is now, if that can be read. A damaged copy is unpacked again."""
        name, is_copy = self._names[number], self._is_copy[number]
        try:
            file = Stored.open(name, is_copy)
            if self._misfits.get(number) == file.stamp:
                return None
            if not self.still_fits(number, file):
                self._misfits[number] = file.stamp
                return None
        except (OSError, PipelineError):
            return None
        if not is_copy or file.path != self._files[number].path:
            logging.getLogger("feedline").warning("feedline: %s has changed during the run.", name)
        return file

    def _follow_changes(self, numbers: np.ndarray) -> bool:
        """Return whether any file of these records has changed. Raise if one cannot be read now."""
        in_file, has_changed = self._file_of(numbers), False
        try:
            for number in np.unique(in_file).tolist():
                try:
                    if stamps.stamp_of(self._files[number].path) == self._files[number].stamp:
                        continue
                    cause = _CHANGED
                except OSError:
                    cause = READ_FAULT
                if not (file := self._reopen(number)):
                    raise self._all_unreadable(numbers[in_file == number], cause)
                self._files[number], has_changed = file, True
        finally:
            if has_changed:
                self._point_at_files()
        return has_changed

    def _all_unreadable(self, numbers: np.ndarray, cause: str) -> SampleError:
        error = self.unreadable(numbers[0], cause)
        error.samples = [(self, number, cause) for number in numbers.tolist()]
        return error

    def read_records(self, numbers: np.ndarray, context: Context) -> Batch:
        offsets, sizes = self._offsets[numbers][:, None], self._sizes[numbers][:, None]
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
            in_file = self._file_of(in_order)
            self._ask_for_blocks(ranges[:, 0], in_order, in_file)
            in_file, ranges = in_file.repeat(len(parts)), ranges.ravel()
        for _ in range(_ATTEMPTS):
            if self.remote:
                self._fetch(parts, offsets, numbers)
            else:
                failed = read_ranges(ranges, in_file, self._paths.extents, context, self._jobs)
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
