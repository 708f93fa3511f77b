"""The class. PyTorch's own code checks its arguments, orders its samples and runs its workers."""

import copy
import functools
import sys
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch.utils import data
from torch.utils.data import dataloader as stock

from feedline._core.data.buffers import BufferPool, in_small_pages
from feedline._engine.running.lookahead import Lookahead
from feedline._frontends.torch import devices
from feedline._frontends.torch.loading import known, parcels, report, threaded
from feedline._frontends.torch.loading.accelerate import keep_through_prepare
from feedline._frontends.torch.loading.fetcher import (
    Fetcher,
    as_it_is,
    prepare_to_fork,
    start_worker,
)
from feedline._frontends.torch.workshop import Workshop
from feedline._runtime.cores import usable_cores

_ONLY_DATA = data.TensorDataset, list, tuple, range, torch.Tensor, np.ndarray


class _Kept:
    """What a loader keeps between epochs. It is held apart, as loaders are copied and pickled."""

    def __init__(self, loader: data.DataLoader) -> None:
        self.buffers = BufferPool(in_small_pages)
        size = getattr(loader.batch_sampler, "batch_size", None)
        self.lookahead = Lookahead(size if isinstance(size, int) else 256, loader.num_workers)


_kept: weakref.WeakKeyDictionary[data.DataLoader, _Kept] = weakref.WeakKeyDictionary()


def _kept_by(loader: data.DataLoader) -> _Kept:
    return _kept.get(loader) or _kept.setdefault(loader, _Kept(loader))


class DataLoader(data.DataLoader):
    """`torch.utils.data.DataLoader`, which does the image work of a whole batch at once.

    It takes the same arguments, and gives the same samples in the same order. The transforms of
    torchvision, timm and Albumentations are fused with decoding; all else runs as it is written.
    `explain` says which is which.

    Parameters
    ----------
    device
        Where the batches' tensors are to be. With "cuda" and `feedline[cuda]`, fused images are
        made there. PyTorch's loader does not have this argument.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: torch.device | str | int | None = None,
        **kwargs: Any,
    ) -> None:
        order = batch_size, shuffle, sampler, batch_sampler
        work = num_workers, collate_fn, pin_memory, drop_last, timeout, worker_init_fn
        super().__init__(dataset, *order, *work, multiprocessing_context, generator, **kwargs)
        self.device = None if device is None else torch.device(device)
        keep_through_prepare(self)

    @functools.cached_property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate asks this first, and may have been imported since the loader was made."""
        keep_through_prepare(self)
        return False

    def _remade_as(self, other: data.DataLoader) -> "DataLoader":
        """Return a loader of ours that has all the settings of one of PyTorch's."""
        made = object.__new__(DataLoader)
        made.__dict__.update(vars(other), device=self.device)
        keep_through_prepare(made)
        return made

    def explain(self) -> str:
        """Return what is fused, what is not, and which edit would let it be.

        It fetches a few samples in this process to find out.
        """
        if obstacle := self._obstacle_to_fusing():
            return f"Nothing is fused, as {obstacle}. The loader works just as PyTorch's does."
        obstacle = self._obstacle_to_threads()
        if not (obstacle or threaded.can_serve(self.dataset, Workshop(1))):
            obstacle = "its transform does not give one fused tensor"
        return report.explain(self, obstacle)

    def _obstacle_to_fusing(self) -> str | None:
        if isinstance(self.dataset, data.IterableDataset | data.MapDataPipe):
            return "a sample of an iterable dataset cannot be made again if fusing fails"
        if "torchvision" not in sys.modules and "albumentations" not in sys.modules:
            return "no library of transforms has been imported"
        if all(type(part) in _ONLY_DATA for part in known.parts_of(self.dataset)):
            return "the dataset runs no transform"
        return None if self._auto_collation else "batch_size is None"

    def _obstacle_to_threads(self) -> str | None:
        if self.collate_fn is not data.default_collate:
            return known.obstacle_to_listing(self.dataset) or "the loader has a collate_fn"
        if self.worker_init_fn and self.num_workers:
            return known.obstacle_to_listing(self.dataset) or "the loader has a worker_init_fn"
        return known.obstacle_to_listing(self.dataset)

    def _workshop_maker(self) -> Callable[[], Workshop]:
        """With no workers, it takes as many threads as PyTorch's own operations would."""
        buffers = _kept_by(self).buffers
        workers, device = self.num_workers, self.device
        device = device if self.collate_fn is data.default_collate else None

        def open_workshop() -> Workshop:
            threads = workers or min(torch.get_num_threads(), usable_cores())
            return Workshop(threads, buffers, devices.gpu_for(device))

        return open_workshop

    def _get_iterator(self) -> Any:
        if self._obstacle_to_fusing():
            iterator = super()._get_iterator()
        else:
            iterator = self._threaded_iterator()
            iterator = self._fetching_iterator() if iterator is None else iterator
        if self.device is not None:
            iterator.__class__, iterator._device = _delivering(iterator.__class__), self.device
            if isinstance(iterator, stock._SingleProcessDataLoaderIter):
                iterator._pin_memory = False  # its images may be on the GPU already
        return iterator

    def _threaded_iterator(self) -> Any:
        if self._obstacle_to_threads() or not len(self.dataset):
            return None
        workshop = (open_workshop := self._workshop_maker())()
        if not threaded.can_serve(self.dataset, workshop):
            return None
        return threaded.ThreadedIterator(self, workshop, open_workshop, _kept_by(self).lookahead)

    def _fetching_iterator(self) -> Any:
        """Return PyTorch's own iterator, over a fetcher in the place of the dataset."""
        fetcher, stand_in = Fetcher(self.dataset, self.collate_fn), copy.copy(self)
        stand_in.__dict__.update(dataset=fetcher, collate_fn=as_it_is)
        if not self.num_workers:
            iterator = data.DataLoader._get_iterator(stand_in)
            fetcher.start(threaded.seed_of(iterator), self._workshop_maker())
            return iterator
        prepare_to_fork()
        channel = parcels.open_channel()
        stand_in.worker_init_fn = functools.partial(start_worker, channel, self.worker_init_fn)
        iterator = data.DataLoader._get_iterator(stand_in)
        weakref.finalize(iterator, parcels.close_channel, channel)
        return iterator


@functools.cache
def _delivering(kind: Any) -> type:
    class Delivering(kind):
        def _next_data(self) -> Any:
            return devices.moved(super()._next_data(), self._device)

    return Delivering
