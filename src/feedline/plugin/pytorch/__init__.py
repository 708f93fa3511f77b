"""Iterators that yield PyTorch tensors, and an operator that calls a function on them."""

from feedline._frontends.iterators.epochs import LastBatchPolicy
from feedline._frontends.iterators.pytorch import (
    DALIClassificationIterator,
    DALIGenericIterator,
    DALIRaggedIterator,
    feed_ndarray,
    to_torch_type,
)
from feedline._frontends.loaders.pytorch import Loader
from feedline.plugin.base_iterator import _DaliBaseIterator
from feedline.plugin.pytorch import fn, torch_utils
from feedline.plugin.pytorch._function import TorchPythonFunction

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "LastBatchPolicy",
    "Loader",
    "TorchPythonFunction",
    "_DaliBaseIterator",
    "feed_ndarray",
    "fn",
    "to_torch_type",
    "torch_utils",
]
