"""Builds batches from boxes of other batches, of any rank and element type."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.convert import saturate
from feedline._core.data.tables import any_of, largest
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying.region import copy_region
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.recipes import producers
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, VOLUME_LAYOUTS, Recipe
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.context import Context
from feedline._runtime.launch import Memory, run_kernel

SMALL = 1 << 15
"""Elements in a batch, below which a few NumPy calls take less time than starting a kernel."""

PART = 1 << 19
"""Bytes that stay in cache between NumPy's passes, and repay a thread for taking the GIL."""


def in_parts(
    function: Callable[..., object], arrays: Sequence[Any], context: Context, one_pass: bool = False
) -> None:
    """Call an element-wise function on matching parts of flat arrays, on all threads.

    The last array sets the length. Scalars among the others are passed on as they are.
    """
    step = PART // max(arrays[0].itemsize, arrays[-1].itemsize)
    if len(arrays[-1]) <= 2 * step:
        function(*arrays)
        return
    if one_pass:  # nothing is gained by staying in cache, and each call must take the GIL again
        step = max(step, -(-len(arrays[-1]) // context.threads.size))
    context.threads.map(
        lambda start: function(*(a[start : start + step] if a.ndim else a for a in arrays)),
        range(0, len(arrays[-1]), step),
    )


@functools.cache
def _integer_range(dtype: np.dtype) -> tuple[int, int]:
    return min(np.iinfo(dtype).min, -1), min(np.iinfo(dtype).max, 2**63 - 1)


def as_fill(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert fill values. Integers drop fractions and must fit, but -1 sets every bit."""
    if dtype.kind not in "iu" or not values.size:
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    least, most = _integer_range(dtype)
    low, high = values.item(values.argmin()), values.item(values.argmax())
    if least - 1 < low and high < most:
        return values.astype(np.int64).astype(dtype)
    # Arguments are float32, in which the largest integer may have become one more.
    for value in low, high:
        if not (least - 1 < value < most + 1 or value == float(np.float32(most))):
            raise PipelineError(f"the fill value {value:g} does not fit in {dtype}.")
    return np.where(np.trunc(values) == -1, ~dtype.type(0), saturate(np.trunc(values), dtype))


def view_of(batch: Batch) -> View:
    return View.of_arrays(Memory(batch.extents), batch.shapes, batch.dtype)


@device_form(".gpu.begun")
def _begun(
    shapes: np.ndarray, dtype: np.dtype, layout: str, context: Context
) -> tuple[Batch, Tasks]:
    batch = context.empty(shapes, dtype, layout)
    return batch, Tasks(batch.extents[:, 1] // 8)


@device_form(".gpu.run")
def _run(tasks: Tasks, context: Context) -> None:
    tasks.run(context.threads)


class Canvas:
    """A new batch that boxes are copied to, later ones over earlier ones, on either device."""

    def __init__(self, shapes: np.ndarray, dtype: np.dtype, layout: str, context: Context) -> None:
        self._batch, self.tasks = _begun(shapes, dtype, layout, context)
        self._context, self.view = context, self.view_of(self._batch)

    def view_of(self, batch: Batch) -> View:
        """Return a batch as a source for `paste`."""
        return producers.view_of(batch, self.tasks)

    def paste(self, source: View, box: Box | None = None) -> "Canvas":
        """Copy to a box, or to everything. The source must live until `finished` is called."""
        if box is None:
            add_copy(self.tasks, source, self._batch.shapes, self.view)
        else:
            add_copy(self.tasks, source, box.shape, self.view.moved(box.start))
        return self

    def filler(self, values: np.ndarray, channel_axis: int) -> View:
        """Return a source that repeats a row for each sample: one value, or one per channel."""
        shapes, dtype = self._batch.shapes, self._batch.dtype
        count = values.shape[1]
        if count != 1 and (channel_axis < 0 or (shapes[:, channel_axis] != count).any()):
            raise PipelineError(
                f"{count} fill values need an axis C of that extent; got the layout "
                f"{self._batch.layout!r} and shapes such as {shapes[0].tolist()}."
            )
        rows = np.empty((len(shapes), count), dtype)
        rows[:] = as_fill(values, dtype)
        return View.of_pixels(self.tasks, rows, shapes.shape[1], -1 if count == 1 else channel_axis)

    def finished(self) -> Batch:
        _run(self.tasks, self._context)
        return self._batch


def gathered(source: View, shapes: np.ndarray, layout: str, context: Context) -> Batch:
    return Canvas(shapes, source.dtype, layout, context).paste(source).finished()


@device_form(".gpu.copied")
def copied(batch: Batch, context: Context) -> Batch:
    """Return a copy whose samples lie end to end, made on all threads if it is large."""
    if batch.volumes.sum() < SMALL:
        return batch.copy()
    copy, sizes = context.empty(batch.shapes, batch.dtype, batch.layout), batch.extents[:, 1]
    jobs, address = copy_region.jobs(len(batch), item_size=sizes), copy_region.address()
    run_kernel(context.threads, address, jobs, sizes // 16, batch.extents, copy.extents)
    copy.origins, copy.is_text = batch.origins, batch.is_text
    return copy


def packed(batch: Batch, context: Context) -> Batch:
    return batch if batch.is_packed else copied(batch, context)


def broadcast(batch: Batch, shapes: np.ndarray, layout: str, context: Context) -> Batch:
    """Repeat each sample to fill a shape, by NumPy's rules. It is for values on the host."""
    extra = shapes.shape[1] - batch.ndim
    wrong = np.ones(len(batch), bool)
    if extra >= 0:
        wrong = ((batch.shapes != shapes[:, extra:]) & (batch.shapes != 1)).any(axis=1)
    if wrong.any():
        own, wanted = (table[wrong.argmax()].tolist() for table in (batch.shapes, shapes))
        raise PipelineError(f"the shape {own} does not broadcast to {wanted}.")
    canvas = Canvas(shapes, batch.dtype, layout, replace(context, backend=None))
    view, strides = canvas.view_of(batch), np.zeros_like(shapes)
    strides[:, extra:] = view.strides * (batch.shapes != 1)
    return canvas.paste(view._replace(strides=strides)).finished()


def transposed(batch: Batch, order: Sequence[int], layout: str, context: Context) -> Batch:
    if list(order) == sorted(order):
        return replace(batch, layout=layout)
    canvas = Canvas(batch.shapes[:, order], batch.dtype, layout, context)
    return canvas.paste(canvas.view_of(batch).transposed(order)).finished()


def is_image(input: Recipe) -> bool:
    """Return whether steps on its axes, other than the channels', can fold into a recipe."""
    return input.layout in IMAGE_LAYOUTS or input.layout in VOLUME_LAYOUTS


def is_worth_folding(input: Recipe) -> bool:
    """Return whether per-pixel work can fold into a recipe, and NumPy would not be quicker."""
    if not input.takes_operations:
        return False
    return (stored := input.stored_batch) is None or bool(stored.volumes.sum() >= SMALL)


def _is_unmade_signal(input: Recipe, context: Context) -> bool:
    """Return whether the CPU has yet to make samples that are known to have no channels."""
    is_named = bool(input.layout) or input.shapes.shape[1] == 1
    is_unmade = input.stored_batch is None and not context.backend
    return is_unmade and is_named and not set(input.layout) & set("CF")


def _spares_frames(input: Recipe, box: Box, axis: int, context: Context) -> bool:
    """Return whether a box keeps some frames of sequences that the CPU has yet to make."""
    if input.layout[axis] != "F" or input.stored_batch is not None or context.backend:
        return False
    first, count = box.start[:, axis], box.shape[:, axis]
    return bool(((first >= 0) & (count > 0) & (first + count <= input.shapes[:, axis])).all())


def windowed(input: Recipe, box: Box, fill: np.ndarray | None, context: Context) -> Recipe | Batch:
    """Keep a box. It may stick out if given `fill`: rows of one value, or of one per channel."""
    changed = ((box.start != 0) | (box.shape != input.shapes)).any(axis=0)
    axes = np.flatnonzero(changed).tolist()
    if not axes:  # whether the result is text must not depend on the data
        stored = input.stored_batch
        return stored.as_text(False) if stored is not None and stored.is_text else input
    if is_image(input) and all(
        input.layout[axis] in "DHW" or _spares_frames(input, box, axis, context) for axis in axes
    ):
        if fill is not None:
            fill = as_fill(per_channel("fill_values", fill, input.channels), input.dtype)
        return input.cropped(axes, box.start[:, axes], box.shape[:, axes], fill)
    if _is_unmade_signal(input, context) and (fill is None or fill.shape[1] == 1):
        fill = None if fill is None else as_fill(fill, input.dtype)
        return input.cropped(axes, box.start[:, axes], box.shape[:, axes], fill)
    if input.makes_any_box:
        first, last = np.clip([box.start, box.start + box.shape], 0, input.shapes)
        input = input.cropped(axes, first[:, axes], (last - first)[:, axes])
        if not any_of(input.shapes != box.shape):
            return input
        box = Box(box.start - first, box.shape)
    batch = context.stored(input) if input.stored_batch is None else input.stored_batch
    return _window_of(batch, box, axes, fill, context)


def _window_of(
    batch: Batch, box: Box, axes: list[int], fill: np.ndarray | None, context: Context
) -> Batch:
    channel_axis = batch.layout.find("C") if batch.layout else box.shape.shape[1] - 1
    first, last = np.maximum(box.start, 0), np.minimum(box.start + box.shape, batch.shapes)
    inside = np.maximum(last - first, 0)
    sticks_out = fill is not None and (inside != box.shape).any()
    corner = first * (inside > 0)
    if axes == [0] and not sticks_out:
        offsets = batch.offsets + corner[:, 0] * volumes_of(box.shape[:, 1:]) * batch.dtype.itemsize
        return replace(batch, offsets=offsets, shapes=box.shape, is_packed=False)
    canvas = Canvas(box.shape, batch.dtype, batch.layout, context)
    if fill is not None and sticks_out:
        canvas.paste(canvas.filler(fill, channel_axis))
    source = canvas.view_of(batch).moved(corner)
    return canvas.paste(source, Box(first - box.start, inside)).finished()


def per_channel(name: str, values: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """Return rows of `values` with a column for each channel."""
    if values.shape[1] != 1 and any_of(channels != values.shape[1]):
        count = channels[channels != values.shape[1]][0]
        raise PipelineError(
            f"`{name}` has {values.shape[1]} values, for an image with {count} channels."
        )
    if len(values) != len(channels):
        values = values.repeat(len(channels), axis=0)
    return values.repeat(largest(channels), axis=1) if values.shape[1] == 1 else values
