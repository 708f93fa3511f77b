"""Hands batches to PaddlePaddle as `DenseTensor`s. On the host they share the pipeline's buffer."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from feedline._core.data.device import DeviceArray, on_host
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._frontends.graph.scalars import as_array
from feedline._frontends.graph.tensors import TensorGPU, TensorList, TensorListGPU
from feedline._frontends.iterators.named import NamedIterator
from feedline._frontends.pipeline.pipeline import Pipeline

_core = paddle.framework.core
_FLOATS = {"FLOAT16": "FP16", "FLOAT": "FP32", "FLOAT64": "FP64"}
dtype_map = {
    DALIDataType[name]: getattr(_core.VarDesc.VarType, _FLOATS.get(name, name))
    for name in ("BOOL", "UINT8", "INT8", "INT16", "INT32", "INT64", *_FLOATS)
}


def to_paddle_type(tensor: Any) -> Any:
    """Return Paddle's type for the elements of a tensor or a batch."""
    if tensor.dtype not in dtype_map:
        raise PipelineError(f"Paddle has no type for {tensor.dtype}; use fn.cast.")
    return dtype_map[tensor.dtype]


def feed_ndarray(dali_tensor: Any, ptr: int, cuda_stream: Any = None) -> int:
    """Copy a tensor or a batch to the memory at `ptr`, which must hold it; return `ptr`.

    That is the host's memory, unless the CUDA back end made the tensor.
    """
    if isinstance(dali_tensor, TensorGPU | TensorListGPU) and isinstance(
        dali_tensor._elements(), DeviceArray
    ):
        dali_tensor.copy_to_external(ptr, cuda_stream)
        return ptr
    is_batch = isinstance(dali_tensor, TensorList)
    source = dali_tensor._batch.flat() if is_batch else np.ascontiguousarray(as_array(dali_tensor))
    ctypes.memmove(ptr, source.ctypes.data, source.nbytes)
    return ptr


def _lengths(shapes: np.ndarray, levels: int) -> list[list[int]]:
    """Return for each of the first axes the length of every run along it."""
    if levels > shapes.shape[1]:
        raise PipelineError(f"{shapes.shape[1]}-D samples have no {levels} levels of detail.")
    return [
        shapes[:, axis].repeat(shapes[:, :axis].prod(axis=1)).tolist() for axis in range(levels)
    ]


def recursive_length(tensor: Any, lod_level: int) -> list[list[int]]:
    """Return the lengths at the first `lod_level` levels of a batch, a tensor or a shape."""
    if isinstance(tensor, TensorList):
        return [[len(tensor)], *_lengths(tensor._batch.shapes, lod_level - 1)][:lod_level]
    shape = getattr(tensor, "shape", tensor)
    return _lengths(np.array([shape() if callable(shape) else shape], np.int64), lod_level)


def _tensor(array: np.ndarray, lengths: list[list[int]], gpu: int | None = None) -> Any:
    if gpu is None:
        tensor = _core.from_dlpack(array.__dlpack__())
    else:
        tensor = _core.DenseTensor()
        tensor.set(array, paddle.CUDAPlace(gpu))
    tensor.set_recursive_sequence_lengths(lengths)
    return tensor


def lod_tensor_clip(lod_tensor: Any, size: int) -> Any:
    """Return a copy on the host of a tensor's first `size` samples."""
    lengths = []
    for offsets in lod_tensor.lod():
        lengths.append(np.diff(offsets[: size + 1]).tolist())
        size = sum(lengths[-1])
    return _tensor(np.array(lod_tensor)[:size], lengths)


@functools.cache
def _has_gpu() -> bool:
    return paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() > 0


class DALIGenericIterator(NamedIterator):
    """Yields a list with a dict of `DenseTensor`s for each pipeline.

    An entry of `output_map` may be a pair of a name and a level of detail: the number of leading
    axes in which samples may differ. Those axes are merged into one, and kept as the tensor's LoD.
    The other arguments are those of every iterator.
    """

    _RAGGED_ADVICE = "Resize, crop or pad them, or give a level of detail in `output_map`."

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str | tuple[str, int]],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        pairs = [(entry, 0) if isinstance(entry, str) else entry for entry in output_map]
        self._levels_of_detail = [levels for _, levels in pairs]
        super().__init__(pipelines, [name for name, _ in pairs], *args, **kwargs)

    def _convert_output(
        self, pipeline: Pipeline, position: int, output: TensorList, count: int | None
    ) -> Any:
        to_paddle_type(output)
        on_gpu = isinstance(output, TensorListGPU) and _has_gpu()
        gpu, levels = pipeline.device_id or 0 if on_gpu else None, self._levels_of_detail[position]
        if not levels:
            return _tensor(self._dense_output(position, output)[:count], [], gpu)
        batch = on_host(output._batch)
        lengths, inner = _lengths(batch.shapes[:count], levels), batch.shapes[:, levels:]
        if (inner != inner[0]).any():
            raise PipelineError(
                f"Output {self.output_map[position]!r}: with a level of detail of {levels}, "
                f"samples must agree in their other axes; got {np.unique(inner, axis=0).tolist()}."
            )
        values = batch.flat()[: batch.volumes[:count].sum()]
        return _tensor(values.reshape(sum(lengths[-1]), *inner[0]), lengths, gpu)


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose `output_map` is `["data", "label"]`."""

    def __init__(self, pipelines: Pipeline | Sequence[Pipeline], *args: Any, **kwargs: Any) -> None:
        super().__init__(pipelines, ["data", "label"], *args, **kwargs)
