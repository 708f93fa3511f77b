"""Runs a pipeline's shards on Ray actors, and takes their batches in turn.

Each request holds its whole checkpoint: seeds, epoch and step. So when Ray restarts a dead actor
and repeats the unanswered requests, they get the very batches that were lost.
"""

import collections
import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.extras import import_extra
from feedline._frontends.iterators.loader import BaseLoader, by_name
from feedline._frontends.iterators.shards import Division, Shard
from feedline._frontends.pipeline.pipeline import Pipeline


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Ray pickles an error, and ours may refer to a whole dataset."""
    try:
        yield
    except PipelineError as error:
        raise PipelineError(str(error)) from None


class ShardActor:
    def __init__(
        self, make_pipeline: Callable[[], Pipeline], names: list[str], number: int, threads: int
    ) -> None:
        self._make_pipeline, self._names = make_pipeline, names
        self._number, self._threads = number, threads
        self._opened: tuple[Division, int] | None = None

    def open(self, division: Division, seed: int) -> tuple[int, Any]:
        if self._opened != (division, seed):
            with plain_errors():
                pipeline = self._make_pipeline()
                self._shard = Shard(
                    pipeline, division, self._number, seed, num_threads=self._threads
                )
            self._opened = division, seed
        return self._shard.samples, self._shard.dataset

    def batch(
        self, division: Division, seed: int, dataset: Any, epoch: int, step: int
    ) -> dict[str, np.ndarray]:
        if self.open(division, seed)[1] != dataset:
            raise PipelineError(
                f"Actor {self._number} finds other data than actor 0 did at the start: "
                f"{self._shard.dataset} and not {dataset}."
            )
        with plain_errors():
            outputs, kept = self._shard.batch(epoch, step)
            return by_name(self._names, outputs, lambda out: out.as_cpu().as_array()[kept])


class ActorLoader(BaseLoader):
    """Yields a dict of read-only NumPy arrays from each actor in turn. Each loop is one epoch.

    Parameters
    ----------
    make_pipeline
        Returns the pipeline. It is called here and, pickled, on each actor, which must see the same
        files. The loader shards and shuffles for the pipeline's readers.
    num_actors
        How many shards there are. It is part of what fixes the order.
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
        names: Sequence[str],
        *,
        train: bool,
        num_actors: int,
        drop_last: bool = False,
        seed: int = 0,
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
        super().__init__(make_pipeline(), names, train, drop_last, seed, num_actors)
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
        actor = self._ray.remote(ShardActor).options(**options)
        self.actors = [
            actor.remote(make_pipeline, self._names, number, threads_per_actor)
            for number in range(num_actors)
        ]
        self._depth = prefetch * num_actors
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        self._asked: collections.deque[Any] = collections.deque()
        self._oldest = 0  # the place in the endless stream of the first of those
        asked = [actor.open.remote(self._division, self._pipeline_seed) for actor in self.actors]
        self.samples, self._dataset = self._ray.get(asked)[0]
        steps = [self._division.steps(self.samples, n) for n in range(len(self.actors))]
        self._turns = np.argwhere(np.arange(max(steps))[:, None] < steps)  # of step and actor

    def __len__(self) -> int:
        return len(self._turns)

    def _ask(self, place: int) -> Any:
        epoch, turn = divmod(place, len(self))
        step, actor = self._turns[turn].tolist()
        return self.actors[actor].batch.remote(
            self._division, self._pipeline_seed, self._dataset, epoch, step
        )

    def _batch(self, epoch: int, step: int) -> dict[str, Any]:
        if not self.actors:
            raise PipelineError("The loader is closed.")
        if (place := epoch * len(self) + step) != self._oldest:
            self._asked.clear()
        while len(self._asked) <= self._depth:
            self._asked.append(self._ask(place + len(self._asked)))
        self._oldest = place + 1
        return self._ray.get(self._asked.popleft())

    def close(self) -> None:
        """Stop the actors. Leaving a `with` block does this too."""
        while self.actors:
            self._ray.kill(self.actors.pop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


ActorLoader.__doc__ = f"{inspect.getdoc(ActorLoader)}\n{inspect.getdoc(BaseLoader)}"
