"""Changes of colour. Each is a few steps of one kernel, whose order may differ by sample."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Step
from feedline._frontends.torch.transforms.arguments import is_v1, require
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import Entry, both, entry, prepared, row_of

Program = tuple[np.ndarray, np.ndarray]
"""The steps for each sample, and their amounts."""

Adjustment = Callable[[Any, Samples, Draws], Program]

_JITTERS = {
    "brightness": Step.BRIGHTNESS,
    "contrast": Step.CONTRAST,
    "saturation": Step.SATURATION,
    "hue": Step.HUE,
}


def require_adjustable(images: Images) -> None:
    images.require_blendable()
    require(images.channels in (1, 3), f"is given an image of {images.channels} channels")


def _run(
    adjustment: Adjustment, transform: Any, samples: Samples, draws: Draws, where: Any = None
) -> Samples:
    for images in samples.pictures:
        require_adjustable(images)
    steps, amounts = adjustment(transform, samples, draws)
    if not steps.size:
        return samples
    steps = steps if where is None else np.where(where[:, None], steps, Step.NONE)
    return samples.painted(lambda images: images.adjusted(steps, amounts, transform))


def entry_for(function: Adjustment) -> Entry:
    return functools.partial(_run, function)


def adjustment(*classes: str) -> Callable[[Adjustment], Adjustment]:
    def declare(function: Adjustment) -> Adjustment:
        entry(*classes)(entry_for(function))
        return function

    return declare


def _entry_of(transform: object) -> Any:
    return getattr(row_of(type(transform)), "entry", None)


def is_adjustment(transform: object) -> bool:
    return getattr(_entry_of(transform), "func", None) is _run


def adjusted(transform: object, samples: Samples, draws: Draws, where: np.ndarray) -> Samples:
    """Apply an adjustment to some of the samples."""
    return _entry_of(transform)(transform, prepared(transform, samples), draws, where)


def _by_chance(transform: Any, draws: Draws, step: int, amount: float = 0) -> Program:
    steps = np.where(draws.coin(transform.p), step, Step.NONE)[:, None]
    return steps, np.full(steps.shape, float(amount))


def _factors(transform: Any, name: str, draws: Draws) -> np.ndarray:
    low, high = getattr(transform, name)
    least, most = (-0.5, 0.5) if name == "hue" else (0, np.inf)
    require(least <= low <= high <= most, f"has {name}={(low, high)}")
    return draws.uniform(low, high)


@adjustment(*both("ColorJitter"))
def color_jitter(transform: Any, samples: Samples, draws: Draws) -> Program:
    names = [name for name in _JITTERS if getattr(transform, name) is not None]
    if not names:
        return np.zeros((0, 0)), np.zeros((0, 0))
    amounts = np.stack([_factors(transform, name, draws) for name in names], axis=1)
    order = draws.permutation(len(names))
    steps = np.array([_JITTERS[name] for name in names])[order]
    return steps, np.take_along_axis(amounts, order, axis=1)


def _channel_orders(samples: Samples, draws: Draws) -> tuple[int, np.ndarray]:
    step = Step.PERMUTE if samples.channels == 3 else Step.NONE
    return step, draws.permutation(3) @ np.array([9.0, 3, 1])


@adjustment("v2.RandomChannelPermutation")
def random_channel_permutation(transform: Any, samples: Samples, draws: Draws) -> Program:
    step, orders = _channel_orders(samples, draws)
    return np.full((len(samples), 1), step), orders[:, None]


@adjustment("v2.RandomPhotometricDistort")
def random_photometric_distort(transform: Any, samples: Samples, draws: Draws) -> Program:
    permute, orders = _channel_orders(samples, draws)
    amounts = np.stack([*(_factors(transform, name, draws) for name in _JITTERS), orders], axis=1)
    steps = np.where(draws.fractions(5) < transform.p, [*_JITTERS.values(), permute], Step.NONE)
    # Contrast comes before saturation or after hue.
    order = np.where(draws.coin(0.5)[:, None], [0, 1, 2, 3, 4], [0, 2, 3, 1, 4])
    return np.take_along_axis(steps, order, axis=1), np.take_along_axis(amounts, order, axis=1)


@adjustment(*both("RandomGrayscale"))
def random_grayscale(transform: Any, samples: Samples, draws: Draws) -> Program:
    return _by_chance(transform, draws, Step.GREY if samples.channels == 3 else Step.NONE)


@adjustment(*both("RandomInvert"))
def random_invert(transform: Any, samples: Samples, draws: Draws) -> Program:
    return _by_chance(transform, draws, Step.INVERT)


@adjustment(*both("RandomAutocontrast"))
def random_autocontrast(transform: Any, samples: Samples, draws: Draws) -> Program:
    return _by_chance(transform, draws, Step.AUTOCONTRAST)


def _has_floats(samples: Samples) -> bool:
    return any(images.recipe.dtype.kind == "f" for images in samples.pictures)


def require_bytes_in_v1(transform: Any, samples: Samples) -> None:
    require(not (is_v1(transform) and _has_floats(samples)), "is given floats, and needs uint8")


@adjustment(*both("RandomEqualize"))
def random_equalize(transform: Any, samples: Samples, draws: Draws) -> Program:
    require_bytes_in_v1(transform, samples)
    return _by_chance(transform, draws, Step.EQUALIZE)


@adjustment(*both("RandomPosterize"))
def random_posterize(transform: Any, samples: Samples, draws: Draws) -> Program:
    require_bytes_in_v1(transform, samples)
    require(isinstance(transform.bits, int) and 0 <= transform.bits <= 8, "needs 0 to 8 bits")
    return _by_chance(transform, draws, Step.POSTERIZE, transform.bits)


@adjustment(*both("RandomSolarize"))
def random_solarize(transform: Any, samples: Samples, draws: Draws) -> Program:
    has_tensors = any(images.kind is not Kind.PIL for images in samples.pictures)
    most = 1 if _has_floats(samples) else 255 if has_tensors else np.inf
    require(0 <= transform.threshold <= most, f"has threshold={transform.threshold}")
    return _by_chance(transform, draws, Step.SOLARIZE, transform.threshold)


@adjustment(*both("RandomAdjustSharpness"))
def random_adjust_sharpness(transform: Any, samples: Samples, draws: Draws) -> Program:
    require(transform.sharpness_factor >= 0, "has a negative factor")
    return _by_chance(transform, draws, Step.SHARPNESS, transform.sharpness_factor)


@entry(*both("Grayscale"))
def grayscale(transform: Any, samples: Samples, draws: Draws) -> Samples:
    wanted = transform.num_output_channels
    require(wanted in (1, 3), f"has num_output_channels={wanted}")

    def paint(images: Images) -> Images:
        require_adjustable(images)
        if images.channels == 3:
            images = images.adjusted(np.array([Step.GREY]), np.zeros(1), transform)
        return images.having(pixels.with_channels(images.recipe, wanted))

    return samples.painted(paint)


@entry("v2.RGB")
def rgb(transform: Any, samples: Samples, draws: Draws) -> Samples:
    def paint(images: Images) -> Images:
        require(images.channels != 2 and not images.is_flat, "is given neither grey nor colour")
        return (
            images if images.channels > 1 else images.having(pixels.with_channels(images.recipe, 3))
        )

    return samples.painted(paint)
