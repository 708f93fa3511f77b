"""Pillow's and torchvision's pixels are the same on the GPU as on the CPU."""

from dataclasses import replace

import numpy as np
import pytest
from pixel_kit import context, pictures, recipe_of, rendered

from feedline._engine.running.transfers import open_backend
from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Like, Step
from feedline._imaging.recipes import gpu

COUNT = len(Step) - 1
_AMOUNTS = {Step.POSTERIZE: 3, Step.PERMUTE: 19, Step.SHIFT_HSV: 70_123_456, Step.HUE: -0.3}


def source(dtype, channels=3):
    images = pictures(0, COUNT, channels, most=24)
    return recipe_of([x if dtype == np.uint8 else x / np.float32(255) for x in images])


@pytest.fixture
def agree(monkeypatch):
    """Compares a window of a recipe, of which only stored pixels may come from the host."""
    lent, uploaded, make = context(), set(), gpu.make_on_host
    backend = open_backend(0, lent.threads)

    def noted(producer, *arguments):
        uploaded.add(type(producer).__name__)
        return make(producer, *arguments)

    def compare(recipe, allowed=0, on_host="Stored"):
        sizes = recipe.shapes[:, :2]
        window = recipe.cropped((0, 1), sizes // 4, sizes - sizes // 4)
        backend.begin(False)
        batch = replace(lent, backend=backend).render(window)
        for number, wanted in enumerate(rendered(window)):
            np.testing.assert_allclose(1.0 * batch.sample(number), wanted, 0, allowed)
        assert uploaded == {on_host}

    monkeypatch.setattr(gpu, "make_on_host", noted)
    yield compare
    backend.close()
    lent.threads.close(5)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("like", [Like.PILLOW, Like.TENSOR, Like.OPENCV])
def test_every_step_of_bytes(like, channels, agree):
    known = np.array([step for step in Step if step is not Step.GAMMA])
    steps = np.column_stack([known, np.roll(known, 5), known[::-1]])
    amounts = np.vectorize(lambda step: _AMOUNTS.get(step, 100 if step in (4, 5) else 1.4), [float])
    agree(pixels.adjust(source(np.uint8, channels), steps, amounts(steps), like))


def test_steps_of_floats(agree):
    steps = [Step.BRIGHTNESS, Step.HUE, Step.SATURATION, Step.SHARPNESS, Step.SOLARIZE]
    agree(pixels.adjust(source(np.float32), steps, [1.2, 0.1, 0.4, 2, 0.7], Like.TENSOR), 1e-5)


def test_statistics_of_floats_are_left_to_the_cpu(agree):
    agree(pixels.adjust(source(np.float32), Step.CONTRAST, 0.5, Like.TENSOR), on_host="Adjusted")


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("like", [Like.PILLOW, Like.TENSOR])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_warps(name, like, rows, agree):
    rng = np.random.default_rng(1)
    spread = np.array([[0.3, 0.3, 3], [0.3, 0.3, 3], [0.004, 0.004, 0]])
    matrices = np.eye(3) + rng.normal(0, 1, (COUNT, 3, 3)) * spread
    matrices[0] = np.diag([2 / 3, 1 / 1.1, 1])
    fills = rng.integers(0, 256, (COUNT, 3))
    warped = pixels.warp(source(np.uint8), matrices[:, :rows], (20, 25), name, like, fills)
    agree(warped, int(name != "nearest"))


@pytest.mark.parametrize("value", [(1, 2, 3), None])
def test_erasing(value, agree):
    agree(pixels.erase(source(np.float32), (2, 3), (9, 7), value, np.arange(COUNT)), 1e-5)
