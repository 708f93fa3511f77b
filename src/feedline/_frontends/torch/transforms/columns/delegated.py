"""Boxes that `objects` has no table for, such as rotated ones.

torchvision moves these one sample at a time, with our draws, so that their images stay fused.
"""

import importlib
from typing import Any, Self

import numpy as np

from feedline._frontends.torch.transforms.arguments import Unfused
from feedline._frontends.torch.transforms.columns.movable import Movable
from feedline._frontends.torch.transforms.columns.others import Listed
from feedline._frontends.torch.transforms.matrices import Motion


def functional() -> Any:
    return importlib.import_module("torchvision.transforms.v2.functional")


class Delegated(Listed, Movable):
    @property
    def sizes(self) -> np.ndarray:
        return np.array([each.canvas_size for each in self.objects], np.int64)

    def called(
        self, name: str, *tables: Any, where: np.ndarray | None = None, **shared: Any
    ) -> Self:
        """Call a function of torchvision's on each sample, with its row of each table."""
        function = getattr(functional(), name)
        lists = [each.tolist() if isinstance(each, np.ndarray) else each for each in tables]
        flags = [True] * len(self) if where is None else where.tolist()
        try:
            return type(self)(
                [
                    function(each, *row, **shared) if flag else each
                    for each, flag, *row in zip(self.objects, flags, *lists, strict=True)
                ]
            )
        except (ValueError, RuntimeError) as error:
            raise Unfused(f"cannot move these boxes: {error}") from error

    def cropped(
        self, start: np.ndarray, shape: np.ndarray, where: np.ndarray | None = None
    ) -> Self:
        return self.called("crop", *start.T, *shape.T, where=where)

    def padded(
        self, before: np.ndarray, after: np.ndarray, transform: Any, where: np.ndarray | None = None
    ) -> Self:
        mode = getattr(transform, "padding_mode", "constant")
        padding = np.hstack([before[:, ::-1], after[:, ::-1]])
        return self.called("pad", padding, where=where, padding_mode=mode)

    def mirrored(self, axis: int, where: np.ndarray) -> Self:
        return self.called("horizontal_flip" if axis else "vertical_flip", where=where)

    def resized(self, sizes: np.ndarray, transform: Any) -> Self:
        return self.called("resize", sizes)

    def moved(self, motion: Motion, transform: Any) -> Self:
        return self.called("affine", *motion[:4], center=transform.center)

    def rotated(self, angles: np.ndarray, centre: np.ndarray | None, transform: Any) -> Self:
        return self.called("rotate", angles, expand=transform.expand, center=transform.center)

    def projected(self, backward: np.ndarray, transform: Any) -> Self:
        unused = [[None] * len(self)] * 4  # the two sets of points, the filter and the fill
        return self.called("perspective", *unused, backward.reshape(-1, 9)[:, :8])
