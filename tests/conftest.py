"""Marks the tests that need TensorFlow, JAX, Paddle or Ray, for `make test-frameworks`."""

import os
import re

import pytest

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks the network

NEEDS_A_FRAMEWORK = re.compile(
    r"(?<![a-z])(jax|keras|paddle|ray|tensorflow)(?![a-z])|test_code\[(frameworks|scaling)\."
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if NEEDS_A_FRAMEWORK.search(item.name):
            item.add_marker("frameworks")
