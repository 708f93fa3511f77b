"""Takes a call's arguments apart and puts them together, far quicker than PyTorch's pytree."""

import enum
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from feedline._frontends.torch.transforms.entries.albumentations import Script

Structure = Any
"""None for a leaf; otherwise its container's class, its keys if it is a dict, and its children."""


class Style(enum.Enum):
    """How a transform is given the one value that stands for its arguments."""

    ONE = enum.auto()
    SEVERAL = enum.auto()
    KEYWORDS = enum.auto()

    def call(self, function: Callable[..., Any], value: Any) -> Any:
        if self is Style.ONE:
            return function(value)
        return function(*value) if self is Style.SEVERAL else function(**value)


def flatten(value: Any, leaves: list[Any]) -> Structure:
    kind = type(value)
    if kind is dict:
        return kind, tuple(value), tuple([flatten(each, leaves) for each in value.values()])
    if kind is tuple or kind is list:
        return kind, None, tuple([flatten(each, leaves) for each in value])
    leaves.append(value)
    return None


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, children = structure
    values = [unflatten(child, leaves) for child in children]
    return kind(values) if keys is None else dict(zip(keys, values, strict=True))


class Form(NamedTuple):
    """What a transform's choice of code may depend on, in an image, a tensor or an array."""

    kind: type
    element: Hashable  # a mode or a dtype
    rank: int = 0


CONSTANTS = str, bytes, int, float, type(None), np.generic, Script
"""The leaves that transforms pass on, and that cannot be changed while a call waits."""


def form_of(leaf: Any) -> Form | None:
    if isinstance(leaf, Image.Image):
        return Form(Image.Image, leaf.mode)
    if isinstance(leaf, torch.Tensor):
        with torch._C.DisableTorchFunctionSubclass():
            return Form(type(leaf), leaf.dtype, leaf.ndim)
    return Form(type(leaf), leaf.dtype, leaf.ndim) if isinstance(leaf, np.ndarray) else None


def copy_of(leaf: Any) -> Any:
    if isinstance(leaf, torch.Tensor):
        with torch._C.DisableTorchFunctionSubclass():
            copied = leaf.clone().as_subclass(type(leaf))
        vars(copied).update(vars(leaf))
        return copied
    return leaf.copy()


def elements_in(leaf: Any) -> int:
    if isinstance(leaf, Image.Image):
        return 3 * leaf.width * leaf.height
    if isinstance(leaf, torch.Tensor):
        return leaf.numel()
    return leaf.size if isinstance(leaf, np.ndarray | Script) else 0
