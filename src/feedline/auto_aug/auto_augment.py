"""AutoAugment (Cubuk et al., 2018): a random one of a policy's learned pairs of operations."""

import itertools
from typing import Any

import numpy as np

from feedline import fn
from feedline._core.errors import PipelineError
from feedline._frontends.graph.nodes import DataNode, as_node
from feedline.auto_aug import _learned, _suites
from feedline.auto_aug import augmentations as a
from feedline.auto_aug.core import Policy, select, signed_bin
from feedline.auto_aug.core._augmentation import require_taken
from feedline.auto_aug.core._select import own_seed, random_index


def _policy(name: str, table: _learned.Table, use_shape: bool, pixels: Any, share: Any) -> Policy:
    operations = [
        *_suites.translations(use_shape, pixels, share, 250, 1.0),
        *map(_suites.from_weak_to_strong, (a.brightness, a.contrast, a.color, a.sharpness)),
        a.solarize.augmentation(mag_range=(0, 256)),
        *(a.shear_x, a.shear_y, a.rotate, a.posterize, a.solarize_add),
        *(a.invert, a.equalize, a.auto_contrast),
    ]
    named = {operation.name: operation for operation in operations}
    return Policy(name, 11, [[(named[op], p, bin) for op, p, bin in row] for row in table])


def get_image_net_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """Return the policy that EfficientNet was trained with, also known as v0."""
    moves = use_shape, max_translate_abs, max_translate_rel
    return _policy("ImageNetPolicy", _learned.IMAGE_NET, *moves)


def get_reduced_cifar10_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """Return the policy that was learned on a part of CIFAR-10."""
    moves = use_shape, max_translate_abs, max_translate_rel
    return _policy("ReducedCifar10Policy", _learned.REDUCED_CIFAR10, *moves)


def get_svhn_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """Return the policy that was learned on SVHN."""
    return _policy("SvhnPolicy", _learned.SVHN, use_shape, max_translate_abs, max_translate_rel)


def get_reduced_image_net_policy() -> Policy:
    """Return the policy that was learned on a part of ImageNet. It has no moves."""
    return _policy("ReducedImageNetPolicy", _learned.REDUCED_IMAGE_NET, False, None, None)


_POLICIES = {
    "image_net": get_image_net_policy,
    "reduced_cifar10": get_reduced_cifar10_policy,
    "svhn": get_svhn_policy,
    "reduced_image_net": lambda *_: get_reduced_image_net_policy(),
}


def apply_auto_augment(
    policy: Policy, data: DataNode, seed: int | None = None, **kwargs: Any
) -> DataNode:
    """Apply a policy of your own. Each operation gets those of `kwargs` that it declares."""
    require_taken(policy.augmentations.values(), kwargs)
    row = random_index(len(policy.sub_policies), own_seed(seed))
    stages = itertools.zip_longest(*policy.sub_policies, fillvalue=(a.identity, 0, 0))
    for stage, entries in enumerate(stages):
        operations, chances, bins = zip(*entries, strict=True)
        distinct = list(dict.fromkeys([a.identity, *operations]))
        number, chance, magnitude = (
            as_node(np.array(column))[row]
            for column in (list(map(distinct.index, operations)), chances, [b or 0 for b in bins])
        )
        runs = fn.random.uniform(range=(0, 1), seed=own_seed(seed, stage, 1)) < chance
        strength = signed_bin(magnitude, seed=own_seed(seed, stage, 2))
        options = {"magnitude_bin": strength, "num_magnitude_bins": policy.num_magnitude_bins}
        data = select(distinct, number * runs, data, **options, **kwargs)
    return data


def auto_augment(
    data: DataNode,
    policy_name: str = "image_net",
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
) -> DataNode:
    """Apply a learned policy: "image_net", "reduced_image_net", "reduced_cifar10" or "svhn".

    The other arguments are as for `rand_augment`.
    """
    if policy_name not in _POLICIES:
        raise PipelineError(f"`policy_name` must be one of {list(_POLICIES)}; got {policy_name!r}.")
    policy = _POLICIES[policy_name](shape is not None, max_translate_abs, max_translate_rel)
    suite = list(policy.augmentations.values())
    keywords = _suites.offered(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_auto_augment(policy, data, seed, **keywords)


def auto_augment_image_net(data: DataNode, *args: Any, **kwargs: Any) -> DataNode:
    """`auto_augment` with the policy "image_net"."""
    return auto_augment(data, "image_net", *args, **kwargs)
