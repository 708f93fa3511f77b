"""What the plain loaders share: their arguments, their place in the epochs, and saving it."""

import abc
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.iterators.shards import Division
from feedline._frontends.pipeline.lock import SharingLock
from feedline._frontends.pipeline.pipeline import Pipeline

_COUNTS = "epoch", "step", "seed", "pipeline_seed"


def checked_names(names: Sequence[str], pipeline: Pipeline) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    if not len(set(names)) == len(names) == pipeline.num_outputs:
        raise PipelineError(
            f"`names` takes a different name for each of {pipeline.num_outputs} outputs; "
            f"got {names}."
        )
    return names


def by_name(
    names: Sequence[str], outputs: Sequence[TensorList], convert: Callable[[TensorList], Any]
) -> dict[str, Any]:
    converted = {}
    for name, output in zip(names, outputs, strict=True):
        try:
            converted[name] = convert(output)
        except PipelineError as error:
            raise PipelineError(f"Output {name!r}: {error} Resize, crop or pad them.") from None
    return converted


class _Loop:
    """One loop over a loader. Threads may share it, which a bare generator does not allow."""

    def __init__(self, batches: Iterator[dict[str, Any]], lock: SharingLock) -> None:
        self._batches, self._lock = batches, lock

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[str, Any]:
        with self._lock:
            return next(self._batches)


class BaseLoader(abc.ABC):
    """names
        A key for each of the pipeline's outputs.
    train
        If true, each epoch is shuffled anew across the shards, and all of them take the same
        number of full batches; the last is filled with samples from the start of the epoch.
        If false, each sample comes exactly once, and a shard's last batch may be short.
    drop_last
        Whether training leaves out the samples that do not fill a last batch on every shard.
    seed
        Fixes the order of the samples, and must be the same on every rank. The pipeline's own seed
        fixes the augmentations, which differ from shard to shard.
    """

    _dataset: Any  # as in `Shard`

    def __init__(
        self,
        pipeline: Pipeline,
        names: Sequence[str],
        train: bool,
        drop_last: bool,
        seed: int,
        shards: int,
    ) -> None:
        if drop_last and not train:
            raise PipelineError("Evaluation reads every sample, so it cannot use `drop_last`.")
        if pipeline.max_batch_size is None:
            raise PipelineError("A loader's pipeline needs a `batch_size`.")
        if seed < 0:
            raise PipelineError(f"`seed` cannot be negative; got {seed}.")
        self._names = checked_names(names, pipeline)
        self._division = Division(
            bool(train), bool(drop_last), int(seed), shards, pipeline.max_batch_size
        )
        self._pipeline_seed: int = pipeline.seed
        self._epoch = self._step = 0
        self._resumes = False
        self._loops = 0  # begun so far
        self._lock = SharingLock()

    @abc.abstractmethod
    def __len__(self) -> int:
        """Return how many batches a whole epoch yields."""

    @abc.abstractmethod
    def _open(self) -> None:
        """Build the shards, for `_division` and `_pipeline_seed`."""

    @abc.abstractmethod
    def _batch(self, epoch: int, step: int) -> dict[str, Any]: ...

    @property
    def epoch(self) -> int:
        """The epoch, from 0, that the batch after the latest one belongs to."""
        return self._epoch

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Yield a new epoch, even after a `break`, or the rest of one that was just loaded."""
        return _Loop(self._batches(), self._lock)

    def _batches(self) -> Iterator[dict[str, Any]]:
        self._loops = loop = self._loops + 1
        if self._step and not self._resumes:
            self._epoch, self._step = self._epoch + 1, 0
        epoch, steps, self._resumes = self._epoch, len(self), False
        for step in range(self._step, steps):
            batch = self._batch(epoch, step)
            if loop == self._loops:  # or an older loop would take the place back to its own epoch
                self._epoch, self._step = (epoch, step + 1) if step + 1 < steps else (epoch + 1, 0)
            yield batch

    def state_dict(self) -> dict[str, Any]:
        """Return the place after the latest batch, as plain data. Training ranks agree on it."""
        with self._lock:
            return asdict(self._division) | {
                "epoch": self._epoch,
                "step": self._step,
                "pipeline_seed": self._pipeline_seed,
                "dataset": copy.deepcopy(self._dataset),
            }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved place. Between epochs, the data, batch size and shards may change."""
        own = self.state_dict()
        if not isinstance(state, Mapping) or state.keys() != own.keys():
            raise PipelineError("This is not the state of a feedline loader.")
        if not all(type(state[name]) is int and state[name] >= 0 for name in _COUNTS):
            raise PipelineError(f"The state is damaged: each of {_COUNTS} must be a count.")
        fixed = sorted(own.keys() - _COUNTS) if state["step"] else ["train"]
        if changed := [name for name in fixed if state[name] != own[name]]:
            name = changed[0]
            raise PipelineError(f"The state is for {name}={state[name]}; this has {own[name]}.")
        if state["step"] >= len(self):
            raise PipelineError(f"The state is at step {state['step']}, of only {len(self)}.")
        with self._lock:
            if (state["seed"], state["pipeline_seed"]) != (own["seed"], own["pipeline_seed"]):
                self._division = replace(self._division, seed=state["seed"])
                self._pipeline_seed = state["pipeline_seed"]
                self._open()
            self._epoch, self._step, self._resumes = state["epoch"], state["step"], True
