"""Finds where the records of RecordIO and TFRecord files end, from the lengths that start them."""

import array
import functools
import struct
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._storage.cache import progress_bar

RECORDIO_MAGIC = 0xCED7230A
_RECORDIO_FRAME, _IMAGE_HEADER = struct.Struct("<II"), struct.Struct("<IfQQ2f")
_TFRECORD_FRAMING = 16  # the length and two checksums
_RECORDS_PER_UPDATE = 4096


class Framing(NamedTuple):
    name: str
    end_of: Callable[[BinaryIO, int], int]  # for a record at an offset; -1 if there is none


def _end_of_tfrecord(file: BinaryIO, offset: int) -> int:
    file.seek(offset)
    return offset + _TFRECORD_FRAMING + int.from_bytes(file.read(8), "little")


def _end_of_recordio(file: BinaryIO, offset: int) -> int:
    while True:
        file.seek(offset)
        magic, word = _RECORDIO_FRAME.unpack(file.read(8).ljust(8))
        if magic != RECORDIO_MAGIC:
            return -1
        offset += 8 + ((word & 0x1FFFFFFF) + 3 & ~3)
        if word >> 29 in (0, 3):  # a whole record, or the last part of one
            return offset


TFRECORD, RECORDIO = Framing("TFRecord", _end_of_tfrecord), Framing("RecordIO", _end_of_recordio)


def scan(path: str, framing: Framing, shown_as: str) -> np.ndarray:
    """Return the offset of each record, and then the file's size."""
    edges, end, size = array.array("q", [0]), 0, storage.status(path).size
    with storage.open_file(path) as file, progress_bar("indexing", path) as bar:
        while end < size:
            end = framing.end_of(file, end)
            if not 0 < end <= size:
                raise PipelineError(
                    f"record {len(edges) - 1} of {shown_as}, at byte {edges[-1]}, is not whole. "
                    f"The file is cut short, damaged, or not a {framing.name} file."
                )
            edges.append(end)
            if len(edges) % _RECORDS_PER_UPDATE == 0:
                bar.update(end - bar.n)
    return np.frombuffer(edges, np.int64)


def masked_crc32c(data: bytes) -> int:
    def step(crc: int, _: int) -> int:
        return crc >> 1 ^ (crc & 1) * 0x82F63B78

    start = int.from_bytes(data, "little") ^ 0xFFFFFFFF
    crc = functools.reduce(step, range(8 * len(data)), start) ^ 0xFFFFFFFF
    return (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF


def is_compressed_tfrecord(path: str) -> bool:
    """A plain file's first length may look like a gzip or zlib header, but it has a checksum."""
    with storage.open_file(path) as file:
        head = file.read(12)
    is_zlib = head[:1] == b"\x78" and int.from_bytes(head[:2]) % 31 == 0
    has_checksum = masked_crc32c(head[:8]).to_bytes(4, "little") == head[8:]
    return (is_zlib or head[:2] == b"\x1f\x8b") and not has_checksum


def insightface_bookkeeping(path: str, offsets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return which records are not samples, but insightface's header and ranges of identities.

    Those have two labels and no payload. The header has id 0, and its first label counts the
    images.
    """
    found = sizes == _RECORDIO_FRAME.size + _IMAGE_HEADER.size
    counts = []
    with storage.open_file(path) as file:
        for number in np.flatnonzero(found).tolist() if not found.all() else ():
            file.seek(offsets[number] + _RECORDIO_FRAME.size)
            labels, _, key, _, first, _ = _IMAGE_HEADER.unpack(file.read(_IMAGE_HEADER.size))
            found[number] = labels == 2
            counts += [first] * (labels == 2 and key == 0)
    return found & (np.float32(len(found) - found.sum() + 1) in counts)
