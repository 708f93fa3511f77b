"""Leaves large values, such as images, where they lie in a Parquet file's pages.

pyarrow would copy each into an array that it keeps growing, which costs a tenth as much as the rest
of a training pipeline. Only the usual pages are taken. Others, nulls and damage are left to it.
Pages that are not compressed, as `datasets` writes them, stay in the file until a batch is read.
"""

import functools
import itertools
import operator
import os
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.buffers import address_of
from feedline._datasets.tables import thrift
from feedline._datasets.tables.columns import ADDRESS, IN_FILE, SHAPE, STATE, Cells
from feedline._datasets.tables.library import pyarrow
from feedline._datasets.tables.page_kernel import find_values
from feedline._runtime.launch import run_kernel
from feedline._runtime.threads import ThreadPool
from feedline._storage.file_kernels import system_calls
from feedline._storage.stamps import Stamp

LARGE_VALUE = 1 << 11  # bytes on average
_LARGEST_HEADER, _LARGEST_FOOTER = 1 << 14, 1 << 20
_FINDS_IN_FILES = os.name == "posix"  # elsewhere, pyarrow's descriptor may be another C library's
_NOTHING = np.zeros(0, np.uint8)
_NO_THREADS, _LONG = ThreadPool(1), np.array([10**6])  # it may wait for a disk, so without the GIL

# The numbers in parquet.thrift.
_CODECS = {0: None, 1: "snappy", 2: "gzip", 4: "brotli", 6: "zstd", 7: "lz4_raw"}
_KIND, _PLAIN_SIZE, _STORED_SIZE, _CHECKSUM = 1, 2, 3, 4
_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
_DETAILS = {_DATA: 5, _DICTIONARY: 7, _DATA_V2: 8}
_PLAIN, _PLAIN_DICTIONARY, _RUNS, _RUNS_DICTIONARY = 0, 2, 3, 8


class _Chunk(NamedTuple):
    """One column of one group."""

    codec: int
    values: int
    plain_size: int
    stored_size: int
    start: int


def _require(is_usual: object) -> None:
    if not is_usual:
        raise ValueError("the page is not of the usual kind")


def _chunk_of(fields: dict[int, Any]) -> _Chunk:
    start = min(fields.get(11) or fields[9], fields[9])  # of the dictionary, if there is one
    return _Chunk(fields[4], fields[5], fields[6], fields[7], start)


@functools.lru_cache(64)
def _chunks(path: str, _version: object) -> list[list[_Chunk]]:
    """Read the footer again. pyarrow aborts the process if it is asked about a damaged chunk."""
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        size = int.from_bytes(file.read(4), "little")
        _require(size <= _LARGEST_FOOTER)
        file.seek(-8 - size, os.SEEK_END)
        groups = thrift.structure(iter(file.read(size)))[4]
    return [[_chunk_of(column[3]) for column in group[1]] for group in groups]


def _unpacked(data: np.ndarray, bits: int, count: int) -> np.ndarray:
    """Decode numbers that are stored as runs of one value, and runs packed in groups of eight."""
    _require(bits <= 32)
    rest, runs, left = iter(data.tobytes()), [], count
    while left > 0:
        length, is_packed = divmod(thrift.varint(rest), 2)
        size = length * bits if is_packed else -(-bits // 8)
        stored = bytes(itertools.islice(rest, min(size, len(data))))
        _require(length and len(stored) == size)
        if is_packed and bits:
            digits = np.unpackbits(np.frombuffer(stored, np.uint8), bitorder="little")
            runs.append(digits.reshape(-1, bits) @ (1 << np.arange(bits)))
        else:
            runs.append(
                np.full(min(length << 3 * is_packed, left), int.from_bytes(stored, "little"))
            )
        left -= len(runs[-1])
    return np.concatenate(runs)[:count]


class _Body(NamedTuple):
    data: np.ndarray  # only its start, if it is left in the file
    left_at: range | None = None

    def after(self, count: int) -> "_Body":
        return _Body(self.data[count:], self.left_at and self.left_at[count:])


def _stays_in_file(header: dict[int, Any], chunk: _Chunk) -> bool:
    kind = header[_KIND]
    is_plain = kind != _DICTIONARY and _encoding(header) == _PLAIN
    return is_plain and not chunk.codec and _CHECKSUM not in header and _FINDS_IN_FILES


def _encoding(header: dict[int, Any]) -> int:
    return header[_DETAILS[header[_KIND]]][4 if header[_KIND] == _DATA_V2 else 2]


def _stored_pages(file: Any, chunk: _Chunk) -> Iterator[tuple[dict[int, Any], _Body]]:
    at, end = chunk.start, chunk.start + chunk.stored_size
    _require(at > 0 and end <= file.size())
    while at < end:
        head = file.read_at(min(_LARGEST_HEADER, end - at), at)
        header = thrift.structure(rest := iter(head))
        at += len(head) - operator.length_hint(rest)
        _require(0 <= header[_STORED_SIZE] <= end - at)
        _require(0 <= header[_PLAIN_SIZE] <= chunk.plain_size)
        place = range(at, at := at + header[_STORED_SIZE])
        if _stays_in_file(header, chunk):
            start = np.frombuffer(head, np.uint8)[len(head) - operator.length_hint(rest) :]
            yield header, _Body(start[: len(place)], place)
            continue
        file.seek(place.start)
        body = np.frombuffer(file.read_buffer(len(place)), np.uint8)
        _require(_CHECKSUM not in header or zlib.crc32(body.data) == header[_CHECKSUM] % 2**32)
        yield header, _Body(body)


def _pages(file: Any, leaf: Any, chunk: _Chunk) -> Iterator[tuple[int | None, int, _Body]]:
    """Yield each page's encoding, which is None for a dictionary, its count and its values."""
    codec = (name := _CODECS[chunk.codec]) and pyarrow().Codec(name)
    for header, body in _stored_pages(file, chunk):
        kind, size = header[_KIND], header[_PLAIN_SIZE]
        details = header[_DETAILS[kind]]
        count, encoding = details[1], _encoding(header)
        _require(0 < count <= chunk.values)
        if kind == _DATA_V2:  # it counts its nulls, and its levels are never compressed
            _require(not details[2] and not details[6] and 0 <= details[5] <= size)
            body, size = body.after(details[5]), size - details[5]
        if codec and (kind != _DATA_V2 or details.get(7, True)):
            body = _Body(np.frombuffer(codec.decompress(body.data, size), np.uint8))
        if kind == _DATA and (defined := leaf.max_definition_level):
            end = 4 + int.from_bytes(body.data[:4].tobytes(), "little")
            _require(details[3] == _RUNS)
            _require((_unpacked(body.data[4:end], defined.bit_length(), count) == defined).all())
            body = body.after(end)
        _require(kind != _DICTIONARY or encoding in (_PLAIN, _PLAIN_DICTIONARY))
        yield None if kind == _DICTIONARY else encoding, count, body


def _values_in(body: _Body, count: int, file: Any) -> np.ndarray:
    table, place = np.zeros((count, SHAPE + 1), np.int64), body.left_at
    if place is None:
        job = -1, address_of(body.data), len(body.data)
    else:
        job = file.fileno(), place.start, len(place)
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(*job, os.POSIX_FADV_WILLNEED)
    jobs = np.array([(system_calls(), *job)], find_values.job)
    extent = np.array([[address_of(table), table.nbytes]])
    _require(not run_kernel(_NO_THREADS, find_values.address(), jobs, _LONG, extent)[0])
    if place is not None:
        table[:, STATE] = IN_FILE
        table[:, ADDRESS] += place.start
    return table


def cells_in(
    file: Any, path: str, version: Stamp, group: int, place: int, leaf: Any
) -> Iterator[Cells]:
    """Yield a group's values in the leaf at a place. An error means that pyarrow must take over."""
    chunk = _chunks(path, version)[group][place]
    _require(leaf.physical_type == "BYTE_ARRAY" and not leaf.max_repetition_level)
    _require(chunk.plain_size >= LARGE_VALUE * chunk.values)
    dictionary = _NOTHING
    entries = np.zeros((0, SHAPE + 1), np.int64)
    picked = []
    for encoding, count, body in _pages(file, leaf, chunk):
        data = body.data
        if encoding in (_PLAIN_DICTIONARY, _RUNS_DICTIONARY):
            picked.append(entries[_unpacked(data[1:], int(data[0]), count)])
            continue
        if picked:
            yield Cells(dictionary, np.concatenate(picked))
            picked = []
        if encoding is None:
            dictionary, entries = data, _values_in(body, count, file)
        elif body.left_at is not None:
            yield Cells(_NOTHING, _values_in(body, count, file), left_in=(path, version))
        else:
            _require(encoding == _PLAIN)
            yield Cells(data, _values_in(body, count, file))
    if picked:
        yield Cells(dictionary, np.concatenate(picked))
