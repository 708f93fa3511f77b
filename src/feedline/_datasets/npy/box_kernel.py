"""Reads a box of an array from its file, a piece at a time.

It reads, where others would map the file, since a mapped file that shrinks kills the process.
"""

import os
from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    call,
    inline,
    load,
    shuffler,
    span_at,
    span_of,
    store,
)
from feedline._imaging.copying import region
from feedline._storage.file_kernels import FAILED, SYSTEM, open_file, read_exactly

JOB = record(
    system=SYSTEM,
    copy_region=np.int64,  # that kernel's address
    header=np.int64,  # the address of what the file started with when the box was chosen
    header_size=np.int64,
    file_size=np.int64,
    is_swapped=np.int64,
    box=region.JOB,  # with the file as its source, and its axes in the order that they are stored
    piece=region.JOB,  # room for the copy of one piece
)

BYTES_WORTH_A_READ = 1 << 13
"""A gap of up to this size is quicker to read than to pass over."""

_LARGEST_PIECE = 1 << 18  # it stays in cache until it has been copied
_VECTOR = 16
_FROM_END = os.SEEK_END
WORK = _LARGEST_PIECE + _VECTOR

_swap_2, _swap_4, _swap_8 = (
    shuffler(byte ^ size - 1 for byte in range(_VECTOR)) for size in (2, 4, 8)
)


class _Pieces(NamedTuple):
    """Each has all of the box on the axes after `axis`, and up to `most` steps along that one."""

    axis: int
    most: int
    step_size: int  # the bytes from the first element of one such step to the end of its last
    is_direct: bool  # whether a piece lies in the target just as it does in the file


@inline
def _pieces_of(box: Record) -> _Pieces:
    shape, reads = span_of(box.shape), span_of(box.source_strides)
    axis, size, is_direct = box.axes - 1, box.item_size, True
    while True:
        count = min(shape[axis], (_LARGEST_PIECE - size) // reads[axis] + 1)
        if reads[axis] - size > BYTES_WORTH_A_READ:
            count = 1
        if count > 1 and (reads[axis] != size or span_of(box.target_strides)[axis] != size):
            is_direct = False
        if count < shape[axis] or axis == 0:
            return _Pieces(axis, count, size, is_direct)
        axis, size = axis - 1, size + (count - 1) * reads[axis]


@inline
def _swap_bytes(data: Span, size: int, item_size: int) -> None:
    for place in range(0, size, _VECTOR):
        values = load(data, place, _VECTOR)
        if item_size == 2:
            store(data, place, _swap_2(values, values))
        elif item_size == 4:
            store(data, place, _swap_4(values, values))
        else:
            store(data, place, _swap_8(values, values))


@inline
def _copy_piece(job: Record, axis: int, count: int, start: int, work: Span, target: Span) -> None:
    box, piece = job.box, job.piece
    piece.axes, piece.item_size, piece.target_start = box.axes - axis, box.item_size, start
    for own in range(piece.axes):
        span_of(piece.shape)[own] = span_of(box.shape)[axis + own] if own else count
        span_of(piece.source_strides)[own] = span_of(box.source_strides)[axis + own]
        span_of(piece.target_strides)[own] = span_of(box.target_strides)[axis + own]
    call_kernel(job.copy_region, piece, work, target, work[:0])


@inline
def _read_pieces(job: Record, file: int, target: Span, work: Span) -> bool:
    box = job.box
    shape = span_of(box.shape)
    reads, writes = span_of(box.source_strides), span_of(box.target_strides)
    axis, most, step_size, is_direct = _pieces_of(box)
    is_direct, lines = is_direct and not job.is_swapped, 1
    for outer in range(axis):
        lines *= shape[outer]
    for line in range(lines):
        read, write, rest = box.source_start, box.target_start, line
        for outer in range(axis - 1, -1, -1):
            rest, index = rest // shape[outer], rest % shape[outer]
            read, write = read + index * reads[outer], write + index * writes[outer]
        for first in range(0, shape[axis], most):
            count, start = min(most, shape[axis] - first), write + first * writes[axis]
            size, to = (count - 1) * reads[axis] + step_size, target[start:] if is_direct else work
            if not read_exactly(job.system, file, read + first * reads[axis], to, size):
                return False
            if job.is_swapped:
                _swap_bytes(work, size, box.item_size)
            if not is_direct:
                _copy_piece(job, axis, count, start, work, target)
    return True


@inline
def _is_same_array(job: Record, file: int, work: Span) -> bool:
    header, differences = span_at(job.header, job.header_size), 0
    if call(job.system.seek, file, 0, _FROM_END) != job.file_size:
        return False
    if not read_exactly(job.system, file, 0, work, len(header)):
        return False
    for place in range(len(header)):
        differences |= header[place] ^ work[place]
    return differences == 0


@kernel(JOB)
def read_box(job: Record, path: Span, target: Span, work: Span) -> int:
    for axis in range(job.box.axes):
        if span_of(job.box.shape)[axis] <= 0:
            return DONE
    file = open_file(job.system, path)
    if file < 0:
        return FAILED
    is_read = _is_same_array(job, file, work) and _read_pieces(job, file, target, work)
    call(job.system.close, file)
    return DONE if is_read else FAILED
