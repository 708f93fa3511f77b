"""What tensors and batches have in common, and the calling of operators on them."""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceBuffer, downloaded, on_host
from feedline._core.data.foreign import layout_of
from feedline._core.data.tables import filled
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Argument
from feedline._core.graph.schema import SCHEMAS, Schema
from feedline._frontends.dynamic import conversions, devices, display, dtypes
from feedline._frontends.dynamic.contexts import EvalMode, current
from feedline._frontends.dynamic.devices import Device, DeviceLike
from feedline._frontends.dynamic.evaluation import DEEPEST, evaluate_now, evaluated, outlined
from feedline._frontends.dynamic.generators import RNG, get_default_rng
from feedline._frontends.dynamic.uses import LARGEST_KEPT, Operand, current_line
from feedline._frontends.dynamic.values import Call, Value
from feedline._frontends.graph import indexing
from feedline._frontends.graph.nodes import call_site, constant_for
from feedline._frontends.graph.scalars import ScalarConstant, as_constant_array, as_scalar
from feedline._frontends.graph.tensors import TensorListCPU, TensorListGPU
from feedline._runtime.devices import obstacle_to_cuda

_OPERANDS = {name: Operand(name) for name in ("cpu", "gpu")}
_PLAIN = {int, float, bool, str, type(None)}
_NUMBERS = int, float, list, tuple, np.ndarray, np.generic
_ONLY_IN_PIPELINES = {
    "name": "only readers have one",
    "preserve": "an operator with effects runs when it is called",
    "seed": "give a random operator `rng=random.RNG(seed)`",
}


def _binary(function: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    return lambda own, other: arithmetic(function, *((other, own) if reflected else (own, other)))


def _unary(function: str) -> Callable[[Any], Any]:
    return lambda own: arithmetic(function, own)


class Handle:
    """The user's hold on a value."""

    __slots__ = ("__weakref__", "_device", "_size", "_value")

    _value: Value
    _device: Device
    _size: int | None  # of a batch; None for a tensor
    _kinds: ClassVar[dict[bool, type["Handle"]]] = {}

    def __init_subclass__(cls, *, is_batch: bool | None = None) -> None:
        if is_batch is not None:
            Handle._kinds[is_batch] = cls

    def _hold(self, value: Value, device: Device, size: int | None) -> Self:
        self._value, self._device, self._size = value, device, size
        if len(value.holders) > 4:
            value.holders = [holder for holder in value.holders if holder() is not None]
        value.holders.append(weakref.ref(self))
        return self

    def _move_to(self, value: Value) -> None:
        own, old = weakref.ref(self), self._value
        old.holders, value.port = [each for each in old.holders if each is not own], old.port
        self._hold(value, self._device, self._size)

    def _stored(self) -> Batch:
        """Return the samples, for reading only."""
        return evaluated(self._value, current.modes[-1] is not EvalMode.deferred)

    @property
    def _batch(self) -> Batch:
        """The samples on the host, for reading only. Pipelines look for this in what is fed."""
        return downloaded(self._stored())

    def _frozen(self) -> Value:
        """Return a value that stays as this is now, whatever the user writes to."""
        value = self._value
        return Value(conversions.snapshot(self._stored())) if value.is_exposed else value

    def _exported(self) -> Batch:
        """Return packed samples on their device, which the user may change and no result needs."""
        batch, value = self._stored(), self._value
        is_on_gpu = isinstance(batch.buffer, DeviceBuffer)
        belongs_on_gpu = self._device.device_id is not None and not obstacle_to_cuda()
        is_private = batch.is_packed and not value.is_shared and value.holder_count() == 1
        if not (value.is_exposed or (is_private and is_on_gpu == belongs_on_gpu)):
            if belongs_on_gpu:
                batch = apply(SCHEMAS["copy"], "to_device", [self], {})._stored()
            else:
                batch = conversions.snapshot(batch)
            self._move_to(value := Value(batch))
        value.is_exposed, value.mark = True, None
        return batch

    def _as_list(self) -> TensorListCPU | TensorListGPU:
        return (TensorListCPU if self._device.device_id is None else TensorListGPU)(
            self._exported()
        )

    def _for_numpy(self) -> Batch:
        return self._exported() if self._device.device_id is None else on_host(self._exported())

    def _for_torch(self, elements: Any, copy: bool | None) -> Any:
        import torch

        if not isinstance(elements, np.ndarray):
            tensor = torch.from_dlpack(elements)
        else:
            tensor = torch.from_numpy(elements if elements.flags.writeable else elements.copy())
            if self._device.device_id is not None and torch.cuda.is_available():
                return tensor.to(f"cuda:{self._device.device_id}")
        return tensor.clone() if copy else tensor

    def _indexed(self, index: Any) -> Any:
        try:
            calls = list(indexing.calls_for(index, Handle))
        except (TypeError, ValueError, IndexError) as error:
            fault = str(error).replace("DataNode", "tensor")
            raise type(error)(f"indexing at {call_site()}: {fault}") from None
        for name, arguments in calls:
            self = apply(SCHEMAS[name], "indexing", [self], arguments)
        return self

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.DType.from_fw_type(outlined(self._value).dtype)

    @property
    def ndim(self) -> int:
        """The number of axes of a sample."""
        return outlined(self._value).ndim

    @property
    def layout(self) -> str | None:
        """A letter for each axis of a sample, such as "HWC", if they have names."""
        return outlined(self._value).layout or None

    def evaluate(self) -> Self:
        """Compute the elements now, if that has not been done."""
        self._stored()
        return self

    def to_device(self, device: DeviceLike, force_copy: bool = False) -> Self:
        """Return the same elements on a device. They move only when they are needed there."""
        if (device := devices.device(device)) == self._device and not force_copy:
            return self
        return handle_for(self._frozen(), device, self._size)

    def cpu(self) -> Self:
        return self.to_device(Device.CPU)

    def gpu(self, index: int | None = None) -> Self:
        is_there = index is None and self._device.device_id is not None
        return self if is_there else self.to_device(Device("gpu", index))

    def __copy__(self) -> Self:
        return self.to_device(self._device, force_copy=True)

    def __deepcopy__(self, _: Any) -> Self:
        return self.__copy__()

    def __repr__(self) -> str:
        return display.as_text(self._batch, self._device, self._size is not None)

    def _repr_png_(self) -> bytes | None:
        """Return a picture for a notebook, if these are images."""
        return display.as_png(self._batch, self._value.port, self._size is not None)

    __add__, __radd__ = _binary("+"), _binary("+", True)
    __sub__, __rsub__ = _binary("-"), _binary("-", True)
    __mul__, __rmul__ = _binary("*"), _binary("*", True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", True)
    __mod__, __rmod__ = _binary("%"), _binary("%", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
    __and__, __rand__ = _binary("&"), _binary("&", True)
    __or__, __ror__ = _binary("|"), _binary("|", True)
    __xor__, __rxor__ = _binary("^"), _binary("^", True)
    __lshift__, __rlshift__ = _binary("<<"), _binary("<<", True)
    __rshift__, __rrshift__ = _binary(">>"), _binary(">>", True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("invert")


def handle_for(value: Value, device: Device, size: int | None) -> Any:
    """Return a batch of a size or, with None, a tensor."""
    return object.__new__(Handle._kinds[size is not None])._hold(value, device, size)


def as_handle(data: Any) -> Handle:
    """A pipeline's output is a batch. Anything else is one tensor, even if it is a list."""
    if isinstance(data, Handle):
        return data
    device = conversions.device_of(data)
    if isinstance(data, TensorListCPU | TensorListGPU):
        value = conversions.on_gpu(data, device) or Value(conversions.snapshot(data._batch))
        return handle_for(value, device, len(data))
    if (sample := conversions.on_gpu([data], device)) is None:
        sample = conversions.stacked(conversions.array_of(data)[None], layout_of(data), True)
    return handle_for(sample, device, None)


def operand_of(handle: Handle, size: int | None) -> Value:
    """Return what a call on batches of a size takes for a handle: a tensor is given to each."""
    value = handle._frozen()
    if size is None or handle._size is not None:
        return value
    value.is_shared = True
    return Value(evaluated(value, False).take(filled(size, 0)))


def _argument(value: Any, argument: Argument | None, spelling: str) -> Any:
    """Return a handle for what goes into the graph, and a plain constant for the rest."""
    if isinstance(value, dtypes.DType):
        return dtypes.type_id(value)
    is_large = type(value) is np.ndarray and value.nbytes > LARGEST_KEPT
    if is_large and argument and argument.ragged and not argument.is_list:
        value = as_handle(as_constant_array(value))  # as a constant, it would be planned each time
    elif isinstance(value, TensorListCPU | TensorListGPU):
        value = as_handle(value)
    if argument is None or not isinstance(value, Handle):
        return value
    if not argument.per_sample:
        if value._size is not None:
            raise TypeError(f"`{argument.name}` takes a constant, not a batch.")
        return value._batch.sample(0).copy()
    outline = value._value.outline
    if argument.dtype.kind == "f" or argument.ragged or (outline and outline.dtype.kind != "f"):
        return value
    return apply(SCHEMAS["cast"], spelling, [value], {"dtype": DALIDataType.INT64})  # as DALI does


def _lifted(value: Any, argument: Argument | None, spelling: str) -> Any:
    """Make a tensor of a constant that keeps changing, so that one plan serves all its values."""
    if argument is None or not argument.per_sample or argument.ragged:
        return value
    converted = constant_for(argument, value, f"{spelling} at {call_site()}")
    return as_handle(np.array(converted, argument.dtype)) if np.size(converted) else value


def _size_of(handles: Sequence[Handle], asked: Any) -> int | None:
    sizes = {handle._size for handle in handles if handle._size is not None}
    if asked is not None:
        if not (isinstance(asked, int | np.integer) and asked > 0):
            raise PipelineError(f"`batch_size` must be a positive int; got {asked!r:.100}.")
        sizes.add(int(asked))
    if len(sizes) > 1:
        raise PipelineError(f"it was given different batch sizes: {sorted(sizes)}.")
    return sizes.pop() if sizes else None


def _placement(schema: Schema, asked: Device) -> str:
    is_mixed = asked.device_id is not None and "gpu" not in schema.devices
    return "mixed" if is_mixed and "mixed" in schema.devices else asked.device_type


def _generator(rng: Any) -> RNG:
    if rng is not None and not isinstance(rng, RNG):
        raise PipelineError(f"`rng` takes a random.RNG; got {rng!r:.100}.")
    return rng or get_default_rng()


def apply(schema: Schema, spelling: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Call an operator. The results are batches if anything given is one, and else tensors."""
    own, line = dict(keywords), current_line(schema, spelling)
    try:
        asked, device = own.pop("batch_size", None), devices.device(own.pop("device", None))
        rng = _generator(own.pop("rng", None)) if schema.is_random else None
        for name in own.keys() & _ONLY_IN_PIPELINES:
            raise TypeError(f"there is no argument `{name}` here: {_ONLY_IN_PIPELINES[name]}.")
        handles = list(map(as_handle, inputs))
        stand_ins = tuple([_OPERANDS[handle._device.device_type] for handle in handles])
        for name, value in own.items():
            if line.varies and isinstance(value, _NUMBERS):
                value = own[name] = _lifted(value, schema.arguments.get(name), spelling)
            if type(value) not in _PLAIN:
                value = own[name] = _argument(value, schema.arguments.get(name), spelling)
                if isinstance(value, Handle):
                    handles.append(value)
                    own[name] = _OPERANDS[value._device.device_type]
        if (size := _size_of(handles, asked)) is None and schema.spans_batch:
            raise PipelineError("it needs a `batch_size`.")
    except (TypeError, ValueError) as error:
        if getattr(error, "operator", None):  # an earlier call's
            raise
        raise type(error)(f"{spelling} at {call_site()}: {error}") from None
    if device:
        own["device"] = _placement(schema, device)
    use = line.use_for(stand_ins, own)
    if use.node.device == "cpu":
        device = Device.CPU
    elif device is None:
        device = next(each._device for each in handles if each._device.device_id is not None)
    operands = [operand_of(handle, size) for handle in handles]
    context, mode = current.contexts[-1], current.modes[-1]
    count, draws = 1 if size is None else size, rng._draws() if rng else None
    call = Call(use, operands, count, draws, context.thread_pool, device.device_id)
    results = [handle_for(value, device, size) for value in call.make_results()]
    if schema.has_effects or call.depth > DEEPEST or mode._value_ > EvalMode.eager._value_:
        evaluate_now(call.pending_results())
    else:
        context._backlog.add(call, mode is EvalMode.deferred)
    return shaped_like(use.node.outputs, results)


def shaped_like(outputs: int | tuple[str, ...], results: Sequence[Any]) -> Any:
    if isinstance(outputs, tuple):
        return dict(zip(outputs, results, strict=True))
    return results[0] if outputs == 1 else tuple(results)


@functools.lru_cache(1024, typed=True)
def _typed_number(value: Any, _is_negative: bool) -> np.generic | None:
    return as_scalar(value)


def _scalar(value: Any) -> np.generic | None:
    if isinstance(value, np.generic):
        return value
    if isinstance(value, int | float):
        return _typed_number(value, not value and str(value)[0] == "-")  # -0.0 equals 0.0
    return as_scalar(value) if isinstance(value, ScalarConstant) else None


def arithmetic(function: str, *values: Any) -> Any:
    schema = SCHEMAS["_arithmetic"]
    spelling = f"math.{function}" if function.isalnum() else f"`{function}`"
    scalars = list(map(_scalar, values))
    if current_line(schema, spelling).varies or all(each is not None for each in scalars):
        values = tuple([v if s is None else s for v, s in zip(values, scalars, strict=True)])
        scalars = [None] * len(values)
    inputs = [value for value, scalar in zip(values, scalars, strict=True) if scalar is None]
    return apply(schema, spelling, inputs, {"function": function, "operands": scalars})
