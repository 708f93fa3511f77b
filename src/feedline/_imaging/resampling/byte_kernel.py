"""Resizes bytes as Pillow does: one axis and then the other, rounding to bytes after each.

`kernel` cannot, as it always blends rows first, and keeps floats between its passes. Here a band
of LANES rows is transposed, so that blending its columns is blending rows, and is then turned back.
"""

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clamp,
    convert,
    copy,
    inline,
    load,
    load_block,
    reinterpret,
    shuffler,
    store,
    store_block,
    subroutine,
    transpose,
)
from feedline._imaging.resampling.whole_taps import (
    AXIS,
    WholeTaps,
    compute_whole_taps,
    place_axis,
    taps_size,
)

JOB = record(
    rows=AXIS,
    columns=AXIS,
    rows_first=np.int64,  # whether the height changes before the width
    pixel_size=np.int64,
    source_start=np.int64,
    source_stride=np.int64,  # between rows, whose pixels are adjacent
    target_start=np.int64,
    target_stride=np.int64,
    target_step=np.int64,  # between pixels: their size, or its negative
)

PLAN = record(has_short_weights=np.int64, item_size=np.int64)

_VECTOR = 4 * LANES  # in bytes
_STEP = 3 * LANES  # a band's column of RGB pixels

_by_byte = shuffler(4 * (at % LANES) + at // LANES for at in range(_VECTOR))
_by_row = shuffler(LANES * (at % 4) + at // 4 for at in range(_VECTOR))


@subroutine
def _to_columns(rows: Span, pitch: int, length: int, columns: Span) -> None:
    """Transpose a band's first `length` bytes: as words, and then the bytes of each vector."""
    words, turned = reinterpret(rows, np.int32), reinterpret(columns, np.int32)
    for x in range(0, (length + 3) >> 2, LANES):
        square = transpose(load_block(words, x, pitch >> 2, LANES, LANES))
        store_block(turned, x * LANES, LANES, square)
    for at in range(0, length * LANES, _VECTOR):
        four = load(columns, at, _VECTOR)
        store(columns, at, _by_byte(four, four))


@subroutine
def _to_rows(columns: Span, length: int, rows: Span, pitch: int) -> None:
    for at in range(0, length * LANES, _VECTOR):
        four = load(columns, at, _VECTOR)
        store(columns, at, _by_row(four, four))
    words, turned = reinterpret(rows, np.int32), reinterpret(columns, np.int32)
    for x in range(0, (length + 3) >> 2, LANES):
        square = transpose(load_block(turned, x * LANES, LANES, LANES, LANES))
        store_block(words, x, pitch >> 2, square)


@inline
def _blend(source: Span, stride: int, taps: WholeTaps, output: int, target: Span) -> None:
    """Write a step of bytes, each a weighted sum of bytes that are `stride` apart."""
    at, weights = taps.firsts[output] * stride, taps.weights[output * taps.room :]
    total = convert(load_block(source, at, LANES, 3, LANES), np.int32) * weights[0]
    total += 1 << taps.bits >> 1
    for tap in range(1, taps.support):
        at += stride
        total += convert(load_block(source, at, LANES, 3, LANES), np.int32) * weights[tap]
    store_block(target, 0, LANES, convert(clamp(total >> taps.bits, 0, 255), np.uint8))


@subroutine
def _blend_columns(columns: Span, size: int, taps: WholeTaps, blended: Span) -> None:
    """What a step writes past its column is then overwritten, so the last step goes first."""
    for part in range((size - 1) // _STEP * _STEP, -1, -_STEP):
        for x in range(len(taps.firsts)):
            _blend(columns[part:], size, taps, x, blended[x * size + part :])


@subroutine
def _blend_row(
    job: Record, rows: Span, pitch: int, length: int, taps: WholeTaps, y: int, row: Span
) -> None:
    support = min(taps.support, job.rows.source_count - taps.firsts[y])
    taps = WholeTaps(taps.firsts, taps.weights, taps.room, support, taps.bits)
    for x in range(0, length, _STEP):
        _blend(rows[x:], pitch, taps, y, row[x:])


@inline
def _pitch(pixels: int, size: int) -> int:
    """It is odd in vectors, to spread over the cache, and has room for a step to run over."""
    return round_up(pixels * size + _STEP, 2 * _VECTOR) + _VECTOR


@inline
def _pitches(job: Record) -> tuple[int, int]:
    columns, size = job.columns, job.pixel_size
    return _pitch(columns.source_count + columns.room, size), _pitch(columns.count, size)


@kernel(JOB)
def resize_bytes(job: Record, source: Span, target: Span, work: Span) -> int:
    rows, columns, size = job.rows, job.columns, job.pixel_size
    read, length, is_mirrored = (
        columns.source_count * size,
        columns.count * size,
        job.target_step < 0,
    )
    if rows.count * length == 0:
        return DONE
    memory, work = carve(work, taps_size(rows))
    row_taps = compute_whole_taps(rows, False, memory)
    memory, work = carve(work, taps_size(columns))
    column_taps = compute_whole_taps(columns, is_mirrored, memory)
    wide, pitch = _pitches(job)
    band, work = carve(work, LANES * max(wide, pitch))
    turned, between = carve(work, LANES * wide)

    image, stride = source[job.source_start :], job.source_stride
    start = job.target_start - (length - size if is_mirrored else 0)
    keeps_width = columns.size == columns.source_size and not is_mirrored
    rows_first = job.rows_first or keeps_width
    height = rows.count if rows_first else rows.source_count
    for top in range(0, height, LANES):
        count = min(LANES, height - top)
        for y in range(count):
            if rows_first:
                _blend_row(job, image, stride, read, row_taps, top + y, band[y * wide :])
            else:
                copy(band[y * wide :], image[(top + y) * stride :], read)
        if not keeps_width:
            _to_columns(band, wide, read, turned)
            _blend_columns(turned, size * LANES, column_taps, band)
            _to_rows(band, length, between[0 if rows_first else top * pitch :], pitch)
        for y in range(count if rows_first else 0):
            row = band[y * wide :] if keeps_width else between[y * pitch :]
            copy(target[start + (top + y) * job.target_stride :], row, length)
    for y in range(0 if rows_first else rows.count):
        _blend_row(job, between, pitch, length, row_taps, y, band)
        copy(target[start + y * job.target_stride :], band, length)
    return DONE


@kernel(PLAN)
def plan_resizes(plan: Record, source: Span, target: Span, _work: Span) -> int:
    """Fill in the jobs' axes, and return enough work memory for any.

    The source has each task's filter and `rows_first`, and then four tables of three columns: the
    source's shapes, the output's, and the boxes' starts and shapes.
    """
    jobs, filters, work = reinterpret(target, JOB), reinterpret(source, np.int64), 0
    table = 3 * len(jobs)
    for task in range(len(jobs)):
        job, values = jobs[task], filters[2 * len(jobs) + 3 * task :]
        job.rows_first = filters[len(jobs) + task]
        job.pixel_size = values[3 * table + 2] * plan.item_size
        is_empty = values[3 * table] * values[3 * table + 1] == 0
        for number in range(2):
            axis = job.columns if number else job.rows
            axis.filter, axis.has_short_weights = filters[task], plan.has_short_weights
            axis.source_size, axis.size = values[number], values[table + number]
            axis.first = values[2 * table + number]
            axis.count = 0 if is_empty else values[3 * table + number]
            place_axis(axis)
        wide, pitch = _pitches(job)
        buffers = (
            2 * LANES * (wide + pitch) + (0 if job.rows_first else job.rows.source_count) * pitch
        )
        work = max(work, 512 + taps_size(job.rows) + taps_size(job.columns) + buffers)
    return work
