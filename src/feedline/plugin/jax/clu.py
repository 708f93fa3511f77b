"""Iterators for training loops that are built on CLU, which must be installed."""

from feedline._frontends.iterators.epochs import LastBatchPolicy
from feedline._frontends.iterators.jax.iterator import DALIGenericIterator
from feedline._frontends.iterators.jax.peekable import (
    DALIGenericPeekableIterator,
    get_spec_for_array,
    peekable_data_iterator,
)

__all__ = [
    "DALIGenericIterator",
    "DALIGenericPeekableIterator",
    "LastBatchPolicy",
    "get_spec_for_array",
    "peekable_data_iterator",
]
