"""Deals a recipe's samples out to branches, and joins what they make of them, in one chain."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.graph.device_forms import device_form
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.drafts import Draft, shared
from feedline._imaging.recipes.gathered import Gathered
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View


@device_form(".gpu.taken")
class Taken(Producer):
    """Some of the samples of a producer that holds them."""

    is_held = True
    source: Producer
    chosen: np.ndarray

    def __init__(self, source: Producer, chosen: np.ndarray) -> None:
        if isinstance(source, Taken):
            chosen = source.chosen[chosen]
            source = source.source
        self.source, self.chosen = source, chosen
        self.shapes = source.shapes.take(chosen, axis=0)
        self.dtype, self.layout = source.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes // 4

    def read(self, tasks: Tasks, box: Box) -> View:
        return self.source.read(Draft.of(tasks).renumbered(tasks.rows(self.chosen)), box)


def parts(recipe: Recipe, sides: Sequence[np.ndarray]) -> list[Recipe]:
    """Return a recipe for each ascending list of samples. No sample is made twice."""
    if (batch := recipe.stored_batch) is not None:
        return [recipe if len(s) == len(batch) else Recipe.of(batch.take(s)) for s in sides]
    whole, origins = shared(recipe), recipe.origins
    return [
        whole
        if len(side) == len(whole)
        else Recipe.of(
            Taken(whole.unwrapped, side),
            origins and origins._replace(numbers=origins.numbers[side]),
        )
        for side in sides
    ]


@device_form(".gpu.merged")
class Merged(Producer):
    """Has each task run the stages of just the branch that its sample took."""

    def __init__(
        self, branches: Sequence[Recipe], sides: Sequence[np.ndarray], layout: str
    ) -> None:
        self.branches: list[tuple[Recipe, np.ndarray]] = []
        for branch, side in zip(branches, sides, strict=True):
            if isinstance(inner := branch.unwrapped, Merged):
                self.branches += [(nested, side[own]) for nested, own in inner.branches]
            else:
                self.branches.append((branch, side))
        self.shapes = np.concatenate([b.shapes for b in branches]).take(order_of(sides), axis=0)
        self.dtype, self.layout = branches[0].dtype, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        costs = np.empty(len(volumes), np.int64)
        for branch, side in self.branches:
            costs[side] = branch.costs(volumes[side])
        return costs

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        draft = Draft.of(tasks)
        for (branch, _), (chosen, samples) in zip(self.branches, self._shares(draft), strict=True):
            if len(chosen):
                own = draft.some(chosen, samples)
                own.write(branch, box.of_tasks(chosen), target.of_tasks(chosen))

    def _shares(self, tasks: Tasks) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the tasks of each branch, and which of its samples they have."""
        if tasks.are_samples and len(tasks) == len(self.shapes):
            return [(side, np.arange(len(side))) for _, side in self.branches]
        which, places = np.empty((2, len(self.shapes)), np.int64)
        for number, (_, side) in enumerate(self.branches):
            which[side], places[side] = number, np.arange(len(side))
        which, places = tasks.rows(which), tasks.rows(places)
        shares = [(which == number).nonzero()[0] for number in range(len(self.branches))]
        return [(chosen, places[chosen]) for chosen in shares]


def order_of(sides: Sequence[np.ndarray]) -> np.ndarray:
    """Return where each sample is, once the sides' samples are laid end to end."""
    joined = np.concatenate(sides)
    order = np.empty(len(joined), np.int64)
    order[joined] = np.arange(len(joined))
    return order


def _in_memory(branch: Recipe) -> Batch | Gathered | None:
    """Return where a branch is, if that is the host's memory."""
    if isinstance(inner := branch.unwrapped, Gathered):
        return inner
    batch = branch.stored_batch
    return batch if batch is not None and type(batch.buffer) is np.ndarray else None


def merged(
    branches: Sequence[Recipe], sides: Sequence[np.ndarray], origins: Origins | None = None
) -> Recipe:
    """Undo `parts`: each branch has the samples that its side lists. All are of one type."""
    sides = [side for side in sides if len(side)]
    branches = [branch for branch in branches if len(branch)]
    layout = max(branch.layout for branch in branches)
    if len(branches) == 1:
        return branches[0]
    stored = [batch for batch in map(_in_memory, branches) if batch is not None]
    if len(stored) == len(branches):
        return Recipe.of(Gathered(stored, order_of(sides), layout), origins)
    return Recipe.of(Merged(branches, sides, layout), origins)
