"""Makes each output pixel from any place in the source, a tile at a time.

A *locator* (`locators.py`) lists where a tile's pixels lie in the source, and a *sampler*
(`samplers.py`) turns that list into pixels. Each is a kernel of its own, so that any two combine.
"""

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record, round_up
from feedline._compiler.language import LANES, Record, Span, copy, inline, prefetch, span_of

POINTS = 1024
"""The most pixels in a tile. A list of places has this many x, then as many y, then as many z."""

MOST_TAPS = 4**3

FRAMED = -1
"""Pillow's border: the edge repeats, but a pixel shows the fill if its locator says OUTSIDE."""

OUTSIDE = -64.5

_TILE_WIDTH = 256

AXIS = record(
    size=np.int64,  # of the whole source
    source_first=np.int64,  # the part of it that the kernel is given
    source_count=np.int64,
    source_stride=np.int64,  # in bytes
    first=np.int64,  # the part of the output to make
    count=np.int64,
    target_stride=np.int64,
)

JOB = record(
    axes=(AXIS, 3),  # x, y and z
    dimensions=np.int64,
    frames=AXIS,
    source_start=np.int64,
    target_start=np.int64,
    channels=np.int64,
    pixel_size=np.int64,  # of the target, in bytes
    taps=np.int64,  # along each axis: 1, 2 or 4
    cubic=np.float32,  # the `a` of Keys' cubic filter
    border=np.int64,  # a rule of `borders`, or FRAMED
    fades=np.int64,  # see `Interpolation`
    fill=np.int64,  # the address of a pixel, in the type that the sampler computes in
    low=np.float32,  # the range of an integer target; equal for floats
    high=np.float32,
    nudge=np.float32,  # added before rounding
    halves_to_even=np.int64,
    parameters=np.int64,  # the address of the locator's
    locator=np.int64,
    sampler=np.int64,
    # The tile in hand. Its width is a whole number of vectors.
    x=np.int64,
    y=np.int64,
    z=np.int64,
    width=np.int64,
    height=np.int64,
)
"""Channels are interleaved, and a row's pixels are adjacent in the target."""

_PLACES_SIZE = 4 * 4 * POINTS  # three coordinates, and an offset for the sampler's use
_TAPS_SIZE = 4 * LANES * (2 * MOST_TAPS + 4)  # offsets and weights, and four vectors to spare


def work_size(jobs: np.ndarray) -> int:
    return 256 + _PLACES_SIZE + _TAPS_SIZE + (POINTS + 4 * LANES) * int(jobs["pixel_size"].max())


@inline
def _prefetch(data: Span, start: int, size: int) -> None:
    for at in range(start, start + size, 64):
        prefetch(data, at)


@kernel(JOB)
def warp(job: Record, source: Span, target: Span, work: Span) -> int:
    axes, size = span_of(job.axes), job.pixel_size
    columns, rows, slices = axes[0], axes[1], axes[2]
    if columns.count * rows.count * size == 0:
        return DONE
    places, pixels = carve(work, _PLACES_SIZE + _TAPS_SIZE)
    for plane in range(job.frames.count * slices.count):
        frame, z = plane // slices.count, plane % slices.count
        image = source[job.source_start + frame * job.frames.source_stride :]
        write = job.target_start + frame * job.frames.target_stride + z * slices.target_stride
        for x in range(0, columns.count, _TILE_WIDTH):
            width = min(columns.count - x, _TILE_WIDTH)
            job.x, job.z, job.width = columns.first + x, slices.first + z, round_up(width, LANES)
            fitting = POINTS // job.width
            for y in range(0, rows.count, fitting):
                job.y, job.height = rows.first + y, min(rows.count - y, fitting)
                for row in range(job.height):  # these arrive while the tile is worked out
                    _prefetch(
                        target, write + (y + row) * rows.target_stride + x * size, width * size
                    )
                call_kernel(job.locator, job, image, places, places[:0])
                call_kernel(job.sampler, job, image, pixels, places)
                for row in range(job.height):
                    start = write + (y + row) * rows.target_stride + x * size
                    copy(target[start:], pixels[row * job.width * size :], width * size)
    return DONE
