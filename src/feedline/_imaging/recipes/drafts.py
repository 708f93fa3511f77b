"""Puts the stages of several recipes in one chain, in an order that makes shared values first.

A value with several readers is only noted when they ask for it. Once they all have, it is asked for
the least box that holds theirs, and its stages go ahead of theirs. So recipes are written from the
last to run to the first, which is also what lets scratch memory serve again.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.tables import counting, largest
from feedline._core.graph.device_forms import device_form
from feedline._imaging.epilogue.operations import NOTHING
from feedline._imaging.recipes.producers import Producer, Stored
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory

_NEARLY_ALL = 0.9  # of a shared value, from which it is all made, so that its rows have no gaps
_SERIALS = itertools.count()

Store = Callable[[Recipe], Batch | None]
"""Computes a shared value for the whole batch, or declines to, which leaves it to each task."""


@device_form(".gpu.shared")
class Shared(Producer):
    """Another producer's samples, which each task makes once however many stages read them."""

    is_held = True

    def __init__(self, source: Recipe) -> None:
        self.source, self.serial = source, next(_SERIALS)
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout
        self.makes_any_box = source.makes_any_box
        self.stored: Stored | None = None

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes // 4  # that of making it is added once, when its stages are

    def read(self, tasks: Tasks, box: Box) -> View:
        return Draft.of(tasks).ask_for(self, box)


def shared(recipe: Recipe) -> Recipe:
    """Return the same samples, in a form that several readers can add to."""
    return recipe if recipe.is_held else Recipe.of(Shared(recipe), recipe.origins)


class _Block(NamedTuple):
    size: int
    memory: Memory

    def holding(self, sizes: np.ndarray) -> Memory:
        extents = np.empty((len(sizes), 2), np.int64)
        extents[:, 0], extents[:, 1] = self.memory.extents[0, 0], sizes
        return self.memory._replace(extents=extents)


class _Blocks:
    """Blocks of a chain's scratch memory, which are taken and given back."""

    def __init__(self, chain: Tasks) -> None:
        self._chain = chain
        self.free: list[_Block] = []

    def take(self, size: int) -> _Block:
        if fitting := [
            (block.size, at) for at, block in enumerate(self.free) if block.size >= size
        ]:
            return self.free.pop(min(fitting)[1])
        return _Block(size, self._chain.scratch(np.array([size])))


class _Demand(NamedTuple):
    """Where a shared value will be. For each reader: its tasks, their samples and their boxes."""

    block: _Block
    asked: list[tuple[np.ndarray, np.ndarray, Box]]

    def joined(self, task_count: int, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, Box]:
        """Return the tasks that asked, their samples, and the boxes to make."""
        sample_of, most = np.full(task_count, -1), np.zeros(task_count, np.int64)
        for places, samples, box in self.asked:
            sample_of[places] = samples
            most[places] = np.maximum(most[places], volumes_of(box.shape))
        tasks = (sample_of >= 0).nonzero()[0]
        samples = sample_of[tasks]
        shapes = shapes.take(samples, axis=0)
        enough = _NEARLY_ALL * np.add.reduce(volumes_of(shapes))
        if np.add.reduce(most) < enough:  # which spares the usual case the union
            box = self._union(task_count, tasks, shapes)
            if np.add.reduce(volumes_of(box.shape)) < enough:
                return tasks, samples, box
        return tasks, samples, Box.whole(shapes)

    def _union(self, task_count: int, tasks: np.ndarray, shapes: np.ndarray) -> Box:
        low, high = np.zeros((2, task_count, shapes.shape[1]), np.int64)
        low[tasks] = shapes
        for places, _, (start, shape) in self.asked:
            rows = places if len(places) < task_count else slice(None)
            low[rows], high[rows] = (
                np.minimum(low[rows], start),
                np.maximum(high[rows], start + shape),
            )
        low = np.maximum(low.take(tasks, axis=0), 0)  # an empty box may lie outside its sample
        return Box(low, np.minimum(np.maximum(high.take(tasks, axis=0), low), shapes) - low)


class _Outline:
    """What all the drafts of a chain share."""

    def __init__(self, chain: Tasks, store: Store | None) -> None:
        self.chain, self.store = chain, store
        self.stages: list[tuple[Any, ...]] = []  # of the recipe that is being written
        self.demands: dict[Shared, _Demand] = {}
        self.lasting, self.passing = _Blocks(chain), _Blocks(chain)
        self.in_use: list[_Block] = []  # of the passing blocks


class Draft(Tasks):
    """All or some of a chain's tasks. The stages that are added here serve only those."""

    def __init__(self, outline: _Outline, places: np.ndarray, samples: np.ndarray) -> None:
        chain = outline.chain
        self._outline, self._places, self.samples = outline, places, samples
        self.are_samples = chain.are_samples
        self._rows: np.ndarray | None = None

    @staticmethod
    def of(tasks: Tasks) -> "Draft":
        assert isinstance(tasks, Draft), "recipes are written by `add_recipes`"
        return tasks

    def __len__(self) -> int:
        return len(self._places)

    def keep(self, array: np.ndarray) -> int:
        return self._outline.chain.keep(array)

    def scratch(self, sizes: np.ndarray) -> Memory:
        block = self._outline.passing.take(largest(sizes))
        self._outline.in_use.append(block)
        return block.holding(sizes)

    def add(self, *stage: Any, **keywords: Any) -> None:
        count = len(self._outline.chain)
        if self._rows is None and len(self._places) < count:
            self._rows = np.full(count, -1, np.int64)
            self._rows[self._places] = counting(len(self._places))
        self._outline.stages.append((stage, keywords, self._rows))

    def renumbered(self, samples: np.ndarray) -> "Draft":
        """Return the same tasks, as those of another producer's samples."""
        return Draft(self._outline, self._places, samples)

    def some(self, chosen: np.ndarray, samples: np.ndarray) -> "Draft":
        return Draft(self._outline, self._places[chosen], samples)

    def write(self, producer: Producer, box: Box, target: View) -> None:
        """Have a producer write a box, after which the scratch memory that it took is free."""
        in_use, before = self._outline.in_use, len(self._outline.in_use)
        producer.write(self, box, NOTHING, target)
        self._outline.passing.free += in_use[before:]
        del in_use[before:]

    def ask_for(self, value: Shared, box: Box) -> View:
        """Return where a box of a shared value will be."""
        outline = self._outline
        if not (value.stored or value in outline.demands):
            if outline.store and (batch := outline.store(value.source)) is not None:
                value.stored = Stored(batch)
            else:
                size = largest(volumes_of(value.shapes)) * value.dtype.itemsize
                outline.demands[value] = _Demand(outline.lasting.take(size), [])
        if value not in outline.demands:
            assert value.stored
            return value.stored.read(self, box)
        demand = outline.demands[value]
        demand.asked.append((self._places, self.samples, box))
        return _view_in(demand.block, self.rows(value.shapes), value.dtype).moved(box.start)


def _view_in(block: _Block, shapes: np.ndarray, dtype: np.dtype) -> View:
    return View.of_arrays(block.holding(volumes_of(shapes) * dtype.itemsize), shapes, dtype)


def _write_last_shared(outline: _Outline) -> None:
    """Write the newest shared value. No older one reads it, so all its readers have asked."""
    value = max(outline.demands, key=lambda each: each.serial)
    demand, chain = outline.demands.pop(value), outline.chain
    places, samples, box = demand.joined(len(chain), value.shapes)
    tasks = Draft(outline, places, samples)
    target = _view_in(demand.block, tasks.rows(value.shapes), value.dtype)
    tasks.write(value.source, box, target.moved(box.start))
    outline.lasting.free.append(demand.block)
    volumes = np.zeros(len(value.shapes), np.int64)
    volumes[samples] = volumes_of(box.shape)
    chain.costs[places] += value.source.costs(volumes)[samples]


def add_recipes(
    chain: Tasks, writes: Sequence[tuple[Producer, Box, View]], store: Store | None = None
) -> None:
    """Add the stages that write each producer's box to its view."""
    outline = _Outline(chain, store)
    for producer, box, target in writes:
        Draft(outline, counting(len(chain)), chain.samples).write(producer, box, target)
    groups = [outline.stages]
    while outline.demands:
        outline.stages = []
        groups.append(outline.stages)
        _write_last_shared(outline)
    for group in reversed(groups):
        for stage, keywords, rows in group:
            chain.add(*stage, **keywords, rows=rows)  # type: ignore[misc]
