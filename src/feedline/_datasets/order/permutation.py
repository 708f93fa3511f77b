"""Keyed permutations that can be computed at any position, without those before it.

Saved places depend on them, so they are plain integer arithmetic, the same on every machine.
NumPy makes no such promise for its generators.
"""

import functools

import numpy as np

_ONES = (1 << 64) - 1
_STEP, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB  # SplitMix64's
_ROUNDS = 6
_SHORTEST_SIDE = 4  # a smaller grid would need more rounds
_MOST_SORTED = 4096


def key_of(*parts: int) -> int:
    """Return a key of 64 bits for a seed and some counters."""
    key = 0
    for part in parts:
        key = (key + int(part) + _STEP) & _ONES
        key = (key ^ key >> 30) * _FIRST & _ONES
        key = (key ^ key >> 27) * _SECOND & _ONES
        key ^= key >> 31
    return key


def hashed(values: np.ndarray, key: int) -> np.ndarray:
    """Return 64 random bits for each value. Different values get different ones."""
    bits = values.astype(np.uint64)
    bits *= np.uint64(_STEP)
    bits += np.uint64(key)
    for shift, factor in ((30, _FIRST), (27, _SECOND)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def divided(values: np.ndarray, by: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """`np.divmod`, but several times quicker for one divisor, as only `//` exploits that."""
    quotients = values // by
    return quotients, values - quotients * by


def below(limits: np.ndarray | int, values: np.ndarray, key: int) -> np.ndarray:
    """Return a random count below its limit for each value."""
    return divided((hashed(values, key) >> np.uint64(1)).view(np.int64), limits)[1]


def permutation(size: int, key: int) -> np.ndarray:
    """Return a whole permutation, for lists that are in memory anyway."""
    return hashed(np.arange(size), key).argsort()


_small_permutation = functools.lru_cache(8)(permutation)


def _across_grid(
    cells: np.ndarray, height: np.ndarray, width: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    """A Feistel network: rotate every column by a random amount, then every row, and so on."""
    moved, fixed = divided(cells, width)
    for _ in range(_ROUNDS):
        keys = keys * np.uint64(_STEP) + np.uint64(_FIRST)
        bits = (fixed ^ keys) * np.uint64(_FIRST)
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(_SECOND)
        moved += (bits >> np.uint64(32)) * height >> np.uint64(32)
        moved, fixed = fixed, np.minimum(moved, moved - height)  # which wraps round, if too small
        height, width = width, height
    return moved * width + fixed


def permuted(positions: np.ndarray, sizes: np.ndarray | int, keys: np.ndarray | int) -> np.ndarray:
    """Return where positions go in the permutation of a size, which a key picks.

    Each position may have a size and a key of its own.
    """
    if isinstance(sizes, int) and isinstance(keys, int) and sizes <= _MOST_SORTED:
        return _small_permutation(sizes, keys)[positions]
    sizes, keys = np.array(sizes, np.uint64, ndmin=1), np.array(keys, np.uint64, ndmin=1)
    width = np.maximum(np.ceil(np.sqrt(sizes)), _SHORTEST_SIDE).astype(np.uint64)
    grid = np.maximum((sizes + width - np.uint64(1)) // width, _SHORTEST_SIDE), width, keys
    cells = _across_grid(positions.astype(np.uint64), *grid)
    # The grid may have a few cells too many. What lands in one of those moves on.
    while len(spare := np.flatnonzero(cells >= sizes)):
        own = [values[spare] if len(values) > 1 else values for values in grid]
        cells[spare] = _across_grid(cells[spare], *own)
    return cells.view(np.int64)
