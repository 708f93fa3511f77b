"""Moves frames in and out of *columns*: a row of vectors, with one frame in each lane.

In that form, work along a frame needs no shuffles, and every lane does the same thing.
"""

from feedline._compiler.language import (
    LANES,
    Span,
    copy,
    load,
    load_block,
    prefetch,
    store,
    store_block,
    subroutine,
    transpose,
)


@subroutine
def copy_transposed(
    source: Span, source_pitch: int, rows: int, width: int, target: Span, target_pitch: int
) -> None:
    """Write the rows of `source` as columns of `target`."""
    blocks_end = width - width % LANES if rows % LANES == 0 else 0
    for row in range(0, rows if blocks_end else 0, LANES):
        for column in range(0, blocks_end, LANES):
            block = load_block(source, row * source_pitch + column, source_pitch, LANES, LANES)
            store_block(target, column * target_pitch + row, target_pitch, transpose(block))
    for column in range(blocks_end, width):
        for row in range(rows):
            target[column * target_pitch + row] = source[row * source_pitch + column]


@subroutine
def store_frames(columns: Span, length: int, frames: int, target: Span) -> None:
    """Lay the first `frames` lanes end to end, each with its `length` values."""
    whole = length - length % LANES
    copy_transposed(columns, LANES, whole, frames, target, length)
    if whole < length:
        copy_transposed(
            columns[whole * LANES :], LANES, length - whole, frames, target[whole:], length
        )


@subroutine
def copy_rows(
    source: Span, source_pitch: int, rows: int, width: int, target: Span, target_pitch: int
) -> None:
    """Copy rows of up to a vector. What follows each is fetched too, for the next such copy."""
    for row in range(rows):
        read, write = row * source_pitch, row * target_pitch
        if width == LANES:
            store(target, write, load(source, read, LANES))
            prefetch(source, read + 2 * LANES)
            prefetch(target, write + 2 * LANES)
        else:
            copy(target[write:], source[read:], width)
