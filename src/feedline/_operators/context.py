"""What the executor lends to an operator."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from feedline._core.backend import Backend
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import BufferPool
from feedline._core.data.device import downloaded
from feedline._core.graph.device_forms import device_form
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.render import render
from feedline._runtime.threads import ThreadPool

State = TypeVar("State")


@functools.lru_cache(4096)
def _first_key(seed: int, use: int) -> np.int64:
    """The keys of two seeds lie far apart, even if the seeds are consecutive."""
    return np.random.SeedSequence([use, seed]).generate_state(1, np.uint64).view(np.int64)[0]


@dataclass
class Context:
    """One node's surroundings. The executor updates it before each batch."""

    label: str  # the operator and the user's line, for errors raised after its body has returned
    threads: ThreadPool
    buffers: BufferPool
    derived_seed: int  # from the pipeline's seed and the node's place in the graph
    max_batch_size: int
    skips_errors: bool = False  # whether `on_error` is "skip"
    is_only_described: bool = False  # whether its recipe is asked only for shapes
    may_leave_unread: bool = False  # whether a reader's first output may be `UnreadFiles`
    batch_size: int = 0
    iteration: int = 0
    # For an operator with a `seed`: each sample's place in the run, on which its draws depend.
    positions: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    batches: np.ndarray | None = None  # each sample's, ascending, if several are planned as one
    frame_counts: np.ndarray | None = None  # of each sequence, if the samples are their frames
    chosen: np.ndarray | None = None  # the samples for a reader to read
    course: Any = None  # the `Course` that they are from, which tells what is read next
    fed: tuple[Batch, ...] = ()  # what Python gave this node for this iteration
    backend: Backend | None = None  # if this node runs on a GPU
    # What `explain` needs to know: whether a value that was planned as a recipe was ever stored.
    has_stored_input: bool = False
    has_stored_output: bool = False
    pipeline: Callable[[], Any] | None = None  # a weak reference, for `Pipeline.current`
    _states: dict[Any, Any] = field(default_factory=dict)

    def seed(self, chosen: int) -> int:
        """Return the operator's own `seed` argument if it has one."""
        return chosen if chosen >= 0 else self.derived_seed

    def keys(self, seed: int, use: int = 0) -> np.ndarray:
        """Return each sample's key for random draws. Another `use` gives independent ones."""
        return self.positions + _first_key(seed if seed >= 0 else self.derived_seed, use)

    def state(self, make: Callable[[], State]) -> State:
        """Return the node's own object from `make`, which lasts as long as the pipeline."""
        if make not in self._states:
            self._states[make] = make()
        return self._states[make]

    def empty(self, shapes: np.ndarray, dtype: np.dtype, layout: str = "") -> Batch:
        return Batch.empty(shapes, dtype, layout, self.buffers.allocate)

    def render(self, recipe: Recipe) -> Batch:
        """Compute a recipe now, to read its elements on the host."""
        batch = self.stored(recipe) if recipe.stored_batch is None else recipe.stored_batch
        return batch if type(batch.buffer) is np.ndarray else downloaded(batch)

    def stored(self, recipe: Recipe) -> Batch:
        """Compute a recipe now, where this node runs: to view it, or to give it to device forms."""
        if recipe.stored_batch is not None:
            return recipe.stored_batch
        self.has_stored_input = True
        return rendered(recipe, self)


@device_form(".gpu.rendered")
def rendered(recipe: Recipe, context: Context) -> Batch:
    """Return a new batch, even if the recipe has nothing to do."""
    batch, work = render(recipe, context.threads, context.buffers.allocate, is_early=True)
    if work:
        work.finish()
    return batch
