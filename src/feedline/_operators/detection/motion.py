"""Where a warp, a crop or a flip takes an image's points, in the units of its annotations."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from feedline._core.data.sizes import as_whole, require_within
from feedline._core.data.tables import all_of, any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample, Ragged
from feedline._core.graph.schema import Arguments
from feedline._operators.geometry.matrices import affine, between_corners, inverted, matrices_in
from feedline._operators.image.warps.affine import output_sizes


def width_and_height(name: str, shapes: np.ndarray, letters: str) -> np.ndarray:
    columns = [letters.index("W"), letters.index("H")]
    if max(columns) >= shapes.shape[1] or any_of(~(shapes.take(columns, 1) >= 1)):
        got = shapes[shapes.min(axis=1, initial=1).argmin()].tolist()
        raise PipelineError(f"`{name}` takes positive extents, as {letters}; got {got}.")
    return as_whole(f"`{name}`", shapes.take(columns, 1))


def check_shape_layout(arguments: Arguments) -> None:
    if not {"H", "W"} <= set(letters := arguments["shape_layout"]):
        raise PipelineError(f"`shape_layout` needs the letters H and W; got {letters!r}.")


def _squared(matrices: np.ndarray) -> np.ndarray:
    """Return affine matrices, and homographies too, as 3 x 3."""
    squares = np.zeros((len(matrices), 3, 3))
    squares[:, 2, 2], squares[:, : matrices.shape[1]] = 1, matrices
    return squares


class Motion(NamedTuple):
    matrices: np.ndarray  # 3 x 3 for each sample, from the input to the output
    canvas: np.ndarray  # the output's width and height
    is_relative: bool  # whether both are in fractions of the images

    @classmethod
    def in_pixels(cls, matrices: np.ndarray, canvas: np.ndarray) -> "Motion":
        return cls(_squared(matrices), canvas, False)

    @classmethod
    def scaling(
        cls, scale: np.ndarray, shift: np.ndarray, canvas: np.ndarray, is_relative: bool
    ) -> "Motion":
        return cls(_squared(affine(scale[:, None] * np.eye(2), shift)), canvas, is_relative)

    def in_fractions(self, image: np.ndarray) -> "Motion":
        matrices = self.matrices.copy()
        matrices[:, :, :2] *= image[:, None]
        matrices[:, :2] /= self.canvas[:, :, None]
        return Motion(matrices, np.ones(image.shape), True)

    def moved(
        self, x: np.ndarray, y: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move points, of which each sample has `counts` along the last axis.

        Return their new x and y, stacked, and the divisors, whose sign changes at the horizon.
        """
        rows = self.matrices.transpose(1, 2, 0).repeat(counts, axis=2)
        moved = np.array([row[0] * x + row[1] * y + row[2] for row in rows])
        return moved[:2] / moved[2], moved[2]


@dataclass(frozen=True)
class ImageShape:
    """
    input_shape, shape_layout
        The image's shape before it is changed, and the letters of its axes.
    """

    input_shape: PerSample[tuple[int, ...]] | None = None
    shape_layout: str = "HW"

    check = staticmethod(check_shape_layout)

    def extents(self, purpose: str) -> np.ndarray:
        if self.input_shape is None:
            raise PipelineError(f"needs `input_shape`, the image's shape, {purpose}.")
        return width_and_height("input_shape", self.input_shape, self.shape_layout)


@dataclass(frozen=True)
class Warp:
    """
    matrix, inverse_map, pixel_origin, size
        As they are given to `warp_affine`, with a 2 x 3 matrix, or to
        `experimental.warp_perspective`, with a 3 x 3 one. The matrix is always in pixels.
    """

    matrix: Ragged[tuple[float, ...]]
    inverse_map: bool = True
    pixel_origin: Literal["corner", "center"] = "corner"
    size: PerSample[tuple[float, ...]] = ()

    def motion(self, image: ImageShape, is_relative: bool) -> Motion:
        rows = 3 if self.matrix.volumes[0] == 9 else 2
        matrices = _squared(matrices_in(self.matrix, "`matrix`", rows, 3))
        if self.inverse_map:
            matrices = inverted(matrices)
        if self.pixel_origin == "center":
            matrices = between_corners(matrices)
        if self.size.size:
            canvas = output_sizes(self.size, np.empty((len(matrices), 2)))[:, ::-1]
        else:
            canvas = image.extents("or else `size`")
        motion = Motion(matrices, canvas, False)
        if is_relative:
            return motion.in_fractions(image.extents("for coordinates that are fractions of it"))
        return motion


@dataclass(frozen=True)
class Window:
    """
    start, shape
        The window's left and top, and its width and height, in the units of the coordinates.
        It may stick out of the image. `random_bbox_crop` draws such windows.
    """

    start: PerSample[tuple[float, ...]]
    shape: PerSample[tuple[float, ...]]

    def motion(self, is_relative: bool) -> Motion:
        start = require_within("`start`", self.start.astype(np.float64))
        shape = require_within("`shape`", self.shape.astype(np.float64))
        if start.shape[1] != 2 or shape.shape[1] != 2 or not all_of(shape > 0):
            sample = shape.min(axis=1, initial=1).argmin()
            raise PipelineError(
                "`start` takes an x and a y, and `shape` a positive width and height; "
                f"got {start[sample].tolist()} and {shape[sample].tolist()}."
            )
        ones = np.ones(shape.shape)
        if is_relative:
            return Motion.scaling(1 / shape, -start / shape, ones, True)
        return Motion.scaling(ones, -start, shape, False)
