"""RandAugment (Cubuk et al., 2019): `n` random operations, all of one strength `m`."""

from collections.abc import Sequence
from typing import Any

from feedline._core.errors import PipelineError
from feedline._frontends.graph.nodes import DataNode
from feedline.auto_aug import _suites
from feedline.auto_aug import augmentations as a
from feedline.auto_aug.core import Augmentation, select, signed_bin
from feedline.auto_aug.core._augmentation import require_taken
from feedline.auto_aug.core._select import own_seed, random_index


def get_rand_augment_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """Return the 14 operations, each of which changes the image more as its bin rises."""
    return [
        *_suites.translations(use_shape, max_translate_abs, max_translate_rel, 100, 100 / 224),
        *(a.shear_x, a.shear_y, a.rotate, a.brightness, a.contrast, a.color, a.sharpness),
        a.posterize.augmentation(mag_range=(8, 4)),
        *(a.solarize, a.equalize, a.auto_contrast, a.identity),
    ]


def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """Return the same operations with the paper's ranges, in which a higher bin may do less."""
    suite = get_rand_augment_suite(use_shape, max_translate_abs, max_translate_rel)
    suite[5:9] = map(_suites.from_weak_to_strong, suite[5:9])
    suite[9:11] = a.posterize, a.solarize.augmentation(mag_range=(0, 256))
    return suite


def apply_rand_augment(
    augmentations: Sequence[Augmentation],
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """Apply RandAugment with your own operations. Each gets those of `kwargs` that it declares."""
    if n < 0 or not 0 <= m < num_magnitude_bins:
        raise PipelineError(
            f"`n` cannot be negative, and `m` is from 0 to {num_magnitude_bins - 1}; got {n}, {m}."
        )
    require_taken(augmentations, kwargs)
    for stage in range(n):
        chosen = random_index(len(augmentations), own_seed(seed, stage, 0))
        strength = signed_bin(m, seed=own_seed(seed, stage, 1))
        bins = {"magnitude_bin": strength, "num_magnitude_bins": num_magnitude_bins}
        data = select(augmentations, chosen, data, **bins, **kwargs)
    return data


def rand_augment(
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
    monotonic_mag: bool = True,
    excluded: Sequence[str] | None = None,
) -> DataNode:
    """Apply `n` random operations to each sample, at bin `m` of `num_magnitude_bins`.

    Parameters
    ----------
    shape
        The height and width, as a list or a node. With it, moves are shares of the image.
    fill_value, interp_type
        For the warps. With a `fill_value` of None, the edge is repeated.
    max_translate_abs, max_translate_rel
        The longest move: in pixels without `shape`, and as a share with it.
    seed
        Fixes the choices. By default it is derived from the pipeline's seed.
    monotonic_mag
        Whether every operation grows stronger with `m`, or keeps the paper's range.
    excluded
        The names of operations to leave out.
    """
    get_suite = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    whole = get_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = _suites.without(whole, excluded)
    keywords = _suites.offered(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **keywords)
