"""Picks polygons, pixels and objects out of segmentation masks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.rows import from_rows, numbers_in_runs, owners_of, places_of
from feedline._core.data.tables import all_of, any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint, Limit, PerSample, Ragged
from feedline._core.graph.schema import Arguments, operator
from feedline._operators.context import Context
from feedline._operators.detection.blobs import Blobs, find_blobs, strides_of
from feedline._operators.random import drawing

_GUESSES = 48  # random pixels that are tried before a whole mask is searched


def _require(holds: np.ndarray, owners: np.ndarray, batch: Batch, fault: str) -> None:
    """Raise unless a test holds for every row; `owners` gives their samples."""
    if not all_of(holds):
        raise PipelineError(fault.format(batch.name_of(int(owners[holds.argmin()]))))


def _keys(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return one number for each pair of a sample and a 32-bit label."""
    return (samples << 33) + labels.astype(np.int64)


def _matches(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the position in `wanted` and in `keys` of each equal pair, in that order."""
    order = keys.argsort(kind="stable")
    ordered = keys[order]
    firsts = ordered.searchsorted(wanted)
    counts = ordered.searchsorted(wanted, "right") - firsts
    return owners_of(counts), order[numbers_in_runs(firsts, counts)]


def _require_integers(name: str, batch: Batch) -> None:
    if batch.dtype.kind not in "iub":
        raise PipelineError(f"{name} must be integers; got {batch.dtype}.")
    if not np.can_cast(batch.dtype, np.int32) and (flat := batch.flat()).size:
        limits = np.iinfo(np.int32)
        if flat.min() < limits.min or flat.max() > limits.max:
            raise PipelineError(f"{name} must fit 32 bits.")


@operator("segmentation.select_masks", devices=("cpu",), outputs=2)
def select_masks(
    mask_ids: Batch, polygons: Batch, vertices: Batch, /, *, reindex_masks: bool = False
) -> tuple[Batch, Batch]:
    """Keep the polygons and vertices of some objects, in the order in which they are listed.

    A polygon is a row of its object's number and its first and end vertex, as `readers.coco`
    gives it. An object may have several, or none, as one with a run-length mask does.

    Parameters
    ----------
    reindex_masks
        Whether to number the objects anew, by their position in `mask_ids`.
    """
    ranks = mask_ids.ndim, polygons.ndim, vertices.ndim
    if ranks != (1, 2, 2) or any_of(polygons.shapes[:, 1] != 3):
        raise PipelineError("takes a list of ids, rows of three integers, and rows of coordinates.")
    _require_integers("`mask_ids`", mask_ids)
    _require_integers("`polygons`", polygons)
    ids, askers = mask_ids.flat(), owners_of(mask_ids.volumes)
    wanted = _keys(askers, ids)
    ordered = np.sort(wanted)
    _require(ids >= 0, askers, polygons, "`mask_ids` has a negative id for {}.")
    _require(ordered[:-1] < ordered[1:], askers, polygons, "`mask_ids` repeats an id for {}.")
    rows = polygons.flat().reshape(-1, 3).astype(np.int64)
    asked, found = _matches(_keys(owners_of(polygons.shapes[:, 0]), rows[:, 0]), wanted)
    samples, (objects, firsts, ends) = askers[asked], rows.take(found, axis=0).T
    lengths, widths = vertices.shapes.take(samples, axis=0).T
    inside = (firsts >= 0) & (firsts <= ends) & (ends <= lengths)
    _require(inside, samples, polygons, "a polygon of {} lies outside its list of vertices.")

    sizes, shapes = ends - firsts, vertices.shapes.copy()
    shapes[:, 0] = np.bincount(samples, sizes, len(shapes))
    kept = Batch.empty(shapes, vertices.dtype, vertices.layout)
    starts = starts_of(vertices.volumes)[samples] + firsts * widths
    kept.flat()[:] = vertices.flat().take(numbers_in_runs(starts, sizes * widths))
    firsts = starts_of(sizes) - starts_of(shapes[:, 0])[samples]
    objects = places_of(mask_ids.volumes)[asked] if reindex_masks else objects
    moved = np.array([objects, firsts, firsts + sizes], np.int32).T
    return from_rows(moved, np.bincount(samples, minlength=len(shapes))), kept


def _check_foreground(arguments: Arguments) -> None:
    if arguments["value"] is not None and arguments["threshold"] != 0:
        raise PipelineError("give either `value` or `threshold`.")


@operator("segmentation.random_mask_pixel", devices=("cpu",), check=_check_foreground)
def random_mask_pixel(
    input: Batch,
    /,
    *,
    foreground: PerSample[int] = 0,
    threshold: Limit[PerSample[float]] = 0.0,
    value: PerSample[int] | None = None,
    seed: int = -1,
    context: Context,
) -> Batch:
    """Draw one element of a mask, each as likely as the others, and return its int64 index.

    Parameters
    ----------
    foreground
        If nonzero, the draw is among the foreground, provided that the mask has any.
    threshold
        The foreground is what exceeds this.
    value
        In its place, the foreground is what equals this.
    seed
        Fixes the draws. By default it is derived from the pipeline's seed.
    """
    samples = np.arange(len(input))
    _require(input.volumes > 0, samples, input, "{} has no elements to draw from.")
    test, limits = (np.greater, threshold) if value is None else (np.equal, value)
    fractions = drawing.fractions(context.keys(seed))
    places = (fractions * input.volumes).astype(np.int64)
    if len(choosy := np.flatnonzero(foreground)):
        sizes, origins = input.volumes[choosy, None], starts_of(input.volumes)[choosy, None]
        keys = context.keys(seed, 1)[choosy]
        guesses = (drawing.fractions(keys, _GUESSES) * sizes).astype(np.int64)
        hits = test(input.flat()[origins + guesses], limits[choosy, None])
        places[choosy] = guesses[np.arange(len(choosy)), hits.argmax(axis=1)]
        for sample in choosy[~hits.any(axis=1)].tolist():
            limit = limits[sample].item()  # a Python number does not widen the mask
            is_whole = input.dtype.kind in "iu" and np.isfinite(limit)
            found = np.flatnonzero(
                test(input.sample(sample), int(limit // 1) if is_whole else limit)
            )
            if len(found):
                places[sample] = found[int(fractions[sample] * len(found))]
    return Batch.from_dense(places[:, None] // strides_of(input.shapes) % input.shapes)


@dataclass(frozen=True)
class Classes:
    """background
        The label that is no object. If it is 0 and `classes` has 0, it is one below their least.
    classes
        The labels to choose from. By default they are all that the mask has.
    class_weights
        How likely each of `classes` is, relative to the others. Without `classes` the weights are
        those of the labels 0, 1, 2 and so on, leaving out `background`.
    ignore_class
        Whether to draw among all objects at once, instead of drawing a class first.
    """

    background: PerSample[int] = 0
    classes: Ragged[tuple[int, ...]] | None = None
    class_weights: Ragged[tuple[float, ...]] | None = None
    ignore_class: bool = False

    @staticmethod
    def check(arguments: Arguments) -> None:
        lists = arguments["classes"] is not None or arguments["class_weights"] is not None
        if arguments["ignore_class"] and (lists or arguments["output_class"]):
            raise PipelineError("`ignore_class` excludes lists of classes and `output_class`.")

    def backgrounds(self, masks: Batch) -> np.ndarray:
        if self.classes is None:
            return self.background
        _require_integers("`classes`", self.classes)
        labels, owners = self.classes.flat(), owners_of(self.classes.volumes)
        clashes = labels == self.background[owners]
        _require(~clashes | (labels == 0), owners, masks, "`classes` has the background, for {}.")
        least = np.zeros(len(masks), np.int64)
        np.minimum.at(least, owners, labels)
        return np.where(np.isin(np.arange(len(masks)), owners[clashes]), least - 1, self.background)

    def weights(self, blobs: Blobs, masks: Batch) -> np.ndarray:
        """Return the weight of each blob's class."""
        listed = self.class_weights if self.classes is None else self.classes
        if listed is None:
            return np.ones(len(blobs.labels))
        owners, weights = owners_of(listed.volumes), np.ones(listed.volumes.sum())
        if self.class_weights is not None:
            if (self.class_weights.volumes != listed.volumes).any():
                raise PipelineError("`class_weights` takes one weight for each of `classes`.")
            weights = self.class_weights.flat()
            _require(weights >= 0, owners, masks, "`class_weights` cannot be negative, as for {}.")
        if self.classes is None:
            labels, background = places_of(listed.volumes), self.background[owners]
            labels += (labels >= background) & (background >= 0)
        else:
            labels = self.classes.flat()
        asked, found = _matches(_keys(owners, labels), _keys(blobs.samples, blobs.labels))
        return np.bincount(asked, weights[found], len(blobs.labels))


def _ranked(groups: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort by group and falling score. Return the order, the ranks in groups, and their sizes."""
    sizes = np.unique(groups, return_counts=True)[1]
    return np.lexsort([-scores, groups]), places_of(sizes), sizes.repeat(sizes)


def _check_count(arguments: Arguments) -> None:
    if arguments["k_largest"] is not None and arguments["k_largest"] < 1:
        raise PipelineError(f"`k_largest` must be positive; got {arguments['k_largest']}.")


@operator(
    "segmentation.random_object_bbox",
    devices=("cpu",),
    outputs=lambda given: 1 + (given["format"] != "box") + given["output_class"],
    class_name="segmentation.RandomObjectBBox",
    check=_check_count,
)
def random_object_bbox(
    input: Batch,
    /,
    *,
    foreground_prob: PerSample[float] = 1.0,
    threshold: PerSample[tuple[int, ...]] | None = None,
    k_largest: int | None = None,
    format: Literal["anchor_shape", "start_end", "box"] = "anchor_shape",
    output_class: bool = False,
    cache_objects: Hint[bool] = False,
    seed: int = -1,
    choice: Classes,
    context: Context,
) -> tuple[Batch, ...]:
    """Draw a class, and then an object of it, from a mask of labels. Return the object's box.

    An object is an area of one label, connected along the axes. Coordinates are int32, in the
    order of the mask's axes. If no object qualifies, the box is the whole mask.

    Parameters
    ----------
    foreground_prob
        The chance of looking for an object at all.
    threshold
        The least extent of an object's box along each axis.
    k_largest
        How many of the class's objects to draw among, those with the largest boxes.
    format
        Whether the box is two outputs, its start and shape or its start and end, or else one
        that joins its start and end.
    output_class
        Whether to add an output with the object's label, or the background's if there is none.
    seed
        Fixes the draws. By default it is derived from the pipeline's seed.
    """
    _require_integers("a mask's labels", input)
    if not input.ndim:
        raise PipelineError("a mask needs at least one axis.")
    if threshold is not None and threshold.shape[1] not in (1, input.ndim):
        raise PipelineError(f"`threshold` takes {input.ndim} extents; got {threshold[0].tolist()}.")
    looks = drawing.fractions(context.keys(seed)) < foreground_prob
    backgrounds = choice.backgrounds(input)
    blobs = find_blobs(input.packed(context.buffers.allocate), backgrounds)
    weights, extents = choice.weights(blobs, input), blobs.ends - blobs.starts
    qualifies = (weights > 0) & looks[blobs.samples]
    if threshold is not None:
        qualifies &= (extents >= threshold[blobs.samples]).all(axis=1)
    groups = blobs.samples if choice.ignore_class else _keys(blobs.samples, blobs.labels)
    most = k_largest or len(groups)
    order, ranks, sizes = _ranked(groups[qualifies], extents[qualifies].prod(axis=1))
    rivals = np.flatnonzero(qualifies)[order[ranks < most]]
    chances = weights[rivals] / sizes[ranks < most].clip(max=most)
    # Of exponential waits at these rates, each is the shortest in proportion to its rate.
    counts = np.bincount(blobs.samples[rivals], minlength=len(input))
    waits = -np.log1p(-drawing.draw(drawing.FRACTION, context.keys(seed, 1), counts)) / chances
    order, ranks, _ = _ranked(blobs.samples[rivals], -waits)
    winners = rivals[order[ranks == 0]]

    start, end = np.zeros(input.shapes.shape, np.int32), input.shapes.astype(np.int32)
    labels, samples = backgrounds.astype(np.int32), blobs.samples[winners]
    start[samples], end[samples] = blobs.starts[winners], blobs.ends[winners]
    labels[samples] = blobs.labels[winners]
    outputs = [start, end - start if format == "anchor_shape" else end]
    outputs = [np.hstack(outputs)] if format == "box" else outputs
    return tuple(map(Batch.from_dense, outputs + [labels] * output_class))
