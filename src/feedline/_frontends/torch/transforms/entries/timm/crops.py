"""Crops and resizes. timm rounds sizes, where torchvision truncates them."""

import functools
import math
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from feedline._core.data.tables import all_of
from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms import windows
from feedline._frontends.torch.transforms.arguments import filter_of, require, size_of
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries.timm.basics import only_image
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import entry

_PLAIN, _NAFLEX = "timm.data.transforms", "timm.data.naflex_transforms"
_FOR_TENSORS = {"nearest"}, {"bilinear"}, {"bicubic"}, {"bilinear", "bicubic"}


def _resized(images: Images, sizes: np.ndarray, transform: Any, draws: Draws) -> Images:
    """Given several filters, each sample draws one."""
    given = transform.interpolation
    listed = given if isinstance(given, tuple | list) else [given]
    names = [filter_of(SimpleNamespace(interpolation=each)) for each in listed]
    require(all_of(images.sizes > 0) and all_of(sizes > 0), "leaves nothing of the image")
    if images.kind is not Kind.PIL:
        images.require_blendable()
        require(set(names) in _FOR_TENSORS, "has a filter that tensors lack")
    filters = np.array([pixels.FILTERS.index(name) for name in names])
    chosen = filters[draws.integers(len(names))] if len(names) > 1 else names[0]
    like = pixels.Like.PILLOW if images.kind is Kind.PIL else pixels.Like.TENSOR_V1
    return images.having(pixels.resize(images.recipe, sizes, chosen, like))


@entry(f"{_PLAIN}.RandomResizedCropAndInterpolation")
def random_resized_crop(transform: Any, samples: Samples, draws: Draws) -> Samples:
    images = only_image(samples)
    images = images.cropped(*windows.crop_windows(images.sizes, transform, draws))
    require(len(transform.size) == 2, f"has size={transform.size!r}")
    return samples.having([_resized(images, size_of(transform), transform, draws)])


@entry(f"{_PLAIN}.ResizeKeepRatio")
def resize_keep_ratio(transform: Any, samples: Samples, draws: Draws) -> Samples:
    images, longest = only_image(samples), transform.longest
    ratios = images.sizes / size_of(transform)
    ratio = ratios.max(axis=1) * longest + ratios.min(axis=1) * (1 - longest)
    scale = draws.uniform(*transform.random_scale_range)
    scale = scale**-0.5 if transform.random_scale_area else scale
    scale = np.where(draws.coin(transform.random_scale_prob), scale, 1)
    aspect = np.exp(draws.uniform(*map(math.log, transform.random_aspect_range)) / 2)
    aspect = np.where(draws.coin(transform.random_aspect_prob), aspect, 1)
    sizes = images.sizes * np.column_stack([scale / aspect, scale * aspect]) / ratio[:, None]
    return samples.having([_resized(images, np.rint(sizes).astype(np.int64), transform, draws)])


def _cropped_or_padded(images: Images, start: np.ndarray, transform: Any) -> Images:
    size = size_of(transform)
    before, after = np.maximum(-start, 0), np.maximum(start + size - images.sizes, 0)
    if images.kind is not Kind.PIL:  # how far it pads may be drawn, so the most must be possible
        most = np.maximum(size - images.sizes, 0)
        images.padded(most, most, transform)
    padded = images.padded(before, after, transform)
    return padded.cropped(start + before, size + 0 * start)


@entry(f"{_PLAIN}.CenterCropOrPad")
def center_crop_or_pad(transform: Any, samples: Samples, draws: Draws) -> Samples:
    spare = (images := only_image(samples)).sizes - size_of(transform)
    start = np.where(spare < 0, -(-spare // 2), np.rint(spare / 2).astype(np.int64))
    return samples.having([_cropped_or_padded(images, start, transform)])


@entry(f"{_PLAIN}.RandomCropOrPad")
def random_crop_or_pad(transform: Any, samples: Samples, draws: Draws) -> Samples:
    spare = (images := only_image(samples)).sizes - size_of(transform)
    start = np.sign(spare) * draws.integers(np.abs(spare) + 1, 2)
    return samples.having([_cropped_or_padded(images, start, transform)])


@entry(f"{_PLAIN}.RandomPad")
def random_pad(transform: Any, samples: Samples, draws: Draws) -> Samples:
    lack = np.maximum(np.array(transform.input_size[:2]) - (images := only_image(samples)).sizes, 0)
    before = draws.integers(lack + 1, 2)
    return samples.having([images.padded(before, lack - before, transform)])


@entry(f"{_PLAIN}.TrimBorder")
def trim_border(transform: Any, samples: Samples, draws: Draws) -> Samples:
    images, border = only_image(samples), int(transform.border_size)
    require(border >= 0 and all_of(images.sizes > 2 * border), "leaves nothing of the image")
    return samples.having([images.cropped(0 * images.sizes + border, images.sizes - 2 * border)])


@functools.lru_cache(1 << 14)
def _size_for_sequence(*arguments: Any) -> tuple[int, int]:
    return sys.modules[_NAFLEX].get_image_size_for_seq(*arguments)[1]


def _resized_to_sequence(images: Images, patch: Any, transform: Any, draws: Draws) -> Images:
    patch = patch if isinstance(patch, int) else tuple(patch)
    rules = patch, transform.max_seq_len, transform.divisible_by_patch, transform.max_ratio
    sizes = [_size_for_sequence(tuple(size), *rules) for size in images.sizes.tolist()]
    return _resized(images, np.array(sizes), transform, draws)


@entry(f"{_NAFLEX}.ResizeToSequence")
def resize_to_sequence(transform: Any, samples: Samples, draws: Draws) -> Samples:
    images = only_image(samples)
    return samples.having([_resized_to_sequence(images, transform.patch_size, transform, draws)])


@entry(f"{_NAFLEX}.RandomResizedCropToSequence")
def random_resized_crop_to_sequence(transform: Any, samples: Samples, draws: Draws) -> Samples:
    """Its ratio is relative to the image's own. If every attempt fails, it keeps the image."""
    images, (narrowest, widest) = only_image(samples), transform.ratio
    require(transform.final_scale_range is None, "has a final_scale_range")
    require(narrowest <= 1 <= widest, "has a ratio that leaves out the image's own")
    shape = sizes = images.sizes
    for _ in range(transform.attempts):  # the last that fits is as good as the first
        ratio = np.exp(draws.uniform(math.log(narrowest), math.log(widest)))
        shares = draws.uniform(*transform.scale)[:, None] * np.column_stack([1 / ratio, ratio])
        tried = np.rint(sizes * np.sqrt(shares)).astype(np.int64)
        shape = np.where(((tried > 0) & (tried <= sizes)).all(axis=1, keepdims=True), tried, shape)
    images = images.cropped(draws.integers(sizes - shape + 1, 2), shape)
    patch = transform.patch_h, transform.patch_w
    return samples.having([_resized_to_sequence(images, patch, transform, draws)])
