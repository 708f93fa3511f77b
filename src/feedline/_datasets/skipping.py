"""`on_error="skip"`: chooses good samples to stand in for those that cannot be read or decoded.

A position in the run tries a fixed sequence of random substitutes, and keeps the first good one. So
the batch does not depend on which samples were already known to be bad, and resuming repeats it.
Every source uses the same draws, which keeps readers of images and of their masks in step.
"""

import collections
import functools
import itertools
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, Dataset, Origins
from feedline._core.data.outputs import whole_of
from feedline._core.errors import PipelineError, SampleError
from feedline._core.graph.node import Node
from feedline._datasets.mix import Mixture
from feedline._datasets.order.courses import Course
from feedline._datasets.order.permutation import below, key_of
from feedline._datasets.reader import Reader, RecordSource

Feeds = Mapping[Node, tuple[Batch, ...]]
Numbers = dict[Dataset, set[int]]

_ENOUGH_TO_JUDGE = 50  # bad samples among the substitutes, which are a fair sample of the data
_NEAR_TURNS, _FEW_ROWS = 4, 1 << 16


class Skipped(NamedTuple):
    """A sample that was left out, or a file whose end is lost."""

    source: str
    cause: str


@dataclass(frozen=True)
class _FedBatch:
    node: Node
    iteration: int

    def __len__(self) -> int:
        return 0

    def describe(self, number: int) -> str:
        return f"sample {number} of batch {self.iteration} from {self.node!r}"


@dataclass
class Attempts:
    """What the runs of one iteration have found out."""

    bad: Numbers = field(default_factory=lambda: collections.defaultdict(set))
    drawn: int = 0
    refused: int = 0
    replaced: np.ndarray | None = None  # a bool for each place in the batch, if any was


def _at_home(dataset: Dataset, number: int) -> tuple[Dataset, int]:
    """A sample of a mix is known by its part, whether it failed in its reader or later."""
    return dataset.locate(number) if isinstance(dataset, Mixture) else (dataset, number)


def _sources_in(source: RecordSource) -> list[RecordSource]:
    if isinstance(source, Mixture):
        return [each for part in source.sources for each in _sources_in(part)]
    return [source]


def _is_costly_afar(dataset: Dataset) -> bool:
    """Return whether a substitute from outside the next batch could cost a whole group of rows."""
    sources = _sources_in(dataset) if isinstance(dataset, RecordSource) else []
    return any(source.reads_whole_files and len(source) > _FEW_ROWS for source in sources)


class Skipper:
    def __init__(self, readers: Mapping[Node, Reader], seed: int) -> None:
        self._readers, self._seed = readers, seed
        self._undecodable: Numbers = collections.defaultdict(set)
        self._ever_bad: Numbers = collections.defaultdict(set)
        self._drawn = self._refused = 0
        self.skipped: dict[str, Skipped] = {}
        self._knows_losses = False
        if all(reader.is_open for reader in readers.values()):
            self._note_losses()

    def _note_losses(self) -> None:
        sources = [reader.source for reader in self._readers.values()]
        for loss in [loss for source in sources for loss in source.losses]:
            if len(set(map(len, sources))) > 1:
                raise PipelineError(
                    f"{loss.cause}. That cannot be skipped, as its reader would fall out of step "
                    "with the pipeline's others."
                )
            self.skipped[loss.source] = Skipped(loss.source, loss.cause)
            logging.getLogger("feedline").warning(
                "feedline: skipping what is lost: %s.", loss.cause
            )
        self._knows_losses = True

    def note(self, error: SampleError, attempts: Attempts) -> bool:
        """Record an error's samples, and return whether running again will avoid them."""
        is_news = False
        for named, number, cause in error.samples:
            source = named.describe(number)
            dataset, number = _at_home(whole_of(named), number)
            is_news |= number not in attempts.bad[dataset]
            attempts.bad[dataset].add(number)
            self._ever_bad[dataset].add(number)
            # Finding a decoder's error costs a batch. Reading is tried anew, as storage recovers.
            if error.is_lasting and len(dataset):
                self._undecodable[dataset].add(number)
            if source not in self.skipped:
                self.skipped[source] = Skipped(source, cause)
                logging.getLogger("feedline").warning("feedline: skipping %s: %s.", source, cause)
        return is_news

    def finish(self, attempts: Attempts) -> None:
        self._drawn += attempts.drawn
        self._refused += attempts.refused

    def _give_up(self) -> PipelineError:
        source, cause = next(reversed(self.skipped.values()))
        return PipelineError(
            f"Too much of the data is bad to go on: {len(self.skipped)} samples so far, "
            f"such as {source}: {cause}."
        )

    def _are_bad(self, dataset: Dataset, numbers: np.ndarray, attempts: Attempts) -> np.ndarray:
        if isinstance(dataset, Mixture):
            are_bad = np.zeros(len(numbers), bool)
            for part, first in zip(dataset.sources, dataset.firsts, strict=False):
                own = np.flatnonzero((numbers >= first) & (numbers < first + len(part)))
                are_bad[own] = self._are_bad(part, numbers[own] - first, attempts)
            return are_bad
        now, before = attempts.bad.get(dataset, ()), self._undecodable.get(dataset, ())
        if 0 < len(dataset) < 2 * len(self._ever_bad.get(dataset, ())):
            raise self._give_up()
        if not (now or before):
            return np.zeros(len(numbers), bool)
        return np.array([number in now or number in before for number in numbers.tolist()], bool)

    def choose(
        self,
        iteration: int,
        keys: np.ndarray,
        courses: Mapping[Node, Course],
        feeds: Feeds,
        attempts: Attempts,
    ) -> tuple[dict[Node, np.ndarray], Feeds]:
        """Return the samples for each reader to read, and the fed batches, with substitutes."""
        if not self._knows_losses:
            self._note_losses()
        size = len(keys)
        datasets: dict[Node, Dataset] = {node: _FedBatch(node, iteration) for node in feeds}
        planned = {node: np.arange(size) for node in feeds}
        for node, course in courses.items():
            datasets[node], planned[node] = self._readers[node].source, course.batch(iteration)
            for source in _sources_in(self._readers[node].source):
                source.are_bad = functools.partial(self._are_bad, source, attempts=attempts)
        chosen = {node: numbers.copy() for node, numbers in planned.items()}
        attempts.drawn = attempts.refused = 0
        for turn in itertools.count():
            bad = np.any([self._are_bad(datasets[n], chosen[n], attempts) for n in chosen], axis=0)
            if not (count := int(bad.sum())):
                return chosen, {
                    node: tuple(_taken(batch, datasets[node], chosen[node]) for batch in batches)
                    for node, batches in feeds.items()
                }
            attempts.refused += count if turn else 0
            drawn, refused = self._drawn + attempts.drawn, self._refused + attempts.refused
            is_mostly_bad = (
                min(refused, len(self.skipped)) > _ENOUGH_TO_JUDGE and refused > drawn / 2
            )
            if is_mostly_bad or attempts.refused > _ENOUGH_TO_JUDGE * size:
                break
            attempts.drawn += count
            attempts.replaced = attempts.replaced if turn else bad
            key = key_of(self._seed, turn)
            stays_near = turn < _NEAR_TURNS and any(map(_is_costly_afar, datasets.values()))
            for node, numbers in chosen.items():
                if feeds:  # what Python fed has no more samples than this batch's
                    numbers[bad] = planned[node][below(size, keys[bad], key)]
                elif stays_near and len(near := courses[node].batch(iteration + 1)):
                    numbers[bad] = near[below(len(near), keys[bad], key)]
                else:
                    numbers[bad] = courses[node].drawn(iteration, keys[bad], key)
        raise self._give_up()


def _taken(batch: Batch, dataset: Dataset, numbers: np.ndarray) -> Batch:
    is_whole = (numbers == np.arange(len(batch))).all()
    return (batch if is_whole else batch.take(numbers)).with_origins(Origins(dataset, numbers))
