"""Finds each sample's seek index in an arena, making room for those that are new or stale."""

import numpy as np

from feedline._codecs.images.jpeg.scan import MARK
from feedline._codecs.images.jpeg.seeking.index import STALE
from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, reinterpret, span_at

SLOT = record(start=np.int64, words=np.int32, interval=np.int32)

ARENA = record(
    address=np.int64,  # its first word counts those in use, and so is never an index's start
    size=np.int64,
    slots=np.int64,  # a SLOT for each sample of the dataset
    slots_size=np.int64,
    share=np.int64,  # the bytes that one sample may have
    renews=np.int64,  # whether a stale index is replaced
)

_SHARE_OF_FILE = 0.028
_FEWEST_MARKS = 16  # a smaller index saves less than its upkeep
_CLOSEST_MARKS = 4  # MCUs
FEWEST_MCUS = _FEWEST_MARKS * _CLOSEST_MARKS
_OVERHEAD = 16 + SLOT.itemsize  # the state word, rounding and the slot
_MARK_SIZE = MARK.itemsize


@kernel(ARENA)
def find_indexes(arena: Record, source: Span, target: Span, _work: Span) -> int:
    """Given samples' numbers, file sizes and MCUs, write their addresses and mark intervals."""
    memory = reinterpret(span_at(arena.address, arena.size), np.int64)
    slots = reinterpret(span_at(arena.slots, arena.slots_size), SLOT)
    tables, found = reinterpret(source, np.int64), reinterpret(target, np.int64)
    count = len(found) // 2
    for task in range(count):
        number, file_size, mcus = tables[task], tables[count + task], tables[2 * count + task]
        # A large dataset gets sparser marks in every file, not good indexes for the first few.
        most_marks = (min(int(file_size * _SHARE_OF_FILE), arena.share) - _OVERHEAD) // _MARK_SIZE
        interval = max(-(-mcus // max(most_marks, 1)), _CLOSEST_MARKS)
        found[task], found[count + task] = 0, interval
        if most_marks < _FEWEST_MARKS or mcus < FEWEST_MCUS or not 0 <= number < len(slots):
            continue
        slot, words = slots[number], 1 + (-(-mcus // interval) * _MARK_SIZE + 7) // 8
        is_stale = arena.renews and memory[slot.start] == STALE
        if slot.words != words or slot.interval != interval or is_stale:
            if memory[0] + words > len(memory):
                continue
            slot.start, slot.words, slot.interval = memory[0], words, interval
            memory[0] += words
        found[task] = arena.address + 8 * slot.start
    return DONE
