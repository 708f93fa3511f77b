"""Renders recipes on a GPU, with one launch for each stage of a batch.

Each producer of a recipe's tree gives way to its device form. One that has none runs on the CPU,
and only the window that the GPU needs is made and uploaded.
"""

import copy
from dataclasses import replace

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.device import DeviceBuffer
from feedline._core.graph.device_forms import DECLINED, DEVICE_FORMS, Declined
from feedline._cuda.backend import CudaBackend
from feedline._cuda.submissions import Submission, address_on_gpu
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.drafts import add_recipes
from feedline._imaging.recipes.extended import Extended
from feedline._imaging.recipes.producers import Producer, StandIn, Stored
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory


def is_on_gpu(batch: Batch) -> bool:
    """Return whether kernels can read a batch where it is: they need aligned elements."""
    return (
        isinstance(batch.buffer, DeviceBuffer) and not (batch.offsets % batch.dtype.itemsize).any()
    )


class DeviceTasks(Tasks):
    """A task for each sample. Addresses are the device's, and scratch memory is each task's own."""

    backend: CudaBackend

    def __init__(self, backend: CudaBackend, count: int) -> None:
        super().__init__(np.zeros(count, np.int64))
        self.backend, self.submission = backend, Submission(backend.gpu)

    @staticmethod
    def of(tasks: Tasks) -> "DeviceTasks":
        """Return the tasks that a producer's device form was given, as what they are."""
        assert isinstance(tasks, DeviceTasks)
        return tasks

    def keep(self, array: np.ndarray) -> int:
        return self.submission.upload(array).address

    def scratch(self, sizes: np.ndarray) -> Memory:
        rooms = round_up(sizes, 64)
        starts = self.submission.scratch(int(rooms.sum())) + starts_of(rooms)
        return Memory(np.column_stack([starts, sizes]))


def put_extents(fields: np.ndarray, memory: Memory) -> None:
    fields["address"], fields["size"] = memory.extents.T


def make_on_host(producer: Producer, tasks: DeviceTasks, box: Box, chosen: np.ndarray) -> View:
    """Make the boxes of the chosen samples in pinned memory, and return where they will be."""
    sizes = volumes_of(box.shape) * producer.dtype.itemsize * chosen
    staged, address = tasks.submission.stage(int(sizes.sum()))
    extents = np.column_stack([starts_of(sizes), sizes])
    if len(samples := np.flatnonzero(sizes)):
        on_host = Tasks(producer.costs(volumes_of(box.shape))[samples], samples=samples)
        memory = Memory(extents[samples] + [address_of(staged), 0])
        target = View.of_arrays(memory, box.shape[samples], producer.dtype)
        add_recipes(on_host, [(producer, box.of_tasks(samples), target)])
        if work := on_host.start(tasks.backend.threads):
            work.wait()
    return View.of_arrays(Memory(extents + np.array([address, 0])), box.shape, producer.dtype)


class _Uploaded(StandIn):
    def __init__(self, source: Producer) -> None:
        super().__init__(source)
        self._source = source

    def read(self, tasks: Tasks, box: Box) -> View:
        return make_on_host(self._source, DeviceTasks.of(tasks), box, np.ones(len(tasks), bool))


class _Resident(Stored):
    def read(self, tasks: Tasks, box: Box) -> View:
        batch = self.batch
        DeviceTasks.of(tasks).submission.hold(batch.buffer)
        sizes = batch.volumes * self.dtype.itemsize
        memory = Memory(np.column_stack([address_on_gpu(batch) + batch.offsets, sizes]))
        return View.of_arrays(memory, self.shapes, self.dtype).moved(box.start)


def on_gpu(producer: Producer, backend: CudaBackend) -> Producer:
    """Return a producer of the same pixels that takes `DeviceTasks`."""
    form = DEVICE_FORMS.get(type(producer))
    made = form.code(producer, backend) if form else DECLINED
    return _Uploaded(producer) if made is DECLINED else made


def recipe(original: Recipe, backend: CudaBackend) -> Producer:
    return replace(original, producer=on_gpu(original.producer, backend))


def extended(original: Extended, backend: CudaBackend) -> Producer:
    changed = copy.copy(original)
    changed.source = on_gpu(original.source, backend)
    return changed


def stored(original: Stored, backend: CudaBackend) -> Producer | Declined:
    return _Resident(original.batch) if is_on_gpu(original.batch) else DECLINED


def view_of(batch: Batch, tasks: DeviceTasks) -> View:
    """Return where a batch is on the GPU, uploading it if need be."""
    return on_gpu(Stored(batch), tasks.backend).read(tasks, Box.whole(batch.shapes))


def render(recipe: Recipe, backend: CudaBackend) -> Batch:
    """Queue a recipe. Later work on the GPU may use the batch at once."""
    tasks = DeviceTasks(backend, len(recipe))
    batch = tasks.submission.new_batch(recipe.shapes, recipe.dtype, recipe.layout)
    if len(batch.buffer):
        whole, target = Box.whole(batch.shapes), view_of(batch, tasks)
        on_gpu(recipe, backend).write(tasks, whole, Epilogue(), target)
    tasks.submission.send()
    return replace(batch, origins=recipe.origins)
