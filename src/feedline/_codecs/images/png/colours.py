"""Turns a row of samples into pixels. Alpha is kept or dropped, never blended."""

import numpy as np

from feedline._compiler.language import (
    Record,
    Span,
    clear,
    inline,
    load_word,
    reinterpret,
    subroutine,
    swap_bytes,
    unsigned_shift,
)

TABLE_SIZE = 4 * 256


@inline
def _put(pixels: Span, at: int, colour: int) -> None:
    """Store four bytes. The next pixel overwrites those that are too many."""
    reinterpret(pixels[at:], np.uint32)[0] = colour


@inline
def _reversed(colour: int) -> int:
    return unsigned_shift(swap_bytes(colour), 40)


@inline
def list_colours(palette: Span, depth: int, as_bgr: bool, table: Span) -> None:
    """Give each value of a sample its colour: the palette's, or without one, a grey."""
    clear(table, 256)
    for value in range(len(palette) // 3):
        colour = palette[3 * value] | palette[3 * value + 1] << 8 | palette[3 * value + 2] << 16
        table[value] = _reversed(colour) if as_bgr else colour
    step = 0xFFFFFF // ((1 << depth) - 1)
    for value in range(0 if len(palette) else 1 << depth):
        table[value] = value * step


@subroutine
def window_pixels(
    job: Record, row: Span, samples: int, depth: int, table: Span, spare: Span
) -> Span:
    """Return the window's part of a row, converted in `spare` if it needs to be."""
    left, width, size = job.left, job.width, job.pixel_size
    if depth < 8:
        for x in range(width):
            bit = (left + x) * depth
            _put(spare, x * size, table[row[bit >> 3] >> 8 - depth - (bit & 7) & (1 << depth) - 1])
        return spare
    row = row[left * samples :]
    if size == samples and not job.as_bgr:
        return row
    if samples < 3:
        for x in range(width):
            _put(spare, x * size, table[row[x * samples]])
    elif job.as_bgr:
        for x in range(width):
            _put(spare, 3 * x, _reversed(load_word(row, x * samples)))
    else:
        for x in range(width):
            _put(spare, 3 * x, load_word(row, x * samples))
    return spare
