"""The device forms of convolution, rank filters and demosaicing."""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda import extents
from feedline._cuda.backend import CudaBackend
from feedline._imaging.epilogue import gpu_kernels as pixels
from feedline._imaging.epilogue.gpu import have_pixel_types, pixel_jobs
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue
from feedline._imaging.filters import gpu_kernels as kernels
from feedline._imaging.filters import gpu_windows as windows
from feedline._imaging.filters.neighbourhoods import Convolved, part_inside
from feedline._imaging.recipes.gpu import DeviceTasks, on_gpu, put_extents
from feedline._imaging.recipes.producers import Compact, Producer, StandIn
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory

_IN_ORDER = range(5)


def put_surroundings(
    around: np.ndarray, tasks: DeviceTasks, sizes: np.ndarray, held: Box, fills: np.ndarray
) -> None:
    """`fills` has a row for each task, with a value for each channel and two more."""
    around["size"], around["first"], around["count"] = sizes, *held
    put_extents(around["fill"], rows_of(tasks, fills))


def rows_of(tasks: DeviceTasks, values: np.ndarray) -> Memory:
    return extents.rows_of(tasks.submission.upload(values.astype(FLOAT32)))


class _Convolved(StandIn, Compact):
    def __init__(self, original: Convolved, source: Producer) -> None:
        super().__init__(original)
        self._filter, self._source = original, source

    def _merged(self, values: np.ndarray, missing: int) -> np.ndarray:
        """Return five columns. In a compact array, the axes around the filter's count as one."""
        first, end = self._filter.axes[0], self._filter.axes[-1] + 1
        merged = np.full((len(values), 5), missing)
        merged[:, pixels.CHANNELS - len(self._filter.axes) : pixels.CHANNELS] = values[:, first:end]
        if missing:
            merged[:, pixels.OUTER] = volumes_of(values[:, :first])
            merged[:, pixels.CHANNELS] = volumes_of(values[:, end:])
        return merged

    def _as_merged(self, view: View, shape: np.ndarray) -> View:
        return View.of_arrays(view.memory, shape, view.dtype)._replace(start=view.start)

    def _blend_columns(self, tasks: DeviceTasks, box: Box) -> View:
        needed, terms, rule = (
            self._filter.windows_of(tasks.samples, box),
            self._filter.terms,
            self._filter.border.rule,
        )
        inside = part_inside(needed, self._source.shapes, rule)
        held = Box(self._merged(inside.start, 0), self._merged(inside.shape, 1))
        source = self._as_merged(self._source.read_compact(tasks, inside), held.shape)
        shape = self._merged(needed.shape, 1)
        shape[:, pixels.OUTER] *= terms.columns.shape[1]
        shape[:, pixels.ROWS] -= (terms.column_heights - 1) * shape.all(axis=1)
        target, kernel = View.in_scratch(tasks, shape, FLOAT32), kernels.blend_columns
        jobs = pixel_jobs(kernel, tasks, source, shape, _IN_ORDER, Epilogue(), target)
        jobs["corner"], jobs["height"] = self._merged(needed.start, 0), terms.column_heights
        jobs["terms"], jobs["room"] = terms.columns.shape[1:]
        put_extents(jobs["weights"], rows_of(tasks, terms.columns))
        fills = np.zeros((len(tasks), shape[:, pixels.CHANNELS].max() + 2), FLOAT32)
        if self._filter.border.fill is not None:
            fills[:] = self._filter.border.fill.reshape(-1, 1)
        put_surroundings(jobs["around"], tasks, self._merged(self._source.shapes, 1), held, fills)
        jobs["around"]["border"] = rule
        tasks.submission.launch(kernel, jobs)
        return target

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        tasks = DeviceTasks.of(tasks)
        source, shape = self._blend_columns(tasks, box), self._merged(box.shape, 1)
        target, kernel = self._as_merged(target, shape), kernels.blend_grids
        rounding, grids = Epilogue((self._filter.rounding,)), self._filter.terms.grids
        jobs = pixel_jobs(kernel, tasks, source, shape, _IN_ORDER, rounding, target)
        jobs["terms"], jobs["room"] = grids.shape[1], grids.shape[2:]
        jobs["grid"] = self._filter.terms.grid_shapes
        put_extents(jobs["weights"], rows_of(tasks, grids))
        tasks.submission.launch(kernel, jobs)


def convolved(original: Convolved, backend: CudaBackend) -> Producer | Declined:
    if not have_pixel_types(original, original.source):
        return DECLINED
    return _Convolved(original, on_gpu(original.source, backend))


def add_surround(
    tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View, work: int
) -> None:
    size = source.dtype.itemsize
    source, target = (view._replace(dtype=np.dtype(f"i{size}")) for view in (source, target))
    tasks.launch_between(
        windows.surround, target.memory.extents[:, 1] // size, jobs, source, target
    )


def add_ranks(tasks: DeviceTasks, jobs: np.ndarray, source: Memory, target: View) -> None:
    threads = jobs["planes"] * jobs["height"] * jobs["width"] * jobs["channels"]
    tasks.launch_between(windows.pick_rank, threads, jobs, target._replace(memory=source), target)


def add_demosaic(tasks: DeviceTasks, jobs: np.ndarray, source: View, target: View) -> None:
    tasks.launch_between(windows.demosaic, jobs["height"] * jobs["width"], jobs, source, target)
