"""Holds a pipeline's outputs to the types and shapes that TensorFlow was promised.

TensorFlow reports a `PipelineError` that is raised in an operator as `InvalidArgumentError`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from feedline._core.data.batch import Batch
from feedline._core.data.device import on_host
from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList


def checked_batches(outputs: Sequence[TensorList], dtypes: Sequence[tf.DType]) -> list[Batch]:
    if len(outputs) != len(dtypes):
        raise PipelineError(
            f"The pipeline has {len(outputs)} outputs, but {len(dtypes)} types were declared."
        )
    batches = [on_host(output._batch) for output in outputs]
    for position, (batch, dtype) in enumerate(zip(batches, dtypes, strict=True)):
        if batch.dtype != dtype.as_numpy_dtype:
            raise PipelineError(
                f"Output {position} is {batch.dtype}, but was declared as {dtype.name}. "
                "Change the declaration, or use fn.cast."
            )
    return batches


def _fitted(found: tuple[int, ...], declared: Sequence[int | None]) -> list[int] | None:
    """Return the shape that fits a declaration by adding or dropping axes of extent 1, if any."""
    if not declared:
        return [] if all(extent == 1 for extent in found) else None
    if found and declared[0] in (None, found[0]):
        rest = _fitted(found[1:], declared[1:])
        if rest is not None:
            return [found[0], *rest]
    if len(found) > len(declared) and found[0] == 1:
        return _fitted(found[1:], declared)
    if len(found) < len(declared) and declared[0] in (None, 1):
        rest = _fitted(found, declared[1:])
        return None if rest is None else [1, *rest]
    return None


def dense(batch: Batch, position: int, declared: tf.TensorShape) -> np.ndarray:
    try:
        array = batch.dense()
    except PipelineError as error:
        raise PipelineError(f"Output {position}: {error} Resize, crop or pad them.") from None
    if declared.rank is None:
        return array
    if (shape := _fitted(array.shape, declared.as_list())) is None:
        raise PipelineError(
            f"Output {position} has the shape {array.shape}, but was declared as {declared}."
        )
    return array.reshape(shape)


def as_shape(declared: Any) -> tf.TensorShape:
    """A bare number is a shape of one axis, and an extent of -1 is open, like None."""
    if declared is None or isinstance(declared, tf.TensorShape):
        return tf.TensorShape(declared)
    extents = declared if np.iterable(declared) else [declared]
    return tf.TensorShape([None if extent == -1 else extent for extent in extents])
