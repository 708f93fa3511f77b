"""Finds the axes that users choose by number or by letter."""

from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Batch, Shaped, starts_of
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
    if (axes == axes[0]).all():
        return np.array([numbered(axes[0].tolist(), ndim)], np.int64)
    for row in axes.tolist():
        numbered(row[: row.index(row[-1]) + 1], ndim)  # without what `as_rows` added
    return axes % ndim


def as_rows(lists: Batch) -> np.ndarray:
    """Return a row for each sample. A shorter one repeats its last value, and so its last axis."""
    lengths = lists.volumes
    if lists.is_uniform:
        return lists.flat().reshape(len(lists), lengths[0])
    if not lengths.all():
        raise PipelineError("a list by axis is empty for only some of the samples.")
    columns = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
    return lists.flat()[starts_of(lengths)[:, None] + columns]


OR_FIRST_TWO = "?"
"""After names, it means axes 1 and 0 if there is no layout, as old serialized pipelines need."""


def named(names: str, layout: str) -> list[int]:
    if names.endswith(OR_FIRST_TWO):
        return named(names[:-1], layout) if layout else [1, 0]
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
