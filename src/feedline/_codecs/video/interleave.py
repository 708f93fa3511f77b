"""Makes a window of interleaved pixels, in any orientation, from three planes of a frame."""

import struct

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    convert,
    copy,
    inline,
    load,
    multiply_add,
    reinterpret,
    round_to_even,
    shuffler,
    span_at,
    span_of,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.pair_shuffles import alternate

JOB = record(
    addresses=(np.int64, 3),
    pitches=(np.int64, 3),
    halved_down=np.int64,  # 1 if the last two planes have half the rows, or else 0
    halved_across=np.int64,
    target_start=np.int64,
    matrix=(np.float32, 12),  # for each output channel, a weight for each plane and an offset
    picture_height=np.int64,
    picture_width=np.int64,
    top=np.int64,
    left=np.int64,
    height=np.int64,
    width=np.int64,
    row_stride=np.int64,  # from one stored row to the next; either stride may be negative
    column_stride=np.int64,
)

FRAME_FIELDS = struct.Struct("9q48s")
"""The fields at the start of a job, which are set anew for each frame."""

_STRIP = 16  # rows that are turned together, so that each line of the target is visited once
_drop_fourth_bytes = shuffler(byte for byte in range(4 * LANES) if byte % 4 < 3)


@inline
def _room(width: int) -> int:
    """Return the pixels in a row of work memory: the window's, a margin and a vector's slack."""
    return round_up(width + 4 * LANES, 64)


def work_size(width: int) -> int:
    return (11 + 3 * _STRIP) * _room(width)


@inline
def _stage(job: Record, plane: int, row: int, first: int, count: int, size: int, to: Span) -> None:
    """Copy part of a row that is `size` long. It may stick out by one, and repeats the edge."""
    line = span_at(span_of(job.addresses)[plane] + row * span_of(job.pitches)[plane], size)
    low, high = max(first, 0), min(first + count, size)
    to[0], to[count - 1] = line[0], line[size - 1]
    copy(to[low - first :], line[low:], high - low)


@inline
def _floats(row: Span, x: int) -> Vector:
    return convert(load(row, x, LANES), np.float32)


@inline
def _between(near: Span, far: Span, x: int) -> Vector:
    return multiply_add(_floats(near, x), 0.75, _floats(far, x) * 0.25)


@subroutine
def _chroma_row(
    job: Record, plane: int, y: int, left: int, width: int, near: Span, far: Span, row: Span
) -> None:
    """Interpolate linearly, with each stored sample at the centre of the pixels that share it."""
    down, across = job.halved_down, job.halved_across
    rows, size = (job.picture_height + down) >> down, (job.picture_width + across) >> across
    other = min(max((y >> down) + down * (2 * (y & 1) - 1), 0), rows - 1)
    count = (width + across) >> across
    _stage(job, plane, y >> down, (left >> across) - 1, count + 2, size, near)
    _stage(job, plane, other, (left >> across) - 1, count + 2, size, far)
    for x in range(0, count, LANES):
        centre = _between(near, far, x + 1)
        if across:
            even = multiply_add(_between(near, far, x), 0.25, centre * 0.75)
            odd = multiply_add(_between(near, far, x + 2), 0.25, centre * 0.75)
            store(row, 2 * x, alternate(even, odd))
        else:
            store(row, x, centre)


@inline
def _channel(weights: Span, first: Vector, second: Vector, third: Vector) -> Vector:
    total = multiply_add(first, weights[0], splat(weights[3], np.float32, LANES))
    total = multiply_add(third, weights[2], multiply_add(second, weights[1], total))
    return convert(round_to_even(clamp(total, 0, 255)), np.int32)


@subroutine
def _mix_row(matrix: Span, luma: Span, blue: Span, red: Span, width: int, pixels: Span) -> None:
    for x in range(0, width, LANES):
        y, cb, cr = _floats(luma, x), load(blue, x, LANES), load(red, x, LANES)
        words = _channel(matrix, y, cb, cr) | _channel(matrix[4:], y, cb, cr) << 8
        packed = reinterpret(words | _channel(matrix[8:], y, cb, cr) << 16, np.uint8)
        store(pixels, 3 * x, _drop_fourth_bytes(packed, packed))


@subroutine
def _store_turned(
    job: Record, strip: Span, pitch: int, first: int, rows: int, target: Span
) -> None:
    """Store rows of the window whose pixels are not side by side in the target."""
    down, across = job.row_stride, job.column_stride
    start = job.target_start + first * down
    for x in range(job.width):
        for row in range(rows):
            place, pixel = start + x * across + row * down, strip[row * pitch + 3 * x :]
            copy(target[place:], pixel, 3)


@kernel(JOB)
def convert_window(job: Record, _source: Span, target: Span, work: Span) -> int:
    skipped = job.left & job.halved_across  # rows start at a whole chroma sample
    left, width, room = job.left - skipped, job.width + skipped, _room(job.width)
    luma, work = carve(work, room)
    near, work = carve(work, room)
    far, work = carve(work, room)
    pixels, work = carve(work, 3 * _STRIP * room)
    chroma = reinterpret(work, np.float32)
    for row in range(job.height):
        y = job.top + row
        _stage(job, 0, y, left, width, job.picture_width, luma)
        for plane in range(1, 3):
            _chroma_row(job, plane, y, left, width, near, far, chroma[(plane - 1) * room :])
        held = 0 if job.column_stride == 3 else row % _STRIP  # earlier rows of the strip
        _mix_row(span_of(job.matrix), luma, chroma, chroma[room:], width, pixels[3 * held * room :])
        strip = pixels[3 * skipped :]
        if job.column_stride == 3:
            copy(target[job.target_start + row * job.row_stride :], strip, 3 * job.width)
        elif held == _STRIP - 1 or row == job.height - 1:
            _store_turned(job, strip, 3 * room, row - held, held + 1, target)
    return DONE
