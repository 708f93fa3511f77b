"""The parts of DALI's native core that programs call: tensors, schemas, GPUs and memory."""

import importlib
from collections.abc import Callable
from typing import Any

from feedline._frontends.graph import surfaces
from feedline._frontends.graph.introspection import (
    GetSchema,
    GetSchemaAndTarget,
    OpSchema,
    TryGetSchema,
)
from feedline._frontends.graph.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU
from feedline._runtime.devices import obstacle_to_cuda

__all__ = [
    "GetSchema",
    "GetSchemaAndTarget",
    "OpSchema",
    "TensorCPU",
    "TensorGPU",
    "TensorListCPU",
    "TensorListGPU",
    "TryGetSchema",
]


def _listing(operators: Callable[[], set[str]]) -> Callable[..., list[str]]:
    return lambda internal_ops=False: sorted(operators())


RegisteredCPUOps = _listing(surfaces.cpu_ops)
RegisteredGPUOps = _listing(surfaces.gpu_ops)
RegisteredMixedOps = _listing(surfaces.mixed_ops)


def GetCUDADeviceCount() -> int:
    """Return how many GPUs the CUDA back end could use."""
    if obstacle_to_cuda():
        return 0
    return int(importlib.import_module("feedline._cuda.driver").device_count())


def _hint(*arguments: Any, **keywords: Any) -> None:
    """A tuning hint without effect: each pipeline sizes its own pool, which is freed with it."""


PreallocateDeviceMemory = PreallocatePinnedMemory = ReleaseUnusedMemory = _hint


def _remembered_hint(value: float) -> tuple[Callable[[], float], Callable[[float], None]]:
    """Return the calls that get and set a hint, as programs put back what they found."""

    def set_value(new: float) -> None:
        nonlocal value
        value = new

    return lambda: value, set_value


GetHostBufferShrinkThreshold, SetHostBufferShrinkThreshold = _remembered_hint(0.5)
GetHostBufferGrowthFactor, SetHostBufferGrowthFactor = _remembered_hint(1.1)
GetDeviceBufferGrowthFactor, SetDeviceBufferGrowthFactor = _remembered_hint(1.1)


def SetBufferGrowthFactor(factor: float) -> None:
    SetHostBufferGrowthFactor(factor)
    SetDeviceBufferGrowthFactor(factor)


def RestrictPinnedMemUsage() -> bool:
    """Return False: DALI's variable that restricts pinned memory has no effect here."""
    return False
