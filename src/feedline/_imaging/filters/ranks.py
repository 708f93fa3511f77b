"""Picks the value of a given rank from each window that fits in a compact array."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    copy,
    inline,
    load,
    maximum,
    minimum,
    reinterpret,
    store,
)

JOB = record(
    planes=np.int64,
    height=np.int64,  # of the output
    width=np.int64,
    channels=np.int64,
    window_height=np.int64,
    window_width=np.int64,
    rank=np.int64,  # 0 for the least
    target_start=np.int64,  # in elements
)

STEP = 4 * LANES
"""Elements done at a time. `work` holds this many for each rank up to the wanted one."""


@inline
def _extreme(window: Span, job: Record, pitch: int) -> Vector:
    best = load(window, 0, STEP)
    for y in range(job.window_height):
        for x in range(job.window_width):
            values = load(window, y * pitch + x * job.channels, STEP)
            best = maximum(best, values) if job.rank else minimum(best, values)
    return best


@inline
def _ranked(window: Span, job: Record, pitch: int, least: Span) -> Vector:
    """Insert each value into a sorted list of the least so far, which has no branches."""
    kept, wanted = 0, job.rank * STEP
    for y in range(job.window_height):
        for x in range(job.window_width):
            values = load(window, y * pitch + x * job.channels, STEP)
            for place in range(0, kept, STEP):
                held = load(least, place, STEP)
                store(least, place, minimum(held, values))
                values = maximum(held, values)
            if kept <= wanted:
                store(least, kept, values)
                kept += STEP
    return load(least, wanted, STEP)


@kernel(JOB)
def pick_rank(job: Record, source: Span, target: Span, work: Span) -> int:
    length, least = job.width * job.channels, reinterpret(work, target)
    pitch = length + (job.window_width - 1) * job.channels
    is_extreme = job.rank == 0 or job.rank == job.window_height * job.window_width - 1
    for row in range(job.planes * job.height if length else 0):
        top = (row + row // job.height * (job.window_height - 1)) * pitch
        written = target[job.target_start + row * length :]
        for x in range(0, length, STEP):
            window = source[top + x :]
            values = (
                _extreme(window, job, pitch) if is_extreme else _ranked(window, job, pitch, least)
            )
            if x + STEP <= length:
                store(written, x, values)
            else:
                store(least, 0, values)
                copy(written[x:], least, length - x)
    return DONE
