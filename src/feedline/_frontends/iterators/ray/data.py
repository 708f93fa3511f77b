"""A pipeline as a step of Ray Data."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.text import texts_of
from feedline._core.errors import PipelineError, SampleError, detached
from feedline._datasets.objects.items import as_sample
from feedline._frontends.iterators.named import checked_names
from feedline._frontends.iterators.ray.errors import plain_errors
from feedline._frontends.pipeline.pipeline import Pipeline, built, copy_of

_ENOUGH_TO_JUDGE = 50  # bad rows


def _as_samples(name: str, column: np.ndarray) -> Any:
    """Ray holds files' bytes, strings, dicts and arrays of different shapes as objects."""
    if column.dtype.kind not in "OSU":
        return column
    try:
        return [as_sample(item)[0] for item in column]
    except (TypeError, OSError) as error:
        raise SampleError(f"A row has no usable {name!r}: {error}") from None


def _as_column(parts: Sequence[Batch]) -> np.ndarray:
    if not parts or parts[0].is_text:
        return np.array([text for part in parts for text in texts_of(part) or ()], object)
    if len({shape for part in parts for shape in map(tuple, part.shapes.tolist())}) == 1:
        arrays = [part.dense() for part in parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return np.fromiter((sample for part in parts for sample in part.samples()), object)


def _first_iteration() -> int:
    """Draws are keyed by position, so each actor starts far from any other."""
    ray = sys.modules.get("ray")
    actor = ray and ray.is_initialized() and ray.get_runtime_context().get_actor_id()
    return int(actor[:10], 16) if actor else 0


class PipelineStep:
    """For `Dataset.map_batches`: feeds columns to the external sources that have their names.

    The outputs take those columns' place, and the other columns pass through. Ray's batches may be
    of any size. A `{bytes, path}` column gives its bytes.

    Parameters
    ----------
    make_pipeline
        Returns the pipeline. With `on_error="skip"`, bad rows are dropped from every column.
    names
        A column name for each of the pipeline's outputs.
    """

    def __init__(self, make_pipeline: Callable[[], Pipeline], names: Sequence[str]) -> None:
        pipeline = make_pipeline()
        self._names, self._skips = checked_names(names, pipeline), pipeline.on_error == "skip"
        # A substitute would put one row's sample in another row.
        self._pipeline = copy_of(pipeline, on_error="raise") if self._skips else pipeline
        schedule = built(self._pipeline).schedule
        schedule.consumed += _first_iteration()
        self._inputs = [feed.node.name or "" for feed in schedule.feeds if not feed.has_source]
        if not self._inputs or not all(self._inputs):
            raise PipelineError(
                "The pipeline needs an `external_source(name=...)` for each column."
            )
        self._kept = self._dropped = 0

    def _drop(self, error: SampleError) -> None:
        self._dropped += 1
        if self._dropped > max(_ENOUGH_TO_JUDGE, self._kept):
            raise PipelineError(f"Too much of the data is bad to go on, such as: {error}")
        logging.getLogger("feedline").warning("feedline: dropping a row: %s", str(error))

    def _results(
        self, batch: Mapping[str, np.ndarray], first: int, end: int
    ) -> Iterator[tuple[range, list[Batch]]]:
        """Yield runs of good rows, and their outputs. Bad rows are found by halving."""
        try:
            inputs = {name: _as_samples(name, batch[name][first:end]) for name in self._inputs}
            outputs = [output.as_cpu()._batch for output in self._pipeline.run(**inputs)]
        except SampleError as error:
            if not self._skips:
                raise
            if end - first == 1:
                self._drop(detached(error))
                return
        else:
            self._kept += end - first
            yield range(first, end), outputs
            return
        yield from self._results(batch, first, (first + end) // 2)
        yield from self._results(batch, (first + end) // 2, end)

    def __call__(self, batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if missing := [name for name in self._inputs if name not in batch]:
            raise PipelineError(f"There is no column {missing[0]!r}; there are {list(batch)}.")
        rows, size = len(batch[self._inputs[0]]), self._pipeline.max_batch_size
        with plain_errors():
            results = [
                result
                for first in range(0, rows, size)
                for result in self._results(batch, first, min(first + size, rows))
            ]
        kept = [row for run, _ in results for row in run]
        others = {
            name: column if len(kept) == rows else column[kept]
            for name, column in batch.items()
            if name not in self._inputs
        }
        return others | {
            name: _as_column([outputs[position] for _, outputs in results])
            for position, name in enumerate(self._names)
        }
