"""The GPU's twins of what arithmetic, reductions and changes of shape or type are built on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._cuda.arrays import Arrays, array_of, within
from feedline._cuda.driver import Array
from feedline._cuda.stages import is_on_gpu
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES, Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.arithmetic import operators as arithmetic
from feedline._operators.context import Context, twin_of
from feedline._operators.statistics import kernels as kinds
from feedline._operators.statistics.groups import Groups
from feedline._operators.tensors import cast, regions

UFUNCS = {
    name: function.compute.__name__
    for name, function in arithmetic.FUNCTIONS.items()
    if isinstance(function.compute, np.ufunc) and name not in ("<<", ">>")
}
"""The functions that mean the same in CuPy. CUDA leaves long shifts undefined."""

_NEARLY_HALF = np.nextafter(np.float32(0.5), np.float32(0))


def _unnamed(batch: Batch) -> Recipe:
    return Recipe.of(replace(batch, layout=""))


@twin_of(regions.windowed)
def _windowed(input: Recipe, box: Box, fill: np.ndarray | None, context: Context) -> Batch | None:
    axes = np.flatnonzero(((box.start != 0) | (box.shape != input.shapes)).any(axis=0)).tolist()
    folds = regions.is_image(input) and all(input.layout[axis] in "DHW" for axis in axes)
    if folds or not axes or (fill is not None and fill.shape[1] != 1):
        return None
    fill = None if fill is None else regions.as_fill(fill, input.dtype)
    shapes = regions.require_countable(box.shape)
    window = _unnamed(context.render(input)).cropped(
        axes, box.start[:, axes], shapes[:, axes], fill
    )
    return replace(context.render(window), layout=input.layout)


@twin_of(regions.transposed)
def _transposed(batch: Batch, order: Sequence[int], layout: str, context: Context) -> Batch:
    return replace(context.render(_unnamed(batch).transposed(order)), layout=layout)


@twin_of(cast.converted_batch)
def _converted(batch: Batch, dtype: np.dtype, context: Context) -> Batch | None:
    if dtype == batch.dtype or not {dtype, batch.dtype} <= NARROW_TYPES:
        return None
    shapes = np.column_stack([np.ones_like(batch.volumes), batch.volumes])
    rows = Recipe.of(replace(batch, shapes=shapes, layout="HW")).then(Operation(dtype))
    return replace(context.render(rows), shapes=batch.shapes, layout=batch.layout)


def _flat(operand: arithmetic.Operand, output: Batch, arrays: Arrays) -> Array | np.ndarray:
    """Return one value, or one for each element of the output."""
    if not isinstance(operand, Batch):
        return np.array([operand])
    shape = (int(output.volumes.sum()),)
    if is_on_gpu(operand) and operand.is_packed and (operand.volumes == output.volumes).all():
        arrays.submission.hold(operand.buffer)
        return array_of(operand, shape)
    source, strides = arrays.view_of(operand), np.zeros_like(output.shapes)
    strides[:, output.ndim - operand.ndim :] = source.strides * (operand.shapes != 1)
    spread = arrays.submission.new_batch(output.shapes, operand.dtype, "")
    add_copy(arrays.tasks, source._replace(strides=strides), output.shapes, arrays.view_of(spread))
    return array_of(spread, shape)


@twin_of(arithmetic.computed)
def _computed(
    function: str,
    operands: Sequence[arithmetic.Operand],
    shapes: np.ndarray,
    dtype: np.dtype,
    layout: str,
    context: Context,
) -> Batch | None:
    compares = arithmetic.FUNCTIONS[function].result == "bool"
    if compares and any(operand.dtype == np.uint64 for operand in operands):
        return None  # NumPy alone compares it with signed integers exactly

    def apply(xp: Any, *arrays: Any) -> None:
        *values, out = arrays
        if not compares:
            values = [array.astype(dtype, copy=False) for array in values]
        getattr(xp, UFUNCS[function])(*values, out=out)

    arrays = Arrays(len(shapes), context)
    output = arrays.submission.new_batch(shapes, dtype, layout)
    flat = [_flat(operand, output, arrays) for operand in operands]
    arrays.compute(apply, *flat, array_of(output, (int(volumes_of(shapes).sum()),)))
    arrays.submission.send()
    return output


@twin_of(Groups)
class _Groups(Groups):
    """The elements stay on the GPU. The values for the groups are few, and go by the host."""

    def _dense(self) -> tuple[Arrays, Array, np.ndarray]:
        """Return the elements by sample, outer, member and inner, and which groups exist."""
        arrays = Arrays(len(self.sizes), self._context)
        dense = arrays.padded(self._batch, self._shapes)
        outer, inner = (
            within(np, self._outer, dense.shape[1]),
            within(np, self._inner, dense.shape[3]),
        )
        return arrays, dense, outer[:, :, None, None] & inner[:, None, None]

    @property
    def _shapes(self) -> np.ndarray:
        return np.column_stack([self._outer, self.sizes, self._inner])

    def _reduced(
        self, kind: int, empty: np.generic, centres: np.ndarray | None = None
    ) -> np.ndarray:
        def reduce(xp: Any, values: Any, sizes: Any, middles: Any, out: Any) -> None:
            counted = within(xp, sizes, values.shape[2])[:, None, :, None]
            values = values.astype(out.dtype, copy=False)
            if kind == kinds.SQUARES:
                values = xp.square(values - middles)
            elif kind != kinds.SUM:
                counted = counted & (values == values)
            combine = {kinds.LEAST: xp.min, kinds.GREATEST: xp.max}.get(kind, xp.sum)
            out[...] = combine(xp.where(counted, values, empty), axis=2, keepdims=True)

        arrays, dense, exists = self._dense()
        results = arrays.empty(exists.shape, empty.dtype)
        middles = np.zeros(1) if centres is None else _placed(centres, exists, np.float64)
        arrays.compute(reduce, dense, self.sizes, middles, results)
        return arrays.fetched(results)[exists]

    def _rescaled(
        self, means: np.ndarray, scales: np.ndarray, shift: float, dtype: np.dtype
    ) -> Batch:
        def rescale(xp: Any, values: Any, means: Any, scales: Any, out: Any) -> None:
            values = (values.astype(FLOAT32, copy=False) - means) * scales + np.float32(shift)
            if dtype.kind != "f":
                low, high = np.float32(np.iinfo(dtype).min), np.float32(np.iinfo(dtype).max)
                values = xp.fmin(xp.fmax(values, low), high)
                values = xp.trunc(values + xp.copysign(_NEARLY_HALF, values))
            out[...] = values

        arrays, dense, exists = self._dense()
        results = arrays.empty(dense.shape, dtype)
        statistics = (_placed(values, exists, FLOAT32) for values in (means, scales))
        arrays.compute(rescale, dense, *statistics, results)
        return arrays.batch_of(results, self._shapes, self._batch.shapes, "")


def _placed(values: np.ndarray, exists: np.ndarray, dtype: Any) -> np.ndarray:
    dense = np.zeros(exists.shape, dtype)
    dense[exists] = values
    return dense
