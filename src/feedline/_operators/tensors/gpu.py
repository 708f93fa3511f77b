"""The device forms of canvases, copies, one-hot vectors and changes of type."""

from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceBuffer
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._cuda.kernel import DeviceKernel
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._imaging.recipes.gpu import DeviceTasks
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View
from feedline._operators.context import Context, rendered
from feedline._operators.tensors import gpu_kernels as kernels
from feedline._operators.tensors.regions import Canvas


def begun(
    shapes: np.ndarray, dtype: np.dtype, layout: str, context: Context
) -> tuple[Batch, Tasks]:
    tasks = DeviceTasks(CudaBackend.of(context.backend), len(shapes))
    return tasks.submission.new_batch(shapes, dtype, layout), tasks


def run(tasks: DeviceTasks, context: Context) -> None:
    tasks.submission.send()


def copied(batch: Batch, context: Context) -> Batch | Declined:
    if not isinstance(batch.buffer, DeviceBuffer):
        return DECLINED
    flat = rendered(Recipe.of(batch.viewed(batch.volumes[:, None], "")), context)
    return flat.viewed(batch.shapes, batch.layout)


def add_marks(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    threads = target.memory.extents[:, 1] // target.dtype.itemsize
    tasks.launch_between(kernels.one_hot, threads, jobs, source, target)


def _mapped(
    kernel: DeviceKernel, batch: Batch, dtype: np.dtype, context: Context, **fields: Any
) -> Batch:
    canvas = Canvas(batch.shapes, dtype, batch.layout, context)
    tasks, source = DeviceTasks.of(canvas.tasks), canvas.view_of(batch)
    tasks.launch_between(kernel, batch.volumes, None, source, canvas.view, **fields)
    return canvas.finished().with_origins(batch.origins)


def without_fractions(batch: Batch, context: Context) -> Batch:
    if batch.dtype == np.float16:
        batch = _mapped(kernels.to_real, batch, FLOAT32, context)
    return _mapped(kernels.drop_fractions, batch, batch.dtype, context)


def converted_batch(batch: Batch, dtype: np.dtype, context: Context) -> Batch | Declined:
    if dtype == batch.dtype:
        return batch
    if np.uint64 in (dtype, batch.dtype):  # kernels hold every integer as an int64
        return DECLINED
    if np.float16 in (dtype, batch.dtype) and FLOAT32 not in (dtype, batch.dtype):
        batch = _mapped(kernels.to_real, batch, FLOAT32, context)
    if dtype.kind == "f":
        return _mapped(kernels.to_real, batch, dtype, context)
    kernel = kernels.round_to_integer if batch.dtype.kind == "f" else kernels.limit_integer
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return _mapped(kernel, batch, dtype, context, low=low, high=high)
