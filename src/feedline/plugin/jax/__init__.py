"""Iterators that yield JAX arrays, and operators that run JAX code."""

from feedline._frontends.iterators.jax.iterator import DALIGenericIterator, data_iterator
from feedline.plugin.jax import fn

__all__ = ["DALIGenericIterator", "data_iterator", "fn"]
