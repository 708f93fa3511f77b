"""Weighted sums of several producers' samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._imaging.recipes.producers import Compact, Producer
from feedline._imaging.recipes.sum_kernel import add_term
from feedline._imaging.recipes.views import Box, Tasks, View


class Term(NamedTuple):
    """`value * weight + shift`, with a weight for each sample."""

    source: Producer
    weights: np.ndarray
    shift: float = 0.0
    truncates: bool = False


class Summed(Compact):
    """The sum in float32 of terms that have the same shapes, clamped to some bounds."""

    dtype = FLOAT32

    def __init__(self, terms: Sequence[Term], bounds: tuple[float, float] | None = None) -> None:
        self._terms, self._bounds = terms, bounds
        self.shapes, self.layout = terms[0].source.shapes, terms[0].source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return np.add.reduce([term.source.costs(volumes) + volumes // 4 for term in self._terms])

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        for term in self._terms:
            source = term.source.read_compact(tasks, box)
            low, high = (term is self._terms[-1] and self._bounds) or (-np.inf, np.inf)
            jobs = add_term.jobs(
                len(tasks),
                count=volumes_of(box.shape),
                source_start=source.start // source.dtype.itemsize,
                target_start=target.start // FLOAT32.itemsize,
                is_first=term is self._terms[0],
                truncates=term.truncates,
                weight=tasks.rows(term.weights),
                shift=term.shift,
                low=low,
                high=high,
            )
            tasks.add(add_term.address(source.dtype, FLOAT32), jobs, source.memory, target.memory)
