"""Fills in the jobs of the GPU kernels that store pixels through an epilogue."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._cuda.kernel import DeviceKernel
from feedline._imaging.epilogue import gpu_kernels as pixels
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, put_extents
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import View


def have_pixel_types(*producers: Producer) -> bool:
    """Return whether the kernels can load and store these producers' elements."""
    return all(producer.dtype in pixels.TYPES for producer in producers)


def by_axis(values: np.ndarray, axes: Sequence[int], missing: int) -> np.ndarray:
    """Return the columns for the kernels' five axes. An axis of -1 is missing."""
    return np.where(np.array(axes) < 0, missing, values[:, axes])


def axes_around(ndim: int, rows: int, columns: int, channels: int) -> list[int]:
    others = [axis for axis in range(ndim) if axis not in (rows, columns, channels)]
    return [*[-1, -1, *others][-2:], rows, columns, channels]


def put_view(fields: np.ndarray, view: View, axes: Sequence[int]) -> None:
    put_extents(fields, view.memory)
    size = view.dtype.itemsize
    fields["start"], fields["type"] = view.start // size, pixels.TYPES.index(view.dtype)
    fields["strides"] = by_axis(view.strides, axes, 0) // size


def pixel_jobs(
    kernel: DeviceKernel,
    tasks: DeviceTasks,
    source: View | None,
    shape: np.ndarray,
    axes: Sequence[int],
    epilogue: Epilogue,
    target: View,
) -> np.ndarray:
    """Return the jobs of a kernel with a thread for each pixel, with their common fields set."""
    shape = by_axis(shape, axes, 1)
    threads = volumes_of(shape[:, : pixels.CHANNELS]) * (shape[:, pixels.CHANNELS] > 0)
    jobs = kernel.jobs(len(tasks), threads=threads, shape=shape)
    if source is not None:
        put_view(jobs["source"], source, axes)
    put_view(jobs["target"], target, axes)
    channels = shape[:, pixels.CHANNELS] + epilogue.added_channels(tasks)
    epilogue.describe(jobs["epilogue"], tasks, int(channels.max()))
    return jobs
