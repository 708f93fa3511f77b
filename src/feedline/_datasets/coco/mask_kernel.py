"""Paints polygons and run-length masks into an image of labels."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, clear, inline, reinterpret, span_at

SHAPE = record(
    label=np.int64,
    is_polygon=np.int64,
    address=np.int64,  # of float32 pairs of x and y, or of uint32 run lengths
    size=np.int64,
)

CANVAS = record(width=np.int64, height=np.int64, x_unit=np.float32, y_unit=np.float32)

_FINE = 5  # COCO defines a polygon's pixels by tracing its edges on a grid this much finer
_CENTRE = _FINE // 2


@inline
def _nearest(value: float) -> int:
    return int(value + 0.5)


@inline
def _on_grid(job: Record, vertices: Span, number: int) -> tuple[int, int]:
    x, y = vertices[2 * number] * job.x_unit, vertices[2 * number + 1] * job.y_unit
    return _nearest(_FINE * np.float64(x)), _nearest(_FINE * np.float64(y))


@inline
def _first_pixel(fine: int, count: int) -> int:
    """Return the first of `count` pixels whose centre is not before a line of the fine grid."""
    return min(max(fine + _CENTRE, 0) // _FINE, count)


@inline
def _mark_edge(job: Record, crossings: Span, x: int, y: int, end_x: int, end_y: int) -> None:
    """Toggle the first pixel below the edge, in each column whose centre it crosses."""
    is_steep = abs(end_y - y) > abs(end_x - x)
    if y > end_y if is_steep else x > end_x:
        x, y, end_x, end_y = end_x, end_y, x, y
    if is_steep:
        slope, before = (end_x - x) / (end_y - y), x
        for step in range(1, end_y - y + 1):
            after = _nearest(x + slope * step)
            column, rest = divmod(min(before, after), _FINE)
            if after != before and rest == _CENTRE and 0 <= column < job.width:
                crossings[_first_pixel(y + step - 1, job.height) * job.width + column] ^= 1
            before = after
    else:
        for column in range(_first_pixel(x, job.width), _first_pixel(end_x, job.width)):
            slope, step = (end_y - y) / (end_x - x), _FINE * column + _CENTRE - x
            top = min(_nearest(y + slope * step), _nearest(y + slope * (step + 1)))
            crossings[_first_pixel(top, job.height) * job.width + column] ^= 1


@inline
def _paint_polygon(job: Record, vertices: Span, label: int, image: Span, crossings: Span) -> None:
    """Fill between the edges. `crossings` has a row more than the image, and stays all zero."""
    width, count = job.width, len(vertices) // 2
    x, y = _on_grid(job, vertices, count - 1)
    left, top, right, bottom = x, y, x, y
    for number in range(count):
        next_x, next_y = _on_grid(job, vertices, number)
        _mark_edge(job, crossings, x, y, next_x, next_y)
        x, y = next_x, next_y
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    left, right = _first_pixel(left, width), _first_pixel(right, width)
    top, bottom = _first_pixel(top, job.height), _first_pixel(bottom, job.height)
    for row in range(top, bottom):
        for place in range(row * width + left, row * width + right):
            if crossings[place]:
                image[place] = label
                crossings[place] = 0
                crossings[place + width] ^= 1
    clear(crossings[bottom * width + left :], right - left)


@inline
def _paint_runs(job: Record, lengths: Span, label: int, image: Span) -> None:
    end = 0
    for number in range(1, len(lengths), 2):
        start = end + lengths[number - 1]
        end = start + lengths[number]
        column, row = divmod(start, job.height)
        for _ in range(end - start):
            image[row * job.width + column] = label
            row += 1
            if row == job.height:
                column, row = column + 1, 0


@kernel(CANVAS)
def paint_masks(job: Record, source: Span, target: Span, crossings: Span) -> int:
    """Paint the shapes in order. Runs must fit the image; polygons may leave it."""
    shapes, image = reinterpret(source, SHAPE), reinterpret(target, np.int32)
    clear(image, len(image))
    clear(crossings, job.width * (job.height + 1))
    for number in range(len(shapes)):
        shape = shapes[number]
        values = span_at(shape.address, shape.size)
        if not shape.is_polygon:
            _paint_runs(job, reinterpret(values, np.uint32), shape.label, image)
        elif shape.size:
            _paint_polygon(job, reinterpret(values, np.float32), shape.label, image, crossings)
    return DONE
