"""Resamples two axes. The weights, and the order in which they are summed, are the CPU's."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import Record, inline, multiply_add, span_of
from feedline._cuda.kernel import EXTENT, device_kernel, elements
from feedline._imaging.epilogue.gpu_kernels import (
    COLUMNS,
    INNER,
    OUTER,
    ROWS,
    black,
    load_pixel,
    offset_of,
    pixel_job,
    place_of,
    store_pixel,
    stored_channels,
)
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
