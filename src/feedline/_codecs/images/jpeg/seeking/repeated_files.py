"""Numbers the files that no reader identifies, by a few of their bytes, when they come again."""

import numpy as np

from feedline._compiler.kernel import kernel, record
from feedline._compiler.language import Record, Span, inline, reinterpret, span_at
from feedline._compiler.routines.fingerprint import fingerprint

CAPACITY = 1 << 21
UNKNOWN = -1

SIGHTINGS = record(keys=np.int64, work=np.int64)  # the addresses of CAPACITY words, and 64 bytes

_WAYS = 8  # places for a key, which share a cache line
_HASHED = 128  # bytes from the start of a file, and from its middle


@inline
def _number_of(keys: Span, key: int) -> int:
    """Return the key's place or, after giving it one, UNKNOWN."""
    first = (key >> 8) % (CAPACITY // _WAYS) * _WAYS
    for place in range(first, first + _WAYS):
        if keys[place] == key:
            return place
        if keys[place] == 0:
            keys[place] = key
            break
    return UNKNOWN


@kernel(SIGHTINGS)
def number_files(tables: Record, source: Span, target: Span, _work: Span) -> int:
    """Given each file's address and size, write its number. Return how many are UNKNOWN."""
    keys = reinterpret(span_at(tables.keys, 8 * CAPACITY), np.int64)
    extents, numbers, unknown = reinterpret(source, np.int64), reinterpret(target, np.int64), 0
    for file in range(len(numbers)):
        size = extents[2 * file + 1]
        data, work = span_at(extents[2 * file], size), span_at(tables.work, 64)
        middle = fingerprint(data[size // 2 : size // 2 + _HASHED], work)
        key = fingerprint(data[:_HASHED], work) >> 1 ^ middle ^ size << 8 | 1
        numbers[file] = _number_of(keys, key)
        unknown += numbers[file] == UNKNOWN
    return unknown
