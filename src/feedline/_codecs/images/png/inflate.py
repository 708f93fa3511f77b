"""Decompresses a zlib stream, a part at a time. It accepts nothing that zlib refuses."""

import numpy as np

from feedline._codecs.images.png.codes import (
    CODE,
    COMPLETE,
    DISTANCES,
    END_OF_BLOCK,
    ENTRIES,
    IS_END,
    IS_LITERAL,
    LITERALS_AND_LENGTHS,
    LONGEST_QUICK_MATCH,
    LOOKAHEAD,
    MOST_SYMBOLS,
    NO_MATCH,
    build_code,
    build_groups,
    look_up,
    value_of,
)
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    Record,
    Span,
    clear,
    copy,
    inline,
    likely,
    load,
    load_word,
    reinterpret,
    span_of,
    splat,
    store,
    subroutine,
    swap_bytes,
    unsigned_shift,
)

HISTORY = 1 << 15
"""How far back a match can reach."""

OVERRUN = 258 + 32
"""Bytes that may be written past those asked for."""

PADDING = 1024
"""Bytes that may be read past the stream's end, before the check that follows a block's header."""

_DISTANCE_LOOKAHEAD = 9
_DISTANCE_ENTRIES = 1 << _DISTANCE_LOOKAHEAD
_LENGTH_LOOKAHEAD = 7
_MOST_DISTANCES = 32
_CHUNK = LONGEST_QUICK_MATCH
_IDLE_DISTANCE = 62  # for groups with no match: far enough back not to wait for recent stores

INFLATER = record(
    position=np.int64,  # in bits
    written=np.int64,
    distance_symbols=np.int64,  # how many lie within the window that the stream declares
    is_last=np.int64,  # block
    is_coded=np.int64,  # whether it is inside a block of Huffman codes
    stored_left=np.int64,  # bytes of a block that is not compressed
    has_few_matches=np.int64,
    groups=(np.int32, ENTRIES),
    symbols=CODE,
    distances=CODE,
    lengths=(np.uint8, MOST_SYMBOLS + _MOST_DISTANCES + 138),  # of codes, and the longest repeat
)

_STORED, _FIXED, _DYNAMIC = 0, 1, 2
_FIXED_LENGTHS = np.repeat(np.array([8, 9, 7, 8, 5], np.uint8), [144, 112, 24, 8, _MOST_DISTANCES])
_LENGTH_ORDER = np.array(
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15], np.uint8
)
_REPEAT_PREVIOUS, _REPEAT_ZERO = IS_LITERAL, IS_END
_LENGTH_MEANINGS = np.array(
    [length << 16 for length in range(16)]
    + [
        extra | extra << 8 | flag | base << 16
        for extra, flag, base in (
            (2, _REPEAT_PREVIOUS, 3),
            (3, _REPEAT_ZERO, 3),
            (7, _REPEAT_ZERO, 11),
        )
    ],
    np.int32,
)


@inline
def _peek(stream: Span, position: int) -> int:
    """Return at least the next 57 bits, with the first of them as the lowest."""
    return unsigned_shift(load_word(stream, position >> 3), position & 7)


@inline
def start_inflating(inflater: Record, stream: Span) -> bool:
    """Read the zlib header, and return whether it is sound. `stream` includes its PADDING."""
    method, flags = stream[0], stream[1]
    inflater.position, inflater.distance_symbols = 16, 2 * (method >> 4) + 16
    inflater.written = inflater.is_last = inflater.is_coded = inflater.stored_left = 0
    return method & 0x8F == 8 and flags & 0x20 == 0 and (method << 8 | flags) % 31 == 0


@inline
def _read_lengths(inflater: Record, stream: Span, count: int) -> bool:
    """Read the lengths of a block's codes, which have a Huffman code of their own (3.2.7)."""
    lengths, code = span_of(inflater.lengths), inflater.distances
    listed, position = (_peek(stream, inflater.position) & 15) + 4, inflater.position + 4
    clear(lengths, len(_LENGTH_ORDER))
    for number in range(listed):
        lengths[span_of(_LENGTH_ORDER)[number]] = _peek(stream, position) >> 3 * number & 7
    own_lengths, position = lengths[: len(_LENGTH_ORDER)], position + 3 * listed
    if build_code(code, own_lengths, span_of(_LENGTH_MEANINGS), _LENGTH_LOOKAHEAD) != COMPLETE:
        return False
    done = 0
    while done < count:
        word = _peek(stream, position)
        entry = span_of(code.entries)[word & (1 << _LENGTH_LOOKAHEAD) - 1]
        value, position = value_of(entry, word), position + (entry & 63)
        if entry & _REPEAT_ZERO:
            clear(lengths[done:], value)
            done += value
        elif entry & _REPEAT_PREVIOUS:
            if done == 0:
                return False
            store(lengths, done, splat(lengths[done - 1], lengths, 8))
            done += value
        else:
            lengths[done], done = value, done + 1
    inflater.position = position
    return done == count


@inline
def _build_tables(inflater: Record, symbols: Span, distances: Span) -> bool:
    meanings = span_of(LITERALS_AND_LENGTHS)
    if build_code(inflater.symbols, symbols, meanings, LOOKAHEAD) != COMPLETE:
        return False
    build_groups(inflater.symbols, span_of(inflater.groups))
    match_share = 0
    for symbol in range(END_OF_BLOCK + 1, len(symbols)):
        match_share += COMPLETE >> symbols[symbol] & COMPLETE - 1
    inflater.has_few_matches = match_share < COMPLETE // 8

    code, meanings = inflater.distances, span_of(DISTANCES)[: inflater.distance_symbols]
    covered = build_code(code, distances, meanings, _DISTANCE_LOOKAHEAD)
    idle = splat(_IDLE_DISTANCE << 16, np.int32, 16)
    for place in range(_DISTANCE_ENTRIES, 2 * _DISTANCE_ENTRIES, 16):
        store(span_of(code.entries), place, idle)
    # The only codes with gaps that are allowed: none at all, and a lone one of one bit.
    has_allowed_gap = covered == span_of(code.limits)[1] and covered < COMPLETE
    return symbols[END_OF_BLOCK] != 0 and (covered == COMPLETE or has_allowed_gap)


@subroutine
def _start_block(inflater: Record, stream: Span) -> bool:
    word = _peek(stream, inflater.position)
    inflater.is_last, kind = word & 1, word >> 1 & 3
    inflater.position += 3
    if kind == _STORED:
        start = inflater.position + 7 >> 3
        sizes = load_word(stream, start)
        inflater.position, inflater.stored_left = 8 * (start + 4), sizes & 0xFFFF
        fits = start + 4 + inflater.stored_left <= len(stream) - PADDING
        return fits and (sizes ^ sizes >> 16) & 0xFFFF == 0xFFFF
    lengths, symbols, distances = span_of(_FIXED_LENGTHS), MOST_SYMBOLS, _MOST_DISTANCES
    if kind != _FIXED:
        lengths = span_of(inflater.lengths)
        symbols, distances = (word >> 3 & 31) + 257, (word >> 8 & 31) + 1
        inflater.position += 10
        if kind != _DYNAMIC or symbols > len(LITERALS_AND_LENGTHS) or distances > len(DISTANCES):
            return False
        if not _read_lengths(inflater, stream, symbols + distances):
            return False
    inflater.is_coded = 1
    return _build_tables(inflater, lengths[:symbols], lengths[symbols : symbols + distances])


@inline
def _copy_match(output: Span, at: int, length: int, distance: int) -> None:
    if distance >= _CHUNK:
        for place in range(at, at + length, _CHUNK):
            store(output, place, load(output, place - distance, _CHUNK))
        return
    for place in range(at, at + min(length, _CHUNK)):
        output[place] = output[place - distance]
    if length > _CHUNK:
        pattern, period = load(output, at, _CHUNK), _CHUNK - _CHUNK % distance
        place = at + period
        while place < at + length:
            store(output, place, pattern)
            place += period


@subroutine
def _read_groups(inflater: Record, stream: Span, output: Span, until: int) -> None:
    """Read on while the symbols are quick ones. Most of the decoder's time goes here.

    In a photograph, whether a match comes next is as good as random. So every group looks up a
    distance and copies from there, with no branch; a group with no match keeps none of the copy.
    """
    groups, distances = span_of(inflater.groups), span_of(inflater.distances.entries)
    position, at, end = inflater.position, inflater.written, 8 * (len(stream) - PADDING)
    shortcut = NO_MATCH if inflater.has_few_matches else 0
    word = _peek(stream, position)  # what is left of an earlier load: lookups need not wait
    while likely(at < until) and likely(position <= end):
        group, fresh = groups[word & ENTRIES - 1], _peek(stream, position)
        reinterpret(output[at:], np.uint16)[0] = group >> 16
        start, length = at + (group >> 14 & 3), group >> 8 & 63
        word, fresh = unsigned_shift(word, group), unsigned_shift(fresh, group)
        if group & shortcut and length == 0:
            position, at, word = position + (group & 63), start, fresh
            continue
        half = (group & NO_MATCH) * (_DISTANCE_ENTRIES // NO_MATCH)
        entry = distances[half:][word & _DISTANCE_ENTRIES - 1]
        distance = value_of(entry, fresh)
        if not (likely(length <= distance) and likely(distance <= start)):
            break
        store(output, start, load(output, start - distance, _CHUNK))
        position += group + entry & 63
        at, word = start + length, unsigned_shift(fresh, entry)
    inflater.position, inflater.written = position, at


@inline
def _read_symbol(inflater: Record, stream: Span, output: Span) -> bool:
    """Read one literal, match or end of a block, of any size."""
    word, at = _peek(stream, inflater.position), inflater.written
    entry = look_up(inflater.symbols, word, LOOKAHEAD)
    inflater.position += entry & 63
    if entry & IS_LITERAL:
        output[at], inflater.written = entry >> 16, at + 1
    elif entry & IS_END:
        inflater.is_coded = 0
    elif entry:
        length, word = value_of(entry, word), unsigned_shift(word, entry)
        entry = look_up(inflater.distances, word, _DISTANCE_LOOKAHEAD)
        distance = value_of(entry, word)
        if not 0 < distance <= at:
            return False
        _copy_match(output, at, length, distance)
        inflater.position, inflater.written = inflater.position + (entry & 63), at + length
    return entry != 0


@subroutine
def inflate(inflater: Record, stream: Span, output: Span, until: int) -> bool:
    """Fill `output` as far as `until`, or to the stream's end; return whether that was regular."""
    end = 8 * (len(stream) - PADDING)
    while inflater.position <= end:
        if inflater.written >= until:
            return True
        if inflater.is_coded:
            _read_groups(inflater, stream, output, until)
            is_stuck = inflater.written < until and inflater.position <= end
            if is_stuck and not _read_symbol(inflater, stream, output):
                return False
        elif inflater.stored_left:
            count = min(inflater.stored_left, until - inflater.written)
            copy(output[inflater.written :], stream[inflater.position >> 3 :], count)
            inflater.position += 8 * count
            inflater.written += count
            inflater.stored_left -= count
        elif inflater.is_last:
            return True
        elif not _start_block(inflater, stream):
            return False
    return False


@inline
def ends_here(inflater: Record, stream: Span, output: Span, written: int, checksum: int) -> bool:
    """Return whether the stream holds no more than was written, and ends with this checksum."""
    if not inflate(inflater, stream, output, written + 1) or inflater.written != written:
        return False
    end = inflater.position + 7 >> 3
    stated = unsigned_shift(swap_bytes(load_word(stream, end)), 32)
    return end + 4 == len(stream) - PADDING and stated == checksum
