"""Numbers the files that no reader identifies, by a few of their bytes, when they come again.

A hash table holds a key for each file seen so far, and a file's number is its key's place there.
Two files may share a key. That costs only time, as an index checks all of its file's bytes.
"""

import numpy as np

from feedline._compiler.kernel import kernel, record
from feedline._compiler.language import Record, Span, inline, reinterpret, span_at
from feedline._compiler.routines.fingerprint import fingerprint

CAPACITY = 1 << 21
UNKNOWN = -1

SEEN_FILES = record(
    keys=np.int64,  # the address of CAPACITY words
    work=np.int64,  # and that of 64 bytes
)

_FREE = 0  # the key of a place that no file has taken
_BUCKET_SIZE = 8  # the places that a key may take, which share a cache line
_BUCKETS = CAPACITY // _BUCKET_SIZE
_HASHED = 128  # bytes from the start of a file, and from its middle
_HASH_BASE = 1_000_003  # any odd number: multiplying by one loses no bits


@inline
def _key_of(data: Span, work: Span) -> int:
    """Hash a file's size, its start and its middle, as the digits of one number."""
    start = fingerprint(data[:_HASHED], work)
    middle = fingerprint(data[len(data) // 2 :][:_HASHED], work)
    key = (len(data) * _HASH_BASE + start) * _HASH_BASE + middle
    return key if key != _FREE else _FREE + 1


@inline
def _number_of(keys: Span, key: int) -> int:
    """Return the key's place. A new key takes one if its bucket has room, and is UNKNOWN."""
    bucket = key % _BUCKETS * _BUCKET_SIZE
    for place in range(bucket, bucket + _BUCKET_SIZE):
        if keys[place] == key:
            return place
        if keys[place] == _FREE:
            keys[place] = key
            break
    return UNKNOWN


@kernel(SEEN_FILES)
def number_files(seen: Record, source: Span, target: Span, _work: Span) -> int:
    """Given each file's address and size, write its number. Return how many are UNKNOWN."""
    keys, work = reinterpret(span_at(seen.keys, 8 * CAPACITY), np.int64), span_at(seen.work, 64)
    extents, numbers, unknown = reinterpret(source, np.int64), reinterpret(target, np.int64), 0
    for file in range(len(numbers)):
        address, size = extents[2 * file], extents[2 * file + 1]
        numbers[file] = _number_of(keys, _key_of(span_at(address, size), work))
        unknown += numbers[file] == UNKNOWN
    return unknown
