"""Combines a sample with another of its shape, by blending the two or by pasting in a box."""

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    convert,
    copy,
    inline,
    load,
    multiply_add,
    reinterpret,
    round_to_even,
    span_at,
    store,
)

WORK_SIZE = 2 * (4 * LANES + 64)  # for the ends of two samples, which fill no whole vector

BLEND = record(
    other=np.int64,  # the address of the other sample
    size=np.int64,  # in bytes
    share=np.float32,  # the other's
    rounds=np.int32,
)

PASTE = record(
    other=np.int64,
    height=np.int64,  # of each plane
    pitch=np.int64,  # the bytes in a row
    top=np.int64,
    bottom=np.int64,
    left=np.int64,  # in bytes
    right=np.int64,
)


@inline
def blended(own: Span, other: Span, at: int, share: float, rounds: bool) -> Vector:
    first = convert(load(own, at, LANES), np.float32)
    mixed = multiply_add(convert(load(other, at, LANES), np.float32) - first, share, first)
    return convert(round_to_even(mixed) if rounds else mixed, own)


@kernel(BLEND)
def blend(job: Record, source: Span, target: Span, work: Span) -> int:
    other, share, rounds = reinterpret(span_at(job.other, job.size), source), job.share, job.rounds
    whole = len(source) // LANES * LANES
    for at in range(0, whole, LANES):
        store(target, at, blended(source, other, at, share, rounds != 0))
    first, second = carve(work, 4 * LANES)
    own_rest, other_rest = reinterpret(first, source), reinterpret(second, source)
    copy(own_rest, source[whole:], len(source) - whole)
    copy(other_rest, other[whole:], len(source) - whole)
    store(own_rest, 0, blended(own_rest, other_rest, 0, share, rounds != 0))
    copy(target[whole:], own_rest, len(source) - whole)
    return DONE


@kernel(PASTE)
def paste_box(job: Record, source: Span, target: Span, _work: Span) -> int:
    other, pitch, width, done = span_at(job.other, len(source)), job.pitch, job.right - job.left, 0
    if len(source) and width:
        for plane in range(0, len(source), job.height * pitch):
            for row in range(job.top, job.bottom):
                start = plane + row * pitch + job.left
                copy(target[done:], source[done:], start - done)
                copy(target[start:], other[start:], width)
                done = start + width
    copy(target[done:], source[done:], len(source) - done)
    return DONE
