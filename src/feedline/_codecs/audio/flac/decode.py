"""Walks a stream's blocks, and gives up on anything irregular, such as a wrong checksum."""

from typing import Any

import numpy as np

from feedline._codecs.audio.flac.prediction import CHUNK, GROUP, predict, reset
from feedline._codecs.audio.flac.subframes import BAD, end_of, read_subframe
from feedline._codecs.audio.header import FLAC_MARK, HEADER
from feedline._codecs.images.jpeg.stream import peek, top_bits
from feedline._compiler.kernel import DONE, carve, kernel, round_up
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    clear,
    inline,
    leading_zeros,
    load,
    load_word,
    reinterpret,
    span_of,
    store,
    subroutine,
    unsigned_shift,
)

IRREGULAR = 1

_SYNC = 0x7FFC
_LEFT_SIDE, _SIDE_RIGHT, _MID_SIDE = 8, 9, 10
_GROUP_SIZE = round_up(GROUP.itemsize, 64)

_BLOCK_SIZES = np.array([0, 192, *(576 << np.arange(4)), 0, 0, *(256 << np.arange(8))], np.int32)
_DEPTHS = np.array([0, 8, 12, -1, 16, 20, 24, 32], np.int32)


@inline
def _pitch(largest_block: Any) -> Any:
    return round_up(largest_block, CHUNK) + 16  # so that the lines fall in different cache sets


def work_size(largest_block: int) -> int:
    return _GROUP_SIZE + 4 * LANES * _pitch(largest_block)


@inline
def _shift_in(remainder: int, byte: int) -> int:
    overflow = remainder >> 7
    return ((remainder & 127) << 8) ^ byte ^ overflow ^ (overflow << 1)


@subroutine
def _is_intact(block: Span, spare: Span) -> bool:
    """Check the CRC-16 that ends a block, whose polynomial is (x + 1)(x^15 + x + 1).

    The first factor asks for even parity. The second divides its own 64th power, which is the same
    polynomial in whole words, so all but 15 words can be folded into later ones beforehand.
    """
    words, recent = reinterpret(block, np.int64), reinterpret(spare, np.int64)
    clear(recent, 16)
    parity = remainder = 0
    for index in range(len(words)):
        parity ^= words[index]
        word = words[index] ^ recent[(index - 14) & 15] ^ recent[(index - 15) & 15]
        if index >= len(words) - 15:
            for byte in range(8):
                remainder = _shift_in(remainder, (word >> (8 * byte)) & 255)
            word = 0
        recent[index & 15] = word
    for index in range(8 * len(words), len(block)):
        parity, remainder = parity ^ block[index], _shift_in(remainder, block[index])
    for level in range(6):
        parity ^= parity >> (32 >> level)
    return not remainder and not parity & 1


@inline
def _undo_stereo(mode: int, left: Span, right: Span) -> None:
    for index in range(len(left)):
        one, other = left[index], right[index]
        if mode == _LEFT_SIDE:
            right[index] = one - other
        elif mode == _SIDE_RIGHT:
            left[index] = one + other
        else:
            left[index], right[index] = one + other - (other >> 1), one - (other >> 1)


@inline
def _interleave(values: Span, shift: int, channels: int, target: Span) -> None:
    whole = len(values) - len(values) % LANES if channels == 1 else 0
    for index in range(0, whole, LANES):
        store(target, index, load(values, index, LANES) << shift)
    for index in range(whole, len(values)):
        target[index * channels] = values[index] << shift


@inline
def _read_block_header(header: Record, data: Span, start: int) -> tuple[int, int, int]:
    """Return the byte after the header, the block size (zero if bad) and the channel mode."""
    size_code, rate_code = data[start + 2] >> 4, data[start + 2] & 15
    mode, depth = data[start + 3] >> 4, span_of(_DEPTHS)[(data[start + 3] >> 1) & 7]
    place = start + 4 + max(min(leading_zeros(~(data[start + 4] << 56)), 7), 1)
    size = span_of(_BLOCK_SIZES)[size_code]
    if size_code == 6 or size_code == 7:
        size = top_bits(peek(data, 8 * place), 8 * (size_code - 5)) + 1
        place += size_code - 5
    place += 1 + (rate_code >= 12) + (rate_code >= 13)
    channels = mode + 1 if mode < _LEFT_SIDE else 2 if mode <= _MID_SIDE else 0
    is_good = unsigned_shift(peek(data, 8 * start), 49) == _SYNC and size <= header.largest_block
    fits = channels == header.channels and (depth == 0 or depth == header.bits)
    return place, size if is_good and fits else 0, mode


@inline
def _read_block(
    header: Record, data: Span, start: int, group: Record, lane: int, lines: Span
) -> int:
    """Read a block's channels into the lanes from `lane` on. Return the byte after it, or BAD."""
    place, size, mode = _read_block_header(header, data, start)
    span_of(group.sizes)[lane], span_of(group.modes)[lane] = size, mode
    position = 8 * place if size else BAD
    for channel in range(header.channels):
        if position <= end_of(data):
            depth = header.bits + (mode >= _LEFT_SIDE and channel == (mode != _SIDE_RIGHT))
            values = lines[(lane + channel) * _pitch(header.largest_block) :][:size]
            position = read_subframe(data, position, depth, group, lane + channel, values)
    end = (position + 7) // 8 + 2
    return (
        end
        if 8 * end <= end_of(data) and _is_intact(data[start:end], span_of(group.spare))
        else BAD
    )


@kernel(HEADER)
def decode_flac(header: Record, source: Span, target: Span, work: Span) -> int:
    """Decode `header.frames` frames, as int32 at full scale. `source` starts at the first block."""
    front, rest = carve(work, _GROUP_SIZE)
    group, lines = reinterpret(front, GROUP)[0], reinterpret(rest, np.int32)
    channels, pitch, sizes = header.channels, _pitch(header.largest_block), span_of(group.sizes)
    start = read = written = 0
    while read < header.frames:
        reset(group)
        lanes = 0
        while read < header.frames and lanes + channels <= LANES:
            start = _read_block(header, source, start, group, lanes, lines)
            if start == BAD:
                return IRREGULAR
            read, lanes = read + sizes[lanes], lanes + channels
        predict(group, lines, pitch)
        for lane in range(0, lanes, channels):
            values, mode = lines[lane * pitch :], span_of(group.modes)[lane]
            size = min(sizes[lane], header.frames - written)
            if mode >= _LEFT_SIDE:
                _undo_stereo(mode, values[:size], values[pitch:])
            for channel in range(channels):
                line, place = values[channel * pitch :][:size], written * channels + channel
                _interleave(line, 32 - header.bits, channels, target[place:])
            written += size
    if source[start] != 0xFF:  # not a block, so perhaps tags and then a file that was joined on
        for place in range(start, end_of(source) // 8 - 4):
            if load_word(source, place) & 0xFFFFFFFF == FLAC_MARK:
                return IRREGULAR
    return DONE
