"""Kernels that list where the pixels of a warp's tile lie in the source.

Places count from the source's corner, so pixel centres are at halves. Each depends only on its
pixel's position in the whole output, so that windows and tiles do not change results.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    inline,
    load,
    load_block,
    maximum,
    multiply_add,
    reinterpret,
    round_down,
    select,
    span_at,
    span_of,
    splat,
    square_root,
    store,
)
from feedline._imaging.warps.kernel import JOB, POINTS

_CENTRES = np.arange(LANES, dtype=np.float32) + 0.5


@inline
def _centres(first: int) -> Vector:
    return load(span_of(_CENTRES), 0, LANES) + first


@inline
def row_origin(factors: Span, y: int, z: int) -> float:
    """Return a coordinate at x = 0 in a row of the output, from its factors of x, y, z and 1."""
    return factors[1] * (y + 0.5) + factors[2] * (z + 0.5) + factors[3]


@inline
def _origin(job: Record, factors: Span, row: int) -> Vector:
    return splat(row_origin(factors, job.y + row, job.z), np.float32, LANES)


@inline
def _multiply(job: Record, count: int, target: Span) -> None:
    """List `count` coordinates, each from its row of four factors."""
    matrix = reinterpret(span_at(job.parameters, 32 * count), np.float64)
    left, width = job.x, job.width
    for axis in range(count):
        factors = matrix[4 * axis :]
        step = np.float32(factors[0])
        for row in range(job.height):
            origin = _origin(job, factors, row)
            places, centres = target[axis * POINTS + row * width :], _centres(left)
            for x in range(0, width, LANES):
                store(places, x, multiply_add(centres, step, origin))
                centres += LANES


@kernel(JOB)
def by_matrix(job: Record, _source: Span, target: Span, _work: Span) -> int:
    _multiply(job, job.dimensions, reinterpret(target, np.float32))
    return DONE


@kernel(JOB)
def by_homography(job: Record, _source: Span, target: Span, _work: Span) -> int:
    matrix, left, width = reinterpret(span_at(job.parameters, 96), np.float64), job.x, job.width
    steps = np.float32(matrix[0]), np.float32(matrix[4]), np.float32(matrix[8])
    for row in range(job.height):
        origins = (
            _origin(job, matrix, row),
            _origin(job, matrix[4:], row),
            _origin(job, matrix[8:], row),
        )
        places, centres = reinterpret(target, np.float32)[row * width :], _centres(left)
        for x in range(0, width, LANES):
            scale = 1 / multiply_add(centres, steps[2], origins[2])
            store(places, x, multiply_add(centres, steps[0], origins[0]) * scale)
            store(places, POINTS + x, multiply_add(centres, steps[1], origins[1]) * scale)
            centres += LANES
    return DONE


TABLE = record(
    address=np.int64,  # of float32 values
    size=np.int64,  # in bytes, with room to read a vector past the last
    row_stride=np.int64,
    by_column=np.int64,  # if not, one value serves a whole row
    gain=np.float32,
    shift=np.float32,
    follows=np.float32,  # how much of the pixel's own place is added
)
"""There is one for x and one for y. A place is `value * gain + shift + follows * centre`."""

_TABLES_SIZE = 2 * TABLE.itemsize


@kernel(JOB)
def by_tables(job: Record, _source: Span, target: Span, _work: Span) -> int:
    left, width = job.x, job.width
    for axis in range(2):
        table = reinterpret(span_at(job.parameters, _TABLES_SIZE), TABLE)[axis]
        values = reinterpret(span_at(table.address, table.size), np.float32)
        gain, by_column = table.gain, table.by_column
        across, down = (
            (table.follows, np.float32(0)) if axis == 0 else (np.float32(0), table.follows)
        )
        for row in range(job.height):
            line = values[(job.y + row) * table.row_stride :]
            places = reinterpret(target, np.float32)[axis * POINTS + row * width :]
            shift = splat(table.shift + down * (job.y + row + 0.5), np.float32, LANES)
            for x in range(0, width, LANES):
                found = load(line, left + x, LANES) if by_column else splat(line[0], line, LANES)
                own = multiply_add(_centres(left + x), across, shift)
                store(places, x, multiply_add(found, gain, own))
    return DONE


@kernel(JOB)
def by_radius(job: Record, _source: Span, target: Span, _work: Span) -> int:
    """Scale each pixel's distance from a centre by `base + gain * distance`."""
    given = reinterpret(span_at(job.parameters, 16), np.float32)
    centre_x, centre_y, base, gain = given[0], given[1], given[2], given[3]
    left, width = job.x, job.width
    for row in range(job.height):
        places = reinterpret(target, np.float32)[row * width :]
        down = splat(job.y + row + 0.5, np.float32, LANES) - centre_y
        for x in range(0, width, LANES):
            across = _centres(left + x) - centre_x
            factor = square_root(across * across + down * down) * gain + base
            store(places, x, factor * across + centre_x)
            store(places, POINTS + x, factor * down + centre_y)
    return DONE


@kernel(JOB)
def by_grid(job: Record, _source: Span, target: Span, _work: Span) -> int:
    """Leave pixels in place, but send those in the first part of a grid's cell off the image."""
    places, left, width = reinterpret(target, np.float32), job.x, job.width
    _multiply(job, 2, places)  # in cells
    ratio = np.float32(reinterpret(span_at(job.parameters, 72), np.float64)[8])
    for row in range(job.height):
        line, down = places[row * width :], splat(job.y + row + 0.5, np.float32, LANES)
        for x in range(0, width, LANES):
            cells = load_block(line, x, POINTS, 2, LANES)
            parts = cells - round_down(cells)
            is_masked = maximum(parts[0], parts[1]) < ratio
            store(line, x, _centres(left + x))
            store(line, POINTS + x, select(is_masked, splat(-1, np.float32, LANES), down))
    return DONE
