"""Batches whose samples are lists of rows, such as boxes, handled as one table of all the rows."""

from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, starts_of, volumes_of


def numbers_in_runs(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return `start, start + 1, ...` for each run in turn."""
    shifts = (starts - starts_of(sizes)).repeat(sizes)
    return shifts + np.arange(len(shifts))


def owners_of(counts: np.ndarray) -> np.ndarray:
    """Return the sample that each row belongs to."""
    return np.arange(len(counts)).repeat(counts)


def places_of(counts: np.ndarray) -> np.ndarray:
    """Return each row's number within its own sample."""
    firsts = starts_of(counts).repeat(counts)
    return np.arange(len(firsts)) - firsts


def from_rows(rows: np.ndarray, counts: np.ndarray, layout: str = "") -> Batch:
    """Copy a table into a batch whose samples have so many rows each."""
    shapes = np.empty((len(counts), rows.ndim), np.int64)
    shapes[:, 0], shapes[:, 1:] = counts, rows.shape[1:]
    batch = Batch.empty(shapes, rows.dtype, layout)
    batch.flat().reshape(rows.shape)[...] = rows
    return batch


def select_rows(batch: Batch, chosen: np.ndarray, counts: np.ndarray) -> Batch:
    """Return the rows that a mask over all of them picks, which are `counts` for each sample."""
    shapes = batch.shapes.copy()
    shapes[:, 0] = counts
    if batch.ndim > 1:
        chosen = chosen.repeat(volumes_of(shapes[:, 1:]).repeat(batch.shapes[:, 0]))
    selected = Batch.empty(shapes, batch.dtype, batch.layout)
    selected.flat()[:] = batch.flat().compress(chosen)
    return selected if batch.origins is None else replace(selected, origins=batch.origins)
