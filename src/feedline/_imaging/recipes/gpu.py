"""Renders recipes on a GPU, with one launch for each stage of a batch.

Each producer of a recipe's tree gives way to its device form. One that has none runs on the CPU,
and only the window that the GPU needs is made and uploaded.
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.device import DeviceBuffer
from feedline._core.graph.device_forms import DECLINED, DEVICE_FORMS, Declined
from feedline._cuda.backend import CudaBackend
from feedline._cuda.extents import parts
from feedline._cuda.kernel import DeviceKernel
from feedline._cuda.submissions import Submission, address_on_gpu
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.branches import Merged, Taken
from feedline._imaging.recipes.drafts import Shared, add_recipes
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

    def __init__(
        self, backend: CudaBackend, count: int, submission: Submission | None = None
    ) -> None:
        super().__init__(np.zeros(count, np.int64))
        self.backend, self.submission = backend, submission or Submission(backend.gpu)

    @staticmethod
    def of(tasks: Tasks) -> "DeviceTasks":
        """Return the tasks that a producer's device form was given, as what they are."""
        assert isinstance(tasks, DeviceTasks)
        return tasks

    def keep(self, array: np.ndarray) -> int:
        return self.submission.upload(array).address

    def scratch(self, sizes: np.ndarray) -> Memory:
        return parts(sizes, self.submission.scratch)

    def zeros(self, sizes: np.ndarray) -> Memory:
        return parts(sizes, self.submission.zeros)

    def launch(
        self,
        kernel: DeviceKernel,
        threads: np.ndarray | int,
        cpu_jobs: np.ndarray | None = None,
        /,
        **fields: Any,
    ) -> None:
        """Run a kernel with a job for each task. An EXTENT may be given as `Memory`.

        `cpu_jobs` are those of the CPU's kernel, whose fields this one's has too.
        """
        jobs = kernel.jobs(len(self), threads=threads)
        if cpu_jobs is not None:
            jobs[list(cpu_jobs.dtype.names or ())] = cpu_jobs
        for name, value in fields.items():
            if isinstance(value, Memory):
                put_extents(jobs[name], value)
            else:
                jobs[name] = value
        self.submission.launch(kernel, jobs)

    def launch_between(
        self,
        kernel: DeviceKernel,
        threads: np.ndarray,
        cpu_jobs: np.ndarray | None,
        source: View,
        target: View,
        **fields: Any,
    ) -> None:
        """Run a kernel that takes spans, for the types of these views."""
        kernel = kernel.for_types(source.dtype, target.dtype)
        self.launch(kernel, threads, cpu_jobs, source=source.memory, target=target.memory, **fields)


def put_extents(fields: np.ndarray, memory: Memory) -> None:
    fields["address"], fields["size"] = memory.extents.T


def make_on_host(producer: Producer, tasks: DeviceTasks, box: Box, chosen: np.ndarray) -> View:
    """Make the boxes of the chosen samples in pinned memory, and return where they will be."""
    sizes = volumes_of(box.shape) * producer.dtype.itemsize * chosen
    staged, address = tasks.submission.stage(int(sizes.sum()))
    extents = np.column_stack([starts_of(sizes), sizes])
    if len(samples := np.flatnonzero(sizes)):
        tasks.backend.gpu.on_host[type(producer).__name__] += len(samples)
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
    if form is None or not form.when(producer):
        return _Uploaded(producer)
    if form.module:
        made = form.code(producer, backend)
        return _Uploaded(producer) if made is DECLINED else made
    same = copy.copy(producer)
    for name, value in vars(producer).items():
        if isinstance(value, Producer):
            setattr(same, name, on_gpu(value, backend))
        elif isinstance(value, list | tuple) and value and isinstance(value[0], Producer):
            setattr(same, name, [on_gpu(part, backend) for part in value])
    return same


def recipe(original: Recipe, backend: CudaBackend) -> Producer:
    return replace(original, producer=on_gpu(original.producer, backend))


def _kept(value: Shared, backend: CudaBackend) -> Batch:
    """On a GPU, a value with several readers is stored when the first of them asks."""
    if value.stored is None:
        value.stored = Stored(render(value.source, backend))
    return value.stored.batch


def shared(original: Shared, backend: CudaBackend) -> Producer:
    return on_gpu(Stored(_kept(original, backend)), backend)


def taken(original: Taken, backend: CudaBackend) -> Producer:
    source = original.source
    if isinstance(source, Shared):
        batch = _kept(source, backend)
    else:
        batch = render(Recipe.of(source), backend)
    return on_gpu(Stored(batch.take(original.chosen)), backend)


class _Merged(StandIn):
    """Each branch has launches of its own, for the samples that took it."""

    def __init__(self, original: Merged, backend: CudaBackend) -> None:
        super().__init__(original)
        self._branches = [(on_gpu(branch, backend), side) for branch, side in original.branches]

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        tasks = DeviceTasks.of(tasks)
        for branch, side in self._branches:
            own = DeviceTasks(tasks.backend, len(side), tasks.submission)
            branch.write(own, box.of_tasks(side), epilogue, target.of_tasks(side))


def merged(original: Merged, backend: CudaBackend) -> Producer:
    return _Merged(original, backend)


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
