"""Takes pixels through an epilogue without resampling them, a few rows at a time.

The rows become float32 and are split into a plane for each channel, where every step is
whole-vector work. Pixels have one to four channels, and the target may be mirrored.
"""

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    address_of,
    inline,
    load,
    reinterpret,
    shuffler,
    span_of,
    store,
    subroutine,
)
from feedline._imaging.copying.box_strides import BOXES, PLAIN_AXIS, describe_box, split_tables
from feedline._imaging.copying.strips import BLEND_STEP, STRIP
from feedline._imaging.epilogue.formula import EPILOGUE
from feedline._imaging.epilogue.kernel import Tile, run_epilogue

JOB = record(
    rows=PLAIN_AXIS,
    columns=PLAIN_AXIS,
    channels=PLAIN_AXIS,
    outer=PLAIN_AXIS,  # frames and slices
    inner=PLAIN_AXIS,
    epilogue=EPILOGUE,
    source_start=np.int64,  # in elements
    target_start=np.int64,
    blend_rows=np.int64,  # kernels for the source's and the target's element type
    store_rows=np.int64,
)
"""A view is planar or interleaved: with three channels, or as a target with four."""

PLAN = record(boxes=BOXES, treats_channels_alike=np.int64)

UNFIT = -1

_MOST_CHANNELS = 4
_TILE_ELEMENTS = 3072  # two buffers of them fit the fastest cache
_MOST_ROWS = 64
_THREE_VECTORS = 3 * LANES
_BUFFER_SIZE = 4 * (_TILE_ELEMENTS + BLEND_STEP)
_STRIP_SIZE = STRIP.itemsize
WORK = 1024 + 2 * _BUFFER_SIZE

# With these as its taps, `blend_rows` only converts.
_ROW_NUMBERS, _ONES = np.arange(_MOST_ROWS, dtype=np.int64), np.ones(_MOST_ROWS, np.float32)

_reverse = shuffler(reversed(range(LANES)))
_first_of_three = shuffler(range(0, 3 * LANES, 3))
_second_of_three = shuffler(range(1, 3 * LANES, 3))
_third_of_three = shuffler(range(2, 3 * LANES, 3))
_join = shuffler(range(2 * LANES))
_interleave_three = shuffler(x + channel * LANES for x in range(LANES) for channel in range(3))
_interleave_four = shuffler(x + channel * LANES for x in range(LANES) for channel in range(4))


@inline
def split_three(pixels: Span, index: int) -> tuple[Vector, Vector, Vector]:
    """Load LANES pixels of three channels, as a vector for each channel."""
    run = load(pixels, index, _THREE_VECTORS)
    return _first_of_three(run, run), _second_of_three(run, run), _third_of_three(run, run)


@inline
def interleave_three(first: Vector, second: Vector, third: Vector) -> Vector:
    """Return LANES pixels of three channels, given a vector for each channel."""
    return _interleave_three(_join(first, second), _join(third, third))


@inline
def _place(plane: Span, x: int, pitch: int, mirrored: bool, values: Vector) -> None:
    if mirrored:
        store(plane, pitch - LANES - x, _reverse(values, values))
    else:
        store(plane, x, values)


@subroutine
def _split(pixels: Span, across: int, tile: Tile, rows: int, pitch: int, mirrored: bool) -> None:
    """Deal rows of `pitch` pixels out to planes. Mirrored, a row's padding comes first."""
    for row in range(rows):
        source, plane = pixels[row * pitch * across :], tile.values[row * pitch :]
        if across == 1:
            for x in range(0, pitch, LANES):
                _place(plane, x, pitch, mirrored, load(source, x, LANES))
            continue
        for x in range(0, pitch, LANES):
            first, second, third = split_three(source, 3 * x)
            _place(plane, x, pitch, mirrored, first)
            _place(plane[tile.apart :], x, pitch, mirrored, second)
            _place(plane[2 * tile.apart :], x, pitch, mirrored, third)


@subroutine
def _interleave(tile: Tile, channels: int, pixels: Span) -> None:
    planes, apart = tile.values, tile.apart
    for x in range(0, apart, LANES):
        first, second = load(planes, x, LANES), load(planes, x + apart, LANES)
        third = load(planes, x + 2 * apart, LANES)
        if channels == 3:
            store(pixels, 3 * x, interleave_three(first, second, third))
        else:
            back = _join(third, load(planes, x + 3 * apart, LANES))
            store(pixels, 4 * x, _interleave_four(_join(first, second), back))


@inline
def _load_tile(
    job: Record, strip: Record, source: Span, start: int, width: int, pixels: Span, planes: Span
) -> Tile:
    across, mirrored = job.columns.source_stride, job.columns.target_stride < 0
    pitch = round_up(width, LANES)
    tile = Tile(reinterpret(planes, np.float32), LANES, strip.rows * pitch)
    strip.length, strip.pitch, strip.stride = width * across, pitch * across, job.rows.source_stride
    for channel in range(job.channels.count if across == 1 else 1):
        strip.start = start + channel * job.channels.source_stride
        plane = planes[4 * channel * tile.apart :]
        in_place = across == 1 and not mirrored
        call_kernel(job.blend_rows, strip, source, plane if in_place else pixels, pixels[:0])
        if not in_place:
            part = Tile(reinterpret(plane, np.float32), LANES, tile.apart)
            _split(reinterpret(pixels, np.float32), across, part, strip.rows, pitch, mirrored)
    return tile


@inline
def _store_tile(
    job: Record, strip: Record, tile: Tile, width: int, pixels: Span, target: Span, start: int
) -> None:
    across, pitch = abs(job.columns.target_stride), round_up(width, LANES)
    padding = pitch - width if job.columns.target_stride < 0 else 0
    strip.length, strip.pitch, strip.stride = width * across, pitch * across, job.rows.target_stride
    planes = reinterpret(tile.values, np.uint8)
    if across > 1:
        _interleave(tile, across, reinterpret(pixels, np.float32))
        planes, pixels = pixels, planes
    for channel in range(job.channels.count + job.epilogue.extra_channels if across == 1 else 1):
        strip.start = start + channel * job.channels.target_stride
        plane = planes[4 * (channel * tile.apart + padding * across) :]
        call_kernel(job.store_rows, strip, plane, target, pixels)


@kernel(JOB)
def transfer(job: Record, source: Span, target: Span, work: Span) -> int:
    height, width, channels = job.rows.count, job.columns.count, job.channels.count
    if height * width * channels == 0:
        return DONE
    strips, work = carve(work, _STRIP_SIZE)
    pixels, planes = carve(work, _BUFFER_SIZE)
    strip = reinterpret(strips, STRIP)[0]
    strip.firsts, strip.weights = address_of(span_of(_ROW_NUMBERS)), address_of(span_of(_ONES))
    strip.support = 1
    room = _TILE_ELEMENTS // (channels + job.epilogue.extra_channels)
    tile_width = min(round_up(width, LANES), room)
    tile_height, step = min(room // tile_width, _MOST_ROWS), job.columns.target_stride

    for plane in range(job.outer.count * job.inner.count):
        outer, inner = plane // job.inner.count, plane % job.inner.count
        read = job.source_start + outer * job.outer.source_stride + inner * job.inner.source_stride
        write = job.target_start + outer * job.outer.target_stride + inner * job.inner.target_stride
        for y in range(0, height, tile_height):
            strip.rows = min(tile_height, height - y)
            for x in range(0, width, tile_width):
                count = min(tile_width, width - x)
                start = read + y * job.rows.source_stride + x * job.columns.source_stride
                tile = _load_tile(job, strip, source, start, count, pixels, planes)
                run_epilogue(job.epilogue, tile, tile.apart // LANES, channels)
                leftmost = x + count - 1 if step < 0 else x
                start = write + y * job.rows.target_stride + leftmost * step
                _store_tile(job, strip, tile, count, pixels, target, start)
    return DONE


@inline
def _fits(job: Record, stored: int) -> bool:
    """Return whether the rows of both views are in forms that `transfer` has."""
    channels = job.channels
    read, written = job.columns.source_stride, abs(job.columns.target_stride)
    is_read = read == 1 or (read == 3 and channels.count == 3 and channels.source_stride == 1)
    is_written = written == 1 or (written == stored and stored >= 3 and channels.target_stride == 1)
    return is_read and is_written and stored <= _MOST_CHANNELS


@kernel(PLAN)
def plan_transfers(plan: Record, source: Span, target: Span, _work: Span) -> int:
    """Fill in the jobs, and return the most channels that one stores, or UNFIT."""
    jobs, most = reinterpret(target, JOB), 0
    tables = split_tables(source, len(jobs), plan.boxes.ndim)
    for task in range(len(jobs)):
        job = jobs[task]
        stored = describe_box(job, plan.boxes, tables, task)
        columns, channels = job.columns, job.channels
        is_packed = columns.source_stride == stored and columns.target_stride == stored
        is_interleaved = channels.source_stride == 1 and channels.target_stride == 1
        if plan.treats_channels_alike and is_packed and is_interleaved:  # a row is one long channel
            columns.count *= stored
            stored = channels.count = columns.source_stride = columns.target_stride = 1
        if not _fits(job, stored) and job.rows.count * columns.count:
            return UNFIT
        most = max(most, stored)
    return most
