"""Steps through pipelines together, an epoch at a time."""

import logging
import operator
import types
from collections.abc import Sequence
from typing import Any, NoReturn, Self

from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.epochs import Epochs, LastBatchPolicy
from feedline._frontends.iterators.shard_epochs import ShardEpochs
from feedline._frontends.pipeline.attributes import assignable
from feedline._frontends.pipeline.dali_names import IteratorNames
from feedline._frontends.pipeline.lock import SharingLock
from feedline._frontends.pipeline.pipeline import Pipeline, built

Step = list[tuple[TensorList, ...]]
"""Every pipeline's outputs."""

_AUTO_RESETS = {None: "no", False: "no", "no": "no", True: "yes", "yes": "yes"}


class IteratorArgumentError(PipelineError, AssertionError):
    """DALI checks an iterator's arguments with `assert`, so this is an AssertionError too."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise IteratorArgumentError(message)


def _epochs_of(
    pipes: Sequence[Pipeline], size: int, reader: str | None, policy: LastBatchPolicy, padded: bool
) -> Epochs:
    batch_size = pipes[0].max_batch_size
    require(size != 0, "`size` cannot be 0.")
    require(isinstance(policy, LastBatchPolicy), "`last_batch_policy` must be a LastBatchPolicy.")
    if reader:
        require(
            size < 0 and not padded, "With `reader_name`, leave out `size` and `last_batch_padded`."
        )
        epochs: Epochs = ShardEpochs(list(map(built, pipes)), reader, policy)
    else:
        require(size > 0 or len(pipes) == 1, "Several pipelines need `size` or `reader_name`.")
        epochs = Epochs(size, batch_size, len(pipes), policy, padded)
    require(
        not epochs.is_over(), f"With DROP, an epoch of {epochs.size} samples has no whole batch."
    )
    return epochs


class BaseIterator(IteratorNames):
    """DALI's `_DaliBaseIterator`: an iterator but for `__next__`, which a subclass writes.

    That calls `_get_outputs`, `_schedule_runs` and `_advance_and_check_drop_last`. The arguments
    are those of `DALIGenericIterator`.
    """

    # Users' subclasses take names such as `_step` and `_epochs`. So ours are DALI's, or are long.

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: float = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._pipes = pipes = list(pipelines) if isinstance(pipelines, Sequence) else [pipelines]
        require(pipes and pipes[0], "An iterator needs at least one pipeline.")
        require(
            auto_reset in _AUTO_RESETS,
            f'`auto_reset` must be a bool, "yes" or "no"; got {auto_reset!r}.',
        )
        self._auto_reset, self._reader_name = _AUTO_RESETS[auto_reset], reader_name
        self._prepare_first_batch, self._ever_consumed = prepare_first_batch, False
        if fill_last_batch is not None:
            last_batch_policy = LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
        self.batch_size = pipes[0].max_batch_size
        for pipe in pipes:
            pipe.build()
            require(
                pipe.max_batch_size == self.batch_size, "The pipelines must have one batch size."
            )
        self._feedline_lock = SharingLock()
        self._feedline_epochs = _epochs_of(
            pipes, int(size), reader_name, last_batch_policy, last_batch_padded
        )
        restored = built(pipes[0]).restored
        if restored and built(pipes[0]).is_just_restored:
            self._feedline_epochs.resume(restored)
            # Asking this lets the sources find out whether their epoch is over.
            if (restored.iterator or reader_name) and self.__epoch_is_over():
                self.__start_epoch()
        else:
            self._feedline_epochs.begin()
        self.__initial = self.__checkpoints() if self._enable_checkpointing else None
        if prepare_first_batch:
            self.__schedule_idle()

    def __schedule_idle(self) -> None:
        for pipe in self._pipes:
            if pipe.empty():
                pipe.schedule_run()

    def __take(self) -> Step:
        """Take a batch from every pipeline. If one fails, all have still moved on together."""
        self.__schedule_idle()
        outputs, failure = [], None
        for pipe in self._pipes:
            try:
                outputs.append(pipe.share_outputs())
            except PipelineError as error:
                failure = failure or error
        if failure:
            self._feedline_epochs.count_step()
            self._schedule_runs()
            raise failure
        return outputs

    def __drops_next(self) -> bool:
        """Return whether all that an external source's epoch has left is a batch to be dropped."""
        is_dropping = self._feedline_epochs.policy is LastBatchPolicy.DROP
        return is_dropping and built(self._pipes[0]).schedule.only_tail_is_left

    def __epoch_is_over(self) -> bool:
        if self._feedline_epochs.size >= 0:
            return self._feedline_epochs.is_over()
        self.__schedule_idle()
        return self._pipes[0].empty() or self.__drops_next()

    def __drop_leftovers(self) -> None:
        epochs = self._feedline_epochs
        while epochs.has_leftovers or (epochs.size < 0 and self.__drops_next()):
            self.__take()
            epochs.count_step()
            self._schedule_runs()

    def __start_epoch(self) -> None:
        self.__drop_leftovers()
        self._feedline_epochs.start_next()
        for pipe in self._pipes:
            pipe.reset()
            pipe.schedule_run()

    def _get_outputs(self) -> Step:
        """Return the next step's batches, or end the epoch."""
        epochs = self._feedline_epochs
        try:
            if epochs.is_over():
                self.__drop_leftovers()
                raise StopIteration
            outputs = self.__take()
        except StopIteration:
            if epochs.is_over() or epochs.size < 0:
                self._end_iteration()
            raise
        if epochs.size >= 0:
            self._check_batch_size(outputs)
        if epochs.policy is LastBatchPolicy.DROP and built(self._pipes[0]).schedule.took_tail:
            epochs.count_step()
            self._schedule_runs()
            self._end_iteration()
        return outputs

    def _check_batch_size(self, outs: Step) -> None:
        epochs = self._feedline_epochs
        for batches in outs:
            if len(batches[0]) == self.batch_size:
                continue
            if not (epochs.is_over(after_steps=1) and built(self._pipes[0]).schedule.took_tail):
                epochs.count_step()
                require(False, "With `size` or `reader_name`, every batch must be full.")

    def _schedule_runs(self, release_outputs: bool = True) -> None:
        for pipe in self._pipes:
            pipe.schedule_run()

    def _advance_and_check_drop_last(
        self, dry_run: bool = False, end_iteration: bool = True
    ) -> bool:
        """Count a step. One that DROP leaves out ends the epoch, or else gives True."""
        epochs = self._feedline_epochs
        is_dropped = epochs.policy is LastBatchPolicy.DROP and epochs.is_over()
        if not dry_run:
            epochs.count_step()
            if is_dropped and end_iteration:
                self._end_iteration()
        return is_dropped

    def _end_iteration(self) -> NoReturn:
        if _AUTO_RESETS[self._auto_reset] == "yes":
            self.reset()
        raise StopIteration

    def __iter__(self) -> Self:
        with self._feedline_lock:
            if self._ever_consumed and self.__epoch_is_over():
                self.reset()
        return self

    def __next__(self) -> Any:
        raise NotImplementedError

    def next(self) -> Any:
        """Return the next step."""
        self._ever_consumed = True
        return self.__next__()

    def reset(self) -> None:
        """Start the next epoch. In the middle of one, this does nothing."""
        with self._feedline_lock:
            if self._feedline_epochs.size < 0 or self._feedline_epochs.is_over():
                self.__start_epoch()
            else:
                logging.getLogger("feedline").warning(
                    "feedline: `reset` does nothing until the epoch is over."
                )

    batch_sampler: Any = None  # Lightning asks for it, if there is a `sampler`

    @assignable
    def sampler(self) -> Any:
        """With `reader_name`, `sampler.set_epoch(n)` goes to that epoch's start, as in PyTorch.

        Lightning calls it before each loop, so its sanity check and its resuming lose nothing.
        """
        if not isinstance(epochs := self._feedline_epochs, ShardEpochs):
            raise AttributeError("Only an iterator with a `reader_name` has a `sampler`.")

        def set_epoch(epoch: int) -> None:
            require(operator.index(epoch) >= 0, f"An epoch cannot be negative; got {epoch}.")
            with self._feedline_lock:
                if epochs.set_epoch(int(epoch)):
                    self._first_batch = None

        return types.SimpleNamespace(set_epoch=set_epoch)

    def __checkpoints(self) -> list[bytes]:
        state = self._feedline_epochs.state()
        return [built(pipe).stored_checkpoint(state) for pipe in self._pipes]

    def checkpoints(self) -> list[bytes]:
        """Return a checkpoint for each pipeline. An iterator over them resumes from here."""
        with self._feedline_lock:
            if self.__initial and self._first_batch is not None:  # which is yet to be handed out
                return list(self.__initial)
            return self.__checkpoints()

    def __len__(self) -> int:
        return len(self._feedline_epochs)
