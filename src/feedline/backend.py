"""The tensor classes under their older module name, and DALI's calls that tune its memory."""

from typing import Any

from feedline._frontends.graph.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]


def _hint(*arguments: Any, **keywords: Any) -> None:
    """A tuning hint without effect: each pipeline sizes its own pool, which is freed with it."""


SetHostBufferShrinkThreshold = SetHostBufferGrowthFactor = _hint
SetDeviceBufferGrowthFactor = SetBufferGrowthFactor = _hint
PreallocateDeviceMemory = PreallocatePinnedMemory = ReleaseUnusedMemory = _hint
