"""Serves a known dataset from threads of the caller's process.

Python's cost is for each pass and not for each sample, so a background thread reads and plans
several batches as one. Each gets its memory, and is rendered, shortly before it is due.
"""

import functools
import itertools
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import data
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import _BaseDataLoaderIter

from feedline._core.backend import Work
from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.buffers import OVERREAD
from feedline._engine.running.lookahead import Lookahead
from feedline._frontends.torch import transforms
from feedline._frontends.torch.loading.fetcher import Fetcher
from feedline._frontends.torch.loading.known import Listing
from feedline._frontends.torch.workshop import Workshop, stacked_shape, tensor_of
from feedline._imaging.recipes.recorded import Recorded
from feedline._runtime import queue
from feedline._runtime.threads import LONGEST_WAIT, SharedWork

_TASKS_FOR_A_THREAD = 8  # that are kept started, however small the batches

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


def _planned(
    listing: Listing, indices: Sequence[Any], keys: np.ndarray, workshop: Workshop
) -> tuple[transforms.Images, Sequence[Any]]:
    """Return what the transform makes of some samples, and their labels."""
    recipe, labels = listing.read(indices, workshop.context)
    samples = transforms.Samples([transforms.Images(recipe, transforms.Kind.PIL)])
    samples, _, reason = transforms.fused(listing.steps, samples, keys, workshop.context)
    images, *others = samples.leaves
    is_tensor = isinstance(images, transforms.Images) and images.kind is not transforms.Kind.PIL
    if reason or others or not is_tensor:
        raise transforms.Unfused(reason or "does not give one tensor")
    assert isinstance(images, transforms.Images)
    return images, labels


def can_serve(dataset: Any, workshop: Workshop) -> bool:
    """Return whether all of the transform is fused for the first sample, and gives one tensor."""
    try:
        return bool(_planned(Listing(dataset), [0], np.zeros(1, np.int64), workshop))
    except Exception:  # the fetcher will say what is wrong, or get past it
        return False


def _collated(labels: Sequence[Any], edges: Sequence[int]) -> Sequence[Any]:
    """Return each batch's labels. The usual kind takes one call for them all."""
    if set(map(type, labels)) == {int}:
        whole = torch.from_numpy(np.array(labels, np.int64))
        return torch.split_with_sizes_copy(whole, np.diff(edges).tolist())
    return [data.default_collate(labels[first:end]) for first, end in itertools.pairwise(edges)]


def _free_to_take(batches: Any) -> int:
    """Return how many of a batch sampler's batches can be taken early, with nothing to tell."""
    sampler: Any = batches.sampler if type(batches) is data.BatchSampler else None
    if type(sampler) is data.RandomSampler and sampler.generator is not None:
        draws_as_it_goes = sampler.replacement or sampler.num_samples != len(sampler.data_source)
        return 0 if draws_as_it_goes else len(batches) - 1  # it draws once more as it ends
    return sys.maxsize if type(sampler) in _DECIDED_AT_ONCE else 0


class _Order:
    """One batch, on its way from indices to tensors."""

    planning: SharedWork  # of its pass, which sets the next three
    labels: Any
    shape: tuple[int, ...] | None = None
    start: Callable[[Allocator], tuple[list[Batch], Work | None]] | None = None
    started: tuple[list[Batch], Work | None] | None = None
    _pinned: torch.Tensor | None = None

    def __init__(self, number: int, indices: Sequence[Any]) -> None:
        self.number, self.indices = number, indices

    def allocate_pinned(self, size: int) -> np.ndarray:
        """The batch must be a view of PyTorch's own tensor, which it keeps while a GPU reads it."""
        pinned = torch.empty(size + OVERREAD, dtype=torch.uint8, pin_memory=True)
        self._pinned = pinned[:size]
        return self._pinned.numpy()

    @property
    def is_ready(self) -> bool:
        return self.started is not None and getattr(self.started[1], "has_ended", True)

    def finished(self) -> list[Any] | None:
        """Return the batch, or None if it must be made in the other way."""
        if not (self.started and self.shape):
            return None
        (batch,), work = self.started
        try:
            if work:
                work.wait()
        except Exception:
            return None
        images = tensor_of(batch, 0, self.shape)
        if self._pinned is not None:
            images = self._pinned.view(images.dtype).view(self.shape)
        return [images, self.labels]


class _Line:
    """Plans an epoch's passes, and starts their batches. Both threads use it."""

    def __init__(
        self, listing: Listing, workshop: Workshop, lookahead: Lookahead, pins: bool
    ) -> None:
        self._pins = pins
        self._listing, self._workshop, self._lookahead = listing, workshop, lookahead
        self._planned: deque[_Order] = deque()
        self._due, self._lock = 0, threading.Lock()

    def plan(self, orders: list[_Order], keys: np.ndarray, is_typical: bool) -> None:
        workshop, began = self._workshop, time.perf_counter()
        threads, edges = workshop.context.threads, [0]
        threads.offers.lane = queue.AHEAD
        edges += itertools.accumulate([len(order.indices) for order in orders])
        indices = list(itertools.chain(*[order.indices for order in orders]))
        workshop.context.may_leave_unread = not workshop.has_gpu
        workshop.begin()
        images, labels = _planned(self._listing, indices, keys, workshop)
        if workshop.has_gpu:  # which takes one batch at a time
            orders[0].started = [workshop.start(images)], workshop.take_work()[0]
        else:
            chain = Recorded([images.output()], np.array(edges), threads, workshop.allocate)
            for number, order in enumerate(orders):
                order.start = functools.partial(chain.start, number)
            if is_typical:
                # Files may be left unread, but the next pass may find that storage is slow.
                held, size = self._listing.sample_size * len(indices), sum(chain.cuts[0].sizes)
                self._lookahead.note(len(orders), held, size, time.perf_counter() - began)
        shapes = images.output().shapes
        common = stacked_shape(images, shapes)
        for order, own, first in zip(orders, _collated(labels, edges), edges, strict=False):
            order.labels, count = own, len(order.indices)
            if common:
                order.shape = count, *common[1:]
            else:
                order.shape = stacked_shape(images, shapes[first : first + count])
        self._planned += orders
        self.start_before(0)

    def start_before(self, number: int) -> None:
        """Start the batches up to one, or do so once they have been planned."""
        with self._lock:
            self._due = max(self._due, number)
            while self._planned and self._planned[0].number < self._due:
                if start := (order := self._planned.popleft()).start:
                    order.started = start(
                        order.allocate_pinned if self._pins else self._workshop.allocate
                    )


class ThreadedIterator(_BaseDataLoaderIter):
    """It takes indices and seeds from PyTorch's generators just when PyTorch's iterators do."""

    def __init__(
        self,
        loader: Any,
        workshop: Workshop,
        open_another: Callable[[], Workshop],
        lookahead: Lookahead,
    ) -> None:
        super().__init__(loader)
        self._pin_memory: bool = self._pin_memory and not workshop.has_gpu
        self._workshop, self._open_another, self._lookahead = workshop, open_another, lookahead
        self._generator = np.random.default_rng(seed_of(self))
        self._listing, self._is_new = Listing(self._dataset), True
        self._prefetch_factor = loader.prefetch_factor or 0
        self._window = self._num_workers * self._prefetch_factor  # of indices, in PyTorch
        if self._num_workers:
            self._reset(loader, first_iter=True)
        else:
            self._start_epoch()

    def _start_epoch(self) -> None:
        self._line = _Line(self._listing, self._workshop, self._lookahead, self._pin_memory)
        self._fetcher: Fetcher | None = None
        self._fetchers_seed, seed = self._generator.integers(1 << 63, size=2).tolist()
        self._keys = np.random.default_rng(seed)
        self._orders: deque[_Order] = deque()  # those that are in a pass
        self._waiting: list[_Order] = []
        self._taken = self._served = 0
        self._depth, self._is_exhausted = 1, False

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        super()._reset(loader, first_iter)
        self._start_epoch()
        self._free = _free_to_take(self._index_sampler)
        self._take(self._window)
        if self._waiting:
            tasks, size = _TASKS_FOR_A_THREAD * self._num_workers, len(self._waiting[0].indices)
            self._depth = max(self._prefetch_factor, min(tasks // (size or 1), self._window))
        self._line.start_before(self._depth)
        self._work_ahead()

    def _take(self, up_to: int) -> None:
        if (wanted := up_to - self._taken) > 0 and not self._is_exhausted:
            # `islice` would call `iter` on it, which starts Lightning's sampler again.
            taken = list(map(next, [self._sampler_iter] * wanted))
            self._waiting += map(_Order, itertools.count(self._taken), taken)
            self._taken += len(taken)
            self._is_exhausted |= len(taken) < wanted

    def _next_pass(self, length: int) -> SharedWork:
        orders, self._waiting = self._waiting[:length], self._waiting[length:]
        keys = self._keys.integers(1 << 63, size=sum([len(order.indices) for order in orders]))
        is_typical, self._is_new = len(orders) == length and not self._is_new, False
        planning = SharedWork(functools.partial(self._line.plan, orders, keys, is_typical))
        for order in orders:
            order.planning = planning
        self._orders += orders
        return planning

    def _work_ahead(self) -> None:
        """Have a pass planned while the one before it is served."""
        self._take(self._served + self._window)
        usual = 1 if self._workshop.has_gpu else self._lookahead.size()
        while len(self._orders) <= self._depth + usual // 2:
            length = 1 if self._is_new else usual  # the first shows how quick the storage is
            self._take(min(self._served + len(self._orders) + length, self._free))
            # A pass that is cut short costs more, and is worth that only to keep threads busy.
            is_short = len(self._waiting) < length and not self._is_exhausted
            if not self._waiting or (is_short and len(self._orders) > self._depth):
                return
            self._workshop.coordinator.offer(self._next_pass(length), 1)

    def _fetched(self, indices: Sequence[Any]) -> Any:
        if not self._fetcher:
            self._fetcher = Fetcher(self._dataset, self._collate_fn)
            self._fetcher.start([self._fetchers_seed], self._open_another)
        return self._fetcher.__getitems__(indices)

    def __next__(self) -> Any:
        """PyTorch's own marks each batch for the profiler, which costs as much as all the rest."""
        if torch.autograd._profiler_enabled():
            return super().__next__()
        batch = self._next_data()
        self._num_yielded += 1
        return batch

    def _next_data(self) -> Any:
        if not self._window and not self._orders:
            self._take(self._served + 1)
            self._line.start_before(self._taken)
            if self._waiting:
                self._next_pass(1).run_after(None)
        if not self._orders:
            raise StopIteration
        self._line.start_before(self._served + self._depth)
        planning, was_ready = self._orders[0].planning, self._orders[0].is_ready
        while not planning.is_done:
            planning.give_time(self._timeout or LONGEST_WAIT)
            if self._timeout and not planning.is_done:
                raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
        batch = self._orders[0].finished()
        indices = self._orders.popleft().indices
        self._served += 1
        self._lookahead.served += 1
        if self._window:
            # For a caller that is waiting for us, one more batch would only take more memory.
            if was_ready or self._depth == 1:
                self._line.start_before(self._served + self._depth)
            self._work_ahead()
        batch = batch or self._fetched(indices)
        return pin_memory(batch) if self._pin_memory else batch
