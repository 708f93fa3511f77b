"""Random numbers for a batch, which depend only on each sample's key."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.tables import filled
from feedline._operators.random import drawing

# Odd, so no two keys have the same successor. The streams mix their keys well.
_SPREAD, _NEXT_USE = np.int64(0x2545F4914F6CDD1D), 0x1E3779B97F4A7C15


class Draws:
    """Each call gives new numbers, with a row for each sample."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys = keys * _SPREAD

    def __len__(self) -> int:
        return len(self._keys)

    def keys(self) -> np.ndarray:
        self._keys = self._keys + _NEXT_USE
        return self._keys

    def part(self, samples: np.ndarray | slice = slice(None)) -> "Draws":
        """Return independent draws, for all the samples or for some."""
        return Draws(self.keys()[samples])

    def fractions(self, count: int | None = None) -> np.ndarray:
        return drawing.fractions(self.keys(), count)

    def coin(self, chance: float) -> np.ndarray:
        return self.fractions() < chance

    def uniform(self, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
        """Return values that float32 holds, as PyTorch's are."""
        values = low + self.fractions() * (high - low)
        return values.astype(np.float32).astype(np.float64)

    def integers(self, end: np.ndarray | int, count: int | None = None) -> np.ndarray:
        """Return whole numbers from 0 up to `end`, or rows of `count` of them."""
        return (self.fractions(count) * end).astype(np.int64)

    def choice(self, weights: Sequence[float]) -> np.ndarray:
        bounds = np.cumsum(weights)
        return bounds.searchsorted(self.fractions() * bounds[-1], side="right")

    def permutation(self, count: int) -> np.ndarray:
        return self.fractions(count).argsort(axis=1)

    def beta(self, alpha: float, beta: float) -> np.ndarray:
        shapes = [np.full(len(self), float(each)) for each in (alpha, beta)]
        return drawing.draw(drawing.BETA, self.keys(), filled(len(self), 1), shapes)
