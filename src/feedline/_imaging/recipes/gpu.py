"""Turns a recipe's tree of producers into one that works on the GPU.

Each GPU producer is its CPU class, with the same windows and weights, and another last stage.
"""

import functools
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.device import DeviceBuffer
from feedline._cuda.gpu import Submission
from feedline._imaging.epilogue import gpu_kernels as pixels
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer, Stored
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory
from feedline._runtime.threads import ThreadPool

Twin = TypeVar("Twin")


def is_on_gpu(batch: Batch) -> bool:
    """Return whether kernels can read a batch where it is: they need aligned elements."""
    return (
        isinstance(batch.buffer, DeviceBuffer) and not (batch.offsets % batch.dtype.itemsize).any()
    )


class DeviceTasks(Tasks):
    """A task for each sample. Addresses are the device's, and scratch memory is each task's own."""

    def __init__(self, submission: Submission, count: int) -> None:
        super().__init__(np.arange(count), np.zeros(count, np.int64))
        self.submission = submission

    def keep(self, array: np.ndarray) -> int:
        return self.submission.upload(array).address

    def scratch(self, sizes: np.ndarray) -> Memory:
        rooms = round_up(sizes, 64)
        starts = self.submission.scratch(int(rooms.sum())) + starts_of(rooms)
        return Memory(np.column_stack([starts, sizes]))


def put_extents(fields: np.ndarray, memory: Memory) -> None:
    fields["address"], fields["size"] = memory.extents.T


def recast(producer: Producer, kind: type[Twin], **changes: Any) -> Twin:
    twin = object.__new__(kind)
    vars(twin).update(vars(producer), **changes)
    return twin


def make_on_host(
    producer: Producer, tasks: DeviceTasks, box: Box, threads: ThreadPool, chosen: np.ndarray
) -> View:
    """Make the boxes of the chosen samples in pinned memory, and return where they will be."""
    sizes = volumes_of(box.shape) * producer.dtype.itemsize * chosen
    staged, address = tasks.submission.stage(int(sizes.sum()))
    extents = np.column_stack([starts_of(sizes), sizes])
    if len(samples := np.flatnonzero(sizes)):
        on_host = Tasks(samples, producer.costs(volumes_of(box.shape))[samples])
        memory = Memory(extents[samples] + [address_of(staged), 0])
        target = View.of_arrays(memory, box.shape[samples], producer.dtype)
        producer.write(on_host, Box(box.start[samples], box.shape[samples]), Epilogue(), target)
        if work := on_host.start(threads):
            work.wait()
    return View.of_arrays(Memory(extents + np.array([address, 0])), box.shape, producer.dtype)


class OnHost(Producer):
    """A producer that runs on the CPU. Only the window that the GPU needs is made and uploaded."""

    def __init__(self, source: Producer, threads: ThreadPool) -> None:
        self._source, self._threads = source, threads
        self.shapes, self.dtype, self.layout = source.shapes, source.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self._source.costs(volumes)

    def read(self, tasks: Tasks, box: Box) -> View:
        if not isinstance(tasks, DeviceTasks):
            return self._source.read(tasks, box)
        return make_on_host(self._source, tasks, box, self._threads, np.ones(len(tasks), bool))


class _Resident(Stored):
    def read(self, tasks: Any, box: Box) -> View:
        batch: Any = self.batch
        tasks.submission.hold(batch.buffer)
        sizes = batch.volumes * self.dtype.itemsize
        memory = Memory(np.column_stack([batch.buffer.address + batch.offsets, sizes]))
        return View.of_arrays(memory, self.shapes, self.dtype).moved(box.start)


def _as_producer(batch: Batch, threads: ThreadPool) -> Producer:
    return _Resident(batch) if is_on_gpu(batch) else OnHost(Stored(batch), threads)


def view_of(batch: Batch, tasks: DeviceTasks, threads: ThreadPool) -> View:
    """Return where a batch is on the GPU, uploading it if need be."""
    return _as_producer(batch, threads).read(tasks, Box.whole(batch.shapes))


@functools.singledispatch
def on_gpu(producer: Producer, back_end: Any) -> Producer:
    """Return a producer of the same pixels that takes `DeviceTasks`."""
    return producer if isinstance(producer, OnHost) else OnHost(producer, back_end.threads)


@on_gpu.register
def _recipe(recipe: Recipe, back_end: Any) -> Producer:
    return replace(recipe, producer=on_gpu(recipe.producer, back_end))


@on_gpu.register
def _stored(stored: Stored, back_end: Any) -> Producer:
    return _as_producer(stored.batch, back_end.threads)


def with_source_on_gpu(producer: Any, kind: Any, back_end: Any) -> Producer:
    if producer.dtype in pixels.TYPES and producer._source.dtype in pixels.TYPES:
        return recast(producer, kind, _source=on_gpu(producer._source, back_end))
    return OnHost(producer, back_end.threads)
