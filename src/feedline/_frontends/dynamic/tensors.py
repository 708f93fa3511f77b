"""`Tensor` and `Batch`, and the functions that make them from users' data."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn, overload

import numpy as np

from feedline._core.data import batch as stored
from feedline._core.data.foreign import layout_of
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.dynamic import conversions, devices
from feedline._frontends.dynamic.devices import Device, DeviceLike
from feedline._frontends.dynamic.dtypes import DType, type_id
from feedline._frontends.dynamic.evaluation import outlined
from feedline._frontends.dynamic.handles import Handle, apply, as_handle, handle_for, operand_of
from feedline._frontends.dynamic.values import Value
from feedline._frontends.graph.tensors import TensorListCPU, TensorListGPU

_ARRAY_PROTOCOLS = "__array__", "__array_interface__", "__dlpack__", "__cuda_array_interface__"


def _as_asked(
    found: Handle, dtype: DALIDataType | None, device: DeviceLike, layout: str | None, spelling: str
) -> Any:
    if dtype is not None and (found._value.call or found.dtype != dtype):
        found = apply(SCHEMAS["cast"], spelling, [found], {"dtype": dtype})
    if layout is not None and layout != (found.layout or ""):
        stored.check_layout(layout, found.ndim)
        if found._value.is_exposed:  # it stays a view
            value = conversions.exposed(replace(found._stored(), layout=layout))
        else:
            value = Value(replace(found._stored(), layout=layout))
            value.is_shared = found._value.is_shared = True
        found = handle_for(value, found._device, found._size)
    return found if device is None else found.to_device(device)


def _type_or_none(dtype: Any) -> DALIDataType | None:
    return None if dtype is None else type_id(dtype)


def _padded(batch: Handle, spelling: str) -> Handle:
    if outlined(batch._value).is_uniform:
        return batch
    return apply(SCHEMAS["pad"], spelling, [batch], {})


def _tensor_of(
    data: Any, dtype: Any, device: DeviceLike, layout: str | None, copy: bool, pad: bool = False
) -> "Tensor":
    dtype = _type_or_none(dtype)
    is_ours = isinstance(data, Handle | TensorListCPU | TensorListGPU)
    if not is_ours and conversions.device_of(data) is Device.CPU:
        array = conversions.array_of(data, dtype)[None]
        value = conversions.stacked(array, layout_of(data) if layout is None else layout, copy)
        return handle_for(value, devices.device(device) or Device.CPU, None)
    found = as_handle(data)
    if found._size is not None:
        whole = conversions.as_one_sample((_padded(found, "tensor") if pad else found)._exported())
        found = handle_for(conversions.exposed(whole), found._device, None)
    found = found.to_device(found._device, force_copy=copy)
    return _as_asked(found, dtype, device, layout, "tensor")


def _samples_of(samples: list[Any], dtype: DALIDataType | None, layout: str | None) -> Handle:
    if not samples:
        if dtype is None:
            raise PipelineError("A batch with no samples needs a `dtype`.")
        empty = np.zeros((0,) * (1 + len(layout or "")), dtype.numpy)
        return handle_for(conversions.stacked(empty, layout or "", True), Device.CPU, 0)
    first = samples[0]
    if any(isinstance(sample, Batch) for sample in samples):
        raise TypeError("A batch is made of tensors, not of other batches.")
    if layout is None:
        layout = (first.layout or "") if isinstance(first, Handle) else layout_of(first)
    device = first._device if isinstance(first, Handle) else conversions.device_of(first)
    if not isinstance(first, Handle) and (value := conversions.on_gpu(samples, device)):
        return handle_for(value, device, len(samples))
    arrays = [
        conversions.array_of(each._batch.sample(0) if isinstance(each, Handle) else each, dtype)
        for each in samples
    ]
    return handle_for(conversions.listed(arrays, layout), device, len(samples))


def _rows_of(data: Any, dtype: DALIDataType | None, layout: str | None, copy: bool) -> Handle:
    if isinstance(data, Handle):
        device, letters, copy = data._device, data.layout or "", True
        data = data._batch.sample(0)
    else:
        device, letters = conversions.device_of(data), layout_of(data)
    if (value := conversions.on_gpu(data, device)) is None:
        array = conversions.array_of(data, dtype)
        if not array.ndim:
            raise TypeError("A scalar has no axis that could run over a batch's samples.")
        value = conversions.stacked(array, letters[1:] if layout is None else layout, copy)
    return handle_for(value, device, len(outlined(value)))


def _batch_of(data: Any, dtype: Any, device: DeviceLike, layout: str | None, copy: bool) -> "Batch":
    dtype = _type_or_none(dtype)
    if isinstance(data, Batch | TensorListCPU | TensorListGPU):
        found = as_handle(data)
        found = found.to_device(found._device, force_copy=copy)
    elif any(hasattr(data, name) for name in _ARRAY_PROTOCOLS):
        found = _rows_of(data, dtype, layout, copy)
    elif isinstance(data, Iterable) and not isinstance(data, str | bytes):
        found = _samples_of(list(data), dtype, layout)
    else:
        raise TypeError(f"A batch is made from an array or a list of samples; got {data!r:.100}.")
    return _as_asked(found, dtype, device, layout, "batch")


def tensor(
    data: Any,
    dtype: Any = None,
    device: DeviceLike = None,
    layout: str | None = None,
    pad: bool = False,
) -> "Tensor":
    """Copy a number, nested lists, or an array of any library into a tensor.

    A batch gains a first axis for its samples. With `pad`, zeros bring them to one shape.
    """
    return _tensor_of(data, dtype, device, layout, True, pad)


def as_tensor(
    data: Any,
    dtype: Any = None,
    device: DeviceLike = None,
    layout: str | None = None,
    pad: bool = False,
) -> "Tensor":
    """As `tensor`, but the result views the data's memory where it can."""
    return _tensor_of(data, dtype, device, layout, False, pad)


def batch(
    tensors: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None
) -> "Batch":
    """Copy a list of samples, or an array whose first axis runs over samples, into a batch."""
    return _batch_of(tensors, dtype, device, layout, True)


def as_batch(
    tensors: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None
) -> "Batch":
    """As `batch`, but the result views an array's memory where it can."""
    return _batch_of(tensors, dtype, device, layout, False)


DType._make_tensor = tensor


class Tensor(Handle, is_batch=False):
    """One array. If it is an operator's result, it is computed when its elements are read."""

    __slots__ = ()

    def __init__(
        self,
        data: Any,
        dtype: Any = None,
        device: DeviceLike = None,
        layout: str | None = None,
        *,
        copy: bool = False,
    ) -> None:
        made = _tensor_of(data, dtype, device, layout, copy)
        self._hold(made._value, made._device, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return tensor, (self._batch.sample(0), self.dtype.name, str(self._device), self.layout)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(outlined(self._value).shapes[0].tolist())

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.bytes

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __getitem__(self, index: Any) -> "Tensor":
        """Index as NumPy's basic indexing does. Any of the integers may be a tensor."""
        return self._indexed(index)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("A scalar has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return map(self.evaluate().__getitem__, range(len(self)))

    def item(self) -> Any:
        """Return the only element, as a Python number."""
        array = self._batch.sample(0)
        if array.size != 1:
            raise ValueError(f"The tensor has {array.size} elements, and so is no single value.")
        return array.item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        return operator.index(self.item())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy:
            return np.array(self._batch.sample(0), dtype)
        return np.asarray(self._for_numpy().sample(0), dtype)

    def _elements(self) -> Any:
        return self._as_list()._sample(0)

    def __dlpack__(self, **options: Any) -> Any:
        return self._elements().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._elements().__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._device.device_id is None:
            raise AttributeError("A tensor on the CPU has no `__cuda_array_interface__`.")
        return self._elements().__cuda_array_interface__

    def torch(self, copy: bool = False) -> Any:
        """Return a PyTorch tensor, which shares this one's memory unless `copy` is set."""
        return self._for_torch(self._elements(), copy)


class _Slicer:
    def __init__(self, batch: "Batch") -> None:
        self._batch = batch

    def __getitem__(self, index: Any) -> "Batch":
        return self._batch._indexed(index)


class Samples(Sequence[Tensor]):
    """A batch's samples, as a list of tensors."""

    def __init__(self, batch: "Batch") -> None:
        self._whole = batch

    def __len__(self) -> int:
        return len(self._whole)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._whole.select(index)
        return Samples(chosen) if isinstance(chosen, Batch) else chosen

    select = __getitem__

    def tolist(self) -> list[Tensor]:
        return list(self._whole)

    def as_batch(self, copy: bool = False) -> "Batch":
        return self._whole.to_device(self._whole.device, force_copy=copy)


_slice = slice


class Batch(Handle, is_batch=True):
    """Samples of one type and rank, whose shapes may differ. Operators work on each of them."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array * batch` comes to `__rmul__`

    def __init__(
        self,
        tensors: Any,
        dtype: Any = None,
        device: DeviceLike = None,
        layout: str | None = None,
        *,
        copy: bool = False,
    ) -> None:
        made = _batch_of(tensors, dtype, device, layout, copy)
        self._hold(made._value, made._device, made._size)

    def __reduce__(self) -> tuple[Any, ...]:
        return batch, (self._batch.samples(), self.dtype.name, str(self._device), self.layout)

    @staticmethod
    def broadcast(
        sample: Any, batch_size: int, device: DeviceLike = None, dtype: Any = None
    ) -> "Batch":
        """Return a batch that has one sample so many times."""
        if isinstance(sample, Batch):
            raise TypeError("Only a tensor can be broadcast to a batch.")
        if operator.index(batch_size) < 0:
            raise ValueError(f"`batch_size` cannot be negative; got {batch_size}.")
        one = tensor(sample, dtype, device)
        return handle_for(operand_of(one, batch_size), one.device, int(batch_size))

    @property
    def batch_size(self) -> int:
        return self._size or 0

    def __len__(self) -> int:
        return self.batch_size

    @property
    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        return list(map(tuple, outlined(self._value).shapes.tolist()))

    @property
    def slice(self) -> _Slicer:
        """Indexes each sample, as in `batch.slice[:, 1:]`. Any of the integers may be a batch."""
        return _Slicer(self)

    @property
    def tensors(self) -> Samples:
        return Samples(self)

    @overload
    def select(self, sample_range: int) -> Tensor: ...
    @overload
    def select(self, sample_range: _slice | Sequence[int] | np.ndarray) -> "Batch": ...
    def select(self, sample_range: Any) -> Any:
        """Return one sample as a tensor or, for a slice or a list of numbers, a batch of them."""
        chosen = sample_range if isinstance(sample_range, _slice) else np.array(sample_range)
        if isinstance(chosen, np.ndarray) and not chosen.size:
            chosen = chosen.astype(np.int64)
        numbers = np.arange(len(self))[chosen]
        if numbers.ndim > 1:
            raise IndexError(f"Samples are chosen by a flat list; got {sample_range!r:.100}.")
        taken = self._stored().take(numbers.reshape(-1))
        if self._value.is_exposed:
            value = Value(conversions.snapshot(taken))
        else:
            value, self._value.is_shared = Value(taken), True
        value.port = self._value.port
        return handle_for(value, self._device, len(numbers) if numbers.ndim else None)

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.select, range(len(self)))

    def __getitem__(self, index: Any) -> NoReturn:
        raise TypeError(
            "Use `batch.select(...)` to choose samples, or `batch.slice[...]` for each."
        )

    def __bool__(self) -> NoReturn:
        raise TypeError("A batch has a value for each sample, and so no truth value.")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy:
            return np.array(self._batch.dense(), dtype)
        return np.asarray(self._for_numpy().dense(), dtype)

    def torch(self, copy: bool | None = None, pad: bool = False) -> Any:
        """Return one PyTorch tensor, whose first axis runs over the samples.

        They must have one shape, unless `pad` has zeros added. It shares the batch's memory where
        it can. `copy=True` always copies, and `copy=False` refuses to pad.
        """
        whole = _padded(self, "Batch.torch") if pad and copy is not False else self
        return self._for_torch(whole._as_list()._dense(), copy and whole is self)
