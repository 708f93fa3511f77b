"""Converts a run of 8-bit pixels, of one or three channels, to another colour space."""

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
    multiply_add,
    span_of,
    splat,
    store,
    subroutine,
)
from feedline._imaging.copying.transfer import interleave_three, split_three

JOB = record(
    pixels=np.int64,
    source_start=np.int64,
    source_channels=np.int64,  # a single one stands for all three
    target_start=np.int64,
    target_channels=np.int64,
    only_reverses=np.int64,  # the channels, so that `weights` are not needed
    weights=(np.float32, 12),  # for each of the target's channels, three factors and an offset
)

WORK = 3 * LANES


@inline
def weights_for(job: Record, channel: int) -> tuple[float, float, float, float]:
    weights = span_of(job.weights)[4 * channel :]
    return weights[0], weights[1], weights[2], weights[3] + np.float32(0.5)


@inline
def mix(row: tuple[float, ...], first: Vector, second: Vector, third: Vector) -> Vector:
    total = multiply_add(convert(first, np.float32), row[0], splat(row[3], np.float32, LANES))
    total = multiply_add(convert(second, np.float32), row[1], total)
    total = multiply_add(convert(third, np.float32), row[2], total)
    return convert(clamp(total, 0, 255), np.uint8)


@subroutine
def _convert_vectors(job: Record, source: Span, target: Span, count: int) -> None:
    top, middle, bottom = weights_for(job, 0), weights_for(job, 1), weights_for(job, 2)
    from_grey, to_grey = job.source_channels == 1, job.target_channels == 1
    only_reverses = job.only_reverses
    for x in range(0, count, LANES):
        if from_grey:
            first = second = third = load(source, x, LANES)
        else:
            first, second, third = split_three(source, 3 * x)
        if only_reverses:
            store(target, 3 * x, interleave_three(third, second, first))
        elif to_grey:
            store(target, x, mix(top, first, second, third))
        else:
            one, two = mix(top, first, second, third), mix(middle, first, second, third)
            store(target, 3 * x, interleave_three(one, two, mix(bottom, first, second, third)))


@kernel(JOB)
def convert_space(job: Record, source: Span, target: Span, work: Span) -> int:
    rest = job.pixels % LANES
    whole, read, write = job.pixels - rest, job.source_start, job.target_start
    if whole:
        _convert_vectors(job, source[read:], target[write:], whole)
    if rest:
        _convert_vectors(job, source[read + whole * job.source_channels :], work, rest)
        copy(target[write + whole * job.target_channels :], work, rest * job.target_channels)
    return DONE
