"""AutoAugment, RandAugment and AugMix, which differ in how they choose their operations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels.pillow_releases import rounds_blends
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.columns.images import Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries.policies import mixing_weights
from feedline._frontends.torch.transforms.entries.timm.basics import only_image
from feedline._frontends.torch.transforms.entries.timm.operations import MODULE, SKIPPED, Operations
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import entry
from feedline._imaging.recipes.drafts import shared
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.summed import Summed, Term


def _in_rounds(
    samples: Samples, listed: Sequence[Any], choices: np.ndarray, draws: Draws
) -> Samples:
    """`choices` has a row of places in the list for each sample."""
    images = only_image(samples, Kind.PIL)
    recipe, operations = images.recipe, Operations(listed, images.channels)
    for choice in choices.T:
        recipe = operations.applied(recipe, choice, draws)
    return samples.having([images.having(recipe)])


@entry(f"{MODULE}.AugmentOp")
def augment_op(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return _in_rounds(samples, [transform], np.zeros((len(samples), 1), np.int64), draws)


@entry(f"{MODULE}.AutoAugment")
def auto_augment(transform: Any, samples: Samples, draws: Draws) -> Samples:
    lengths = np.array([len(policy) for policy in transform.policy])
    turns, firsts = np.arange(lengths.max()), lengths.cumsum() - lengths
    policies = np.where(turns < lengths[:, None], firsts[:, None] + turns, SKIPPED)
    listed = [operation for policy in transform.policy for operation in policy]
    return _in_rounds(samples, listed, policies[draws.integers(len(policies))], draws)


@entry(f"{MODULE}.RandAugment")
def rand_augment(transform: Any, samples: Samples, draws: Draws) -> Samples:
    count, layers = len(transform.ops), transform.num_layers
    if transform.choice_weights is None:
        return _in_rounds(samples, transform.ops, draws.integers(count, layers), draws)
    weights = np.array(transform.choice_weights, np.float64).reshape(count)
    require(layers <= np.count_nonzero(weights > 0), "has more layers than operations")
    # With weights none comes twice. They are in the order of exponential waits at those rates.
    eagerness = weights / (1e-300 - np.log1p(-draws.fractions(count)))
    return _in_rounds(samples, transform.ops, (-eagerness).argsort(axis=1)[:, :layers], draws)


def _sum_in_bytes(terms: list[Term], origins: Any) -> Recipe:
    return pixels.to_bytes(Recipe.of(Summed(terms), origins), 1)


def _blended(base: Recipe, other: Recipe, share: np.ndarray) -> Recipe:
    # A blend of equal values may fall short of them by a rounding.
    shift = 0.5 if rounds_blends() else 2.0**-12
    return _sum_in_bytes([Term(base, 1 - share), Term(other, share, shift)], base.origins)


@entry(f"{MODULE}.AugMixAugment")
def aug_mix(transform: Any, samples: Samples, draws: Draws) -> Samples:
    images, depth = only_image(samples, Kind.PIL), transform.depth
    require(transform.alpha > 0 < transform.width, "has nothing to mix")
    source = samples.having([images.having(original := shared(images.recipe))])

    def chain() -> Recipe:
        choices = draws.integers(len(transform.ops), depth if depth > 0 else 3)
        if depth <= 0:
            choices[draws.integers(3)[:, None] < np.arange(3)] = SKIPPED
        return only_image(_in_rounds(source, transform.ops, choices, draws)).recipe

    kept, *weights = mixing_weights(transform.alpha, transform.width, draws)
    if transform.blended:  # each in turn, by its part of the weight so far
        mixed = original
        for weight in weights:
            kept = kept + weight
            mixed = _blended(mixed, chain(), weight / np.maximum(kept, 1e-30))
    else:
        terms = [Term(chain(), weight / np.maximum(1 - kept, 1e-30)) for weight in weights]
        mixed = _blended(original, _sum_in_bytes(terms, original.origins), 1 - kept)
    return samples.having([images.having(mixed)])
