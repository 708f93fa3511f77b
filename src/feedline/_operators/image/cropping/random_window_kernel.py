"""Draws a window of random area, proportions and place in each image of a batch."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, call, inline, reinterpret, unsigned_shift

RULES = record(
    next_word=np.int64,  # a NumPy bit generator's function and state
    state=np.int64,
    attempts=np.int64,
    keeps_step=np.int64,  # whether every sample takes as many draws, whatever its size
    least_area=np.float64,  # as shares of the image
    most_area=np.float64,
    narrowest=np.float64,
    widest=np.float64,
    log_ratio_range=np.float64,
)

_SQUARINGS = 10


@inline
def _fraction(rules: Record) -> float:
    return unsigned_shift(call(rules.next_word, rules.state), 11) * 2.0**-53


@inline
def _exponential(power: float) -> float:
    small = power / (1 << _SQUARINGS)
    value = 1 + small * (1 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24 + small / 120))))
    for _ in range(_SQUARINGS):
        value *= value
    return value


@inline
def _pixels(length: float, most: int) -> int:
    return max(int(min(length, most)), 1)


@inline
def _largest(rules: Record, height: int, width: int) -> tuple[int, int]:
    """Return the largest window of an allowed ratio, shrunk to the allowed area."""
    rows, columns = _pixels(width / rules.narrowest, height), _pixels(height * rules.widest, width)
    shrink = np.sqrt(min(rules.most_area * height * width / rows / columns, 1.0))
    return min(_pixels(rows * shrink, rows), height), min(_pixels(columns * shrink, columns), width)


@inline
def _shape(rules: Record, height: int, width: int) -> tuple[int, int]:
    for attempt in range(rules.attempts):
        share = rules.least_area + _fraction(rules) * (rules.most_area - rules.least_area)
        ratio = rules.narrowest * _exponential(_fraction(rules) * rules.log_ratio_range)
        ideal = np.sqrt(share * height * width / ratio)
        rows, columns = _pixels(ideal + 0.5, height + 1), _pixels(ideal * ratio + 0.5, width + 1)
        is_allowed = (
            np.float32(rules.narrowest) <= np.float32(columns / rows) <= np.float32(rules.widest)
        )
        if rows <= height and columns <= width and is_allowed:
            for _ in range(2 * (rules.attempts - 1 - attempt) * rules.keeps_step):
                _fraction(rules)
            return rows, columns
    return _largest(rules, height, width)


@kernel(RULES)
def draw_windows(rules: Record, source: Span, target: Span, _work: Span) -> int:
    """Given each height and width, write a table of the windows' starts and one of their shapes."""
    sizes, starts = reinterpret(source, np.int64), reinterpret(target, np.int64)
    shapes = starts[len(sizes) :]
    for at in range(0, len(sizes), 2):
        shapes[at], shapes[at + 1] = _shape(rules, sizes[at], sizes[at + 1])
        for axis in range(at, at + 2):
            starts[axis] = int(_fraction(rules) * (sizes[axis] - shapes[axis] + 1))
    return DONE
