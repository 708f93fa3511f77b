"""Adds the stages that copy and fill boxes, and describes boxes to the kernels that take rows."""

import functools
from typing import Any

import numpy as np

from feedline._compiler.language import CHECK_BOUNDS
from feedline._core.data.batch import volumes_of
from feedline._core.data.buffers import OVERREAD
from feedline._core.data.tables import largest
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying import region
from feedline._imaging.copying import strips as rows
from feedline._imaging.copying.box_strides import BoxTables
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.chain import SCRATCH
from feedline._runtime.launch import Memory

ImageAxes = tuple[int, int, int]
"""The axes of the rows, the columns and the channels. The last is -1 if there are none."""

_SMALL_SAMPLE, _STREAMED_SAMPLE = 1 << 15, 1 << 16  # bytes
_SLACK = np.array([0, OVERREAD])


def copy_jobs(source: View, shape: np.ndarray, target: View) -> np.ndarray:
    axes = shape.shape[1]
    if axes > region.MAX_AXES:
        raise PipelineError(f"samples may have {region.MAX_AXES} axes at most; got {axes}.")
    tables = [shape, source.strides, target.strides]
    steps = list(map(abs, target.strides[0].tolist()))
    if steps != sorted(steps, reverse=True):  # write in memory order
        order = sorted(range(axes), key=steps.__getitem__, reverse=True)
        tables = [table.take(order, axis=1) for table in tables]
    jobs = region.copy_region.jobs(
        len(shape),
        axes=axes,
        item_size=target.dtype.itemsize,
        source_start=source.start,
        target_start=target.start,
    )
    for name, table in zip(("shape", "source_strides", "target_strides"), tables, strict=True):
        jobs[name][:, :axes] = table
    return jobs


@device_form(".gpu.add_copy")
def add_copy(tasks: Tasks, source: View, shape: np.ndarray, target: View) -> None:
    jobs = copy_jobs(source, shape, target)
    tasks.add(region.copy_region.address(), jobs, source.memory, target.memory)


def add_border(
    tasks: Tasks, pixels: np.ndarray, channel_axis: int, shape: np.ndarray, inner: Box, target: View
) -> None:
    """Fill what lies outside `inner` with each task's row of `pixels`.

    It may fill `inner` too, so write that afterwards.
    """
    source = View.of_pixels(tasks, pixels, shape.shape[1], channel_axis)
    if largest(volumes_of(shape)) * pixels.itemsize <= _SMALL_SAMPLE:
        add_copy(tasks, source, shape, target)  # one stage costs less than the strips that it saves
        return
    start, shape = np.zeros_like(shape), shape.copy()
    for axis in range(shape.shape[1]):
        end = inner.start[:, axis] + inner.shape[:, axis]
        for first, count in ((0, inner.start[:, axis]), (end, shape[:, axis] - end)):
            if count.any():
                start[:, axis], shape[:, axis] = first, count
                add_copy(tasks, source, shape, target.moved(start))
        start[:, axis], shape[:, axis] = inner.start[:, axis], inner.shape[:, axis]


def readable(view: View) -> Memory:
    """Return a view's memory, with the slack after it that vector loads may read."""
    if not CHECK_BOUNDS:  # nothing else looks at a source's size
        return view.memory
    return Memory(view.memory.extents + _SLACK, view.memory.base)


def row_kernels(source: np.dtype, target: np.dtype, streams: bool = False) -> dict[str, int]:
    """Return the job fields that say how to load and store rows of these types."""
    loaded = np.dtype(np.uint8) if source.kind == "b" else source
    return {
        "blend_rows": rows.blend_rows.address(loaded, FLOAT32),
        "store_rows": (rows.stream_rows if streams else rows.store_rows).address(FLOAT32, target),
    }


@functools.cache
def _shared_fields(
    ndim: int, axes: ImageAxes, source: np.dtype, target: np.dtype, streams: bool
) -> tuple[Any, ...]:
    """Return the fields of BOXES."""
    inner, outer, *_ = [axis for axis in reversed(range(ndim)) if axis not in axes] + [-1, -1]
    kernels = row_kernels(source, target, streams).values()
    return ndim, *axes, inner, outer, source.itemsize, target.itemsize, *kernels


def box_tables(
    tasks: Tasks, source: View, axes: ImageAxes, shape: np.ndarray, epilogue: Epilogue, target: View
) -> tuple[tuple[Any, ...], BoxTables]:
    """Return what `describe_box` takes: the shared fields, and the tables."""
    tables = BoxTables(
        added_channels=epilogue.added_channels(tasks),
        source_starts=source.start,
        target_starts=target.start,
        shapes=shape,
        source_strides=source.strides,
        target_strides=target.strides,
    )
    extents, base = target.memory
    streams = base != SCRATCH and largest(extents[:, 1]) >= _STREAMED_SAMPLE
    return _shared_fields(shape.shape[1], axes, source.dtype, target.dtype, streams), tables
