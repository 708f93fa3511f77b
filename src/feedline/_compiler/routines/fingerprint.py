"""A quick 64-bit hash, to notice that a file has changed. It is no defence against forgery."""

import hashlib

import numpy as np

from feedline._compiler.language import (
    Span,
    load,
    reinterpret,
    shuffler,
    span_of,
    store,
    subroutine,
    unsigned_shift,
)

_KEYS = np.frombuffer(hashlib.sha512(b"feedline").digest(), np.uint64) | np.uint64(1)
_MIXER = 0x2545F4914F6CDD1D
_swap_neighbours = shuffler(lane ^ 1 for lane in range(8))


@subroutine
def fingerprint(data: Span, work: Span) -> int:
    """Hash `data`, using 64 bytes of `work`."""
    words = reinterpret(data, np.uint64)
    sums = step = key = load(span_of(_KEYS), 0, 8)
    whole = len(words) // 8 * 8
    for at in range(0, whole, 8):
        chunk = load(words, at, 8)
        # The key differs for each chunk, so moving bytes changes the hash too.
        mixed, key = chunk ^ key, key + step
        sums += (mixed & 0xFFFFFFFF) * (mixed >> 32) + _swap_neighbours(chunk, chunk)
    store(reinterpret(work, np.uint64), 0, sums)
    lanes, tail, result = reinterpret(work, np.int64), data[8 * whole :], len(data)
    for item in range(8 + len(tail)):
        result = (result ^ (lanes[item] if item < 8 else tail[item - 8])) * _MIXER
        result ^= unsigned_shift(result, 29)
    return result
