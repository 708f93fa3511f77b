"""Draws other samples of the dataset to go with each one, as a mosaic needs.

A partner depends only on the seed and its sample's position, and may be from any shard. So it is
the same on any number of ranks, and after resuming.
"""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.order.selection import Selection
from feedline._datasets.reader import Reader, RecordSource
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.random import drawing

_MOST_PARTNERS = 63
_MOST_DRAWS = 1000  # for a partner that is not bad; after so many, its error is raised


class _PartneredReader(Reader):
    def __init__(
        self, source: RecordSource, options: Sampling, context: Context, partners: int
    ) -> None:
        super().__init__(source, options, context)
        assert isinstance(self.selection, Selection)
        self._partners, self._population = partners, self.selection.unweighted()
        weights = self.selection.expected
        self._ends = None if weights is None else weights.cumsum()

    def _drawn(self, keys: np.ndarray) -> np.ndarray:
        fractions, ends = drawing.fractions(keys), self._ends
        if ends is None:
            places = (fractions * self._population.size(0)).astype(np.int64)
        else:
            places = ends.searchsorted(fractions * ends[-1], "right")
        return self._population.at(0, places)

    def _numbers(self, partner: int, count: int, context: Context) -> np.ndarray:
        """While skipping, each place keeps the first good one of a fixed sequence of draws."""
        numbers, are_bad = (
            self._drawn(context.keys(self.seed, partner)[:count]),
            self.source.are_bad,
        )
        for turn in range(1, _MOST_DRAWS):
            if are_bad is None or not (bad := are_bad(numbers)).any():
                break
            keys = context.keys(self.seed, partner + turn * _MOST_PARTNERS)
            numbers[bad] = self._drawn(keys[:count][bad])
        return numbers

    def __call__(self, context: Context) -> tuple[Batch | Recipe, ...]:
        outputs = list(super().__call__(context))
        for partner in range(self._partners):
            numbers = self._numbers(partner, len(outputs[0]), context)
            origins = Origins(self.source, numbers)
            outputs += [each.with_origins(origins) for each in self.source.read(numbers, context)]
        return tuple(outputs)


@dataclass(frozen=True)
class Partners:
    """
    partners
        How many more samples to draw at random for each, as for a mosaic. All the outputs then
        come again for each partner. They are from the whole dataset or `subset`, by any `weights`.
    """

    partners: int = 0

    @staticmethod
    def check(arguments: Arguments) -> None:
        if not 0 <= (count := arguments["partners"]) <= _MOST_PARTNERS:
            raise PipelineError(f"`partners` must be from 0 to {_MOST_PARTNERS}; got {count}.")

    def reader(self, source: RecordSource, options: Sampling, context: Context) -> Reader:
        if self.partners:
            return _PartneredReader(source, options, context, self.partners)
        return Reader(source, options, context)
