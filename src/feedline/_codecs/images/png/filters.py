"""Undoes the filters of sixteen rows at once, whichever filter each row has.

A byte is predicted from those one pixel to its left, above it, and above that left one, so a row
cannot be done in vectors along its length. Instead each lane takes a row, and runs one pixel
behind the lane of the row above. All that a step needs was then made by earlier steps.
"""

import numpy as np

from feedline._compiler.language import (
    Span,
    Vector,
    clamp,
    clear,
    inline,
    load,
    load_block,
    maximum,
    minimum,
    select,
    shuffler,
    span_of,
    store,
    store_block,
    subroutine,
    transpose,
)

ROWS = 16
LAST_FILTER = 4

MARGIN = 4 * ROWS + ROWS
"""Bytes before and after each row that the lanes' stagger runs into."""

_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4
_TILE = ROWS * ROWS
_RING = 2 * _TILE

WORK_SIZE = _TILE + 2 * _RING

_LANE_NUMBERS = np.arange(ROWS, dtype=np.uint8)
_move_down = shuffler([ROWS - 1, *range(ROWS, 2 * ROWS - 1)])


@inline
def _paeth(left: Vector, above: Vector, corner: Vector) -> Vector:
    """Return whichever is nearest to `left + above - corner`, without leaving eight bits.

    That is the corner if it lies in the middle third between the others, or else the far one.
    """
    low, high = minimum(left, above), maximum(left, above)
    between = clamp(corner, low, high)
    to_low, to_high = between - low, high - between
    return select(to_low <= to_high >> 1, high, select(to_high <= to_low >> 1, low, corner))


@subroutine
def unfilter(
    filtered: Span, stride: int, pixel_size: int, count: int, rows: Span, pitch: int, work: Span
) -> None:
    """Make the first `count` bytes of ROWS rows, which start with their filters, `stride` apart.

    `rows` has the row above them, then room for them. Each starts MARGIN bytes into its `pitch`.
    """
    tile, made, aboves = work[:_TILE], work[_TILE : _TILE + _RING], work[_TILE + _RING :]
    for row in range(ROWS):
        tile[row] = filtered[row * stride]
    filters = load(tile, 0, ROWS)
    is_average, is_paeth = filters == _AVERAGE, filters == _PAETH
    # With the other neighbours as zeros, Paeth's predictor is each of the simpler ones.
    uses_left, uses_above = (filters == _SUB) | is_paeth, (filters == _UP) | is_paeth
    delays = load(span_of(_LANE_NUMBERS), 0, ROWS) * pixel_size
    clear(made, _RING)
    clear(aboves, _RING)
    for start in range(0, count + (ROWS - 1) * pixel_size, ROWS):
        staggered = load_block(filtered, 1 + start, stride - pixel_size, ROWS, ROWS)
        store_block(tile, 0, ROWS, transpose(staggered))
        if start < (ROWS - 1) * pixel_size:  # left of the image, all is zero
            for step in range(ROWS):
                store(tile, ROWS * step, load(tile, ROWS * step, ROWS) & (delays <= start + step))
        here = ROWS * start & _RING - 1
        for step in range(ROWS):
            now = here + ROWS * step
            before = now - ROWS * pixel_size & _RING - 1
            left, corner = load(made, before, ROWS), load(aboves, before, ROWS)
            above = _move_down(load(rows, MARGIN + start + step - (ROWS - 1), ROWS), left)
            store(aboves, now, above)
            average = (left & above) + ((left ^ above) >> 1)
            nearest = _paeth(left & uses_left, above & uses_above, corner & is_paeth)
            store(made, now, load(tile, ROWS * step, ROWS) + (average & is_average) + nearest)
        finished = transpose(load_block(made, here, ROWS, ROWS, ROWS))
        store_block(rows, pitch + MARGIN + start, pitch - pixel_size, finished)
