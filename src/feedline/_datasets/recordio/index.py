"""Says where the records of a RecordIO file are. An index has a key and an offset for each."""

import itertools
import re
import struct
import sys
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.reader import Loss
from feedline._datasets.recordio.parser import MAGIC
from feedline._datasets.records.census import open_dataset
from feedline._datasets.records.held import Held
from feedline._datasets.records.indexes import (
    Index,
    Stored,
    bad_line,
    columns_of,
    counted_lines,
    fitted,
    index_lines,
    report_subset,
    require_whole,
    scanned,
)
from feedline._datasets.records.naming import Names
from feedline._datasets.records.scanning import Framing
from feedline._datasets.records.shards import Indexer
from feedline._operators.context import Context

ENDING = r"\.rec$"

_FRAME, _IMAGE_HEADER = struct.Struct("<II"), struct.Struct("<IfQQ2f")
_WORD_AS_KEY = re.compile(r"^[^#\s]\S*(?=\t\d+\s*$)")  # MXNet allows those


def _end_of(file: BinaryIO, offset: int) -> int:
    while True:
        file.seek(offset)
        if len(frame := file.read(_FRAME.size)) < _FRAME.size:
            return offset + _FRAME.size  # past the end of the file
        magic, word = _FRAME.unpack(frame)
        if magic != MAGIC:
            return -1
        offset += 8 + ((word & 0x1FFFFFFF) + 3 & ~3)
        if word >> 29 in (0, 3):  # a whole record, or the last part of one
            return offset


FRAMING = Framing("RecordIO", _end_of)


def _insightface_bookkeeping(path: str, offsets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return which records are not samples, but insightface's header and ranges of identities.

    Those have two labels and no payload. The header has id 0, and its first label counts the
    images.
    """
    found = sizes == _FRAME.size + _IMAGE_HEADER.size
    counts = []
    with storage.open_file(path) as file:
        for number in np.flatnonzero(found).tolist() if not found.all() else ():
            file.seek(offsets[number] + _FRAME.size)
            labels, _, key, _, first, _ = _IMAGE_HEADER.unpack(file.read(_IMAGE_HEADER.size))
            found[number] = labels == 2
            counts += [first] * (labels == 2 and key == 0)
    return found & (np.float32(len(found) - found.sum() + 1) in counts)


class Listing(NamedTuple):
    """What an index says of a file."""

    path: str  # of the index
    offsets: np.ndarray  # ascending
    keys: np.ndarray

    def within(self, start: int, stop: int) -> "Listing":
        first, end = self.offsets.searchsorted([start, stop])
        return Listing(self.path, self.offsets[first:end] - start, self.keys[first:end])


def _read_listing(path: str) -> Listing:
    lines = index_lines(path)
    if (columns := columns_of(lines, (0, 1))) is None:
        lines = [_WORD_AS_KEY.sub("0", line) for line in lines]
        if (columns := columns_of(lines, (0, 1))) is None:
            raise bad_line(path, lines, "a key and an offset")
    offsets, firsts = np.unique(columns[1], return_index=True)
    if len(offsets) and offsets[0] < 0:
        raise PipelineError(f"{path} puts a record at byte {offsets[0]}.")
    return Listing(path, offsets, columns[0][firsts])


def _first_left_out(file: BinaryIO, size: int, listing: Listing, end: int) -> int | None:
    """Return the offset of a record that is not listed, if the likeliest places have one.

    An index has no sizes, so a gap shows only in the file. The reader notices any other.
    """
    offsets = listing.offsets
    if not len(offsets) or offsets[0]:
        return 0 if size else None
    suspects = (
        [np.diff(offsets).argmax(), (np.diff(listing.keys) != 1).argmax()]
        if len(offsets) > 1
        else []
    )
    gaps = [(_end_of(file, int(offsets[place])), offsets[place + 1]) for place in set(suspects)]
    found = (at for at, stop in sorted([*gaps, (end, size)]) if 0 < at < stop)
    return next((at for at in found if _end_of(file, at) > 0), None)


def _listed(stored: Stored, listing: Listing) -> tuple[Index, int | None]:
    """Return the records that are listed, and the offset of one that is not."""
    offsets, size = listing.offsets, stored.size
    count = int(offsets.searchsorted(size - _FRAME.size, "right"))  # whose frames are there
    ends = np.append(offsets[1:], max(size, offsets.max(initial=0) + _FRAME.size))[: len(offsets)]
    with storage.open_file(stored.path) as file:
        # A damaged record is reported when it is read.
        if count and (end := _end_of(file, int(offsets[count - 1]))) > 0:
            ends[count - 1] = end
        index = fitted(Index(offsets, ends - offsets, stored), listing.path)
        if index.file.loss:
            return index, None
        return index, _first_left_out(file, size, listing, int(ends[-1]) if count else 0)


def _samples(index: Index) -> Index:
    unwanted = _insightface_bookkeeping(index.file.path, index.offsets, index.sizes)
    return index.take(~unwanted) if unwanted.any() else index


def _records(index: Index, left_out: int | None, index_path: str) -> Index:
    """The `details` have the path of the index, for as long as it may prove to be a subset."""
    if left_out is not None:
        report_subset(index_path, index.file, f"the record at byte {left_out}, and perhaps more")
    return _samples(index)._replace(details=[index_path] if left_out is None else None)


def read_index(path: str, index_path: str | None = None) -> Index:
    file = Stored.open(path)
    if index_path is None:
        return _samples(scanned(file, FRAMING))
    return _records(*_listed(file, _read_listing(index_path)), index_path)


def _starts_well(index: Index) -> bool:
    with storage.open_file(index.file.path) as file:
        return all(_end_of(file, offset) > 0 for offset in index.offsets[:1].tolist())


def _after_a_cut(files: Sequence[Stored], listing: Listing) -> list[Index] | None:
    """A cut moves all the later files under a joint index, so only scans can find their records.

    Return None if those would add records that the index leaves out.
    """
    indexes = storage.map_files(
        lambda _, file: scanned(file, FRAMING), [f.path for f in files], files
    )
    if (lost := len(listing.offsets) - sum(len(index.offsets) for index in indexes)) < 0:
        return None
    if lost and not any(index.file.loss for index in indexes):
        names = ", ".join(file.name for file in files)
        cause = f"{listing.path} has {lost} more records than {names}, of which one is cut short"
        file = indexes[0].file._replace(loss=Loss(listing.path, cause))
        indexes[0] = indexes[0]._replace(file=file)
    return list(map(_samples, indexes))


def _read_joint_index(paths: Sequence[str], index_path: str, skips: bool) -> list[Index]:
    listing, files = _read_listing(index_path), storage.map_files(Stored.open, paths)
    starts = np.cumsum([0, *(file.size for file in files[:-1])]).tolist()
    parts = [listing.within(*span) for span in itertools.pairwise([*starts, sys.maxsize])]
    found = storage.map_files(lambda _, file, part: _listed(file, part), paths, files, parts)
    if skips and any(index.file.loss or not _starts_well(index) for index, _ in found):
        if (records := _after_a_cut(files, listing)) is not None:
            return records
        for index, _ in found[:-1]:
            require_whole(index.file)
    return [_records(index, left_out, index_path) for index, left_out in found]


def _count(path: str, index_path: str) -> int | None:
    """Trust an index whose last record ends the file, and is no bookkeeping."""
    if not (found := counted_lines(index_path)):
        return None
    count, _, offset = found
    size = storage.status(path).size
    if not _FRAME.size + _IMAGE_HEADER.size != size - offset > 0:
        return None
    with storage.open_file(path) as file:
        return count if _end_of(file, offset) == size else None


INDEXER = Indexer(FRAMING.name, read_index, _count)


def open_files(paths: Sequence[str], index_paths: Sequence[str] | None, context: Context) -> Held:
    """Take an index for each file, or one whose offsets run on through all of them."""
    names = Names(paths, index_paths, ENDING)
    if names.has_one_index_for_all:
        return Held.of(_read_joint_index(names.paths, names.indexes[0], context.skips_errors))
    return open_dataset(names, INDEXER, context)


def index_text(path: str) -> bytes:
    index = scanned(Stored.open(path), FRAMING)
    require_whole(index.file)
    return b"".join(b"%d\t%d\n" % line for line in enumerate(index.offsets.tolist()))
