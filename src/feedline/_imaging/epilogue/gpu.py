"""Fills in the jobs of the GPU kernels that store pixels through an epilogue."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._cuda.kernel import DeviceKernel
from feedline._imaging.epilogue import gpu_kernels as pixels
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, put_extents
from feedline._imaging.recipes.views import View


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
