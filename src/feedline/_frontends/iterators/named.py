"""The iterator that every framework's plugin extends with its own tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.outputs import whole_of
from feedline._core.data.text import texts_of
from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.base import BaseIterator, Step, require
from feedline._frontends.iterators.epochs import LastBatchPolicy
from feedline._frontends.pipeline.pipeline import Pipeline

SAMPLE_ID = "sample_id"


def checked_names(names: Sequence[str], pipeline: Pipeline) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    require(
        len(set(names)) == len(names) == pipeline.num_outputs,
        f"`names` takes a different name for each of {pipeline.num_outputs} outputs; got {names}.",
    )
    return names


def check_sample_ids(kind: str | None, names: Sequence[str]) -> None:
    require(
        kind in (None, "name", "number"), f'`sample_ids` must be "name" or "number"; got {kind!r}.'
    )
    require(
        not (kind and SAMPLE_ID in names),
        f"With `sample_ids`, no output can be named {SAMPLE_ID!r}.",
    )


def ids_of(outputs: Sequence[TensorList], kind: str | None) -> np.ndarray:
    """Return the name or the number of each sample in one pipeline's outputs."""
    for output in outputs:
        if (origins := output._batch.origins) and len(origins.dataset):
            if kind == "number":
                return origins.numbers.astype(np.int64)
            describe = whole_of(origins.dataset).describe
            return np.array(list(map(describe, origins.numbers.tolist())), object)
    raise PipelineError("`sample_ids` needs an output that comes from a reader.")


class NamedIterator(BaseIterator):
    """Parameters
    ----------
    pipelines
        One pipeline, or a list with one for each shard or GPU. They are built if need be.
    output_map
        A name for each of a pipeline's outputs. Each step is a list with a dict per pipeline.
    size
        The samples in an epoch, over all the pipelines. With neither this nor `reader_name`, an
        epoch lasts until an external source ends it.
    reader_name
        The reader whose shards set the length of an epoch, and whose padding is known.
    auto_reset
        Whether the next epoch starts by itself once this one has raised StopIteration.
    last_batch_padded
        With `size`, whether the readers pad their last batches.
    last_batch_policy
        Whether a last batch that the epoch does not fill is filled up, dropped or cut short.
    fill_last_batch, stop_at_epoch
        Old ways to choose between FILL and PARTIAL.
    prepare_first_batch
        Whether to start work now, and not at the first step.
    sample_ids
        With "name" or "number", each dict also has the entry "sample_id": a NumPy array of the
        samples' files or records, or of their numbers in the reader's dataset.
    dynamic_shape
        A tuning hint without effect: shapes may always change between steps.
    """

    _RAGGED_ADVICE = "Resize, crop or pad them."
    _sample_id_kind: str | None = None

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: float = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        *,
        stop_at_epoch: bool | None = None,
        sample_ids: str | None = None,
    ) -> None:
        self.output_map = list(output_map)
        require(
            len(set(output_map)) == len(output_map), f"`output_map` repeats a name: {output_map}."
        )
        check_sample_ids(sample_ids, output_map)
        self._sample_id_kind = sample_ids
        super().__init__(
            pipelines,
            size,
            reader_name,
            auto_reset,
            fill_last_batch if stop_at_epoch is None else not stop_at_epoch,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )
        for outputs in (pipe.num_outputs for pipe in self._pipes):
            require(
                outputs == len(output_map),
                f"`output_map` has {len(output_map)} names, for {outputs} outputs.",
            )

    def _dense_output(self, position: int, output: TensorList) -> np.ndarray:
        try:
            return output.as_cpu().as_array()
        except PipelineError as error:
            name = self.output_map[position]
            raise PipelineError(f"Output {name!r}: {error} {self._RAGGED_ADVICE}") from None

    def _convert_output(
        self, pipeline: Pipeline, position: int, output: TensorList, count: int | None
    ) -> Any:
        """Return the first `count` samples of an output, or all, in the framework's own form."""
        raise NotImplementedError

    def _convert_step(self, outputs: Step, counts: Sequence[int | None]) -> Any:
        kind = self._sample_id_kind
        return [
            {
                name: self._convert_output(pipe, i, batches[i], count)
                if (texts := texts_of(batches[i]._batch)) is None
                else texts[:count]
                for i, name in enumerate(self.output_map)
            }
            | ({SAMPLE_ID: ids_of(batches, kind)[:count]} if kind else {})
            for pipe, batches, count in zip(self._pipes, outputs, counts, strict=False)
        ]

    def __next__(self) -> Any:
        with self._feedline_lock:
            self._ever_consumed = True
            if self._first_batch is not None:
                step, self._first_batch = self._first_batch, None
                return step
            outputs = self._get_outputs()
            self._advance_and_check_drop_last()
            self._schedule_runs()
            counts: Sequence[int | None] = self._feedline_epochs.kept() or [None] * len(outputs)
        return self._convert_step(outputs, counts)
