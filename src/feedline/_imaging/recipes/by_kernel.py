"""The producer for an operator that is just a kernel from one whole sample to another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import volumes_of
from feedline._imaging.recipes.producers import Whole
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View


class ByKernel(Whole):
    """The kernel's source and target are exactly the two samples, in their own types."""

    source: Recipe

    def __init__(
        self,
        kernel: Kernel,
        source: Recipe,
        shapes: np.ndarray,
        dtype: np.dtype,
        layout: str,
        *,
        work_size: int = 0,
        kept: Sequence[np.ndarray] = (),
        **fields: Any,
    ) -> None:
        """A field is one value, or one for each sample. `kept` has the arrays they point to."""
        self.source, self.shapes, self.dtype, self.layout = source, shapes, dtype, layout
        self._kernel, self._work_size, self._kept = kernel, work_size, kept
        self._jobs = kernel.jobs(len(shapes), **fields)

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        read = volumes_of(self.source.shapes)
        return self.source.costs(read) + (read + volumes_of(self.shapes)) // 2

    def make_whole(self, tasks: Tasks, target: View) -> None:
        for array in self._kept:
            tasks.keep(array)
        source = self.read_source(tasks).exactly(tasks.rows(self.source.shapes))
        address, jobs = self._kernel.address(self.source.dtype, self.dtype), tasks.rows(self._jobs)
        tasks.add(address, jobs, source, target.exactly(tasks.rows(self.shapes)), self._work_size)

    def as_recipe(self) -> Recipe:
        return Recipe.of(self, self.source.origins)
