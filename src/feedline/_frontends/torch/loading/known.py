"""The datasets whose `__getitem__` we know, and what they hold at some indices."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Subset

from feedline._core.data.batch import Batch, Origins
from feedline._datasets.files.unlabelled import UnlabelledFiles
from feedline._frontends.torch import pixels, transforms
from feedline._frontends.torch.deferring.images import open_image
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._storage.unread import UnreadFiles

_FOLDERS = ("DatasetFolder",)
_IN_MEMORY = "CIFAR10", "MNIST"


def _is_torchvisions(function: object) -> bool:
    """It is not, if the user has put one of their own in its place."""
    return getattr(function, "__module__", "").startswith("torchvision.")


def _is_one_of(dataset: Any, names: Sequence[str]) -> bool:
    """Return whether a dataset makes its samples just as one of torchvision's classes does."""
    library = sys.modules.get("torchvision.datasets")
    if not (library and transforms.knows("torchvision")) or takes_batches(dataset):
        return False
    getter = getattr(type(dataset), "__getitem__", None)
    is_known = any(getter is getattr(library, name).__getitem__ for name in names)
    return is_known and _is_torchvisions(getter) and "transform" in vars(dataset)


def parts_of(dataset: Any) -> Iterator[Any]:
    """Yield the datasets that lie under subsets and concatenations."""
    if type(dataset) is Subset:
        yield from parts_of(dataset.dataset)
    elif type(dataset) is ConcatDataset:
        for each in dataset.datasets:
            yield from parts_of(each)
    else:
        yield dataset


def takes_batches(dataset: Any) -> bool:
    """Return whether a dataset is given all of a batch's indices at once, and makes use of that."""
    if type(dataset) is Subset:
        return takes_batches(dataset.dataset)
    return bool(getattr(dataset, "__getitems__", None))


def located(dataset: Any, index: Any) -> tuple[Any, Any]:
    """Return the dataset that has a sample, and its index there."""
    ((part, _, indices),) = _located(dataset, np.zeros(1, np.int64), [index])
    return part, indices[0]


def _located(
    dataset: Any, rows: np.ndarray, indices: Sequence[Any]
) -> Iterator[tuple[Any, np.ndarray, Sequence[Any]]]:
    if type(dataset) is Subset:
        yield from _located(dataset.dataset, rows, list(map(dataset.indices.__getitem__, indices)))
    elif type(dataset) is ConcatDataset:
        ends, numbers = (
            np.array([0, *dataset.cumulative_sizes]),
            np.array(indices).astype(np.int64, casting="same_kind"),
        )
        if not ((-ends[-1] <= numbers) & (numbers < ends[-1])).all():
            raise IndexError("an index is out of range")
        numbers %= ends[-1]
        owners = ends.searchsorted(numbers, side="right") - 1
        for owner in np.unique(owners).tolist():
            own = owners == owner
            inner = (numbers[own] - ends[owner]).tolist()
            yield from _located(dataset.datasets[owner], rows[own], inner)
    else:
        yield dataset, rows, indices


def file_of(dataset: Any, index: Any) -> str:
    """Return the name of a sample's file, if its dataset lists them as ImageFolder does."""
    try:
        part, index = located(dataset, index)
        return os.fsdecode(part.samples[index][0])
    except Exception:
        return ""


def transforms_held(dataset: Any) -> list[Any]:
    """Return the transforms that only torchvision's own code calls."""
    parts = list(parts_of(dataset))
    if not all(_is_one_of(part, _FOLDERS + _IN_MEMORY) for part in parts):
        return []
    return [part.transform for part in parts]


def _reads_with_pillow(folder: Any) -> bool:
    module = sys.modules["torchvision.datasets.folder"]
    if not (_is_torchvisions(folder.loader) and _is_torchvisions(module.pil_loader)):
        return False
    is_default = folder.loader is module.default_loader
    return folder.loader is module.pil_loader or (
        is_default and sys.modules["torchvision"].get_image_backend() == "PIL"
    )


def obstacle_to_listing(dataset: Any) -> str | None:
    """Return why a dataset's own `__getitem__` must run."""
    first, *_ = parts = list(parts_of(dataset))
    for part in parts:
        if not _is_one_of(part, _FOLDERS + _IN_MEMORY):
            return f"feedline does not know what that of {type(part).__name__} does"
        if _is_one_of(part, _FOLDERS) and not _reads_with_pillow(part):
            advice = "" if part.loader is open_image else "; have it use feedline.torch.open_image"
            return f"the dataset has a loader of its own{advice}"
        if part.target_transform is not None:
            return "the dataset has a target_transform"
        if part.transform is not first.transform or type(part) is not type(first):
            return "the datasets that are joined differ in class or transform"
    steps = transforms.steps_of(first.transform)
    if first.transform is None or not steps or any(map(transforms.refusal, steps)):
        return "not all of its transform is fused"
    return None


class Listing:
    """Reads a known dataset as it is at that moment. Its loops over samples are all C's."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._first = dataset, next(parts_of(dataset))
        self._has_files = _is_one_of(self._first, _FOLDERS)
        self.sample_size = 0  # in bytes, as last seen before decoding

    @property
    def steps(self) -> list[Any]:
        return transforms.steps_of(self._first.transform)

    def read(self, indices: Sequence[Any], context: Context) -> tuple[Recipe, Sequence[Any]]:
        """Return the images and the labels."""
        parts = list(_located(self._dataset, np.arange(len(indices)), indices))
        rows = np.concatenate([rows for _, rows, _ in parts]).argsort() if parts[1:] else None
        if self._has_files:
            entries = _in_order(
                [map(part.samples.__getitem__, own) for part, _, own in parts], rows
            )
            paths, labels = zip(*entries, strict=True)
            return pixels.decode(self._read_files(paths, context), context), labels
        arrays = [np.asarray(part.data)[np.asarray(own)] for part, _, own in parts]
        joined = arrays[0] if rows is None else np.concatenate(arrays)[rows]
        if joined.dtype != np.uint8 or joined.shape[3:] not in ((), (3,)) or joined.ndim < 3:
            raise transforms.Unfused("holds neither grey nor RGB images")
        batch = Batch.from_dense(
            joined.reshape(*joined.shape[:3], -1), "HWC", context.buffers.allocate
        )
        self.sample_size = joined[0].nbytes
        return Recipe.of(batch), _in_order([_labels(part, own) for part, _, own in parts], rows)

    def _read_files(self, paths: Sequence[Any], context: Context) -> Batch:
        files, numbers = UnlabelledFiles(list(map(os.fspath, paths))), np.arange(len(paths))
        if files.remote:
            raise transforms.Unfused("lists URLs, which Pillow does not open")
        contents = files.read_all(context)
        if not isinstance(contents, UnreadFiles):
            self.sample_size = int(contents.volumes.mean())
        return contents.with_origins(Origins(files, numbers))


def _labels(dataset: Any, indices: Sequence[Any]) -> Any:
    if isinstance(dataset.data, torch.Tensor):  # MNIST, which makes an int of each
        return torch.as_tensor(dataset.targets)[list(indices)].long().tolist()
    return map(dataset.targets.__getitem__, indices)


def _in_order(parts: Sequence[Any], rows: np.ndarray | None) -> list[Any]:
    joined: list[Any] = []
    for part in parts:
        joined += part
    return joined if rows is None else list(map(joined.__getitem__, rows.tolist()))
