"""Turns the `labels` argument into numbers: classes, floats, or the names of classes."""

import re
from collections.abc import Sequence

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Label

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


def _by_name(labels: Sequence[Label], names: Sequence[str]) -> np.ndarray:
    numbers = dict(zip(names, range(len(names)), strict=True))
    if len(numbers) < len(names):
        raise PipelineError("`classes` repeats a name.")
    try:
        return np.fromiter(map(numbers.__getitem__, labels), np.int32)  # type: ignore[arg-type]
    except KeyError as error:
        raise PipelineError(f"`labels` has {error}, which is not the name of a class.") from None


def numbered(
    labels: Sequence[Label], classes: Sequence[str] | None = None, are_floats: bool = False
) -> tuple[np.ndarray, list[str] | None]:
    """Return the labels as int32 if all are whole, or else as float32; and the classes' names."""
    texts = [label for label in set(labels) if isinstance(label, str)]
    if texts and (classes or not all(map(_NUMBER.fullmatch, texts))):
        if are_floats:
            raise PipelineError("`labels` has names, which cannot be FLOAT.")
        names = list(classes or sorted(texts))
        return _by_name(labels, names), names
    values = np.array(labels, np.float64)
    with np.errstate(all="ignore"):
        is_whole = not (are_floats or (values % 1).any())
        typed = values.astype(np.int32 if is_whole else np.float32)
    if (wrong := typed != values if is_whole else ~np.isfinite(typed)).any():
        raise PipelineError(f"labels must fit 32 bits, and be finite; got {values[wrong][0]:g}.")
    if classes and not (is_whole and 0 <= typed.min() <= typed.max() < len(classes)):
        raise PipelineError(f"`labels` must be among the {len(classes)} `classes`.")
    return typed, list(classes) if classes else None
