"""Says where the records of a TFRecord file are. An index has an offset and a size for each."""

import functools
import warnings
from collections.abc import Sequence
from typing import BinaryIO

from feedline import _storage as storage
from feedline._datasets.records.indexes import (
    Index,
    checked,
    existing_indexes,
    read_columns,
    scanned,
)
from feedline._datasets.records.scanning import Framing
from feedline._datasets.tfrecord.parser import FRAME_SIZE
from feedline._runtime.threads import ThreadPool
from feedline._storage import cache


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


def read_index(path: str, index_path: str | None = None) -> Index:
    stored = cache.unpacked(path) if _is_compressed(path) else path
    if index_path is None:
        return scanned(stored, path, FRAMING)
    offsets, sizes = read_columns(index_path, (0, 1), "an offset and a size")
    return checked(Index(offsets, sizes, stored), path, index_path)


def read_indexes(
    paths: Sequence[str], index_paths: Sequence[str] | None, threads: ThreadPool
) -> list[Index]:
    found = existing_indexes(paths, index_paths)
    with warnings.catch_warnings(action="ignore"):  # NumPy's, of an empty index
        return storage.map_files(read_index, paths, found, threads=threads)


def index_text(path: str) -> bytes:
    index = read_index(path)
    return b"".join(b"%d %d\n" % line for line in zip(index.offsets, index.sizes, strict=True))
