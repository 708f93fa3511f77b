"""Describes a ragged batch as the frameworks' sparse tensors do."""

import numpy as np

from feedline._core.data.batch import starts_of


def coordinates(shapes: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return a row for each element, with its sample and place, and the shape that holds all."""
    volumes = shapes.prod(axis=1)
    samples = np.arange(len(shapes)).repeat(volumes)
    rest = np.arange(len(samples)) - starts_of(volumes)[samples]
    rows = np.empty((len(samples), 1 + shapes.shape[1]), np.int64)
    rows[:, 0] = samples
    for axis in reversed(range(shapes.shape[1])):
        rest, rows[:, 1 + axis] = np.divmod(rest, shapes[samples, axis])
    return rows, [len(shapes), *shapes.max(axis=0, initial=0).tolist()]
