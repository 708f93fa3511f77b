"""Rotations, and affine, perspective and elastic warps."""

from typing import Any

import numpy as np
import torch

from feedline._core.data.tables import all_of
from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms import matrices
from feedline._frontends.torch.transforms.arguments import is_before, require
from feedline._frontends.torch.transforms.branching import sometimes
from feedline._frontends.torch.transforms.columns.delegated import Delegated
from feedline._frontends.torch.transforms.columns.gathering import column, values
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.movable import Column, Movable
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import both, entry


def _within(bounds: Any, draws: Draws) -> np.ndarray:
    low, high = map(float, bounds)
    require(-np.inf < low <= high < np.inf, f"has the range {bounds!r}")
    return draws.uniform(low, high)


def _centre_of(transform: Any) -> np.ndarray | None:
    return None if transform.center is None else np.array(transform.center, np.float64).reshape(2)


@entry(*both("RandomRotation"))
def random_rotation(transform: Any, samples: Samples, draws: Draws) -> Samples:
    angles, centre = _within(transform.degrees, draws), _centre_of(transform)
    return samples.moved(lambda leaf: leaf.rotated(angles, centre, transform))


@entry(*both("RandomAffine"))
def random_affine(transform: Any, samples: Samples, draws: Draws) -> Samples:
    most = samples.sizes[:, ::-1] * np.array(transform.translate or (0, 0), np.float64)
    shears = [*(transform.shear or ()), 0, 0, 0, 0]
    motion = matrices.Motion(
        angle=_within(transform.degrees, draws),
        shift=np.rint((2 * draws.fractions(2) - 1) * most),
        scale=_within(transform.scale or (1, 1), draws),
        shear=np.stack([_within(shears[:2], draws), _within(shears[2:4], draws)], axis=1),
        centre=_centre_of(transform),
    )
    require(all_of(motion.scale > 0), "has a scale that is not positive")
    return samples.moved(lambda leaf: leaf.moved(motion, transform))


@entry(*both("RandomPerspective"))
def random_perspective(transform: Any, samples: Samples, draws: Draws) -> Samples:
    require(0 <= transform.distortion_scale <= 1, "has a distortion_scale outside 0 to 1")
    require(all_of(samples.sizes > 1), "is given an image of one row or column")

    def distort(samples: Samples, draws: Draws) -> Samples:
        sizes = samples.sizes
        corners = matrices.corners_of(sizes - 1)
        most = (transform.distortion_scale * (sizes[:, ::-1] // 2)).astype(np.int64)
        inward = draws.integers(np.tile(most + 1, 4), 8).reshape(-1, 4, 2)
        backward = matrices.homographies(np.where(corners, corners - inward, inward), corners)
        return samples.moved(lambda leaf: leaf.projected(backward, transform))

    return sometimes(samples, transform.p, distort, draws)


@entry(*both("ElasticTransform"))
def elastic_transform(transform: Any, samples: Samples, draws: Draws) -> Samples:
    sizes, keys, sigma = samples.sizes, draws.keys(), transform.sigma
    is_square = all_of(sizes[:, 0] == sizes[:, 1])  # older releases exchange the two sides
    require(
        is_square or not is_before((0, 26)), "is fused only for squares before torchvision 0.26"
    )
    require(min(sigma) > 0 or max(sigma) == 0, f"has sigma={sigma}")
    require(all_of(sizes > int(8 * max(sigma) + 1) // 2), "has a sigma too large for the image")

    def move(leaf: Movable) -> Column:
        if isinstance(leaf, Images):
            return leaf.displaced(keys, transform)
        field = Images(pixels.displacements(sizes, transform.alpha, sigma, keys), Kind.ARRAY)
        fields = [torch.from_numpy(each)[None] for each in samples.rendered(field).samples()]
        return column(Delegated(values(leaf)).called("elastic", fields).objects)

    return samples.moved(move)
