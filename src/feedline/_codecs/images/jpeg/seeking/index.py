"""The state of a seek index, which threads and epochs share. Its marks follow that one word."""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.scan import MARK
from feedline._compiler.language import (
    Record,
    Span,
    atomic_add,
    atomic_replace,
    inline,
    reinterpret,
    span_at,
)
from feedline._compiler.routines.fingerprint import fingerprint

# The states of a seek index. Any negative one is the fingerprint of the file that it describes.
EMPTY, BEING_BUILT, STALE = 0, 1, 2

_MARK_SIZE = MARK.itemsize


class Index(NamedTuple):
    state: Span
    marks: Span
    identity: int
    is_followed: bool
    is_being_built: bool  # by this task


@inline
def claim_index(job: Record, mcu_count: int, data: Span, work: Span) -> Index:
    """Decide whether to follow a job's index, to build it, or to do without."""
    state = reinterpret(span_at(job.index, 8), np.int64)
    mark_count = (mcu_count - 1) // job.mark_interval + 1 if job.index else 0
    marks = reinterpret(span_at(job.index + 8, mark_count * _MARK_SIZE), MARK)
    identity, found = -1, STALE
    if job.index:
        identity = fingerprint(data, work) | -1 << 63
        found = atomic_replace(state, 0, EMPTY, BEING_BUILT)
        if found < 0 and found != identity:
            atomic_replace(state, 0, found, STALE)
    return Index(state, marks, identity, found == identity, found == EMPTY)


@inline
def publish(index: Index) -> None:
    """Let others follow the index, if this task has built it."""
    if index.is_being_built:
        atomic_add(index.state, 0, index.identity - BEING_BUILT)


@inline
def give_up(index: Index) -> None:
    """Leave the index for another kernel to build."""
    if index.is_being_built:
        atomic_add(index.state, 0, EMPTY - BEING_BUILT)
