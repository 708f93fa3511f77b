"""What the three schemes' lists of operations have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline.auto_aug import augmentations as a
from feedline.auto_aug.core import Augmentation


def translations(
    use_shape: bool, pixels: Any, share: Any, default_pixels: float, default_share: float
) -> list[Augmentation]:
    """Return the moves along x and y. A limit is one number, or a height and a width."""
    if (pixels if use_shape else share) is not None:
        raise PipelineError("`max_translate_rel` goes with a shape, `max_translate_abs` without.")
    if use_shape:
        pair, limit = (a.translate_x, a.translate_y), default_share if share is None else share
    else:
        pair = a.translate_x_no_shape, a.translate_y_no_shape
        limit = default_pixels if pixels is None else pixels
    limits = np.broadcast_to(limit, 2)[::-1].tolist()
    return [move.augmentation(mag_range=(0, end)) for move, end in zip(pair, limits, strict=True)]


def from_weak_to_strong(operation: Augmentation) -> Augmentation:
    """Return an enhancement whose bins run from less than the original to more, with no sign."""
    to_parameter = a.sharpness_kernel_shifted if operation is a.sharpness else np.asarray
    return operation.augmentation(
        mag_range=(0.1, 1.9), randomly_negate=False, mag_to_param=to_parameter
    )


def without(suite: list[Augmentation], excluded: Sequence[str] | None) -> list[Augmentation]:
    names = [operation.name for operation in suite]
    if unknown := set(excluded or ()).difference(names):
        raise PipelineError(f"`excluded` has {min(unknown)!r}; the augmentations are {names}.")
    return [operation for operation in suite if operation.name not in (excluded or ())]


def offered(suite: Sequence[Augmentation], **keywords: Any) -> dict[str, Any]:
    """Return the standard keywords that are of use to the operations that are left."""
    if keywords["shape"] is None:
        del keywords["shape"]
    return {name: keywords[name] for each in suite for name in each.keywords(keywords)}
