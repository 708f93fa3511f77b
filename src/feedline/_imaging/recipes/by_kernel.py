"""The producers for operators that are just a kernel from one whole sample to another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.recipes.producers import Whole
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View


@device_form(SAME_CODE)
class ByStages(Whole):
    """Has a function add the stages. Its source and target are exactly the two samples."""

    source: Recipe

    def __init__(
        self,
        add: Callable[[Tasks, View, View], None],
        source: Recipe,
        shapes: np.ndarray,
        dtype: np.dtype,
        layout: str,
    ) -> None:
        self._add, self.source = add, source
        self.shapes, self.dtype, self.layout = shapes, dtype, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        read = volumes_of(self.source.shapes)
        return self.source.costs(read) + (read + volumes_of(self.shapes)) // 2

    def make_whole(self, tasks: Tasks, target: View) -> None:
        source = self.read_source(tasks).exactly(tasks.rows(self.source.shapes))
        self._add(tasks, source, target.exactly(tasks.rows(self.shapes)))

    def as_recipe(self) -> Recipe:
        return Recipe.of(self, self.source.origins)


class ByKernel(ByStages):
    """One kernel of the CPU's, compiled for the two samples' types."""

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
        jobs = kernel.jobs(len(shapes), **fields)

        def add(tasks: Tasks, read: View, written: View) -> None:
            for array in kept:
                tasks.keep(array)
            address = kernel.address(read.dtype, written.dtype)
            tasks.add(address, tasks.rows(jobs), read.memory, written.memory, work_size)

        super().__init__(add, source, shapes, dtype, layout)
