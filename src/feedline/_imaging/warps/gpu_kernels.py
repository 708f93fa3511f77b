"""Warps, with a thread for each pixel. It runs the CPU's locator on a tile of just that pixel."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._compiler.language import (
    Record,
    Span,
    Vector,
    convert,
    inline,
    load,
    multiply_add,
    reinterpret,
    span_of,
)
from feedline._cuda.kernel import DeviceKernel, device_kernel, one_lane, own_bytes, scalar
from feedline._imaging.epilogue.gpu_kernels import (
    COLUMNS,
    INNER,
    OUTER,
    ROWS,
    black,
    pixel_job,
    place_of,
    real,
    store_pixel,
    stored_channels,
)
from feedline._imaging.filters.gpu_kernels import SURROUNDINGS, fill_of, pixel_at
from feedline._imaging.warps import locator_kernels as locators
from feedline._imaging.warps.kernel import OUTSIDE
from feedline._imaging.warps.samplers import faded, tap_at, tap_place

_JOB = pixel_job(
    around=SURROUNDINGS,
    corner=(np.int64, 5),  # of the box, in the whole output
    parameters=np.int64,  # the address of the locator's
    dimensions=np.int64,
    taps=np.int64,
    cubic=np.float32,
    is_framed=np.int64,
    fades=np.int64,
)


class _Tile(NamedTuple):
    """What the locators read of their job."""

    parameters: int
    dimensions: int
    taps: int
    x: int
    y: int
    z: int
    width: int
    height: int


@inline
def _tap(place: Vector, tap: int, taps: int, cubic: float) -> tuple[int, Vector]:
    index, weight = tap_at(tap_place(place, taps), tap, taps, cubic)
    return scalar(convert(index, np.int32)), weight


@inline
def _blend_around(job: Record, place: tuple[int, int, int, int], found: Span) -> None:
    across, down, deep = load(found, 0, 1), load(found, 1, 1), load(found, 2, 1)
    depth_taps = job.taps if job.dimensions == 3 else 1
    is_outside = job.is_framed and min(found[0], found[1]) < OUTSIDE / 2
    height, width = span_of(job.around.size)[ROWS], span_of(job.around.size)[COLUMNS]
    for channel in range(0, stored_channels(job), 3):
        pixel, filled, fill = black(), real(0), fill_of(job, channel)
        for layer in range(0 if is_outside else depth_taps):
            z, z_weight = _tap(deep, layer, depth_taps, job.cubic)
            for row in range(job.taps):
                y, y_weight = _tap(down, row, job.taps, job.cubic)
                for column in range(job.taps):
                    x, x_weight = _tap(across, column, job.taps, job.cubic)
                    values = pixel_at(job, place[OUTER], z, y, x, channel)
                    pixel = multiply_add(values, x_weight * y_weight * z_weight, pixel)
                    if not (0 <= y < height and 0 <= x < width):
                        filled += x_weight * y_weight
        if job.fades:
            pixel = faded(pixel, fill, filled)
        store_pixel(job, place, channel, fill if is_outside else pixel)


def _warp_with(locator: Kernel) -> DeviceKernel:
    locate = one_lane(locator.function, POINTS=1)

    def warp(job: Record, index: int) -> None:
        place, corner, memory = place_of(job, index), span_of(job.corner), own_bytes(16)
        x, y = corner[COLUMNS] + place[COLUMNS], corner[ROWS] + place[ROWS]
        tile = _Tile(
            job.parameters, job.dimensions, job.taps, x, y, corner[INNER] + place[INNER], 1, 1
        )
        found = reinterpret(memory, np.float32)
        found[2] = 0
        locate(tile, memory, memory, memory)
        _blend_around(job, place, found)

    warp.__name__ = f"warp_{locator.function.__name__}"
    return device_kernel(_JOB)(warp)


WARPS = {
    locator: _warp_with(locator)
    for locator in (
        locators.by_matrix,
        locators.by_homography,
        locators.by_tables,
        locators.by_radius,
        locators.by_grid,
        locators.by_float64,
        locators.by_float32,
    )
}
