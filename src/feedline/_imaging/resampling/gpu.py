"""The device form of resampling: one launch lists the weights, and one applies them."""

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import starts_of
from feedline._core.data.buffers import address_of
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._imaging.copying import stages
from feedline._imaging.epilogue.gpu import axes_around, have_pixel_types, pixel_jobs
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, on_gpu, put_extents
from feedline._imaging.recipes.producers import Producer, StandIn
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.resampling import gpu_kernels as kernels
from feedline._imaging.resampling.filters import profiles
from feedline._imaging.resampling.resampled import Resampled
from feedline._imaging.resampling.resized_bytes import ResizedBytes
from feedline._runtime.launch import run_kernel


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


def _upload_whole_taps(tasks: DeviceTasks, axes: np.ndarray, taps: np.ndarray) -> None:
    """Work out the weights of each task's two axes on the CPU, and say in `taps` where they go."""
    jobs = kernels.list_whole_taps.jobs(axes.size, axis=axes.ravel())
    rooms, counts = jobs["axis"]["room"], jobs["axis"]["count"]
    sizes = round_up(8 * rooms + 4 * counts * (1 + rooms), 8)  # as `whole_taps.taps_size`
    staged, address = tasks.submission.stage(int(sizes.sum()))
    on_host = np.column_stack([address_of(staged) + starts_of(sizes), sizes])
    run_kernel(tasks.backend.threads, kernels.list_whole_taps.address(), jobs, sizes, on_host)
    taps["table"]["address"] = (address + starts_of(sizes)).reshape(axes.shape)
    taps["table"]["size"] = sizes.reshape(axes.shape)
    for name in ("count", "room", "source_count"):
        taps[name] = axes[name]
    for name in ("support", "bits"):
        taps[name] = jobs[name].reshape(axes.shape)


class _ResizedBytes(StandIn):
    def __init__(self, original: ResizedBytes, source: Producer) -> None:
        super().__init__(original)
        self._original, self._source = original, source

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        tasks, kernel = DeviceTasks.of(tasks), kernels.resize_whole_bytes
        planned, needed, _ = self._original.planned(tasks, box)
        source, axes = self._source.read(tasks, needed), axes_around(3, 0, 1, 2)
        jobs = pixel_jobs(kernel, tasks, source, box.shape, axes, epilogue, target)
        jobs["rows_first"] = planned["rows_first"] != 0
        _upload_whole_taps(
            tasks, np.column_stack([planned["rows"], planned["columns"]]), jobs["taps"]
        )
        tasks.submission.launch(kernel, jobs)


def resized_bytes(original: ResizedBytes, backend: CudaBackend) -> Producer | Declined:
    if original.dtype != np.uint8:
        return DECLINED
    return _ResizedBytes(original, on_gpu(original.source, backend))
