"""Checks and converts the boxes and labels that the detection operators take."""

import functools
from typing import NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import may_overflow
from feedline._core.data.rows import from_rows, owners_of
from feedline._core.data.tables import all_of, any_of
from feedline._core.errors import PipelineError

_STARTS, _ENDS, _EXTENTS = "xyz", "XYZ", "WHD"


class BoxLayout(NamedTuple):
    """Which column holds each start, and then each end or extent."""

    columns: list[int]
    has_extents: bool

    @classmethod
    @functools.cache
    def named(cls, letters: str) -> "BoxLayout":
        axes = len(letters) // 2
        for rest in (_ENDS, _EXTENTS):
            usual = _STARTS[:axes] + rest[:axes]
            if axes >= 2 and sorted(letters) == sorted(usual):
                return cls([letters.index(letter) for letter in usual], rest is _EXTENTS)
        raise PipelineError(
            f"`bbox_layout` takes the letters of xyXY, xyWH, xyzXYZ or xyzWHD; got {letters!r}."
        )

    @classmethod
    def usual(cls, axes: int, ltrb: bool) -> "BoxLayout":
        return cls(list(range(2 * axes)), not ltrb)

    @property
    def axes(self) -> int:
        return len(self.columns) // 2

    @may_overflow
    def to_edges(self, rows: np.ndarray) -> np.ndarray:
        """Return a row of all the boxes' starts for each axis, and then of their ends."""
        edges = rows.T.take(self.columns, axis=0)  # NumPy is slow along a short last axis
        if self.has_extents:
            edges[self.axes :] += edges[: self.axes]
        return edges

    def from_edges(self, edges: np.ndarray, counts: np.ndarray) -> Batch:
        """Return float32 boxes, so many for each sample."""
        table = edges.astype(np.float32)
        if self.has_extents:
            table[self.axes :] -= edges[: self.axes]
        order = sorted(range(len(table)), key=self.columns.__getitem__)
        return from_rows(table.take(order, axis=0).T, counts)


class Boxes:
    """All the boxes of a batch, as one float32 table."""

    def __init__(self, batch: Batch, width: int = 4) -> None:
        if batch.dtype.kind != "f":
            raise PipelineError(f"boxes must be floats; got {batch.dtype}.")
        self.batch = batch
        self.counts, rest = np.divmod(batch.volumes, width)
        if batch.ndim > 1:
            rest = rest | ((batch.shapes[:, -1] != width) & (batch.volumes > 0))
        if np.count_nonzero(rest):
            sample = int(rest.argmax())
            raise PipelineError(
                f"a box takes {width} coordinates; those of {batch.name_of(sample)} have the "
                f"shape {tuple(batch.shapes[sample].tolist())}."
            )
        self.rows = batch.flat().astype(np.float32, copy=False).reshape(-1, width)
        self.require(np.isfinite(self.rows), "finite")

    def require(self, holds: np.ndarray, wanted: str) -> None:
        """Raise unless a test holds for every coordinate."""
        if not all_of(holds):
            row = holds.all(axis=1).argmin()
            name = self.batch.name_of(int(owners_of(self.counts)[row]))
            raise PipelineError(f"boxes must be {wanted}; {name} has {self.rows[row].tolist()}.")

    def check_labels(self, labels: Batch, name: str = "labels") -> None:
        """Raise unless the labels' first axis runs over the boxes."""
        counts = labels.shapes[:, 0] if labels.ndim else np.full(len(labels), -1)
        if any_of(wrong := counts != self.counts):
            sample = int(wrong.argmax())
            raise PipelineError(
                f"{self.batch.name_of(sample)} has {self.counts[sample]} boxes, but {name} of the "
                f"shape {tuple(labels.shapes[sample].tolist())}."
            )

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each box its sample's value."""
        return values.repeat(self.counts, axis=0)

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """Return how many of each sample's boxes a mask picks."""
        ends = chosen.nonzero()[0].searchsorted(np.add.accumulate(self.counts))
        ends[1:] -= ends[:-1].copy()
        return ends

    def moved_to(self, rows: np.ndarray) -> Batch:
        """Return new coordinates for every box, in the input's shapes."""
        moved = Batch.empty(self.batch.shapes, np.dtype(np.float32), self.batch.layout)
        moved.flat()[:] = rows.ravel()
        return moved
