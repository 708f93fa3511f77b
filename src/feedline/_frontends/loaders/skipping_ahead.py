"""A loader in the parts of PyTorch's, which Accelerate's `skip_first_batches` takes and rejoins.

It drops the first items of `batch_sampler` and asks `dataset` for the others. Here an item is a
step of the loader, so one that is dropped is never read.
"""

from collections.abc import Callable, Iterator
from typing import Any

from feedline._frontends.loaders.progress import Loop


class Steps:
    def __init__(self, whole_epoch: Callable[[], Loop], count: Callable[[], int]) -> None:
        self._whole_epoch, self._count = whole_epoch, count

    def __len__(self) -> int:
        return self._count()

    def __iter__(self) -> Iterator[Loop]:
        return self._whole_epoch().offers()


class Batches:
    """Its length is the dataset's, as programs ask for `len(loader.dataset)`."""

    def __init__(self, samples: int) -> None:
        self._samples = samples

    def __len__(self) -> int:
        return self._samples

    def __getitems__(self, step: Loop) -> Any:
        return next(step)


def as_it_is(batch: Any) -> Any:
    return batch
