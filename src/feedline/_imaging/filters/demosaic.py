"""Fills in the two colours that each pixel of a Bayer mosaic lacks.

The source is compact, with MARGIN pixels on every side. A row has green and one other colour,
called its `own` here; the third is the `other`.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    convert,
    copy,
    inline,
    load,
    maximum,
    minimum,
    reinterpret,
    round_to_even,
    select,
    span_of,
    splat,
    store,
    subroutine,
)
from feedline._imaging.copying.transfer import interleave_three

BILINEAR, GREY, EDGE_AWARE, CHROMA_AWARE, GRADIENTS = range(5)
MARGIN = 2

JOB = record(
    height=np.int64,
    width=np.int64,
    red_row=np.int64,  # 0 or 1
    red_column=np.int64,
    method=np.int64,
    repeats_edges=np.int64,  # whether the outermost pixels are copies of their neighbours
    target_start=np.int64,  # in elements
)

_ALTERNATING = -(np.arange(LANES + 1, dtype=np.int32) % 2)


def work_size(jobs: np.ndarray) -> int:
    return 2 * 3 * (int(jobs["width"].max()) + LANES) + 256 + 8 * 4 * LANES


@inline
def _at(source: Span, place: int) -> Vector:
    return convert(load(source, place, LANES), np.int32)


@inline
def _distance(one: Vector, other: Vector) -> Vector:
    return maximum(one - other, other - one)


@inline
def _interpolate(
    source: Span, at: int, pitch: int, is_green: Vector, method: int
) -> tuple[Vector, Vector, Vector]:
    """Return four times the row's own colour, green and the other colour."""
    centre, left, right = _at(source, at), _at(source, at - 1), _at(source, at + 1)
    up, down = _at(source, at - pitch), _at(source, at + pitch)
    corners = _at(source, at - pitch - 1) + _at(source, at - pitch + 1)
    corners += _at(source, at + pitch - 1) + _at(source, at + pitch + 1)
    level, upright, green = (left + right) * 2, (up + down) * 2, left + right + up + down
    if method == EDGE_AWARE:
        green = select(_distance(up, down) < _distance(left, right), upright, level)
    elif method == CHROMA_AWARE:
        across = _distance(centre, _at(source, at - 2) + _at(source, at + 2) >> 1)
        along = _distance(centre, _at(source, at - 2 * pitch) + _at(source, at + 2 * pitch) >> 1)
        green = select(across < along, level, select(along < across, upright, green))
    return (
        select(is_green, level, centre * 4),
        select(is_green, centre * 4, green),
        select(is_green, upright, corners),
    )


@inline
def _change(source: Span, at: int, step: int) -> Vector:
    return _distance(_at(source, at - step), _at(source, at + step))


@subroutine
def _straight_gradient(source: Span, at: int, step: int, aside: int) -> Vector:
    total = splat(0, np.int32, LANES)
    for place in (at, at + step):
        total += _change(source, place - aside, step) + _change(source, place + aside, step)
        total += _change(source, place, step) * 2
    return total


@subroutine
def _slanted_gradient(source: Span, at: int, down: int, right: int, is_green: Vector) -> Vector:
    step, sides = down + right, splat(0, np.int32, LANES)
    for place in (at, at + step):
        sides += _distance(_at(source, place + down), _at(source, place - right))
        sides += _distance(_at(source, place + right), _at(source, place - down))
    beside = (_change(source, at + down, step) + _change(source, at + right, step)) * 2
    middle = (_change(source, at, step) + _change(source, at + step, step)) * 2
    return middle + select(is_green, beside, sides)


@inline
def _pair(source: Span, at: int, step: int) -> Vector:
    return _at(source, at - step) + _at(source, at + step)


@inline
def _colours_towards(
    source: Span, at: int, down: int, right: int, pitch: int, is_green: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return twice the mean of each colour around the neighbour in one direction."""
    near = at + down + right
    itself, beyond = _at(source, near) * 2, _pair(source, near, down + right)
    level, upright = _pair(source, near, 1), _pair(source, near, pitch)
    if down and right:
        own, other = select(is_green, upright, beyond), select(is_green, level, itself)
        return own, select(is_green, itself, level + upright >> 1), other
    far = _pair(source, near + down + right, 1 if down else pitch)
    green = select(is_green, beyond, itself)
    if down:
        return select(is_green, far, beyond), green, select(is_green, itself, level)
    return select(is_green, itself, beyond), green, select(is_green, far, upright)


_DOWN, _RIGHT = np.array([[-1, 1, 0, 0, -1, -1, 1, 1], [0, 0, -1, 1, -1, 1, -1, 1]], np.int64)


@subroutine
def _follow_gradients(
    source: Span, at: int, pitch: int, is_green: Vector, gradients: Span
) -> tuple[Vector, Vector, Vector]:
    """Average the differences of colour over those of eight directions that change least."""
    least, most = splat(1 << 30, np.int32, LANES), splat(0, np.int32, LANES)
    own = green = other = count = most
    for way in range(8):
        down, right = span_of(_DOWN)[way] * pitch, span_of(_RIGHT)[way]
        if down and right:
            gradient = _slanted_gradient(source, at, down, right, is_green)
        else:
            gradient = _straight_gradient(source, at, down + right, 1 if down else pitch)
        least, most = minimum(least, gradient), maximum(most, gradient)
        store(gradients, way * LANES, gradient)
    threshold = least + maximum(most >> 1, 1)
    for way in range(8):
        down, right = span_of(_DOWN)[way] * pitch, span_of(_RIGHT)[way]
        smooth = load(gradients, way * LANES, LANES) < threshold
        colours = _colours_towards(source, at, down, right, pitch, is_green)
        own, green = own + (colours[0] & smooth), green + (colours[1] & smooth)
        other, count = other + (colours[2] & smooth), count - smooth
    known, centre = select(is_green, green, own), _at(source, at)
    scale = 0.5 / convert(count, np.float32)
    return (
        _shifted(centre, own - known, scale),
        _shifted(centre, green - known, scale),
        _shifted(centre, other - known, scale),
    )


@inline
def _shifted(centre: Vector, difference: Vector, scale: Vector) -> Vector:
    shift = convert(round_to_even(convert(difference, np.float32) * scale), np.int32)
    return clamp(centre + shift, 0, 255)


@inline
def row_of(job: Record, y: int) -> tuple[int, bool, Vector]:
    """Return where a row starts, whether it has red pixels, and which lanes have green ones."""
    y = min(max(y, 1), job.height - 2) if job.repeats_edges else y
    has_red = y & 1 == job.red_row
    is_green = load(span_of(_ALTERNATING), job.red_column ^ (0 if has_red else 1), LANES)
    return (y + MARGIN) * (job.width + 2 * MARGIN) + MARGIN, has_red, is_green


@inline
def _store_pixels(row: Span, x: int, red: Vector, green: Vector, blue: Vector) -> None:
    store(row, 3 * x, interleave_three(convert(red, row), convert(green, row), convert(blue, row)))


@inline
def colours_at(
    job: Record, source: Span, at: int, has_red: bool, is_green: Vector
) -> tuple[Vector, Vector, Vector]:
    """Return red, green and blue, or for GREY the grey three times."""
    own, green, other = _interpolate(source, at, job.width + 2 * MARGIN, is_green, job.method)
    red, blue = (own, other) if has_red else (other, own)
    if job.method != GREY:
        return red + 2 >> 2, green + 2 >> 2, blue + 2 >> 2
    luma = convert(red, np.float32) * 0.299 + convert(green, np.float32) * 0.587
    luma += convert(blue, np.float32) * 0.114
    grey = convert(luma * 0.25 + 0.5, np.int32)
    return grey, grey, grey


@inline
def colours_by_gradients(
    job: Record, source: Span, at: int, has_red: bool, is_green: Vector, gradients: Span
) -> tuple[Vector, Vector, Vector]:
    own, green, other = _follow_gradients(source, at, job.width + 2 * MARGIN, is_green, gradients)
    return (own, green, other) if has_red else (other, green, own)


@kernel(JOB)
def interpolate(job: Record, source: Span, target: Span, work: Span) -> int:
    width, method, row = job.width, job.method, reinterpret(work, target)
    channels = 1 if method == GREY else 3
    length = width * channels
    for y in range(job.height if width else 0):
        start, has_red, is_green = row_of(job, y)
        for x in range(0, width, LANES):
            red, green, blue = colours_at(job, source, start + x, has_red, is_green)
            if method == GREY:
                store(row, x, convert(red, row))
            else:
                _store_pixels(row, x, red, green, blue)
        for channel in range(channels if job.repeats_edges else 0):
            last = length - 1 - channel
            row[channel], row[last] = row[channel + channels], row[last - channels]
        copy(target[job.target_start + y * length :], row, length)
    return DONE


@kernel(JOB)
def follow_gradients(job: Record, source: Span, target: Span, work: Span) -> int:
    """The method of a variable number of gradients, for 8-bit mosaics."""
    width, gradients, row = job.width, reinterpret(work, np.int32), work[8 * 4 * LANES :]
    for y in range(job.height if width else 0):
        start, has_red, is_green = row_of(job, y)
        for x in range(0, width, LANES):
            red, green, blue = colours_by_gradients(
                job, source, start + x, has_red, is_green, gradients
            )
            _store_pixels(row, x, red, green, blue)
        copy(target[job.target_start + 3 * y * width :], row, 3 * width)
    return DONE
