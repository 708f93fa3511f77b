"""Hands batches to PyTorch. A CPU tensor shares the pipeline's buffer, which is then its own."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import torch

from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceArray, on_host
from feedline._core.enums import DALIDataType, to_dali_type
from feedline._core.errors import PipelineError
from feedline._frontends.graph.scalars import as_array
from feedline._frontends.graph.tensors import TensorList, TensorListGPU, device_array
from feedline._frontends.iterators.coordinates import coordinates
from feedline._frontends.iterators.named import NamedIterator
from feedline._frontends.pipeline.pipeline import Pipeline

to_torch_type = {
    kind: getattr(torch, kind.numpy.name)
    for kind in DALIDataType
    if DALIDataType.UINT8 <= kind <= DALIDataType.BOOL and hasattr(torch, kind.numpy.name)
}


def _type_of(array: DeviceArray) -> torch.dtype:
    return to_torch_type[to_dali_type(array.dtype)]


def feed_ndarray(dali_tensor: Any, arr: torch.Tensor, cuda_stream: Any = None) -> torch.Tensor:
    """Copy a tensor or a dense batch into `arr`, of the same shape and type, and return `arr`."""
    if arr.is_cuda and arr.is_contiguous() and (array := device_array(dali_tensor)):
        fits = array.shape == arr.shape and _type_of(array) == arr.dtype
        if fits and array.buffer.device_id == arr.device.index:
            stream = torch.cuda.current_stream(arr.device) if cuda_stream is None else cuda_stream
            array.copy_to(arr.data_ptr(), stream, wait=False)
            return arr
    source = torch.from_numpy(as_array(dali_tensor))
    if (source.shape, source.dtype) != (arr.shape, arr.dtype):
        found, wanted = (f"{tensor.dtype} {list(tensor.shape)}" for tensor in (arr, source))
        raise PipelineError(f"`feed_ndarray` needs a tensor of {wanted}; got {found}.")
    stream = cuda_stream if isinstance(cuda_stream, torch.cuda.Stream) else None
    if stream is None:
        return arr.copy_(source)
    with torch.cuda.stream(stream):
        return arr.copy_(source)


_has_gpu = functools.cache(torch.cuda.is_available)


def _delivered(tensor: torch.Tensor, output: TensorList, pipeline: Pipeline) -> torch.Tensor:
    if isinstance(output, TensorListGPU) and _has_gpu():
        return tensor.to("cuda" if pipeline.device_id is None else f"cuda:{pipeline.device_id}")
    return tensor


def copied_to_torch(array: DeviceArray) -> torch.Tensor:
    """Queue a copy on PyTorch's stream, in its memory, so that its own rules for streams hold."""
    device = torch.device("cuda", array.buffer.device_id)
    tensor = torch.empty(array.shape, dtype=_type_of(array), device=device)
    array.copy_to(tensor.data_ptr(), torch.cuda.current_stream(device), wait=False)
    return tensor


def as_tensor(output: TensorList, pipeline: Pipeline, count: int | None = None) -> torch.Tensor:
    """Return the first `count` samples of a dense batch, or all, on the device that it is for."""
    if (array := device_array(output)) and _has_gpu():
        return copied_to_torch(array.first(count))
    batch = on_host(output._batch) if isinstance(output, TensorListGPU) else output._batch
    return _delivered(torch.from_numpy(batch.dense()[:count]), output, pipeline)


def as_tensors(
    output: TensorList, pipeline: Pipeline, count: int | None = None
) -> list[torch.Tensor]:
    """Return the same as a tensor for each sample, so that their shapes may differ."""
    if _has_gpu() and (arrays := list(filter(None, map(device_array, output)))):
        return list(map(copied_to_torch, arrays[:count]))
    samples = on_host(output._batch).samples()[:count]
    return [_delivered(torch.from_numpy(sample), output, pipeline) for sample in samples]


class DALIGenericIterator(NamedIterator):
    """Yields a list with a dict of dense tensors for each pipeline."""

    _RAGGED_ADVICE = "Resize, crop or pad them, or use DALIRaggedIterator."

    def _convert_output(
        self, pipeline: Pipeline, position: int, output: TensorList, count: int | None
    ) -> Any:
        if not output.is_dense_tensor():
            self._dense_output(position, output)  # for its error
        return as_tensor(output, pipeline, count)


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose `output_map` is `["data", "label"]`."""

    def __init__(self, pipelines: Pipeline | Sequence[Pipeline], *args: Any, **kwargs: Any) -> None:
        super().__init__(pipelines, ["data", "label"], *args, **kwargs)


def _sparse(batch: Batch, count: int | None) -> torch.Tensor:
    indices, size = coordinates(batch.shapes[:count])
    values = torch.from_numpy(batch.flat()[: len(indices)])
    return torch.sparse_coo_tensor(
        torch.from_numpy(indices.T), values, size, check_invariants=False
    )


class DALIRaggedIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for outputs whose samples differ in shape.

    `output_types` has a tag for each output: `DENSE_TAG`, the default, for one tensor,
    `SPARSE_LIST_TAG` for a list of tensors, or `SPARSE_COO_TAG` for a sparse tensor.
    """

    DENSE_TAG, SPARSE_LIST_TAG, SPARSE_COO_TAG = "dense", "sparse_list", "sparse_coo"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._output_tags = (
            [self.DENSE_TAG] * len(output_map) if output_types is None else list(output_types)
        )
        known = self.DENSE_TAG, self.SPARSE_LIST_TAG, self.SPARSE_COO_TAG
        if len(self._output_tags) != len(output_map) or not set(self._output_tags) <= set(known):
            raise PipelineError(
                f"`output_types` takes one of {known} for each output; got {output_types}."
            )
        super().__init__(pipelines, output_map, size, reader_name, *args, **kwargs)

    def _convert_output(
        self, pipeline: Pipeline, position: int, output: TensorList, count: int | None
    ) -> Any:
        if self._output_tags[position] == self.DENSE_TAG:
            return super()._convert_output(pipeline, position, output, count)
        if self._output_tags[position] == self.SPARSE_COO_TAG:
            return _delivered(_sparse(on_host(output._batch), count), output, pipeline)
        return as_tensors(output, pipeline, count)


DALIGenericIterator.__doc__ = f"{DALIGenericIterator.__doc__}\n\n{inspect.getdoc(NamedIterator)}"
