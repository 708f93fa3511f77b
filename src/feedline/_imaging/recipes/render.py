"""Runs a recipe into a batch, splitting very large samples into bands of rows."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Allocator, Batch, starts_of, volumes_of
from feedline._core.data.tables import counting, largest
from feedline._imaging.recipes.drafts import Store, add_recipes
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory, Run
from feedline._runtime.threads import ThreadPool

_SMALLEST_BAND_COST = 150_000
_SMALLEST_BAND_ROWS = 16
_MOST_FOR_HALF = 0.8  # of a sample's cost, that half of it may have if it is to be cut
_LARGEST_SHARED = 1 << 26  # bytes of a sample, which every thread would keep room for


def split(recipe: Recipe, volumes: np.ndarray, threads: int) -> tuple[Tasks, Box]:
    """Split each sample that is more than one thread's share of the batch."""
    shapes, costs = recipe.shapes, recipe.costs(volumes)
    share, longest = _SMALLEST_BAND_COST, largest(costs)
    if longest >= 1.5 * share:
        share = max(-(-int(np.add.reduce(costs)) // threads), share)
    if longest < 1.5 * share or not shapes.shape[1]:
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
    # Some producers make a whole sample for any part of it, and would do so for each band.
    bands[recipe.costs(volumes // 2) > _MOST_FOR_HALF * costs] = 1
    if largest(bands) == 1:
        return Tasks(costs), Box.whole(shapes)
    samples = counting(len(volumes)).repeat(bands)
    band = np.arange(len(samples)) - starts_of(bands)[samples]
    top, bottom = (shapes[samples, axis] * edge // bands[samples] for edge in (band, band + 1))
    box = Box(np.zeros_like(shapes[samples]), shapes[samples])
    box.start[:, axis], box.shape[:, axis] = top, bottom - top
    return Tasks((costs // bands)[samples], samples=samples), box


def whole_samples(
    recipes: Sequence[Recipe], volumes: Sequence[np.ndarray]
) -> tuple[Tasks, list[Box]]:
    """Return a task for each sample, which makes all of it for every recipe."""
    costs = np.add.reduce(list(map(Recipe.costs, recipes, volumes)))
    return Tasks(costs), [Box.whole(recipe.shapes) for recipe in recipes]


def has_spare_threads(count: int, pool: ThreadPool) -> bool:
    """Return whether a task for each sample would leave half of the threads with nothing to do."""
    return 2 * count <= pool.size and not pool.works_ahead


def storing(count: int, pool: ThreadPool, allocate: Allocator, always: bool = False) -> Store:
    """Return what gives a shared value a batch where it needs one, as to be made in bands."""

    def store(recipe: Recipe) -> Batch | None:
        is_large = largest(volumes_of(recipe.shapes)) * recipe.dtype.itemsize > _LARGEST_SHARED
        if not (always or is_large or has_spare_threads(count, pool)):
            return None
        batch, work = render(recipe, pool, allocate)
        if work:
            work.finish()
        return batch

    return store


def _empty_for(recipe: Recipe, allocate: Allocator) -> Batch:
    batch = Batch.empty(recipe.shapes, recipe.dtype, recipe.layout, allocate)
    batch.origins = recipe.origins
    return batch


def _view_of(batch: Batch, tasks: Tasks) -> View:
    tasks.keep(batch.buffer)
    return View.of_arrays(Memory(tasks.rows(batch.extents)), tasks.rows(batch.shapes), batch.dtype)


def render(
    recipe: Recipe, pool: ThreadPool, allocate: Allocator, is_early: bool = False
) -> tuple[Batch, Run | None]:
    """Return the batch, and the work that must end before its elements are read.

    A recipe `is_early` if the plan had it go on. What it shares is then stored for later readers,
    as it is for bands, each of which might otherwise make all of it.
    """
    batch = _empty_for(recipe, allocate)
    tasks, box = split(recipe, batch.volumes, pool.size)
    store = storing(len(batch), pool, allocate, is_early or not tasks.are_samples)
    add_recipes(tasks, [(recipe, box, _view_of(batch, tasks).moved(box.start))], store)
    return batch, tasks.start(pool)


def render_together(
    recipes: Sequence[Recipe], pool: ThreadPool, allocate: Allocator
) -> list[tuple[Batch, Run | None]]:
    """Render recipes of the same samples in one chain, which makes what they share just once."""
    if has_spare_threads(len(recipes[0]), pool):
        return [render(recipe, pool, allocate) for recipe in recipes]
    batches = [_empty_for(recipe, allocate) for recipe in recipes]
    tasks, boxes = whole_samples(recipes, [batch.volumes for batch in batches])
    writes = list(zip(recipes, boxes, [_view_of(batch, tasks) for batch in batches], strict=True))
    add_recipes(tasks, writes, storing(len(tasks), pool, allocate))
    work = tasks.start(pool)
    return [(batch, work) for batch in batches]
