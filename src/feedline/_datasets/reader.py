"""Joins a source of records to the sampler."""

import abc
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.data.outputs import OutputOf
from feedline._core.errors import PipelineError, SampleError
from feedline._datasets.order import weights
from feedline._datasets.order.sampler import Sampler, Sampling
from feedline._datasets.read_ahead import ReadAhead
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context


class Loss(NamedTuple):
    """Samples that a dataset turned out to lack when it was opened, as past a cut in a file."""

    source: str
    cause: str  # it names the source
    is_certain: bool = True  # if not, the dataset is read even without `on_error="skip"`

    def report(self, advice: str = "") -> None:
        """Raise or, if the loss is only likely, warn."""
        if self.is_certain:
            raise PipelineError(f"{self.cause}.{advice}")
        logging.getLogger("feedline").warning("feedline: %s.", self.cause)


class RecordSource(abc.ABC):
    """A dataset whose samples can be read by number."""

    file_starts: np.ndarray | None = None
    """For records packed in files, each file's first number and then the count of all."""

    remote: ReadAhead | None = None
    """What fetches the samples, if any of them are at URLs."""

    losses: Sequence[Loss] = ()

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def describe(self, number: int) -> str: ...

    @abc.abstractmethod
    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch | Recipe]:
        """Return a batch for each of the reader's outputs."""

    def output_names(self) -> Sequence[Callable[[int], str]]:
        """Return a `describe` for each output, if each has its own name for a sample."""
        return ()

    def classes(self) -> np.ndarray | None:
        """Return each sample's integer label, if they are known without reading the samples."""
        return None

    def class_names(self) -> list[str] | None:
        """Return the name of each class in the order of their labels, if they have names."""
        return None

    def unreadable(self, number: int, cause: object) -> SampleError:
        """Return the error to raise for a sample that is missing or damaged."""
        error = SampleError(f"cannot read {self.describe(number)}: {cause}.")
        error.samples = [(self, int(number), str(cause))]
        return error


class Reader:
    def __init__(self, source: RecordSource, options: Sampling, context: Context) -> None:
        self.source, self.options = source, options
        for loss in () if context.skips_errors else source.losses:
            loss.report(' With `on_error="skip"`, the samples that are whole are read.')
        self._outputs = [OutputOf(source, names) for names in source.output_names()]
        seed = context.seed(options.seed)
        self.sampler = Sampler(
            len(source), options, context.max_batch_size, seed, source.file_starts, self.weights()
        )
        self._meta = self.sampler.meta

    @property
    def is_open(self) -> bool:
        return True

    @property
    def meta(self) -> Mapping[str, Any]:
        return self._meta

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
        batches = self.source.read(numbers, context)
        if self._outputs:
            named = zip(batches, self._outputs, strict=True)
            return tuple([batch.with_origins(Origins(output, numbers)) for batch, output in named])
        origins = Origins(self.source, numbers)
        return tuple([batch.with_origins(origins) for batch in batches])
