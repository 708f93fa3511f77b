"""Recognizes the WAV and FLAC files that need no library, and reads their headers."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    inline,
    load_word,
    swap_bytes,
    unsigned_shift,
)

OTHER, UINT8, INT16, INT24, INT32, FLOAT32, FLAC = range(7)

HEADER = record(
    coding=np.int64,
    channels=np.int64,
    rate=np.int64,
    frames=np.int64,
    bits=np.int64,  # in one value
    start=np.int64,  # of the sound, in bytes
    size=np.int64,
    largest_block=np.int64,  # of a FLAC file
)

_RIFF, _WAVE, _FORMAT, _DATA, FLAC_MARK = (
    int.from_bytes(name, "little") for name in (b"RIFF", b"WAVE", b"fmt ", b"data", b"fLaC")
)
_INTEGERS, _FLOATS, _EXTENSIBLE = 1, 3, 0xFFFE
_LIKELY_RATIO = 64  # values per byte; a greater claim is not trusted with memory


@inline
def _little(data: Span, index: int, size: int) -> int:
    value = 0
    for byte in range(size):
        value |= data[index + byte] << (8 * byte)
    return value


@inline
def _read_format(header: Record, chunk: Span) -> int:
    if len(chunk) < 16:
        return OTHER
    tag, bits = _little(chunk, 0, 2), _little(chunk, 14, 2)
    header.channels, header.rate, header.bits = _little(chunk, 2, 2), _little(chunk, 4, 4), bits
    if tag == _EXTENSIBLE and len(chunk) >= 40:
        tag = _little(chunk, 24, 4)
    if (
        not header.channels
        or not header.rate
        or 8 * _little(chunk, 12, 2) != bits * header.channels
    ):
        return OTHER
    if tag == _INTEGERS and bits % 8 == 0 and 8 <= bits <= 32:
        return UINT8 + bits // 8 - 1
    return FLOAT32 if tag == _FLOATS and bits == 32 else OTHER


@inline
def _is_last_of_the_sound(data: Span, end: int) -> bool:
    """Return whether a data chunk ends within its file, and no more sound can follow it."""
    after = end + end % 2
    if after + 8 > len(data):
        return end <= len(data)
    is_named = True
    for place in range(after, after + 4):
        is_named &= 32 <= data[place] < 127
    outer_end = _little(data, 4, 4) + 8
    is_chunk = is_named and after + 8 + _little(data, after + 4, 4) <= len(data)
    if outer_end + 4 <= len(data) and _little(data, outer_end, 4) == _RIFF:
        return False
    return is_chunk or outer_end == after


@inline
def _read_wav(header: Record, data: Span) -> int:
    place, coding = 12, OTHER
    while place + 8 <= len(data):
        name, size = _little(data, place, 4), _little(data, place + 4, 4)
        place += 8
        if name == _FORMAT:
            coding = _read_format(header, data[place : place + size])
        elif name == _DATA:
            if coding == OTHER or not size or not _is_last_of_the_sound(data, place + size):
                return OTHER
            header.start, header.size = place, size
            header.frames = 8 * size // (header.bits * header.channels)
            return coding
        place += size + size % 2
    return OTHER


@inline
def _read_flac(header: Record, data: Span) -> int:
    if len(data) < 42 or data[4] & 127:
        return OTHER
    facts = swap_bytes(load_word(data, 18))
    header.rate, header.channels = unsigned_shift(facts, 44), ((facts >> 41) & 7) + 1
    header.bits, header.frames = ((facts >> 36) & 31) + 1, facts & ((1 << 36) - 1)
    header.largest_block = (data[10] << 8) | data[11]
    place, is_last = 4, False
    while not is_last and place + 4 <= len(data):
        is_last = data[place] >= 128
        place += 4 + ((data[place + 1] << 16) | (data[place + 2] << 8) | data[place + 3])
    header.start, header.size = place, len(data) - place
    is_likely = 0 < header.frames * header.channels <= _LIKELY_RATIO * header.size
    return FLAC if is_likely and header.rate and 4 <= header.bits <= 24 else OTHER


@kernel(HEADER)
def read_header(header: Record, source: Span, _target: Span, _work: Span) -> int:
    if len(source) >= 12:
        if _little(source, 0, 4) == _RIFF and _little(source, 8, 4) == _WAVE:
            header.coding = _read_wav(header, source)
        elif _little(source, 0, 4) == FLAC_MARK:
            header.coding = _read_flac(header, source)
    return DONE
