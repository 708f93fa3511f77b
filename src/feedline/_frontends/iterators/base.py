"""The iterator that every framework's plugin extends with its own tensors."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.epochs import Epochs, LastBatchPolicy, ReaderEpochs
from feedline._frontends.pipeline.pipeline import Pipeline, built

SAMPLE_ID = "sample_id"
_AUTO_RESETS = {None: False, False: False, "no": False, True: True, "yes": True}


class IteratorArgumentError(PipelineError, AssertionError):
    """DALI checks an iterator's arguments with `assert`, so this is an AssertionError too."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise IteratorArgumentError(message)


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
            return np.array(list(map(origins.dataset.describe, origins.numbers.tolist())), object)
    raise PipelineError("`sample_ids` needs an output that comes from a reader.")


class BaseIterator:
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
        self._pipes = list(pipelines) if isinstance(pipelines, Sequence) else [pipelines]
        self.output_map = list(output_map)
        require(self._pipes and self._pipes[0], "An iterator needs at least one pipeline.")
        require(
            len(set(output_map)) == len(output_map), f"`output_map` repeats a name: {output_map}."
        )
        require(
            auto_reset in _AUTO_RESETS,
            f'`auto_reset` must be a bool, "yes" or "no"; got {auto_reset!r}.',
        )
        self._auto_reset = _AUTO_RESETS[auto_reset]
        check_sample_ids(sample_ids, output_map)
        self._sample_ids = sample_ids
        if stop_at_epoch is not None:
            fill_last_batch = not stop_at_epoch
        if fill_last_batch is not None:
            last_batch_policy = LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
        require(
            isinstance(last_batch_policy, LastBatchPolicy),
            "`last_batch_policy` must be a LastBatchPolicy.",
        )

        self.batch_size = self._pipes[0].max_batch_size
        for pipe in self._pipes:
            pipe.build()
            require(
                pipe.max_batch_size == self.batch_size, "The pipelines must have one batch size."
            )
            outputs = pipe.num_outputs
            require(
                outputs == len(output_map),
                f"`output_map` has {len(output_map)} names, for {outputs} outputs.",
            )
        self._epochs = self._make_epochs(
            int(size), reader_name, last_batch_policy, last_batch_padded
        )
        restored = built(self._pipes[0]).restored
        if restored and restored.iterator:
            self._epochs.restore(restored.iterator)
        self._has_stepped = False
        if prepare_first_batch:
            self._schedule()

    def _make_epochs(
        self, size: int, reader: str | None, policy: LastBatchPolicy, padded: bool
    ) -> Epochs:
        require(size != 0, "`size` cannot be 0.")
        if reader:
            require(
                size < 0 and not padded,
                "With `reader_name`, leave out `size` and `last_batch_padded`.",
            )
            epochs: Epochs = ReaderEpochs(
                [p.reader_meta(reader) for p in self._pipes], self.batch_size, policy
            )
        else:
            require(
                size > 0 or len(self._pipes) == 1, "Several pipelines need `size` or `reader_name`."
            )
            epochs = Epochs(size, self.batch_size, len(self._pipes), policy, padded)
        require(
            not epochs.is_over, f"With DROP, an epoch of {epochs.size} samples has no whole batch."
        )
        return epochs

    def _dense(self, position: int, output: TensorList) -> np.ndarray:
        try:
            return output.as_cpu().as_array()
        except PipelineError as error:
            name = self.output_map[position]
            raise PipelineError(f"Output {name!r}: {error} {self._RAGGED_ADVICE}") from None

    def _convert(
        self, pipeline: Pipeline, position: int, output: TensorList, count: int | None
    ) -> Any:
        """Return the first `count` samples of an output, or all, in the framework's own form."""
        raise NotImplementedError

    def _ids(self, outputs: Sequence[TensorList]) -> np.ndarray:
        return ids_of(outputs, self._sample_ids)

    def _schedule(self) -> None:
        for pipe in self._pipes:
            if pipe.empty():
                pipe.schedule_run()

    def _step(self) -> list[tuple[TensorList, ...]]:
        """Take a batch from every pipeline. If one fails, all have still moved on together."""
        self._schedule()
        outputs, failure = [], None
        for pipe in self._pipes:
            try:
                outputs.append(pipe.share_outputs())
            except PipelineError as error:
                failure = failure or error
        self._epochs.count_step()
        for pipe in self._pipes:
            pipe.schedule_run()
        if failure:
            raise failure
        if self._epochs.size > 0 and any(len(batches[0]) != self.batch_size for batches in outputs):
            is_last = self._epochs.is_over and built(self._pipes[0]).schedule.took_tail
            require(is_last, "With `size` or `reader_name`, every batch must be full.")
        return outputs

    def _finish_epoch(self) -> None:
        while self._epochs.has_leftovers:
            self._step()

    def __iter__(self) -> Self:
        if self._has_stepped and (self._epochs.is_over or self._epochs.size < 0):
            self.reset()
        return self

    def __next__(self) -> Any:
        self._has_stepped = True
        try:
            if self._epochs.is_over:
                self._finish_epoch()
                raise StopIteration
            outputs = self._step()
            if (
                self._epochs.policy is LastBatchPolicy.DROP
                and built(self._pipes[0]).schedule.took_tail
            ):
                raise StopIteration
        except StopIteration:
            if self._auto_reset and (self._epochs.is_over or self._epochs.size < 0):
                self.reset()
            raise
        return self._assemble(outputs)

    def _assemble(self, outputs: list[tuple[TensorList, ...]]) -> Any:
        counts: Sequence[int | None] = self._epochs.kept() or [None] * len(outputs)
        return [
            {
                name: self._convert(pipe, i, batches[i], count)
                for i, name in enumerate(self.output_map)
            }
            | ({SAMPLE_ID: self._ids(batches)[:count]} if self._sample_ids else {})
            for pipe, batches, count in zip(self._pipes, outputs, counts, strict=False)
        ]

    def next(self) -> Any:
        """Return the next step."""
        return self.__next__()

    def reset(self) -> None:
        """Start the next epoch. In the middle of one, this does nothing."""
        if self._epochs.size >= 0 and not self._epochs.is_over:
            logging.getLogger("feedline").warning(
                "feedline: `reset` does nothing until the epoch is over."
            )
            return
        self._finish_epoch()
        self._epochs.start_next()
        for pipe in self._pipes:
            pipe.reset()
            pipe.schedule_run()

    def checkpoints(self) -> list[bytes]:
        """Return a checkpoint for each pipeline. An iterator over them resumes from here."""
        return [built(pipe).stored_checkpoint(self._epochs.state()) for pipe in self._pipes]

    @property
    def size(self) -> int:
        return self._epochs.size

    def __len__(self) -> int:
        return len(self._epochs)
