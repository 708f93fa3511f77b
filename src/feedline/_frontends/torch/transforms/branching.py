"""Sends each sample through one of several functions, with no wait for pixels."""

from collections.abc import Callable, Sequence

import numpy as np

from feedline._core.data.tables import counting
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.columns.images import Kind
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples

Branch = Callable[[Samples, Draws], Samples]


def unchanged(samples: Samples, draws: Draws) -> Samples:
    return samples


def _split(samples: Samples, sides: Sequence[np.ndarray]) -> list[Samples]:
    if len(sides[0]) == len(samples):
        return [samples]
    columns = [leaf.split(sides) for leaf in samples.leaves]
    return [samples.having(leaves) for leaves in zip(*columns, strict=True)]


def _form(samples: Samples) -> object:
    return samples.spec, [leaf.form for leaf in samples.leaves]


def branched(
    samples: Samples, choice: np.ndarray, branches: Sequence[Branch | None], draws: Draws
) -> Samples:
    """Apply the branch that `choice` numbers. One that can never be chosen may be None."""
    samples = samples.with_recipes([samples.plain_image], Kind.TENSOR)  # in every branch alike
    sides = [(choice == number).nonzero()[0] for number in range(len(branches))]
    taken = [side for side in sides if len(side)]
    parts = _split(samples, taken)
    results: list[Samples] = []
    forms = []
    for branch, side in zip(branches, sides, strict=True):
        own = draws.part(side if len(side) else counting(1))
        if branch is None:
            continue
        if len(side):
            results.append(result := branch(parts[len(results)], own))
        else:  # it is still tried on a sample, so that no refusal depends on the draws
            result = branch(_split(samples, np.split(counting(len(samples)), [1]))[0], own)
        forms.append(_form(result))
    require(forms.count(forms[0]) == len(forms), "gives samples of different types or channels")
    if len(results) == 1:
        return results[0]
    require(results[0].spec == samples.spec, "changes the structure of some samples")
    leaves = []
    for place, whole in enumerate(samples.leaves):
        before, after = ([each.leaves[place] for each in side] for side in (parts, results))
        is_same = all(one is other for one, other in zip(before, after, strict=True))
        leaves.append(whole if is_same else after[0].joined(after, taken))
    return samples.having(leaves)


def sometimes(samples: Samples, chance: float, branch: Branch, draws: Draws) -> Samples:
    branches = unchanged if chance < 1 else None, branch if chance > 0 else None
    return branched(samples, draws.coin(chance), branches, draws)
