"""Reads files through the C library, so that a batch of them costs no Python calls."""

import ctypes
import functools
import os
import sys

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record, round_up
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    atomic_add,
    call,
    inline,
    reinterpret,
    span_at,
    span_of,
)
from feedline._storage.stamps import STAMP_SIZE, STATUS_WORDS

SYSTEM = record(
    open=np.int64,
    seek=np.int64,
    read=np.int64,
    close=np.int64,
    read_at=np.int64,  # this and the next are zero where the system lacks them
    advise=np.int64,
    flags=np.int64,
)

WHOLE_FILE = record(
    system=SYSTEM,
    used=np.int64,  # the address of a count of the target's bytes taken, shared by the batch
    largest=np.int64,
    start=np.int64,  # set by the kernel
    size=np.int64,
)

FILE_START = record(
    system=SYSTEM,
    wanted=np.int64,  # of a file that does not fit the target
    size=np.int64,  # of the file, set by the kernel
)

RANGE = record(
    offset=np.int64,
    size=np.int64,
    address=np.int64,  # to read to
    read_ahead_offset=np.int64,  # a part of the file that will be wanted soon
    read_ahead_size=np.int64,
)

STATUS_CALL = record(function=np.int64, version=np.int64, words=(np.int64, STAMP_SIZE))

RANGES = record(
    system=SYSTEM,
    ranges=np.int64,
    count=np.int64,
    status_call=STATUS_CALL,  # as `stamps` gives it, or zeros to compare no stamp
    stamp=(np.int64, STAMP_SIZE),  # that the file must have once the ranges are read
    done=np.int64,
    status=(np.int64, STATUS_WORDS),  # room for a `struct stat`
)

FAILED, NO_ROOM = 1, 2

_LARGEST_READ = 1 << 30
_FROM_START, _FROM_END = os.SEEK_SET, os.SEEK_END
WILL_NEED = getattr(os, "POSIX_FADV_WILLNEED", 0)
_RANGE_SIZE = RANGE.itemsize


@functools.cache
def system_calls() -> tuple[int, ...]:
    """Return the fields of SYSTEM for this platform."""
    if sys.platform == "win32":
        library, names = ctypes.CDLL("ucrtbase"), ["_wopen", "_lseeki64", "_read", "_close"]
        flags = os.O_RDONLY | os.O_BINARY | os.O_NOINHERIT
    else:
        library, names = ctypes.CDLL(None), ["open", "lseek", "read", "close"]
        flags = os.O_RDONLY | os.O_CLOEXEC
    functions = [getattr(library, name, 0) for name in (*names, "pread", "posix_fadvise")]
    return *(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions), flags


def encode_path(path: str) -> bytes:
    """Return a path as the C library takes it."""
    if sys.platform == "win32":
        return f"{path}\0".encode("utf-16-le", "surrogatepass")
    return os.fsencode(path) + b"\0"


def decode_path(encoded: bytes) -> str:
    if sys.platform == "win32":
        return encoded.decode("utf-16-le", "surrogatepass")[:-1]
    return os.fsdecode(encoded[:-1])


@inline
def open_file(system: Record, path: Span) -> int:
    """Return a file descriptor, or a negative number."""
    return call(system.open, address_of(path), system.flags) << 32 >> 32  # the result is a C int


@inline
def size_of(system: Record, file: int) -> int:
    return call(system.seek, file, 0, _FROM_END)


@inline
def read_exactly(system: Record, file: int, offset: int, target: Span, size: int) -> bool:
    if not system.read_at and call(system.seek, file, offset, _FROM_START) != offset:
        return False
    rest = target[:size]
    while len(rest):
        wanted, position = min(len(rest), _LARGEST_READ), offset + size - len(rest)
        if system.read_at:
            count = np.int32(call(system.read_at, file, address_of(rest), wanted, position))
        else:
            count = np.int32(call(system.read, file, address_of(rest), wanted))
        if count <= 0:
            return False
        rest = rest[count:]
    return True


@kernel(WHOLE_FILE)
def read_whole_file(job: Record, path: Span, target: Span, _work: Span) -> int:
    """Read a file into the next free part of the target, as its size is not known beforehand."""
    system, status = job.system, FAILED
    file = open_file(system, path)
    if file < 0:
        return FAILED
    job.size = size_of(system, file)
    if 0 <= job.size <= job.largest:
        job.start = atomic_add(
            reinterpret(span_at(job.used, 8), np.int64), 0, round_up(job.size, 64)
        )
        if job.start + job.size > len(target):
            status = NO_ROOM
        elif read_exactly(system, file, 0, target[job.start :], job.size):
            status = DONE
    call(system.close, file)
    return status


@kernel(FILE_START)
def read_start(job: Record, path: Span, target: Span, _work: Span) -> int:
    """Read all of a file that fits the target, and the first bytes of any other."""
    file = open_file(job.system, path)
    if file < 0:
        return FAILED
    job.size = size_of(job.system, file)
    size = job.size if job.size <= len(target) else job.wanted
    is_read = size >= 0 and read_exactly(job.system, file, 0, target, size)
    call(job.system.close, file)
    return DONE if is_read else FAILED


@inline
def _is_unchanged(job: Record, file: int) -> bool:
    how, stamp, status = job.status_call, span_of(job.stamp), span_of(job.status)
    if how.version < 0:
        failure = np.int32(call(how.function, file, address_of(status)))
    else:
        failure = np.int32(call(how.function, how.version, file, address_of(status)))
    words, differences = span_of(how.words), 0
    for part in range(STAMP_SIZE):
        differences |= status[words[part]] ^ stamp[part]
    return failure == 0 and differences == 0


@kernel(RANGES)
def read_ranges(job: Record, path: Span, _target: Span, _work: Span) -> int:
    """Read several parts of one file."""
    system, status = job.system, DONE
    ranges = reinterpret(span_at(job.ranges, job.count * _RANGE_SIZE), RANGE)
    file = open_file(system, path)
    if file < 0:
        return FAILED
    for number in range(len(ranges)):
        part = ranges[number]
        if system.advise and part.read_ahead_size:
            call(system.advise, file, part.read_ahead_offset, part.read_ahead_size, WILL_NEED)
    for number in range(len(ranges)):
        part = ranges[number]
        if not read_exactly(system, file, part.offset, span_at(part.address, part.size), part.size):
            job.done, status = number, FAILED
            break
    if status == DONE and job.status_call.function and not _is_unchanged(job, file):
        job.done, status = 0, FAILED
    call(system.close, file)
    return status
