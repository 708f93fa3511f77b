"""Places batches on JAX's devices."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.dlpack
import numpy as np

from feedline._core.data.device import DeviceArray
from feedline._core.errors import PipelineError


def narrowed(array: np.ndarray, name: str) -> np.ndarray:
    """Convert 64-bit types as JAX would, but refuse to wrap integers round."""
    narrow = array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
    if narrow is not array and array.dtype.kind in "iu" and not np.array_equal(narrow, array):
        raise PipelineError(
            f"{name} has values that do not fit {narrow.dtype}. Set JAX's `jax_enable_x64`."
        )
    return narrow


def _gpu_numbers() -> list[int]:
    return [device.local_hardware_id for device in jax.local_devices() if device.platform == "gpu"]


def on_same_gpu(array: DeviceArray | None) -> Any:
    """Return a copy that JAX owns, or None if the array has to go by the host."""
    if array is None or array.dtype != jax.dtypes.canonicalize_dtype(array.dtype):
        return None
    if array.buffer.device_id not in _gpu_numbers():
        return None
    # JAX may let go of foreign memory as soon as it has queued the work that reads it.
    borrowed = jax.dlpack.from_dlpack(array)
    return jax.numpy.array(borrowed, copy=True).block_until_ready()


def device_for(placement: str, device_id: int | None) -> Any:
    """Return the host, or for "gpu" a device of JAX's default kind, which may be the host too."""
    if placement == "cpu":
        return jax.local_devices(backend="cpu")[0]
    devices = jax.local_devices()
    return devices[(device_id or 0) % len(devices)]


def sharded(parts: Sequence[np.ndarray], sharding: Any) -> jax.Array:
    """Join this process's parts along the first axis, as its share of a global array."""
    devices = sharding.addressable_devices
    shape = (len(parts[0]) * len(sharding.device_set), *parts[0].shape[1:])
    if len(parts) != len(devices) or sharding.shard_shape(shape) != parts[0].shape:
        whole = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return jax.make_array_from_process_local_data(sharding, whole)
    places = sharding.addressable_devices_indices_map(shape)
    in_order = sorted(devices, key=lambda device: places[device][0].start or 0)
    arrays = list(map(jax.device_put, parts, in_order))
    return jax.make_array_from_single_device_arrays(shape, sharding, arrays)


def stacked(parts: Sequence[np.ndarray], devices: Sequence[Any]) -> jax.Array:
    """Join parts along a new first axis. If they have a device each, they stay on it."""
    if len(set(devices)) < len(devices):
        return jax.device_put(np.stack(parts), devices[0])
    mesh = jax.sharding.Mesh(np.array(devices), ("device",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("device"))
    return sharded([part[None] for part in parts], sharding)
