"""Reads the arguments that many transforms share, and refuses those that cannot be honoured."""

import numbers
import sys
from typing import Any

import numpy as np

PILLOW_FILTERS = "nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"


class Unfused(Exception):
    """The real transform must run. The message follows its name, as in "Pad <message>".

    Whether this is raised must not depend on the draws, unless the real transform would then fail:
    it draws afresh, and its distribution would be skewed.
    """


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unfused(otherwise)


def is_v1(transform: object) -> bool:
    """Return whether it is of torchvision's first API, which takes one image and nothing else."""
    module = type(transform).__module__
    return module.startswith("torchvision.") and not module.startswith("torchvision.transforms.v2")


def version_of(library: str) -> str:
    return str(getattr(sys.modules.get(library), "__version__", ""))


def release_of(library: str) -> tuple[int, ...]:
    """Return the first two numbers of its version, or none if it is not imported or has none."""
    parts = version_of(library).split(".")[:2]
    return tuple(map(int, parts)) if all(map(str.isdigit, parts)) else ()


def is_before(release: tuple[int, int]) -> bool:
    """Return whether the user's torchvision is older than one that changed some results."""
    return () < release_of("torchvision") < release


def tv_tensors() -> Any:
    """Return torchvision's types, or None if the user's program has not imported them."""
    return sys.modules.get("torchvision.tv_tensors")


def filter_of(transform: Any) -> str:
    chosen = transform.interpolation
    if isinstance(chosen, int) and 0 <= chosen < len(PILLOW_FILTERS):
        return PILLOW_FILTERS[chosen]
    name = getattr(chosen, "value", None if is_v1(transform) else chosen)
    require(name in PILLOW_FILTERS or name == "nearest-exact", f"has the filter {chosen!r}")
    return str(name)


def whole_numbers(value: Any, name: str, counts: tuple[int, ...]) -> np.ndarray:
    """Return an int or a sequence of them as an array, whose length is one of `counts`."""
    values = [value] if isinstance(value, numbers.Number) else list(value)
    are_whole = all(isinstance(each, int | np.integer) for each in values)
    require(are_whole and len(values) in counts, f"has {name}={value!r}")
    return np.array(values, np.int64)


def size_of(transform: Any) -> np.ndarray:
    """Return the height and width that a crop is to have."""
    size = whole_numbers(transform.size, "size", (1, 2))
    require(size[0] > 0 < size[-1], f"has size={transform.size!r}")
    return size if len(size) == 2 else size.repeat(2)


def for_each(row: np.ndarray, count: int) -> np.ndarray:
    """Return a table that has the same row for each sample."""
    return row[None].repeat(count, axis=0)
