"""The device form of resampling: one launch lists the weights, and one applies them."""

import numpy as np

from feedline._core.data.buffers import address_of
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._imaging.copying import stages
from feedline._imaging.epilogue.gpu import axes_around, have_pixel_types, pixel_jobs
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, on_gpu, put_extents
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import View
from feedline._imaging.resampling import gpu_kernels as kernels
from feedline._imaging.resampling.filters import profiles
from feedline._imaging.resampling.resampled import Resampled


def _list_taps(tasks: DeviceTasks, sampling: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Add the stage that works out the weights, and return where they will be on each axis."""
    jobs = kernels.list_taps.jobs(2 * len(tasks), threads=counts.ravel(), axis=sampling.ravel())
    axis, taps = jobs["axis"], jobs["taps"]
    table, _ = profiles()
    axis["profile"] += (tasks.keep(table) - address_of(table)) * (axis["profile"] != 0)
    taps["support"] = axis["support"]
    put_extents(taps["firsts"], tasks.scratch(8 * jobs["threads"]))
    put_extents(taps["weights"], tasks.scratch(4 * jobs["threads"] * axis["support"]))
    tasks.submission.launch(kernels.list_taps, jobs)
    return taps.reshape(len(tasks), 2)


def add_resample(
    tasks: DeviceTasks,
    source: View,
    sampling: np.ndarray,
    axes: stages.ImageAxes,
    shape: np.ndarray,
    epilogue: Epilogue,
    target: View,
) -> None:
    around = axes_around(shape.shape[1], *axes)
    jobs = pixel_jobs(kernels.resample, tasks, source, shape, around, epilogue, target)
    jobs["taps"] = _list_taps(tasks, sampling, sampling["count"] * (jobs["threads"] > 0)[:, None])
    tasks.submission.launch(kernels.resample, jobs)


def resampled(original: Resampled, backend: CudaBackend) -> Producer | Declined:
    if not have_pixel_types(original, original.source):
        return DECLINED
    source, axes = on_gpu(original.source, backend), original.axes
    return Resampled(source, axes, original.shapes[:, axes], original.sampling, original.dtype)
