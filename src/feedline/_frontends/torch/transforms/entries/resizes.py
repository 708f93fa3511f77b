"""Resizes. Sizes are truncated, in the precision that torchvision computes them in."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from feedline._core.data.tables import all_of
from feedline._frontends.torch.transforms import windows
from feedline._frontends.torch.transforms.arguments import (
    for_each,
    require,
    size_of,
    whole_numbers,
)
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.movable import Movable
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import both, entry

_PLAIN_NEAREST = SimpleNamespace(interpolation="nearest", antialias=False)


def _whole(sizes: np.ndarray) -> np.ndarray:
    require(all_of(sizes >= 1), "leaves nothing of the image")
    return sizes.astype(np.int64)


def _with_short_side(sizes: np.ndarray, side: np.ndarray) -> np.ndarray:
    return sizes * side[:, None] // np.minimum(sizes[:, :1], sizes[:, 1:])


def _with_long_side(sizes: np.ndarray, side: int) -> np.ndarray:
    return _whole(sizes * side // np.maximum(sizes[:, :1], sizes[:, 1:]))


def sizes_for(wanted: Any, longest: Any, sizes: np.ndarray) -> np.ndarray:
    """Return what `Resize` makes of some sizes, given its `size` and `max_size`."""
    most = None if longest is None else whole_numbers(longest, "max_size", (1,)).item()
    if wanted is None and most:
        return _with_long_side(sizes, most)
    size = _whole(whole_numbers(wanted, "size", (1, 2)))
    require(most is None or (len(size) == 1 and most > size[0]), f"has max_size={most}")
    if len(size) == 2:
        return for_each(size, len(sizes))
    scaled = _with_short_side(sizes, size)
    if most is None:
        return scaled
    return np.where(scaled.max(axis=1, keepdims=True) > most, _with_long_side(scaled, most), scaled)


@entry(*both("Resize"))
def resize(transform: Any, samples: Samples, draws: Draws) -> Samples:
    wanted = transform.size, transform.max_size
    return samples.moved(lambda leaf: leaf.resized(sizes_for(*wanted, leaf.sizes), transform))


@entry(*both("RandomResizedCrop"))
def random_resized_crop(transform: Any, samples: Samples, draws: Draws) -> Samples:
    start, shape = windows.crop_windows(samples.sizes, transform, draws)
    require(all_of(shape), "leaves nothing of the image")
    sizes = for_each(size_of(transform), len(samples))

    def move(leaf: Movable) -> Movable:
        is_mask = isinstance(leaf, Images) and leaf.kind is Kind.MASK
        return leaf.cropped(start, shape).resized(sizes, _PLAIN_NEAREST if is_mask else transform)

    return samples.moved(move)


@entry("v2.RandomResize")
def random_resize(transform: Any, samples: Samples, draws: Draws) -> Samples:
    least, end = whole_numbers((transform.min_size, transform.max_size), "sizes", (2,))
    require(0 < least < end, "has no size from min_size up to max_size")
    side = least + draws.integers(end - least)
    return samples.moved(lambda leaf: leaf.resized(_with_short_side(leaf.sizes, side), transform))


@entry("v2.RandomShortestSize")
def random_shortest_size(transform: Any, samples: Samples, draws: Draws) -> Samples:
    sizes, sides = samples.sizes, np.array(transform.min_size)
    factors = sides[draws.integers(len(sides))] / sizes.min(axis=1)
    if transform.max_size is not None:
        factors = np.minimum(factors, transform.max_size / sizes.max(axis=1))
    scaled = _whole(sizes * factors[:, None])
    return samples.moved(lambda leaf: leaf.resized(scaled, transform))


@entry("v2.ScaleJitter")
def scale_jitter(transform: Any, samples: Samples, draws: Draws) -> Samples:
    sizes, (width, height) = samples.sizes, transform.target_size
    fitting = np.minimum(height / sizes[:, 0], width / sizes[:, 1]).astype(np.float32)
    factors = fitting * draws.uniform(*transform.scale_range).astype(np.float32)
    scaled = _whole(sizes.astype(np.float32) * factors[:, None])
    return samples.moved(lambda leaf: leaf.resized(scaled, transform))
