"""TrivialAugment (Müller and Hutter, 2021): one random operation, of a random strength."""

from collections.abc import Sequence
from typing import Any

from feedline._frontends.graph.nodes import DataNode
from feedline.auto_aug import _suites
from feedline.auto_aug import augmentations as a
from feedline.auto_aug.core import Augmentation, select, signed_bin
from feedline.auto_aug.core._augmentation import require_taken
from feedline.auto_aug.core._select import own_seed, random_index


def get_trivial_augment_wide_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """Return the 14 operations, with the paper's wide ranges."""
    enhancements = a.brightness, a.contrast, a.color, a.sharpness
    return [
        *_suites.translations(use_shape, max_translate_abs, max_translate_rel, 32, 1.0),
        *(shear.augmentation(mag_range=(0, 0.99)) for shear in (a.shear_x, a.shear_y)),
        a.rotate.augmentation(mag_range=(0, 135)),
        *(each.augmentation(mag_range=(0.01, 0.99)) for each in enhancements),
        a.posterize.augmentation(mag_range=(8, 2)),
        *(a.solarize, a.equalize, a.auto_contrast, a.identity),
    ]


def apply_trivial_augment(
    augmentations: Sequence[Augmentation],
    data: DataNode,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """Apply TrivialAugment with your own operations. Each gets the `kwargs` that it declares."""
    require_taken(augmentations, kwargs)
    chosen = random_index(len(augmentations), own_seed(seed, 0))
    strength = signed_bin(
        random_index(num_magnitude_bins, own_seed(seed, 1)), seed=own_seed(seed, 2)
    )
    bins = {"magnitude_bin": strength, "num_magnitude_bins": num_magnitude_bins}
    return select(augmentations, chosen, data, **bins, **kwargs)


def trivial_augment_wide(
    data: DataNode,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
    excluded: Sequence[str] | None = None,
) -> DataNode:
    """Apply one random operation to each sample. The arguments are as for `rand_augment`."""
    whole = get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = _suites.without(whole, excluded)
    keywords = _suites.offered(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **keywords)
