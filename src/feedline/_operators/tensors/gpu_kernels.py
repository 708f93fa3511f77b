"""Makes one-hot vectors and changes types, with a thread for each element."""

import numpy as np

from feedline._compiler.language import (
    Record,
    Span,
    absolute,
    convert,
    load,
    round_away,
    round_down,
    select,
    store,
)
from feedline._cuda.kernel import device_kernel, sample_job, scalar, split_index
from feedline._operators.tensors.one_hot_kernel import JOB


@device_kernel(sample_job(JOB), np.uint8, np.int32)
def one_hot(job: Record, source: Span, target: Span, index: int) -> None:
    rest, inner = split_index(index, job.inner)
    outer, number = split_index(rest, job.classes)
    target[index] = job.on if source[outer * job.inner + inner] == number else job.off


@device_kernel(sample_job(), np.int32, np.float32)
def to_real(job: Record, source: Span, target: Span, index: int) -> None:
    store(target, index, convert(load(source, index, 1), target))


@device_kernel(sample_job(), np.float32, np.float32)
def drop_fractions(job: Record, source: Span, target: Span, index: int) -> None:
    value = load(source, index, 1)
    store(target, index, select(value < 0, 0 - round_down(0 - value), round_down(value)))


_LIMITS = sample_job(low=np.int64, high=np.int64)  # a bool's are 0 and 1, and it ignores signs


@device_kernel(_LIMITS, np.uint8, np.int64)
def limit_integer(job: Record, source: Span, target: Span, index: int) -> None:
    value = source[index]
    target[index] = value != 0 if job.high == 1 else min(max(value, job.low), job.high)


@device_kernel(_LIMITS, np.float32, np.int32)
def round_to_integer(job: Record, source: Span, target: Span, index: int) -> None:
    """NaN becomes the lowest. The highest may not be a float, so nothing is clamped to it."""
    value = load(source, index, 1)
    whole = scalar(round_away(absolute(value) if job.high == 1 else value))
    is_high, is_inside = whole >= job.high, whole > job.low
    target[index] = job.high if is_high else np.int64(whole) if is_inside else job.low
