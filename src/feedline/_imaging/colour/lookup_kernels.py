"""Maps values through tables: given ones, or those that flatten a histogram."""

import numpy as np

from feedline._compiler.kernel import DONE, carve, kernel, record
from feedline._compiler.language import (
    HAS_BYTE_TABLES,
    LANES,
    Record,
    Span,
    address_of,
    clear,
    convert,
    inline,
    load,
    load_block,
    look_up_bytes,
    reinterpret,
    round_to_even,
    select,
    span_at,
    store,
    subroutine,
)

LEVELS = 256
_REGISTER = 64  # bytes

LOOK_UP = record(
    count=np.int64,
    source_start=np.int64,  # in elements
    target_start=np.int64,
    table=np.int64,  # its address. The last entry is for all values that have none
    table_size=np.int64,  # in bytes
    is_complete=np.int64,  # whether every value of the source's type has an entry
)

MAPPING = record(
    table=np.int64,  # its address. Each level has an entry for each channel
    count=np.int64,
    channels=np.int64,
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


def map_work_size(channels: int, item_size: int = 1) -> int:
    """Return the bytes of a table for each channel, and of what `map_pixels` needs."""
    return channels * (LEVELS * item_size + 1) + 2 * _REGISTER


@subroutine
def _map_registers(
    source: Span, tables: Span, target: Span, count: int, channels: int, spare: Span
) -> None:
    for lane in range(_REGISTER + channels):
        spare[lane] = lane % channels
    phase, step = 0, _REGISTER % channels
    for at in range(0, count - _REGISTER + 1, _REGISTER):
        values, owners = load(source, at, _REGISTER), load(spare, phase, _REGISTER)
        mapped = look_up_bytes(load_block(tables, 0, _REGISTER, 4, _REGISTER), values)
        for channel in range(1, channels):
            table = load_block(tables, channel * LEVELS, _REGISTER, 4, _REGISTER)
            mapped = select(owners == channel, look_up_bytes(table, values), mapped)
        store(target, at, mapped)
        phase = phase + step - (channels if phase + step >= channels else 0)


@inline
def map_pixels(
    source: Span, tables: Span, target: Span, count: int, channels: int, spare: Span
) -> None:
    """Map `count` interleaved bytes through their channels' tables, which lie end to end."""
    done, written = 0, reinterpret(target, np.uint8)
    if HAS_BYTE_TABLES and channels <= 4 and len(written) == len(target):
        done = count // (_REGISTER * channels) * _REGISTER * channels
        _map_registers(source, reinterpret(tables, np.uint8), written, done, channels, spare)
    for channel in range(channels if done < count else 0):
        at, table = done + channel, tables[channel * LEVELS :]
        map_values(source[at:], table, target[at:], (count - done) // channels, channels)


@kernel(MAPPING)
def map_channels(job: Record, source: Span, target: Span, work: Span) -> int:
    channels = job.channels
    spare, work = carve(work, _REGISTER + channels)
    tables = reinterpret(work, target)
    size = address_of(tables[channels * LEVELS :]) - address_of(tables)
    given = reinterpret(span_at(job.table, size), target)
    for channel in range(channels):
        for level in range(LEVELS):
            tables[channel * LEVELS + level] = given[level * channels + channel]
    map_pixels(source, tables, target, job.count, channels, spare)
    return DONE


@inline
def entry_for(value: int, table: Span) -> int:
    return table[min(np.uint64(value), np.uint64(len(table) - 1))]


@kernel(LOOK_UP)
def look_up(job: Record, source: Span, target: Span, _work: Span) -> int:
    table = reinterpret(span_at(job.table, job.table_size), target)
    if job.count == 0:
        return DONE
    source, target = source[job.source_start :], target[job.target_start :]
    if job.is_complete:
        map_values(source, table, target, job.count, 1)
        return DONE
    for at in range(job.count):
        target[at] = entry_for(source[at], table)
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


@inline
def flatten(histogram: Span, pixels: int, table: Span) -> None:
    """Make the table that equalizes a histogram. A lone level stays as it is."""
    darkest = 0
    while histogram[darkest] == 0:
        darkest += 1
    others = pixels - histogram[darkest]
    table[darkest], histogram[darkest] = darkest, 0
    if others:
        accumulate(histogram, others, table)


@kernel(EQUALIZE)
def equalize(job: Record, source: Span, target: Span, work: Span) -> int:
    """`work` holds a histogram, and then what `map_work_size` counts."""
    pixels, channels = job.pixels, job.channels
    histogram = reinterpret(work, np.int64)
    spare, tables = carve(work[HISTOGRAM_SIZE:], _REGISTER + channels)
    for plane in range(job.planes if pixels * channels else 0):
        values = source[job.source_start + plane * pixels * channels :]
        for channel in range(channels):
            clear(histogram, 4 * LEVELS)
            count_values(values[channel:], pixels, channels, histogram)
            join_parts(histogram)
            flatten(histogram, pixels, tables[channel * LEVELS :])
        mapped = target[job.target_start + plane * pixels * channels :]
        map_pixels(values, tables, mapped, pixels * channels, channels, spare)
    return DONE
