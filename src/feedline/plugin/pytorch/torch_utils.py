"""Turns single tensors and batches into PyTorch's."""

from typing import Any

import torch

from feedline._core.data.foreign import as_array
from feedline._frontends.graph.tensors import TensorGPU
from feedline._frontends.iterators.pytorch import feed_ndarray, to_torch_type

__all__ = ["feed_ndarray", "to_torch_tensor", "to_torch_type"]


def to_torch_tensor(dali_tensor: Any, copy: bool = False, device_id: int | None = None) -> Any:
    """Return a tensor or a dense batch for PyTorch: on a GPU, if it was placed there."""
    dense = dali_tensor.as_tensor() if hasattr(dali_tensor, "as_tensor") else dali_tensor
    tensor = torch.from_numpy(as_array(dense))
    if isinstance(dense, TensorGPU) and torch.cuda.is_available():
        return tensor.to(torch.device("cuda", device_id))
    return tensor.clone() if copy else tensor
