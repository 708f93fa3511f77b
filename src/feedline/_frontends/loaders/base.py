"""What the plain loaders share: their arguments, their epochs, and saving the place in them."""

import abc
import operator
import zlib
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.errors import PipelineError
from feedline._datasets.order.buckets import ranked
from feedline._datasets.order.selection import indices
from feedline._datasets.order.split import Split, Tail
from feedline._engine.running.resources import derived_seed
from feedline._frontends.loaders import states
from feedline._frontends.loaders.ordering import LatestTwo, Ordering
from feedline._frontends.loaders.progress import Bookmark, Loop, Progress, Route
from feedline._frontends.loaders.runner import Runner
from feedline._frontends.loaders.samplers import UserSampler
from feedline._frontends.pipeline.pipeline import Pipeline, defined


class Facts(NamedTuple):
    """What only a built pipeline knows of its dataset."""

    samples: int
    dataset: Any  # enough to tell it from another
    classes: list[str] | None

    @classmethod
    def of(cls, runner: Runner) -> "Facts":
        named = filter(None, (source.class_names() for source in runner.sources))
        return cls(runner.samples, runner.dataset, next(named, None))


@dataclass(frozen=True)
class EpochSetter:
    """Stands where Lightning, and loops written for PyTorch's loader, look for `set_epoch`."""

    set_epoch: Callable[[int], None]


def _checksum(numbers: np.ndarray) -> int:
    return zlib.crc32(numbers.astype("<i8").data)


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or not 0 <= value < 1 << 63:
        raise PipelineError(f"`{name}` takes an integer that is not negative; got {value!r}.")
    return operator.index(value)


class BaseLoader(abc.ABC):
    """names
        A key for each of the pipeline's outputs. With none, a batch is a tuple.
    train
        If true, each epoch is shuffled anew, and all ranks take the same number of full batches;
        the last is filled with samples from the start of the epoch. If false, each sample comes
        exactly once, and the last batch may be short.
    drop_last
        Whether training leaves out the samples that do not fill a last batch on every rank.
    seed
        Fixes the order of the samples, and must be the same on every rank. It also fixes the
        random draws, unless the pipeline has a seed.
    bucket_by
        A length or a key for each sample. Like lengths and equal keys are batched together.
    sampler, batch_sampler
        What gives each epoch's indices, or its batches of them, as for PyTorch's loader.
    ragged
        The names or positions of outputs that are always to be lists. Any other output becomes a
        list from the first batch on whose samples differ in shape.
    sample_ids
        With "name" or "number", a batch ends with a NumPy array of them, named "sample_id".
    """

    _facts: Facts

    def __init__(
        self,
        pipeline: Pipeline,
        train: bool,
        drop_last: bool,
        seed: int,
        bucket_by: Any,
        sampler: Sized | None,
        batch_sampler: Sized | None,
    ) -> None:
        if drop_last and not train:
            raise PipelineError("Evaluation reads every sample, so it cannot use `drop_last`.")
        if pipeline.max_batch_size is None:
            raise PipelineError("A loader's pipeline needs a `batch_size`.")
        orders = {"bucket_by": bucket_by, "sampler": sampler, "batch_sampler": batch_sampler}
        self._order_name, *others = [k for k, v in orders.items() if v is not None] or ["reader"]
        if others:
            raise PipelineError(f"`{self._order_name}` and `{others[0]}` exclude each other.")
        self.batch_size: int = pipeline.max_batch_size
        self._sampler: UserSampler | None = None
        if (given := sampler if batch_sampler is None else batch_sampler) is not None:
            self._sampler = UserSampler(given, batch_sampler is not None, self.batch_size)
            self.batch_size = self._sampler.batch_size
            if drop_last and self._sampler.gives_batches:
                raise PipelineError("With `batch_sampler`, `drop_last` is the sampler's to do.")
            drop_last = drop_last or self._sampler.drop_last
        self._train, self._drop_last, self._seed = (
            bool(train),
            bool(drop_last),
            _count("seed", seed),
        )
        self._keys = bucket_by
        self._keys_checksum = 0 if bucket_by is None else _checksum(ranked(bucket_by)[0])
        self._given_seed: int | None = defined(pipeline).settings.seed
        open_seed = derived_seed(self._seed, 0) >> 1  # which all ranks must agree on
        self._pipeline_seed = open_seed if self._given_seed is None else self._given_seed
        self._progress = Progress()
        self._orderings, self._counts = LatestTwo(), LatestTwo()

    @abc.abstractmethod
    def _own_split(self) -> Split:
        """Return this process's part in each step."""

    @abc.abstractmethod
    def _batches_in(self, ordering: Ordering, epoch: int, split: Split) -> int:
        """Return how many batches this process gets in a whole epoch."""

    @abc.abstractmethod
    def _route(self, start: Bookmark) -> Route:
        """Return the steps from a bookmark to the end of its epoch."""

    @property
    def samples(self) -> int:
        """The size of the dataset, over all the ranks."""
        return self._facts.samples

    @property
    def classes(self) -> list[str] | None:
        """The name of each class in the order of their labels, if the dataset has names."""
        return self._facts.classes

    @property
    def epoch(self) -> int:
        """The epoch, from 0, that the batch after the latest one belongs to."""
        return self._progress.saved.epoch

    @property
    def sampler(self) -> EpochSetter:
        """Has `set_epoch`, which is the loader's."""
        return EpochSetter(self.set_epoch)

    def set_epoch(self, epoch: int) -> None:
        """Say which epoch the next loop is. A loaded state keeps its place if it is in that one."""
        with self._progress.lock:
            self._progress.set_epoch(_count("epoch", epoch))
            if self._sampler:
                self._sampler.set_epoch(epoch)

    def __iter__(self) -> Loop:
        """Yield a new epoch, even after a `break`, or the rest of one that was just loaded."""
        return Loop(self._progress, self._next_route, self._train)

    def _next_route(self) -> Route:
        if self._sampler and (epoch := self._sampler.epoch_set_by_user()) is not None:
            self._progress.set_epoch(epoch)
        return self._route(self._progress.start)

    def _split(self, rank: int, world_size: int) -> Split:
        tail = Tail.DROP if self._drop_last else Tail.FILL if self._train else Tail.SHORT
        is_presplit = bool(self._sampler and self._sampler.shard)
        return Split(rank, world_size, self.batch_size, tail, is_presplit)

    def _plain_ordering(self, step_size: int) -> Ordering:
        return Ordering(self._train, self._drop_last, self._seed, step_size, self._keys)

    def _sampled(self, sampler: UserSampler, epoch: int, split: Split) -> tuple[Ordering, int]:
        items, plain = sampler.listed(self._seed, epoch), self._plain_ordering(0)
        if sampler.gives_batches:
            ordering = replace(plain, batches=items)
            items = [index for batch in items for index in batch]
        else:
            ordering = replace(plain, indices=items)
        if split.is_presplit:  # each rank has other indices, and batches of its own fit no others
            return ordering, split.world_size if sampler.gives_batches else 0
        return ordering, _checksum(indices(self._order_name, items, self.samples))

    def _ordering(self, start: Bookmark, split: Split) -> tuple[Ordering, Bookmark]:
        """Return an epoch's ordering, which is the same object for as long as it can be."""
        step_size = start.step_size or split.world_size * split.batch_size
        for_one_epoch = self._sampler is not None or start.old_state is not None

        def make() -> tuple[Ordering, int]:
            if self._sampler:  # only once, so that a look does not draw from it again
                return self._sampled(self._sampler, start.epoch, split)
            plain = self._plain_ordering(step_size)
            return replace(plain, old_state=start.old_state), self._keys_checksum

        key = step_size, start.epoch if for_one_epoch else None
        ordering, checksum = self._orderings.made(key, make)
        if start.position and start.checksum != checksum:
            raise PipelineError(
                f"The state was saved in mid-epoch, when `{self._order_name}` gave another order. "
                'To start that epoch again, set the state\'s "position" to 0.'
            )
        return ordering, start._replace(step_size=step_size, checksum=checksum)

    def _whole_epoch(self, split: Split) -> Ordering:
        if self._sampler is None:
            return self._ordering(Bookmark(self.epoch), split)[0]
        # Listing a sampler may change it, so this has only its length.
        plain, zeros = self._plain_ordering(0), np.zeros(self._sampler.length, np.int64)
        if self._sampler.gives_batches:
            return replace(plain, batches=zeros[:, None])
        return replace(plain, indices=zeros)

    def _length(self, split: Split) -> int:
        # Only buckets can change their count from one epoch to the next.
        key = split, self._sampler and self._sampler.length, self._keys is not None and self.epoch
        count = self._counts.made(
            key, lambda: self._batches_in(self._whole_epoch(split), self.epoch, split)
        )
        if not count and self._drop_last and self._sampler is None:
            raise PipelineError(
                f"With `drop_last`, {self.samples} samples leave no batch of {split.batch_size} "
                f"for each of {split.world_size} ranks."
            )
        return count

    def __len__(self) -> int:
        """Return how many batches a whole epoch yields."""
        with self._progress.lock:
            return self._length(self._own_split())

    def _state(self) -> states.State:
        seeds, saved = (self._seed, self._pipeline_seed), self._progress.saved
        return states.State(self._train, self._order_name, *seeds, self._facts.dataset, saved)

    def state_dict(self) -> dict[str, Any]:
        """Return the place after the latest batch, as plain data. Training ranks agree on it."""
        with self._progress.lock:
            return self._state().to_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved place, with any number of ranks and any batch size."""
        loaded = states.from_dict(state)
        with self._progress.lock:
            old_state, own = loaded.bookmark.old_state, self._state()
            if old_state and own.dataset != loaded.dataset == old_state["dataset"]:
                # The dataset may only be listed in another way. If not, its order is refused.
                ordering = replace(self._plain_ordering(0), old_state=old_state)
                self._batches_in(ordering, loaded.bookmark.epoch, self._split(0, 1))
                loaded = loaded._replace(dataset=own.dataset)
            loaded.require_fit(own)
            self._seed, self._pipeline_seed = loaded.seed, loaded.pipeline_seed
            self._orderings, self._counts = LatestTwo(), LatestTwo()
            self._progress.go_to(loaded.bookmark)
