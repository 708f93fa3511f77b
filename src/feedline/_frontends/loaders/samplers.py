"""Lists an epoch of a user's sampler, alike on every rank and again after a resume."""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._engine.running.resources import derived_seed


@contextlib.contextmanager
def _global_generators_seeded(seed: int) -> Iterator[None]:
    """Samplers draw from these, which programs seed by rank or not at all."""
    with contextlib.ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed >> 32)
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


class _Rewinder:
    """A sampler's own `torch.Generator` runs on from epoch to epoch. This finds any epoch in it."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator
        self._left = generator.get_state()
        self._states = {0: self._left}

    def rewind(self, epoch: int) -> int:
        """Go to the latest epoch up to this one whose state is known, and return it."""
        if not (state := self._generator.get_state()).equal(self._left):  # the user has seeded it
            self._states[epoch] = state
        known = max(number for number in self._states if number <= epoch)
        self._generator.set_state(self._states[known])
        return known

    def note_start_of(self, epoch: int) -> None:
        self._states[epoch] = self._left = self._generator.get_state()


def _batch(indices: Any) -> list[Any]:
    """A copy, since a batch sampler may fill one list again and again."""
    try:
        return list(indices)
    except TypeError:
        raise PipelineError(
            f"`batch_sampler` must give lists of indices; got {indices!r:.100}."
        ) from None


def _is_plain_batch_sampler(sampler: Any) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and type(sampler) is data.BatchSampler


class UserSampler:
    """A `sampler` or a `batch_sampler`, with whatever samplers it wraps."""

    def __init__(self, given: Any, gives_batches: bool, most: int) -> None:
        name = "batch_sampler" if gives_batches else "sampler"
        if not hasattr(given, "__len__"):
            raise PipelineError(f"`{name}` must have a length; got {given!r:.100}.")
        self._layers = [given]
        while len(self._layers) < 8 and hasattr(self._layers[-1], "sampler"):
            self._layers.append(self._layers[-1].sampler)
        self.batch_size, self.drop_last = most, False
        if gives_batches and _is_plain_batch_sampler(given):  # then any batch size can resume it
            if given.batch_size > most:
                raise PipelineError(
                    f"`{name}` has batches of {given.batch_size}, above the pipeline's {most}."
                )
            self.batch_size, self.drop_last = given.batch_size, given.drop_last
            given, gives_batches = given.sampler, False
        self._listed, self.gives_batches = given, gives_batches
        generators = [g for g in self._attributes("generator") if hasattr(g, "get_state")]
        self._rewinder = _Rewinder(generators[0]) if generators else None
        self._epochs = self._attributes("epoch")

    def _attributes(self, name: str) -> list[Any]:
        return [getattr(layer, name) for layer in self._layers if hasattr(layer, name)]

    @property
    def length(self) -> int:
        return len(self._listed)

    @property
    def shard(self) -> tuple[int, int] | None:
        """The rank and the world size, if the sampler has done the sharding."""
        sizes = self._attributes("num_replicas") or self._attributes("world_size")
        ranks = self._attributes("rank")
        return (int(ranks[0]), int(sizes[0])) if ranks and sizes else None

    def epoch_set_by_user(self) -> int | None:
        """Return the epoch, if the sampler's own `set_epoch` was called since the last time."""
        before, self._epochs = self._epochs, self._attributes("epoch")
        changed = [now for now, then in zip(self._epochs, before, strict=False) if now != then]
        return int(changed[0]) if changed else None

    def set_epoch(self, epoch: int) -> None:
        for set_epoch in self._attributes("set_epoch"):
            set_epoch(epoch)
        self._epochs = self._attributes("epoch")

    def listed(self, seed: int, epoch: int) -> list[Any]:
        """Return an epoch's indices, or its batches."""
        for number in range(self._rewinder.rewind(epoch) if self._rewinder else epoch, epoch + 1):
            self.set_epoch(number)
            with _global_generators_seeded(derived_seed(seed, number)):
                items = list(map(_batch, self._listed) if self.gives_batches else self._listed)
            if self._rewinder:
                self._rewinder.note_start_of(number + 1)
        self._epochs = self._attributes("epoch")  # some count their own epochs
        return items
