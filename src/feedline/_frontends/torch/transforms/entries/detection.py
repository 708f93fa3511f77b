"""The transforms that look at boxes and keypoints."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from feedline._core.data.tables import all_of, any_of
from feedline._frontends.torch.transforms import windows
from feedline._frontends.torch.transforms.arguments import Unfused, require, tv_tensors
from feedline._frontends.torch.transforms.columns.delegated import Delegated, functional
from feedline._frontends.torch.transforms.columns.gathering import (
    boxes_of,
    images_of,
    values,
)
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.movable import Column, Movable
from feedline._frontends.torch.transforms.columns.objects import Boxes, Objects, Points
from feedline._frontends.torch.transforms.columns.others import Others
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import entry


def _first_boxes(samples: Samples) -> Boxes | Delegated:
    found = [leaf for leaf in samples.leaves if isinstance(leaf, Boxes | Delegated)]
    require(found, "is given no boxes")
    return found[0]


def _counts_of(leaf: Column) -> np.ndarray:
    return (
        leaf.counts
        if isinstance(leaf, Objects)
        else np.array([each.shape[0] for each in values(leaf)])
    )


def _by_sample(flags: np.ndarray, counts: np.ndarray) -> list[Any]:
    return list(torch.from_numpy(flags).split(counts.tolist()))


@entry("v2.RandomIoUCrop")
def random_iou_crop(transform: Any, samples: Samples, draws: Draws) -> Samples:
    require(samples.pictures, "is given no image")
    sizes, boxes = samples.sizes, _first_boxes(samples)
    if isinstance(boxes, Delegated):
        boxes = boxes_of(boxes.called("convert_bounding_box_format", new_format="XYXY").objects)
    if not isinstance(boxes, Boxes):
        raise Unfused("is given boxes of a narrow type")
    counts = boxes.counts
    start, shape = windows.overlapping_windows(sizes, boxes.points, counts, transform, draws)
    where = shape[:, 0] > 0
    shape = np.where(where[:, None], shape, sizes)
    middles = boxes.points.sum(axis=1)[:, ::-1] / 2 - boxes.spread(start)
    is_lost = ((middles <= 0) | (middles >= boxes.spread(shape))).any(axis=1) & boxes.spread(where)

    def move(leaf: Movable) -> Column:
        leaf = leaf.cropped(start, shape, where)
        if not isinstance(leaf, Boxes | Delegated):
            return leaf
        require(all_of(_counts_of(leaf) == counts), "is given different numbers of boxes")
        if isinstance(leaf, Boxes):
            return replace(leaf, points=leaf.points * ~is_lost[:, None, None])
        pairs = zip(leaf.objects, _by_sample(is_lost, counts), strict=True)
        return Delegated(
            [tv_tensors().wrap(each * ~lost[:, None], like=each) for each, lost in pairs]
        )

    return samples.moved(move)


def _places_of_labels(transform: Any, samples: Samples) -> list[int]:
    """Ask the transform's `labels_getter`, with an empty tensor for each recipe or table."""
    leaves = [
        leaf.objects[0]
        if isinstance(leaf, Others)
        else torch.empty(0).as_subclass(tv_tensors().TVTensor)
        for leaf in samples.leaves
    ]
    try:
        labels = transform._labels_getter(pytree.tree_unflatten(leaves, samples.spec))
    except Exception as error:  # it may be the user's own
        raise Unfused(f"has a labels_getter that fails ({error})") from error
    labels = () if labels is None else labels if isinstance(labels, tuple | list) else (labels,)
    places = [place for place, leaf in enumerate(leaves) if any(leaf is each for each in labels)]
    are_tensors = all(isinstance(leaves[place], torch.Tensor) for place in places)
    require(are_tensors and len(places) >= len(labels), "has labels that are not among its inputs")
    return places


def _kept(samples: Samples, leaf: Column, chosen: np.ndarray, counts: np.ndarray) -> Column:
    """Drop some objects of each sample: rows of a table or of a tensor, or planes of a mask."""
    if isinstance(leaf, Images):
        return _kept_planes(samples, leaf, chosen, counts)
    require(all_of(_counts_of(leaf) == counts), "is given different numbers of objects and labels")
    if isinstance(leaf, Objects):
        return leaf.kept(chosen)
    pairs = zip(values(leaf), _by_sample(chosen, counts), strict=True)
    if isinstance(leaf, Delegated):
        return Delegated([tv_tensors().wrap(each[kept], like=each) for each, kept in pairs])
    return Others([each[kept] for each, kept in pairs])


def _kept_planes(samples: Samples, masks: Images, chosen: np.ndarray, counts: np.ndarray) -> Images:
    """A mask is left alone unless it has a plane for each object."""
    has_planes = masks.recipe.shapes[:, 0 if masks.is_flat else 2] == counts
    if not any_of(has_planes):
        return masks
    require(not masks.is_flat, "is given a mask with as many rows as there are boxes")
    if all_of(chosen):
        return masks
    rows = values(masks, samples.rendered(masks)), _by_sample(chosen, counts), has_planes
    planes = [each[kept] if has else each for each, kept, has in zip(*rows, strict=True)]
    return images_of(planes, masks.kind)


def _sanitized(
    transform: Any, samples: Samples, chosen: np.ndarray, counts: np.ndarray, follows: Any
) -> Samples:
    labels = _places_of_labels(transform, samples)
    return samples.having(
        [
            _kept(samples, leaf, chosen, counts) if place in labels or follows(leaf) else leaf
            for place, leaf in enumerate(samples.leaves)
        ]
    )


@entry("v2.SanitizeBoundingBoxes", children=lambda _: ())
def sanitize_bounding_boxes(transform: Any, samples: Samples, draws: Draws) -> Samples:
    boxes, names = _first_boxes(samples), ("min_size", "min_area")  # the second is newer
    least = [getattr(transform, name) for name in names if hasattr(transform, name)]
    if isinstance(boxes, Boxes):
        chosen = boxes.are_sound(*least)
    else:
        sanitize = functional().sanitize_bounding_boxes
        chosen = torch.cat(
            [sanitize(each, None, None, *least)[1] for each in boxes.objects]
        ).numpy()

    def follows(leaf: Column) -> bool:
        return isinstance(leaf, Boxes | Delegated) or getattr(leaf, "kind", None) is Kind.MASK

    return _sanitized(transform, samples, chosen, _counts_of(boxes), follows)


@entry("v2.SanitizeKeyPoints", children=lambda _: ())
def sanitize_key_points(transform: Any, samples: Samples, draws: Draws) -> Samples:
    require(found := samples.all(Points), "is given no keypoints")
    return _sanitized(transform, samples, found[0].are_sound(), found[0].counts, found.__contains__)


@entry("v2.ClampKeyPoints")
def clamp_key_points(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return samples.changed(Points, Points.clamped)


@entry("v2.ClampBoundingBoxes")
def clamp_bounding_boxes(transform: Any, samples: Samples, draws: Draws) -> Samples:
    mode = getattr(transform, "clamping_mode", "auto")
    require(mode in ("auto", "soft", "hard", None), f"has clamping_mode={mode!r}")
    samples = samples.changed(
        Boxes, lambda leaf: leaf.clamped() if (leaf.clamping if mode == "auto" else mode) else leaf
    )
    chosen: dict[str, Any] = {} if mode == "auto" else {"clamping_mode": mode}
    return samples.changed(Delegated, lambda leaf: leaf.called("clamp_bounding_boxes", **chosen))


@entry("v2.SetClampingMode")
def set_clamping_mode(transform: Any, samples: Samples, draws: Draws) -> Samples:
    mode, wrap = transform.clamping_mode, tv_tensors().wrap
    samples = samples.changed(Boxes, lambda leaf: replace(leaf, clamping=mode))
    return samples.changed(
        Delegated,
        lambda leaf: Delegated(
            [wrap(each, like=each, clamping_mode=mode) for each in leaf.objects]
        ),
    )


@entry("v2.ConvertBoundingBoxFormat")
def convert_bounding_box_format(transform: Any, samples: Samples, draws: Draws) -> Samples:
    format = str(getattr(transform.format, "value", transform.format)).upper()

    def convert(leaf: Movable) -> Column:
        if not isinstance(leaf, Boxes | Delegated):
            return leaf
        if isinstance(leaf, Boxes) and Boxes.can_hold(format, leaf.points.dtype):
            return replace(leaf, format=format)
        converted = Delegated(values(leaf)).called("convert_bounding_box_format", new_format=format)
        return boxes_of(converted.objects)

    return samples.moved(convert)
