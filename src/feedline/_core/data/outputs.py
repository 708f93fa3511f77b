"""Lets each output of a reader have its own name for a sample, as the members of an archive do."""

from collections.abc import Callable

from feedline._core.data.batch import Dataset


class OutputOf:
    """A dataset as one of its reader's outputs sees it. The numbers are those of `whole`."""

    def __init__(self, whole: Dataset, names: Callable[[int], str]) -> None:
        self.whole, self._names = whole, names

    def __len__(self) -> int:
        return len(self.whole)

    def describe(self, number: int) -> str:
        return self._names(number)


def whole_of(dataset: Dataset) -> Dataset:
    return dataset.whole if isinstance(dataset, OutputOf) else dataset
