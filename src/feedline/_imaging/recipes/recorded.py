"""Recipes for several batches, whose chain is made once and then run for one batch at a time.

A batch gets its memory only when it is started. So the chain's targets are not addresses, but
offsets from wherever that turns out to be.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data import buffers
from feedline._core.data.batch import Allocator, Batch, Origins
from feedline._imaging.recipes.drafts import add_recipes
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.render import has_spare_threads, split, storing, whole_samples
from feedline._imaging.recipes.views import View
from feedline._runtime.chain import FIRST_OUTPUT
from feedline._runtime.launch import Memory, Run
from feedline._runtime.threads import ThreadPool

_NO_MEMORY = np.empty(0, np.uint8)


class Cuts:
    """Samples cut into packed batches, which have no memory yet. `edges` runs from 0 to the end."""

    def __init__(self, whole: Recipe | Batch, edges: np.ndarray) -> None:
        shapes, dtype, layout, origins = whole.shapes, whole.dtype, whole.layout, whole.origins
        packed = Batch.empty(shapes, dtype, layout, lambda _: _NO_MEMORY)
        self.volumes, sizes = packed.volumes, packed.volumes * dtype.itemsize
        starts = np.append(packed.offsets, packed.offsets[-1] + sizes[-1])[edges]
        offsets = packed.offsets - starts[:-1].repeat(edges[1:] - edges[:-1])
        self.extents = np.empty((len(offsets), 2), np.int64)  # within each sample's own batch
        self.extents[:, 0], self.extents[:, 1] = offsets, sizes
        self.sizes: list[int] = (starts[1:] - starts[:-1]).tolist()
        parts = list(map(slice, edges[:-1].tolist(), edges[1:].tolist()))
        self.batches: list[Any] = [
            Batch(_NO_MEMORY, offsets[part], shapes[part], dtype, layout) for part in parts
        ]
        if origins:
            for batch, part in zip(self.batches, parts, strict=True):
                batch.origins = Origins(origins.dataset, origins.numbers[part])
        for batch in self.batches if getattr(whole, "is_text", False) else ():
            batch.is_text = True


class Recorded:
    """One chain, which makes one or more recipes of the same samples."""

    def __init__(
        self, recipes: Sequence[Recipe], edges: np.ndarray, pool: ThreadPool, allocate: Allocator
    ) -> None:
        self.cuts = [Cuts(recipe, edges) for recipe in recipes]
        volumes, batches = [cuts.volumes for cuts in self.cuts], len(edges) - 1
        if len(recipes) == 1:
            tasks, box = split(recipes[0], volumes[0], pool.size * batches)
            boxes = [box]
        else:
            tasks, boxes = whole_samples(recipes, volumes)
        writes = []
        for number, (recipe, cuts, box) in enumerate(zip(recipes, self.cuts, boxes, strict=True)):
            memory = Memory(tasks.rows(cuts.extents), FIRST_OUTPUT + number)
            view = View.of_arrays(memory, tasks.rows(recipe.shapes), recipe.dtype)
            writes.append((recipe, box, view.moved(box.start)))
        store = storing(len(recipes[0]) // batches, pool, allocate, not tasks.are_samples)
        add_recipes(tasks, writes, store)
        self._runs: list[Any] = tasks.cut(pool, tasks.samples.searchsorted(edges))

    def start(
        self, number: int, allocate: Allocator = buffers.allocate
    ) -> tuple[list[Batch], Run | None]:
        """Start one of the batches, once. Return it for each recipe, and the work that fills it."""
        batches, memory = [], []
        for cuts in self.cuts:  # they let go of it, so that its memory can go back to the pool
            batch, cuts.batches[number] = cuts.batches[number], None
            batch.buffer = allocate(cuts.sizes[number])
            batches.append(batch)
            memory.append(batch.buffer)
        run, self._runs[number] = self._runs[number], None
        if not run.seats:
            return batches, None
        run.write_to(memory)
        run.push()
        return batches, run


def recorded(
    recipes: Sequence[Recipe], edges: np.ndarray, pool: ThreadPool, allocate: Allocator
) -> list[Recorded]:
    """Return the chains for recipes that share values: one, unless it would leave threads idle."""
    if has_spare_threads(len(recipes[0]) // (len(edges) - 1), pool):
        return [Recorded([recipe], edges, pool, allocate) for recipe in recipes]
    return [Recorded(recipes, edges, pool, allocate)]
