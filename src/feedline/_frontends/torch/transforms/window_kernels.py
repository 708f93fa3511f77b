"""Draws rectangles by rejection, as torchvision does. Each writes a top, left, height and width."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, inline, reinterpret
from feedline._operators.random.elementary import exp
from feedline._operators.random.streams import fraction, stream_for

AREA_RULES = record(
    least_area=np.float64,  # as shares of the image
    most_area=np.float64,
    least_log_ratio=np.float64,  # of the width to the height
    most_log_ratio=np.float64,
    shortest=np.int64,
    margin=np.int64,  # by which each side must be shorter than the image's
)

OVERLAP_RULES = record(
    samples=np.int64,
    options=np.int64,
    trials=np.int64,
    least_scale=np.float64,
    most_scale=np.float64,
    narrowest=np.float64,
    widest=np.float64,
)

GAVE_UP = 1

_ATTEMPTS = 10
_MOST_ROUNDS = 1000


@inline
def _between(stream: Record, low: float, high: float) -> float:
    return low + fraction(stream) * (high - low)


@kernel(AREA_RULES)
def draw_by_area(rules: Record, source: Span, target: Span, work: Span) -> int:
    """The source has each height and width, and then the keys. Return how many found no window."""
    sizes, windows = reinterpret(source, np.int64), reinterpret(target, np.int64)
    count, failures = len(sizes) // 3, 0
    for sample in range(count):
        height, width = sizes[2 * sample], sizes[2 * sample + 1]
        stream, window = stream_for(sizes[2 * count + sample], work), windows[4 * sample :]
        failures += 1
        for _ in range(_ATTEMPTS):
            area = height * width * _between(stream, rules.least_area, rules.most_area)
            ratio = exp(_between(stream, rules.least_log_ratio, rules.most_log_ratio))
            rows, columns = int(np.sqrt(area / ratio) + 0.5), int(np.sqrt(area * ratio) + 0.5)
            fits = rows + rules.margin <= height and columns + rules.margin <= width
            if fits and min(rows, columns) >= rules.shortest:
                window[0] = int(fraction(stream) * (height - rows + 1))
                window[1] = int(fraction(stream) * (width - columns + 1))
                window[2], window[3] = rows, columns
                failures -= 1
                break
    return failures


@inline
def _best_overlap(boxes: Span, left: int, top: int, right: int, bottom: int) -> float:
    """Return the greatest IoU of the boxes whose centres are in the window, or -1 if none is."""
    best = -1.0
    for at in range(0, len(boxes), 4):
        x1, y1, x2, y2 = boxes[at], boxes[at + 1], boxes[at + 2], boxes[at + 3]
        if 2 * left < x1 + x2 < 2 * right and 2 * top < y1 + y2 < 2 * bottom:
            across = max(min(x2, right) - max(x1, left), 0.0)
            shared = across * max(min(y2, bottom) - max(y1, top), 0.0)
            both = (x2 - x1) * (y2 - y1) + (right - left) * (bottom - top) - shared
            best = max(best, shared / both)
    return best


@inline
def _draw_overlapping(
    rules: Record, stream: Record, options: Span, height: int, width: int, boxes: Span, window: Span
) -> bool:
    for _ in range(_MOST_ROUNDS):
        wanted = options[int(fraction(stream) * len(options))]
        if wanted >= 1:
            return True
        for _ in range(rules.trials):
            columns = int(width * _between(stream, rules.least_scale, rules.most_scale))
            rows = int(height * _between(stream, rules.least_scale, rules.most_scale))
            if min(rows, columns) < 1 or not rules.narrowest <= columns / rows <= rules.widest:
                continue
            left = int((width - columns) * fraction(stream))
            top = int((height - rows) * fraction(stream))
            if _best_overlap(boxes, left, top, left + columns, top + rows) >= max(wanted, 0.0):
                window[0], window[1], window[2], window[3] = top, left, rows, columns
                return True
    return False


@kernel(OVERLAP_RULES)
def draw_by_overlap(rules: Record, source: Span, target: Span, work: Span) -> int:
    """The source has the keys; each height, width and count of boxes; the options; the boxes."""
    keys, values = reinterpret(source, np.int64), reinterpret(source, np.float64)
    windows, count = reinterpret(target, np.int64), rules.samples
    options, boxes = (
        values[4 * count : 4 * count + rules.options],
        values[4 * count + rules.options :],
    )
    for sample in range(count):
        at, stream = count + 3 * sample, stream_for(keys[sample], work)
        height, width, end = int(values[at]), int(values[at + 1]), 4 * int(values[at + 2])
        window = windows[4 * sample :]
        if not _draw_overlapping(rules, stream, options, height, width, boxes[:end], window):
            return GAVE_UP
        boxes = boxes[end:]
    return DONE
