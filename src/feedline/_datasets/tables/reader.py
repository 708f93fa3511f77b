"""The reader of Parquet and Arrow files."""

import functools
import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import Batch
from feedline._core.data.text import checked_text
from feedline._core.errors import PipelineError, SampleError
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.files.paths import Paths
from feedline._datasets.files.unlabelled import UnlabelledFiles
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Loss, Reader, RecordSource
from feedline._datasets.records.files import READ_FAULT, read_ranges
from feedline._datasets.tables import columns as cells
from feedline._datasets.tables.columns import ADDRESS, SHAPE, STATE, Column
from feedline._datasets.tables.features import class_names_of
from feedline._datasets.tables.files import Pieces, TableFile, Unreadable, as_unreadable
from feedline._datasets.tables.groups import Group, Groups
from feedline._datasets.tables.listing import surveyed, table_paths
from feedline._imaging.copying.region import copy_region
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel
from feedline._runtime.threads import ThreadPool
from feedline._storage.file_kernels import RANGE

_FILES_AT_ONCE = 256  # whose schemas are in memory together
_ATTEMPTS = 3
_CAUSES = {
    cells.NULL: "its {!r} is or has a null, and `fill_nulls` gives nothing in its place",
    cells.RAGGED: "its {!r} has lists of different lengths, which make no tensor",
}


def _decoded(
    files: Sequence[TableFile], places: np.ndarray, columns: Sequence[Column], group: int
) -> Pieces:
    file, number = places[group].tolist()
    return files[file].pieces(number, columns)


def _file_named(name: bytes, table: str) -> str:
    """A relative name is looked for beside the table, and then where `datasets` would look."""
    beside = storage.join(storage.parent(table), os.fsdecode(name))
    return beside if storage.is_url(beside) or os.path.exists(beside) else os.fsdecode(name)


class Tables(RecordSource):
    reads_whole_files = True
    file_starts: np.ndarray

    def __init__(
        self,
        paths: Sequence[str],
        names: Sequence[str],
        fills: Mapping[str, Any],
        threads: ThreadPool,
    ) -> None:
        self._files: list[TableFile] = []
        self.losses: list[Loss] = []
        self._schema: Any = None
        for first in range(0, len(paths), _FILES_AT_ONCE):
            some = paths[first : first + _FILES_AT_ONCE]
            for path, found in zip(some, storage.map_files(surveyed, some), strict=True):
                if isinstance(found, str):
                    self._lose(path, found, True)
                else:
                    self._add(*found, names, fills)
        if not self._files:
            for loss in self.losses:
                loss.report()
            raise PipelineError(f"there are no rows in {storage.shown(paths[0])}.")
        rows = np.concatenate([file.outline.rows for file in self._files])
        sizes = np.concatenate([file.outline.sizes for file in self._files])
        counts = np.array([len(file.outline.rows) for file in self._files])
        firsts, owners = counts.cumsum() - counts, np.arange(len(counts)).repeat(counts)
        self._paths = Paths([file.path for file in self._files])
        self._first_rows = (rows.cumsum() - rows)[firsts]
        places = np.column_stack([owners, np.arange(len(rows)) - firsts[owners]])[rows > 0]
        self.file_starts = np.append(0, rows[rows > 0].cumsum())
        self._decode = functools.partial(_decoded, self._files, places)
        decode, is_remote = (
            functools.partial(self._decode, self._columns),
            any(map(storage.is_url, paths)),
        )
        self.remote: Any = Groups(self.file_starts, sizes[rows > 0], decode, threads, is_remote)
        self._edges = np.cumsum([0, *(SHAPE + c.kind.ndim for c in self._columns)]).tolist()

    def _lose(self, path: str, cause: str, is_certain: bool) -> None:
        name = storage.shown(path)
        self.losses.append(Loss(name, f"{name}: {cause}", is_certain))

    def _add(
        self, file: TableFile, schema: Any, names: Sequence[str], fills: Mapping[str, Any]
    ) -> None:
        if file.outline.cut:
            self._lose(file.path, file.outline.cut, file.outline.is_surely_cut)
        if not file.outline.rows.any():
            return
        try:
            if self._schema is None:
                self._columns = [Column(name, schema, fills.get(name)) for name in names]
                self._schema = schema
            elif not schema.equals(self._schema, check_metadata=True):
                self._require_like_first(schema)
        except PipelineError as error:
            raise PipelineError(f"{storage.shown(file.path)} {error}.") from None
        self._files.append(file)

    def _require_like_first(self, schema: Any) -> None:
        first = storage.shown(self._files[0].path)
        for column in self._columns:
            if (kind := column.kind_in(schema)) != column.kind:
                raise PipelineError(f"has {kind} in {column.name!r}, and {first} {column.kind}")
            ours, theirs = (class_names_of(each, column.path) for each in (self._schema, schema))
            if ours and theirs and ours != theirs:
                raise PipelineError(f"has other classes in {column.name!r} than {first} has")

    def __len__(self) -> int:
        return self.file_starts.item(-1)

    def _locate(self, number: int) -> tuple[str, int]:
        file = int(self._first_rows.searchsorted(number, "right")) - 1
        return self._files[file].path, int(number - self._first_rows[file])

    def describe(self, number: int) -> str:
        path, row = self._locate(number)
        return f"{storage.shown(path)}, row {row}"

    def _label_column(self) -> Column | None:
        named = [column for column in self._columns if class_names_of(self._schema, column.path)]
        usual = [column for column in self._columns if column.name == "label"]
        return next(iter(named + usual), None)

    def class_names(self) -> list[str] | None:
        column = self._label_column()
        return class_names_of(self._schema, column.path) if column else None

    def classes(self) -> np.ndarray | None:
        column, labels = self._label_column(), []
        if column is None or column.kind.ndim or column.kind.dtype.kind not in "biu":
            return None
        for group, first in enumerate(self.file_starts[:-1].tolist()):
            try:
                with as_unreadable():
                    for _, found in self._decode([column], group):
                        if (states := found.table[:, STATE]).any():
                            first += int(states.argmax())
                            raise Unreadable(_CAUSES[cells.NULL].format(column.name))
                        labels.append(found.elements.astype(np.int64))
                        first += len(states)
            except Unreadable as error:
                raise self.unreadable(min(first, len(self) - 1), error) from None
        return np.concatenate(labels)

    def _all_unreadable(self, numbers: np.ndarray, cause: object, is_lasting: bool) -> SampleError:
        error = self.unreadable(numbers[0], cause)
        error.samples = [(self, number, str(cause)) for number in numbers.tolist()]
        error.is_lasting = is_lasting
        return error

    def _rows(self, numbers: np.ndarray) -> tuple[np.ndarray, list[Group]]:
        """Return the rows of the groups' tables, and the groups that they point into."""
        order = numbers.argsort()
        ascending = numbers[order]
        owners = self.remote.of_rows(ascending)
        edges = [0, *(np.flatnonzero(owners[1:] != owners[:-1]) + 1).tolist(), len(numbers)]
        groups, parts = self.remote.ready(owners[edges[:-1]].tolist()), []
        within = ascending - self.file_starts[owners]
        for group, first, end in zip(groups, edges, edges[1:], strict=False):
            if fault := group.fault:
                raise self._all_unreadable(ascending[first:end], fault, fault.is_lasting)
            parts.append(group.table[within[first:end]])
            group.rows_read += end - first
        return np.concatenate(parts)[order.argsort()], groups

    def _read_files(self, table: np.ndarray, numbers: np.ndarray, context: Context) -> Batch:
        """Read the files that rows name, and point those rows to the batch that is returned."""
        places = np.flatnonzero(table[:, STATE] == cells.IS_PATH)
        names = _gathered(table[places], np.dtype(np.uint8), context).samples()
        tables = [self._locate(number)[0] for number in numbers[places].tolist()]
        files = UnlabelledFiles(list(map(_file_named, map(bytes, names), tables)))
        try:
            contents = files.read_files(np.arange(len(places)), context)
        except SampleError as error:
            _, index, cause = error.samples[0]
            cause = f"{files.describe(index)}: {cause}"
            raise self.unreadable(numbers[places[index]], cause) from None
        table[places, ADDRESS:] = contents.extents
        return contents

    def _read_rest(
        self, batch: Batch, table: np.ndarray, numbers: np.ndarray, context: Context
    ) -> None:
        """Fill in the samples whose bytes were left in their files."""
        places = np.flatnonzero(table[:, STATE] == cells.IN_FILE)
        places = places[numbers[places].argsort()]
        ranges = np.zeros(len(places), RANGE)
        ranges["offset"] = table[places, ADDRESS]
        ranges["address"], ranges["size"] = batch.extents[places].T
        files = self._first_rows.searchsorted(numbers[places], "right") - 1
        if (failed := read_ranges(ranges, files, self._paths.extents, context)) is not None:
            raise self._all_unreadable(numbers[places[[failed]]], READ_FAULT, False)

    def _batch(
        self, column: Column, table: np.ndarray, numbers: np.ndarray, context: Context
    ) -> Batch:
        if np.count_nonzero(states := table[:, STATE]):
            for state, cause in _CAUSES.items():
                if len(bad := numbers[states == state]):
                    raise self._all_unreadable(bad, cause.format(column.name), True)
            if cells.IS_PATH in states:
                _alive = self._read_files(table, numbers, context)
        batch = _gathered(table, column.kind.dtype, context)
        if cells.IN_FILE in states:
            self._read_rest(batch, table, numbers, context)
        if not column.kind.is_text:
            return batch
        where = f"in its {column.name!r}, "
        return checked_text(
            batch, lambda i, cause: self._all_unreadable(numbers[[i]], f"{where}{cause}", True)
        )

    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch]:
        for _ in range(_ATTEMPTS):
            rows, groups = self._rows(numbers)
            try:
                batches = [
                    self._batch(column, rows[:, first:end], numbers, context)
                    for column, (first, end) in zip(
                        self._columns, pairwise(self._edges), strict=True
                    )
                ]
            except SampleError:
                if not self.remote.forget_stale(groups):
                    raise
                continue
            for shelf in {shelf for group in groups for shelf in group.shelves}:
                shelf.release_pages()
            if not self.remote.forget_stale(groups):
                return batches
        raise self._all_unreadable(numbers, "its file changed while it was read", False)


def _gathered(table: np.ndarray, dtype: np.dtype, context: Context) -> Batch:
    batch = context.empty(table[:, SHAPE:].copy(), dtype)
    sizes = batch.extents[:, 1] * (table[:, STATE] != cells.IN_FILE)
    sources = np.column_stack([table[:, ADDRESS], sizes])
    jobs = copy_region.jobs(len(table), item_size=sizes)
    run_kernel(context.threads, copy_region.address(), jobs, sizes // 16, sources, batch.extents)
    return batch


def _check(arguments: Arguments) -> None:
    names, fills = arguments["columns"], arguments["fill_nulls"] or {}
    if not names or len(set(names)) < len(names):
        raise PipelineError(f"`columns` takes one or more different names; got {list(names)}.")
    if not arguments["paths"]:
        raise PipelineError("`paths` is empty.")
    if unknown := [name for name in fills if name not in names]:
        raise PipelineError(f"`fill_nulls` has {unknown[0]!r}, which is not among `columns`.")


@operator(
    "readers.parquet",
    Role.SOURCE,
    devices=("cpu",),
    outputs=lambda arguments: arguments["columns"],
    check=_check,
)
def parquet(
    *,
    paths: tuple[str, ...],
    columns: tuple[str, ...],
    fill_nulls: Mapping[str, Any] | None = None,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read the rows of Parquet or Arrow files, returning a dict with a node for each column.

    A number gives a scalar, lists give a tensor, a string gives text, and binary data gives its
    bytes. So does a `{bytes, path}` column, in which Hugging Face keeps images and sounds.

    Parameters
    ----------
    paths
        Files, folders or patterns, local or at URLs.
    columns
        The columns to read. A dot leads to a nested field or to a place in a list, as in
        "objects.bbox" and "captions.0".
    fill_nulls
        For some of the columns, a value to give in place of a null. Any other null is an error.
    """
    fills = {k: list(v) if isinstance(v, tuple) else v for k, v in (fill_nulls or {}).items()}
    return Reader(Tables(table_paths(paths), columns, fills, context.threads), sampling, context)
