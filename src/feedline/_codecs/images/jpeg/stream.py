"""The coded data of a scan, as a plain run of bits.

In the file, a zero byte follows each data byte of 0xFF, and markers interrupt the data (B.1.1.5).
Removing both beforehand makes a reader's whole state one bit position.
"""

from feedline._codecs.images.jpeg.header import END_OF_IMAGE, FIRST_RESTART
from feedline._compiler.language import (
    LANES,
    Span,
    count_ones,
    inline,
    lanes_equal,
    likely,
    load,
    load_word,
    store,
    subroutine,
    swap_bytes,
    trailing_zeros,
    unsigned_shift,
)

IRREGULAR = -1

PADDING = 2048
"""Bytes that a reader may run past the end before the check that follows each block."""

_CHUNK = 4 * LANES


@inline
def peek(bits: Span, position: int) -> int:
    """Return at least the next 57 bits, with the first of them as the highest."""
    return swap_bytes(load_word(bits, position >> 3)) << (position & 7)


@inline
def top_bits(word: int, count: int) -> int:
    """Return the highest `count` bits, for a count from 1 to 63."""
    return unsigned_shift(word, -count)


@inline
def _copy_chunks(coded: Span, bits: Span, read: int, written: int, enough: int) -> tuple[int, int]:
    """Go on while there is no marker, with no branch on whether a chunk has a zero to drop."""
    while written < enough and 0 < read < len(coded) - 2 * _CHUNK:
        chunk, escaped = load(coded, read, _CHUNK), lanes_equal(load(coded, read - 1, _CHUNK), 0xFF)
        if escaped & ~lanes_equal(chunk, 0):
            break
        store(bits, written, chunk)
        following = written + _CHUNK - count_ones(escaped)
        while True:
            place = min(trailing_zeros(escaped), _CHUNK)
            store(bits, written + place, load(coded, read + place + 1, _CHUNK))
            escaped, written = escaped & escaped - 1, written - 1
            if likely(escaped == 0):
                break
        read, written = read + _CHUNK, following
    is_inside_escape = read > 0 and coded[read - 1] == 0xFF
    return read - is_inside_escape, written - is_inside_escape


@subroutine
def unstuff_scan(coded: Span, bits: Span, enough: int, restarts: Span) -> tuple[int, int]:
    """Copy the data bytes to `bits`, stopping early after `enough`.

    Return how many, or IRREGULAR, and where the code of the marker after them is, or `len(coded)`.
    `restarts` gets the byte at which each restart interval but the first begins.
    """
    read = written = restarts_seen = 0
    while written < enough:
        read, written = _copy_chunks(coded, bits, read, written, enough)
        if read + _CHUNK <= len(coded):
            chunk = load(coded, read, _CHUNK)
            store(bits, written, chunk)
            escapes = lanes_equal(chunk, 0xFF)
            if not escapes:
                read, written = read + _CHUNK, written + _CHUNK
                continue
            read, written = read + trailing_zeros(escapes), written + trailing_zeros(escapes)
        else:
            while read < len(coded) and coded[read] != 0xFF:
                bits[written] = coded[read]
                read, written = read + 1, written + 1
        if read + 1 < len(coded) and coded[read + 1] == 0:
            bits[written] = 0xFF
            read, written = read + 2, written + 1
            continue
        while read < len(coded) and coded[read] == 0xFF:
            read += 1
        if restarts_seen == len(restarts):
            return written, read
        if read == len(coded) or coded[read] != FIRST_RESTART + restarts_seen % 8:
            return IRREGULAR, read
        restarts[restarts_seen] = written
        read, restarts_seen = read + 1, restarts_seen + 1
    return written, len(coded)


@inline
def unstuff(coded: Span, bits: Span, enough: int, restarts: Span) -> tuple[int, bool]:
    """As `unstuff_scan`, for a file's only scan. The second result is whether a marker ends it."""
    written, marker = unstuff_scan(coded, bits, enough, restarts)
    # Some writers leave out the last marker. Whether data is missing shows in the MCU count.
    if marker == len(coded):
        return written, False
    return written if coded[marker] == END_OF_IMAGE else IRREGULAR, True


@inline
def padding_after(bits: Span, position: int) -> tuple[int, int]:
    """Return the bits from `position` to its byte's end, and the ones that they should be."""
    ones = (1 << (-position & 7)) - 1
    return bits[position >> 3] & ones, ones


@inline
def is_wiped(bits: Span, end: int) -> bool:
    """Zeros are valid codes too, so blocks that run on into spare zeros were wiped, not written."""
    return bits[end] | bits[end - 1] | bits[max(end - 2, 0)] == 0


@inline
def are_zeros(data: Span) -> bool:
    others = 0
    for byte in range(len(data)):
        others |= data[byte]
    return others == 0
