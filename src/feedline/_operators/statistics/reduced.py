"""Reductions as stages of a chain, so that nothing waits for the pixels that they read."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._imaging.copying.stages import readable
from feedline._imaging.elements.computed import Computed, Operand, add_second_source, as_numbers
from feedline._imaging.elements.loops import loop_of
from feedline._imaging.recipes.drafts import shared
from feedline._imaging.recipes.producers import Whole
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.context import Context
from feedline._operators.statistics import kernels

FLOAT64 = np.dtype(np.float64)


def can_stage(input: Recipe, axes: Sequence[int], context: Context) -> bool:
    """Return whether the input is yet to be made, on the CPU, and the axes are neighbours."""
    if context.backend or input.stored_batch is not None or input.dtype == bool:
        return False
    has_loops = all(loop_of(each, FLOAT64, FLOAT64) for each in (np.divide, np.sqrt))
    return has_loops and bool(axes) and max(axes) - min(axes) < len(axes)


class Reduced(Whole):
    """A total for each group of a producer's elements. Those of SQUARES need float64 centres."""

    def __init__(
        self,
        source: Recipe,
        axes: Sequence[int],
        kind: int,
        empty: np.generic,
        shapes: np.ndarray,
        layout: str,
        centres: Recipe | None = None,
    ) -> None:
        self.source, self._kind, self._empty, self._centres = source, kind, empty, centres
        self._first, self._end = min(axes), max(axes) + 1
        self.shapes, self.dtype, self.layout = shapes, empty.dtype, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        whole = volumes_of(self.source.shapes)
        return self.source.costs(whole) + whole // 8

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source, shapes = self.read_source(tasks), tasks.rows(self.source.shapes)
        jobs = kernels.reduce.jobs(
            len(tasks),
            outer=volumes_of(shapes[:, : self._first]),
            count=volumes_of(shapes[:, self._first : self._end]),
            inner=volumes_of(shapes[:, self._end :]),
            kind=self._kind,
            empty=kernels.bytes_of(self._empty),
        )
        if (centres := self._centres) is not None:
            whole = Box.whole(tasks.rows(centres.shapes))
            add_second_source(tasks, jobs, centres.read_compact(tasks, whole))
        address = kernels.reduce.address(as_numbers(source.dtype), self.dtype)
        memory = readable(source._replace(memory=source.from_start()))
        tasks.add(address, jobs, memory, target.from_start(), kernels.work_size(jobs["inner"]))

    def as_recipe(self) -> Recipe:
        """Share it, or each band of a large result that uses it would reduce the whole sample."""
        return shared(Recipe.of(self))


def in_float64(function: np.ufunc, first: Recipe, *others: Operand | np.ndarray) -> Recipe:
    """Apply a function to totals. An array has a value for each sample."""
    loop = loop_of(function, FLOAT64, FLOAT64)
    assert loop
    rest = [Recipe.of(Batch.from_dense(o)) if isinstance(o, np.ndarray) else o for o in others]
    return Recipe.of(Computed(loop, [first, *rest], first.shapes, first.layout))
