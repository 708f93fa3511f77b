"""The iterator for JAX, and the decorator that makes one."""

from feedline._frontends.iterators.jax.iterator import DALIGenericIterator, data_iterator

__all__ = ["DALIGenericIterator", "data_iterator"]
