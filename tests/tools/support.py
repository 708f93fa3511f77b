"""Helpers that the tests share."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import feedline
from feedline import fn

KIT_DATA = Path(__file__).parents[1] / "conformance" / "data"


def public_data(folder):
    """Return a folder of the public test data, which is not part of the repository."""
    default = Path(__file__).parents[3] / "shared" / "data"
    path = Path(os.environ.get("FEEDLINE_TEST_DATA", default)) / folder
    if not path.is_dir():
        pytest.skip(f"FEEDLINE_TEST_DATA has no {folder}")
    return path


def pipeline(graph, batch_size=2, **settings):
    """Return a seeded pipeline whose outputs are what `graph()` returns."""
    settings = {"num_threads": 2, "seed": 1, **settings}
    return feedline.pipeline_def(graph)(batch_size=batch_size, **settings)


def samples(batch):
    batch = batch.as_cpu()
    return [batch.at(index) for index in range(len(batch))]


def run(graph, *inputs, layout=None, **settings):
    """Feed lists of samples to `graph(*nodes)` once, and return its samples.

    `layout` is that of the first input. Several outputs give a list for each.
    """

    def define():
        layouts = [layout, *[None] * len(inputs)]
        sources = zip(inputs, layouts, strict=False)
        return graph(*(fn.external_source([list(data)], layout=name) for data, name in sources))

    settings = {"batch_size": len(inputs[0]) if inputs else 2, **settings}
    outputs = [samples(batch) for batch in pipeline(define, **settings).run()]
    return outputs[0] if len(outputs) == 1 else outputs


def assert_same(got, wanted):
    """Compare two lists of samples exactly, in shape and type too."""
    assert len(got) == len(wanted)
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


def photo(height, width, seed=0):
    """Return an RGB picture with smooth parts, edges and grain."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 256, (height // 9 + 2, width // 9 + 2, 3), np.uint8)
    smooth = np.asarray(Image.fromarray(coarse).resize((width, height), Image.BICUBIC))
    grain = random.normal(0, 14, smooth.shape) * (smooth[..., :1] > 128)
    return np.clip(smooth + grain, 0, 255).astype(np.uint8)


def encode(pixels, kind="JPEG", **options):
    """Return a picture's file as Pillow writes it."""
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
