"""The loader's `device`: which GPU makes its batches, and how the rest of a batch gets there."""

from typing import Any

import torch
from torch.utils import _pytree as pytree

from feedline._engine.planning.placement import usable_gpu


def gpu_for(device: torch.device | None) -> int | None:
    """Return the number of the GPU that can render for a device."""
    if device is None or device.type != "cuda" or (number := usable_gpu(device.index)) is None:
        return None
    from feedline._cuda import self_test

    return number if self_test.passes(number, "images") else None


def moved(batch: Any, device: torch.device) -> Any:
    """Move each tensor, and each object with a `to`, as Hugging Face's batches have."""

    def move(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return leaf.to(device, non_blocking=device.type == "cuda")
        return leaf.to(device) if callable(getattr(leaf, "to", None)) else leaf

    return pytree.tree_map(move, batch)
