"""The device form of arithmetic, which is array code."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.driver import Array
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.recipes.gpu import is_on_gpu
from feedline._operators.arithmetic import operators as arithmetic
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays, array_of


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


def _shift(xp: Any, function: str, *operands: Any, out: Any) -> None:
    """CUDA leaves a shift undefined if it is negative, or as long as the type."""
    (values, counts), last = operands, 8 * out.itemsize - 1
    is_defined = (counts >= 0) & (counts <= last)
    counts = xp.where(is_defined, counts, counts.dtype.type(last))
    shift = xp.left_shift if function == "<<" else xp.right_shift
    shifted = shift(values, counts)
    out[...] = xp.where(is_defined, shifted, shift(shifted, counts.dtype.type(1)))


def computed(
    function: str,
    operands: Sequence[arithmetic.Operand],
    shapes: np.ndarray,
    dtype: np.dtype,
    layout: str,
    context: Context,
) -> Batch | Declined:
    compute, result = arithmetic.FUNCTIONS[function][:2]
    if result == "bool" and any(operand.dtype == np.uint64 for operand in operands):
        return DECLINED  # NumPy alone compares it with signed integers exactly
    if function in ("//", "%") and dtype.kind in "iu" and dtype.itemsize == 8:
        return DECLINED  # CuPy's remainder goes through floats

    def apply(xp: Any, *arrays: Any) -> None:
        *values, out = arrays
        if result != "bool":
            values = [array.astype(dtype, copy=False) for array in values]
        if function in ("<<", ">>"):
            _shift(xp, function, *values, out=out)
        elif isinstance(compute, np.ufunc):
            getattr(xp, compute.__name__)(*values, out=out)
        else:  # NumPy hands the calls in it to the arrays' own library
            compute(*values, out=out, dtype=dtype, casting="unsafe")

    arrays = Arrays(len(shapes), context)
    output = arrays.submission.new_batch(shapes, dtype, layout)
    flat = [_flat(operand, output, arrays) for operand in operands]
    arrays.compute(apply, *flat, array_of(output, (int(volumes_of(shapes).sum()),)))
    arrays.submission.send()
    return output
