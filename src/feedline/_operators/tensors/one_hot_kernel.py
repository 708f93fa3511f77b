"""Turns class numbers into vectors, along the middle axis of a target (outer, classes, inner)."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import LANES, Record, Span, inline, splat, store

JOB = record(classes=np.int64, inner=np.int64, on=np.int64, off=np.int64)  # the values as bits

_BLOCK = 4096  # elements, which are still in the nearest cache when they are marked


@inline
def _fill(target: Span, value: int) -> None:
    whole = len(target) // LANES * LANES
    for place in range(0, whole, LANES):
        store(target, place, splat(value, target, LANES))
    for place in range(whole, len(target)):
        target[place] = value


@kernel(JOB)
def one_hot(job: Record, source: Span, target: Span, _work: Span) -> int:
    classes, inner, on = job.classes, job.inner, job.on
    if not len(target):
        return DONE
    step = inner if inner > 1 else max(_BLOCK // classes, 1)
    along, across = (1, inner) if inner > 1 else (classes, 1)
    for first in range(0, len(source), step):
        numbers = source[first : first + step]
        block = target[first * classes :][: len(numbers) * classes]
        _fill(block, job.off)
        for place in range(len(numbers)):
            if 0 <= numbers[place] < classes:
                block[place * along + numbers[place] * across] = on
    return DONE
