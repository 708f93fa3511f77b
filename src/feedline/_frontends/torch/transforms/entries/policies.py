"""AutoAugment, RandAugment, TrivialAugmentWide and AugMix.

The operations, their magnitudes and the learned policies are read from the transform itself. Each
round is one warp, for the samples that drew one, and one adjustment for the others.
"""

import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.tables import has_equal_rows
from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Step
from feedline._frontends.torch.transforms import matrices
from feedline._frontends.torch.transforms.arguments import is_v1, require
from feedline._frontends.torch.transforms.branching import branched, unchanged
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries.colours import (
    require_adjustable,
    require_bytes_in_v1,
)
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import both, entry
from feedline._imaging.recipes.drafts import shared
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.summed import Summed, Term

_WARPS = "ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate"
_ENHANCEMENTS = {  # whose factor is one more than the magnitude
    "Brightness": Step.BRIGHTNESS,
    "Color": Step.SATURATION,
    "Contrast": Step.CONTRAST,
    "Sharpness": Step.SHARPNESS,
}
_ADJUSTMENTS = _ENHANCEMENTS | {
    "Identity": Step.NONE,
    "Posterize": Step.POSTERIZE,
    "Solarize": Step.SOLARIZE,
    "AutoContrast": Step.AUTOCONTRAST,
    "Equalize": Step.EQUALIZE,
    "Invert": Step.INVERT,
}
_NAMES = (*_WARPS, *_ADJUSTMENTS)
_STEPS = np.array([_ADJUSTMENTS.get(name, Step.NONE) for name in _NAMES])
_IS_ENHANCEMENT = np.array([name in _ENHANCEMENTS for name in _NAMES])
_IDENTITY, _SOLARIZE = _NAMES.index("Identity"), _NAMES.index("Solarize")

_AUTO_AUGMENT_BINS = 10


class _Space(NamedTuple):
    """The operations that a transform may draw, as places in `_NAMES`, and tables by such place."""

    operations: np.ndarray
    is_signed: np.ndarray
    magnitudes: np.ndarray  # by bin, for images of one size


def _as_space(listed: dict[str, tuple[Any, bool]], bins: int) -> _Space:
    require(listed.keys() <= set(_NAMES), "has an operation that feedline does not know")
    operations = np.array([_NAMES.index(name) for name in listed])
    space = _Space(operations, np.zeros(len(_NAMES), bool), np.zeros((len(_NAMES), bins)))
    for operation, (magnitudes, is_signed) in zip(operations, listed.values(), strict=True):
        if magnitudes is not None:
            space.magnitudes[operation], space.is_signed[operation] = magnitudes.tolist(), is_signed
    return space


@functools.lru_cache(4096)
def _space_in_v2(listed: tuple[tuple[str, Any], ...], bins: int, *size: int) -> _Space:
    return _as_space({name: (make(bins, *size), signed) for name, (make, signed) in listed}, bins)


@functools.lru_cache(4096)
def _space_in_v1(kind: Any, all_ops: bool | None, bins: int, *size: int) -> _Space:
    transform = kind() if all_ops is None else kind(all_ops=all_ops)
    sizes = () if kind.__name__ == "TrivialAugmentWide" else (size,)
    return _as_space(transform._augmentation_space(bins, *sizes), bins)


class _Augmenter:
    """Applies rounds of one transform's operations to images of given sizes."""

    def __init__(self, transform: Any, samples: Samples, bins: int) -> None:
        require(len(samples.pictures) == len(samples.movables) == 1, "needs one image, alone")
        require_adjustable(images := samples.pictures[0])
        require_bytes_in_v1(transform, samples)
        all_ops, sizes = getattr(transform, "all_ops", None), images.sizes
        if is_v1(transform):
            space_for = functools.partial(_space_in_v1, transform.__class__, all_ops)
        else:
            name = "_PARTIAL_AUGMENTATION_SPACE" if all_ops is False else "_AUGMENTATION_SPACE"
            space_for = functools.partial(_space_in_v2, tuple(getattr(transform, name).items()))
        self._size_of = np.zeros(len(sizes), np.int64)
        if has_equal_rows(sizes):
            sizes = sizes[:1]
        else:
            sizes, self._size_of = np.unique(sizes, axis=0, return_inverse=True)
        spaces = [space_for(bins, *size) for size in sizes.tolist()]
        self._transform, (self.operations, self._is_signed, _) = transform, spaces[0]
        self._magnitudes = np.array([space.magnitudes for space in spaces])
        if not is_v1(transform) and images.recipe.dtype == np.uint8:
            self._magnitudes[:, _SOLARIZE] *= 255

    def drawn(self, draws: Draws) -> np.ndarray:
        return self.operations[draws.integers(len(self.operations))]

    def round(self, images: Images, operations: np.ndarray, bins: Any, draws: Draws) -> Images:
        amounts = self._magnitudes[self._size_of.ravel(), operations, bins]
        amounts = np.where(self._is_signed[operations] & draws.coin(0.5), -amounts, amounts)
        warps = operations < len(_WARPS)

        def warp(part: Samples, _: Draws) -> Samples:
            own = warps if warps.any() else slice(1)  # with no warp, it is only tried
            leaf: Any = part.leaves[0]
            backward = _matrices(operations[own], amounts[own] * warps[own], leaf.sizes)
            return part.having([leaf.warped(backward, leaf.sizes, self._transform)])

        (leaf,) = branched(Samples([images]), warps, (unchanged, warp), draws).leaves
        assert isinstance(leaf, Images)
        steps, amounts = _STEPS[operations, None], (amounts + _IS_ENHANCEMENT[operations])[:, None]
        return leaf.adjusted(steps, amounts, self._transform)


def _matrices(operations: np.ndarray, amounts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Shears hold the top left corner still, and shifts are whole."""
    each = (operations[:, None] == np.arange(len(_WARPS))) * amounts[:, None]
    backward = matrices.rotations(each[:, 4], sizes, None)
    slopes = np.tan(np.radians(np.degrees(np.arctan(each[:, :2]))))  # as torchvision rounds them
    backward[:, 0, 1] += slopes[:, 0]
    backward[:, 1, 0] += slopes[:, 1]
    backward[:, :, 2] -= np.trunc(each[:, 2:4])
    return backward


@functools.lru_cache(16)
def _policy_tables(policies: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
    """Return the operations, their chances and their bins: by policy, and then by round."""
    rows = [
        [(_NAMES.index(name), chance, level or 0) for name, chance, level in policy]
        for policy in policies
    ]
    operations, chances, bins = np.array(rows).transpose(2, 0, 1)
    return operations.astype(np.int64), chances, bins.astype(np.int64)


@entry(*both("AutoAugment"))
def auto_augment(transform: Any, samples: Samples, draws: Draws) -> Samples:
    augmenter = _Augmenter(transform, samples, _AUTO_AUGMENT_BINS)
    policies = transform.policies if is_v1(transform) else transform._policies
    chosen = draws.integers(len(policies))
    tables = [table[chosen].T for table in _policy_tables(tuple(map(tuple, policies)))]

    def paint(images: Images) -> Images:
        for operations, chances, bins in zip(*tables, strict=True):
            operations = np.where(draws.fractions() < chances, operations, _IDENTITY)
            images = augmenter.round(images, operations, bins, draws)
        return images

    return samples.painted(paint)


@entry(*both("RandAugment"))
def rand_augment(transform: Any, samples: Samples, draws: Draws) -> Samples:
    augmenter = _Augmenter(transform, samples, transform.num_magnitude_bins)

    def paint(images: Images) -> Images:
        for _ in range(transform.num_ops):
            images = augmenter.round(images, augmenter.drawn(draws), transform.magnitude, draws)
        return images

    return samples.painted(paint)


@entry(*both("TrivialAugmentWide"))
def trivial_augment_wide(transform: Any, samples: Samples, draws: Draws) -> Samples:
    augmenter = _Augmenter(transform, samples, transform.num_magnitude_bins)
    operations, bins = augmenter.drawn(draws), draws.integers(transform.num_magnitude_bins)
    return samples.painted(lambda images: augmenter.round(images, operations, bins, draws))


def mixing_weights(alpha: float, width: int, draws: Draws) -> list[np.ndarray]:
    """Return the image's own weight, and then Dirichlet shares of the rest, by breaking a stick."""
    weights = [draws.beta(alpha, alpha)]
    rest = 1 - weights[0]
    for others in range(width - 1, 0, -1):
        weights.append(rest * draws.beta(alpha, alpha * others))
        rest = rest - weights[-1]
    return [*weights, rest]


@entry(*both("AugMix"))
def aug_mix(transform: Any, samples: Samples, draws: Draws) -> Samples:
    augmenter = _Augmenter(transform, samples, transform._PARAMETER_MAX)
    require(transform.alpha > 0 < transform.mixture_width, "has nothing to mix")

    def chain(images: Images) -> Recipe:
        depth = transform.chain_depth
        depths = np.full(len(images), depth) if depth > 0 else 1 + draws.integers(3)
        for done in range(depth if depth > 0 else 3):
            operations = np.where(done < depths, augmenter.drawn(draws), _IDENTITY)
            images = augmenter.round(images, operations, draws.integers(transform.severity), draws)
        return images.recipe

    def paint(images: Images) -> Images:
        source = images.having(shared(images.recipe))
        if images.kind is Kind.PIL:  # torchvision works on these as tensors
            source = replace(source, kind=Kind.TENSOR)
        recipes = source.recipe, *(chain(source) for _ in range(transform.mixture_width))
        weights = mixing_weights(transform.alpha, transform.mixture_width, draws)
        mixed = Recipe.of(Summed(list(map(Term, recipes, weights))), images.recipe.origins)
        return images.having(
            pixels.to_bytes(mixed, 1) if images.recipe.dtype == np.uint8 else mixed
        )

    return samples.painted(paint)
