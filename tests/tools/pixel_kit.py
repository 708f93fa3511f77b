"""Renders functions on recipes, and takes arrays to and from Pillow and PyTorch."""

import numpy as np
from support import photo

from feedline._core.data.batch import Batch
from feedline._core.data.buffers import BufferPool
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._runtime.threads import ThreadPool


def context():
    return Context("test", ThreadPool(1), BufferPool(), 0, 64)


def pictures(seed, count=8, channels=3, least=1, most=90):
    """Photographs, with every third made of hard noise, which overshoots most."""
    rng = np.random.default_rng(seed)
    made = []
    for number, (height, width) in enumerate(rng.integers(least, most, (count, 2)).tolist()):
        noise = rng.choice(np.uint8([0, 3, 130, 255]), (height, width, 3))
        image = photo(height, width, seed + number) if number % 3 else noise
        made.append(np.ascontiguousarray(image[..., :channels]))
    return made


def recipe_of(images):
    return Recipe.of(Batch.from_samples(images, "HWC"))


def rendered(recipe):
    lent = context()
    try:
        batch = lent.render(recipe)
        return [batch.sample(number).copy() for number in range(len(batch))]
    finally:
        lent.threads.close(5)


def with_pillow(function, image):
    from PIL import Image

    result = np.asarray(function(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)))
    return np.atleast_3d(result)


def with_torch(function, image):
    import torch

    tensor = torch.from_numpy(np.ascontiguousarray(image.transpose(2, 0, 1)))
    return function(tensor).numpy().transpose(1, 2, 0)


def assert_close(recipe, wanted, levels=0, mean=0.02, strays=0):
    """Floats are from 0 to 1. The recipe is also asked for a mirrored window."""
    sizes = recipe.shapes[:, :2]
    start, shape = sizes // 3, sizes - sizes // 3 - sizes // 4
    window = recipe.cropped((0, 1), start, shape).mirrored(1, np.ones(len(recipe), bool))
    errors, parts = [], zip(rendered(window), start, start + shape, strict=True)
    for got, other, (part, low, high) in zip(rendered(recipe), wanted, parts, strict=True):
        assert (got.shape, got.dtype) == (other.shape, other.dtype)
        np.testing.assert_array_equal(part[:, ::-1], got[low[0] : high[0], low[1] : high[1]])
        errors.append(np.abs(1.0 * got - other).ravel() * (255 if got.dtype.kind == "f" else 1))
    errors = np.concatenate(errors)
    assert np.count_nonzero(~(errors <= levels)) <= strays, errors.max()
    assert errors.mean() <= mean
