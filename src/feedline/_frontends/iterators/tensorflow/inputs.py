"""Feeds a pipeline's external sources from `tf.data` datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from feedline._core.graph.node import Node


class Input:
    """A dataset for `DALIDatasetWithInputs`, with the `layout` of its samples.

    `batch` says whether its elements are batches or single samples. None takes the external
    source's `batch`.
    """

    def __init__(self, dataset: Any, *, layout: str | None = None, batch: bool | None = False):
        if not isinstance(dataset, tf.data.Dataset):
            raise TypeError(f"An input must be a tf.data.Dataset; got {dataset!r:.100}.")
        if not isinstance(dataset.element_spec, tf.TensorSpec):
            raise TypeError(f"An input's elements must be tensors; got {dataset.element_spec}.")
        self.dataset, self.layout, self.batch = dataset, layout, batch


@dataclass(frozen=True)
class BoundInput:
    name: str
    dataset: Any
    layout: str | None
    gives_batches: bool

    def batches(self, batch_size: int, only_full: bool) -> Any:
        """Return a dataset of batches. Samples of any shapes come as padded rows and shapes."""
        if self.gives_batches:
            return self.dataset
        if self.dataset.element_spec.shape.is_fully_defined():
            return self.dataset.batch(batch_size, drop_remainder=only_full)
        rows = self.dataset.map(lambda sample: (tf.reshape(sample, [-1]), tf.shape(sample)))
        return rows.padded_batch(batch_size, drop_remainder=only_full)


def unpadded(element: Any) -> Any:
    """Turn an element of `BoundInput.batches` into what `feed_input` takes."""
    if not isinstance(element, tuple):
        return element
    return [row[: shape.prod()].reshape(shape) for row, shape in zip(*element, strict=True)]


def bind(datasets: Mapping[str, Any] | None, sources: Sequence[Node]) -> list[BoundInput]:
    """Match datasets by name to the external sources that have no `source` of their own."""
    if not isinstance(datasets := datasets or {}, Mapping):
        raise TypeError("`input_datasets` takes a dict from external sources' names to datasets.")
    placeholders = [node for node in sources if node.constants["source"].origin is None]
    names = [node.name for node in placeholders]
    if unknown := [name for name in datasets if name not in names]:
        raise ValueError(
            f"`input_datasets` names {unknown[0]!r}, but the sources to be fed are {names}."
        )
    bound = []
    for node in placeholders:
        if node.name is None or node.name not in datasets:
            raise ValueError(f"{node!r} needs a `source`, or a name that is in `input_datasets`.")
        given = datasets[node.name]
        given = given if isinstance(given, Input) else Input(given)
        batch = node.constants["source"].gives_batches if given.batch is None else given.batch
        bound.append(BoundInput(node.name, given.dataset, given.layout, batch))
    return bound
