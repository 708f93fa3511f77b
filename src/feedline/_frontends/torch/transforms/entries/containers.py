"""Transforms that hold others."""

import functools
import operator
from typing import Any

import numpy as np

from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.branching import Branch, branched, sometimes, unchanged
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries import colours
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import applied, both, entry, in_turn

_held = operator.attrgetter("transforms")

entry(*both("Compose"), children=_held)(in_turn)
entry("torch.nn.Sequential", children=iter)(in_turn)


def _branch(transform: object) -> Branch:
    return functools.partial(applied, transform)


@entry("v2.Identity", "torch.nn.Identity", children=lambda _: ())
def identity(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return unchanged(samples, draws)


@entry(*both("RandomApply"), children=_held)
def random_apply(transform: Any, samples: Samples, draws: Draws) -> Samples:
    if samples.pictures and all(map(colours.is_adjustment, transform.transforms)):
        where = draws.coin(transform.p)  # these can skip samples, which costs less than a branch
        for step in transform.transforms:
            samples = colours.adjusted(step, samples, draws.part(), where)
        return samples
    return sometimes(samples, transform.p, functools.partial(in_turn, transform), draws)


@entry(*both("RandomChoice"), children=_held)
def random_choice(transform: Any, samples: Samples, draws: Draws) -> Samples:
    steps = transform.transforms
    weights = np.ones(len(steps)) if transform.p is None else np.array(transform.p, np.float64)
    require(weights.min() >= 0 < weights.sum() < np.inf, f"has p={transform.p!r}")
    branches = [
        _branch(step) if weight else None for step, weight in zip(steps, weights, strict=True)
    ]
    return branched(samples, draws.choice(weights.tolist()), branches, draws)


@entry(*both("RandomOrder"), children=_held)
def random_order(transform: Any, samples: Samples, draws: Draws) -> Samples:
    branches = list(map(_branch, transform.transforms))
    for choice in draws.permutation(len(branches)).T:
        samples = branched(samples, choice, branches, draws)
    return samples
