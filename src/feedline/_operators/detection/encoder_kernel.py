"""Matches boxes to anchors as SSD does, and then writes each anchor's target and label."""

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    clear,
    convert,
    copy,
    inline,
    lanes_above,
    load,
    reinterpret,
    select,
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
    criteria=np.float32,
)

ENCODE = record(
    boxes=np.int64,  # the address of the sample's BOXes
    boxes_size=np.int64,
    unmatched=np.int64,  # four float32 for each anchor: its target if no box matches
    scales=np.int64,  # four float64 gains and four biases for each: its target from a box's code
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
    """Give each anchor the number of the box that it overlaps most, or -1. The last equal wins."""
    count, pitch, boxes = job.count, round_up(job.count, LANES), reinterpret(source, BOX)
    planes = reinterpret(span_at(job.planes, 20 * pitch), np.float32)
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
    for first in range(0, pitch, LANES):
        is_matched = splat(job.criteria, np.float32, LANES) < load(overlaps, first, LANES)
        store(target, first, convert(select(is_matched, load(owners, first, LANES), -1), target))
    return DONE


@kernel(ENCODE)
def write_targets(job: Record, owners: Span, targets: Span, _work: Span) -> int:
    count, boxes = len(targets) // 4, reinterpret(span_at(job.boxes, job.boxes_size), BOX)
    scales = reinterpret(span_at(job.scales, 64 * count), np.float64)
    copy(targets, reinterpret(span_at(job.unmatched, 16 * count), np.float32), 4 * count)
    for first in range(0, count, LANES):
        matched = lanes_above(load(owners, first, LANES), -1)
        while matched:
            anchor = first + trailing_zeros(matched)
            matched &= matched - 1
            code, scale = span_of(boxes[owners[anchor]].code), scales[8 * anchor :]
            for part in range(4):
                targets[4 * anchor + part] = code[part] * scale[part] + scale[4 + part]
    return DONE


@kernel(ENCODE)
def write_labels(job: Record, owners: Span, labels: Span, _work: Span) -> int:
    boxes = reinterpret(span_at(job.boxes, job.boxes_size), BOX)
    clear(labels, len(labels))
    for first in range(0, len(labels), LANES):
        matched = lanes_above(load(owners, first, LANES), -1)
        while matched:
            anchor = first + trailing_zeros(matched)
            matched &= matched - 1
            labels[anchor] = boxes[owners[anchor]].label
    return DONE
