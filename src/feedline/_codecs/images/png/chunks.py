"""Reads a PNG's chunks, trusting none of their contents."""

import numpy as np

from feedline._codecs.images.png.checksums import crc32
from feedline._codecs.images.window_job import HEADER
from feedline._compiler.kernel import DONE, kernel
from feedline._compiler.language import (
    Record,
    Span,
    copy,
    inline,
    load_word,
    reinterpret,
    span_of,
    swap_bytes,
    unsigned_shift,
)

PNG = int.from_bytes(b"PNG")
"""The `decoder` of a file that our kernel takes."""

_SIGNATURE = int.from_bytes(b"\x89PNG\r\n\x1a\n", "little")
_HEADER, _PALETTE, _DATA, _END, _EXIF, _ANIMATION, _FRAME, _FRAME_DATA = (
    int.from_bytes(name, "big")
    for name in (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"eXIf", b"acTL", b"fcTL", b"fdAT")
)
_FRAMING = 12  # a chunk's size, name and CRC
_FIRST_CHUNK, _SECOND_CHUNK = 8, 33
_WIDTH_AT, _HEIGHT_AT, DEPTH_AT, COLOUR_TYPE_AT, _METHODS_AT = 16, 20, 24, 25, 26
INDEXED = 3

SAMPLES_BY_COLOUR_TYPE = np.array([1, 0, 3, 1, 2, 0, 4], np.uint8)

_WIDEST = 1 << 16  # work memory grows with the width
_TALLEST = 1_000_000  # libpng's limit
BEST_COMPRESSION = 1032


@inline
def _number(data: Span, at: int) -> int:
    return unsigned_shift(swap_bytes(reinterpret(data[at:], np.uint32)[0]), 32)


@inline
def _is_skippable(name: int) -> bool:
    """Return whether a name has four letters, and their cases mark it as valid and optional."""
    for shift in range(0, 32, 8):
        if not ord("a") <= (name >> shift & 0xFF | 0x20) <= ord("z"):
            return False
    is_animation = name == _ANIMATION or name == _FRAME or name == _FRAME_DATA
    return name & 0x20002000 == 0x20000000 and not is_animation


@inline
def _has_our_kind(data: Span) -> bool:
    width, height = _number(data, _WIDTH_AT), _number(data, _HEIGHT_AT)
    depth, colour_type = data[DEPTH_AT], data[COLOUR_TYPE_AT]
    if colour_type >= len(SAMPLES_BY_COLOUR_TYPE) or _number(data, _METHODS_AT) >> 8:
        return False
    samples = span_of(SAMPLES_BY_COLOUR_TYPE)[colour_type]
    is_packed = samples == 1 and (depth == 1 or depth == 2 or depth == 4)
    return (
        samples > 0
        and (depth == 8 or is_packed)
        and 0 < width <= _WIDEST
        and 0 < height <= _TALLEST
        and height * width * samples * depth <= 8 * BEST_COMPRESSION * len(data)
    )


@inline
def _read_order(header: Record, data: Span) -> bool:
    """Return whether the chunks after the first are whole, known or optional, and in order."""
    at, previous, has_palette, has_data, has_exif = _SECOND_CHUNK, _HEADER, False, False, False
    while at + _FRAMING <= len(data):
        size, name = _number(data, at), _number(data, at + 4)
        at += _FRAMING + size
        if name == _END:
            header.orientation = 0 if has_exif or at < len(data) else 1
            return size == 0 and has_data and (has_palette or data[COLOUR_TYPE_AT] != INDEXED)
        if name == _DATA:
            if has_data and previous != _DATA:
                return False
            has_data = True
        elif name == _PALETTE:
            if has_palette or has_data or size % 3 or not 0 < size <= 3 * 256:
                return False
            has_palette = True
        elif not _is_skippable(name):
            return False
        previous, has_exif = name, has_exif or name == _EXIF
    return False


@kernel(HEADER)
def read_png_header(header: Record, data: Span, _target: Span, _work: Span) -> int:
    """Fill in `header` if the file is ours. An orientation of 0 is left for a library to find."""
    if len(data) < _SECOND_CHUNK or load_word(data, 0) != _SIGNATURE:
        return DONE
    has_header = _number(data, _FIRST_CHUNK) == 13 and _number(data, _FIRST_CHUNK + 4) == _HEADER
    if has_header and _has_our_kind(data) and _read_order(header, data):
        header.height, header.width = _number(data, _HEIGHT_AT), _number(data, _WIDTH_AT)
        if header.height * header.width > header.most_pixels:
            return DONE
        colour_type = data[COLOUR_TYPE_AT]
        samples = span_of(SAMPLES_BY_COLOUR_TYPE)[colour_type]
        header.components, header.decoder = 3 if colour_type == INDEXED else samples, PNG
        header.has_palette = colour_type == INDEXED
    return DONE


@inline
def join_stream(data: Span, stream: Span) -> tuple[int, Span]:
    """Copy the zlib stream out of a file that is ours, using CRC_SLACK more than the file's size.

    Return the stream's size, or 0 if a chunk's CRC is wrong, and the palette.
    """
    at, joined, palette = _FIRST_CHUNK, 0, data[:0]
    while True:
        size, name = _number(data, at), _number(data, at + 4)
        body = data[at + 8 : at + 8 + size]
        if crc32(data[at + 4 : at + 8 + size], stream[joined:]) != _number(data, at + 8 + size):
            return 0, palette
        if name == _DATA:
            copy(stream[joined:], body, size)
            joined += size
        elif name == _PALETTE:
            palette = body
        elif name == _END:
            return joined, palette
        at += _FRAMING + size
