"""The GPU's forms of the stages that move pixels. Each is one launch for the whole batch."""

from collections.abc import Sequence

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.device import DeviceBuffer
from feedline._cuda.gpu import Submission
from feedline._cuda.kernels import pixels, region, resample
from feedline._cuda.kernels.base import DeviceKernel
from feedline._imaging.copying import stages
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.views import Tasks, View
from feedline._imaging.resampling.filters import profiles
from feedline._runtime.launch import Memory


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


def by_role(values: np.ndarray, roles: Sequence[int], missing: int) -> np.ndarray:
    """Return the columns for the kernels' five axes. A role of -1 has no axis."""
    return np.where(np.array(roles) < 0, missing, values[:, roles])


def roles_around(ndim: int, rows: int, columns: int, channels: int) -> list[int]:
    others = [axis for axis in range(ndim) if axis not in (rows, columns, channels)]
    return [*[-1, -1, *others][-2:], rows, columns, channels]


def put_view(fields: np.ndarray, view: View, roles: Sequence[int]) -> None:
    put_extents(fields, view.memory)
    size = view.dtype.itemsize
    fields["start"], fields["type"] = view.start // size, pixels.TYPES.index(view.dtype)
    fields["strides"] = by_role(view.strides, roles, 0) // size


def pixel_jobs(
    kernel: DeviceKernel,
    tasks: DeviceTasks,
    source: View | None,
    shape: np.ndarray,
    roles: Sequence[int],
    epilogue: Epilogue,
    target: View,
) -> np.ndarray:
    """Return the jobs of a kernel with a thread for each pixel, with their common fields set."""
    shape = by_role(shape, roles, 1)
    threads = volumes_of(shape[:, : pixels.CHANNELS]) * (shape[:, pixels.CHANNELS] > 0)
    jobs = kernel.jobs(len(tasks), threads=threads, shape=shape)
    if source is not None:
        put_view(jobs["source"], source, roles)
    put_view(jobs["target"], target, roles)
    channels = shape[:, pixels.CHANNELS] + epilogue.added_channels(tasks)
    epilogue.describe(jobs["epilogue"], tasks, int(channels.max()))
    return jobs


@stages.add_copy.register
def _add_copy(tasks: DeviceTasks, source: View, shape: np.ndarray, target: View) -> None:
    box = stages.copy_jobs(source, shape, target)
    jobs = region.copy_region.jobs(len(tasks), threads=volumes_of(shape), box=box)
    put_extents(jobs["source"], source.memory)
    put_extents(jobs["target"], target.memory)
    tasks.submission.launch(region.copy_region, jobs)


@stages.add_transfer.register
def _add_transfer(
    tasks: DeviceTasks,
    source: View,
    shape: np.ndarray,
    layout: str,
    epilogue: Epilogue,
    target: View,
) -> None:
    if not epilogue and source.dtype == target.dtype:
        stages.add_copy(tasks, source, shape, target)
        return
    roles = roles_around(len(layout), layout.index("H"), layout.index("W"), layout.find("C"))
    jobs = pixel_jobs(pixels.transfer, tasks, source, shape, roles, epilogue, target)
    tasks.submission.launch(pixels.transfer, jobs)


def _list_taps(tasks: DeviceTasks, sampling: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Add the stage that works out the weights, and return where they will be on each axis."""
    jobs = resample.list_taps.jobs(2 * len(tasks), threads=counts.ravel(), axis=sampling.ravel())
    axis, taps = jobs["axis"], jobs["taps"]
    table, _ = profiles()
    axis["profile"] += (tasks.keep(table) - address_of(table)) * (axis["profile"] != 0)
    taps["support"] = axis["support"]
    put_extents(taps["firsts"], tasks.scratch(8 * jobs["threads"]))
    put_extents(taps["weights"], tasks.scratch(4 * jobs["threads"] * axis["support"]))
    tasks.submission.launch(resample.list_taps, jobs)
    return taps.reshape(len(tasks), 2)


@stages.add_resample.register
def _add_resample(
    tasks: DeviceTasks,
    source: View,
    sampling: np.ndarray,
    roles: stages.Roles,
    shape: np.ndarray,
    epilogue: Epilogue,
    target: View,
) -> None:
    around = roles_around(shape.shape[1], *roles)
    jobs = pixel_jobs(resample.resample, tasks, source, shape, around, epilogue, target)
    jobs["taps"] = _list_taps(tasks, sampling, sampling["count"] * (jobs["threads"] > 0)[:, None])
    tasks.submission.launch(resample.resample, jobs)
