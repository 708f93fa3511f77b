"""Moves boxes as `flip`, `paste` and `rotate` move the pixels under them."""

from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import may_overflow, round_away
from feedline._core.data.rows import select_rows
from feedline._core.data.sizes import as_whole
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerSample
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.detection.boxes import Boxes, BoxLayout
from feedline._operators.geometry.matrices import rotations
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


def _check_rotation(arguments: Arguments) -> None:
    if not {"H", "W"} <= set(letters := arguments["shape_layout"]):
        raise PipelineError(f"`shape_layout` needs the letters H and W; got {letters!r}.")
    if not 0 <= (threshold := arguments["remove_threshold"]) <= 1:
        raise PipelineError(f"`remove_threshold` must be from 0 to 1; got {threshold}.")
    if arguments["keep_size"] and arguments["size"] != ():
        raise PipelineError("give either `keep_size` or `size`.")


def _width_and_height(name: str, shapes: np.ndarray, letters: str) -> np.ndarray:
    columns = [letters.index("W"), letters.index("H")]
    if max(columns) >= shapes.shape[1] or any_of(~(shapes.take(columns, 1) >= 1)):
        got = shapes[shapes.min(axis=1, initial=1).argmin()].tolist()
        raise PipelineError(f"`{name}` takes positive extents, as {letters}; got {got}.")
    return as_whole(f"`{name}`", shapes.take(columns, 1))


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
    if labels is not None:
        boxes.check_labels(labels)
    image = _width_and_height("input_shape", input_shape, shape_layout)
    if size.shape[1] not in (0, 2):
        raise PipelineError(f"`size` takes a height and a width; got {size[0].tolist()}.")
    if size.shape[1]:
        canvas = _width_and_height("size", round_away(size), "HW")
    else:
        canvas = image if keep_size else enclosing_extents(angle, None, image)
    # From here on the last axis runs over the boxes, and the one before it over x and y.
    turns = rotations(np.radians(-angle), None)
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
    clipped = np.minimum(np.maximum(centre + extent * _HALVES, 0), canvas)
    area, inside = extent[0] * extent[1], clipped[1] - clipped[0]
    kept = (area > 0) & (inside[0] * inside[1] >= remove_threshold * area * (1 - _ROUNDING))
    clipped = (clipped / canvas if bbox_normalized else clipped).reshape(4, -1)
    counts = boxes.count(kept)
    moved = layout.from_edges(clipped.compress(kept, axis=1), counts)
    return (moved,) if labels is None else (moved, select_rows(labels, kept, counts))
