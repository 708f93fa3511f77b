"""Makes a column of real objects, and real objects of a column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from feedline._core.data import buffers
from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.tables import all_of
from feedline._frontends.torch.transforms.arguments import Unfused, is_before, require, tv_tensors
from feedline._frontends.torch.transforms.columns.delegated import Delegated
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.movable import Column
from feedline._frontends.torch.transforms.columns.objects import Boxes, Points
from feedline._frontends.torch.transforms.columns.others import Listed, Others
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context

_TABLED_TYPES = frozenset(map(np.dtype, ["float32", "float64", "int32", "int64"]))


def _arrays(tensors: Sequence[Any]) -> list[np.ndarray]:
    try:
        with torch._C.DisableTorchFunctionSubclass():
            return [tensor.numpy() for tensor in tensors]
    except (TypeError, RuntimeError) as error:  # on a GPU, in bfloat16, or with gradients
        raise Unfused("is given a tensor that NumPy cannot view") from error


def _pillows(images: Sequence[Image.Image], allocate: Allocator) -> Batch:
    modes = sorted({image.mode for image in images})
    require(modes in (["L"], ["RGB"]), f"is given PIL images of mode {' and '.join(modes)}")
    shapes = np.array([(*image.size[::-1], len(modes[0])) for image in images], np.int64)
    require(all_of(shapes), "is given an empty image")
    batch = Batch.empty(shapes, np.dtype(np.uint8), "HWC", allocate)
    memory = batch.buffer.data
    for image, start, size in zip(
        images, batch.offsets.tolist(), batch.volumes.tolist(), strict=True
    ):
        memory[start : start + size] = image.tobytes()
    return batch


def images_of(objects: Sequence[Any], kind: Kind, allocate: Allocator = buffers.allocate) -> Images:
    """Copy PIL images, arrays or tensors."""
    if kind is Kind.PIL:
        return Images(Recipe.of(_pillows(objects, allocate)), kind)
    is_planar = kind is not Kind.ARRAY
    arrays = _arrays(objects) if is_planar else objects
    (dtype, rank), *others = {(array.dtype, array.ndim) for array in arrays}
    require(not others, "is given images of several types")
    require(rank in (2, 3) and dtype.kind in "biuf", f"is given {kind.value} of {rank}-D {dtype}")
    batch = Batch.from_samples(arrays, allocate=allocate)
    shapes = (
        batch.shapes if rank == 3 else np.insert(batch.shapes, 0 if is_planar else 2, 1, axis=1)
    )
    recipe = Recipe.of(batch.viewed(shapes, "CHW" if is_planar else "HWC"))
    recipe = recipe.transposed([1, 2, 0]) if is_planar else recipe
    require(all_of(recipe.shapes[:, :2]), "is given an empty image")
    return Images(recipe, kind, rank == 2)


def _tables_of(objects: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return all the rows, their counts and the canvases, if the rows are of one ordinary kind."""
    arrays = _arrays(objects)
    (dtype, shape), *others = {(array.dtype, array.shape[1:]) for array in arrays}
    if others or dtype not in _TABLED_TYPES or not shape or 0 in shape:
        return None
    canvases = np.array([each.canvas_size for each in objects], np.int64)
    return np.concatenate(arrays), np.array(list(map(len, arrays))), canvases


def boxes_of(objects: Sequence[Any]) -> Boxes | Delegated:
    # Before torchvision 0.23, boxes had no mode, and were always clamped.
    kinds = {(each.format.value, getattr(each, "clamping_mode", "soft")) for each in objects}
    (format, clamping), *others = kinds
    tables = None if others else _tables_of(objects)
    if not tables or tables[0].shape[1:] != (4,) or not Boxes.can_hold(format, tables[0].dtype):
        return Delegated(objects)
    return Boxes(Boxes.corners_of(tables[0], format), *tables[1:], format, clamping)


def _points_of(objects: Sequence[Any]) -> Points:
    require(not is_before((0, 24)), "is given keypoints, which torchvision 0.23 moves differently")
    if not (tables := _tables_of(objects)):
        raise Unfused("is given keypoints of several shapes, or of a narrow type")
    rows, counts, canvases = tables
    points = rows.reshape(len(rows), np.prod(rows.shape[1:-1], dtype=int), 2)
    return Points(points, counts, canvases, rows.shape[1:])


def column(objects: Sequence[Any], context: Context | None = None) -> Column:
    """Return the column of what each call has at one place. A context lends its buffers."""
    classes, tv = set(map(type, objects)), tv_tensors()
    allocate = context.buffers.allocate if context else buffers.allocate
    if all(issubclass(each, Image.Image) for each in classes):
        return images_of(objects, Kind.PIL, allocate)
    if not any(issubclass(each, Image.Image | torch.Tensor | np.ndarray) for each in classes):
        return Others(objects)
    first, *others = classes
    require(not others, "is given objects of several types at one place")
    if first is torch.Tensor or first is np.ndarray:
        return Others(objects)
    if tv and first in (tv.Image, tv.Mask):
        return images_of(objects, Kind.IMAGE if first is tv.Image else Kind.MASK, allocate)
    if tv and first is tv.BoundingBoxes:
        return boxes_of(objects)
    require(first is getattr(tv, "KeyPoints", None), f"is given a {first.__name__}")
    return _points_of(objects)


def _real_images(images: Images, batch: Batch) -> list[Any]:
    arrays, kind = list(batch.dense()) if batch.is_uniform else batch.samples(), images.kind
    if kind is Kind.PIL:
        return [Image.fromarray(each[:, :, 0] if each.shape[2] == 1 else each) for each in arrays]
    if images.is_flat:
        arrays = [each[:, :, 0] if kind is Kind.ARRAY else each[0] for each in arrays]
    if kind is Kind.ARRAY:
        return arrays
    tensors = list(map(torch.from_numpy, arrays))
    return tensors if kind is Kind.TENSOR else [each.as_subclass(kind.type) for each in tensors]


def _real_objects(objects: Boxes | Points) -> list[Any]:
    tv, tensors = tv_tensors(), torch.from_numpy(objects.rows).split(objects.counts.tolist())
    real, shared = tv.KeyPoints if isinstance(objects, Points) else tv.BoundingBoxes, {}
    if isinstance(objects, Boxes):
        shared["format"] = tv.BoundingBoxFormat[objects.format]
        if not is_before((0, 23)):
            shared["clamping_mode"] = objects.clamping
    made = [tensor.as_subclass(real) for tensor in tensors]
    for each, canvas in zip(made, objects.canvases.tolist(), strict=True):
        vars(each).update(shared, canvas_size=tuple(canvas))
    return made


def values(leaf: Column, rendered: Batch | None = None) -> Sequence[Any]:
    """Return each sample's real object. Images are views of their `output`, which is `rendered`."""
    if isinstance(leaf, Images):
        assert rendered is not None
        return _real_images(leaf, rendered)
    if isinstance(leaf, Listed):
        return leaf.objects
    assert isinstance(leaf, Boxes | Points)
    return _real_objects(leaf)
