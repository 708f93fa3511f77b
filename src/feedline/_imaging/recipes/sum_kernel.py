"""Adds one term to a sum of float32 values."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span

JOB = record(
    count=np.int64,
    source_start=np.int64,  # in elements
    target_start=np.int64,
    is_first=np.int64,
    truncates=np.int64,
    weight=np.float32,
    shift=np.float32,
    low=np.float32,
    high=np.float32,
)


@kernel(JOB)
def add_term(job: Record, source: Span, target: Span, _work: Span) -> int:
    values, sums = source[job.source_start :], target[job.target_start :]
    weight, shift, low, high = job.weight, job.shift, job.low, job.high
    is_first, truncates = job.is_first, job.truncates
    for index in range(job.count):
        term = np.float32(values[index]) * weight + shift
        if truncates:
            term = np.float32(np.int32(term))
        sums[index] = min(max(term if is_first else sums[index] + term, low), high)
    return DONE
