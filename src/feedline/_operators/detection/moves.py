"""Moves boxes as flips, crops and warps move the pixels under them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import may_overflow, round_away
from feedline._core.data.rows import from_rows, places_of, select_rows
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.detection.boxes import Boxes, BoxLayout
from feedline._operators.detection.keypoints import Sides
from feedline._operators.detection.motion import (
    ImageShape,
    Motion,
    Warp,
    Window,
    check_shape_layout,
    width_and_height,
)
from feedline._operators.geometry.matrices import moving, rotations
from feedline._operators.image.warps.affine import enclosing_extents

_ROUNDING = 1e-9
_HALVES = np.array([-0.5, 0.5])[:, None, None]


@operator("bb_flip")
@may_overflow
def bb_flip(
    input: Batch,
    /,
    *,
    horizontal: PerSample[int] = 1,
    vertical: PerSample[int] = 0,
    ltrb: bool = False,
) -> Batch:
    """Mirror boxes whose coordinates are fractions of the image.

    Parameters
    ----------
    horizontal, vertical
        A nonzero value mirrors x or y respectively.
    ltrb
        Whether a box is left, top, right and bottom. Otherwise it is left, top, width and height.
    """
    boxes = Boxes(input)
    rows = boxes.rows.copy()
    for axis, flags in enumerate((horizontal, vertical)):
        if np.count_nonzero(flags):
            flips, start, rest = boxes.spread(flags != 0), *boxes.rows.T[axis::2]
            rows[:, axis] = np.where(flips, 1 - (rest if ltrb else start + rest), start)
            if ltrb:
                rows[:, axis + 2] = np.where(flips, 1 - start, rest)
    return boxes.moved_to(rows)


@operator("bbox_paste", devices=("cpu",), class_name="BBoxPaste")
@may_overflow
def bbox_paste(
    input: Batch,
    /,
    *,
    ratio: PerSample[float],
    paste_x: PerSample[float] = 0.5,
    paste_y: PerSample[float] = 0.5,
    ltrb: bool = False,
) -> Batch:
    """Move boxes with their image onto a larger canvas. Coordinates are fractions of each.

    Parameters
    ----------
    ratio
        How many times wider and higher than the image the canvas is.
    paste_x, paste_y
        Where the image lies, from 0 at the left or top edge to 1 at the opposite one.
    ltrb
        Whether a box is left, top, right and bottom. Otherwise it is left, top, width and height.
    """
    if not (ratio > 0).all():
        raise PipelineError(f"`ratio` must be positive; got {ratio.min()}.")
    boxes = Boxes(input)
    shifts = np.zeros((len(input), 4))
    shifts[:, 0], shifts[:, 1] = paste_x * (ratio - 1), paste_y * (ratio - 1)
    if ltrb:
        shifts[:, 2:] = shifts[:, :2]
    return boxes.moved_to((boxes.rows + boxes.spread(shifts)) / boxes.spread(ratio)[:, None])


def _check_threshold(arguments: Arguments) -> None:
    if not 0 <= (threshold := arguments["remove_threshold"]) <= 1:
        raise PipelineError(f"`remove_threshold` must be from 0 to 1; got {threshold}.")


def _check_rotation(arguments: Arguments) -> None:
    check_shape_layout(arguments)
    _check_threshold(arguments)
    if arguments["keep_size"] and arguments["size"] != ():
        raise PipelineError("give either `keep_size` or `size`.")


def _clipped(edges: np.ndarray, canvas: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Return starts and ends on the canvas, and which boxes have that share of their area on it."""
    clipped = np.minimum(np.maximum(edges, 0), canvas)
    extent, inside = edges[1] - edges[0], clipped[1] - clipped[0]
    area = extent[0] * extent[1]
    return clipped, (area > 0) & (inside[0] * inside[1] >= least * area * (1 - _ROUNDING))


def _remaining(
    boxes: Boxes, layout: BoxLayout, edges: np.ndarray, kept: np.ndarray, *others: Batch | None
) -> tuple[Batch, ...]:
    """Return the boxes that are kept, and their rows of the labels and keypoints that are given."""
    counts = boxes.count(kept)
    outputs = [layout.from_edges(edges.reshape(4, -1).compress(kept, axis=1), counts)]
    for name, rows in zip(("labels", "keypoints"), others, strict=True):
        if rows is not None:
            boxes.check_labels(rows, name)
            outputs.append(select_rows(rows, kept, counts))
    return tuple(outputs)


@dataclass(frozen=True)
class Following:
    """remove_threshold
        The fraction of its area that a box needs in the output to stay. It is clipped to that.
    bbox_layout
        Whether a box's left and top are followed by its right and bottom, or its width and height.
    bbox_normalized
        Whether boxes and keypoints are fractions of the image, or else in pixels.
    output_bbox_indices
        Whether to add the numbers of the boxes that stay, as for `segmentation.select_masks`.
    """

    remove_threshold: float = 0.1
    bbox_layout: Literal["xyXY", "xyWH"] = "xyXY"
    bbox_normalized: bool = True
    output_bbox_indices: bool = False

    check = staticmethod(_check_threshold)

    def apply(
        self, motion: Motion, bboxes: Batch, labels: Batch | None, keypoints: Batch | None
    ) -> tuple[Batch, ...]:
        """The keypoints have been moved already."""
        boxes, layout = Boxes(bboxes), BoxLayout.named(self.bbox_layout)
        if motion.is_relative:
            wanted = "fractions of the image, unless `bbox_normalized=False`"
            boxes.require(np.abs(boxes.rows - 0.5) <= 1.5, wanted)
        given = layout.to_edges(boxes.rows)
        corners, divisors = motion.moved(given[[0, 2, 0, 2]], given[[1, 1, 3, 3]], boxes.counts)
        edges = np.array([corners.min(axis=1), corners.max(axis=1)])
        edges, kept = _clipped(edges, boxes.spread(motion.canvas).T, self.remove_threshold)
        is_bounded = divisors.min(axis=0) * divisors.max(axis=0) > 0  # not across the horizon
        kept &= is_bounded & (edges[1] > edges[0]).all(axis=0)
        outputs = _remaining(boxes, layout, edges, kept, labels, keypoints)
        if not self.output_bbox_indices:
            return outputs
        numbers = places_of(boxes.counts)[kept].astype(np.int32)
        return *outputs, from_rows(numbers, outputs[0].shapes[:, 0])


def _count_outputs(given: Arguments) -> int:
    return given["input_count"] + given["output_bbox_indices"]


@operator("bbox_warp", devices=("cpu",), outputs=_count_outputs, class_name="BBoxWarp")
@may_overflow
def bbox_warp(
    bboxes: Batch,
    labels: Batch | None = None,
    keypoints: Batch | None = None,
    /,
    *,
    warp: Warp,
    image: ImageShape,
    following: Following,
    sides: Sides,
) -> tuple[Batch, ...]:
    """Move boxes as an affine or a perspective warp moves their image.

    A box grows to hold its four corners. Return those that stay, and their labels and keypoints if
    given. Keypoints have the shape (boxes, points, 3), and move as in `keypoint_warp`.
    """
    motion = warp.motion(image, following.bbox_normalized)
    moved = None if keypoints is None else sides.moved(keypoints, motion)
    return following.apply(motion, bboxes, labels, moved)


@operator("bbox_crop", devices=("cpu",), outputs=_count_outputs, class_name="BBoxCrop")
@may_overflow
def bbox_crop(
    bboxes: Batch,
    labels: Batch | None = None,
    keypoints: Batch | None = None,
    /,
    *,
    window: Window,
    following: Following,
) -> tuple[Batch, ...]:
    """Move boxes into a window of their image, with any labels and keypoints, as `bbox_warp`."""
    motion = window.motion(following.bbox_normalized)
    moved = None if keypoints is None else Sides().moved(keypoints, motion)
    return following.apply(motion, bboxes, labels, moved)


def _turned(turns: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return turns[0] * vectors[0] + turns[1] * vectors[1]


@operator(
    "bbox_rotate",
    devices=("cpu",),
    outputs=lambda given: given["input_count"],
    class_name="BBoxRotate",
    check=_check_rotation,
)
@may_overflow
def bbox_rotate(
    bboxes: Batch,
    labels: Batch | None = None,
    keypoints: Batch | None = None,
    /,
    *,
    angle: PerSample[float],
    input_shape: PerSample[tuple[int, ...]],
    shape_layout: str = "HW",
    keep_size: bool = False,
    size: PerSample[tuple[float, ...]] = (),
    mode: Literal["expand", "halfway", "fixed"] = "expand",
    remove_threshold: float = 0.1,
    bbox_layout: Literal["xyXY", "xyWH"] = "xyXY",
    bbox_normalized: bool = True,
) -> tuple[Batch, ...]:
    """Move boxes as `rotate` moves their image. Return those that stay, and their labels if given.

    Keypoints may follow the labels, as in `bbox_warp`.

    Parameters
    ----------
    angle, keep_size, size
        As they are given to `rotate`.
    input_shape, shape_layout
        The image's shape before it is turned, and the letters of its axes.
    mode
        Whether a box grows to hold its turned corners, keeps its size, or is halfway between.
    remove_threshold
        The fraction of its area that a box needs on the canvas to stay. It is clipped to that.
    bbox_layout
        Whether a box's left and top are followed by its right and bottom, or its width and height.
    bbox_normalized
        Whether coordinates are fractions of the image, or else in pixels.
    """
    boxes, layout = Boxes(bboxes), BoxLayout.named(bbox_layout)
    image = width_and_height("input_shape", input_shape, shape_layout)
    if size.shape[1] not in (0, 2):
        raise PipelineError(f"`size` takes a height and a width; got {size[0].tolist()}.")
    if size.shape[1]:
        canvas = width_and_height("size", round_away(size), "HW")
    else:
        canvas = image if keep_size else enclosing_extents(angle, None, image)
    turns = rotations(np.radians(-angle), None)
    if keypoints is not None:
        motion = Motion.in_pixels(moving(turns, image / 2, canvas / 2), canvas)
        motion = motion.in_fractions(image) if bbox_normalized else motion
        keypoints = Sides().moved(keypoints, motion)
    # From here on the last axis runs over the boxes, and the one before it over x and y.
    image, canvas, turns = (
        each.T.astype(np.float64).repeat(boxes.counts, axis=-1) for each in (image, canvas, turns)
    )
    corners = layout.to_edges(boxes.rows).astype(np.float64).reshape(2, 2, -1)
    start, end = corners * image if bbox_normalized else corners
    centre = (_turned(turns, start + end - image) + canvas) / 2
    before = np.abs(end - start)
    extent = grown = _turned(np.abs(turns), before)
    if mode != "expand":
        lies_down = (before[0] < before[1]) != (grown[0] < grown[1])
        before = np.where(lies_down, before[::-1], before)
        extent = before if mode == "fixed" else (before + grown) / 2
    edges, kept = _clipped(centre + extent * _HALVES, canvas, remove_threshold)
    edges = edges / canvas if bbox_normalized else edges
    return _remaining(boxes, layout, edges, kept, labels, keypoints)
