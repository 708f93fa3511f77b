"""The inputs of a case, which are made once and cost nothing at each iteration."""

import functools
from dataclasses import dataclass

import numpy as np
from support import photo

import feedline
from feedline._core.data.batch import Batch
from feedline._core.graph.schema import SCHEMAS, Role, operator
from feedline._frontends.graph.nodes import invoke


@dataclass(frozen=True)
class Size:
    name: str
    batch: int
    height: int
    width: int
    sound: int  # samples
    rows: int  # boxes; there are 100 times as many points


SIZES = Size("small", 128, 32, 32, 2_000, 4), Size("large", 8, 480, 640, 160_000, 100)


@operator("_held", Role.SOURCE)
def _held(*, batch: object):
    """Give the same batch each time. Unlike a constant, it does not let its readers be folded."""
    return lambda context: (batch,)


@functools.cache
def photos(size):
    return [photo(size.height, size.width, seed) for seed in range(size.batch)]


def sounds(size):
    random, time = np.random.default_rng(0), np.arange(size.sound)
    envelope = np.sin(np.pi * time / size.sound) ** 8
    tones = (np.sin(time * random.uniform(0.01, 0.3)) for _ in range(size.batch))
    return [np.float32(envelope * (tone / 2 + random.normal(0, 0.05, len(time)))) for tone in tones]


class Scene:
    """Makes the input nodes of one pipeline, in one library."""

    def __init__(self, dali, size, dtype, folder):
        self.dali, self.fn, self.types = dali, dali.fn, dali.types
        self.size, self.dtype, self.folder = size, dtype, folder
        self.height, self.width = size.height, size.width
        self.half = [size.height // 2, size.width // 2]
        self.random = np.random.default_rng(0)
        self.feeds = {}  # for `feed_input`, by node name

    def hold(self, samples, layout=""):
        samples = [np.array(sample, order="C") for sample in samples]
        if self.dali is feedline:
            batch = Batch.from_samples(samples, layout)
            return invoke(SCHEMAS["_held"], "held", [], {"batch": batch})
        name = f"input{len(self.feeds)}"
        ragged = len({sample.shape for sample in samples}) > 1
        self.feeds[name] = samples if ragged else np.stack(samples)
        return self.fn.external_source(name=name, layout=layout, no_copy=True, repeat_last=True)

    def same(self, value, dtype="float32", layout=""):
        return self.hold([np.array(value, dtype)] * self.size.batch, layout)

    def uniform(self, low, high, *shape, dtype="float32", layout=""):
        values = self.random.uniform(low, high, (self.size.batch, *shape))
        return self.hold(values.astype(dtype), layout)

    def image(self, change=lambda pixels: pixels, layout="HWC"):
        return self.hold([change(each).astype(self.dtype) for each in photos(self.size)], layout)

    def grey(self):
        return self.image(lambda pixels: pixels[..., :1])

    def ragged(self):
        cuts = self.random.integers(self.width // 2, self.width, self.size.batch).tolist()
        return self.image(lambda pixels: pixels[:, : cuts.pop()])

    def clip(self):
        return self.image(lambda pixels: pixels.reshape(8, -1, self.width, 3), "FHWC")

    def mask(self):
        """Return labels in blobs, on a background of zeros."""
        blocks = self.random.integers(-4, 4, (self.size.batch, 8, 8)).clip(0).astype(np.uint8)
        return self.hold(blocks.repeat(self.height // 8, 1).repeat(self.width // 8, 2), "HW")

    def sound(self):
        return self.hold(sounds(self.size))

    def spectrum(self, bins):
        return self.uniform(0, 4, bins, self.size.sound // 160, layout="ft")

    def boxes(self):
        low = self.random.uniform(0, 0.6, (self.size.batch, self.size.rows, 2))
        high = low + self.random.uniform(0.1, 0.39, low.shape)
        return self.hold(np.concatenate([low, high], 2, dtype=np.float32))

    def labels(self):
        return self.uniform(1, 80, self.size.rows, dtype="int32")

    def points(self):
        return self.uniform(0, 1, 100 * self.size.rows, 2)

    def matrix(self):
        return self.uniform(-1, 1, 2, 3)

    def data(self, make, *arguments):
        """Return what a function of `files` makes for this size."""
        return make(self.folder, self.size, *arguments)

    def encoded(self, make, *arguments):
        return self.hold([np.frombuffer(file, np.uint8) for file in self.data(make, *arguments)])
