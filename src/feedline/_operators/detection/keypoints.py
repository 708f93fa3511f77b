"""Moves keypoints with their image. A point is an x, a y and perhaps a visibility."""

from dataclasses import dataclass

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import may_overflow
from feedline._core.data.rows import owners_of
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.detection.motion import ImageShape, Motion, Warp, Window

_ROUNDING = 1e-6  # of the canvas: a point on its edge is inside


def _columns(keypoints: Batch) -> int:
    """Return how many numbers a point has."""
    shapes = keypoints.shapes[keypoints.volumes > 0]
    found = set(shapes[:, -1].tolist()) if keypoints.ndim > 1 else {0}
    if keypoints.dtype.kind != "f" or not (found <= {2} or found <= {3}):
        raise PipelineError(
            "keypoints are rows of floats: x, y and perhaps a visibility; got "
            f"{keypoints.dtype} of shapes {np.unique(keypoints.shapes, axis=0)[:3].tolist()}."
        )
    return found.pop() if found else 3


@dataclass(frozen=True)
class Sides:
    """
    flip_order
        For each keypoint of an object, the number of its counterpart on the other side, or its
        own. Where an image is mirrored, left and right change places accordingly.
    """

    flip_order: tuple[int, ...] | None = None

    @staticmethod
    def check(arguments: Arguments) -> None:
        order = arguments["flip_order"] or ()
        if not all(0 <= to < len(order) and order[to] == at for at, to in enumerate(order)):
            raise PipelineError(
                "`flip_order` takes each keypoint's counterpart, as in [0, 2, 1]; "
                f"got {list(order)}."
            )

    def _swap(self, keypoints: Batch, points: np.ndarray, mirrored: np.ndarray) -> None:
        sizes = keypoints.shapes[keypoints.volumes > 0, -2]
        if not self.flip_order:
            if points.shape[1] == 3 and any_of(mirrored) and any_of(sizes > 1):
                raise PipelineError(
                    "an image is mirrored, so its left and right keypoints must change places: "
                    "give `flip_order`. If they have no sides, that is [0, 1, 2, ...]."
                )
            return
        if any_of(wrong := sizes != (size := len(self.flip_order))):
            raise PipelineError(
                f"`flip_order` has {size} numbers, for {sizes[wrong][0]} keypoints."
            )
        objects = points.reshape(-1, size, points.shape[1])
        chosen = np.flatnonzero(mirrored.reshape(-1, size).any(axis=1))
        objects[chosen] = objects[chosen].take(self.flip_order, axis=1)

    def moved(self, keypoints: Batch, motion: Motion) -> Batch:
        """A point that is not labelled, or that leaves the canvas, becomes three zeros."""
        columns = _columns(keypoints)
        given, counts = keypoints.flat().reshape(-1, columns), keypoints.volumes // columns
        output = Batch.empty(keypoints.shapes, np.dtype(np.float32), keypoints.layout)
        points = output.flat().reshape(-1, columns)
        places, divisors = motion.moved(given[:, 0], given[:, 1], counts)
        if columns == 3:
            labelled, canvas = given[:, 2] > 0, motion.canvas.T.repeat(counts, axis=1)
            if motion.is_relative and any_of(
                far := (np.abs(given[:, :2] - 0.5) > 1.5).T & labelled
            ):
                row = far.any(axis=0).argmax()
                raise PipelineError(
                    "normalized keypoints must be fractions of the image, not pixels; "
                    f"{keypoints.name_of(int(owners_of(counts)[row]))} has {given[row].tolist()}."
                )
            inside = np.abs(places - canvas / 2) <= canvas * (0.5 + _ROUNDING)
            shows = labelled & inside[0] & inside[1]
            places = np.where(shows, np.minimum(np.maximum(places, 0), canvas), 0)
            points[:, 2] = np.where(shows, given[:, 2], 0)
        points[:, :2] = places.T
        mirrored = np.linalg.det(motion.matrices).repeat(counts) * divisors < 0
        self._swap(keypoints, points, mirrored & labelled if columns == 3 else mirrored)
        return output


@operator("keypoint_warp", devices=("cpu",))
@may_overflow
def keypoint_warp(
    keypoints: Batch, /, *, warp: Warp, image: ImageShape, normalized: bool = True, sides: Sides
) -> Batch:
    """Move keypoints as an affine or a perspective warp moves their image.

    The last axis has x, y and perhaps a visibility. With one, a point that leaves the image
    becomes three zeros.

    Parameters
    ----------
    normalized
        Whether coordinates are fractions of the image, or else in pixels.
    """
    return sides.moved(keypoints, warp.motion(image, normalized))


@operator("keypoint_crop", devices=("cpu",))
@may_overflow
def keypoint_crop(keypoints: Batch, /, *, window: Window, normalized: bool = True) -> Batch:
    """Move keypoints into a window of their image, as `keypoint_warp` would.

    Parameters
    ----------
    normalized
        Whether coordinates are fractions of the image, or else in pixels.
    """
    return Sides().moved(keypoints, window.motion(normalized))


@operator("keypoint_flip", devices=("cpu",))
@may_overflow
def keypoint_flip(
    keypoints: Batch,
    /,
    *,
    horizontal: PerSample[int] = 1,
    vertical: PerSample[int] = 0,
    sides: Sides,
    normalized: bool = True,
    image: ImageShape,
) -> Batch:
    """Mirror keypoints as `flip` mirrors their image, and as `keypoint_warp` would.

    Parameters
    ----------
    horizontal, vertical
        A nonzero value mirrors x or y respectively. Both together make a turn, which keeps sides.
    normalized
        Whether coordinates are fractions of the image, or else in pixels.
    """
    flags = np.column_stack([horizontal, vertical]) != 0
    canvas = np.ones(flags.shape) if normalized else image.extents("for coordinates in pixels")
    return sides.moved(keypoints, Motion.scaling(1 - 2 * flags, flags * canvas, canvas, normalized))
