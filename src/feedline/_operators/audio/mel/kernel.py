"""Multiplies one axis by a matrix, skipping the zeros at both ends of each of its rows."""

from collections.abc import Callable

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    clear,
    inline,
    load,
    multiply_add,
    reinterpret,
    span_at,
    splat,
    store,
    subroutine,
)
from feedline._compiler.routines.columns import copy_rows, copy_transposed, store_frames

JOB = record(
    weights=np.int64,  # the address of the float32 matrix, `outputs` by `inputs`
    bands=np.int64,  # and that of each row's first and last nonzero column, plus one, as int64
    inputs=np.int64,
    outputs=np.int64,
    inner=np.int64,  # the volume of the later axes
)


def work_size(inputs: int, outputs: int) -> int:
    return 4 * LANES * (inputs + outputs + 4)


def row_product(lanes: int) -> Callable[[Span, Span, Span, int], Vector]:
    """Return the arithmetic of one output, for so many columns that lie side by side."""

    @inline
    def product(row: Span, band: Span, columns: Span, pitch: int) -> Vector:
        total = splat(0, np.float32, lanes)
        for index in range(band[0], band[1]):
            total = multiply_add(load(columns, index * pitch, lanes), row[index], total)
        return total

    return product


_product = row_product(LANES)


@inline
def matrix_of(job: Record) -> tuple[Span, Span]:
    """Return the weights and the bands."""
    weights = reinterpret(span_at(job.weights, 4 * job.outputs * job.inputs), np.float32)
    return weights, reinterpret(span_at(job.bands, 16 * job.outputs), np.int64)


@subroutine
def _multiply(job: Record, columns: Span, results: Span) -> None:
    weights, bands = matrix_of(job)
    for output in range(job.outputs):
        total = _product(weights[output * job.inputs :], bands[2 * output :], columns, LANES)
        store(results, output * LANES, total)


@kernel(JOB)
def apply_bank(job: Record, source: Span, target: Span, work: Span) -> int:
    if not len(target):
        return DONE
    inputs, outputs, inner = job.inputs, job.outputs, job.inner
    front, rest = carve(work, 4 * LANES * inputs)
    columns, results = reinterpret(front, np.float32), reinterpret(rest, np.float32)
    clear(columns, LANES * inputs)  # stale bytes in unused lanes could be slow subnormals
    outer = len(target) // (outputs * inner)
    if inner == 1:
        for first in range(0, outer, LANES):
            count = min(LANES, outer - first)
            copy_transposed(source[first * inputs :], inputs, count, inputs, columns, LANES)
            _multiply(job, columns, results)
            store_frames(results, outputs, count, target[first * outputs :])
        return DONE
    for plane in range(outer):
        for first in range(0, inner, LANES):
            count = min(LANES, inner - first)
            read, write = plane * inputs * inner + first, plane * outputs * inner + first
            copy_rows(source[read:], inner, inputs, count, columns, LANES)
            _multiply(job, columns, results)
            copy_rows(results, LANES, outputs, count, target[write:], inner)
    return DONE
