"""What geometric transforms ask of a column. Arrays have a row for each sample."""

import abc
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from feedline._frontends.torch.transforms.matrices import Motion


class Column(abc.ABC):
    """A column is never changed."""

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def split(self, sides: Sequence[np.ndarray]) -> list[Self]:
        """Return a column for each list of samples. Each sample is in one, and they rise."""

    @abc.abstractmethod
    def joined(self, parts: Sequence[Self], sides: Sequence[np.ndarray]) -> Self:
        """Undo a split. This column is the first of the parts."""

    @property
    def form(self) -> object:
        """What parts must share in order to be joined."""
        return type(self)


class Movable(Column):
    """Lies on a canvas. `transform` gives the filter and the fill, where they matter.

    Samples that are not in `where` have been given arguments that change no pixel. Their boxes
    must not be clamped either.
    """

    @property
    @abc.abstractmethod
    def sizes(self) -> np.ndarray:
        """The height and width of each canvas."""

    @abc.abstractmethod
    def cropped(
        self, start: np.ndarray, shape: np.ndarray, where: np.ndarray | None = None
    ) -> Self:
        """Keep a window. Where it sticks out, images are zero."""

    @abc.abstractmethod
    def padded(
        self, before: np.ndarray, after: np.ndarray, transform: Any, where: np.ndarray | None = None
    ) -> Self: ...

    @abc.abstractmethod
    def mirrored(self, axis: int, where: np.ndarray) -> Self: ...

    @abc.abstractmethod
    def resized(self, sizes: np.ndarray, transform: Any) -> Self: ...

    @abc.abstractmethod
    def moved(self, motion: Motion, transform: Any) -> Self: ...

    @abc.abstractmethod
    def rotated(self, angles: np.ndarray, centre: np.ndarray | None, transform: Any) -> Self: ...

    @abc.abstractmethod
    def projected(self, backward: np.ndarray, transform: Any) -> Self: ...
