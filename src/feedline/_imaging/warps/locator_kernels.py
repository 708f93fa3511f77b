"""Kernels that list where the pixels of a warp's tile lie in the source.

Places count from the source's corner, so pixel centres are at halves. Each depends only on its
pixel's position in the whole output, so that windows and tiles do not change results.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    absolute,
    convert,
    inline,
    load,
    load_block,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    round_down,
    round_to_even,
    select,
    shuffler,
    span_at,
    span_of,
    splat,
    square_root,
    store,
)
from feedline._imaging.warps.kernel import JOB, OUTSIDE, POINTS

_CENTRES = np.arange(LANES, dtype=np.float32) + 0.5
_PAIRS = 2 * LANES
_first_of_two, _second_of_two = shuffler(range(0, _PAIRS, 2)), shuffler(range(1, _PAIRS, 2))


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


@inline
def framed(place: Vector, size: float) -> Vector:
    """Return float64 places as float32 ones in the same pixels, or OUTSIDE."""
    end, short = convert(round_down(place) + 1, np.float32), convert(place, np.float32)
    is_inside = absolute(end - (size + 1) / 2) < size / 2
    return select(is_inside, minimum(short, end * (1 - 2.0**-23)), OUTSIDE)


@inline
def _add_up(factors: Span, axis: int, first: int, count: int, places: Span) -> None:
    """List places along an axis that is only scaled, with the errors that adding leaves."""
    place = factors[3] + factors[axis] / 2
    for at in range(-first, count):
        places[max(at, 0)] = np.floor(place)
        place += factors[axis]


@kernel(JOB)
def by_float64(job: Record, _source: Span, target: Span, _work: Span) -> int:
    """Apply a homography as Pillow does.

    In the places of its factors of z are the source's width and height, and whether it adds up.
    """
    matrix, width = reinterpret(span_at(job.parameters, 96), np.float64), job.width
    places, adds_up, divides = reinterpret(target, np.float32), matrix[10], matrix[8] or matrix[9]
    columns, rows = places[2 * POINTS :], places[3 * POINTS :]
    if adds_up:
        _add_up(matrix, 0, job.x, width, columns)
        _add_up(matrix[4:], 1, job.y, job.height, rows)
    for row in range(job.height):
        y = job.y + row + 0.5
        for at in range(0, width, LANES):
            x = convert(_centres(job.x + at), np.float64)
            across = x * matrix[0] + matrix[1] * y + matrix[3]
            down = x * matrix[4] + matrix[5] * y + matrix[7]
            if divides:
                divisor = x * matrix[8] + matrix[9] * y + 1
                across, down = across / divisor, down / divisor
            if adds_up:
                across = convert(load(columns, at, LANES), np.float64)
                down = splat(rows[row], np.float64, LANES)
            store(places, row * width + at, framed(across, matrix[2]))
            store(places, POINTS + row * width + at, framed(down, matrix[6]))
    return DONE


@inline
def _on_grid(x: Vector, y: Vector, factors: Span) -> Vector:
    return multiply_add(y, factors[1], x * factors[0]) + factors[2]


@inline
def from_grid(place: Vector, size: float, taps: int) -> Vector:
    """Return a place that PyTorch's grids give from -1 to 1. A tie goes to the even pixel."""
    centre = multiply_add(place + 1, size / 2, place * 0 - 0.5)
    return (round_to_even(centre) if taps == 1 else centre) + 0.5


@kernel(JOB)
def by_float32(job: Record, _source: Span, target: Span, _work: Span) -> int:
    """Apply a homography as torchvision does: nine factors, an origin, a shift and the sizes."""
    given, width = reinterpret(span_at(job.parameters, 56), np.float32), job.width
    places = reinterpret(target, np.float32)
    for row in range(job.height):
        y = splat(job.y + row + 0.5, np.float32, LANES) - given[10]
        for at in range(0, width, LANES):
            x = _centres(job.x + at) - given[9]
            divisor = _on_grid(x, y, given[6:])
            for axis in range(2):
                place = _on_grid(x, y, given[3 * axis :]) / divisor - given[11]
                place = from_grid(place, given[12 + axis], job.taps)
                store(places, axis * POINTS + row * width + at, place)
    return DONE


@kernel(JOB)
def by_field(job: Record, source: Span, target: Span, _work: Span) -> int:
    """Move each pixel by its x and y in a field, which follows the whole source in memory."""
    axes, width, places = span_of(job.axes), job.width, reinterpret(target, np.float32)
    start = round_up(axes[1].size * axes[1].source_stride, 4)
    for row in range(job.height):
        pairs = reinterpret(source[start:], np.float32)[2 * (job.y + row) * axes[0].size :]
        y = splat(job.y + row + 0.5, np.float32, LANES)
        for at in range(0, width, LANES):
            moves, x = load(pairs, 2 * (job.x + at), _PAIRS), _centres(job.x + at)
            across = x * (2 / axes[0].size) - 1 + _first_of_two(moves, moves)
            down = y * (2 / axes[1].size) - 1 + _second_of_two(moves, moves)
            store(places, row * width + at, from_grid(across, axes[0].size, job.taps))
            store(places, POINTS + row * width + at, from_grid(down, axes[1].size, job.taps))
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
