"""Resamples two axes. The weights, and the order in which they are summed, are the CPU's."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, Vector, inline, multiply_add, span_of, stack
from feedline._cuda.kernel import EXTENT, device_kernel, elements
from feedline._imaging.epilogue.gpu_kernels import (
    CHANNELS,
    COLUMNS,
    INNER,
    OUTER,
    ROWS,
    black,
    load_pixel,
    offset_of,
    pixel_job,
    place_of,
    real,
    store_pixel,
    stored_channels,
)
from feedline._imaging.resampling import whole_taps
from feedline._imaging.resampling.taps import AXIS, Taps, compute_taps

TAPS = record(firsts=EXTENT, weights=EXTENT, support=np.int64)


class _OneOutput(NamedTuple):
    """What `compute_taps` reads of an AXIS."""

    first: int
    count: int  # type: ignore[assignment]
    origin: float
    scale: float
    radius: float
    profile: int
    drops_outside: int
    source_size: int
    source_first: int


@inline
def _taps_of(table: Record, output: int) -> Taps:
    firsts, weights = elements(table.firsts, np.int64), elements(table.weights, np.float32)
    return Taps(firsts[output:], weights[output * table.support :], table.support)


@device_kernel(record(threads=np.int64, axis=AXIS, taps=TAPS))
def list_taps(job: Record, index: int) -> None:
    axis = job.axis
    output = _OneOutput(
        axis.first + index,
        1,
        axis.origin,
        axis.scale,
        axis.radius,
        axis.profile,
        axis.drops_outside,
        axis.source_size,
        axis.source_first,
    )
    compute_taps(output, False, _taps_of(job.taps, index))


@device_kernel(pixel_job(taps=(TAPS, 2)))
def resample(job: Record, index: int) -> None:
    place, strides = place_of(job, index), span_of(job.source.strides)
    rows = _taps_of(span_of(job.taps)[0], place[ROWS])
    columns = _taps_of(span_of(job.taps)[1], place[COLUMNS])
    corner = offset_of(job.source, (place[OUTER], place[INNER], rows.firsts[0], columns.firsts[0]))
    for channel in range(0, stored_channels(job), 3):
        pixel = black()
        for x in range(columns.support):
            column, top = black(), corner + x * strides[COLUMNS]
            for y in range(rows.support):
                values = load_pixel(job, top + y * strides[ROWS], channel)
                column = multiply_add(values, rows.weights[y], column)
            pixel = multiply_add(column, columns.weights[x], pixel)
        store_pixel(job, place, channel, pixel)


WHOLE_TAPS = record(
    table=EXTENT,  # as `compute_whole_taps` leaves it
    **{name: whole_taps.AXIS[name] for name in ("count", "room", "source_count")},
    support=np.int64,
    bits=np.int64,
)


@kernel(record(axis=whole_taps.AXIS, support=np.int64, bits=np.int64))
def list_whole_taps(job: Record, _source: Span, target: Span, _work: Span) -> int:
    """This one runs on the CPU, whose sines are those that Pillow gets."""
    if job.axis.count:
        taps = whole_taps.compute_whole_taps(job.axis, False, target)
        job.support, job.bits = taps.support, taps.bits
    return DONE


@inline
def _whole_taps_of(taps: Record, output: int) -> tuple[int, Span]:
    """Return an output's first source sample, and the weights of those from there on."""
    firsts = elements(taps.table, np.int32)[2 * taps.room :]
    first, weights = int(firsts[output]), firsts[taps.count + output * taps.room :]
    return first, weights[: min(taps.support, taps.source_count - first)]


@inline
def _rounded(total: int, bits: int) -> int:
    return min(max((total + (1 << bits >> 1)) >> bits, 0), 255)


@inline
def _resized_byte(job: Record, place: tuple[int, int, int, int], channel: int) -> Vector:
    """The axis that changes first is rounded to a byte before the other is summed."""
    strides, values = span_of(job.source.strides), elements(job.source, np.uint8)
    early, late = span_of(job.taps)[1 - job.rows_first], span_of(job.taps)[job.rows_first]
    early_axis, late_axis = COLUMNS - job.rows_first, ROWS + job.rows_first
    y, x = place[ROWS], place[COLUMNS]
    early_first, early_weights = _whole_taps_of(early, y if job.rows_first else x)
    late_first, late_weights = _whole_taps_of(late, x if job.rows_first else y)
    at = job.source.start + early_first * strides[early_axis] + late_first * strides[late_axis]
    at += min(channel, span_of(job.shape)[CHANNELS] - 1) * strides[CHANNELS]
    total = 0
    for line in range(len(late_weights)):
        part = 0
        for tap in range(len(early_weights)):
            part += np.int64(values[at + tap * strides[early_axis]]) * early_weights[tap]
        total += _rounded(part, early.bits) * late_weights[line]
        at += strides[late_axis]
    return real(_rounded(total, late.bits))


@device_kernel(pixel_job(taps=(WHOLE_TAPS, 2), rows_first=np.int64))
def resize_whole_bytes(job: Record, index: int) -> None:
    place = place_of(job, index)
    for channel in range(0, stored_channels(job), 3):
        first, second = _resized_byte(job, place, channel), _resized_byte(job, place, channel + 1)
        store_pixel(
            job, place, channel, stack(first, second, _resized_byte(job, place, channel + 2))
        )
