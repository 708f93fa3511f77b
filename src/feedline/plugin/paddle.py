"""Iterators that yield PaddlePaddle tensors."""

from feedline._frontends.iterators.epochs import LastBatchPolicy
from feedline._frontends.iterators.paddle import (
    DALIClassificationIterator,
    DALIGenericIterator,
    dtype_map,
    feed_ndarray,
    lod_tensor_clip,
    recursive_length,
    to_paddle_type,
)
from feedline.plugin.base_iterator import _DaliBaseIterator

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "LastBatchPolicy",
    "_DaliBaseIterator",
    "dtype_map",
    "feed_ndarray",
    "lod_tensor_clip",
    "recursive_length",
    "to_paddle_type",
]
