"""Random crops that keep enough of an image's boxes."""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.buffers import address_of
from feedline._core.data.convert import round_away
from feedline._core.data.rows import from_rows, places_of, select_rows
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Limit, PerSample
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.detection import crop_kernel as box_crop
from feedline._operators.detection.boxes import Boxes, BoxLayout
from feedline._operators.random.streams import WORK_SIZE
from feedline._runtime.launch import run_kernel

_PATIENCE = 1_000_000  # attempts, after which a search is taken to be hopeless
_WHOLE = 0.0, 0.0, 0.0, 1.0, 1.0, 1.0
_COST_OF_AN_ATTEMPT = 10  # for each box


@dataclass(frozen=True)
class Search:
    """thresholds
        The overlaps to ask for. One is drawn, and another if its attempts all fail.
    threshold_type
        Whether an overlap is the shared area over that of the union, or over that of the box.
    all_boxes_above_threshold
        Whether every box must reach the threshold, or just one.
    allow_no_crop
        Whether keeping the whole image is drawn as often as each threshold. It never is with
        `crop_shape`.
    scaling
        The range from which each side of the window is drawn, as a fraction of the image's.
    aspect_ratio
        The least and greatest width over height. Volumes may have three such ranges, for x / y,
        x / z and y / z. Without `input_shape` they are relative to the image's own proportions.
    num_attempts
        How many windows to try for a threshold.
    total_num_attempts
        How many to try in all before settling for the best: by default and at most, a million.
    quiet
        Whether to settle without logging a warning.
    bbox_prune_threshold
        The fraction of its area that a box needs in the window to stay. By default it stays if
        its centre is there.
    seed
        Fixes the windows. By default it is derived from the pipeline's seed.
    """

    thresholds: tuple[float, ...] = (0.0,)
    threshold_type: Literal["iou", "overlap"] = "iou"
    all_boxes_above_threshold: bool = True
    allow_no_crop: bool = True
    scaling: tuple[float, ...] = (1.0, 1.0)
    aspect_ratio: Limit[tuple[float, ...]] = (1.0, 1.0)
    num_attempts: int = 1
    total_num_attempts: int = -1
    quiet: bool = False
    bbox_prune_threshold: float | None = None
    seed: int = -1

    @staticmethod
    def check(arguments: Arguments) -> None:
        for name, lengths in (("scaling", {2}), ("aspect_ratio", {2, 6})):
            values = arguments[name]
            ranges = zip(values[::2], values[1::2], strict=False)
            if len(values) not in lengths or not all(0 <= a <= b and b > 0 for a, b in ranges):
                raise PipelineError(
                    f"`{name}` takes a least and a greatest positive value; got {list(values)}."
                )
        thresholds, pruning = arguments["thresholds"], arguments["bbox_prune_threshold"]
        if not thresholds or not all(0 <= threshold <= 1 for threshold in thresholds):
            raise PipelineError(f"`thresholds` takes values from 0 to 1; got {list(thresholds)}.")
        if pruning is not None and not 0 <= pruning <= 1:
            raise PipelineError(f"`bbox_prune_threshold` must be from 0 to 1; got {pruning}.")
        _check_attempts(arguments)
        if (total := arguments["total_num_attempts"]) < 1 and total != -1:
            raise PipelineError(f"`total_num_attempts` must be positive; got {total}.")

    def jobs(self, count: int, axes: int, thresholds: np.ndarray, context: Context) -> np.ndarray:
        pruning, total = self.bbox_prune_threshold, self.total_num_attempts
        return box_crop.find_window.jobs(
            count,
            key=context.keys(self.seed),
            axes=axes,
            thresholds=address_of(thresholds),
            threshold_count=len(thresholds),
            attempts=min(self.num_attempts, _PATIENCE),
            total_attempts=total if 0 < total < _PATIENCE else _PATIENCE,
            by_union=self.threshold_type == "iou",
            for_all=self.all_boxes_above_threshold,
            least_kept=box_crop.BY_CENTRE if pruning is None else pruning,
            scaling=self.scaling,
            proportions=(self.aspect_ratio * 3)[:6],
            sizes=1,
            trial=_WHOLE,
            window=_WHOLE,
        )


def _check_attempts(arguments: Arguments) -> None:
    if arguments["num_attempts"] < 1:
        raise PipelineError(f"`num_attempts` must be positive; got {arguments['num_attempts']}.")


class _Crop:
    """A window for each sample, and the boxes that stay in it."""

    def __init__(
        self, boxes: Boxes, layout: BoxLayout, search: Search, context: Context, **fields: object
    ) -> None:
        axes, counts = layout.axes, boxes.counts
        edges = layout.to_edges(boxes.rows)
        # Annotations often overhang their image, but not this far: those would be in pixels.
        boxes.require(np.abs(edges - 0.5).T <= 1.5, "given as fractions of the image")
        solid = np.zeros((len(boxes.rows), 6))
        solid[:, 5] = 1
        solid.T[:axes], solid.T[3 : 3 + axes] = edges[:axes], edges[axes:]
        may_skip = search.allow_no_crop and "fixed" not in fields
        thresholds = np.array(search.thresholds + (box_crop.NO_CROP,) * may_skip)
        jobs = search.jobs(len(counts), axes, thresholds, context)
        for name, values in fields.items():
            jobs[name] = values
        self.kept = np.ones(len(solid), bool)
        runs = np.array([starts_of(counts), counts]).T
        source = runs * 6 * solid.itemsize + (address_of(solid), 0)
        target = runs + np.array([address_of(self.kept), 0])
        costs = (counts + 4) * min(search.num_attempts, 100) * _COST_OF_AN_ATTEMPT
        address = box_crop.find_window.address()
        statuses = run_kernel(context.threads, address, jobs, costs, source, target, WORK_SIZE)
        if np.count_nonzero(statuses) and not search.quiet:
            logging.getLogger("feedline").warning(
                "feedline: %s found no window that meets its conditions for %s, and took the best.",
                context.label,
                boxes.batch.name_of(int(statuses.argmax())),
            )
        self.start, self.end = jobs["window"][:, :axes], jobs["window"][:, 3 : 3 + axes]
        self.counts = boxes.count(self.kept)
        start, extent = (
            values.T.repeat(self.counts, axis=1) for values in (self.start, self.end - self.start)
        )
        inside = (edges.compress(self.kept, axis=1).reshape(2, axes, -1) - start) / extent
        inside = np.minimum(np.maximum(inside, 0), 1)
        self.boxes = layout.from_edges(inside.reshape(2 * axes, -1), self.counts)


def _check_arguments(arguments: Arguments) -> None:
    if arguments["bbox_layout"]:
        BoxLayout.named(arguments["bbox_layout"])
        if not arguments["ltrb"]:
            raise PipelineError("give either `ltrb` or `bbox_layout`.")
    if (letters := arguments["shape_layout"]) and "".join(sorted(letters)) not in ("HW", "DHW"):
        raise PipelineError(f"`shape_layout` takes the letters of WH or WHD; got {letters!r}.")
    if arguments["crop_shape"] is not None:
        if arguments["input_shape"] is None:
            raise PipelineError("`crop_shape` needs `input_shape`.")
        if {*arguments["scaling"], *arguments["aspect_ratio"]} != {1}:
            raise PipelineError("`crop_shape` excludes `scaling` and `aspect_ratio`.")


def _sizes(name: str, shapes: np.ndarray, letters: str | None, axes: int) -> np.ndarray:
    """Return a shape argument as width, height and depth."""
    letters = letters or "WHD"[:axes]
    if shapes.shape[1] != axes or len(letters) != axes or (shapes < 1).any():
        got = shapes[shapes.min(axis=1, initial=1).argmin()].tolist()
        raise PipelineError(
            f"`{name}` takes {axes} positive extents for these boxes; got {got} as {letters}."
        )
    sizes = np.ones((len(shapes), 3))
    sizes[:, ["WHD".index(letter) for letter in letters]] = shapes
    return sizes


@operator(
    "random_bbox_crop",
    devices=("cpu",),
    outputs=lambda given: 2 + given["input_count"] + given["output_bbox_indices"],
    class_name="RandomBBoxCrop",
    check=_check_arguments,
)
def random_bbox_crop(
    boxes: Batch,
    labels: Batch | None = None,
    /,
    *,
    bbox_layout: str | None = None,
    ltrb: bool = True,
    crop_shape: PerSample[tuple[int, ...]] | None = None,
    input_shape: PerSample[tuple[int, ...]] | None = None,
    shape_layout: str | None = None,
    output_bbox_indices: bool = False,
    search: Search,
    context: Context,
) -> tuple[Batch, ...]:
    """Draw a crop window that overlaps the boxes enough, and keeps at least one if there are any.

    Boxes have two or three axes, and are given as fractions of the image. The outputs are the
    window's start and shape, x first, as `slice` takes them; the boxes that stay, clipped to the
    window and as fractions of it; and their labels, if labels were given.

    Parameters
    ----------
    bbox_layout
        A letter for each coordinate: x, y and z for starts, and either X, Y and Z for ends or
        W, H and D for extents.
    ltrb
        Without `bbox_layout`, whether the starts are followed by ends, or else by extents.
    crop_shape
        A fixed size for the window. Its start and shape are then in pixels, not fractions.
    input_shape
        The image's size in pixels, which `crop_shape` needs and `aspect_ratio` makes use of.
    shape_layout
        The order of the letters W, H and D in those two. By default it is that order.
    output_bbox_indices
        Whether to add an output with the position in the input of each box that stays.
    """
    if boxes.ndim != 2:
        raise PipelineError(f"boxes take two axes, with a row for each; got {boxes.ndim}.")
    if bbox_layout:
        layout = BoxLayout.named(bbox_layout)
    else:
        layout = BoxLayout.usual(3 if boxes.shapes[:, 1].max() == 6 else 2, ltrb)
    table, axes = Boxes(boxes, 2 * layout.axes), layout.axes
    if labels is not None:
        table.check_labels(labels)
    fields = {}
    if input_shape is not None:
        fields["sizes"] = _sizes("input_shape", input_shape, shape_layout, axes)
    if crop_shape is not None:
        fields["fixed"] = _sizes("crop_shape", crop_shape, shape_layout, axes)
    crop = _Crop(table, layout, search, context, **fields)
    window = np.array([crop.start, crop.end - crop.start])
    if crop_shape is not None:
        window = np.rint(window * fields["sizes"][:, :axes])
    outputs = [*map(Batch.from_dense, window.astype(np.float32)), crop.boxes]
    if labels is not None:
        outputs.append(select_rows(labels, crop.kept, crop.counts))
    if output_bbox_indices:
        outputs.append(from_rows(places_of(table.counts)[crop.kept].astype(np.int32), crop.counts))
    return tuple(outputs)


@operator(
    "ssd_random_crop",
    Role.STORE,
    devices=("cpu",),
    outputs=3,
    class_name="SSDRandomCrop",
    check=_check_attempts,
)
def ssd_random_crop(
    image: Recipe,
    boxes: Batch,
    labels: Batch,
    /,
    *,
    num_attempts: int = 1,
    seed: int = -1,
    context: Context,
) -> tuple[Recipe, Batch, Batch]:
    """Crop an HWC image, its boxes and their labels at random, as SSD is trained.

    Boxes are left, top, right and bottom, as fractions of the image. This is `random_bbox_crop`
    and `slice` with sides of 0.3 to 1, proportions of 0.5 to 2, and the thresholds 0, 0.1, 0.3,
    0.5, 0.7 and 0.9. An image with no boxes is left whole.

    Parameters
    ----------
    num_attempts
        How many windows to try for a threshold.
    seed
        Fixes the windows. By default it is derived from the pipeline's seed.
    """
    if image.shapes.shape[1] != 3:
        raise PipelineError(f"takes images with the axes HWC; got {image.shapes.shape[1]} axes.")
    table = Boxes(boxes)
    table.check_labels(labels)
    search = Search(
        thresholds=(0, 0.1, 0.3, 0.5, 0.7, 0.9),
        scaling=(0.3, 1.0),
        aspect_ratio=(0.5, 2.0),
        num_attempts=num_attempts,
        seed=seed,
    )
    crop = _Crop(table, BoxLayout.usual(2, ltrb=True), search, context, insists=True)
    window = np.array([crop.start, crop.end])
    window[:, table.counts == 0] = [[[0]], [[1]]]
    start, end = round_away(window[..., ::-1] * image.shapes[:, :2]).astype(np.int64)
    cropped = image.cropped([0, 1], start, end - start)
    return cropped, crop.boxes, select_rows(labels, crop.kept, crop.counts)
