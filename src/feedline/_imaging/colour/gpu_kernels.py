"""Maps values through tables, with a thread for each. One thread makes each table."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.language import (
    Record,
    Span,
    atomic_add,
    inline,
    reinterpret,
    span_at,
    splat,
    store,
)
from feedline._cuda.kernel import (
    EXTENT,
    device_kernel,
    elements,
    one_lane,
    own_bytes,
    sample_job,
    split_index,
)
from feedline._imaging.colour import clahe, lab
from feedline._imaging.colour.lookup_kernels import (
    EQUALIZE,
    HISTOGRAM_SIZE,
    LEVELS,
    LOOK_UP,
    entry_for,
    flatten,
)

_flatten, _make_table = one_lane(flatten), one_lane(clahe.make_table)
_to_lab, _from_lab = one_lane(lab.to_lab.function), one_lane(lab.from_lab.function, _CHUNK=1)

_EQUALIZE = sample_job(EQUALIZE, histograms=EXTENT, tables=EXTENT)  # by plane and channel
_TILES = sample_job(clahe.JOB, tables=EXTENT)


@device_kernel(sample_job(LOOK_UP), np.uint8, np.uint8)
def look_up(job: Record, source: Span, target: Span, index: int) -> None:
    table = reinterpret(span_at(job.table, job.table_size), target)
    target[job.target_start + index] = entry_for(source[job.source_start + index], table)


@inline
def _entry_of(job: Record, source: Span, index: int) -> int:
    """Return where a value is in the histograms, and in the tables."""
    pixel, channel = split_index(index, job.channels)
    plane = split_index(pixel, job.pixels)[0]
    return (plane * job.channels + channel) * LEVELS + source[job.source_start + index]


@device_kernel(_EQUALIZE, np.uint8, np.uint8)
def count_levels(job: Record, source: Span, target: Span, index: int) -> None:
    atomic_add(elements(job.histograms, np.int64), _entry_of(job, source, index), 1)


@device_kernel(_EQUALIZE, np.uint8, np.uint8)
def flatten_histograms(job: Record, source: Span, target: Span, index: int) -> None:
    histograms, tables = elements(job.histograms, np.int64), elements(job.tables, np.uint8)
    _flatten(histograms[index * LEVELS :], job.pixels, tables[index * LEVELS :])


@device_kernel(_EQUALIZE, np.uint8, np.uint8)
def map_levels(job: Record, source: Span, target: Span, index: int) -> None:
    target[job.target_start + index] = elements(job.tables, np.uint8)[_entry_of(job, source, index)]


@device_kernel(_TILES, np.uint8, np.uint8)
def flatten_tiles(job: Record, source: Span, target: Span, index: int) -> None:
    histogram = reinterpret(own_bytes(HISTOGRAM_SIZE), np.int64)
    _make_table(job, source, index, histogram, elements(job.tables, np.uint8))


@device_kernel(_TILES, np.uint8, np.uint8)
def blend_tiles(job: Record, source: Span, target: Span, index: int) -> None:
    pixel, channel = split_index(index, job.channels)
    y, x = split_index(pixel, job.width)
    (row, down), (column, way) = clahe.cell_of(y, job.tile_height), clahe.cell_of(x, job.tile_width)
    entries, four = elements(job.tables, np.uint8)[source[job.source_start + index] :], 0
    for corner in range(4):
        tile = min(max(row - 1 + (corner >> 1), 0), job.tiles_down - 1) * job.tiles_across
        tile += min(max(column - 1 + (corner & 1), 0), job.tiles_across - 1)
        four |= entries[(tile * job.channels + channel) * LEVELS] << 8 * corner
    blend = clahe.blend_corners(splat(four, np.int32, 1), splat(way, np.float32, 1), down)
    store(target, job.target_start + index, blend)


class _OnePixel(NamedTuple):
    pixels: int
    source_start: int
    target_start: int


@device_kernel(sample_job(lab.JOB), np.uint8, np.uint8)
def to_lab(job: Record, source: Span, target: Span, index: int) -> None:
    pixel = own_bytes(3)
    _to_lab(_OnePixel(1, job.source_start + 3 * index, 0), source, pixel, pixel)
    for plane in range(3):
        target[plane * job.pixels + index] = pixel[plane]


@device_kernel(sample_job(lab.JOB), np.uint8, np.uint8)
def from_lab(job: Record, source: Span, target: Span, index: int) -> None:
    pixel = own_bytes(3)
    for plane in range(3):
        pixel[plane] = source[plane * job.pixels + index]
    _from_lab(_OnePixel(1, 0, job.target_start + 3 * index), pixel, target, own_bytes(12))
