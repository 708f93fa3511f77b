"""Reads protocol buffer messages from LMDB databases. A format adds what their fields mean."""

import os
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.rows import from_rows
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.extras import import_extra
from feedline._datasets.reader import RecordSource
from feedline._datasets.records import protobuf
from feedline._datasets.records.files import part_of
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel

_LARGE_VALUE, _LARGE_BATCH = 1 << 16, 1 << 21  # bytes, which are worth copying on other threads


class _Database:
    def __init__(self, path: str) -> None:
        lmdb = import_extra("lmdb", "lmdb")
        is_folder = os.path.isdir(path)
        self._file = os.open(os.path.join(path, "data.mdb") if is_folder else path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        try:
            self.environment = store = lmdb.open(path, subdir=is_folder, readonly=True, lock=False)
            self._size = (store.info()["last_pgno"] + 1) * store.stat()["psize"]
            if self.is_cut_short():
                store.close()
                raise PipelineError(f"the database {path} is cut short.")
            with store.begin() as transaction:
                self.keys: list[bytes] = list(transaction.cursor().iternext(values=False))
        except lmdb.Error as error:
            raise PipelineError(f"cannot open the database {path}: {error}.") from None

    def is_cut_short(self) -> bool:
        """The file is mapped, so touching a page that it lacks would end the process."""
        return os.fstat(self._file).st_size < self._size


# A process may open a database only once.
_OPEN: weakref.WeakValueDictionary[Any, _Database] = weakref.WeakValueDictionary()


def _opened(path: str) -> _Database:
    status = os.stat(path)
    identity = os.path.realpath(path), status.st_ino
    if (database := _OPEN.get(identity)) is None:
        database = _OPEN[identity] = _Database(path)
    return database


class Databases(RecordSource):
    file_starts: np.ndarray

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = [os.path.abspath(path) for path in paths]
        self._databases = [_opened(path) for path in self._paths]
        self._error = import_extra("lmdb", "lmdb").Error
        self.file_starts = np.cumsum([0, *(len(database.keys) for database in self._databases)])
        if not len(self):
            raise PipelineError(f"there are no records in {', '.join(paths) or '`path`'}.")

    def __len__(self) -> int:
        return int(self.file_starts[-1])

    def describe(self, number: int) -> str:
        file = int(self.file_starts.searchsorted(number, "right")) - 1
        key = self._databases[file].keys[number - self.file_starts[file]]
        return f"{self._paths[file]} at key {key.decode(errors='backslashreplace')}"

    def read_records(self, numbers: np.ndarray, context: Context) -> Batch:
        in_file = self.file_starts.searchsorted(numbers, "right") - 1
        files, places = in_file.tolist(), (numbers - self.file_starts[in_file]).tolist()
        databases, values = self._databases, []
        for file in {*files}:
            if databases[file].is_cut_short():
                raise self.unreadable(numbers[files.index(file)], "the database has shrunk")
        # The values are views of the mapped files, which last as long as these transactions.
        transactions = {file: databases[file].environment.begin(buffers=True) for file in {*files}}
        try:
            for file, place in zip(files, places, strict=True):
                if (value := transactions[file].get(databases[file].keys[place])) is None:
                    raise self._error("its key has gone")
                values.append(value)
        except self._error as error:
            raise self.unreadable(numbers[len(values)], error) from None
        records = context.empty(np.array(list(map(len, values)))[:, None], np.dtype(np.uint8))
        if len(records.buffer) > max(_LARGE_VALUE * len(records), _LARGE_BATCH):
            context.threads.map(
                lambda i: np.copyto(records.sample(i), np.frombuffer(values[i], np.uint8)),
                range(len(values)),
            )
        else:
            target = records.buffer.data
            for start, value in zip(records.offsets.tolist(), values, strict=True):
                target[start : start + len(value)] = value
        return records


class Messages:
    """A message from each record of a batch: the whole record, or one of its parts."""

    def __init__(
        self, source: Databases, numbers: np.ndarray, records: Batch, part: int, context: Context
    ) -> None:
        self._source, self._numbers, self._records = source, numbers, records
        self._context, self._costs = context, np.full(len(records), 100)
        self._found = found = protobuf.find_fields.jobs(len(records), part=part)
        address = protobuf.find_fields.address()
        statuses = run_kernel(context.threads, address, found, self._costs, records.extents)
        if np.count_nonzero(statuses):
            self.refuse(statuses == protobuf.NO_SUCH_PART, f"it has fewer than {part + 1} tensors")
            self.refuse(statuses != 0, "it is not a protocol buffer message")
        self.counts, self.values, self.sizes = (
            found["counts"].T,
            found["values"].T,
            found["sizes"].T,
        )

    def refuse(self, wrong: np.ndarray, cause: str) -> None:
        if any_of(wrong):
            raise self._source.unreadable(self._numbers[wrong.argmax()], cause)

    def agreed(self, kinds: np.ndarray, what: str) -> int:
        """Return the value that every sample must have, as a batch has one type and rank."""
        if any_of(kinds != kinds[0]):
            values, counts = np.unique(kinds, return_counts=True)
            self.refuse(
                kinds != values[counts.argmax()], f"{what} differs from the rest of its batch"
            )
        return int(kinds[0])

    def bytes_of(self, field: int) -> Batch:
        sizes = self.sizes[field]
        return part_of(self._records, self.values[field] * (sizes > 0), sizes, np.uint8)

    def numbers_of(self, field: int, dtype: type) -> Batch:
        """Return the values of a repeated field of float32, int32 or int64."""
        is_float, threads = dtype is np.float32, self._context.threads
        kind = protobuf.FLOATS if is_float else protobuf.INTEGERS
        jobs = protobuf.copy_field.jobs(len(self._records), kind=kind, field=field)
        source = self._records.extents.copy()
        source[:, 0] += self._found["start"]
        source[:, 1] = self._found["size"]
        arguments = threads, protobuf.copy_field.address(), jobs, 50 + source[:, 1], source
        wide = np.dtype(dtype if is_float else np.int64)
        output = self._context.empty(np.ones((len(jobs), 1), np.int64), wide)  # as most labels are
        self.refuse(run_kernel(*arguments, output.extents) != 0, "a list of numbers is damaged")
        if any_of(jobs["count"] != 1):
            output = self._context.empty(jobs["count"][:, None].copy(), wide)
            run_kernel(*arguments, output.extents)
        return output if wide == dtype else from_rows(output.flat().astype(dtype), output.volumes)
