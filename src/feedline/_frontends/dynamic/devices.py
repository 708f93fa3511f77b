"""Devices and CUDA streams. As in pipelines, "gpu" means the CPU where no GPU can be used."""

import importlib
import threading
from typing import Any, ClassVar, Self, TypeAlias

from feedline._core.data.device import DLPACK_CUDA, stream_handle
from feedline._runtime.devices import obstacle_to_cuda

_TYPES = {"cpu": "cpu", "gpu": "gpu", "cuda": "gpu", "mixed": "gpu"}
_DLPACK_TYPES = {1: "cpu", DLPACK_CUDA: "gpu", 3: "cpu", 13: "gpu"}  # also pinned, and managed


class _Chosen(threading.local):
    def __init__(self) -> None:
        self.devices: list[Device] = []
        self.streams: dict[int | None, Stream | None] = {}


_chosen = _Chosen()
_default_streams: dict[int | None, "Stream | None"] = {}


def _cuda() -> Any:
    """Return the module that talks to CUDA, or None if there is no GPU to talk to."""
    return None if obstacle_to_cuda() else importlib.import_module("feedline._cuda.driver")


class Device:
    """The CPU, or a GPU. Inside `with Device("gpu:1"):`, "gpu" means that one."""

    CPU: ClassVar["Device"]

    def __init__(self, name: str, device_id: int | None = None) -> None:
        written, _, number = name.partition(":")
        if written not in _TYPES:
            raise ValueError(f'A device is "cpu", "gpu" or "gpu:N"; got {name!r}.')
        if number and device_id is not None:
            raise ValueError(f"{name!r} has a number already, so it takes no other.")
        self.device_type = _TYPES[written]
        device_id = int(number) if number else device_id
        if device_id is not None and (self.device_type == "cpu" or device_id < 0):
            raise ValueError(f"There is no {self.device_type} with the number {device_id}.")
        self.device_id = (
            Device.default_device_id(self.device_type) if device_id is None else device_id
        )

    def __str__(self) -> str:
        return "cpu" if self.device_id is None else f"gpu:{self.device_id}"

    def __repr__(self) -> str:
        number = "" if self.device_id is None else f", device_id={self.device_id}"
        return f"Device(device_type={self.device_type!r}{number})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.device_id == other.device_id

    def __hash__(self) -> int:
        return hash(self.device_id)

    def __enter__(self) -> Self:
        _chosen.devices.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _chosen.devices.pop()

    @staticmethod
    def current() -> "Device":
        """Return the innermost `with` block's device, or else a GPU if one can be used."""
        if _chosen.devices:
            return _chosen.devices[-1]
        return Device.CPU if obstacle_to_cuda() else Device("gpu")

    @staticmethod
    def default_device_id(device_type: str) -> int | None:
        """Return the number of the GPU that "gpu" means now, and None for "cpu"."""
        if device_type == "cpu":
            return None
        for chosen in reversed(_chosen.devices):
            if chosen.device_id is not None:
                return chosen.device_id
        try:
            return cuda.current_device() if (cuda := _cuda()) else 0
        except Exception:  # the planner finds the same fault, and reports it
            return 0

    @staticmethod
    def type_from_dlpack(dev_type: int) -> str:
        if int(dev_type) not in _DLPACK_TYPES:
            raise ValueError(f"DLPack's device type {dev_type} is neither the CPU nor CUDA.")
        return _DLPACK_TYPES[int(dev_type)]

    @staticmethod
    def from_dlpack(dlpack_device: Any) -> "Device":
        """Return the device of a DLPack tensor, or for what its `__dlpack_device__` gives."""
        if not isinstance(dlpack_device, tuple):
            dlpack_device = dlpack_device.__dlpack_device__()
        kind, number = dlpack_device
        return Device.CPU if Device.type_from_dlpack(kind) == "cpu" else Device("gpu", number)


Device.CPU = Device("cpu")

DeviceLike: TypeAlias = Device | str | Any
"""A `Device`, its name, or a `torch.device`."""


def device(obj: DeviceLike, id: int | None = None) -> Any:
    """Return the `Device` for a name such as "gpu:1" or for a `torch.device`. None stays None."""
    if isinstance(obj, str):
        return Device(obj, id)
    if id is not None:
        raise ValueError("Only the name of a device can be given a number.")
    if obj is None or isinstance(obj, Device):
        return obj
    if type(obj).__module__ == "torch":
        return Device(obj.type, obj.index if obj.type != "cpu" else None)
    raise TypeError(f"Expected a Device, its name or a torch.device; got {obj!r:.100}.")


class Stream:
    """A CUDA stream, new or of another library. Without a GPU, a new one has the handle 0."""

    create_new: ClassVar[Any] = object()

    def __init__(self, *, stream: Any = create_new, device_id: int | None = None) -> None:
        own = getattr(stream, "device_id", getattr(stream, "device_index", None))
        own = None if own == -1 else own  # CuPy's default stream is of any GPU
        if None not in (own, device_id) and own != device_id:
            raise ValueError(f"The stream is on GPU {own}, not on GPU {device_id}.")
        self.device_id = Device("gpu", device_id if own is None else own).device_id
        if stream is Stream.create_new:
            stream = cuda.Driver(self.device_id, 0).new_stream() if (cuda := _cuda()) else 0
        self._stream = stream  # which this keeps alive
        self.handle = stream if isinstance(stream, int) else stream_handle(stream)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def __repr__(self) -> str:
        return f"Stream(handle={self.handle:#x}, device_id={self.device_id})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[int, int | None]:
        return self.handle, self.device_id

    def synchronize(self) -> None:
        """Wait for the work that is queued on it."""
        if cuda := _cuda():
            cuda.Driver(self.device_id, 0).mark(self.handle).synchronize()


def stream(*, stream: Any = Stream.create_new, device_id: int | None = None) -> Stream | None:
    """Wrap a stream of any library or a raw handle, or else make a new one. None stays None."""
    return None if stream is None else Stream(stream=stream, device_id=device_id)


def set_default_stream(cuda_stream: Any, /, device_id: int | None = None) -> None:
    """Set a GPU's stream for the threads that have none of their own. None clears it."""
    wrapped = stream(stream=cuda_stream, device_id=device_id)
    _default_streams[(wrapped or Device("gpu", device_id)).device_id] = wrapped


def get_default_stream(device_id: int | None = None) -> Stream | None:
    """Return what `set_default_stream` set for a GPU."""
    return _default_streams.get(Device("gpu", device_id).device_id)


def set_current_stream(cuda_stream: Any, /) -> None:
    """Set this thread's stream for the current GPU. None clears it."""
    number = Device.default_device_id("gpu")
    _chosen.streams[number] = stream(stream=cuda_stream, device_id=number)


def get_current_stream() -> Stream | None:
    """Return this thread's stream for the current GPU, or else the default one, or None."""
    return _chosen.streams.get(Device.default_device_id("gpu")) or get_default_stream()
