"""Flattens the clipped histogram of each tile, and blends the tables of the four nearest tiles."""

from typing import Any

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clear,
    convert,
    copy,
    gather,
    inline,
    load,
    maximum,
    minimum,
    reinterpret,
    round_to_even,
    splat,
    store,
    subroutine,
)
from feedline._imaging.borders import REFLECT_101, inside
from feedline._imaging.colour.lookup_kernels import (
    HISTOGRAM_SIZE,
    LEVELS,
    accumulate,
    count_values,
    join_parts,
)

JOB = record(
    height=np.int64,
    width=np.int64,
    channels=np.int64,
    tiles_down=np.int64,
    tiles_across=np.int64,
    tile_height=np.int64,  # the last tiles may stick out, and see the image mirrored
    tile_width=np.int64,
    limit=np.int64,  # the most that one level counts for in a tile
    source_start=np.int64,
    target_start=np.int64,
)
"""The source may be the target."""


def work_size(jobs: np.ndarray) -> int:
    tables = jobs["tiles_across"] * jobs["tiles_down"] + 4 * (jobs["tiles_across"] + 1)
    return (
        2048
        + HISTOGRAM_SIZE
        + int(((LEVELS * tables + 9 * jobs["width"]) * jobs["channels"]).max())
    )


@inline
def _count_tile(job: Record, channel: Span, top: int, left: int, histogram: Span) -> None:
    width, step = job.width, job.channels
    real = max(min(job.tile_width, width - left), 0)
    clear(histogram, 4 * LEVELS)
    for y in range(top, top + job.tile_height):
        row = channel[inside(y, job.height, REFLECT_101) * width * step :]
        if real:
            count_values(row[left * step :], real, step, histogram)
        for x in range(left + real, left + job.tile_width):
            histogram[row[inside(x, width, REFLECT_101) * step]] += 1
    join_parts(histogram)


@inline
def _clip(histogram: Span, limit: int) -> None:
    """Cut the counts down to `limit`, and share what was cut among all levels."""
    cut = splat(0, np.int64, LANES)
    for level in range(0, LEVELS, LANES):
        cut += maximum(load(histogram, level, LANES) - limit, 0)
    store(histogram, LEVELS, cut)  # the histogram's other parts are free by now
    excess = 0
    for lane in range(LANES):
        excess += histogram[LEVELS + lane]
    share, rest = excess >> 8, excess & 255
    for level in range(0, LEVELS, LANES):
        store(histogram, level, minimum(load(histogram, level, LANES), limit) + share)
    apart = LEVELS // max(rest, 1)
    for turn in range(rest):
        histogram[turn * apart] += 1


@inline
def cell_of(place: int, tile_size: int) -> tuple[int, Any]:
    """Return how many tiles' centres a pixel has passed, and its way from the last to the next."""
    position = np.float32(place) * (np.float32(1) / np.float32(tile_size)) - np.float32(0.5)
    passed = int(position) + 1 if position >= 0 else 0
    return passed, position - np.float32(passed - 1)


@inline
def _widened(table: Span, level: int) -> Vector:
    return convert(load(table, level, LANES), np.int32)


@subroutine
def _pack_corners(job: Record, tables: Span, cell_row: int, corners: Span) -> None:
    """Put the entries of each cell's four tiles in one word, so that a pixel needs one look."""
    across, size = job.tiles_across, job.channels * LEVELS
    upper = tables[max(cell_row - 1, 0) * across * size :]
    lower = tables[min(cell_row, job.tiles_down - 1) * across * size :]
    for cell in range(across + 1):
        left, right = max(cell - 1, 0) * size, min(cell, across - 1) * size
        for at in range(0, size, LANES):
            above = _widened(upper, left + at) | _widened(upper, right + at) << 8
            below = _widened(lower, left + at) | _widened(lower, right + at) << 8
            store(corners, cell * size + at, above | below << 16)


@inline
def _between(pair: Vector, way: Vector) -> Vector:
    return convert(pair & 255, np.float32) * (1 - way) + convert(pair >> 8 & 255, np.float32) * way


@inline
def blend_corners(four: Vector, way: Vector, down: float) -> Vector:
    blend = _between(four, way) * (np.float32(1) - down) + _between(four >> 16, way) * down
    return convert(round_to_even(blend), np.uint8)


@inline
def make_table(job: Record, source: Span, number: int, histogram: Span, tables: Span) -> None:
    """Tables are numbered by tile, and then by channel."""
    tile, channel = number // job.channels, source[job.source_start + number % job.channels :]
    top, left = tile // job.tiles_across * job.tile_height, tile % job.tiles_across * job.tile_width
    _count_tile(job, channel, top, left, histogram)
    _clip(histogram, job.limit)
    accumulate(histogram, job.tile_height * job.tile_width, tables[number * LEVELS :])


@kernel(JOB)
def clahe(job: Record, source: Span, target: Span, work: Span) -> int:
    channels, across, length = job.channels, job.tiles_across, job.width * job.channels
    if length * job.height == 0:
        return DONE
    counts, work = carve(work, HISTOGRAM_SIZE)
    tables, work = carve(work, job.tiles_down * across * channels * LEVELS)
    corner_bytes, work = carve(work, 4 * (across + 1) * channels * LEVELS)
    start_bytes, work = carve(work, 4 * (length + LANES))
    way_bytes, row = carve(work, 4 * (length + LANES))
    histogram, corners = reinterpret(counts, np.int64), reinterpret(corner_bytes, np.int32)
    starts, ways = reinterpret(start_bytes, np.int32), reinterpret(way_bytes, np.float32)

    for number in range(job.tiles_down * across * channels):
        make_table(job, source, number, histogram, tables)

    for at in range(length + LANES):
        cell, ways[at] = cell_of(min(at, length - 1) // channels, job.tile_width)
        starts[at] = (cell * channels + at % channels) * LEVELS
    packed = -1
    for y in range(job.height):
        cell_row, down = cell_of(y, job.tile_height)
        if cell_row != packed:
            _pack_corners(job, tables, cell_row, corners)
            packed = cell_row
        values = source[job.source_start + y * length :]
        for x in range(0, length, LANES):
            four, way = (
                gather(corners, load(starts, x, LANES) + _widened(values, x)),
                load(ways, x, LANES),
            )
            store(row, x, blend_corners(four, way, down))
        copy(target[job.target_start + y * length :], row, length)
    return DONE
