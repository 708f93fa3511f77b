"""The reader of any object that has a length and can be indexed."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, Outputs, Role, operator, require_one_of
from feedline._datasets.objects.items import BadItems, Items, length_of
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader, RecordSource
from feedline._operators.context import Context


class Workers(Protocol):
    """Processes that run `Items.read`. The pipeline starts them, before it opens any dataset."""

    def advance(self, order: Any, iteration: int) -> None: ...

    def read(self, numbers: list[int]) -> list[Batch]: ...

    def close(self) -> None: ...


def items_of(arguments: Arguments) -> Items:
    return Items(arguments["dataset"], arguments["num_outputs"], arguments["keys"])


class Indexed(RecordSource):
    remote: Any  # its `Workers`, if it has any

    def __init__(self, dataset: Any, items: Items, keys: Sequence[str]) -> None:
        self._dataset, self._items, self._keys = dataset, items, keys
        self._count = length_of(dataset) or 0

    def __len__(self) -> int:
        return self._count

    def describe(self, number: int) -> str:
        return f"item {number} of {type(self._dataset).__name__}"

    def _class_key(self) -> str | None:
        """Return the first key that Hugging Face's `features` give as a class label."""
        features = getattr(self._dataset, "features", None)
        keys = self._keys if isinstance(features, Mapping) else ()
        return next(
            (key for key in keys if hasattr(self._dataset.features.get(key), "names")), None
        )

    def classes(self) -> np.ndarray | None:
        """torchvision's datasets have `targets`, and Hugging Face's can give a whole column."""
        key = self._class_key()
        labels = np.asarray(self._dataset[key][:] if key else getattr(self._dataset, "targets", ()))
        return labels if labels.shape == (len(self),) and labels.dtype.kind in "iu" else None

    def class_names(self) -> list[str] | None:
        dataset, key = self._dataset, self._class_key()
        names = dataset.features[key].names if key else getattr(dataset, "classes", None)
        return list(map(str, names)) if isinstance(names, list | tuple) else None

    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch]:
        try:
            if self.remote:
                return self.remote.read(numbers.tolist())
            return self._items.read(
                numbers.tolist(), [context.buffers.allocate] * self._items.outputs
            )
        except BadItems as bad:
            (faults,) = bad.args
            error = self.unreadable(*faults[0])
            error.samples = [(self, number, cause) for number, cause in faults]
            raise error from bad.__cause__


def _check(arguments: Arguments) -> None:
    require_one_of(arguments, "num_outputs", "keys", or_none=True)
    dataset, count, keys = (arguments[name] for name in ("dataset", "num_outputs", "keys"))
    if length_of(dataset) is None:
        raise PipelineError(
            f"takes an object with a length and indexing; got {dataset!r:.100}. For one that can "
            "only be iterated, use `fn.external_source`."
        )
    if count is not None and not 0 < count <= 1 << 16:
        raise PipelineError(f"`num_outputs` must be from 1 to 65536; got {count}.")
    if keys is not None and not 0 < len(set(keys)) == len(keys):
        raise PipelineError(f"`keys` takes one or more different names; got {list(keys)}.")
    if arguments["parallel"] and arguments["lazy_init"]:
        raise PipelineError(
            "workers start when the pipeline is built, so it cannot be `lazy_init`."
        )


def _outputs(arguments: Arguments) -> Outputs:
    return arguments["keys"] or arguments["num_outputs"] or 1


@operator("readers.dataset", Role.SOURCE, devices=("cpu",), outputs=_outputs, check=_check)
def dataset(
    *,
    dataset: Any,
    num_outputs: int | None = None,
    keys: tuple[str, ...] | None = None,
    parallel: bool = False,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read the items of any object that has a length and indexing, such as a PyTorch dataset.

    A value may be an array, a tensor, a number, a list, a PIL image, bytes or a string. An
    exception from the object is an error that names the item, and can be skipped.

    Parameters
    ----------
    dataset
        The object. It may be given by position.
    num_outputs
        If set, each item is a tuple of so many values, and there is a node for each.
    keys
        If set, each item is a dict, and the result is a dict with a node for each of these keys.
    parallel
        Whether items are made in `py_num_workers` processes of this reader's own. Otherwise they
        are made on one of the pipeline's threads.
    """
    source = Indexed(dataset, Items(dataset, num_outputs, keys), keys or ())
    if not len(source):
        raise PipelineError(f"the {type(dataset).__name__} has no items.")
    return Reader(source, sampling, context)
