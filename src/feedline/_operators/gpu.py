"""What operators' device forms are built on: rendering a recipe, and running array code.

For array code, samples that differ in shape are padded into one dense array.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._cuda.backend import CudaBackend
from feedline._cuda.driver import Array
from feedline._cuda.extents import rows_of
from feedline._cuda.kernel import DeviceKernel
from feedline._cuda.submissions import address_on_gpu
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._imaging.recipes.gpu import DeviceTasks, is_on_gpu, render, view_of
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import View
from feedline._operators.context import Context
from feedline._runtime.launch import Memory


def rendered(recipe: Recipe, context: Context) -> Batch:
    return render(recipe, CudaBackend.of(context.backend))


def array_of(batch: Batch, shape: tuple[int, ...]) -> Array:
    return Array(address_on_gpu(batch), shape, batch.dtype)


def within(xp: Any, counts: Any, extent: int) -> Any:
    """Return a row for each sample, which says whether each place on an axis is not padding."""
    return xp.arange(extent) < counts[:, None]


class Arrays:
    """One submission of kernels and array code. Padding holds any values, and must be ignored."""

    def __init__(self, count: int, context: Context) -> None:
        self.tasks = DeviceTasks(CudaBackend.of(context.backend), count)
        self.submission = self.tasks.submission

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        array = Array(0, shape, dtype)
        return array._replace(address=self.submission.scratch(array.nbytes))

    def view_of(self, batch: Batch) -> View:
        return view_of(batch, self.tasks)

    def samples_of(self, dense: Array) -> View:
        shapes = np.tile(dense.shape[1:], (dense.shape[0], 1))
        return View.of_arrays(rows_of(dense), shapes, dense.dtype)

    def padded(self, batch: Batch, shapes: np.ndarray) -> Array:
        """Return the samples as one array, after giving them other shapes of the same volumes."""
        shape = len(batch), *np.maximum(shapes.max(axis=0), 1).tolist()
        if is_on_gpu(batch) and batch.is_packed and (shapes == shape[1:]).all():
            self.submission.hold(batch.buffer)
            return array_of(batch, shape)
        dense, source = self.empty(shape, batch.dtype), self.view_of(replace(batch, shapes=shapes))
        add_copy(self.tasks, source, shapes, self.samples_of(dense))
        return dense

    def made_by(
        self, kernel: DeviceKernel, source: Memory, shapes: np.ndarray, layout: str, **fields: Any
    ) -> Batch:
        """Send the work. Return the float32 batch that a kernel makes, an element a thread."""
        batch = self.submission.new_batch(shapes, FLOAT32, layout)
        self.tasks.launch(
            kernel, batch.volumes, source=source, target=self.view_of(batch).memory, **fields
        )
        self.submission.send()
        return batch

    def compute(self, function: Callable[..., None], *arrays: Array | np.ndarray) -> None:
        upload = self.submission.upload
        self.submission.compute(
            function, *(a if isinstance(a, Array) else upload(a) for a in arrays)
        )

    def batch_of(self, dense: Array, kept: np.ndarray, shapes: np.ndarray, layout: str) -> Batch:
        """Send the work. Return the corner that is `kept` of each sample, as one of `shapes`."""
        batch = self.submission.new_batch(kept, dense.dtype, "")
        add_copy(self.tasks, self.samples_of(dense), kept, self.view_of(batch))
        self.submission.send()
        return replace(batch, shapes=shapes, layout=layout)

    def fetched(self, dense: Array) -> np.ndarray:
        """Send the work, and wait for a small result."""
        values, _loan = self.submission.read_back(dense)
        self.submission.send().wait()
        return values.reshape(dense.shape).copy()
