"""Finds the axes that users choose by number or by letter."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Shaped
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, require_one_of


def by_number_or_letter(arguments: Arguments) -> None:
    require_one_of(arguments, "axes", "axis_names", or_none=True)


def numbered(axes: Sequence[int], ndim: int) -> list[int]:
    """Return the axes counted from the front."""
    if not all(-ndim <= axis < ndim for axis in axes):
        raise PipelineError(f"{ndim}-D samples do not have the axes {list(axes)}.")
    counted = [axis % ndim for axis in axes]
    if len(set(counted)) < len(counted):
        raise PipelineError(f"an axis occurs twice in {list(axes)}.")
    return counted


def numbered_rows(axes: np.ndarray, ndim: int) -> np.ndarray:
    """Do the same for a row for each sample. If they are all equal, only one is returned."""
    rows = axes[:1] if (axes == axes[0]).all() else axes
    return np.array([numbered(row, ndim) for row in rows.tolist()], np.int64)


def named(names: str, layout: str) -> list[int]:
    if not set(names) <= set(layout):
        raise PipelineError(f"the layout {layout!r} does not have the axes {names!r}.")
    return numbered([layout.index(name) for name in names], len(layout))


def chosen(input: Shaped, axes: Sequence[int] | None, names: str | None) -> list[int]:
    """Return the axes given in either way, or all of them."""
    ndim = input.shapes.shape[1]
    if names is not None:
        return named(names, input.layout)
    return list(range(ndim)) if axes is None else numbered(axes, ndim)


def layout_with(input: Shaped, axes: Sequence[int], names: str | None) -> str:
    """Return the layout with new axes at these places, or none if they have no names."""
    if not names:
        return ""
    if len(names) != len(axes):
        raise PipelineError(f"each new axis takes one letter; got {names!r} for {len(axes)}.")
    if len(input.layout) != input.shapes.shape[1]:
        raise PipelineError(f"new axes can be named {names!r} only if the input has a layout.")
    letters = list(input.layout)
    for axis, name in sorted(zip(axes, names, strict=True)):
        letters.insert(axis, name)
    return "".join(letters)
