"""Calls or iterates over a user's source, and copies what it gives into batches."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.fields import Fields
from feedline._core.data.foreign import Stack, copy_as_batch
from feedline._core.errors import PipelineError
from feedline._datasets.objects.items import Items
from feedline._engine.running.step import blamed_on
from feedline._frontends.graph.external_source import BatchInfo, SampleInfo, Source, makes_generator


class Delivery(NamedTuple):
    batches: Sequence[Batch]  # one for each output
    ran_out: bool = False  # whether the source ended before the last sample that was asked for


class Supply:
    """The source's own exceptions pass through unchanged, StopIteration included."""

    def __init__(
        self, source: Source, label: str, batch_size: int, allocators: Sequence[Allocator]
    ) -> None:
        self._source, self._label, self._batch_size = source, label, batch_size
        self._allocators = allocators
        self._stacks = [Stack(allocate) for allocate in allocators]
        fields = Fields(source.outputs if source.gives_tuples else None, source.keys)
        self._fields_of = fields.of_batch if source.gives_batches else fields.of
        self._iterator: Iterator[Any] | None = None
        self._may_resume = source.can_resume and not source.is_called

    def _skip(self, batches: int) -> None:
        """Pass over what the run that was checkpointed had used."""
        source = self._source
        count = batches if source.gives_batches else batches * self._batch_size
        if source.cycle == "quiet":
            count %= max(len(source.origin), 1)
        if count:
            self._iterator = self._start()
            next(itertools.islice(self._iterator, count, count), None)

    def _start(self) -> Iterator[Any]:
        origin = self._source.origin
        return iter(origin() if makes_generator(origin) else origin)

    def _next_of_iterable(self) -> Any:
        cycle, is_new = self._source.cycle, self._iterator is None
        if self._iterator is None:
            self._iterator = self._start()
        try:
            return next(self._iterator)
        except StopIteration:
            if cycle != "no":
                self._iterator = None
            if cycle != "quiet" or is_new:
                raise
        return self._next_of_iterable()

    def _next(self, info: Any) -> Sequence[Any]:
        """Return the source's next item, with an entry for each output."""
        source = self._source
        if not source.is_called:
            item = self._next_of_iterable()
        else:
            item = source.origin(info) if source.takes_info else source.origin()
        try:
            return self._fields_of(item)
        except PipelineError as error:
            error.operator = self._label
            raise

    def _clear(self) -> None:
        for stack in self._stacks:
            stack.clear()

    def _samples(self, epoch: int, iteration: int, places: Sequence[int]) -> Delivery:
        stacks, first = self._stacks, iteration * self._batch_size
        if self._source.takes_info:  # other sources cannot give again what preceded an exception
            self._clear()
        for place in places[len(stacks[0]) :]:
            try:
                item = self._next(SampleInfo(first + place, place, iteration, epoch))
            except StopIteration:
                if not len(stacks[0]):
                    raise
                break
            try:
                for stack, sample in zip(stacks, item, strict=True):
                    stack.add(sample)
            except BaseException:
                self._clear()  # the outputs may be out of step
                with blamed_on(self._label):
                    raise
        ran_out = len(stacks[0]) < len(places)
        return Delivery([stack.take() for stack in stacks], ran_out)

    def produce(self, epoch: int, iteration: int, places: Sequence[int] | None = None) -> Delivery:
        """Return a batch. A source of samples may be asked for only some `places` in it."""
        source = self._source
        if isinstance(source.origin, Items):
            return Delivery(source.origin.read(places or (), self._allocators))
        if self._may_resume:
            self._may_resume = False
            self._skip(iteration)
        if not source.gives_batches:
            return self._samples(epoch, iteration, places or range(self._batch_size))
        item = self._next(BatchInfo(iteration, epoch) if source.batch_info else iteration)
        try:  # `with blamed_on` would add three calls to every batch
            return Delivery(list(map(copy_as_batch, item, self._allocators)))
        except Exception as error:
            blamed_on(self._label).mark(error)
            raise
