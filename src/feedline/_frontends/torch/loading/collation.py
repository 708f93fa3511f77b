"""PyTorch's default collation, except that tensors which were made side by side are not copied."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.data._utils import collate as stock

from feedline._core.data.batch import Allocator
from feedline._frontends.torch.deferring.placeholders import PendingTensor


def _side_by_side(tensors: Sequence[Any]) -> torch.Tensor | None:
    if not all(issubclass(kind, PendingTensor) for kind in set(map(type, tensors))):
        return None
    first = tensors[0].source
    results, place, start = first.call.results, first.place, first.call.row
    for row, tensor in enumerate(tensors, start):
        output = tensor.source
        if output.call.row != row or output.call.results is not results or output.place != place:
            return None
    return results and results.stacked(place, start, len(tensors))


def _stacked(tensors: Sequence[torch.Tensor], allocate: Allocator) -> torch.Tensor:
    """Copy them into memory that is used again, if they are of the ordinary kind."""
    first = tensors[0]
    if first.layout != torch.strided or first.is_nested:
        return stock.collate_tensor_fn(tensors)
    kinds = {(type(t), t.shape, t.dtype, t.is_cpu, t.requires_grad) for t in tensors}
    if kinds != {(torch.Tensor, first.shape, first.dtype, True, False)} or not first.nbytes:
        return torch.stack(tensors)
    room = torch.from_numpy(allocate(len(tensors) * first.nbytes)).view(first.dtype)
    return torch.stack(tensors, out=room.view(len(tensors), *first.shape))


def collate(samples: Sequence[Any], allocate: Allocator) -> Any:
    taken: set[int] = set()

    def stack(tensors: Sequence[Any], **_options: Any) -> torch.Tensor:
        # A tensor that a sample has twice gives two tensors that share nothing.
        if id(tensors[0]) not in taken and (stacked := _side_by_side(tensors)) is not None:
            taken.add(id(tensors[0]))
            return stacked
        real = [t.source.real() if isinstance(t, PendingTensor) else t for t in tensors]
        return _stacked(real, allocate)

    functions = stock.default_collate_fn_map
    if functions.get(torch.Tensor) is stock.collate_tensor_fn:
        functions = {**functions, torch.Tensor: stack}
    return stock.collate(samples, collate_fn_map=functions)
