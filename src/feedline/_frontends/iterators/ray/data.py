"""A pipeline as a step of Ray Data."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._frontends.iterators.named import checked_names
from feedline._frontends.iterators.ray.errors import plain_errors
from feedline._frontends.pipeline.pipeline import Pipeline, built


def _as_samples(column: np.ndarray) -> Any:
    """Ray holds files' bytes, strings and arrays of different shapes as objects."""
    if column.dtype.kind not in "OSU":
        return column
    items = (item.encode() if isinstance(item, str) else item for item in column)
    return [np.frombuffer(item, np.uint8) if isinstance(item, bytes) else item for item in items]


def _as_column(parts: Sequence[Any]) -> np.ndarray:
    if len({shape for part in parts for shape in part.shape()}) == 1:
        arrays = [part.as_array() for part in parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return np.fromiter((part.at(i) for part in parts for i in range(len(part))), object)


class PipelineStep:
    """For `Dataset.map_batches`: feeds columns to the external sources that have their names.

    The outputs take those columns' place, and the other columns pass through. Ray's batches may be
    of any size.

    Parameters
    ----------
    make_pipeline
        Returns the pipeline. Leave its seed open, or every actor makes the same random draws.
    names
        A column name for each of the pipeline's outputs.
    """

    def __init__(self, make_pipeline: Callable[[], Pipeline], names: Sequence[str]) -> None:
        self._pipeline = pipeline = make_pipeline()
        self._names = checked_names(names, pipeline)
        feeds = built(pipeline).schedule.feeds
        self._inputs = [feed.node.name or "" for feed in feeds if not feed.has_source]
        if not self._inputs or not all(self._inputs):
            raise PipelineError(
                "The pipeline needs an `external_source(name=...)` for each column."
            )
        if pipeline.on_error == "skip":
            raise PipelineError('`on_error="skip"` would put samples in other samples\' rows.')

    def __call__(self, batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if missing := [name for name in self._inputs if name not in batch]:
            raise PipelineError(f"There is no column {missing[0]!r}; there are {list(batch)}.")
        rows, size, results = len(batch[self._inputs[0]]), self._pipeline.max_batch_size, []
        for start in range(0, rows, size):
            inputs = {name: _as_samples(batch[name][start : start + size]) for name in self._inputs}
            with plain_errors():
                results.append([output.as_cpu() for output in self._pipeline.run(**inputs)])
        others = {name: column for name, column in batch.items() if name not in self._inputs}
        return others | {
            name: _as_column([outputs[position] for outputs in results])
            for position, name in enumerate(self._names)
        }
