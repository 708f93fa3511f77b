"""Turns a column of Arrow values into one array of elements, and a table of where each row is."""

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.rows import owners_of
from feedline._core.errors import PipelineError
from feedline._datasets.tables.library import pyarrow
from feedline._storage.stamps import Stamp

STATE, ADDRESS, SHAPE = range(3)
"""What a table has for each row. The shape takes the rest."""

WHOLE, IS_PATH, IN_FILE, NULL, RAGGED = range(5)
"""A row's states. With IS_PATH, its elements are the name of the file that has its bytes. With
IN_FILE, they have not been read, and its address is their place in the table's own file."""


class Cells(NamedTuple):
    """A column's rows. Their addresses count from the start of the elements."""

    elements: np.ndarray
    table: np.ndarray
    is_text: bool = False
    has_files: bool = False
    left_in: tuple[str, Stamp] | None = None  # the file, as it was, if rows are IN_FILE


class Kind(NamedTuple):
    dtype: np.dtype
    ndim: int
    is_text: bool
    has_files: bool

    def __str__(self) -> str:
        numbers = f"{self.ndim}-D {self.dtype}"
        return "text" if self.is_text else "files" if self.has_files else numbers


def _is(kind: Any, *families: str) -> bool:
    return any(getattr(pyarrow().types, f"is_{family}")(kind) for family in families)


def _is_list(kind: Any) -> bool:
    return _is(kind, "list", "large_list", "fixed_size_list", "list_view", "large_list_view")


def is_file(kind: Any) -> bool:
    """Return whether a type is the one in which Hugging Face stores images, sounds and videos."""
    return _is(kind, "struct") and {"bytes"} <= {field.name for field in kind} <= {"bytes", "path"}


def _plain(array: Any) -> Any:
    while True:
        if isinstance(array.type, pyarrow().BaseExtensionType):
            array = array.storage
        elif _is(array.type, "dictionary"):
            array = array.dictionary_decode()
        else:
            return array


def _numbers(array: Any, dtype: Any) -> np.ndarray:
    """View an array's values, whether they are null or not."""
    size = np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * size)


def _flags(array: Any) -> np.ndarray:
    return _numbers(array.cast(pyarrow().uint8()), bool)


def _lengths(lists: Any) -> np.ndarray:
    lengths = _numbers(pyarrow().compute.list_value_length(lists).cast("int64"), np.int64)
    return lengths * _flags(lists.is_valid()) if lists.null_count else lengths


def _choices(wanted: str, names: Sequence[str]) -> str:
    close = difflib.get_close_matches(wanted, names, 1)
    return f"{list(names)!s:.500}" + (f"; perhaps {close[0]!r} is meant" if close else "")


def _field(array: Any, path: Sequence[str]) -> Any:
    """Follow a path through structures, lists of them, and places in lists."""
    if not path:
        return array
    arrow, array, step = pyarrow(), _plain(array), path[0]
    if _is(array.type, "struct"):
        if step not in (names := [field.name for field in array.type]):
            raise PipelineError(f"has no field {step!r}, but {_choices(step, names)}")
        return _field(array.flatten()[names.index(step)], path[1:])
    if not _is_list(array.type):
        raise PipelineError(f"has no field {step!r}, as it reaches values of type {array.type}")
    lengths = _lengths(array)
    offsets = np.append(0, lengths.cumsum())
    if step.isdecimal():
        places = arrow.array(offsets[:-1] + int(step), mask=lengths <= int(step))
        return _field(array.flatten().take(places), path[1:])
    values = _field(array.flatten(), path)
    return arrow.LargeListArray.from_arrays(arrow.array(offsets), values, mask=array.is_null())


def _sums(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the sum of each run of so many values."""
    return np.diff(np.append(0, values.cumsum())[counts.cumsum()], prepend=0)


def _bytes_in(array: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of strings end to end, and their lengths."""
    if not _is(array.type, "binary", "string", "large_binary", "large_string"):
        array = array.cast("large_binary")
    _, bounds, data = array.buffers()
    width = 8 if _is(array.type, "large_binary", "large_string") else 4
    bounds = np.frombuffer(bounds, f"i{width}", len(array) + 1, array.offset * width)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], np.diff(bounds)


def _elements(array: Any) -> np.ndarray:
    kind = array.type
    if _is(kind, "boolean"):
        return _flags(array)
    if _is(kind, "decimal"):
        return _numbers(array.cast("float64"), np.float64)
    if _is(kind, "integer", "floating", "date", "time", "timestamp", "duration"):
        letter = "f" if _is(kind, "floating") else "u" if _is(kind, "unsigned_integer") else "i"
        return _numbers(array, f"{letter}{kind.bit_width // 8}")
    if _is(kind, "struct"):
        raise PipelineError(f"has the fields {[f.name for f in kind]}: name one, after a dot")
    raise PipelineError(f"has values of type {kind}, which make no tensor")


class Column:
    def __init__(self, name: str, schema: Any, fill: Any = None) -> None:
        """`fill` stands in for nulls."""
        self.name, self._fill = name, fill
        self.path = [name] if name in schema.names else name.split(".")
        self.kind = self.kind_in(schema)

    def kind_in(self, schema: Any) -> Kind:
        """Errors are the end of a sentence about the file."""
        if (count := schema.names.count(self.path[0])) != 1:
            found = f"{count} columns {self.name!r}" if count else f"no column {self.name!r}"
            raise PipelineError(f"has {found}, among {_choices(self.name, schema.names)}")
        try:
            cells = self._cells(pyarrow().nulls(1, schema.field(self.path[0]).type))
        except PipelineError as error:
            raise PipelineError(f"has a column {self.name!r} that {error}") from None
        return Kind(cells.elements.dtype, cells.table.shape[1] - SHAPE, *cells[2:4])

    def cells(self, piece: Any) -> Cells:
        return self._cells(piece.column(self.path[0]))

    def _filled(self, array: Any) -> Any:
        """A list stands in for a whole row, and anything else for one value."""
        fill, arrow = self._fill, pyarrow()
        if fill is None or not array.null_count or isinstance(fill, list) != _is_list(array.type):
            return array
        try:
            if _is(array.type, "integer") and isinstance(fill, float) and fill % 1:
                raise ValueError
            return array.fill_null(arrow.scalar(fill, array.type))
        except (TypeError, ValueError, OverflowError, arrow.ArrowException):
            raise PipelineError(f"is of type {array.type}, so {fill!r} cannot fill it") from None

    def _cells(self, column: Any) -> Cells:
        array, compute = _field(column, self.path[1:]), pyarrow().compute
        states, counts = np.zeros(len(array), np.int64), np.ones(len(array), np.int64)
        tensor = array.type if isinstance(array.type, pyarrow().FixedShapeTensorType) else None
        array, shape = _plain(array), []
        if has_files := is_file(array.type):
            fields = dict(zip([field.name for field in array.type], array.flatten(), strict=True))
            array = _plain(fields["bytes"])
            if _is(array.type, "null") or (array.null_count and "path" in fields):
                names = _plain(fields.get("path", array)).cast("large_binary")
                states[_flags(array.is_null()) & _flags(names.is_valid())] = IS_PATH
                array = compute.coalesce(array.cast("large_binary"), names)
        while True:
            array = self._filled(_plain(array))
            if array.null_count:
                states[owners_of(counts)[_flags(array.is_null())]] = NULL
            if not _is_list(array.type):
                break
            lengths, extents = _lengths(array), np.zeros_like(counts)
            extents[counts > 0] = lengths[(counts.cumsum() - counts)[counts > 0]]
            if (differs := lengths != extents.repeat(counts)).any():
                ragged = owners_of(counts)[differs]
                states[ragged] = np.where(states[ragged] == NULL, NULL, RAGGED)
            extents[counts == 0] = getattr(array.type, "list_size", 0)
            array, counts = array.flatten(), _sums(lengths, counts)
            shape.append(extents)
        is_text = _is(array.type, "string", "large_string", "string_view")
        is_binary = _is(array.type, "binary", "large_binary", "binary_view", "fixed_size_binary")
        if shape and (is_text or is_binary or is_file(array.type)):
            raise PipelineError("has a list of strings or files in each row: pick one, as in `.0`")
        if is_text or is_binary:
            elements, counts = _bytes_in(array)
            shape = [counts]
        else:
            elements = _elements(array)
        if tensor is not None:
            if tensor.permutation and tensor.permutation != sorted(tensor.permutation):
                raise PipelineError("has tensors whose axes are permuted")
            shape = [np.full(len(states), extent) for extent in tensor.shape]
        starts = (counts.cumsum(dtype=np.int64) - counts) * elements.itemsize
        return Cells(elements, np.column_stack([states, starts, *shape]), is_text, has_files)
