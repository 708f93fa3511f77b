"""Several iterations that were planned as one long batch, and are handed out one at a time."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import accumulate
from typing import Any

import numpy as np

from feedline._compiler.kernel import BYTE, round_up
from feedline._core.backend import Backend, Work
from feedline._core.data import buffers
from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.device import DeviceBuffer
from feedline._core.graph.node import Node, Port
from feedline._engine.planning.plan import Plan
from feedline._engine.running.iteration import Iteration
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.recorded import Cuts, Recorded, recorded
from feedline._operators.context import Context, rendered
from feedline._operators.tensors.regions import packed
from feedline._runtime.launch import Run

Timer = Callable[[Node], AbstractContextManager[None]]

_SMALL = 1 << 14  # bytes of an output for one batch, which are quicker to copy than to defer


def _copies(whole: Batch, edges: np.ndarray) -> list[Batch]:
    """Return small batches. Those of one size share a block, aligned as if each had its own."""
    cuts = Cuts(whole, edges)
    room = round_up(max(cuts.sizes), buffers.ALIGNMENT)
    if min(cuts.sizes) == max(cuts.sizes) > 0:
        rows = buffers.allocate(room * len(cuts.sizes)).reshape(-1, room)[:, : cuts.sizes[0]]
        rows[:] = whole.buffer.reshape(rows.shape)
        for batch, row in zip(cuts.batches, rows, strict=True):
            batch.buffer = row
        return cuts.batches
    for batch, size, end in zip(cuts.batches, cuts.sizes, accumulate(cuts.sizes), strict=True):
        batch.buffer = buffers.allocate(size)
        batch.buffer[:] = whole.buffer[end - size : end]
    return cuts.batches


def _copier(whole: Batch, edges: np.ndarray, context: Context) -> Recorded:
    """A view in place of a copy would keep the memory of every other batch."""
    as_bytes = whole.viewed(whole.extents[:, 1:].copy(), "", BYTE)
    chain = Recorded([Recipe.of(as_bytes)], edges, context.threads, context.buffers.allocate)
    chain.cuts = [Cuts(whole, edges)]
    return chain


class Outputs:
    """The outputs of a pass: those that are ready, and the chains that will make the others."""

    def __init__(self, plan: Plan, iteration: Iteration, edges: np.ndarray, context: Context):
        self._allocate, count = context.buffers.lend, len(edges) - 1
        self._ready: list[list[Any]] = [[None] * len(plan.outputs) for _ in range(count)]
        self._is_empty = (edges[1:] == edges[:-1]).tolist()
        self._chains: list[tuple[Recorded, Sequence[int], Node]] = []  # with their outputs' places
        self.size = 0  # in bytes
        together: dict[int, Recipe] = {}
        for place, port in enumerate(plan.outputs):
            value = iteration.value(port)
            size = int(volumes_of(value.shapes).sum()) * value.dtype.itemsize
            self.size += size
            if isinstance(value, Recipe) and port in plan.together:
                together[place] = value
            elif size < _SMALL * count:
                whole = rendered(value, context) if isinstance(value, Recipe) else value
                for row, batch in zip(
                    self._ready, _copies(packed(whole, context), edges), strict=True
                ):
                    row[place] = batch
            elif isinstance(value, Recipe):
                self._record({place: value}, plan.outputs, edges, context)
            else:
                self._chains.append((_copier(value, edges, context), [place], port.node))
        if together:
            self._record(together, plan.outputs, edges, context)

    def _record(
        self,
        recipes: Mapping[int, Recipe],
        ports: Sequence[Port],
        edges: np.ndarray,
        context: Context,
    ) -> None:
        places = list(recipes)
        allocate = context.buffers.allocate
        for chain in recorded(list(recipes.values()), edges, context.threads, allocate):
            own, places = places[: len(chain.cuts)], places[len(chain.cuts) :]
            self._chains.append((chain, own, ports[own[-1]].node))

    def start(self, number: int, timed: Timer | None) -> tuple[list[Batch], list[Run]]:
        """Return one batch's outputs, and the work that must end before they are read."""
        if self._is_empty[number]:  # the last step of an evaluation may have nothing for a rank
            return [], []
        outputs, self._ready[number], runs = self._ready[number], [], []
        for chain, places, node in self._chains:
            if timed:
                with timed(node):
                    batches, run = chain.start(number, self._allocate)
            else:
                batches, run = chain.start(number, self._allocate)
            for place, batch in zip(places, batches, strict=True):
                outputs[place] = batch
            if run:
                runs.append(run)
        return outputs, runs


class DeviceOutputs:
    """The outputs of a pass on a GPU, which makes them all at once.

    Each batch is copied out when it is due, so that it is aligned, and keeps no other's memory.
    """

    size = 0  # of the host's memory that a batch takes when it is due

    def __init__(self, wholes: Sequence[Batch], edges: np.ndarray, backend: Backend) -> None:
        self._backend, self._work = backend, backend.finish()
        self._is_empty = (edges[1:] == edges[:-1]).tolist()
        self._columns: list[list[Any]] = []
        self._on_gpu: dict[int, list[tuple[DeviceBuffer, int, int]]] = {}
        for place, whole in enumerate(wholes):
            if not isinstance(whole.buffer, DeviceBuffer):
                self._columns.append(_copies(whole, edges))
                continue
            cuts = Cuts(whole, edges)
            self._columns.append(cuts.batches)
            spans = zip(starts_of(np.array(cuts.sizes)).tolist(), cuts.sizes, strict=True)
            self._on_gpu[place] = [(whole.buffer, *span) for span in spans]

    def start(self, number: int, timed: Timer | None) -> tuple[list[Batch], list[Work]]:
        if self._is_empty[number]:
            return [], []
        outputs = [column[number] for column in self._columns]
        for column in self._columns:
            column[number] = None
        copies, work = self._backend.copies([parts[number] for parts in self._on_gpu.values()])
        for place, copy in zip(self._on_gpu, copies, strict=True):
            outputs[place].buffer = copy
        return outputs, [self._work, work]
