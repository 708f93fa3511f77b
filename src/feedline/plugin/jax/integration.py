"""Turns a single tensor into JAX's."""

from typing import Any

import jax

from feedline._core.data.foreign import as_array
from feedline._frontends.graph.tensors import device_array
from feedline._frontends.iterators.jax import arrays


def _to_jax_array(dali_tensor: Any, copy: bool = True) -> jax.Array:
    if (array := arrays.on_same_gpu(device_array(dali_tensor))) is not None:
        return array
    return jax.numpy.array(arrays.narrowed(as_array(dali_tensor), "The tensor"), copy=copy or None)
