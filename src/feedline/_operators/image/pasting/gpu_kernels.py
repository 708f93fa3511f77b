"""Mixes a sample with another, with a thread for each element."""

import numpy as np

from feedline._compiler.language import Record, Span, reinterpret, span_at, store
from feedline._cuda.kernel import device_kernel, one_lane, sample_job, split_index
from feedline._operators.image.pasting.mixing_kernel import BLEND, PASTE, blended

_blended = one_lane(blended)


@device_kernel(sample_job(BLEND), np.uint8, np.uint8)
def blend_samples(job: Record, source: Span, target: Span, index: int) -> None:
    other = reinterpret(span_at(job.other, job.size), source)
    store(target, index, _blended(source, other, index, job.share, job.rounds != 0))


@device_kernel(sample_job(PASTE), np.uint8, np.uint8)
def paste_box(job: Record, source: Span, target: Span, index: int) -> None:
    rows, x = split_index(index, job.pitch)
    y = split_index(rows, job.height)[1]
    is_pasted = job.top <= y < job.bottom and job.left <= x < job.right
    target[index] = span_at(job.other, len(source))[index] if is_pasted else source[index]
