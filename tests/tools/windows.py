"""Checks a decoder on random windows of files."""

import imagecodecs
import numpy as np
import pytest
from support import assert_same, pipeline, samples

from feedline import fn, types
from feedline._codecs.images import libraries as images
from feedline._compiler import loader


def write_all(folder, contents):
    paths = [folder / f"{number}.jpg" for number in range(len(contents))]
    for path, data in zip(paths, contents, strict=True):
        path.write_bytes(data)
    return paths


def window_reader(paths, sizes, output_type=types.RGB, fed=False, **settings):
    """Return a pipeline of random windows of the files: pixels, start and end, in one batch."""
    random = np.random.default_rng(0)

    def corners():
        edges = [np.sort([random.choice(n + 1, 2, replace=False) for n in size]) for size in sizes]
        return np.int32(edges)[:, :, 0], np.int32(edges)[:, :, 1]

    def graph():
        start, end = fn.external_source(corners, num_outputs=2)
        if fed:
            encoded = fn.external_source(lambda: [np.fromfile(path, np.uint8) for path in paths])
        else:
            encoded, _ = fn.readers.file(files=paths)
        options = {"start": start, "end": end, "axes": [0, 1], "output_type": output_type}
        return fn.decoders.image_slice(encoded, **options), start, end

    return pipeline(graph, len(paths), prefetch_queue_depth=1, **settings)


def assert_windows(pipe, pictures):
    windows, starts, ends = map(samples, pipe.run())
    corners = zip(pictures, starts, ends, strict=True)
    assert_same(windows, [p[top:bottom, left:right] for p, (top, left), (bottom, right) in corners])


def libjpeg(data):
    pixels = imagecodecs.jpeg8_decode(data)
    if pixels.shape[2:] == (4,):
        return pytest.importorskip("simplejpeg").decode_jpeg(data)
    if pixels.dtype == np.uint16:
        pixels = np.floor(pixels * (255 / 4095) + 0.5).astype(np.uint8)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def check_windows(paths, epochs, **settings):
    """The first epoch has no seek indexes, and the others follow them."""
    pictures = [libjpeg(path.read_bytes()) for path in paths]
    pipe = window_reader(paths, [picture.shape[:2] for picture in pictures], **settings)
    for _ in range(epochs):
        assert_windows(pipe, pictures)
    return pipe


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Start with no seek indexes, whatever has run before. Return the folder that they go to."""
    loader.cache_folder()  # kernels stay where they are
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(root := tmp_path_factory.mktemp("cache")))
    return root / "data"


@pytest.fixture
def no_library(monkeypatch):
    """Fails a test whose files are not decoded by our own kernel."""

    def refuse(*_, **__):
        raise AssertionError("a library was asked to decode")

    monkeypatch.setattr(images, "decode", refuse)
