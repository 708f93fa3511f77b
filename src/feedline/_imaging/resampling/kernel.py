"""Resamples two axes of a sample, runs the epilogue and stores the result, a tile at a time.

A tile is LANES output rows. They are blended from source rows, then transposed, so that a vector
holds one column of one channel. In that form the second pass, mirroring, per-channel arithmetic
and any change of channel order are all whole-vector work, for any number of channels.
"""

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    address_of,
    inline,
    load,
    load_block,
    multiply_add,
    reinterpret,
    store,
    store_block,
    subroutine,
    transpose,
)
from feedline._imaging.copying.box_strides import BOXES, PLAIN_AXIS, describe_box, split_tables
from feedline._imaging.copying.strips import BLEND_STEP, STRIP
from feedline._imaging.epilogue.formula import EPILOGUE
from feedline._imaging.epilogue.kernel import Tile, run_epilogue
from feedline._imaging.resampling.taps import AXIS, Taps, compute_taps

JOB = record(
    rows=AXIS,
    columns=AXIS,
    channels=PLAIN_AXIS,
    outer=PLAIN_AXIS,  # frames and slices
    inner=PLAIN_AXIS,
    epilogue=EPILOGUE,
    source_start=np.int64,  # in elements
    target_start=np.int64,
    tile_width=np.int64,  # in output pixels
    tile_elements=np.int64,  # at least those in a row of a tile, of source or of target
    blend_rows=np.int64,  # kernels for the source's and the target's element type
    store_rows=np.int64,
)
"""Source strides are positive. The target is planar or interleaved, and may be mirrored."""

UNFIT = -1

_STRIP_SIZE = STRIP.itemsize
_TILE_ELEMENTS = 6144 // LANES  # small enough to stay in cache, large enough to repay its set-up
_WHOLE_LINES = 32  # pixels, of float16 or wider


@subroutine
def _transpose_squares(
    source: Span, step: int, pitch: int, target: Span, to_step: int, to_pitch: int, count: int
) -> None:
    for square in range(count):
        block = transpose(load_block(source, square * step, pitch, LANES, LANES))
        store_block(target, square * to_step, to_pitch, block)


@subroutine
def _blend_columns(source: Tile, taps: Taps, origin: int, channels: int, target: Tile) -> None:
    """Make each target pixel from the source pixels of its taps, which count from `origin`."""
    columns, support, across, apart = source.values, taps.support, source.across, source.apart
    # Three channels at a time share the loop and the weights.
    for channel in range(0, channels - 2, 3):
        for x in range(len(taps.firsts)):
            at = (taps.firsts[x] - origin) * across + channel * apart
            weights = taps.weights[x * support :]
            three = load_block(columns, at, apart, 3, LANES) * weights[0]
            for tap in range(1, support):
                values = load_block(columns, at + tap * across, apart, 3, LANES)
                three = multiply_add(values, weights[tap], three)
            store_block(
                target.values, x * target.across + channel * target.apart, target.apart, three
            )
    for channel in range(channels - channels % 3, channels):
        for x in range(len(taps.firsts)):
            at = (taps.firsts[x] - origin) * across + channel * apart
            weights = taps.weights[x * support :]
            one = load(columns, at, LANES) * weights[0]
            for tap in range(1, support):
                one = multiply_add(load(columns, at + tap * across, LANES), weights[tap], one)
            store(target.values, x * target.across + channel * target.apart, one)


@inline
def _load_tile(
    job: Record, strip: Record, source: Span, start: int, width: int, rows: Span, columns: Span
) -> Tile:
    """Blend the strip's rows over `width` pixels from element `start`, and transpose them."""
    across, apart, channels = (
        job.columns.source_stride,
        job.channels.source_stride,
        job.channels.count,
    )
    interleaved = apart < across
    strip.length = (width - 1) * across + ((channels - 1) * apart if interleaved else 0) + 1
    strip.stride, squares = job.rows.source_stride, (strip.length + LANES - 1) // LANES
    for plane in range(1 if interleaved else channels):
        strip.start = start + plane * apart
        call_kernel(job.blend_rows, strip, source, rows, rows[:0])
        plane_columns = columns[plane * strip.length * LANES :]
        floats = reinterpret(rows, np.float32)
        _transpose_squares(floats, LANES, strip.pitch, plane_columns, LANES * LANES, LANES, squares)
    return Tile(columns, across * LANES, (apart if interleaved else strip.length) * LANES)


@inline
def _store_tile(
    job: Record,
    strip: Record,
    tile: Tile,
    width: int,
    rows: Span,
    target: Span,
    start: int,
    spare: Span,
) -> None:
    strip.length, strip.stride = width * tile.across // LANES, job.rows.target_stride
    squares = (strip.length + LANES - 1) // LANES
    channels = job.channels.count + job.epilogue.extra_channels
    for plane in range(channels if tile.across == LANES else 1):
        columns, floats = tile.values[plane * tile.apart :], reinterpret(rows, np.float32)
        _transpose_squares(columns, LANES * LANES, LANES, floats, LANES, strip.pitch, squares)
        strip.start = start + plane * job.channels.target_stride
        call_kernel(job.store_rows, strip, rows, target, spare)


@inline
def _carve_taps(work: Span, axis: Record, backwards: bool) -> tuple[Taps, Span]:
    firsts, work = carve(work, 8 * axis.count)
    weights, work = carve(work, 4 * axis.count * axis.support)
    taps = Taps(reinterpret(firsts, np.int64), reinterpret(weights, np.float32), axis.support)
    compute_taps(axis, backwards, taps)
    return taps, work


@kernel(JOB)
def resample(job: Record, source: Span, target: Span, work: Span) -> int:
    height, width, planes = job.rows.count, job.columns.count, job.outer.count * job.inner.count
    if height * width * planes * job.channels.count == 0:
        return DONE
    mirrored, pixel_stride = job.columns.target_stride < 0, abs(job.columns.target_stride)
    row_taps, work = _carve_taps(work, job.rows, False)
    column_taps, work = _carve_taps(work, job.columns, mirrored)
    pitch = (
        round_up(job.tile_elements, BLEND_STEP) + LANES
    )  # odd in vectors, to spread over the cache
    strips, work = carve(work, _STRIP_SIZE)
    spare, work = carve(work, 8 * LANES)
    rows, work = carve(work, 4 * LANES * pitch)
    before, after = carve(work, 4 * LANES * pitch)
    strip = reinterpret(strips, STRIP)[0]
    strip.pitch, strip.support = pitch, row_taps.support

    for plane in range(planes):
        outer, inner = plane // job.inner.count, plane % job.inner.count
        read = job.source_start + outer * job.outer.source_stride + inner * job.inner.source_stride
        write = job.target_start + outer * job.outer.target_stride + inner * job.inner.target_stride
        write -= (width - 1) * pixel_stride if mirrored else 0
        for y in range(0, height, LANES):
            strip.rows = min(LANES, height - y)
            strip.firsts = address_of(row_taps.firsts[y:])
            strip.weights = address_of(row_taps.weights[y * row_taps.support :])
            for x in range(0, width, job.tile_width):
                firsts = column_taps.firsts[:width][x : x + job.tile_width]
                support, count = column_taps.support, len(firsts)
                left, reach = (
                    min(firsts[0], firsts[count - 1]),
                    abs(firsts[count - 1] - firsts[0]) + support,
                )
                start = read + left * job.columns.source_stride
                loaded = _load_tile(
                    job, strip, source, start, reach, rows, reinterpret(before, np.float32)
                )
                apart = count if pixel_stride == 1 else 1
                tile = Tile(reinterpret(after, np.float32), pixel_stride * LANES, apart * LANES)
                taps = Taps(firsts, column_taps.weights[x * support :], support)
                _blend_columns(loaded, taps, left, job.channels.count, tile)
                run_epilogue(job.epilogue, tile, count, job.channels.count)
                start = write + y * job.rows.target_stride + x * pixel_stride
                _store_tile(job, strip, tile, count, rows, target, start, spare)
    return DONE


@inline
def _choose_tile(job: Record, stored: int) -> None:
    columns = job.columns
    scale, stride = abs(columns.scale), columns.source_stride
    per_pixel = max(stride if job.channels.source_stride < stride else stride * stored, stored, 1)
    fitting = int(_TILE_ELEMENTS / (max(scale, 1.0) * per_pixel))
    job.tile_width = width = max(fitting // _WHOLE_LINES * _WHOLE_LINES, _WHOLE_LINES // 2)
    reach = min(width * scale + columns.support + 2, columns.source_size)
    job.tile_elements = int(max(reach, width) * per_pixel) + 1


@inline
def _work_size(job: Record) -> int:
    """Return what `resample` carves up."""
    rows, columns = job.rows, job.columns
    taps = rows.count * (8 + 4 * rows.support) + columns.count * (8 + 4 * columns.support)
    return 1024 + taps + 3 * 4 * LANES * (job.tile_elements + 2 * BLEND_STEP)


@kernel(BOXES)
def plan_resamples(boxes: Record, source: Span, target: Span, _work: Span) -> int:
    """Complete jobs that have their sampling, and return enough work memory for any.

    It is UNFIT unless each target row is contiguous, as one run or as one for each channel.
    """
    jobs, work = reinterpret(target, JOB), 0
    tables = split_tables(source, len(jobs), boxes.ndim)
    for task in range(len(jobs)):
        job = jobs[task]
        stored = describe_box(job, boxes, tables, task)
        step = abs(job.columns.target_stride)
        if step != 1 and (step != stored or job.channels.target_stride != 1):
            return UNFIT
        _choose_tile(job, stored)
        work = max(work, _work_size(job))
    return work
