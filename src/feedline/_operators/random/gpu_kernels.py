"""Draws the CPU's numbers. Where each depends on those before it, one thread takes them all."""

from typing import NamedTuple

import numpy as np

from feedline._compiler.language import Record, Span, span_of, store
from feedline._cuda.kernel import (
    device_kernel,
    elements,
    one_lane,
    own_bytes,
    sample_job,
    split_index,
)
from feedline._operators.random import kernels
from feedline._operators.random.kernels import JOB, PART, SPRINKLING
from feedline._operators.random.streams import PAIRS, WORK_SIZE, random_words, stream_for

_random_words = one_lane(random_words)
_draw_uneven = one_lane(kernels.draw_uneven.function)
_sprinkle = one_lane(kernels.sprinkle.function)


@device_kernel(sample_job(JOB))
def draw_pairs(job: Record, index: int) -> None:
    """Draw two float32 numbers, which lie PAIRS apart."""
    table, (part, pair) = elements(job.source, np.uint8), split_index(index, PART // 2)
    key, volume = kernels.key_and_volume(job, table, job.first_row + part)
    one, other = kernels.parameters_of(job, table, job.first_row + part)
    keys = span_of(stream_for(key, own_bytes(WORK_SIZE)).key)
    scale, shift, most, highest = kernels.terms_of(job.kind, one, other)
    words = _random_words(pair, keys[0], keys[1])
    left, right = kernels.numbers_from(words, job.kind, scale, shift, most, highest)
    target, at = elements(job.target, np.float32)[part * PART :], 2 * pair - pair % PAIRS
    if at < volume:
        store(target, at, left)
    if at + PAIRS < volume:
        store(target, at + PAIRS, right)


class _Rows(NamedTuple):
    kind: int
    first_row: int
    end_row: int
    rows: int


@device_kernel(sample_job(JOB))
def draw_parts(job: Record, index: int) -> None:
    row, target = job.first_row + index, elements(job.target, np.uint8)[8 * PART * index :]
    rows = _Rows(job.kind, row, row + 1, job.rows)
    _draw_uneven(rows, elements(job.source, np.uint8), target, own_bytes(WORK_SIZE))


@device_kernel(sample_job(SPRINKLING), np.uint8, np.uint8)
def sprinkle(job: Record, source: Span, target: Span, index: int) -> None:
    _sprinkle(job, source, target, own_bytes(WORK_SIZE))
