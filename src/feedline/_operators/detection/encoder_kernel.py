"""Matches boxes to anchors as SSD does, and writes each anchor's target."""

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    clear,
    copy,
    inline,
    lanes_above,
    load,
    reinterpret,
    span_at,
    span_of,
    splat,
    store,
    subroutine,
    trailing_zeros,
)

BOX = record(corners=(np.float32, 4), code=(np.float64, 4), label=np.int32)

MATCH = record(
    count=np.int64,  # of anchors
    planes=np.int64,  # float32 rows of lefts, tops, rights, bottoms and areas, padded with zeros
    unmatched=np.int64,  # four float32 for each anchor: its target if no box matches
    scales=np.int64,  # four float64 gains and four biases for each: its target from a box's code
    criteria=np.float32,
    labels=np.int64,  # where the sample's int32 labels go
)

_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_HUGE, _TINY = float(np.finfo(np.float32).max), float(np.finfo(np.float32).tiny)
_CERTAIN = 2.0  # more than any real overlap


def work_size(count: int) -> int:
    return 2 * round_up(4 * count, 64) + 128


@inline
def _where(mask: Vector, chosen: Vector, other: Vector) -> Vector:
    return other ^ (other ^ chosen) & mask


@inline
def _shared(planes: Span, start: int, end: int, low: float, high: float) -> Vector:
    """Return the length that anchors share with a box along one axis."""
    starts, ends = load(planes, start, LANES), load(planes, end, LANES)
    return clamp(clamp(ends, -_HUGE, high) - clamp(starts, low, _HUGE), 0.0, _HUGE)


@subroutine
def _offer(
    corners: Span, number: int, planes: Span, overlaps: Span, owners: Span, spare: Span
) -> int:
    """Give a box the anchors that overlap no earlier one more. Return its best anchor, or -1.

    Overlaps are never negative, so they compare as their bits do.
    """
    left, top, right, bottom = corners[0], corners[1], corners[2], corners[3]
    area, pitch, owner = (
        (right - left) * (bottom - top),
        len(owners),
        splat(number, np.int32, LANES),
    )
    anchors = load(span_of(_LANE_NUMBERS), 0, LANES)
    best = best_anchors = splat(0, np.int32, LANES)
    for first in range(0, pitch, LANES):
        shared = _shared(planes, first, first + 2 * pitch, left, right)
        shared *= _shared(planes, first + pitch, first + 3 * pitch, top, bottom)
        union = clamp(load(planes, first + 4 * pitch, LANES) + area - shared, _TINY, _HUGE)
        overlap, held = reinterpret(shared / union, np.int32), load(overlaps, first, LANES)
        wins, leads = held <= overlap, best <= overlap
        store(overlaps, first, _where(wins, overlap, held))
        store(owners, first, _where(wins, owner, load(owners, first, LANES)))
        best, best_anchors = _where(leads, overlap, best), _where(leads, anchors, best_anchors)
        anchors += LANES
    store(spare, 0, best)
    store(spare, LANES, best_anchors)
    leader = 0
    for lane in range(LANES):
        leader = max(leader, spare[lane] << 32 | spare[LANES + lane])
    return leader & 0xFFFFFFFF if leader >> 32 else -1


@kernel(MATCH)
def match_anchors(job: Record, source: Span, target: Span, work: Span) -> int:
    """Each anchor takes the box that it overlaps most. Among equals the last wins."""
    count, pitch = job.count, round_up(job.count, LANES)
    boxes, targets = reinterpret(source, BOX), reinterpret(target, np.float32)
    labels = reinterpret(span_at(job.labels, 4 * count), np.int32)
    planes = reinterpret(span_at(job.planes, 20 * pitch), np.float32)
    scales = reinterpret(span_at(job.scales, 64 * count), np.float64)
    first_part, work = carve(work, 4 * pitch)
    second_part, work = carve(work, 4 * pitch)
    overlaps, bits = reinterpret(first_part, np.float32), reinterpret(first_part, np.int32)
    owners = reinterpret(second_part, np.int32)[:pitch]
    clear(overlaps, pitch)
    for number in range(len(boxes)):
        corners = span_of(boxes[number].corners)
        anchor = _offer(corners, number, planes, bits, owners, reinterpret(work, np.int32))
        anchor = anchor if anchor >= 0 else count - 1
        overlaps[anchor], owners[anchor] = _CERTAIN, number
    copy(target, span_at(job.unmatched, 16 * count), 16 * count)
    clear(labels, count)
    for first in range(0, pitch, LANES):
        matched = lanes_above(load(overlaps, first, LANES), job.criteria)
        while matched:
            anchor = first + trailing_zeros(matched)
            matched &= matched - 1
            box, scale = boxes[owners[anchor]], scales[8 * anchor :]
            labels[anchor] = box.label
            for part in range(4):
                targets[4 * anchor + part] = span_of(box.code)[part] * scale[part] + scale[4 + part]
    return DONE
