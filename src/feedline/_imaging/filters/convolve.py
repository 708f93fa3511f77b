"""Correlates a compact array with a sum of terms, keeping the places where the window fits.

A term is a column of weights and then a grid of them. A separable filter has a grid of one row,
and any other a column of one weight. Several rows are filtered as if they were one long row, and
what falls between them is dropped as they are stored.
"""

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    address_of,
    clear,
    inline,
    load_block,
    multiply_add,
    reinterpret,
    span_at,
    span_of,
    store_block,
    subroutine,
)
from feedline._imaging.copying.strips import BLEND_STEP, STRIP
from feedline._imaging.epilogue.formula import EPILOGUE
from feedline._imaging.epilogue.kernel import Tile, run_epilogue

JOB = record(
    planes=np.int64,
    shape=(np.int64, 3),  # the output's depth, height and width
    channels=np.int64,
    terms=np.int64,
    column_height=np.int64,
    grid_shape=(np.int64, 3),
    # The addresses of the float32 weights, which are padded to the batch's largest.
    columns=np.int64,
    grids=np.int64,
    column_room=np.int64,
    grid_room=(np.int64, 3),
    strip_height=np.int64,
    rounding=EPILOGUE,
    target_start=np.int64,  # in elements
    blend_rows=np.int64,  # kernels for the source's and the target's element type
    store_rows=np.int64,
)

_TAP = record(offset=np.int64, weight=np.float32)
_TAP_SIZE, _STRIP_SIZE = _TAP.itemsize, STRIP.itemsize
_STRIP_ELEMENTS = 3072  # two buffers of them fit the fastest cache
_FIRST_ROW = np.zeros(1, np.int64)


def plan_strips(jobs: np.ndarray) -> int:
    """Set how many rows each job does at a time, and return enough work memory for any."""
    grid = jobs["grid_shape"]
    pitch = np.maximum((jobs["shape"][:, 2] + grid[:, 2] - 1) * jobs["channels"], 1)
    jobs["strip_height"] = rows = np.maximum(_STRIP_ELEMENTS // pitch, grid[:, 1])
    buffers = 2 * 4 * ((rows + grid[:, 1] - 1) * pitch + 2 * BLEND_STEP)
    return 1024 + int(
        (buffers + jobs["terms"] * (8 + _TAP_SIZE) * grid[:, 0] * grid[:, 1] * grid[:, 2]).max()
    )


@inline
def _list_taps(job: Record, pitch: int, taps: Span, ends: Span) -> None:
    """List the weights that are not zero. `ends` says where each slice of each grid stops."""
    shape, room, count = span_of(job.grid_shape), span_of(job.grid_room), 0
    size = 4 * job.terms * room[0] * room[1] * room[2]
    grids = reinterpret(span_at(job.grids, size), np.float32)
    for layer in range(job.terms * shape[0]):
        top = (layer // shape[0] * room[0] + layer % shape[0]) * room[1]
        for y in range(shape[1]):
            for x in range(shape[2]):
                weight = grids[(top + y) * room[2] + x]
                if weight != 0:
                    taps[count].offset, taps[count].weight = y * pitch + x * job.channels, weight
                    count += 1
        ends[layer] = count


@subroutine
def _accumulate(values: Span, taps: Span, totals: Span, count: int) -> None:
    for x in range(0, count, BLEND_STEP):
        total = load_block(totals, x, LANES, 4, LANES)
        for number in range(len(taps)):
            tap = taps[number]
            total = multiply_add(
                load_block(values, x + tap.offset, LANES, 4, LANES), tap.weight, total
            )
        store_block(totals, x, LANES, total)


@kernel(JOB)
def convolve(job: Record, source: Span, target: Span, work: Span) -> int:
    shape, grid = span_of(job.shape), span_of(job.grid_shape)
    depth, height, length = shape[0], shape[1], shape[2] * job.channels
    if job.planes * depth * height * length == 0:
        return DONE
    pitch, layers = length + (grid[2] - 1) * job.channels, job.terms * grid[0]
    slice_size = pitch * (height + job.column_height + grid[1] - 2)
    strips, work = carve(work, _STRIP_SIZE)
    spare, work = carve(work, 8 * LANES)
    end_bytes, work = carve(work, 8 * layers)
    tap_bytes, work = carve(work, _TAP_SIZE * layers * grid[1] * grid[2])
    blended, sums = carve(work, 4 * ((job.strip_height + grid[1] - 1) * pitch + 2 * BLEND_STEP))
    taps, ends = reinterpret(tap_bytes, _TAP), reinterpret(end_bytes, np.int64)
    _list_taps(job, pitch, taps, ends)
    strip, totals = reinterpret(strips, STRIP)[0], reinterpret(sums, np.float32)
    strip.firsts, strip.support = address_of(span_of(_FIRST_ROW)), job.column_height
    strip.pitch = pitch

    for number in range(job.planes * depth):
        front = number + number // depth * (grid[0] - 1)
        for y in range(0, height, job.strip_height):
            rows = min(job.strip_height, height - y)
            count = (rows - 1) * pitch + length
            clear(totals, count + BLEND_STEP)
            strip.rows, strip.length, strip.stride = 1, (rows + grid[1] - 1) * pitch, pitch
            for layer in range(layers):
                own = taps[ends[layer - 1] if layer else 0 : ends[layer]]
                if len(own):
                    strip.start = (front + layer % grid[0]) * slice_size + y * pitch
                    strip.weights = job.columns + 4 * (layer // grid[0]) * job.column_room
                    call_kernel(job.blend_rows, strip, source, blended, spare)
                    _accumulate(reinterpret(blended, np.float32), own, totals, count)
            run_epilogue(job.rounding, Tile(totals, LANES, 0), (count + LANES - 1) // LANES, 1)
            strip.rows, strip.length, strip.stride = rows, length, length
            strip.start = job.target_start + (number * height + y) * length
            call_kernel(job.store_rows, strip, sums, target, spare)
    return DONE
