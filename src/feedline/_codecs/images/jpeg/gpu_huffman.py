"""Decodes a baseline JPEG's Huffman codes on a GPU, with a thread for each chunk of its bytes.

Nothing says where in a chunk the first code starts, or what it means. But a reader that starts
wrongly soon falls into step with the true codes. So each thread first guesses. In each later round
it starts where its neighbour ended, and reads again if that is news. Once no start has changed, all
are true, as the first one is. Sums over the chunks before then give each its block and DC values.

The last kernel proves that the starts have settled, and finds the damage that the CPU's walk would.
"""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.jpeg.idct import ZIGZAG
from feedline._codecs.images.jpeg.packets import CHUNK, CHUNK_SIZE, TABLES, TABLES_SIZE, WINDOW
from feedline._codecs.images.jpeg.stream import is_wiped, padding_after, top_bits
from feedline._codecs.images.jpeg.symbols import (
    LAST,
    as_entry,
    read_value,
    search_symbol,
    symbol_of,
    take_ac_symbol,
)
from feedline._compiler.kernel import record
from feedline._compiler.language import Record, inline, reinterpret, span_of, swap_bytes
from feedline._cuda.kernel import EXTENT, device_kernel, elements, split_index

LOOKAHEAD = 10

SUMS = record(blocks=np.int64, dc=np.int64)

READING = record(
    rounds=np.int64,
    start=np.int64,  # a state: see `_state`
    ends=(np.int64, 2),  # rounds write these in turn, so that no thread reads what one is writing
    is_bad=np.int64,  # whether it met a symbol that is not allowed
    sums=SUMS,
    group=SUMS,  # of the group of chunks that has this number
)

VERDICT = record(is_refused=np.uint8, has_spare_bytes=np.uint8)

JOB = record(
    threads=np.int64,
    window=WINDOW,
    packet=EXTENT,
    bits=EXTENT,
    chunks=np.int64,
    group_size=np.int64,
    lookups=EXTENT,  # uint16, for each code of the packet: see `as_entry`
    readings=EXTENT,  # a READING for each chunk, which starts as zeros
    coefficients=EXTENT,  # int16, which start as zeros: 64 for each block of the window, by rows
    samples=EXTENT,  # uint8, likewise
    verdict=EXTENT,
)

# The three components' DC values share a word. They wrap at 16 bits, as coefficients do.
_DC_SHIFT = 20
_DC_MASK = 0xFFFF | 0xFFFF << _DC_SHIFT | 0xFFFF << 2 * _DC_SHIFT

_BEFORE_DC = -1
_NO_LIMIT = 1 << 62


class _Sums(NamedTuple):
    blocks: int
    dc: int


@inline
def _state(position: int, member: int, done: int) -> int:
    """Join a bit position, the block's place in its MCU, and its last coefficient that is read."""
    return position << 16 | member << 8 | done - _BEFORE_DC


@inline
def _position(state: int) -> int:
    return state >> 16


@inline
def component_of(window: Record, member: int) -> int:
    return max(member - window.blocks_across * window.blocks_down + 1, 0)


@inline
def _code(job: Record, table: int) -> Record:
    return span_of(elements(job.packet, TABLES)[0].codes)[table]


@inline
def _chunk(job: Record, index: int) -> Record:
    return reinterpret(elements(job.packet, np.uint8)[TABLES_SIZE:], CHUNK)[index]


@device_kernel(JOB)
def build_lookups(job: Record, index: int) -> None:
    length, symbol = search_symbol(_code(job, index >> LOOKAHEAD), index << 64 - LOOKAHEAD)
    elements(job.lookups, np.uint16)[index] = as_entry(length, symbol) if length <= LOOKAHEAD else 0


@inline
def _next_symbol(job: Record, table: int, position: int) -> tuple[int, int, int]:
    """Return at least the next 33 bits, from aligned loads, and their code's length and symbol."""
    words = elements(job.bits, np.uint32)[position >> 5 :]
    word = swap_bytes(words[0] | words[1] << 32) << (position & 31)
    entry = elements(job.lookups, np.uint16)[(table << LOOKAHEAD) + top_bits(word, LOOKAHEAD)]
    length, symbol = symbol_of(entry, _code(job, table), word)
    return word, length, symbol


@inline
def _place_of_block(window: Record, block: int) -> int:
    """Return where its coefficients go, or -1 if it is outside the window."""
    mcu, member = split_index(block, window.mcu_blocks)
    row, column = split_index(mcu, window.mcus_across)
    row, column = row - window.first_row, column - window.first_column
    is_inside = 0 <= row < window.rows and 0 <= column < window.columns
    return 64 * ((row * window.columns + column) * window.mcu_blocks + member) if is_inside else -1


@inline
def _read(
    job: Record, chunk: Record, state: int, before: _Sums, limit: int, keep: bool
) -> tuple[int, _Sums, bool]:
    """Read the symbols that start in a chunk, up to block `limit`. A bad one ends its block.

    Return the state and the sums after them, and whether any was bad.
    """
    window, coefficients = job.window, elements(job.coefficients, np.int16)
    position, member, done = _position(state), state >> 8 & 0xFF, (state & 0xFF) + _BEFORE_DC
    block, dc, is_bad = before.blocks, before.dc, False
    end, at = 8 * min(chunk.start + CHUNK_SIZE, chunk.end), _place_of_block(window, block)
    while position < end and block < limit:
        component, is_kept = component_of(window, member), keep and at >= 0
        word, length, symbol = _next_symbol(job, 2 * component + (done != _BEFORE_DC), position)
        if done == _BEFORE_DC:
            change = read_value(word, length, symbol) & 0xFFFF
            dc, done = dc + (change << _DC_SHIFT * component) & _DC_MASK, 0 if length else LAST + 1
            if is_kept:
                coefficients[at] = dc >> _DC_SHIFT * component
        else:
            target = coefficients[at if is_kept else 0 :]
            _, done = take_ac_symbol(word, length, symbol, done, is_kept, target, span_of(ZIGZAG))
        position += max(length, 1) + (symbol & 15)
        if done >= LAST:
            is_bad |= done > LAST
            block, done = block + 1, _BEFORE_DC
            member = member + 1 if member + 1 < window.mcu_blocks else 0
            at = _place_of_block(window, block) if keep else -1
    return _state(position, member, done), _Sums(block, dc), is_bad


@device_kernel(JOB)
def find_starts(job: Record, index: int) -> None:
    """Run one round."""
    readings, chunk = elements(job.readings, READING), _chunk(job, index)
    own = readings[index]
    ends, turn = span_of(own.ends), own.rounds & 1
    start, end = _state(8 * chunk.start, 0, _BEFORE_DC), ends[1 - turn]
    if own.rounds and index > chunk.first:
        start = span_of(readings[index - 1].ends)[1 - turn]
    if own.rounds == 0 or start != own.start:
        end, sums, is_bad = _read(job, chunk, start, _Sums(0, 0), _NO_LIMIT, False)
        own.start, own.is_bad, own.sums.blocks, own.sums.dc = start, is_bad, sums.blocks, sums.dc
    ends[turn] = end
    own.rounds += 1


@inline
def _added(sums: _Sums, more: Record) -> _Sums:
    return _Sums(sums.blocks + more.blocks, sums.dc + more.dc & _DC_MASK)


@device_kernel(JOB)
def add_up_groups(job: Record, index: int) -> None:
    """Sum a group of chunks. With √n in each, no thread has to add more than 3√n numbers."""
    readings, sums = elements(job.readings, READING), _Sums(0, 0)
    for chunk in range(index * job.group_size, (index + 1) * job.group_size):
        sums = _added(sums, readings[chunk].sums)
    readings[index].group.blocks, readings[index].group.dc = sums


@inline
def _sums_between(job: Record, first: int, end: int, blocks: int) -> _Sums:
    readings, sums = elements(job.readings, READING), _Sums(blocks, 0)
    while first < end:
        group, within = split_index(first, job.group_size)
        if within == 0 and first + job.group_size <= end:
            first, sums = first + job.group_size, _added(sums, readings[group].group)
        else:
            first, sums = first + 1, _added(sums, readings[first].sums)
    return sums


@inline
def _touches_window(window: Record, first_block: int, last_block: int) -> bool:
    mcu = split_index(first_block, window.mcu_blocks)[0]
    row, column = split_index(mcu, window.mcus_across)
    row += column >= window.first_column + window.columns
    start = max(row, window.first_row) * window.mcus_across + window.first_column
    return row < window.first_row + window.rows and start * window.mcu_blocks <= last_block


@inline
def _judge_ending(job: Record, chunk: Record, position: int, is_last: bool) -> None:
    """After an interval's last block. The CPU looks into any but plainly harmless spare bytes."""
    verdict, bits = elements(job.verdict, VERDICT)[0], elements(job.bits, np.uint8)
    end = position + 7 >> 3
    if end == chunk.end:
        return
    padding, ones = padding_after(bits, position)
    if is_last and end < chunk.end and padding == ones and not is_wiped(bits, end):
        verdict.has_spare_bytes = 1
    else:
        verdict.is_refused = 1


@device_kernel(JOB)
def decode_chunks(job: Record, index: int) -> None:
    window, readings, chunk = job.window, elements(job.readings, READING), _chunk(job, index)
    own, first_mcu = readings[index], chunk.interval * window.restart_interval
    end_mcu = min(first_mcu + window.restart_interval, window.mcu_count)
    before = _sums_between(job, chunk.first, index, first_mcu * window.mcu_blocks)
    limit, after = end_mcu * window.mcu_blocks, before.blocks + own.sums.blocks
    if before.blocks >= limit:  # it has only spare bytes
        return
    is_bad = own.is_bad != 0
    if after >= limit or _touches_window(window, before.blocks, after):
        end, _, is_bad = _read(job, chunk, own.start, before, limit, True)
        if after >= limit:
            _judge_ending(job, chunk, _position(end), end_mcu == window.mcu_count)
    lacks_blocks = after < limit and chunk.start + CHUNK_SIZE >= chunk.end
    if index > chunk.first:
        is_bad |= own.start != span_of(readings[index - 1].ends)[own.rounds - 1 & 1]
    if is_bad or lacks_blocks:
        elements(job.verdict, VERDICT)[0].is_refused = 1
