"""Warps by a matrix, with a thread for each pixel."""

import numpy as np

from feedline._compiler.language import (
    Record,
    Span,
    Vector,
    convert,
    inline,
    multiply_add,
    span_of,
)
from feedline._cuda.kernel import device_kernel, scalar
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
from feedline._imaging.filters.gpu_kernels import SURROUNDINGS, pixel_at
from feedline._imaging.warps.locator_kernels import row_origin
from feedline._imaging.warps.samplers import tap_at, tap_place


@inline
def _coordinate(factors: Span, x: int, y: int, z: int) -> Vector:
    return multiply_add(real(x + 0.5), np.float32(factors[0]), real(row_origin(factors, y, z)))


@inline
def _tap(place: Vector, tap: int, taps: int) -> tuple[int, Vector]:
    index, weight = tap_at(tap_place(place, taps), tap, taps, -0.75)
    return scalar(convert(index, np.int32)), weight


@device_kernel(
    pixel_job(
        around=SURROUNDINGS,
        corner=(np.int64, 5),  # of the box, in the whole output
        matrix=(np.float64, 12),  # for each of the source's x, y and z: factors of x, y, z and 1
        divides=np.int64,  # whether z is a homography's divisor
        taps=np.int64,
        depth_taps=np.int64,
    )
)
def warp(job: Record, index: int) -> None:
    place, corner, matrix = place_of(job, index), span_of(job.corner), span_of(job.matrix)
    x, y = corner[COLUMNS] + place[COLUMNS], corner[ROWS] + place[ROWS]
    z = corner[INNER] + place[INNER]
    across, down = _coordinate(matrix, x, y, z), _coordinate(matrix[4:], x, y, z)
    deep = _coordinate(matrix[8:], x, y, z)
    if job.divides:
        across, down, deep = across / deep, down / deep, real(0)
    for channel in range(0, stored_channels(job), 3):
        pixel = black()
        for layer in range(job.depth_taps):
            z, z_weight = _tap(deep, layer, job.depth_taps)
            for row in range(job.taps):
                y, y_weight = _tap(down, row, job.taps)
                for column in range(job.taps):
                    x, x_weight = _tap(across, column, job.taps)
                    values = pixel_at(job, place[OUTER], z, y, x, channel)
                    pixel = multiply_add(values, x_weight * y_weight * z_weight, pixel)
        store_pixel(job, place, channel, pixel)
