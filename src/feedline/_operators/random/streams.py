"""The one source of random bits: Threefry-2x32, which makes 64 of them from a key and a counter.

Nothing is carried from one sample to the next, so samples may be drawn in any order or company.
"""

import numpy as np

from feedline._compiler.kernel import record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    inline,
    load,
    reinterpret,
    span_of,
    splat,
    store,
    subroutine,
    unsigned_shift,
)

PAIRS = 16
"""How many pairs of 32-bit words the widest vectors make at once."""

STREAM = record(
    words=(np.uint32, 2 * PAIRS),  # made and not yet drawn: the left ones, then the right ones
    key=(np.uint32, 2),
    drawn=np.int64,
    spare_normal=np.float64,  # as they come in twos; zero if there is none
)
WORK_SIZE = STREAM.itemsize

_COUNTERS = np.arange(PAIRS, dtype=np.uint32)
_KEY_PARITY = 0x1BD11BDA
_MIXERS = 0xBF58476D1CE4E5B9 - 2**64, 0x94D049BB133111EB - 2**64  # SplitMix64's


@inline
def _round(left: Vector, right: Vector, rotation: int) -> tuple[Vector, Vector]:
    left = left + right
    return left, ((right << rotation) | (right >> (32 - rotation))) ^ left


@inline
def _four_rounds(
    words: tuple[Vector, Vector], number: int, first_key: int, second_key: int
) -> tuple[Vector, Vector]:
    rotations = (13, 15, 26, 6) if number % 2 else (17, 29, 16, 24)
    left, right = _round(words[0], words[1], rotations[0])
    left, right = _round(left, right, rotations[1])
    left, right = _round(left, right, rotations[2])
    left, right = _round(left, right, rotations[3])
    return left + first_key, right + (second_key + number)


@inline
def random_words(counter: int, first: int, second: int) -> tuple[Vector, Vector]:
    """Return the pairs from this counter on, by 16 rounds. Thirteen pass the BigCrush tests."""
    counters, third = load(span_of(_COUNTERS), 0, LANES) + counter, first ^ second ^ _KEY_PARITY
    words = _four_rounds((counters + first, splat(second, np.uint32, LANES)), 1, second, third)
    words = _four_rounds(words, 2, third, first)
    words = _four_rounds(words, 3, first, second)
    return _four_rounds(words, 4, second, third)


@inline
def stream_for(key: int, work: Span) -> Record:
    """Start a key's stream, in `WORK_SIZE` bytes."""
    # Threefry begins by adding key and counter, so consecutive keys would share their first rounds.
    key = (key ^ unsigned_shift(key, 30)) * _MIXERS[0]
    key = (key ^ unsigned_shift(key, 27)) * _MIXERS[1]
    key ^= unsigned_shift(key, 31)
    stream = reinterpret(work, STREAM)[0]
    span_of(stream.key)[0], span_of(stream.key)[1] = key, unsigned_shift(key, 32)
    stream.drawn, stream.spare_normal = 0, 0.0
    return stream


@subroutine
def _refill(stream: Record) -> int:
    left, right = random_words(stream.drawn, span_of(stream.key)[0], span_of(stream.key)[1])
    store(span_of(stream.words), 0, left)
    store(span_of(stream.words), PAIRS, right)
    return 0


@inline
def word(stream: Record) -> int:
    """Return the next 64 bits."""
    words, lane = span_of(stream.words), stream.drawn & (LANES - 1)
    if not lane:
        _refill(stream)
    stream.drawn += 1
    return words[lane] << 32 | words[PAIRS + lane]


@inline
def fraction(stream: Record) -> float:
    """Return a number from 0 up to 1."""
    return unsigned_shift(word(stream), 11) * 2.0**-53
