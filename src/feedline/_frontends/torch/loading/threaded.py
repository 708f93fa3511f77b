"""Serves a known dataset from threads of the caller's process.

Python's cost is for each pass and not for each sample, so several batches are planned as one. A
background thread does that while the workers render the pass before.
"""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import data
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import _BaseDataLoaderIter

from feedline._core.backend import Work
from feedline._frontends.torch import transforms
from feedline._frontends.torch.loading.fetcher import Fetcher
from feedline._frontends.torch.loading.known import Listing
from feedline._frontends.torch.workshop import Results, Workshop
from feedline._runtime.threads import SharedWork

_PASS_BYTES, _PASS_SAMPLES = 160 << 20, 4096  # at most, unless PyTorch would hold more
_PASSES_AHEAD = 2

_DECIDED_AT_ONCE = (
    data.SequentialSampler,
    data.RandomSampler,
    data.SubsetRandomSampler,
    data.WeightedRandomSampler,
    data.DistributedSampler,
)


def seed_of(iterator: _BaseDataLoaderIter) -> list[int]:
    """With no workers, a transform's draws come from the global generator, and not the loader's."""
    return [iterator._base_seed, 0 if iterator._num_workers else torch.initial_seed()]


def planned(
    listing: Listing, indices: Sequence[Any], keys: np.ndarray, workshop: Workshop
) -> tuple[transforms.Samples, Sequence[Any]]:
    """Return what the transform makes of some samples, and their labels."""
    recipe, labels = listing.read(indices, workshop.context)
    samples = transforms.Samples([transforms.Images(recipe, transforms.Kind.PIL)])
    samples, _, reason = transforms.fused(listing.steps, samples, keys, workshop.context)
    if reason:
        raise transforms.Unfused(reason)
    return samples, labels


def sample_size(listing: Listing, workshop: Workshop) -> int | None:
    """Return the bytes that the first sample takes, if it is one tensor, and all is fused."""
    try:
        samples, _ = planned(listing, [0], np.zeros(1, np.int64), workshop)
    except Exception:  # the fetcher will say what is wrong, or get past it
        return None
    leaf, *others = samples.leaves
    if others or not isinstance(leaf, transforms.Images) or leaf.kind is transforms.Kind.PIL:
        return None
    return int(leaf.recipe.shapes.prod()) * leaf.recipe.dtype.itemsize + listing.file_size


def _may_read_ahead(batches: Any) -> bool:
    """Return whether nothing can tell how early a batch sampler's indices are taken."""
    sampler: Any = batches.sampler if type(batches) is data.BatchSampler else None
    draws_as_it_goes = type(sampler) is data.RandomSampler and (
        sampler.replacement or sampler.num_samples != len(sampler.data_source)
    )
    return type(sampler) in _DECIDED_AT_ONCE and not draws_as_it_goes


class _Pass:
    def __init__(
        self, batches: list[Any], listing: Listing, keys: np.ndarray, workshop: Workshop
    ) -> None:
        self.batches, self.served, self.is_read = deque(batches), 0, False
        self._made: tuple[Results, Sequence[Any]] | None = None
        self._work: list[Work] = []
        self.planning = SharedWork(lambda: self._plan(batches, listing, keys, workshop))

    def _plan(
        self, batches: list[Any], listing: Listing, keys: np.ndarray, workshop: Workshop
    ) -> None:
        workshop.begin()
        try:
            samples, labels = planned(listing, list(itertools.chain(*batches)), keys, workshop)
        finally:
            self.is_read = True
        results = Results(samples, workshop)
        results.start(0)
        self._made, self._work = (results, labels), workshop.take_work()

    def batch(self, count: int) -> list[Any] | None:
        """Return the next batch, or None if it must be made in the other way."""
        first, self.served = self.served, self.served + count
        try:
            self.planning.wait()
            while self._work:
                self._work[-1].wait()
                self._work.pop()
        except Exception:
            return None
        assert self._made
        results, labels = self._made
        images = results.stacked(0, first, count) if count else None
        return (
            None if images is None else [images, data.default_collate(labels[first : self.served])]
        )


class ThreadedIterator(_BaseDataLoaderIter):
    """It takes indices and seeds from PyTorch's generators just when PyTorch's iterators do."""

    def __init__(
        self, loader: Any, workshop: Workshop, open_another: Callable[[], Workshop], size: int
    ) -> None:
        super().__init__(loader)
        self._workshop, self._listing = workshop, Listing(loader.dataset)
        self._generator = np.random.default_rng(seed := seed_of(self))
        self._fetcher = Fetcher(loader.dataset, loader.collate_fn)
        self._fetcher.start([*seed, 1], open_another)
        self._window = self._num_workers * (loader.prefetch_factor or 0)
        self._samples_in_a_pass = min(_PASS_BYTES // size, _PASS_SAMPLES)
        self._start_epoch()
        if self._num_workers:
            self._reset(loader, first_iter=True)

    def _start_epoch(self) -> None:
        self._passes: deque[_Pass] = deque()
        self._taken: list[Any] = []  # batches of indices that are in no pass yet
        self._taken_count = self._served_count = 0
        self._pass_length, self._is_exhausted = 1, False

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        super()._reset(loader, first_iter)
        self._start_epoch()
        # A sampler may draw as it ends, so its last batch is not taken early.
        self._free_count = len(self) - 1 if _may_read_ahead(self._index_sampler) else 0
        self._work_ahead()

    def _take(self, up_to: int) -> None:
        wanted = max(up_to - self._taken_count, 0)
        taken = list(itertools.islice(self._sampler_iter, wanted))
        self._taken += taken
        self._taken_count += len(taken)
        self._is_exhausted |= len(taken) < wanted

    def _start_pass(self, length: int) -> _Pass:
        batches, self._taken = self._taken[:length], self._taken[length:]
        keys = self._generator.integers(1 << 63, size=sum(map(len, batches)))
        self._passes.append(started := _Pass(batches, self._listing, keys, self._workshop))
        return started

    def _work_ahead(self) -> None:
        self._take(self._served_count + self._window)
        while len(self._passes) <= _PASSES_AHEAD:
            length, started = self._pass_length, self._taken_count - len(self._taken)
            self._take(min(started + length, self._free_count))
            # Passes that are cut short cost more, and are needed only to keep the workers busy.
            is_short = len(self._taken) < length and not self._is_exhausted
            if not self._taken or (is_short and len(self._passes) > 1):
                return
            fitting = self._samples_in_a_pass // max(len(self._taken[0]), 1)
            self._pass_length = min(2 * length, max(fitting, self._window // 4, 1))
            self._workshop.coordinator.offer(self._start_pass(length).planning, 1)

    def _next_data(self) -> Any:
        if not self._window:
            self._take(self._served_count + 1)
            if self._taken:
                self._start_pass(1).planning.join_in()
        if not self._passes:
            raise StopIteration
        oldest = self._passes[0]
        if self._timeout:
            oldest.planning.give_time(self._timeout)
            if not oldest.is_read:
                raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
        batch = oldest.batch(len(indices := oldest.batches.popleft()))
        self._served_count += 1
        if not oldest.batches:
            self._passes.popleft()
        if self._window:
            self._work_ahead()
        batch = batch or self._fetcher.__getitems__(indices)
        return pin_memory(batch) if self._pin_memory else batch
