"""Says where the records of a RecordIO file are. An index has a key and an offset for each."""

import struct
import warnings
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from feedline import _storage as storage
from feedline._datasets.recordio.parser import MAGIC
from feedline._datasets.records.indexes import (
    Index,
    checked,
    existing_indexes,
    read_columns,
    scanned,
)
from feedline._datasets.records.scanning import Framing, scan
from feedline._runtime.threads import ThreadPool

_FRAME, _IMAGE_HEADER = struct.Struct("<II"), struct.Struct("<IfQQ2f")


def _end_of(file: BinaryIO, offset: int) -> int:
    while True:
        file.seek(offset)
        magic, word = _FRAME.unpack(file.read(8).ljust(8))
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


def _offsets(index_path: str) -> np.ndarray:
    offsets = np.sort(read_columns(index_path, (1,), "a key and an offset")[0])
    return offsets[np.diff(offsets, prepend=offsets[:1] - 1) != 0]


def read_index(
    path: str, index_path: str | None = None, offsets: np.ndarray | None = None
) -> Index:
    if index_path is None:
        index = scanned(path, path, FRAMING)
    else:
        offsets = _offsets(index_path) if offsets is None else offsets
        end = storage.status(path).size
        if len(offsets) and 0 <= offsets[-1] < end:
            with storage.open_file(path) as file:
                last = _end_of(file, int(offsets[-1]))
            end = last if 0 < last < end else end  # a damaged record is reported when it is read
        index = checked(Index(offsets, np.diff(offsets, append=end), path), path, index_path)
    unwanted = _insightface_bookkeeping(path, index.offsets, index.sizes)
    return (
        Index(index.offsets[~unwanted], index.sizes[~unwanted], path) if unwanted.any() else index
    )


def read_indexes(
    paths: Sequence[str], index_paths: Sequence[str] | None, threads: ThreadPool
) -> list[Index]:
    """Take an index for each file, or one whose offsets run on through all of them."""
    with warnings.catch_warnings(action="ignore"):  # NumPy's, of an empty index
        if not index_paths or not len(index_paths) == 1 < len(paths):
            found = existing_indexes(paths, index_paths)
            return storage.map_files(read_index, paths, found, threads=threads)
        offsets = _offsets(joint := storage.named(index_paths[0]))
    starts = np.cumsum([0, *storage.map_files(lambda path: storage.status(path).size, paths[:-1])])
    parts = np.split(offsets, offsets.searchsorted(starts[1:]))
    parts = [part - start for part, start in zip(parts, starts, strict=True)]
    return storage.map_files(lambda path, part: read_index(path, joint, part), paths, parts)


def index_text(path: str) -> bytes:
    offsets = scan(path, FRAMING, path)[:-1].tolist()
    return b"".join(b"%d\t%d\n" % line for line in enumerate(offsets))
