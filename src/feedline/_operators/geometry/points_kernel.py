"""Multiplies each point of a sample by an affine matrix."""

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clamp,
    convert,
    copy,
    gather_at,
    inline,
    load,
    multiply_add,
    reinterpret,
    round_away,
    span_at,
    splat,
    store,
)
from feedline._compiler.routines.pair_shuffles import alternate, evens, odds
from feedline._imaging.copying.transfer import interleave_three, split_three

JOB = record(
    points=np.int64,
    inputs=np.int64,  # coordinates of a point, before and after
    outputs=np.int64,
    matrix=np.int64,  # the address of float32 rows, each with its shift last
    low=np.float32,  # the range of an integer target; equal for floats
    high=np.float32,
)


def work_size(inputs: int) -> int:
    return 256 + 4 * LANES * (inputs + 3)


@inline
def _result(job: Record, total: Vector, target: Span) -> Vector:
    if job.low < job.high:
        total = round_away(clamp(total, job.low, job.high))
    return convert(total, target)


@inline
def _weighed(factors: Span, coordinates: tuple[Vector, ...]) -> Vector:
    total = splat(factors[len(coordinates)], np.float32, LANES)
    for column in range(len(coordinates)):
        total = multiply_add(convert(coordinates[column], np.float32), factors[column], total)
    return total


@inline
def _within_a_space(job: Record, matrix: Span, source: Span, target: Span) -> int:
    """Do the whole vectors of a map from 2-D to 2-D or from 3-D to 3-D; return their points."""
    whole = job.points // LANES * LANES
    if job.inputs == job.outputs == 2:
        for first in range(0, 2 * whole, 2 * LANES):
            one, other = load(source, first, LANES), load(source, first + LANES, LANES)
            pair = evens(one, other), odds(one, other)
            x = _result(job, _weighed(matrix, pair), target)
            store(target, first, alternate(x, _result(job, _weighed(matrix[3:], pair), target)))
        return whole
    if job.inputs == job.outputs == 3:
        for first in range(0, 3 * whole, 3 * LANES):
            triple = split_three(source, first)
            x = _result(job, _weighed(matrix, triple), target)
            y = _result(job, _weighed(matrix[4:], triple), target)
            z = _result(job, _weighed(matrix[8:], triple), target)
            store(target, first, interleave_three(x, y, z))
        return whole
    return 0


@kernel(JOB)
def transform_points(job: Record, source: Span, target: Span, work: Span) -> int:
    inputs, outputs = job.inputs, job.outputs
    matrix = reinterpret(span_at(job.matrix, 4 * outputs * (inputs + 1)), np.float32)
    listed, work = carve(work, 4 * LANES)
    results, work = carve(work, 8 * LANES)
    offsets, columns = reinterpret(listed, np.int32), reinterpret(work, np.float32)
    spare = reinterpret(results, target)
    for first in range(_within_a_space(job, matrix, source, target), job.points, LANES):
        count = min(job.points - first, LANES)
        if first == 0 or count < LANES:
            for lane in range(LANES):
                offsets[lane] = min(lane, count - 1) * inputs
        for column in range(inputs):
            values = gather_at(source[first * inputs + column :], offsets, 0, source, LANES)
            store(columns, column * LANES, convert(values, np.float32))
        for row in range(outputs):
            factors = matrix[row * (inputs + 1) :]
            total = splat(factors[inputs], np.float32, LANES)
            for column in range(inputs):
                total = multiply_add(load(columns, column * LANES, LANES), factors[column], total)
            store(spare, 0, _result(job, total, target))
            for lane in range(count):
                copy(target[(first + lane) * outputs + row :], spare[lane:], 1)
    return DONE
