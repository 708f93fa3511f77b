"""Turns users' numbers, arrays and lists into samples. Python's numbers get 32 bits, as in DALI."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, check_layout
from feedline._core.data.convert import saturate
from feedline._core.data.device import DLPACK_CUDA, on_host
from feedline._core.data.foreign import as_array
from feedline._core.enums import DALIDataType
from feedline._frontends.dynamic.contexts import EvalContext
from feedline._frontends.dynamic.devices import Device
from feedline._frontends.dynamic.dtypes import DType, type_id
from feedline._frontends.dynamic.programs import allocate, copied_on_gpu
from feedline._frontends.dynamic.values import Value
from feedline._frontends.graph.scalars import ScalarConstant, as_constant_array
from feedline._frontends.graph.tensors import TensorGPU, TensorListGPU
from feedline._runtime.devices import obstacle_to_cuda


def array_of(data: Any, dtype: DALIDataType | None = None) -> np.ndarray:
    """Return an array on the host, which views the data if it can. Text becomes its bytes."""
    if isinstance(data, str | os.PathLike):
        data = os.fsencode(data)
    elif isinstance(data, DType):
        data = type_id(data)
    is_written = isinstance(data, int | float | list | tuple | range | ScalarConstant)
    if is_written and not isinstance(data, np.generic):
        return as_constant_array(list(data) if isinstance(data, range) else data, dtype)
    array = as_array(data)
    return array if dtype is None else saturate(array, dtype.numpy)


def device_of(data: Any) -> Device:
    if type(data) is not np.ndarray:
        where = data.__dlpack_device__() if hasattr(data, "__dlpack_device__") else (0, 0)
        if where[0] == DLPACK_CUDA:
            return Device.from_dlpack(where)
        if isinstance(data, TensorGPU | TensorListGPU) or hasattr(data, "__cuda_array_interface__"):
            return Device("gpu")
    return Device.CPU


def on_gpu(samples: Any, device: Device) -> Value | None:
    """Copy a list of samples, or an array of them, with no trip through the host if they can be."""
    if device.device_id is None or obstacle_to_cuda():
        return None
    batch = copied_on_gpu(samples, device.device_id, EvalContext.current().thread_pool)
    return None if batch is None else Value(batch)


def exposed(batch: Batch) -> Value:
    value = Value(batch)
    value.is_exposed = True
    return value


def stacked(array: np.ndarray, layout: str, copy: bool) -> Value:
    """Return the samples along an array's first axis."""
    check_layout(layout, array.ndim - 1)
    if copy or not (array.flags.c_contiguous and array.dtype.isnative and array.size):
        return Value(Batch.from_dense(array, layout, allocate))
    # No kernel sees this memory, which is not fit for one: calls take copies of exposed values.
    offsets = np.arange(len(array)) * (array.nbytes // len(array))
    shapes = np.tile(np.array(array.shape[1:], np.int64), (len(array), 1))
    return exposed(Batch(array.reshape(-1).view(np.uint8), offsets, shapes, array.dtype, layout))


def _common_type(arrays: Sequence[np.ndarray]) -> np.dtype:
    """Floats win over integers, and keep their width."""
    types = {array.dtype for array in arrays}
    return np.result_type(*([each for each in types if each.kind == "f"] or types))


def listed(arrays: Sequence[np.ndarray], layout: str) -> Value:
    if len({array.dtype for array in arrays}) > 1:
        common = _common_type(arrays)
        arrays = [saturate(array, common) for array in arrays]
    check_layout(layout, arrays[0].ndim)
    return Value(Batch.from_samples(arrays, layout, allocate))


def snapshot(batch: Batch) -> Batch:
    """Return a copy, on the host, that later writes to the batch do not reach."""
    if type(batch.buffer) is np.ndarray:
        return batch.copy(allocate)
    return on_host(batch).packed(allocate)


def as_one_sample(batch: Batch) -> Batch:
    """View a packed batch of one shape as a single sample."""
    shapes, layout = np.array([batch.dense_shape], np.int64), batch.layout and f"N{batch.layout}"
    return replace(batch, offsets=np.zeros(1, np.int64), shapes=shapes, layout=layout, origins=None)
