"""Says where the records of a file are: by its index, or else by a scan."""

import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.reader import Loss
from feedline._datasets.records import scanning
from feedline._storage import cache
from feedline._storage.stamps import Stamp, stamp_of

_TWO_INTEGERS = re.compile(rb"(\d{1,18})[ \t]+(\d{1,18})\b")


class Stored(NamedTuple):
    """A record file, as it was before anything was read of it."""

    name: str  # as the user gave it
    path: str  # where its bytes are: for a compressed file, in the cache
    stamp: Stamp
    size: int
    is_copy: bool
    loss: Loss | None = None

    @classmethod
    def open(cls, name: str, is_compressed: bool = False) -> "Stored":
        path, loss = storage.absolute(name), None
        if is_compressed:
            path = copy = cache.unpacked(name)
            loss = Loss(name, f"cannot unpack {name}: {copy.fault}") if copy.fault else None
        return cls(name, path, stamp_of(path), storage.status(path).size, is_compressed, loss)

    def lacking(self, cause: str, is_certain: bool = True) -> "Stored":
        """Note that samples are lost. The first cause is the one to tell."""
        return self._replace(loss=self.loss or Loss(self.name, cause, is_certain))


class Index(NamedTuple):
    """The whole records of one file."""

    offsets: np.ndarray
    sizes: np.ndarray
    file: Stored
    parts: np.ndarray | None = None  # more integers, a row for each record
    details: Any = None  # whatever else its format keeps

    def take(self, kept: np.ndarray) -> "Index":
        return Index(self.offsets[kept], self.sizes[kept], self.file)


def require_whole(file: Stored) -> None:
    if file.loss:
        file.loss.report()


def index_lines(path: str) -> list[str]:
    return storage.read_bytes(path).decode("utf-8-sig", "replace").splitlines()


def columns_of(lines: Sequence[str], columns: tuple[int, ...]) -> np.ndarray | None:
    """Return columns of integers, or None if a line that is not blank lacks them."""
    if not any(map(str.strip, lines)):
        return np.zeros((len(columns), 0), np.int64)
    try:
        return np.loadtxt(lines, np.int64, comments=None, usecols=columns, ndmin=2).T
    except ValueError:
        return None


def bad_line(path: str, lines: Sequence[str], meaning: str) -> PipelineError:
    """Return the error for the first line that does not start with two integers."""
    first, end = 0, len(lines)
    while end - first > 1:
        middle = (first + end) // 2
        is_early = columns_of(lines[first:middle], (0, 1)) is None
        first, end = (first, middle) if is_early else (middle, end)
    return PipelineError(
        f"line {first + 1} of the index {path} is not {meaning}, as integers with blanks "
        f"between them: {lines[first][:200]!r}."
    )


def fitted(index: Index, index_path: str) -> Index:
    """Leave out the records that an index puts past the end of its file, and note the loss."""
    offsets, sizes, file = index.offsets, index.sizes, index.file
    if (wrong := (offsets < 0) | (sizes <= 0)).any():
        raise PipelineError(f"{index_path} gives record {wrong.argmax()} a place that cannot be.")
    if not (outside := sizes > file.size - offsets).any():
        return index
    record = outside.argmax()
    file = file.lacking(
        f"{index_path} puts record {record} at byte {offsets[record]}, where it does not fit in "
        f"the {file.size} bytes of {file.name}. The file is cut short, or has another index: "
        f"{outside.sum()} of its {len(outside)} records are lost"
    )
    return Index(offsets, sizes, file).take(~outside)


def report_subset(index_path: str, file: Stored, what: str) -> None:
    """An index may pick a subset on purpose, but it may as well be cut short or stale."""
    logging.getLogger("feedline").warning(
        "feedline: the index %s covers only part of %s: it leaves out %s. Unless you mean to read "
        "a subset, make it again or give no index.",
        *(index_path, file.name, what),
    )


def scanned(file: Stored, framing: scanning.Framing) -> Index:
    edges, _ = cache.cached_scan(
        file.path, framing.name, lambda: (scanning.scan(file.path, framing), "")
    )
    if edges[-1] < file.size:
        file = file.lacking(
            f"record {len(edges) - 1} of {file.name}, at byte {edges[-1]}, is not whole. "
            f"The file is cut short, damaged, or not a {framing.name} file"
        )
    return Index(edges[:-1], np.diff(edges), file)


def counted_lines(index_path: str) -> tuple[int, int, int] | None:
    """Return the count of an index's lines, and the two integers that start its last.

    This parses no other line, and gives None unless each of them ends with a digit.
    """
    text = storage.read_bytes(index_path).rstrip()
    codes = np.frombuffer(text, np.uint8)
    is_end = codes == ord("\n")
    breaks, is_crlf = np.count_nonzero(is_end), b"\r" in text
    last_codes, is_end = codes[: -1 - is_crlf], is_end[1 + is_crlf :]
    if np.count_nonzero(is_end & (last_codes >= ord("0"))) != breaks:
        return None
    if not (last := _TWO_INTEGERS.match(text, text.rfind(b"\n") + 1)):
        return None
    return int(breaks) + 1, int(last[1]), int(last[2])
