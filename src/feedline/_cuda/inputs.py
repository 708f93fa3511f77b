"""Copies what a user feeds from GPU memory into a batch, without a trip through the host."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.device import DLPACK_CUDA, DeviceArray, stream_handle
from feedline._core.data.foreign import layout_of, require_one_kind
from feedline._core.errors import PipelineError
from feedline._cuda.driver import Array
from feedline._cuda.submissions import Buffer, Gpu, address_on_gpu


def _is_on(value: Any, number: int) -> bool:
    try:
        return tuple(value.__dlpack_device__()) == (DLPACK_CUDA, number)
    except AttributeError:
        return hasattr(value, "__cuda_array_interface__")
    except BufferError:  # it is spread over several devices
        return False


def _borrowed(value: Any, gpu: Gpu) -> Array:
    if isinstance(own := getattr(value, "_array", None), DeviceArray):
        return Array(own.buffer.address + own.start, own.shape, own.dtype, own)
    array = gpu.driver.borrow(value.detach() if hasattr(value, "detach") else value, gpu.inputs)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected an array of numbers; got one of {array.dtype}.")
    return array


def copy_in(data: Any, stream: Any, gpu: Gpu) -> Batch | None:
    """Return None unless it is all on this GPU. Afterwards, the user may overwrite the data.

    The copy waits for the stream that the data's library names, and for `stream` if it is given.
    """
    if stream is not None:
        gpu.driver.mark(stream_handle(stream)).synchronize()  # so that the host's way is safe too
    if hasattr(data, "_batch"):
        data = list(data) if _is_on(data, gpu.driver.number) else []
    is_list = isinstance(data, list | tuple)
    values: Sequence[Any] = data if is_list else [data]
    if not values or not all(_is_on(value, gpu.driver.number) for value in values):
        return None
    try:
        arrays = [_borrowed(value, gpu) for value in values]
    except (BufferError, RuntimeError):  # TensorFlow, for one, cannot order streams
        return None
    require_one_kind(*{(array.dtype, len(array.shape)) for array in arrays})
    shapes = np.array([array.shape for array in arrays], np.int64).reshape(
        len(arrays), len(arrays[0].shape)
    )
    if not is_list:
        if not shapes.size:
            raise PipelineError("a batch needs an axis that runs over the samples.")
        shapes = shapes[:, 1:].repeat(shapes[0, 0], axis=0)

    def allocate(size: int) -> Any:
        return Buffer(gpu, size)

    batch = Batch.empty(shapes, arrays[0].dtype, layout_of(data[0]) if is_list else "", allocate)
    target = address_on_gpu(batch)
    for array in arrays:
        gpu.driver.copy(target, array.address, array.nbytes, gpu.inputs.ptr)
        target += array.nbytes
    gpu.driver.mark(gpu.inputs.ptr).synchronize()
    return batch
