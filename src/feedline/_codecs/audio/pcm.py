"""WAV's values are used where they lie, except for those of 24 bits, which this widens."""

import numpy as np

from feedline._codecs.audio.header import HEADER
from feedline._compiler.kernel import DONE, kernel
from feedline._compiler.language import LANES, Record, Span, load, reinterpret, shuffler, store

_VECTOR_SIZE = 4 * LANES
_spread = shuffler(3 * lane + byte for lane in range(LANES) for byte in range(4))


@kernel(HEADER)
def widen_triples(_header: Record, source: Span, target: Span, _work: Span) -> int:
    """Turn 24-bit values into int32 ones of the same loudness."""
    whole = max(len(target) - LANES, 0) // LANES * LANES  # as each load takes a third too much
    for index in range(0, whole, LANES):
        triples = load(source, 3 * index, _VECTOR_SIZE)
        store(target, index, reinterpret(_spread(triples, triples), np.int32) << 8)
    for index in range(whole, len(target)):
        place = 3 * index
        target[index] = (source[place] << 8) | (source[place + 1] << 16) | (source[place + 2] << 24)
    return DONE
