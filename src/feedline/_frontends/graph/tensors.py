"""The samples and batches that a pipeline returns. They view its memory, and keep it alive."""

import ctypes
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from feedline._core.data.batch import Batch, check_layout
from feedline._core.data.buffers import address_of
from feedline._core.data.device import DeviceArray, DeviceBuffer, on_host
from feedline._core.enums import DALIDataType, to_dali_type
from feedline._core.errors import PipelineError
from feedline._frontends.graph.scalars import as_array
from feedline._runtime.devices import has_cuda_driver

_DATA_NAMES = "b", "object", "tl", "list_of_tensors"
_HINTS = {"is_pinned", "contiguous", "stream", "device_id"}


def _data_argument(data: Any, hints: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """DALI's constructors are overloaded, and each form has its own name for the data."""
    given = [keywords.pop(name) for name in _DATA_NAMES if name in keywords]
    if unknown := keywords.keys() - _HINTS:
        raise TypeError(f"A tensor's constructor has no argument `{min(unknown)}`.")
    if len(hints) > 1 or len(given) > (data is None):
        raise TypeError("A tensor's constructor takes its data, a layout and one hint.")
    return given[0] if given else data


def _same_size(old: np.dtype, new_type: DALIDataType) -> np.dtype:
    new = to_dali_type(new_type).numpy
    if new.itemsize != old.itemsize:
        raise PipelineError(f"{old} cannot be read as {new}, whose size is different.")
    return new


def _copy_to_address(array: np.ndarray, pointer: int | ctypes.c_void_p) -> None:
    packed = np.ascontiguousarray(array)
    ctypes.memmove(pointer, address_of(packed), packed.nbytes)


def _address(array: np.ndarray | DeviceArray) -> int:
    if isinstance(array, DeviceArray):
        return array.buffer.address + array.start
    return address_of(array)


class _OnGPU:
    """What "gpu" tensors and batches add. Without the CUDA back end, their memory is the host's.

    Either way, their elements are complete: no stream has to wait before it reads them.
    """

    _elements: Any

    @property
    def stream(self) -> int | None:
        """A CUDA stream on which the elements may be read, or None if they are on the host."""
        elements = self._elements()
        return elements.buffer.idle_stream() if isinstance(elements, DeviceArray) else None

    def device_id(self) -> int:
        """Return the number of the GPU that has the elements."""
        return int(self._elements().__dlpack_device__()[1])

    def copy_to_external(
        self,
        ptr: int | ctypes.c_void_p,
        cuda_stream: Any = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Copy the elements to an address that has room, on a stream or else the default one.

        With `non_blocking` the copy is only queued. `use_copy_kernel` is a hint without effect.
        """
        if isinstance(elements := self._elements(), DeviceArray):
            address = ptr.value if isinstance(ptr, ctypes.c_void_p) else ptr
            elements.copy_to(int(address or 0), cuda_stream, not non_blocking)
        elif has_cuda_driver():
            raise PipelineError(
                "This batch is on the host, as the CUDA back end is not in use. "
                "Hand it over with DLPack or `feed_ndarray`."
            )
        else:
            _copy_to_address(elements, ptr)


class _Tensor:
    def __init__(
        self, data: Any = None, layout: str | None = None, *hints: Any, **more: Any
    ) -> None:
        """View an array. `is_pinned`, `stream` and `device_id` are hints without effect."""
        if hints or more:
            data = _data_argument(data, hints, more)
        self._array: Any = data if isinstance(data, DeviceArray) else as_array(data)
        self._source_info = ""
        self.set_layout(layout)

    def __repr__(self) -> str:
        facts = f"shape={self.shape()}, dtype={self.dtype.name}, layout={self._layout!r}"
        values = np.array2string(np.asarray(self._array), threshold=24, edgeitems=2)
        return f"{type(self).__name__}({facts},\n{values})"

    @property
    def dtype(self) -> DALIDataType:
        """The type of the elements."""
        return to_dali_type(self._array.dtype)

    def shape(self) -> list[int]:
        """Return the extent of each axis."""
        return list(self._array.shape)

    def ndim(self) -> int:
        """Return the number of axes."""
        return self._array.ndim

    def layout(self) -> str:
        """Return a letter for each axis, such as "HWC", or ""."""
        return self._layout

    def set_layout(self, layout: str | None) -> None:
        """Name the axes. Nothing is moved."""
        check_layout(layout or "", self._array.ndim)
        self._layout = layout or ""

    def source_info(self) -> str:
        """Return the file or record that the sample was read from, or ""."""
        return self._source_info

    def get_property(self, key: str) -> str | None:
        """Return the "layout" or the "source_info", or None if the sample has none."""
        return {"layout": self._layout, "source_info": self._source_info}.get(key) or None

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Read the same bytes as another type of the same size."""
        self._array = self._array.view(_same_size(self._array.dtype, new_type))

    def squeeze(self, dim: int | None = None) -> bool:
        """Remove one axis of extent 1, or all of them, and return whether there was any."""
        axes = range(self.ndim())
        gone = [i for i in (axes if dim is None else [axes[dim]]) if self._array.shape[i] == 1]
        self._array = self._array.squeeze(tuple(gone))
        self._layout = "".join(name for i, name in enumerate(self._layout) if i not in gone)
        return bool(gone)

    def data_ptr(self) -> int:
        """Return the address of the first element."""
        return _address(self._array)

    def as_cpu(self) -> "TensorCPU":
        """Return the tensor in the host's memory. It is copied only if it is on a GPU."""
        tensor = TensorCPU(np.asarray(self._array), self._layout)
        tensor._source_info = self._source_info
        return tensor

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class TensorCPU(_Tensor):
    """One sample, or a whole batch as one tensor. NumPy and DLPack take it without a copy."""

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._array.__array_interface__

    def copy_to_external(self, ptr: int | ctypes.c_void_p) -> None:
        """Copy the elements to an address, which must have room for them."""
        _copy_to_address(self._array, ptr)

    def _as_gpu(self) -> "TensorGPU":
        return TensorGPU(self._array.copy(), self._layout)


class TensorGPU(_Tensor, _OnGPU):
    """A tensor that the graph placed on the GPU. Call `as_cpu` to read it with NumPy."""

    def _elements(self) -> Any:
        return self._array

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._array.__cuda_array_interface__


class _TensorList:
    _tensor_class: ClassVar[type[_Tensor]]

    def __init__(
        self, data: Any = None, layout: str | None = None, *hints: Any, **more: Any
    ) -> None:
        """Copy a list of samples, or view a batch or an array whose first axis runs over samples.

        `is_pinned`, `contiguous`, `stream` and `device_id` are hints without effect.
        """
        if hints or more:
            data = _data_argument(data, hints, more)
        self._batch = data if isinstance(data, Batch) else self._batch_of(data)
        if layout:
            self.set_layout(layout)

    def _batch_of(self, data: Any) -> Batch:
        if isinstance(data, _TensorList):
            return data._batch if isinstance(self, _OnGPU) else on_host(data._batch)
        if data is None or (isinstance(data, list | tuple) and not data):
            return Batch.from_dense(np.zeros(0, np.uint8))
        if isinstance(data, list | tuple):
            inherited = data[0].layout() if isinstance(data[0], _Tensor) else ""
            return Batch.from_samples([as_array(sample) for sample in data], inherited)
        return Batch.from_dense(as_array(data))

    def __repr__(self) -> str:
        shapes = self.shape()
        listed = (
            f"shape={shapes[0]}" if shapes and self.is_dense_tensor() else f"shapes={shapes!s:.200}"
        )
        facts = f"{listed}, dtype={self.dtype.name}, layout={self.layout()!r}"
        return f"{type(self).__name__}({len(self)} samples, {facts})"

    def __len__(self) -> int:
        return len(self._batch)

    def _position(self, index: int) -> int:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"There is no sample {index} in a batch of {len(self)}.")
        return index % len(self)

    def _elements(self) -> Any:
        """Return them all, end to end, in the memory where they are."""
        batch = self._batch
        if isinstance(batch.buffer, DeviceBuffer):
            return DeviceArray(batch.buffer, 0, (int(batch.volumes.sum()),), batch.dtype)
        return batch.flat()

    def _dense(self) -> Any:
        return self._elements().reshape(self._batch.dense_shape)

    def _sample(self, index: int) -> Any:
        batch = self._batch
        if isinstance(batch.buffer, DeviceBuffer):
            shape = tuple(batch.shapes[index].tolist())
            return DeviceArray(batch.buffer, int(batch.offsets[index]), shape, batch.dtype)
        return batch.sample(index)

    def __getitem__(self, index: int) -> Any:
        tensor = self._tensor_class(self._sample(self._position(index)), self.layout())
        tensor._source_info = self._batch.source_info(index)
        return tensor

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    @property
    def dtype(self) -> DALIDataType:
        """The type of the elements."""
        return to_dali_type(self._batch.dtype)

    def shape(self) -> list[tuple[int, ...]]:
        """Return each sample's shape."""
        return list(map(tuple, self._batch.shapes.tolist()))

    def ndim(self) -> int:
        """Return the number of axes of each sample."""
        return self._batch.ndim

    def layout(self) -> str:
        """Return a letter for each axis of a sample, such as "HWC", or ""."""
        return self._batch.layout

    def set_layout(self, layout: str | None) -> None:
        """Name the axes. Nothing is moved."""
        check_layout(layout or "", self._batch.ndim)
        self._batch = replace(self._batch, layout=layout or "")

    def is_dense_tensor(self) -> bool:
        """Return whether all the samples have one shape."""
        return self._batch.is_uniform

    def as_tensor(self) -> Any:
        """Return the batch as one tensor. All the samples must have one shape."""
        return self._tensor_class(self._dense(), self.layout() and f"N{self.layout()}")

    def as_reshaped_tensor(self, shape: Sequence[int]) -> Any:
        """Return all the batch's elements as one tensor of a given shape."""
        return self._tensor_class(self._elements().reshape(shape))

    def data_ptr(self) -> int:
        """Return the address of the first element."""
        return _address(self._elements())

    def as_cpu(self) -> "TensorListCPU":
        """Return the batch in the host's memory. It is copied only if it is on a GPU."""
        return TensorListCPU(on_host(self._batch))

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Read the same bytes as another type of the same size."""
        self._batch = replace(self._batch, dtype=_same_size(self._batch.dtype, new_type))

    def reset(self) -> None:
        """Let go of the samples, leaving an empty batch."""
        self._batch = Batch.from_dense(np.zeros(0, self._batch.dtype))

    @classmethod
    def from_dlpack_list(
        cls, list_of_objects: Sequence[Any], layout: str | None = None, *hints: Any, **more: Any
    ) -> Self:
        """Copy DLPack tensors into a batch. `stream` and `contiguous` are hints without effect."""
        return cls(list(list_of_objects), layout)

    @classmethod
    def broadcast(cls, tensor: Any, num_samples: int) -> Self:
        """Return a batch of copies of one tensor."""
        return cls([tensor] * num_samples)

    def __dlpack__(self, **options: Any) -> Any:
        return self._dense().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._elements().__dlpack_device__()


class TensorListCPU(_TensorList):
    """A batch of samples. Later runs of the pipeline never change it."""

    _tensor_class = TensorCPU

    def at(self, index: int) -> np.ndarray:
        """Return a view of one sample."""
        return self._batch.sample(self._position(index))

    def as_array(self) -> np.ndarray:
        """Return a view of the whole batch. All the samples must have one shape."""
        return self._batch.dense()

    def copy_to_external(self, ptr: int | ctypes.c_void_p) -> None:
        """Copy the samples, end to end, to an address that has room for them."""
        _copy_to_address(self._batch.flat(), ptr)

    def _as_gpu(self) -> "TensorListGPU":
        return TensorListGPU(self._batch.copy())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._batch.dense(), dtype, copy=copy)


class TensorListGPU(_TensorList, _OnGPU):
    """A batch that the graph placed on the GPU. Call `as_cpu` to read it with NumPy."""

    _tensor_class = TensorGPU

    def at(self, index: int) -> TensorGPU:
        """Return a view of one sample."""
        return self[index]

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._dense().__cuda_array_interface__


TensorList = TensorListCPU | TensorListGPU


def device_array(value: Any) -> DeviceArray | None:
    """Return the elements of a tensor or of a dense batch, if they are in a GPU's memory."""
    if isinstance(value, TensorListGPU) and isinstance(value._batch.buffer, DeviceBuffer):
        return value._dense() if value.is_dense_tensor() else None
    return value._array if isinstance(getattr(value, "_array", None), DeviceArray) else None
