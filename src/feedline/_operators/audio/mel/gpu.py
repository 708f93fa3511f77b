"""The device form of filter banks, which is array code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._operators.audio.signals import FLOAT, as_type
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays


def apply_banks(
    input: Batch, axis: int, bank_for: Callable[[int], Any], context: Context
) -> Batch | Declined:
    def apply_bank(xp: Any, values: Any, weights: Any, out: Any) -> None:
        out[...] = xp.tensordot(values, weights, axes=(2, 1)).transpose(0, 1, 3, 2)

    lengths, shapes = input.shapes[:, axis], input.shapes.copy()
    if not lengths[0] or (lengths != lengths[0]).any():
        return DECLINED
    weights, arrays = bank_for(int(lengths[0])).weights, Arrays(len(input), context)
    outer, inner = volumes_of(shapes[:, :axis]), volumes_of(shapes[:, axis + 1 :])
    values = arrays.padded(as_type(input, FLOAT, context), np.column_stack([outer, lengths, inner]))
    results = arrays.empty((*values.shape[:2], len(weights), values.shape[3]), FLOAT)
    arrays.compute(apply_bank, values, weights, results)
    shapes[:, axis] = len(weights)
    kept = np.column_stack([outer, shapes[:, axis], inner])
    return arrays.batch_of(results, kept, shapes, input.layout)
