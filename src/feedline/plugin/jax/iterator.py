"""The iterator for JAX, and the decorator that makes one."""

from feedline._frontends.iterators.jax.iterator import DALIGenericIterator, data_iterator
from feedline._runtime.cores import usable_cores as default_num_threads_value

__all__ = ["DALIGenericIterator", "data_iterator", "default_num_threads_value"]
