"""Runs a transform through the table, and compares that with the real one."""

import warnings
from collections import Counter

import numpy as np
import torch
from PIL import Image
from pixel_kit import context
from scipy import stats
from support import photo
from torch.utils import _pytree as pytree
from torchvision import tv_tensors

from feedline._frontends.torch import transforms as table

KINDS = "pil", "grey", "bytes", "floats"
SIGNIFICANT = 1e-4


def picture(kind, height, width, seed=0):
    pixels = photo(height, width, seed)
    if kind in ("pil", "grey"):
        return Image.fromarray(pixels if kind == "pil" else pixels[..., 1])
    tensor = torch.from_numpy(pixels.transpose(2, 0, 1).copy())
    return {"bytes": tensor, "floats": tensor / 255, "image": tv_tensors.Image(tensor)}[kind]


def sizes(rng, count=4, least=20, most=50):
    return rng.integers(least, most, (count, 2)).tolist()


def pictures(kind, rng, count=4, least=20, most=50):
    return [
        (picture(kind, *size, seed),) for seed, size in enumerate(sizes(rng, count, least, most))
    ]


def boxes(rng, size, count, format="XYXY", dtype=torch.float32, **options):
    from torchvision.transforms.v2.functional import convert_bounding_box_format

    first = rng.uniform(0, 0.6, (count, 2))
    corners = np.hstack([first, first + rng.uniform(0.1, 0.4, (count, 2))]) * (size[::-1] * 2)
    rows = convert_bounding_box_format(torch.tensor(corners), "XYXY", format.rstrip("R"))
    if format.endswith("R"):
        rows = torch.hstack([rows, torch.tensor(rng.uniform(-40, 40, (count, 1)))])
    return tv_tensors.BoundingBoxes(
        rows.to(dtype), format=format, canvas_size=tuple(size), **options
    )


def scene(rng, size, kind="pil", count=3, **of_boxes):
    """An image with everything that can move with it, and some things that cannot."""
    target = {
        "classes": tv_tensors.Mask(rng.integers(0, 200, size, np.uint8)),
        "masks": tv_tensors.Mask(rng.integers(0, 2, (count, *size)) > 0),
        "boxes": boxes(rng, size, count, **of_boxes),
        "joints": tv_tensors.KeyPoints(
            np.float32(rng.uniform(0, 1, (count, 2, 2)) * size[::-1]), canvas_size=tuple(size)
        ),
        "labels": torch.arange(count),
        "name": f"{size}",
    }
    return picture(kind, *size, int(rng.integers(100))), target


def scenes(rng, kind="pil", **of_boxes):
    return [scene(rng, size, kind, 1 + i, **of_boxes) for i, size in enumerate(sizes(rng, 3))]


def keys_for(count, seed=0):
    return np.arange(count) + 1_000_000 * seed


def ours(transform, calls, keys=None):
    """Raises Unfused, so nothing passes by falling back."""
    lent = context()
    try:
        keys = keys_for(len(calls)) if keys is None else keys
        samples = table.apply(transform, table.gather(calls), keys, lent)
        images = [leaf for leaf in samples.leaves if isinstance(leaf, table.Images)]
        return table.scatter(samples, [lent.render(leaf.output()) for leaf in images])
    finally:
        lent.threads.close(5)


def real(transform, calls):
    import random

    torch.manual_seed(0)
    random.seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [transform(*call) for call in calls]


def assert_same(got, wanted, levels=0, strays=0.0):
    """Pixels may differ by `levels` of 255, and a share of them by more, where a warp has ties."""
    (ones, spec), (others, wanted_spec) = pytree.tree_flatten(got), pytree.tree_flatten(wanted)
    assert spec == wanted_spec
    wrong = total = 0
    for one, other in zip(ones, others, strict=True):
        if isinstance(other, Image.Image):
            assert (one.mode, one.size) == (other.mode, other.size)
        elif isinstance(other, torch.Tensor):
            assert (type(one), one.dtype, one.shape) == (type(other), other.dtype, other.shape)
            assert vars(one) == vars(other)
        elif not isinstance(other, np.ndarray):
            assert one == other
            continue
        is_float = np.asarray(other).dtype.kind == "f"
        errors = np.abs(np.asarray(one).astype(np.float64) - np.asarray(other))
        if hasattr(other, "canvas_size"):
            assert errors.max(initial=0) <= (2e-3 if is_float else strays > 0)
            continue
        allowed = 0 if isinstance(other, tv_tensors.Mask) else levels
        wrong += np.count_nonzero(errors * (255 if is_float else 1) > allowed + 0.01)
        total += errors.size
    assert wrong <= strays * total, (wrong, total)


def assert_like_real(transform, calls, levels=0, strays=0.0):
    assert_same(ours(transform, calls), real(transform, calls), levels, strays)


def assert_same_outcomes(transform, call, count=300, levels=0, strays=0.0):
    """For few outcomes: each of ours is one of the real transform's, and comes about as often."""
    found, tallies = [], (Counter(), Counter())
    for tally, run in zip(tallies, (real, ours), strict=True):
        for result in run(transform, [call] * count):
            scale = 255 if np.asarray(result).dtype.kind == "f" else 1
            pixels = np.asarray(result).astype(np.float32) * scale
            wrong = [
                np.mean(np.abs(pixels - each) > levels + 0.01) if each.shape == pixels.shape else 1
                for each in found
            ]
            if min(wrong, default=1) > strays:
                assert run is real, "an outcome that the real transform does not have"
                found.append(pixels)
                wrong.append(0)
            tally[np.argmin(wrong)] += 1
    counts = [[tally[number] for number in range(len(found))] for tally in tallies]
    assert stats.chi2_contingency(counts).pvalue > SIGNIFICANT, counts
    return len(found)


def assert_same_distribution(transform, call, measure, count=500, like=None):
    """Each statistic, and the sum and difference of each two, pass a two-sample test."""
    sides = [
        np.array([measure(result) for result in run(each, [call] * count)], np.float64)
        for run, each in ((ours, transform), (real, like or transform))
    ]
    spread = np.maximum(sides[1].std(axis=0), 1e-3)
    one, other = (side.round(3) / spread for side in sides)
    for first in range(one.shape[1]):
        for second in range(first + 1):
            for sign in (1, -1):
                mixed = [side[:, first] + sign * side[:, second] for side in (one, other)]
                chance = stats.ks_2samp(*mixed, method="asymp").pvalue
                assert chance > SIGNIFICANT / 10, (first, second, sign, chance)
