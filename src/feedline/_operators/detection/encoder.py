"""Turns an image's boxes into a training target for each anchor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._compiler.kernel import Kernel, round_up
from feedline._compiler.language import LANES
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.data.convert import may_overflow
from feedline._core.data.rows import from_rows
from feedline._core.data.tables import filled, largest
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, operator
from feedline._imaging.recipes.by_kernel import ByKernel
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.detection import encoder_kernel as box_match
from feedline._operators.detection.boxes import Boxes
from feedline._runtime.launch import run_kernel


def _centres_and_sizes(corners: np.ndarray) -> np.ndarray:
    start, end = corners[:, :2], corners[:, 2:]
    return np.concatenate([(start + end) / 2, end - start], axis=1)


@dataclass(frozen=True)
class Targets:
    """anchors
        Left, top, right and bottom of each anchor in turn, in the boxes' units.
    offset
        Whether a target is relative to its anchor: the shift of the centre over the anchor's size,
        and the logarithm of the ratio of the sizes. It is zero where no box matches.
    scale
        With `offset`, a factor for boxes and anchors alike. It affects only rounding.
    means, stds
        With `offset`, four values to subtract from a target, and four to divide it by then.
    """

    anchors: tuple[float, ...]
    offset: bool = False
    scale: float = 1.0
    means: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    stds: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)

    @staticmethod
    def check(arguments: Arguments) -> None:
        if not (count := len(arguments["anchors"])) or count % 4:
            raise PipelineError(f"`anchors` takes four coordinates for each; got {count} values.")
        for name in ("means", "stds"):
            if len(arguments[name]) != 4:
                raise PipelineError(f"`{name}` takes four values; got {list(arguments[name])}.")
        if 0 in arguments["stds"] or not arguments["scale"] > 0:
            raise PipelineError("`stds` cannot hold a zero, and `scale` must be positive.")

    def codes(self, corners: np.ndarray) -> np.ndarray:
        """Return the four numbers of each box that its targets are linear in."""
        codes = _centres_and_sizes(corners).astype(np.float64)
        if self.offset:
            codes *= self.scale
            np.log(codes[:, 2:], out=codes[:, 2:])
        return codes

    def tables(self) -> dict[str, np.ndarray]:
        """Return the anchors' tables, by their names in the kernel's job."""
        corners = np.array(self.anchors, np.float32).reshape(-1, 4)
        unmatched = _centres_and_sizes(corners)
        planes = np.zeros((5, round_up(len(corners), LANES)), np.float32)
        planes[:, : len(corners)] = *corners.T, unmatched[:, 2] * unmatched[:, 3]
        gains, biases = np.ones(corners.shape), np.zeros(corners.shape)
        if self.offset:
            gains[:, :2] /= unmatched[:, 2:].astype(np.float64) * self.scale
            biases = -(self.codes(corners) * gains + self.means) / self.stds
            gains /= self.stds
            unmatched[:] = 0
        return {"planes": planes, "unmatched": unmatched, "scales": np.hstack([gains, biases])}


def _check_criteria(arguments: Arguments) -> None:
    if not 0 <= arguments["criteria"] <= 1:
        raise PipelineError(f"`criteria` must be from 0 to 1; got {arguments['criteria']}.")


@operator("box_encoder", outputs=2, check=_check_criteria)
@may_overflow
def box_encoder(
    boxes: Batch, labels: Batch, /, *, criteria: float = 0.5, targets: Targets, context: Context
) -> tuple[Recipe, Recipe]:
    """Match boxes to anchors as SSD does, and return a box and an int32 label for each anchor.

    The input boxes are left, top, right and bottom; the output ones are the centre's x and y, the
    width and the height. An anchor takes the box that it overlaps most, and each box is also given
    to the anchor that overlaps it most. Other anchors stand for themselves, with the label 0.

    Parameters
    ----------
    criteria
        The intersection over union that a match must exceed.
    """
    table = Boxes(boxes)
    if labels.dtype.kind not in "iu" or (labels.flat().astype(np.int32) != labels.flat()).any():
        raise PipelineError(f"labels must be integers that fit 32 bits; got {labels.dtype}.")
    if (labels.volumes != table.counts).any():
        table.check_labels(labels)
        raise PipelineError(f"a box takes one label; got the shape {labels.shapes[0].tolist()}.")
    if not (anchors := context.state(dict)):
        anchors.update(targets.tables())
    count = len(anchors["unmatched"])
    rows = np.empty(len(table.rows), box_match.BOX)
    rows["corners"], rows["code"] = table.rows, targets.codes(table.rows)
    rows["label"] = labels.flat()
    source, shapes = from_rows(rows, table.counts), np.full((len(boxes), 2), (count, 4))
    # Only the matches are kept, and in few bytes: the outputs are made from them when they are due.
    number = np.dtype(np.int16 if largest(table.counts) < 1 << 15 else np.int32)
    planes, kernel = anchors["planes"], box_match.match_anchors
    owners = context.empty(filled((len(boxes), 1), planes.shape[1]), number)
    jobs = kernel.jobs(len(boxes), count=count, criteria=criteria, planes=address_of(planes))
    costs, work = (table.counts + 1) * count // 2, box_match.work_size(count)
    address = kernel.address(target=number)
    run_kernel(context.threads, address, jobs, costs, source.extents, owners.extents, work)

    def written(by: Kernel, shapes: np.ndarray, dtype: type) -> Recipe:
        fields: dict[str, Any] = {
            name: address_of(anchors[name]) for name in ("unmatched", "scales")
        }
        made = ByKernel(
            by,
            Recipe.of(owners),
            shapes,
            np.dtype(dtype),
            "",
            kept=[source.buffer, *anchors.values()],
            boxes=source.extents[:, 0],
            boxes_size=source.extents[:, 1],
            **fields,
        )
        return made.as_recipe()

    encoded = written(box_match.write_targets, shapes, np.float32)
    return encoded, written(box_match.write_labels, shapes[:, :1].copy(), np.int32)
