"""The threads, memory and GPU with which a loader renders recipes, and the tensors that result."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from feedline._core.backend import Work
from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.buffers import BufferPool
from feedline._core.data.device import DeviceArray, DeviceBuffer, downloaded
from feedline._core.data.tables import has_equal_rows
from feedline._engine.running.resources import Resources
from feedline._engine.running.transfers import open_backend
from feedline._frontends.iterators.pytorch import copied_to_torch
from feedline._frontends.torch import transforms
from feedline._imaging.recipes.render import render
from feedline._operators.context import Context, rendered

_NOT_TENSORS = transforms.Kind.PIL, transforms.Kind.ARRAY


class Workshop:
    def __init__(
        self,
        threads: int,
        buffers: BufferPool | None = None,
        gpu: int | None = None,
        allocate: Allocator | None = None,
    ) -> None:
        """Results are made on GPU number `gpu`, or else in memory from `allocate`."""
        resources = Resources(1, threads, 0)
        weakref.finalize(self, resources.close)
        self.coordinator = resources.coordinator
        self.context = Context("DataLoader", resources.workers, buffers or resources.buffers, 0, 1)
        self.allocate = allocate or self.context.buffers.allocate
        self._backend = resources.backend = (
            None if gpu is None else open_backend(gpu, resources.workers)
        )
        self.has_gpu = gpu is not None
        self._work: list[Work] = []

    def start(self, images: transforms.Images) -> Batch:
        """Return a new batch, whose elements are there after `finish`."""
        if self._backend and images.kind not in _NOT_TENSORS:
            return rendered(images.output(), replace(self.context, backend=self._backend))
        batch, work = render(images.output(), self.context.threads, self.allocate)
        self._work += [work] if work else []
        return batch

    def take_work(self) -> list[Work]:
        """Return what has been started, for the caller to wait for."""
        work, self._work = self._work, []
        return [*work, self._backend.finish()] if self._backend else work

    def finish(self) -> None:
        for work in self.take_work():
            work.wait()

    def begin(self) -> None:
        self._work = []
        if self._backend:
            self._backend.begin()


class Results:
    """What some calls of a transform return. Each place in a result is rendered when asked for."""

    def __init__(self, samples: transforms.Samples, workshop: Workshop) -> None:
        self.samples, self._workshop = samples, workshop
        self._batches: dict[int, Batch] = {}
        self._values: dict[int, Sequence[Any]] = {}

    def start(self, place: int) -> None:
        leaf = self.samples.leaves[place]
        if isinstance(leaf, transforms.Images) and place not in self._batches:
            self._batches[place] = self._workshop.start(leaf)

    def values(self, place: int) -> Sequence[Any]:
        """Return each call's own object, on the host."""
        if place not in self._values:
            self.start(place)
            self._workshop.finish()
            batch = self._batches.get(place)
            batch = None if batch is None else downloaded(batch)
            self._values[place] = transforms.values(self.samples.leaves[place], batch)
        return self._values[place]

    def value(self, place: int, row: int) -> Any:
        return self.values(place)[row]

    def whole(self) -> list[Any]:
        """Return what each call would."""
        columns = [self.values(place) for place in range(len(self.samples.leaves))]
        rows = zip(*columns, strict=True)
        return [pytree.tree_unflatten(list(row), self.samples.spec) for row in rows]

    def stacked(self, place: int, first: int, count: int) -> torch.Tensor | None:
        leaf, batch = self.samples.leaves[place], self._batches.get(place)
        if batch is None or not isinstance(leaf, transforms.Images):
            return None
        shape = stacked_shape(leaf, batch.shapes[first : first + count])
        return tensor_of(batch, batch.offsets.item(first), shape) if shape else None


def stacked_shape(images: transforms.Images, shapes: np.ndarray) -> tuple[int, ...] | None:
    """Return the shape of some outputs as one tensor, if they are tensors of one shape."""
    if images.kind in _NOT_TENSORS or not has_equal_rows(shapes):
        return None
    return len(shapes), *shapes[0].tolist()[images.is_flat :]


def tensor_of(batch: Batch, start: int, shape: tuple[int, ...]) -> torch.Tensor:
    """Return finished samples from this byte on. On the host, that is no copy."""
    if isinstance(batch.buffer, DeviceBuffer):
        return copied_to_torch(DeviceArray(batch.buffer, start, shape, batch.dtype))
    return torch.from_numpy(np.ndarray(shape, batch.dtype, batch.buffer, start))
