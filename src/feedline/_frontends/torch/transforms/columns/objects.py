"""Boxes and keypoints. All the samples' lie in one table, as points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from feedline._core.data.batch import starts_of
from feedline._core.data.rows import numbers_in_runs, owners_of
from feedline._frontends.torch.transforms import matrices
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.columns.movable import Movable
from feedline._frontends.torch.transforms.matrices import Motion
from feedline._imaging.recipes.branches import order_of


@dataclass(eq=False)
class Objects(Movable):
    points: np.ndarray  # by object, point, and x or y; in the real tensors' type
    counts: np.ndarray  # of each sample's objects
    canvases: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def sizes(self) -> np.ndarray:
        return self.canvases

    def spread(self, table: np.ndarray) -> np.ndarray:
        """Return each object's row of a table that has one for each sample."""
        return table.repeat(self.counts, axis=0)

    def _as_points(self, rows_and_columns: np.ndarray) -> np.ndarray:
        return self.spread(rows_and_columns[:, None, ::-1])

    def _at(self, points: np.ndarray, canvases: np.ndarray) -> Self:
        return replace(self, points=points.astype(self.points.dtype, copy=False), canvases=canvases)

    def _settled(self, where: np.ndarray | None = None) -> Self:
        """Return what torchvision leaves after a move that may take objects off their canvas."""
        return self

    def kept(self, chosen: np.ndarray) -> Self:
        counts = np.bincount(owners_of(self.counts)[chosen], minlength=len(self))
        return replace(self, points=self.points[chosen], counts=counts)

    def _taken(self, samples: np.ndarray) -> Self:
        counts = self.counts[samples]
        points = self.points[numbers_in_runs(starts_of(self.counts)[samples], counts)]
        return replace(self, points=points, counts=counts, canvases=self.canvases[samples])

    def split(self, sides: Sequence[np.ndarray]) -> list[Self]:
        return [self._taken(side) for side in sides]

    def joined(self, parts: Sequence[Self], sides: Sequence[np.ndarray]) -> Self:
        tables = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("points", "counts", "canvases")
        }
        return replace(self, **tables)._taken(order_of(sides))

    def cropped(
        self, start: np.ndarray, shape: np.ndarray, where: np.ndarray | None = None
    ) -> Self:
        return self._at(self.points - self._as_points(start), shape)._settled(where)

    def padded(
        self, before: np.ndarray, after: np.ndarray, transform: Any, where: np.ndarray | None = None
    ) -> Self:
        mode = getattr(transform, "padding_mode", "constant")
        require(mode == "constant", f"cannot move boxes or keypoints in the mode {mode!r}")
        return self.cropped(-before, self.canvases + before + after, where)

    def _mirrored(self, axis: int, where: np.ndarray, ends: np.ndarray, points: np.ndarray) -> Self:
        turned, coordinate = self.points.copy(), 1 - axis
        opposite = self.spread(ends[:, axis, None]) - points[:, :, coordinate]
        np.copyto(turned[:, :, coordinate], opposite, "unsafe", self.spread(where[:, None]))
        return replace(self, points=turned)

    def resized(self, sizes: np.ndarray, transform: Any) -> Self:
        ratios = self._as_points((sizes / self.canvases).astype(np.float32))
        points = self.points if self.points.dtype.kind == "f" else self.points.astype(np.float32)
        return self._at(points * ratios, sizes)

    def _mapped(self, forward: np.ndarray) -> np.ndarray:
        return matrices.mapped(self.spread(forward), self.points)

    def _warped(self, forward: np.ndarray, canvases: np.ndarray) -> Self:
        # torchvision computes in float32, in which a whole number seldom falls just short.
        return self._at(self._mapped(forward).round(5), canvases)._settled()

    def moved(self, motion: Motion, transform: Any) -> Self:
        return self.projected(motion.backward(self.canvases), transform)

    def projected(self, backward: np.ndarray, transform: Any) -> Self:
        return self._warped(matrices.inverted(backward), self.canvases)

    def rotated(self, angles: np.ndarray, centre: np.ndarray | None, transform: Any) -> Self:
        canvases = self.canvases
        backward = matrices.rotations(angles, canvases, centre)
        forward = matrices.inverted(backward)
        if transform.expand:
            corners, middles = matrices.corners_of(canvases), canvases[:, None, ::-1] / 2
            forward[:, :, 2] -= matrices.mapped(forward, corners).min(axis=1)
            # torchvision measures this canvas from the middle, so it may differ from the image's.
            corners = matrices.mapped(backward, corners - middles) + middles
            wider = matrices.sizes_around(corners, is_tolerant=True)
            canvases = np.where(self.counts[:, None] > 0, wider, canvases)
        return self._warped(forward, canvases)


@dataclass(eq=False)
class Boxes(Objects):
    """Each is its top left and bottom right corners, whatever its format."""

    format: str
    clamping: str | None

    @property
    def form(self) -> object:
        return Boxes, self.points.dtype, self.format, self.clamping

    @staticmethod
    def can_hold(format: str, dtype: np.dtype) -> bool:
        """Whole numbers are rounded at each step in their own format, which corners would miss."""
        return format == "XYXY" or (format in ("XYWH", "CXCYWH") and dtype.kind == "f")

    @staticmethod
    def corners_of(rows: np.ndarray, format: str) -> np.ndarray:
        if format == "XYXY":
            return rows.reshape(-1, 2, 2)
        first = rows[:, :2] if format == "XYWH" else rows[:, :2] - rows[:, 2:] / 2
        return np.stack([first, first + rows[:, 2:]], axis=1)

    @property
    def rows(self) -> np.ndarray:
        """The boxes in their format."""
        if self.format == "XYXY":
            return self.points.reshape(-1, 4).copy()
        first, extent = self.points[:, 0], self.points[:, 1] - self.points[:, 0]
        return np.hstack([first if self.format == "XYWH" else first + extent / 2, extent])

    def clamped(self, where: np.ndarray | None = None) -> Self:
        points = np.minimum(np.maximum(self.points, 0), self._as_points(self.canvases))
        if where is not None:
            points = np.where(self.spread(where[:, None, None]), points, self.points)
        return self._at(points, self.canvases)

    def _settled(self, where: np.ndarray | None = None) -> Self:
        return self.clamped(where) if self.clamping else self

    def mirrored(self, axis: int, where: np.ndarray) -> Self:
        return self._mirrored(axis, where, self.canvases, self.points[:, ::-1])

    def _mapped(self, forward: np.ndarray) -> np.ndarray:
        corners = self.points.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        corners = matrices.mapped(self.spread(forward), corners)
        return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)

    def are_sound(self, least_side: float, least_area: float = 0) -> np.ndarray:
        """Return which are on their canvas, and large enough."""
        sides = self.points[:, 1] - self.points[:, 0]
        on_canvas = (self.points >= 0) & (self.points <= self._as_points(self.canvases))
        are_large = (sides >= least_side).all(axis=1) & (sides[:, 0] * sides[:, 1] >= least_area)
        return are_large & on_canvas.all(axis=(1, 2))


@dataclass(eq=False)
class Points(Objects):
    shape: tuple[int, ...]  # of one object

    @property
    def form(self) -> object:
        return Points, self.points.dtype

    @property
    def rows(self) -> np.ndarray:
        return self.points.reshape(len(self.points), *self.shape).copy()

    def clamped(self) -> Self:
        last = self._as_points(self.canvases - 1)
        return self._at(np.minimum(np.maximum(self.points, 0), last), self.canvases)

    def mirrored(self, axis: int, where: np.ndarray) -> Self:
        return self._mirrored(axis, where, self.canvases - 1, self.points)

    def are_sound(self) -> np.ndarray:
        on_canvas = (self.points >= 0) & (self.points < self._as_points(self.canvases))
        return np.logical_and.reduce(on_canvas, axis=(1, 2))
