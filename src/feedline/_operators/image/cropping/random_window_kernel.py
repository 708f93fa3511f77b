"""Draws a window of random area, proportions and place in each image of a batch."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, inline, reinterpret
from feedline._operators.random.elementary import exp
from feedline._operators.random.streams import fraction, stream_for

RULES = record(
    attempts=np.int64,
    least_area=np.float64,  # as shares of the image
    most_area=np.float64,
    narrowest=np.float64,
    widest=np.float64,
    log_ratio_range=np.float64,
)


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
def _shape(rules: Record, stream: Record, height: int, width: int) -> tuple[int, int]:
    for _ in range(rules.attempts):
        share = rules.least_area + fraction(stream) * (rules.most_area - rules.least_area)
        ratio = rules.narrowest * exp(fraction(stream) * rules.log_ratio_range)
        ideal = np.sqrt(share * height * width / ratio)
        rows, columns = _pixels(ideal + 0.5, height + 1), _pixels(ideal * ratio + 0.5, width + 1)
        is_allowed = (
            np.float32(rules.narrowest) <= np.float32(columns / rows) <= np.float32(rules.widest)
        )
        if rows <= height and columns <= width and is_allowed:
            return rows, columns
    return _largest(rules, height, width)


@kernel(RULES)
def draw_windows(rules: Record, source: Span, target: Span, work: Span) -> int:
    """Given each height and width, and then the keys, write the windows' starts and then shapes."""
    sizes, starts = reinterpret(source, np.int64), reinterpret(target, np.int64)
    count = len(sizes) // 3
    keys, shapes = sizes[2 * count :], starts[2 * count :]
    for sample in range(count):
        at, stream = 2 * sample, stream_for(keys[sample], work)
        # First, so that an image and a mask of another size share them, whatever their attempts.
        places = fraction(stream), fraction(stream)
        shapes[at], shapes[at + 1] = _shape(rules, stream, sizes[at], sizes[at + 1])
        for axis in range(2):
            starts[at + axis] = int(places[axis] * (sizes[at + axis] - shapes[at + axis] + 1))
    return DONE
