"""Reduces and rescales groups of elements.

A sample is seen as an array of shape (outer, count, inner), and a group is a line along its middle
axis. Vectors run along the memory, across the groups, so a short `inner` costs nothing.
"""

import math

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    address_of,
    convert,
    copy,
    gather_at,
    inline,
    load,
    maximum,
    minimum,
    reinterpret,
    span_at,
    span_of,
    splat,
    store,
)
from feedline._imaging.copying.transfer import split_three
from feedline._imaging.epilogue.formula import HALVES_AWAY, UNROUNDED, Formula, evaluate

SUM, SQUARES, LEAST, GREATEST = range(4)

_ROWS_AT_ONCE = 32

REDUCTION = record(
    centres=np.int64,  # for SQUARES, the address of a float64 for each group
    outer=np.int64,
    count=np.int64,
    inner=np.int64,
    kind=np.int64,
    empty=(np.uint8, 8),  # the bytes of the result for a group with no elements
)

RESCALING = record(
    outer=np.int64,
    count=np.int64,
    inner=np.int64,
    means=np.int64,  # the address of a float32 for each group
    scales=np.int64,
    shift=np.float32,
    rounds=np.int32,
    low=np.float32,
    high=np.float32,
)


STANDARDIZATION = record(
    reduction=REDUCTION,
    rescaling=RESCALING,
    reduce=np.int64,  # the two kernels, for the source's and the target's types
    rescale=np.int64,
    ddof=np.int64,
    epsilon=np.float64,
    scale=np.float64,
)


def start_of(kind: int, dtype: np.dtype) -> np.generic:
    """Return the result for an empty group, in the type that a reduction's totals have."""
    if kind in (SUM, SQUARES):
        return np.dtype(f"{dtype.kind}8").type(0)
    if dtype.kind == "f":
        return np.promote_types(dtype, np.float32).type(-np.inf if kind == GREATEST else np.inf)
    return dtype.type(np.iinfo(dtype).min if kind == GREATEST else np.iinfo(dtype).max)


def rounding_to(dtype: np.dtype) -> dict[str, int]:
    """Return the fields of RESCALING that depend on the target's type."""
    if dtype.kind == "f":
        return {}
    return {"rounds": 1, "low": np.iinfo(dtype).min, "high": np.iinfo(dtype).max}


def bytes_of(empty: np.generic) -> np.ndarray:
    return np.frombuffer(empty.tobytes().ljust(8, b"\0"), np.uint8)


def work_size(inner: np.ndarray) -> int:
    """Return enough work memory for either kernel."""
    return 2 * 8 * (max(int(inner.max()), LANES * LANES) + 4 * LANES)


@inline
def _repeat(values: Span, period: int, target: Span, count: int) -> None:
    """Write at least `count` elements, and less than a vector more, that repeat `period` values."""
    if period == 1:
        for place in range(0, count, LANES):
            store(target, place, splat(values[0], target, LANES))
        return
    copy(target, values, period)
    for place in range(period, count):
        target[place] = target[place - period]


@inline
def _combined(kind: int, total: Vector, value: Vector) -> Vector:
    if kind == LEAST:
        return minimum(value, total)
    if kind == GREATEST:
        return maximum(value, total)
    return total + value


@inline
def _with_element(kind: int, total: Vector, value: Vector, centre: Vector) -> Vector:
    if kind == SQUARES:
        value = (value - centre) * (value - centre)
    return _combined(kind, total, value)


@inline
def _reduce_rows(
    kind: int, source: Span, rows: int, width: int, centres: Span, totals: Span
) -> None:
    for first in range(0, rows, _ROWS_AT_ONCE):
        for x in range(0, width, LANES):
            total, centre = load(totals, x, LANES), load(centres, x, LANES)
            for row in range(first, min(first + _ROWS_AT_ONCE, rows)):
                value = convert(load(source, row * width + x, LANES), totals)
                total = _with_element(kind, total, value, centre)
            store(totals, x, total)


@inline
def _reduce_short_runs(job: Record, source: Span, centres: Span, target: Span, work: Span) -> int:
    """Give each lane a group that is shorter than a vector. Return how many groups are done."""
    kind, count, whole = job.kind, job.count, job.outer // LANES * LANES
    offsets = reinterpret(work, np.int32)
    for lane in range(LANES):
        offsets[lane] = lane * count
    for first in range(0, whole, LANES):
        values, total = source[first * count :], load(target, first, LANES)
        centre = load(centres, first, LANES) if kind == SQUARES else total
        if count == 3:
            for value in split_three(values, 0):
                total = _with_element(kind, total, convert(value, target), centre)
        else:
            for place in range(count):
                value = gather_at(values[place:], offsets, 0, source, LANES)
                total = _with_element(kind, total, convert(value, target), centre)
        store(target, first, total)
    return whole


@kernel(REDUCTION)
def reduce(job: Record, source: Span, target: Span, work: Span) -> int:
    """Write a result for each group."""
    kind, inner, length = job.kind, job.inner, job.count * job.inner
    for group in range(job.outer * inner):
        target[group] = reinterpret(span_of(job.empty), target)[0]
    if length == 0:
        return DONE
    width = inner if inner >= LANES else inner * LANES
    rows = length // width
    front, back = carve(work, 8 * (width + LANES))
    totals, centres = reinterpret(front, target), reinterpret(back, target)
    all_centres = reinterpret(span_at(job.centres, 8 * job.outer * inner), target)
    are_short = inner == 1 and not rows
    done = _reduce_short_runs(job, source, all_centres, target, work) if are_short else 0
    for outer in range(done, job.outer):
        values, results = source[outer * length :], target[outer * inner :]
        if kind == SQUARES:
            _repeat(all_centres[outer * inner :], inner, centres, width if rows else inner)
        if rows:
            _repeat(results, 1, totals, width)
            _reduce_rows(kind, values, rows, width, centres, totals)
            copy(results, totals, inner)
        for group in range(inner if inner < LANES else 0):
            total, centre = load(results, group, 1), load(centres, group, 1)
            for lane in range(1, LANES if rows else 0):
                total = _combined(kind, total, load(totals, lane * inner + group, 1))
            place = rows * width + group
            while place < length:
                total = _with_element(kind, total, convert(load(values, place, 1), target), centre)
                place += inner
            store(results, group, total)
    return DONE


@kernel(RESCALING)
def rescale(job: Record, source: Span, target: Span, work: Span) -> int:
    """Write `(value - mean) * scale + shift`, computed in float32."""
    inner, length, size = job.inner, job.count * job.inner, 4 * job.outer * job.inner
    if length == 0:
        return DONE
    all_means = reinterpret(span_at(job.means, size), np.float32)
    all_scales = reinterpret(span_at(job.scales, size), np.float32)
    spare, work = carve(work, 4 * LANES)
    front, back = carve(work, 4 * (inner + LANES))
    means, scales = reinterpret(front, np.float32), reinterpret(back, np.float32)
    shift, low, high, step = job.shift, job.low, job.high, LANES % inner
    rounding = HALVES_AWAY if job.rounds else UNROUNDED
    for outer in range(job.outer):
        _repeat(all_means[outer * inner :], inner, means, inner + LANES - 1)
        _repeat(all_scales[outer * inner :], inner, scales, inner + LANES - 1)
        phase = 0
        for place in range(outer * length, (outer + 1) * length, LANES):
            mean, scale = load(means, phase, LANES), load(scales, phase, LANES)
            formula = Formula(mean, scale, shift, 1.0, rounding, low, high)
            value = convert(load(source, place, LANES), np.float32)
            result = convert(evaluate(formula, value), target)
            if place + LANES <= len(target):  # what runs into the next group is written again
                store(target, place, result)
            else:
                store(reinterpret(spare, target), 0, result)
                copy(target[place:], reinterpret(spare, target), len(target) - place)
            phase = phase + step - (inner if phase + step >= inner else 0)
    return DONE


def standardizing_size(outer: np.ndarray, inner: np.ndarray) -> int:
    """Return the work memory for `standardize`."""
    return 4 * (8 * int((outer * inner).max()) + 8 * LANES + 64) + work_size(inner)


@inline
def _share(count: int) -> float:
    return 1 / count if count > 0 else 0.0


@kernel(STANDARDIZATION)
def standardize(job: Record, source: Span, target: Span, work: Span) -> int:
    """Measure each group's mean and deviation, and rescale it by them while it is in cache."""
    reduction, rescaling = job.reduction, job.rescaling
    groups = reduction.outer * reduction.inner
    sums, work = carve(work, 8 * (groups + LANES))
    squares, work = carve(work, 8 * (groups + LANES))
    means, work = carve(work, 4 * groups)
    scales, work = carve(work, 4 * groups)
    centres = reinterpret(sums, np.float64)
    reduction.kind, reduction.centres = SUM, address_of(sums)
    call_kernel(job.reduce, reduction, source, sums, work)
    for group in range(groups):
        centres[group] *= _share(reduction.count)
    reduction.kind = SQUARES
    call_kernel(job.reduce, reduction, source, squares, work)
    for group in range(groups):
        variance = reinterpret(squares, np.float64)[group] * _share(reduction.count - job.ddof)
        spread = math.sqrt(variance + job.epsilon)
        reinterpret(means, np.float32)[group] = centres[group]
        reinterpret(scales, np.float32)[group] = job.scale / spread if spread != 0 else 0.0
    rescaling.means, rescaling.scales = address_of(means), address_of(scales)
    return call_kernel(job.rescale, rescaling, source, target, work)
