"""Makes batches of an object's items, in whichever process it is."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.fields import Fields
from feedline._core.data.foreign import Stack, as_array
from feedline._core.errors import PipelineError


class BadItems(Exception):
    """Its one argument has the number and the fault of each item that could not be had."""


def length_of(dataset: Any) -> int | None:
    if not hasattr(type(dataset), "__getitem__") or isinstance(dataset, str | bytes):
        return None
    if hasattr(type(dataset), "__len__"):
        return len(dataset)
    return dataset.shape[0] if getattr(dataset, "shape", None) else None  # as Zarr's arrays


def as_sample(value: Any) -> tuple[Any, str]:
    """Return a string or an array, and its layout."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value), ""
    if (pillow := sys.modules.get("PIL.Image")) and isinstance(value, pillow.Image):
        return np.atleast_3d(np.asarray(value)), "HWC"
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:  # Hugging Face's, not decoded
        is_outside = value["bytes"] is None and value["path"]
        value = np.fromfile(value["path"], np.uint8) if is_outside else value["bytes"]
    return as_array(value), ""


class Items:
    def __init__(self, dataset: Any, count: int | None, keys: Sequence[str] | None) -> None:
        if hasattr(dataset, "iloc"):  # pandas indexes by label, and a table by column
            dataset = dataset.to_records(index=False) if dataset.ndim == 2 else dataset.to_numpy()
        self._dataset, self._fields, self._is_single = (
            dataset,
            Fields(count, keys),
            not (count or keys),
        )
        self.outputs = len(keys) if keys else count or 1

    def _samples(self, item: Any) -> list[tuple[Any, str]]:
        if self._is_single and isinstance(item, tuple):
            raise PipelineError(f"it is a tuple, so set `num_outputs={len(item)}`.")
        values = self._fields.of(item)
        try:
            return list(map(as_sample, values))
        except TypeError as error:
            raise ValueError(str(error)) from None

    def read(self, numbers: Sequence[int], allocators: Sequence[Allocator]) -> list[Batch]:
        stacks = list(map(Stack, allocators))
        faults: list[tuple[int, str]] = []
        first_error: Exception | None = None
        for number in numbers:
            is_had = False
            try:
                item, is_had = self._dataset[number], True
                for stack, sample in zip(stacks, self._samples(item), strict=True):
                    stack.add(*sample)
            except MemoryError:
                raise
            except Exception as error:
                if is_had and isinstance(error, PipelineError):  # no one item is to blame
                    raise PipelineError(f"at item {number}, {error}") from None
                faults.append((number, f"{type(error).__name__}: {error}".rstrip(".: ")))
                first_error = first_error or error
        if faults:
            raise BadItems(faults) from first_error
        return [stack.take() for stack in stacks]
