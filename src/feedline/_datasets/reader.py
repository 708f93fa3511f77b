"""Joins a source of records to an order."""

import abc
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.data.outputs import OutputOf
from feedline._core.errors import PipelineError, SampleError
from feedline._datasets.order import dali_view
from feedline._datasets.order.orders import Packing, Stored
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.order.selection import Pool, Selection
from feedline._datasets.order.shuffling import BLOCKS_MIXED
from feedline._datasets.order.version1 import OldReader
from feedline._datasets.read_ahead import ReadAhead
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context

# Past either of these, a rank cannot afford to have all the files open, and dwells on a few.
_MOST_FILES_MIXED, MOST_RECORDS_MIXED = 1500, 1 << 22
_WHOLE_FILES_MIXED = 16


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

    reads_whole_files = False
    """Whether reading one record of such a file costs as much as reading all of them."""

    may_read_ahead = False
    """Whether it may be asked for many batches at once, early: `read` does nothing else."""

    remote: ReadAhead | None = None
    """What fetches the samples, if any of them are at URLs."""

    losses: Sequence[Loss] = ()

    are_bad: Callable[[np.ndarray], np.ndarray] | None = None
    """While skipping, it tells which numbers have turned out bad. It is set before each batch."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def describe(self, number: int) -> str: ...

    @abc.abstractmethod
    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch | Recipe]:
        """Return a batch for each of the reader's outputs."""

    def outline(self, number: int) -> str:
        """Name a sample for a checkpoint, which names many. Override this if `describe` is dear."""
        return self.describe(number)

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


def _packing(source: RecordSource, options: Sampling) -> Packing | None:
    if source.file_starts is None:
        return None
    if source.reads_whole_files:
        return Packing(1, _WHOLE_FILES_MIXED)
    is_vast = len(source.file_starts) > _MOST_FILES_MIXED or len(source) > MOST_RECORDS_MIXED
    return Packing(options.block_size, BLOCKS_MIXED if is_vast else None)


class Reader:
    def __init__(self, source: RecordSource, options: Sampling, context: Context) -> None:
        self.source, self.options = source, options
        for loss in () if context.skips_errors else source.losses:
            loss.report(' With `on_error="skip"`, the samples that are whole are read.')
        self._outputs = [OutputOf(source, names) for names in source.output_names()]
        self.seed = context.seed(options.seed)
        self.selection = self._select()
        self.stream = dali_view.stream_of(
            self.selection, options, context.max_batch_size, self.seed
        )
        self._meta = self.selection.facts | dali_view.meta_of(self.stream)

    def _select(self) -> Pool:
        source, options = self.source, self.options
        stored = Stored(len(source), source.file_starts, _packing(source, options))
        return Selection(stored, options.subset, options.weights, source.classes)

    @property
    def is_open(self) -> bool:
        return True

    @property
    def meta(self) -> Mapping[str, Any]:
        return self._meta

    def as_in_version_1(self) -> OldReader:
        assert isinstance(self.selection, Selection)  # version 1 had no mixes
        source = self.source
        return OldReader(
            len(source), self.options, self.seed, source.file_starts, self.selection.expected
        )

    def __call__(self, context: Context) -> tuple[Batch | Recipe, ...]:
        numbers = self.stream.batch(context.iteration) if context.chosen is None else context.chosen
        if self.source.remote:
            self.source.remote.advance(context.course or self.stream, context.iteration)
        batches = self.source.read(numbers, context)
        if self._outputs:
            named = zip(batches, self._outputs, strict=True)
            return tuple([batch.with_origins(Origins(output, numbers)) for batch, output in named])
        origins = Origins(self.source, numbers)
        return tuple([batch.with_origins(origins) for batch in batches])
