"""Runs a recipe into a batch, splitting very large samples into bands of rows."""

import numpy as np

from feedline._core.data.batch import Allocator, Batch, starts_of
from feedline._core.data.tables import counting, largest
from feedline._imaging.epilogue.operations import NOTHING
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory
from feedline._runtime.threads import SharedWork, ThreadPool

_SMALLEST_BAND_COST = 150_000
_SMALLEST_BAND_ROWS = 16


def _split(recipe: Recipe, volumes: np.ndarray, threads: int) -> tuple[Tasks, Box]:
    """Split each sample that is more than one thread's share of the batch."""
    shapes, costs = recipe.shapes, recipe.costs(volumes)
    share, longest = _SMALLEST_BAND_COST, largest(costs)
    if longest >= 1.5 * share:
        share = max(-(-int(np.add.reduce(costs)) // threads), share)
    if longest < 1.5 * share:
        return Tasks(costs), Box.whole(shapes)
    axis, smallest = recipe.layout.find("H"), _SMALLEST_BAND_ROWS
    frames = recipe.layout.find("F")
    if frames >= 0 and (shapes[:, frames] >= costs / share).all():  # a decoder can share these out
        axis, smallest = frames, 1
    elif axis < 0:
        axis = 1 if recipe.layout.startswith("C") else 0
    bands = np.maximum(
        np.minimum(np.rint(costs / share).astype(np.int64), shapes[:, axis] // smallest),
        1,
    )
    samples = counting(len(volumes)).repeat(bands)
    band = np.arange(len(samples)) - starts_of(bands)[samples]
    top, bottom = (shapes[samples, axis] * edge // bands[samples] for edge in (band, band + 1))
    box = Box(np.zeros_like(shapes[samples]), shapes[samples])
    box.start[:, axis], box.shape[:, axis] = top, bottom - top
    return Tasks((costs // bands)[samples], samples=samples), box


def render(
    recipe: Recipe, pool: ThreadPool, allocate: Allocator
) -> tuple[Batch, SharedWork | None]:
    """Return the batch, and the work that must end before its elements are read."""
    batch = Batch.empty(recipe.shapes, recipe.dtype, recipe.layout, allocate)
    batch.origins = recipe.origins
    tasks, box = _split(recipe, batch.volumes, pool.size)
    tasks.keep(batch.buffer)
    whole = View.of_arrays(Memory(tasks.rows(batch.extents)), tasks.rows(batch.shapes), batch.dtype)
    recipe.write(tasks, box, NOTHING, whole.moved(box.start))
    return batch, tasks.start(pool)
