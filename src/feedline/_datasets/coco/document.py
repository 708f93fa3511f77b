"""Joins the images, objects and categories of a COCO file into tables."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from feedline._core.data.batch import starts_of
from feedline._core.data.rows import from_rows, numbers_in_runs, owners_of
from feedline._core.errors import PipelineError
from feedline._datasets.coco.keypoints import read_keypoints
from feedline._datasets.coco.records import DetailedObject, Id, Image, Object, read_records
from feedline._datasets.coco.segmentations import read_segmentations
from feedline._datasets.coco.tables import BACKGROUND, Selection, Tables, Wanted

_NO_BOX = 0.0, 0.0, 0.0, 0.0
_LARGEST_SIDE = 1 << 24


def _warn(message: str, *values: object) -> None:
    logging.getLogger("feedline").warning(f"feedline: {message}", *values)


def _column(records: Iterable[Any], name: str) -> list[Any]:
    return list(map(attrgetter(name), records))


def _look_up(numbers: dict[Id, int], ids: Sequence[Id]) -> np.ndarray:
    """Return the number of each id, or -1. The ids 7, 7.0 and, failing those, "7" are the same."""
    found = np.fromiter(map(numbers.get, ids, itertools.repeat(-1)), np.int64, len(ids))
    if len(missing := np.flatnonzero(found < 0)):
        spelled = {str(key): number for key, number in numbers.items()}
        found[missing] = [spelled.get(str(ids[place]), -1) for place in missing.tolist()]
    return found


def _as_integers(ids: Sequence[Id]) -> np.ndarray | None:
    """Return ids that are whole numbers, or spell them, as int32 or failing that as int64."""
    try:
        whole = np.array([int(key) for key in ids], np.int64)
    except (ValueError, OverflowError):
        return None
    if any(isinstance(key, float) and not key.is_integer() for key in ids):
        return None
    return whole.astype(np.int32) if (whole.astype(np.int32) == whole).all() else whole


def _number_images(images: Sequence[Image], path: str) -> dict[Id, int]:
    numbers: dict[Id, int] = {}
    for number, image in enumerate(images):
        first = images[numbers.setdefault(image.id, number)]
        if first.file_name != image.file_name:
            raise PipelineError(
                f"{first.file_name} and {image.file_name} share the id {image.id!r} in {path}."
            )
    return numbers


def _choose_images(images: Sequence[Image], names: Sequence[str] | None, path: str) -> np.ndarray:
    if names is None:
        keys = [(isinstance(image.id, str), image.id) for image in images]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    numbers = {image.file_name: number for number, image in enumerate(images)}
    if unknown := [name for name in names if name not in numbers]:
        message = "%d of `images`, such as %s, are not in %s and are not read."
        _warn(message, len(unknown), unknown[0], path)
    return np.array([numbers[name] for name in names if name in numbers], np.int64)


def _boxes(objects: Sequence[Object], path: str) -> np.ndarray:
    boxes = _column(objects, "bbox")
    if not all(boxes):
        message = "%d annotations in %s have no `bbox`, and count as objects of no size."
        _warn(message, sum(not box for box in boxes), path)
        boxes = [box or _NO_BOX for box in boxes]
    if len(wrong := np.flatnonzero(np.fromiter(map(len, boxes), np.int64, len(boxes)) != 4)):
        raise PipelineError(
            f"a `bbox` takes four numbers; annotation {wrong[0]} of {path} has {boxes[wrong[0]]}."
        )
    with np.errstate(over="ignore"):
        values = np.fromiter(itertools.chain.from_iterable(boxes), np.float32, 4 * len(boxes))
    return values.reshape(-1, 4)


def _labels(kinds: Sequence[Id], categories: Sequence[Id] | None, path: str) -> np.ndarray:
    """Number the objects' categories from 1, or keep their ids if there is no list of them."""
    if categories is None:
        labels = _as_integers(kinds)
        if labels is None or labels.dtype != np.int32:
            raise PipelineError(f"`avoid_class_remapping` needs 32-bit category ids in {path}.")
        return labels
    labels = _look_up(dict(reversed([(key, n) for n, key in enumerate(categories)])), kinds) + 1
    if not labels.all():
        raise PipelineError(
            f"{(labels == 0).sum()} objects in {path} have a `category_id` that is not listed, "
            f"such as {kinds[labels.argmin()]!r}. List it in `categories`, or set "
            "`avoid_class_remapping=True` to use the ids as labels."
        )
    return labels.astype(np.int32)


def _sizes(images: Sequence[Image], needed: np.ndarray, path: str) -> np.ndarray:
    sizes = np.array([(image.width, image.height) for image in images], float).reshape(-1, 2)
    is_valid = ((sizes >= 1) & (sizes <= _LARGEST_SIDE)).all(axis=1)
    if (wrong := needed & ~is_valid).any():
        image = images[wrong.argmax()]
        raise PipelineError(
            f"{image.file_name} has width {image.width} and height {image.height} in {path}."
        )
    return np.where(np.expand_dims(is_valid, 1), sizes, 1)


def read_document(path: str, selection: Selection, wanted: Wanted) -> Tables:
    document: Any = read_records(
        path, DetailedObject if wanted.outlines or wanted.keypoints else Object
    )
    listed, objects = document.images, document.annotations
    numbers = _number_images(listed, path)
    owners, boxes = _look_up(numbers, _column(objects, "image_id")), _boxes(objects, path)
    if (owners < 0).any():
        message = "%d annotations in %s are of unlisted images, such as %r, and are not read."
        _warn(message, (owners < 0).sum(), path, objects[owners.argmin()].image_id)
    is_kept = (owners >= 0) & (boxes[:, 2:] >= selection.size_threshold).all(axis=1)
    if not selection.include_iscrowd:
        is_kept &= ~np.array(_column(objects, "iscrowd"), bool)

    chosen = _choose_images(listed, selection.images, path)
    ids = _column(listed, "id")
    totals = np.bincount(owners[is_kept], minlength=len(listed))
    keys = _look_up(numbers, ids)  # an image that is listed twice has its objects both times
    if selection.skip_empty:
        chosen = chosen[totals[keys[chosen]] > 0]
    counts, images = totals[keys[chosen]], [listed[number] for number in chosen.tolist()]
    by_image = np.flatnonzero(is_kept)[np.argsort(owners[is_kept], kind="stable")]
    rows = by_image[numbers_in_runs(starts_of(totals)[keys[chosen]], counts)]

    kinds = np.array(_column(objects, "category_id"), object)[rows].tolist()
    categories = None if selection.avoid_class_remapping else _column(document.categories, "id")
    sizes = _sizes(images, (counts > 0) & selection.ratio | wanted.runs, path)
    boxes, units = boxes[rows], sizes.astype(np.float32) if selection.ratio else None
    if selection.ltrb:
        boxes[:, 2:] += boxes[:, :2]
    if units is not None:
        boxes /= np.tile(units, 2).repeat(counts, axis=0)
    names, sizes = _column(images, "file_name"), sizes.astype(np.int64)
    labels = from_rows(_labels(kinds, categories, path), counts)
    tables = Tables(names, from_rows(boxes, counts), labels, is_relative=selection.ratio)
    if categories:
        titles = [each.id if each.name is None else each.name for each in document.categories]
        tables.class_names = [BACKGROUND, *map(str, titles)]
    if wanted.keypoints:
        named = [each for each in _column(document.categories, "keypoints") if type(each) is list]
        points = read_keypoints(
            [objects[row] for row in rows.tolist()],
            max(map(len, named), default=0),
            lambda row: f"{names[owners_of(counts)[row]]} in {path}",
        )
        if not points.shape[1]:
            raise PipelineError(f"the objects in {path} have no `keypoints`.")
        if units is not None:
            points[:, :, :2] /= units.repeat(counts, axis=0)[:, None]
        tables.keypoints = from_rows(points, counts)
    if wanted.ids:
        whole = _as_integers(ids)
        is_usable = whole is not None and len(np.unique(whole)) == len(numbers)
        tables.ids = whole[chosen] if whole is not None and is_usable else chosen.astype(np.int32)
    if wanted.outlines:
        tables.outlines, runs = read_segmentations(
            [objects[row] for row in rows.tolist()],
            counts,
            sizes if wanted.runs else None,
            units,
            lambda number: f"{names[number]} in {path}",
        )
        if wanted.runs:
            tables.sizes, tables.runs = sizes, runs
    return tables
