"""The plain loader for PyTorch."""

import inspect
import os
from collections.abc import Iterable, Sequence, Sized
from typing import Any

import numpy as np
import torch

from feedline._core.errors import PipelineError
from feedline._datasets.order.orders import Order
from feedline._datasets.order.split import Place, Split
from feedline._datasets.skipping import Skipped
from feedline._frontends.graph.tensors import TensorList, TensorListGPU
from feedline._frontends.iterators.pytorch import as_tensor, as_tensors
from feedline._frontends.loaders import ranks, skipping_ahead
from feedline._frontends.loaders.base import BaseLoader, Facts
from feedline._frontends.loaders.ordering import LatestTwo, Ordering
from feedline._frontends.loaders.outputs import Outputs
from feedline._frontends.loaders.progress import Bookmark, Loop
from feedline._frontends.loaders.runner import Runner
from feedline._frontends.pipeline.pipeline import Pipeline, copy_of


class _Tensors(Outputs):
    device: torch.device
    pipeline: Pipeline  # an unbuilt one, for its `device_id`

    def _own(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def _stacked(self, output: TensorList) -> torch.Tensor:
        if isinstance(output, TensorListGPU):
            return as_tensor(output, self.pipeline).to(self.device)
        return torch.from_numpy(output._batch.dense()).to(self.device)

    def _samples(self, output: TensorList) -> list[torch.Tensor]:
        return [sample.to(self.device) for sample in as_tensors(output, self.pipeline)]


class _RankRoute:
    """A bookmark's position is over all ranks, also where the order is one rank's alone."""

    def __init__(
        self, runner: Runner, outputs: Outputs, order: Order, split: Split, start: Bookmark
    ) -> None:
        self._runner, self._outputs, self._order, self._split = runner, outputs, order, split
        self.start, self._scale = start, split.world_size if split.is_presplit else 1
        # The batches of sharded batch samplers differ in size, so those are counted in steps.
        is_in_steps = split.is_presplit and order.has_whole_batches
        self._starts = order.step_starts(start.epoch) if is_in_steps else None
        self._go_to(start.position)
        self.is_empty = not split.steps(order, self._place)

    def _go_to(self, position: int) -> None:
        if self._starts is None:
            place = Place(self.start.epoch, position // self._scale)
        else:
            place = Place(self.start.epoch, int(self._starts[min(position, len(self._starts) - 1)]))
        self._position, self._place = position, place
        self._following = self._split.after(self._order, place)

    def after(self, position: int) -> int | None:
        if position != self._position:
            self._go_to(position)
        if self._following.epoch != self.start.epoch:
            return None
        return self._following.position * self._scale if self._starts is None else position + 1

    def batch(self, position: int) -> Any:
        if position != self._position:
            self._go_to(position)
        outputs, kept = self._runner.batch(self._order, self._split, self._place, self._following)
        values = self._outputs.values(outputs, kept)
        return values and self._outputs.batch(values)


class Loader(BaseLoader):
    """Yields this rank's batches as tensors. Each loop is one epoch.

    Parameters
    ----------
    pipeline
        It is copied and not run. The loader shards and shuffles for its readers, in step.
    rank, world_size
        Which of how many ranks this is. By default each loop asks `torch.distributed`.
    device
        Where the tensors go. By default it is the pipeline's `device_id`, or else the GPU of this
        process's local rank, or the CPU if there is no GPU.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        names: Sequence[str] | None = None,
        *,
        train: bool,
        drop_last: bool = False,
        seed: int = 0,
        bucket_by: Any = None,
        sampler: Sized | None = None,
        batch_sampler: Sized | None = None,
        ragged: Iterable[str | int] = (),
        rank: int | None = None,
        world_size: int | None = None,
        device: torch.device | str | int | None = None,
        sample_ids: str | None = None,
    ) -> None:
        super().__init__(pipeline, train, drop_last, seed, bucket_by, sampler, batch_sampler)
        self._outputs = _Tensors(pipeline, names, ragged, sample_ids)
        self._given_rank = ranks.checked_rank(rank, world_size)
        if self._sampler and (shard := self._sampler.shard):
            if self._given_rank not in (None, shard):
                raise PipelineError(
                    f"The sampler is for rank {shard[0]} of {shard[1]}: leave out `rank` and "
                    "`world_size`."
                )
            self._given_rank = shard
        self._given_device = None if device is None else torch.device(device)
        self._original = copy_of(pipeline)
        self._built_for: tuple[int | None, ...] | None = None
        split = self._split(*self._given_rank or (0, 1))
        self._build(split.world_size)
        if self._sampler is None:
            self._length(split)  # for its errors

    def _build(self, world_size: int) -> None:
        """Build the copy, and again if a launcher has since changed what this process is given."""
        # Ranks keep seeds that they were given, which may differ from the one in a shared state.
        own = self._given_seed if world_size > 1 else None
        seed = self._pipeline_seed if own is None else own
        self._outputs.device = device = self.device
        gpu = device.index if device.type == "cuda" else self._original.device_id
        self._outputs.pipeline = pipeline = copy_of(self._original, device_id=gpu)
        if self._built_for != (wanted := (seed, gpu, pipeline.num_threads, os.getpid())):
            self._runner, self._orders = Runner(pipeline, seed), LatestTwo()
            self._facts, self._built_for = Facts.of(self._runner), wanted

    def __getstate__(self) -> dict[str, Any]:
        """Launchers that spawn their ranks pickle the loader. Each builds its own pipeline."""
        return self.__dict__ | {"_runner": None, "_built_for": None, "_orders": None}

    def _order(self, ordering: Ordering) -> Order:
        return self._orders.made(ordering, lambda: ordering.order(self._runner))

    def _own_split(self) -> Split:
        return self._split(*self._given_rank or ranks.own_rank())

    def _batches_in(self, ordering: Ordering, epoch: int, split: Split) -> int:
        self._build(split.world_size)
        order = ordering.order(self._runner) if self._sampler else self._order(ordering)
        return split.batches(order, Place(epoch, 0))

    def _route(self, start: Bookmark) -> _RankRoute:
        split = self._own_split()
        self._build(split.world_size)
        ordering, start = self._ordering(start, split)
        route = _RankRoute(self._runner, self._outputs, self._order(ordering), split, start)
        if route.is_empty:
            self._length(split)  # for its errors
        return route

    @property
    def rank(self) -> int:
        return (self._given_rank or ranks.own_rank())[0]

    @property
    def world_size(self) -> int:
        return (self._given_rank or ranks.own_rank())[1]

    @property
    def device(self) -> torch.device:
        return self._given_device or ranks.own_device(self._original.device_id)

    @device.setter
    def device(self, device: torch.device | str | int) -> None:
        self._given_device = self._outputs.device = torch.device(device)

    @property
    def skipped(self) -> list[Skipped]:
        """The samples that `on_error="skip"` has left out on this rank."""
        return self._runner.pipeline.skipped if self._built_for else []

    # What Accelerate's `skip_first_batches` makes a loader from

    collate_fn = staticmethod(skipping_ahead.as_it_is)
    prefetch_factor = None

    @property
    def dataset(self) -> skipping_ahead.Batches:
        return skipping_ahead.Batches(self.samples)

    @property
    def batch_sampler(self) -> skipping_ahead.Steps:
        return skipping_ahead.Steps(self._loop_from_the_top, self.__len__)

    def _loop_from_the_top(self) -> Loop:
        """Steps are skipped from the epoch's start, so a loaded place must not count as well."""
        with self._progress.lock:
            if (start := self._progress.start).old_state:
                raise PipelineError("The loaded state holds its place: loop over the loader.")
            self._progress.go_to(start._replace(position=0))
            return self.__iter__()


Loader.__doc__ = f"{inspect.getdoc(Loader)}\n{inspect.getdoc(BaseLoader)}"
