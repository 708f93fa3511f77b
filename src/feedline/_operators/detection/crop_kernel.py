"""Draws crop windows until one overlaps an image's boxes enough.

Every window and box has three axes. A flat one spans the whole of the third.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, inline, reinterpret, span_at, span_of
from feedline._operators.random.streams import fraction, stream_for

NO_CROP = -1.0
"""In the list of thresholds, the choice of keeping the whole image."""

BY_CENTRE = -1.0
"""As `least_kept`: a box stays if its centre is in the window."""

GAVE_UP = 1

SEARCH = record(
    key=np.int64,
    axes=np.int64,
    thresholds=np.int64,  # the address of float64s
    threshold_count=np.int64,
    attempts=np.int64,  # for each threshold that is drawn
    total_attempts=np.int64,
    by_union=np.int64,  # whether an overlap is measured against the union, or else the box
    for_all=np.int64,  # whether all boxes must reach the threshold, or else one
    insists=np.int64,  # whether a threshold gets its other attempts after a window kept no box
    least_kept=np.float64,
    scaling=(np.float64, 2),
    proportions=(np.float64, 6),  # the least and greatest of x / y, x / z and y / z
    sizes=(np.float64, 3),  # of the image
    fixed=(np.float64, 3),  # the window's size in the same units, or zeros to draw it
    trial=(np.float64, 6),  # the start and the end, as fractions of the image
    window=(np.float64, 6),  # the result; it starts as the whole image
)

_BOX = 6
_PAIRS = np.array([0, 1, 0, 2, 1, 2])
_ROUNDING = 1e-9


@inline
def _draw_extents(job: Record, stream: Record, extents: Span) -> bool:
    """Set the extents, in the image's units, and return whether their proportions are allowed."""
    sizes, scaling, limits = span_of(job.sizes), span_of(job.scaling), span_of(job.proportions)
    pairs, pair_count = span_of(_PAIRS), 2 * job.axes - 3
    longest = 0.0
    for axis in range(job.axes):
        extents[axis] = (scaling[0] + fraction(stream) * (scaling[1] - scaling[0])) * sizes[axis]
        longest = max(longest, extents[axis])
    for pair in range(0, 2 * pair_count, 2):
        if limits[pair] == limits[pair + 1]:  # no draw would hit it, so it is imposed
            one, other = pairs[pair], pairs[pair + 1]
            if pair == 4 and limits[2] == limits[3]:
                extents[one] = extents[other] * limits[pair]
            else:
                extents[other] = extents[one] / limits[pair]
    growth = longest / max(extents[0], extents[1], extents[job.axes - 1])
    for pair in range(0, 2 * pair_count, 2):
        proportion = extents[pairs[pair]] / extents[pairs[pair + 1]]
        if not limits[pair] * (1 - _ROUNDING) <= proportion <= limits[pair + 1] * (1 + _ROUNDING):
            return False
    # Imposing a proportion keeps the longest side, unless that takes the window out of the image.
    most = max(scaling[1], 1.0)
    for axis in range(job.axes):
        growth = min(growth, most * sizes[axis] / extents[axis])
    for axis in range(job.axes):
        extents[axis] = min(extents[axis] * growth, most * sizes[axis])  # whatever the rounding
    return True


@inline
def _draw_window(job: Record, stream: Record) -> bool:
    trial, sizes, fixed = span_of(job.trial), span_of(job.sizes), span_of(job.fixed)
    if not fixed[0] and not _draw_extents(job, stream, trial[3:]):
        return False
    for axis in range(job.axes):
        extent = fixed[axis] if fixed[0] else trial[3 + axis]
        room = sizes[axis] - extent
        start = fraction(stream) * (abs(room) + 1 if fixed[0] else abs(room))
        start = min(room, 0.0) + (int(start) if fixed[0] else start)
        trial[axis], trial[3 + axis] = start / sizes[axis], (start + extent) / sizes[axis]
    return True


@inline
def _volume(box: Span) -> float:
    return (box[3] - box[0]) * (box[4] - box[1]) * (box[5] - box[2])


@inline
def _shared_volume(window: Span, box: Span) -> float:
    volume = 1.0
    for axis in range(3):
        volume *= max(min(window[3 + axis], box[3 + axis]) - max(window[axis], box[axis]), 0.0)
    return volume


@inline
def _overlap(job: Record, boxes: Span, useful: float) -> float:
    """Return the least overlap of the trial with a box, or the greatest.

    Once that is known to be below `useful`, any such value will do.
    """
    trial = span_of(job.trial)
    least, greatest = 1.0, 0.0
    for first in range(0, len(boxes), _BOX):
        box = boxes[first:]
        overlap = _shared_volume(trial, box)
        if overlap > 0:
            overlap /= _volume(box) + (_volume(trial) - overlap if job.by_union else 0.0)
        least, greatest = min(least, overlap), max(greatest, overlap)
        if job.for_all and least < useful:
            break
    return least if job.for_all else greatest


@inline
def _mark_kept(job: Record, boxes: Span, kept: Span) -> bool:
    """Mark the boxes that stay in the trial, and return whether there are any."""
    trial, found = span_of(job.trial), False
    for number in range(len(kept)):
        box, stays = boxes[_BOX * number :], True
        if job.least_kept == BY_CENTRE:
            for axis in range(3):
                stays &= trial[axis] <= (box[axis] + box[3 + axis]) / 2 < trial[3 + axis]
        else:
            shared = _shared_volume(trial, box)
            stays = shared > 0 and shared >= job.least_kept * _volume(box)
        kept[number] = int(stays)
        found |= stays
    return found


@kernel(SEARCH)
def find_window(job: Record, source: Span, kept: Span, work: Span) -> int:
    """Set `job.window`, and clear the byte in `kept` of each box that it drops."""
    boxes, trial, window = reinterpret(source, np.float64), span_of(job.trial), span_of(job.window)
    thresholds = reinterpret(span_at(job.thresholds, 8 * job.threshold_count), np.float64)
    stream, best, attempts = stream_for(job.key, work), -1.0, 0
    while attempts < job.total_attempts:
        threshold = thresholds[int(fraction(stream) * len(thresholds))]
        if threshold == NO_CROP:
            for edge in range(_BOX):
                window[edge] = edge // 3
            for number in range(len(kept)):
                kept[number] = 1
            return DONE
        attempts += job.attempts
        for _ in range(job.attempts):
            if not _draw_window(job, stream):
                continue
            overlap = _overlap(job, boxes, min(best, threshold)) if len(kept) else 1.0
            if overlap > best or overlap >= threshold:
                best = overlap
                for edge in range(_BOX):
                    window[edge] = trial[edge]
                keeps_any = _mark_kept(job, boxes, kept)
                if overlap >= threshold:
                    if keeps_any or not len(kept):
                        return DONE
                    if not job.insists:
                        break
    return GAVE_UP
