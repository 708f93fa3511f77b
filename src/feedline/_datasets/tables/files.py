"""A file of rows that are stored in groups, wherever it is."""

import abc
import contextlib
import copy
import functools
import io
import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.tables.columns import Cells, Column
from feedline._datasets.tables.library import pyarrow
from feedline._storage.remote import objects
from feedline._storage.remote.faults import Fault
from feedline._storage.remote.requests import Request
from feedline._storage.stamps import Stamp, stamp_of

PIECE = 1 << 23  # bytes to decode at a time
_LARGEST_REQUEST = 1 << 22


Pieces = Iterator[tuple[int, Cells]]
"""Runs of rows, each with its column's place among those that were asked for."""


class Unreadable(Exception):
    def __init__(self, cause: str, is_lasting: bool = True) -> None:
        super().__init__(cause)
        self.is_lasting = is_lasting  # whether the data is at fault, and not its storage


@contextlib.contextmanager
def as_unreadable() -> Iterator[None]:
    try:
        yield
    except (MemoryError, PipelineError):
        raise
    except Fault as fault:
        raise Unreadable(str(fault), False) from None
    except (OSError, ValueError, pyarrow().ArrowException) as error:
        is_lasting = not getattr(error, "errno", None)  # pyarrow's OSError is also for bad data
        cause = " ".join(str(error).split()).rstrip(".")[:300]
        raise Unreadable(f"it is damaged ({cause})" if is_lasting else cause, is_lasting) from None


class _RemoteFile(io.RawIOBase):
    """Fetches only what is asked for, as pyarrow knows what it needs."""

    def __init__(self, url: str) -> None:
        self._url, self._size, self._position = url, storage.status(url).size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        first = self._position
        self._position = end = self._size if size < 0 else min(first + size, self._size)
        requests = [
            Request(functools.partial(objects.read, self._url, at, min(at + _LARGEST_REQUEST, end)))
            for at in range(first, end, _LARGEST_REQUEST)
        ]
        return b"".join([request.result().data for request in requests])


def opened(path: str) -> Any:
    if storage.is_url(path):
        return pyarrow().PythonFile(_RemoteFile(path), "r")
    return pyarrow().OSFile(path)


class Outline(NamedTuple):
    rows: np.ndarray  # in each group
    sizes: np.ndarray  # roughly each group's bytes, once it is decoded
    cut: str = ""  # what is wrong with the file after those groups
    is_surely_cut: bool = True


class TableFile(abc.ABC):
    outline: Outline

    def __init__(self, path: str) -> None:
        self.path, self._stamp = path, stamp_of(path)

    @abc.abstractmethod
    def _survey(self) -> tuple[Any, Outline]:
        """Return the file's schema and its outline."""

    @abc.abstractmethod
    def _decode(self, group: int, columns: Sequence[Column]) -> Pieces: ...

    def survey(self) -> Any:
        """Count the rows, and return the schema."""
        with as_unreadable():
            schema, self.outline = self._survey()
            self._schema_hash = hash((*schema.names, schema.serialize().to_pybytes()))
        return schema

    def _accept_change(self) -> None:
        """Go on with a file that was touched, or written again with its rows where they were."""
        stamp = stamp_of(self.path)
        if stamp == self._stamp:
            return
        now = copy.copy(self)  # other threads may be reading this one
        now._stamp = stamp
        with contextlib.suppress(Unreadable):
            now.survey()
            is_alike = now._schema_hash == self._schema_hash
            if is_alike and np.array_equal(now.outline[:2], self.outline[:2]):
                vars(self).update(vars(now))
                message = "feedline: %s has changed, but its rows are where they were."
                logging.getLogger("feedline").warning(message, self.path)
                return
        raise Unreadable("its file has changed since it was opened", False)

    def _require_stamp(self, stamp: Stamp) -> None:
        if stamp_of(self.path) != stamp:
            raise Unreadable("its file changed while it was read", False)

    def pieces(self, group: int, columns: Sequence[Column]) -> Pieces:
        self._accept_change()
        stamp, rows = self._stamp, [0] * len(columns)
        try:
            for place, cells in self._decode(group, columns):
                rows[place] += len(cells.table)
                yield place, cells
        except Exception:
            self._require_stamp(stamp)
            raise
        self._require_stamp(stamp)
        if set(rows) != {wanted := int(self.outline.rows[group])}:
            raise Unreadable(f"its group does not have the {wanted} rows that it should")
