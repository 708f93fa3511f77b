"""Joins a source of records to the sampler."""

import abc
from collections.abc import Sequence

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.errors import SampleError
from feedline._datasets.order import weights
from feedline._datasets.order.sampler import Sampler, Sampling
from feedline._datasets.read_ahead import ReadAhead
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context


class RecordSource(abc.ABC):
    """A dataset whose samples can be read by number."""

    file_starts: np.ndarray | None = None
    """For records packed in files, each file's first number and then the count of all."""

    remote: ReadAhead | None = None
    """What fetches the samples, if any of them are at URLs."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def describe(self, number: int) -> str: ...

    @abc.abstractmethod
    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch | Recipe]:
        """Return a batch for each of the reader's outputs."""

    def classes(self) -> np.ndarray | None:
        """Return each sample's integer label, if they are known without reading the samples."""
        return None

    def unreadable(self, number: int, cause: object) -> SampleError:
        """Return the error to raise for a sample that is missing or damaged."""
        error = SampleError(f"cannot read {self.describe(number)}: {cause}.")
        error.samples = [(self, int(number), str(cause))]
        return error


class Reader:
    def __init__(self, source: RecordSource, options: Sampling, context: Context) -> None:
        self.source, self.options = source, options
        seed = context.seed(options.seed)
        self.sampler = Sampler(
            len(source), options, context.max_batch_size, seed, source.file_starts, self.weights()
        )
        self.meta = self.sampler.meta

    def weights(self) -> np.ndarray | None:
        given = self.options.weights
        if isinstance(given, str):
            return weights.balancing(self.source.classes())
        return None if given is None else weights.checked(given)

    def __call__(self, context: Context) -> tuple[Batch | Recipe, ...]:
        numbers = (
            self.sampler.batch(context.iteration) if context.chosen is None else context.chosen
        )
        if self.source.remote:
            self.source.remote.advance(self.sampler, context.iteration)
        origins = Origins(self.source, numbers)
        return tuple([batch.with_origins(origins) for batch in self.source.read(numbers, context)])
