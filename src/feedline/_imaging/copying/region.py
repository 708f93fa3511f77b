"""Copies a box of items between strided views. A source stride of zero makes it a fill."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    copy,
    inline,
    reinterpret,
    span_at,
    span_of,
    splat,
    store,
)

MAX_AXES = 8

_SHORT_LINE = 8  # items, which do not repay a loop's set-up
_FILL_BLOCK = 4096  # bytes, which stay in the nearest cache
_WORDS, _VECTOR = LANES // 2, 4 * LANES  # in a vector; and its bytes

JOB = record(
    axes=np.int64,
    item_size=np.int64,
    source_start=np.int64,  # in bytes, as are the strides
    target_start=np.int64,
    shape=(np.int64, MAX_AXES),
    source_strides=(np.int64, MAX_AXES),
    target_strides=(np.int64, MAX_AXES),
)


class Line(NamedTuple):
    """Evenly spaced items in a span. The step may be negative."""

    data: Span
    start: int
    step: int


class Axis(NamedTuple):
    extent: int
    read: int
    write: int


@inline
def _copy_item(source: Line, target: Line, item: int, size: int) -> None:
    read, write = source.start + item * source.step, target.start + item * target.step
    copy(target.data[write:], source.data[read:], size)


@inline
def _copy_items(source: Line, target: Line, count: int, size: int) -> None:
    for item in range(0, count - 3, 4):
        _copy_item(source, target, item, size)
        _copy_item(source, target, item + 1, size)
        _copy_item(source, target, item + 2, size)
        _copy_item(source, target, item + 3, size)
    for item in range(count & ~3, count):
        _copy_item(source, target, item, size)


@inline
def _fill(source: Span, target: Span, count: int, size: int) -> None:
    """Repeat an item: as words if it fits them evenly, or else by copying what has been written."""
    done, block, total = size, size, count * size
    if 8 % size == 0 and total >= _VECTOR:
        word = 0
        for byte in range(8):
            word |= source[byte & size - 1] << 8 * byte
        vector = reinterpret(splat(word, np.int64, _WORDS), np.uint8)
        for at in range(0, total - _VECTOR, _VECTOR):
            store(target, at, vector)
        store(target, total - _VECTOR, vector)
        return
    copy(target, source, size)
    while done < total:
        copy(target[done:], target, min(block, total - done))
        done += block
        if block < _FILL_BLOCK:
            block = done


@inline
def _copy_line(source: Line, target: Line, count: int, size: int) -> None:
    if source.step == 0 and target.step == size and count > 4 * _SHORT_LINE:
        _fill(source.data[source.start :], target.data[target.start :], count, size)
    # With a constant size, a copy is a load and a store instead of a call.
    elif size == 1:
        _copy_items(source, target, count, 1)
    elif size == 2:
        _copy_items(source, target, count, 2)
    elif size == 3:
        _copy_items(source, target, count, 3)
    elif size == 4:
        _copy_items(source, target, count, 4)
    elif size == 8:
        _copy_items(source, target, count, 8)
    elif size == 12:
        _copy_items(source, target, count, 12)
    else:
        _copy_items(source, target, count, size)


@inline
def _axis(job: Record, axis: int) -> Axis:
    if axis < 0:
        return Axis(1, 0, 0)
    reads, writes = span_of(job.source_strides), span_of(job.target_strides)
    return Axis(span_of(job.shape)[axis], reads[axis], writes[axis])


@inline
def _merge_axes(job: Record) -> None:
    """Join neighbouring axes that both views walk as one. A contiguous last one joins the item."""
    shape = span_of(job.shape)
    reads, writes = span_of(job.source_strides), span_of(job.target_strides)
    kept = 0
    for axis in range(job.axes):
        count, read, write = shape[axis], reads[axis], writes[axis]
        if count == 1:
            continue
        if kept and reads[kept - 1] == read * count and writes[kept - 1] == write * count:
            kept, count = kept - 1, count * shape[kept - 1]
        shape[kept], reads[kept], writes[kept] = count, read, write
        kept += 1
    if kept and reads[kept - 1] == job.item_size and writes[kept - 1] == job.item_size:
        kept, job.item_size = kept - 1, job.item_size * shape[kept - 1]
    job.axes = kept


@inline
def _copy_plane(
    source: Line, target: Line, rows: int, columns: Axis, block: int, size: int
) -> None:
    """Copy `block` columns of every row, and then the next columns."""
    first = 0
    while first < columns.extent:
        read, write = source.start + first * columns.read, target.start + first * columns.write
        for row in range(rows):
            _copy_line(
                Line(source.data, read + row * source.step, columns.read),
                Line(target.data, write + row * target.step, columns.write),
                min(block, columns.extent - first),
                size,
            )
        first += block


@kernel(JOB)
def copy_region(job: Record, source: Span, target: Span, _work: Span) -> int:
    for number in range(job.axes):
        if _axis(job, number).extent <= 0:
            return DONE
    _merge_axes(job)
    columns, rows = _axis(job, job.axes - 1), _axis(job, job.axes - 2)
    block, planes = columns.extent, 1
    if columns.extent < _SHORT_LINE and rows.extent > columns.extent:
        columns, rows, block = rows, columns, 1024
    elif abs(columns.read) > abs(rows.read) > 0:  # a transposition, whose rows share cache lines
        block = 64 if abs(columns.read) > 64 else 2048
    for number in range(job.axes - 2):
        planes *= _axis(job, number).extent

    for plane in range(planes):
        read, write, rest = job.source_start, job.target_start, plane
        for number in range(job.axes - 3, -1, -1):
            axis = _axis(job, number)
            rest, index = (rest // axis.extent, rest % axis.extent) if number else (0, rest)
            read, write = read + index * axis.read, write + index * axis.write
        lines = Line(source, read, rows.read), Line(target, write, rows.write)
        _copy_plane(lines[0], lines[1], rows.extent, columns, block, job.item_size)
    return DONE


@kernel(record(pitch=np.int64, buffer=np.int64, item_size=np.int64))
def copy_to_rows(job: Record, source: Span, target: Span, _work: Span) -> int:
    """Copy each sample to the start of its row. The source has their offsets, then volumes."""
    tables = reinterpret(source, np.int64)
    count = len(tables) // 2
    for row in range(count):
        size = tables[count + row] * job.item_size
        copy(target[row * job.pitch :], span_at(job.buffer + tables[row], size), size)
    return DONE
