"""Convolves in two passes, with a thread for each pixel. Its neighbours may lie outside."""

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Block,
    Record,
    inline,
    multiply_add,
    span_of,
    stack,
)
from feedline._cuda.kernel import EXTENT, device_kernel, elements, split_index
from feedline._imaging.borders import inside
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

SURROUNDINGS = record(
    size=(np.int64, 5),  # of the whole source
    first=(np.int64, 5),  # the part of it that is in memory
    count=(np.int64, 5),
    border=np.int64,  # a rule of `borders`
    fill=EXTENT,  # float32, for each channel and two more
)


@inline
def _in_memory(around: Record, axis: int, index: int) -> int:
    """Return where the pixel that shows at an index is, or -1 for the fill."""
    index = inside(index, span_of(around.size)[axis], around.border)
    if index < 0:
        return -1
    return min(max(index - span_of(around.first)[axis], 0), span_of(around.count)[axis] - 1)


@inline
def fill_of(job: Record, channel: int) -> Block:
    fill = elements(job.around.fill, np.float32)[min(channel, span_of(job.shape)[CHANNELS] - 1) :]
    return stack(real(fill[0]), real(fill[1]), real(fill[2]))


@inline
def pixel_at(job: Record, outer: int, z: int, y: int, x: int, channel: int) -> Block:
    around = job.around
    z, y = _in_memory(around, INNER, z), _in_memory(around, ROWS, y)
    x = _in_memory(around, COLUMNS, x)
    if z | y | x >= 0:
        return load_pixel(job, offset_of(job.source, (outer, z, y, x)), channel)
    return fill_of(job, channel)


@device_kernel(
    pixel_job(
        around=SURROUNDINGS,
        corner=(np.int64, 5),  # of the first window, in the whole source
        weights=EXTENT,  # float32, by term and height
        room=np.int64,  # for each term's
        height=np.int64,
        terms=np.int64,
    )
)
def blend_columns(job: Record, index: int) -> None:
    """Apply each term's column of weights. An outer plane of the source makes one for each."""
    place, corner = place_of(job, index), span_of(job.corner)
    outer, term = split_index(place[OUTER], job.terms)
    z, y = corner[INNER] + place[INNER], corner[ROWS] + place[ROWS]
    x, weights = corner[COLUMNS] + place[COLUMNS], elements(job.weights, np.float32)
    for channel in range(0, stored_channels(job), 3):
        pixel = black()
        for tap in range(job.height):
            values = pixel_at(job, outer, z, y + tap, x, channel)
            pixel = multiply_add(values, weights[term * job.room + tap], pixel)
        store_pixel(job, place, channel, pixel)


@device_kernel(
    pixel_job(
        weights=EXTENT,  # float32, by term, depth, height and width
        room=(np.int64, 3),
        grid=(np.int64, 3),
        terms=np.int64,
    )
)
def blend_grids(job: Record, index: int) -> None:
    """Apply each term's grid of weights to its plane from `blend_columns`, and add the terms."""
    place, grid, room = place_of(job, index), span_of(job.grid), span_of(job.room)
    weights, step = elements(job.weights, np.float32), span_of(job.source.strides)[COLUMNS]
    for channel in range(0, stored_channels(job), 3):
        pixel = black()
        for term in range(job.terms):
            for z in range(grid[0]):
                for y in range(grid[1]):
                    row = weights[((term * room[0] + z) * room[1] + y) * room[2] :]
                    outer = place[OUTER] * job.terms + term
                    first = outer, place[INNER] + z, place[ROWS] + y, place[COLUMNS]
                    left = offset_of(job.source, first)
                    for x in range(grid[2]):
                        if row[x] != 0:
                            values = load_pixel(job, left + x * step, channel)
                            pixel = multiply_add(values, row[x], pixel)
        store_pixel(job, place, channel, pixel)
