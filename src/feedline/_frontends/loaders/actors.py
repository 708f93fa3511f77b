"""Runs a pipeline's ranks on Ray actors, and takes their batches in turn.

Each request holds all that decides its batch. So when Ray restarts a dead actor and repeats the
unanswered requests, they get the very batches that were lost.
"""

import collections
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.extras import import_extra
from feedline._datasets.order.orders import Order
from feedline._datasets.order.split import Place, Split
from feedline._frontends.iterators.ray.errors import plain_errors
from feedline._frontends.loaders.base import BaseLoader, Facts
from feedline._frontends.loaders.ordering import LatestTwo, Ordering
from feedline._frontends.loaders.outputs import Outputs
from feedline._frontends.loaders.progress import Bookmark
from feedline._frontends.loaders.runner import Runner
from feedline._frontends.pipeline.pipeline import Pipeline


class _Request(NamedTuple):
    """What an epoch's requests have in common."""

    seed: int
    dataset: Any
    ordering: Any  # Ray's reference to it, which an actor fetches once


class RankActor:
    def __init__(
        self, make_pipeline: Callable[[], Pipeline], outputs: Outputs, threads: int
    ) -> None:
        self._make_pipeline, self._outputs, self._threads = make_pipeline, outputs, threads
        self._seed: int | None = None

    def open(self, seed: int) -> Facts:
        if self._seed != seed:
            with plain_errors():
                self._runner = Runner(self._make_pipeline(), seed, num_threads=self._threads)
            self._seed, self._facts, self._orders = seed, Facts.of(self._runner), LatestTwo()
        return self._facts

    def _order(self, request: _Request) -> Order:
        if (found := self.open(request.seed).dataset) != request.dataset:
            raise PipelineError(
                f"An actor finds other data than actor 0 did at the start: {found} and not "
                f"{request.dataset}."
            )
        fetch = import_extra("ray", "ray").get
        reference = request.ordering
        return self._orders.made(reference, lambda: fetch(reference).order(self._runner))

    def turns(self, request: _Request, split: Split, place: Place) -> np.ndarray:
        """Return a row for each batch from a place on: its position, its step's, and its actor."""
        with plain_errors():
            order = self._order(request)
        steps, ranks = split.steps(order, place), range(split.world_size)
        parts = [replace(split, rank=rank).parts(order, place, 0, steps) for rank in ranks]
        firsts, counts = np.transpose(parts, (1, 2, 0))
        table = np.stack(np.broadcast_arrays(firsts, firsts[:, :1], ranks), axis=-1)
        # No actor waits for another, so none needs to repeat a batch to keep step.
        table = table[(counts > 0) & (firsts >= firsts[:, :1])]
        return table[np.unique(table[:, 0], return_index=True)[1]]

    def batch(self, request: _Request, split: Split, place: Place) -> list[Any] | None:
        with plain_errors():
            order = self._order(request)
            return self._outputs.values(*self._runner.batch(order, split, place))


class _Turns:
    """The route that visits the actors in turn. Each of its positions is that of one batch."""

    def __init__(
        self,
        start: Bookmark,
        table: np.ndarray,
        ask: Callable[[int, Place], Any],
        take: Callable[[Any], Any],
        depth: int,
    ) -> None:
        self.start, self.is_empty = start, not len(table)
        self._table, self._ask, self._take, self._depth = table, ask, take, depth
        self._positions = np.ascontiguousarray(table[:, 0])
        self._asked: collections.deque[Any] = collections.deque()
        self._oldest = 0  # the turn of the first of those

    def after(self, position: int) -> int | None:
        turn = self._positions.searchsorted(position, "right")
        return int(self._positions[turn]) if turn < len(self._positions) else None

    def batch(self, position: int) -> Any:
        if (turn := int(self._positions.searchsorted(position))) != self._oldest:
            self._asked.clear()
        due = self._table[turn + len(self._asked) : turn + self._depth + 1]
        for _, step, actor in due.tolist():
            self._asked.append(self._ask(actor, Place(self.start.epoch, step)))
        self._oldest = turn + 1
        return self._take(self._asked.popleft())


class ActorLoader(BaseLoader):
    """Yields batches of read-only NumPy arrays from each actor in turn. Each loop is one epoch.

    Parameters
    ----------
    make_pipeline
        Returns the pipeline. It is called here and, pickled, on each actor, which must see the same
        files. The loader shards and shuffles for the pipeline's readers.
    num_actors
        How many actors there are. They take the part of ranks.
    threads_per_actor
        The threads that each actor runs, and the CPUs that it asks Ray for.
    prefetch
        How many batches each actor is asked for ahead of time.
    max_restarts
        How often an actor may die before the loader raises Ray's error. With -1 it never does.
    actor_options
        More for Ray's `options`, such as resources or a scheduling strategy. These win.
    """

    def __init__(
        self,
        make_pipeline: Callable[[], Pipeline],
        names: Sequence[str] | None = None,
        *,
        train: bool,
        num_actors: int,
        drop_last: bool = False,
        seed: int = 0,
        bucket_by: Any = None,
        sampler: Sized | None = None,
        batch_sampler: Sized | None = None,
        ragged: Iterable[str | int] = (),
        sample_ids: str | None = None,
        threads_per_actor: int = 1,
        prefetch: int = 2,
        max_restarts: int = 3,
        actor_options: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(make_pipeline):
            raise PipelineError("`make_pipeline` takes a function that returns a pipeline.")
        if min(num_actors, threads_per_actor, prefetch) < 1:
            raise PipelineError(
                "`num_actors`, `threads_per_actor` and `prefetch` must be positive; "
                f"got {num_actors}, {threads_per_actor} and {prefetch}."
            )
        pipeline = make_pipeline()
        super().__init__(pipeline, train, drop_last, seed, bucket_by, sampler, batch_sampler)
        self._outputs = Outputs(pipeline, names, ragged, sample_ids)
        self._ray = import_extra("ray", "ray")
        if not self._ray.is_initialized():  # or Ray would quietly start a cluster on this machine
            raise PipelineError(
                "Connect to a cluster with `ray.init` before making an ActorLoader."
            )
        options = {
            "num_cpus": threads_per_actor,
            "max_restarts": max_restarts,
            "max_task_retries": max_restarts,
            **(actor_options or {}),
        }
        actor = self._ray.remote(RankActor).options(**options)
        self.actors = [
            actor.remote(make_pipeline, self._outputs, threads_per_actor) for _ in range(num_actors)
        ]
        self._depth = prefetch * num_actors
        # The actors share whatever a sampler gives this trainer.
        self._splits = [
            replace(self._split(rank, num_actors), is_presplit=False) for rank in range(num_actors)
        ]
        self._references = LatestTwo()
        try:
            opened = [actor.open.remote(self._pipeline_seed) for actor in self.actors]
            self._facts = self._ray.get(opened)[0]
            len(self)  # for its errors
        except BaseException:
            self.close()
            raise

    def _actor(self, number: int) -> Any:
        if not self.actors:
            raise PipelineError("The loader is closed.")
        return self.actors[number]

    def _request(self, ordering: Ordering) -> _Request:
        reference = self._references.made(ordering, lambda: self._ray.put(ordering))
        return _Request(self._pipeline_seed, self._facts.dataset, reference)

    def _table(self, request: _Request, place: Place) -> np.ndarray:
        return self._ray.get(self._actor(0).turns.remote(request, self._splits[0], place))

    def _own_split(self) -> Split:
        return self._splits[0]

    def _batches_in(self, ordering: Ordering, epoch: int, split: Split) -> int:
        return len(self._table(self._request(ordering), Place(epoch, 0)))

    def _route(self, start: Bookmark) -> _Turns:
        ordering, start = self._ordering(start, self._splits[0])
        request = self._request(ordering)
        table = self._table(request, Place(start.epoch, 0))
        if start.position in table[:, 0]:  # then the epoch ends as it would have
            table = table[table[:, 0] >= start.position]
        else:
            table = self._table(request, Place(start.epoch, start.position))

        def ask(actor: int, place: Place) -> Any:
            return self._actor(actor).batch.remote(request, self._splits[actor], place)

        return _Turns(start, table, ask, self._take, self._depth)

    def _take(self, asked: Any) -> Any:
        if (values := self._ray.get(asked)) is None:
            return None
        for position, value in enumerate(values):  # one actor's ragged batch counts for all
            if isinstance(value, list):
                self._outputs.lists.add(position)
            elif position in self._outputs.lists:
                values[position] = list(value)
        return self._outputs.batch(values)

    def close(self) -> None:
        """Stop the actors. Leaving a `with` block does this too."""
        while self.actors:
            self._ray.kill(self.actors.pop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


ActorLoader.__doc__ = f"{inspect.getdoc(ActorLoader)}\n{inspect.getdoc(BaseLoader)}"
