"""Gives each output its form: one array, a list of arrays, a list of strings or class numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from feedline._core.data.device import on_host
from feedline._core.data.text import texts_of
from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.named import SAMPLE_ID, check_sample_ids, checked_names, ids_of
from feedline._frontends.loaders.meanings import Meaning, meaning_of
from feedline._frontends.pipeline.pipeline import Pipeline, defined

Kept = slice | np.ndarray

_WIDENED = frozenset(map(np.dtype, ("i1", "i2", "u2", "i4", "u4", "i8")))  # uint8 may be data
_LABEL_SHAPES: dict[Meaning, list[list[int]]] = {
    Meaning.LABEL: [[], [1]],
    Meaning.SCALAR_LABEL: [[]],
    Meaning.ROWS: [],
}


class Outputs:
    """It makes NumPy arrays, and a subclass a framework's own."""

    def __init__(
        self,
        pipeline: Pipeline,
        names: Sequence[str] | None,
        ragged: Iterable[str | int],
        sample_ids: str | None,
    ) -> None:
        keys: list[Any] = [] if names is None else checked_names(names, pipeline)
        check_sample_ids(sample_ids, keys)
        self._keys = keys + [SAMPLE_ID] * bool(keys and sample_ids)
        self._sample_ids = sample_ids
        self._meanings = [meaning_of(node._port) for node in defined(pipeline).outputs]
        self.lists = {  # the positions of those that stay lists even where their shapes agree
            position
            for position, meaning in enumerate(self._meanings)
            if meaning is Meaning.ROWS and pipeline.max_batch_size > 1
        }
        positions = list(range(len(self._meanings)))
        for key in [ragged] if isinstance(ragged, str | int) else ragged:
            if key not in keys + positions:
                raise PipelineError(f"`ragged` takes some of {keys or positions}; got {key!r}.")
            self.lists.add(keys.index(key) if isinstance(key, str) else key)

    def _own(self, array: np.ndarray) -> Any:
        return array

    def _stacked(self, output: TensorList) -> Any:
        return on_host(output._batch).dense()

    def _samples(self, output: TensorList) -> list[Any]:
        return on_host(output._batch).samples()

    def values(self, outputs: Sequence[TensorList], kept: Kept) -> list[Any] | None:
        """Return the kept samples of each output, or None if there are none."""
        rows = None if isinstance(kept, slice) else kept.tolist()
        if not outputs or rows == []:
            return None
        values = []
        for position, output in enumerate(outputs):
            batch, meaning = output._batch, self._meanings[position]
            if batch.is_text:
                value: Any = texts_of(batch)
            elif position in self.lists or not batch.is_uniform:
                self.lists.add(position)
                value = self._samples(output)
            elif (
                meaning is not Meaning.OTHER
                and batch.dtype in _WIDENED
                and batch.shapes[0].tolist() in _LABEL_SHAPES[meaning]
            ):
                value = self._own(on_host(batch).flat().astype(np.int64))
            else:
                value = self._stacked(output)
            if rows is not None:
                value = [value[row] for row in rows] if isinstance(value, list) else value[kept]
            values.append(value)
        if self._sample_ids:
            values.append(ids_of(outputs, self._sample_ids)[kept])
        return values

    def batch(self, values: list[Any]) -> dict[str, Any] | tuple[Any, ...]:
        return dict(zip(self._keys, values, strict=True)) if self._keys else tuple(values)
