"""The states of a strand: which block of an MCU it is in, and which coefficient it has reached.

Each block has SPAN of them. A group of symbols adds its advance to the state, so a block ends at
LAST or a little after END_OF_BLOCK, and any other state past LAST is out of bounds.
"""

from typing import Any, cast

import numpy as np

from feedline._codecs.images.jpeg.scan import MAX_BLOCKS, Scan
from feedline._codecs.images.jpeg.symbols import LAST
from feedline._codecs.images.jpeg.tables import END_OF_BLOCK, PLACES
from feedline._compiler.kernel import record
from feedline._compiler.language import (
    LANES,
    Record,
    address_of,
    convert,
    inline,
    load,
    reinterpret,
    select,
    span_at,
    span_of,
    splat,
    store,
    subroutine,
)

SPAN = PLACES
_COUNT = MAX_BLOCKS * SPAN

STATES = record(
    # What a strand does next.
    table=(np.int64, _COUNT),  # the address of the TABLE that it looks in
    origin=(np.int64, _COUNT),  # the state that it advances from: at a block's end, the next's
    # What it does on arriving.
    move=(np.int64, _COUNT),  # how many bytes its output moves on, or OUT_OF_BOUNDS
    place=(np.int64, _COUNT),  # of the coefficient, from that output
)

STEP = 8
"""A state is the address of its entry in the first of those arrays, so the next is this much on."""

_FIELDS: Any = STATES.fields
_ONE_OF_EACH = np.dtype(
    cast(Any, {name: (np.int64, start) for name, (_, start) in _FIELDS.items()})
)
_ONE_OF_EACH_SIZE = _ONE_OF_EACH.itemsize

OUT_OF_BOUNDS = -1

_REACHED = np.arange(SPAN, dtype=np.int64)


@inline
def fields_of(state: int) -> Record:
    return reinterpret(span_at(state, _ONE_OF_EACH_SIZE), _ONE_OF_EACH)[0]


@inline
def before_mcu(states: Record, scan: Scan) -> int:
    return address_of(states) + STEP * ((len(scan.blocks) - 1) * SPAN + LAST)


@subroutine
def tabulate(states: Record, scan: Scan, block_move: int, mcu_move: int) -> None:
    """Fill in the states, given how far the output moves after a block and after an MCU."""
    count = len(scan.blocks)
    for number in range(count):
        block, following = scan.blocks[number], number + 1 if number + 1 < count else 0
        own = splat(address_of(scan.tables[block.ac_table]), np.int64, LANES)
        other = address_of(scan.tables[scan.blocks[following].dc_table])
        move = splat(block_move if following else mcu_move, np.int64, LANES)
        for first in range(0, SPAN, LANES):
            at, reached = number * SPAN + first, load(span_of(_REACHED), first, LANES)
            goes_on = reached < LAST
            ends = (reached == LAST) | ((reached < END_OF_BLOCK + LAST) ^ (reached < END_OF_BLOCK))
            origins = select(goes_on, reached + number * SPAN, following * SPAN)
            places = convert(load(scan.places, first, LANES), np.int64)
            store(span_of(states.table), at, select(goes_on, own, other))
            store(span_of(states.origin), at, origins * STEP + address_of(states))
            store(span_of(states.move), at, select(ends, move, (goes_on ^ -1) & OUT_OF_BOUNDS))
            store(span_of(states.place), at, places + block.start)
