"""Reductions and normalization as stages of a chain, so that nothing waits for their input."""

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
from feedline._runtime.launch import Memory

FLOAT64 = np.dtype(np.float64)


def are_neighbours(axes: Sequence[int]) -> bool:
    return bool(axes) and max(axes) - min(axes) < len(axes)


def can_stage(input: Recipe, axes: Sequence[int], context: Context) -> bool:
    """Return whether the input is yet to be made, on the CPU, and the axes are neighbours."""
    if context.backend or input.stored_batch is not None or input.dtype == bool:
        return False
    return are_neighbours(axes) and all(loop_of(f, FLOAT64, FLOAT64) for f in (np.divide, np.sqrt))


def _groups(shapes: np.ndarray, axes: Sequence[int]) -> dict[str, np.ndarray]:
    first, end = min(axes), max(axes) + 1
    parts = {"outer": shapes[:, :first], "count": shapes[:, first:end], "inner": shapes[:, end:]}
    return {name: volumes_of(part) for name, part in parts.items()}


def _readable(view: View) -> Memory:
    return readable(view._replace(memory=view.from_start()))


class Reduced(Whole):
    """A total for each group of a producer's elements. SQUARES need a float64 centre for each."""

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
        self.source, self._axes, self._kind, self._empty = source, axes, kind, empty
        self._centres = centres
        self.shapes, self.dtype, self.layout = shapes, empty.dtype, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        whole = volumes_of(self.source.shapes)
        return self.source.costs(whole) + whole // 8

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source = self.read_source(tasks)
        fields = _groups(tasks.rows(self.source.shapes), self._axes)
        empty = kernels.bytes_of(self._empty)
        jobs = kernels.reduce.jobs(len(tasks), kind=self._kind, empty=empty, **fields)
        if (centres := self._centres) is not None:
            whole = Box.whole(tasks.rows(centres.shapes))
            add_second_source(tasks, jobs, centres.read_compact(tasks, whole))
        address = kernels.reduce.address(as_numbers(source.dtype), self.dtype)
        work = kernels.work_size(fields["inner"])
        tasks.add(address, jobs, _readable(source), target.from_start(), work)

    def as_recipe(self) -> Recipe:
        """Share it, or each band of a large result that uses it would reduce the whole sample."""
        return shared(Recipe.of(self))


class Standardized(Whole):
    """`scale * (value - mean) / deviation + shift`, by each group's own statistics."""

    def __init__(
        self, source: Recipe, axes: Sequence[int], dtype: np.dtype, shift: float, **measures: float
    ) -> None:
        """`measures` are `ddof`, `epsilon` and `scale`."""
        self.source, self._axes, self._shift, self._measures = source, axes, shift, measures
        self.shapes, self.dtype, self.layout = source.shapes, dtype, source.layout

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source, shapes = self.read_source(tasks), tasks.rows(self.shapes)
        held, groups = as_numbers(source.dtype), _groups(shapes, self._axes)
        jobs = kernels.standardize.jobs(
            len(tasks),
            reduce=kernels.reduce.address(held, FLOAT64),
            rescale=kernels.rescale.address(held, self.dtype),
            **self._measures,
        )
        for name, values in groups.items():
            jobs["reduction"][name] = jobs["rescaling"][name] = values
        for name, value in {"shift": self._shift, **kernels.rounding_to(self.dtype)}.items():
            jobs["rescaling"][name] = value
        work = kernels.standardizing_size(groups["outer"], groups["inner"])
        tasks.add(
            kernels.standardize.address(),
            jobs,
            _readable(source),
            target.exactly(shapes).memory,
            work,
        )


def in_float64(function: np.ufunc, first: Recipe, *others: Operand | np.ndarray) -> Recipe:
    """Apply a function to totals. An array has a value for each sample."""
    loop = loop_of(function, FLOAT64, FLOAT64)
    assert loop
    rest = [Recipe.of(Batch.from_dense(o)) if isinstance(o, np.ndarray) else o for o in others]
    return Recipe.of(Computed(loop, [first, *rest], first.shapes, first.layout))
