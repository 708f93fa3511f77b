"""Maps values through tables: given ones, or those that flatten a histogram."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clear,
    convert,
    inline,
    load,
    load_block,
    reinterpret,
    round_to_even,
    span_at,
    store,
    subroutine,
)

LEVELS = 256

LOOK_UP = record(
    count=np.int64,
    source_start=np.int64,  # in elements
    target_start=np.int64,
    table=np.int64,  # its address. The last entry is for all values that have none
    table_size=np.int64,  # in bytes
    is_complete=np.int64,  # whether every value of the source's type has an entry
)

EQUALIZE = record(
    planes=np.int64,
    pixels=np.int64,  # in each plane
    channels=np.int64,  # in each pixel
    source_start=np.int64,
    target_start=np.int64,
)

HISTOGRAM_SIZE = 4 * 8 * LEVELS
"""The bytes of an int64 histogram in four parts, so that a run of one value does not queue up."""


@subroutine
def map_values(source: Span, table: Span, target: Span, count: int, step: int) -> None:
    at = 0
    for _ in range(count >> 2):
        first, second = table[source[at]], table[source[at + step]]
        third, fourth = table[source[at + 2 * step]], table[source[at + 3 * step]]
        target[at], target[at + step] = first, second
        target[at + 2 * step], target[at + 3 * step] = third, fourth
        at += 4 * step
    for _ in range(count & 3):
        target[at] = table[source[at]]
        at += step


@kernel(LOOK_UP)
def look_up(job: Record, source: Span, target: Span, _work: Span) -> int:
    table = reinterpret(span_at(job.table, job.table_size), target)
    if job.count == 0:
        return DONE
    source, target, last = source[job.source_start :], target[job.target_start :], len(table) - 1
    if job.is_complete:
        map_values(source, table, target, job.count, 1)
        return DONE
    for at in range(job.count):
        target[at] = table[min(np.uint64(source[at]), np.uint64(last))]
    return DONE


@subroutine
def count_values(source: Span, count: int, step: int, histogram: Span) -> None:
    at = 0
    for _ in range(count >> 2):
        histogram[source[at]] += 1
        histogram[source[at + step] + LEVELS] += 1
        histogram[source[at + 2 * step] + 2 * LEVELS] += 1
        histogram[source[at + 3 * step] + 3 * LEVELS] += 1
        at += 4 * step
    for _ in range(count & 3):
        histogram[source[at]] += 1
        at += step


@inline
def join_parts(histogram: Span) -> None:
    for level in range(0, LEVELS, LANES):
        parts = load_block(histogram, level, LEVELS, 4, LANES)
        store(histogram, level, parts[0] + parts[1] + parts[2] + parts[3])


@inline
def accumulate(histogram: Span, total: int, table: Span) -> None:
    """Give each level its rank among `total` values, on a scale to 255."""
    scale, rank = np.float32(255) / np.float32(total), 0
    for level in range(LEVELS):
        rank += histogram[level]
        histogram[level] = rank
    for level in range(0, LEVELS, LANES):
        ranks = convert(load(histogram, level, LANES), np.float32)
        store(table, level, convert(round_to_even(ranks * scale), np.uint8))


@kernel(EQUALIZE)
def equalize(job: Record, source: Span, target: Span, work: Span) -> int:
    """`work` holds a histogram and then a table."""
    histogram, table = reinterpret(work, np.int64), work[HISTOGRAM_SIZE:]
    pixels, channels = job.pixels, job.channels
    for number in range(job.planes * channels if pixels else 0):
        start = number // channels * pixels * channels + number % channels
        values = source[job.source_start + start :]
        clear(histogram, 4 * LEVELS)
        count_values(values, pixels, channels, histogram)
        join_parts(histogram)
        darkest = 0
        while histogram[darkest] == 0:
            darkest += 1
        others = pixels - histogram[darkest]
        table[darkest], histogram[darkest] = darkest, 0
        if others:
            accumulate(histogram, others, table)
        map_values(values, table, target[job.target_start + start :], pixels, channels)
    return DONE
