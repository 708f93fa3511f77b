"""Says where the records of a TFRecord file are. An index has an offset and a size for each."""

import functools
from typing import BinaryIO

import numpy as np

from feedline import _storage as storage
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
from feedline._datasets.records.scanning import Framing
from feedline._datasets.records.shards import Indexer
from feedline._datasets.tfrecord.parser import FRAME_SIZE

ENDING = r"\.tfrec(ords?)?([-.]\d+(-of-\d+)?)?(\.gz)?$"


def _end_of(file: BinaryIO, offset: int) -> int:
    file.seek(offset)
    return offset + FRAME_SIZE + int.from_bytes(file.read(8), "little")


FRAMING = Framing("TFRecord", _end_of)


def _masked_crc32c(data: bytes) -> int:
    def step(crc: int, _: int) -> int:
        return crc >> 1 ^ (crc & 1) * 0x82F63B78

    start = int.from_bytes(data, "little") ^ 0xFFFFFFFF
    crc = functools.reduce(step, range(8 * len(data)), start) ^ 0xFFFFFFFF
    return (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF


def starts_a_record(head: bytes) -> bool:
    return _masked_crc32c(head[:8]).to_bytes(4, "little") == head[8:12]


def _is_compressed(path: str) -> bool:
    """A plain file's first length may look like a gzip or zlib header, but it has a checksum."""
    with storage.open_file(path) as file:
        head = file.read(12)
    is_zlib = head[:1] == b"\x78" and int.from_bytes(head[:2]) % 31 == 0
    return (is_zlib or head[:2] == b"\x1f\x8b") and not starts_a_record(head)


def _covered(index: Index) -> int:
    """Return how many bytes the records have. An index may repeat some."""
    return int(index.sizes[np.unique(index.offsets, return_index=True)[1]].sum())


def read_index(path: str, index_path: str | None = None) -> Index:
    file = Stored.open(path, _is_compressed(path))
    if index_path is None:
        return scanned(file, FRAMING)
    lines = index_lines(index_path)
    if (columns := columns_of(lines, (0, 1))) is None:
        raise bad_line(index_path, lines, "an offset and a size")
    index = fitted(Index(columns[0], columns[1], file), index_path)
    if not index.file.loss and (left := file.size - _covered(index)) > 0:
        report_subset(index_path, file, f"{left} of its {file.size} bytes")
    return index


def _count(path: str, index_path: str) -> int | None:
    """Trust an index whose last record ends the file. A compressed one's end is not known yet."""
    if not (found := counted_lines(index_path)):
        return None
    count, offset, size = found
    return count if offset + size == storage.status(path).size or _is_compressed(path) else None


INDEXER = Indexer(FRAMING.name, read_index, _count)


def index_text(path: str) -> bytes:
    index = read_index(path)
    require_whole(index.file)
    offsets, sizes = index.offsets.tolist(), index.sizes.tolist()
    return b"".join(b"%d %d\n" % line for line in zip(offsets, sizes, strict=True))
