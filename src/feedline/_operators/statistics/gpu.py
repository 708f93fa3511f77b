"""The device forms of reducing and rescaling groups, which are array code.

The elements stay on the GPU. The values for the groups are few, and go by the host.
"""

from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._cuda.driver import Array
from feedline._imaging.epilogue.operations import FLOAT32
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays, within
from feedline._operators.statistics import kernels as kinds
from feedline._operators.statistics.groups import Groups
from feedline._operators.tensors.cast import converted_batch


def _dense(groups: Groups, context: Context) -> tuple[Arrays, Array, np.ndarray]:
    """Return the elements by sample, outer, member and inner, and which groups exist."""
    arrays = Arrays(len(groups.sizes), context)
    dense = arrays.padded(groups.batch, _shapes(groups))
    outer, inner = (
        within(np, groups.outer, dense.shape[1]),
        within(np, groups.inner, dense.shape[3]),
    )
    return arrays, dense, outer[:, :, None, None] & inner[:, None, None]


def _shapes(groups: Groups) -> np.ndarray:
    return np.column_stack([groups.outer, groups.sizes, groups.inner])


def reduced(
    groups: Groups,
    context: Context,
    kind: int,
    empty: np.generic,
    centres: np.ndarray | None = None,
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

    arrays, dense, exists = _dense(groups, context)
    results = arrays.empty(exists.shape, empty.dtype)
    middles = np.zeros(1) if centres is None else _placed(centres, exists, np.float64)
    arrays.compute(reduce, dense, groups.sizes, middles, results)
    return arrays.fetched(results)[exists]


def rescaled(
    groups: Groups,
    context: Context,
    means: np.ndarray,
    scales: np.ndarray,
    shift: float,
    dtype: np.dtype,
) -> Batch:
    def rescale(xp: Any, values: Any, means: Any, scales: Any, out: Any) -> None:
        out[...] = (values.astype(FLOAT32, copy=False) - means) * scales + np.float32(shift)

    arrays, dense, exists = _dense(groups, context)
    results = arrays.empty(dense.shape, FLOAT32)
    statistics = (_placed(values, exists, FLOAT32) for values in (means, scales))
    arrays.compute(rescale, dense, *statistics, results)
    output = arrays.batch_of(results, _shapes(groups), groups.batch.shapes, "")
    return converted_batch(output, dtype, context)  # an epilogue rounds and saturates


def _placed(values: np.ndarray, exists: np.ndarray, dtype: Any) -> np.ndarray:
    dense = np.zeros(exists.shape, dtype)
    dense[exists] = values
    return dense
