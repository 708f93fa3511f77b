"""Turns a recipe's tree of producers into one that works on the GPU.

Each GPU producer is its CPU class, with the same windows and weights, and another last stage.
"""

import functools
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.convert import saturate
from feedline._cuda.kernels import neighbours, pixels
from feedline._cuda.stages import DeviceTasks, by_role, is_on_gpu, pixel_jobs, put_extents
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue, Operation
from feedline._imaging.filters import surround
from feedline._imaging.filters.neighbourhoods import Convolved, part_inside
from feedline._imaging.recipes.producers import Producer, Resampled, Stored
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.warps import kernel as warp
from feedline._imaging.warps.locators import Affine, Perspective
from feedline._imaging.warps.warped import Warped
from feedline._runtime.launch import Memory
from feedline._runtime.threads import ThreadPool

Twin = TypeVar("Twin")

_BORDERS = {
    warp.CONSTANT: surround.CONSTANT,
    warp.REPLICATE: surround.CLAMP,
    warp.REFLECT: surround.REFLECT_1001,
    warp.REFLECT_101: surround.REFLECT_101,
    warp.WRAP: surround.WRAP,
}
_IN_ORDER = range(5)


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


def _put_surroundings(
    around: np.ndarray, tasks: DeviceTasks, sizes: np.ndarray, held: Box, fills: np.ndarray
) -> None:
    """`fills` has a row for each task, with a value for each channel and two more."""
    around["size"], around["first"], around["count"] = sizes, *held
    put_extents(around["fill"], _rows_of(tasks, fills))


def _rows_of(tasks: DeviceTasks, values: np.ndarray) -> Memory:
    size = FLOAT32.itemsize * values[0].size
    starts = tasks.keep(values.astype(FLOAT32)) + size * tasks.samples
    return Memory(np.column_stack([starts, np.full_like(starts, size)]))


class _Warped(Warped):
    def write(self, tasks: Any, box: Box, epilogue: Epilogue, target: View) -> None:
        needed, (taps, border, fill) = self._source_box(tasks.samples, box), self._interpolation
        source, roles = self._source.read(tasks, needed), [*map(self.layout.find, "FDHWC")]
        epilogue = epilogue._replace(operations=(Operation(self.dtype), *epilogue.operations))
        jobs = pixel_jobs(neighbours.warp, tasks, source, box.shape, roles, epilogue, target)
        jobs["corner"], jobs["divides"] = by_role(box.start, roles, 0), self._divides
        jobs["taps"], jobs["depth_taps"] = taps, taps if "D" in self.layout else 1
        matrices = self._locator.parameters.reshape(len(tasks), -1)
        jobs["matrix"][:, : matrices.shape[1]] = matrices
        most = int(jobs["shape"][:, pixels.CHANNELS].max())
        fills = np.zeros((len(tasks), most + 2), FLOAT32)
        fills[:, :most] = saturate(fill, self.dtype if taps == 1 else source.dtype)
        held = Box(by_role(needed.start, roles, 0), by_role(needed.shape, roles, 1))
        sizes = by_role(self._source.shapes, roles, 1)
        _put_surroundings(jobs["around"], tasks, sizes, held, fills)
        jobs["around"]["border"] = _BORDERS[border]
        tasks.submission.launch(neighbours.warp, jobs)

    @property
    def _divides(self) -> bool:
        return isinstance(self._locator, Perspective)


class _Convolved(Convolved):
    def _merged(self, values: np.ndarray, missing: int) -> np.ndarray:
        """Return five columns. In a compact array, the axes around the filter's count as one."""
        first, end = self._axes[0], self._axes[-1] + 1
        merged = np.full((len(values), 5), missing)
        merged[:, pixels.CHANNELS - len(self._axes) : pixels.CHANNELS] = values[:, first:end]
        if missing:
            merged[:, pixels.OUTER] = volumes_of(values[:, :first])
            merged[:, pixels.CHANNELS] = volumes_of(values[:, end:])
        return merged

    def _as_merged(self, view: View, shape: np.ndarray) -> View:
        return View.of_arrays(view.memory, shape, view.dtype)._replace(start=view.start)

    def _blend_columns(self, tasks: DeviceTasks, box: Box) -> View:
        needed, terms, rule = self._windows_of(tasks.samples, box), self._terms, self._border.rule
        inside = part_inside(needed, self._source.shapes, rule)
        held = Box(self._merged(inside.start, 0), self._merged(inside.shape, 1))
        source = self._as_merged(self._source.read_compact(tasks, inside), held.shape)
        shape = self._merged(needed.shape, 1)
        shape[:, pixels.OUTER] *= terms.columns.shape[1]
        shape[:, pixels.ROWS] -= (terms.column_heights - 1) * shape.all(axis=1)
        target, kernel = View.in_scratch(tasks, shape, FLOAT32), neighbours.blend_columns
        jobs = pixel_jobs(kernel, tasks, source, shape, _IN_ORDER, Epilogue(), target)
        jobs["corner"], jobs["height"] = self._merged(needed.start, 0), terms.column_heights
        jobs["terms"], jobs["room"] = terms.columns.shape[1:]
        put_extents(jobs["weights"], _rows_of(tasks, terms.columns))
        fills = np.zeros((len(tasks), shape[:, pixels.CHANNELS].max() + 2), FLOAT32)
        if self._border.fill is not None:
            fills[:] = self._border.fill.reshape(-1, 1)
        _put_surroundings(jobs["around"], tasks, self._merged(self._source.shapes, 1), held, fills)
        jobs["around"]["border"] = rule
        tasks.submission.launch(kernel, jobs)
        return target

    def make(self, tasks: Any, box: Box, target: View) -> None:
        source, shape = self._blend_columns(tasks, box), self._merged(box.shape, 1)
        target, kernel = self._as_merged(target, shape), neighbours.blend_grids
        rounding, grids = Epilogue((self._rounding,)), self._terms.grids
        jobs = pixel_jobs(kernel, tasks, source, shape, _IN_ORDER, rounding, target)
        jobs["terms"], jobs["room"] = grids.shape[1], grids.shape[2:]
        jobs["grid"] = self._terms.grid_shapes
        put_extents(jobs["weights"], _rows_of(tasks, grids))
        tasks.submission.launch(kernel, jobs)


_KINDS: dict[type, Any] = {Resampled: Resampled, Warped: _Warped, Convolved: _Convolved}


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


@on_gpu.register(Resampled)
@on_gpu.register(Warped)
@on_gpu.register(Convolved)
def _filter(producer: Any, back_end: Any) -> Producer:
    kind = _KINDS.get(type(producer))
    has_types = producer.dtype in pixels.TYPES and producer._source.dtype in pixels.TYPES
    if not (kind and has_types) or (kind is _Warped and not isinstance(producer._locator, Affine)):
        return OnHost(producer, back_end.threads)
    return recast(producer, kind, _source=on_gpu(producer._source, back_end))
