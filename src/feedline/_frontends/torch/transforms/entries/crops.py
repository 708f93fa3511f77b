"""Crops, padding and flips."""

from typing import Any

import numpy as np
from torch.utils import _pytree as pytree

from feedline._core.data.tables import all_of, any_of, filled
from feedline._frontends.torch.transforms.arguments import (
    for_each,
    is_v1,
    require,
    size_of,
    whole_numbers,
)
from feedline._frontends.torch.transforms.columns.images import Images
from feedline._frontends.torch.transforms.columns.movable import Column, Movable
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import both, entry
from feedline._imaging.recipes.drafts import shared


def centred(leaf: Movable, size: np.ndarray) -> Movable:
    spare = leaf.sizes - size
    start = np.rint(spare / 2).astype(np.int64)
    if isinstance(leaf, Images):  # these are padded first, with the odd pixel after them
        start = np.where(spare < 0, -(-spare // 2), start)
    return leaf.cropped(start, for_each(size, len(start)))


@entry(*both("CenterCrop"))
def center_crop(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return samples.moved(lambda leaf: centred(leaf, size_of(transform)))


def _margins(padding: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns that go before each image, and after it."""
    left, top, right, bottom = np.resize(whole_numbers(padding, "padding", (1, 2, 4)), 4)
    return for_each(np.array([top, left]), count), for_each(np.array([bottom, right]), count)


@entry(*both("Pad"))
def pad(transform: Any, samples: Samples, draws: Draws) -> Samples:
    before, after = _margins(transform.padding, len(samples))
    return samples.moved(lambda leaf: leaf.padded(before, after, transform))


def _padded_for_crop(transform: Any, samples: Samples, size: np.ndarray) -> Samples:
    padding: Any = 0 if transform.padding is None else transform.padding
    if padding and type(transform).__module__.startswith("torchvision.transforms.v2"):
        padding = [padding[side] for side in (0, 2, 1, 3)]  # it keeps both widths first
    before, after = _margins(padding, len(samples))
    lacking = np.maximum(size - (samples.sizes + before + after), 0)
    require(
        transform.pad_if_needed or not any_of(lacking), "is given an image smaller than its crop"
    )
    rounds = [(before + lacking, after + lacking)]
    if is_v1(transform) and transform.padding_mode != "constant":  # it reflects its own padding
        rounds = [(before, after), (lacking, lacking)]
    for before, after in rounds:
        if any_of(where := (before | after).any(axis=1)):
            samples = samples.moved(lambda leaf: leaf.padded(before, after, transform, where))  # noqa: B023
    return samples


@entry(*both("RandomCrop"))
def random_crop(transform: Any, samples: Samples, draws: Draws) -> Samples:
    size = size_of(transform)
    samples = _padded_for_crop(transform, samples, size)
    spare, shape = samples.sizes - size, for_each(size, len(samples))
    start = draws.integers(spare + 1, 2)
    return samples.moved(lambda leaf: leaf.cropped(start, shape, spare.any(axis=1)))


@entry("v2.RandomZoomOut")
def random_zoom_out(transform: Any, samples: Samples, draws: Draws) -> Samples:
    sizes, where = samples.sizes, draws.coin(transform.p)
    factors = draws.uniform(*transform.side_range).astype(np.float32)[:, None]
    spare = ((sizes.astype(np.float32) * factors).astype(np.int64) - sizes) * where[:, None]
    before = draws.integers(spare, 2)
    return samples.moved(lambda leaf: leaf.padded(before, spare - before, transform, where))


@entry(*both("RandomHorizontalFlip"))
def random_horizontal_flip(transform: Any, samples: Samples, draws: Draws) -> Samples:
    where = draws.coin(transform.p)
    return samples.moved(lambda leaf: leaf.mirrored(1, where))


@entry(*both("RandomVerticalFlip"))
def random_vertical_flip(transform: Any, samples: Samples, draws: Draws) -> Samples:
    where = draws.coin(transform.p)
    return samples.moved(lambda leaf: leaf.mirrored(0, where))


def _five_crops(images: Images, size: np.ndarray) -> tuple[Column, ...]:
    spare, shape = images.sizes - size, for_each(size, len(images))
    require(all_of(spare >= 0), "is given an image smaller than its crop")
    corners = [images.cropped(spare * side, shape) for side in ([0, 0], [0, 1], [1, 0], [1, 1])]
    return *corners, centred(images, size)


@entry(*both("FiveCrop"), *both("TenCrop"))
def five_or_ten_crops(transform: Any, samples: Samples, draws: Draws) -> Samples:
    size, pictures = size_of(transform), samples.pictures
    require(len(pictures) == len(samples.movables), "is given masks, boxes or keypoints")

    def crops_of(images: Images) -> tuple[Column, ...]:
        images = images.having(shared(images.recipe))
        crops = _five_crops(images, size)
        if type(transform).__name__ == "TenCrop":
            axis, everywhere = 0 if transform.vertical_flip else 1, filled(len(images), 1) > 0
            crops += _five_crops(images.mirrored(axis, everywhere), size)
        return crops

    nested = [crops_of(leaf) if leaf in pictures else leaf for leaf in samples.leaves]
    leaves, spec = pytree.tree_flatten(pytree.tree_unflatten(nested, samples.spec))
    return Samples(leaves, spec, samples.context)
