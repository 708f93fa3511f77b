"""Whole training pipelines, with their pixels and sound placed on the GPU."""

import functools
import importlib
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile
from support import encode, photo, samples

import feedline
from feedline import fn

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
race, race_data = map(importlib.import_module, ("race_workloads", "race_data"))

COUNT = 6


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("race"), np.random.default_rng(0)
    pictures = [photo(150 + 20 * n, 260 - 20 * n, n) for n in range(COUNT)]
    for number, pixels in enumerate(pictures):
        (root / f"{number}.jpg").write_bytes(encode(pixels, subsampling=number % 3))
    soundfile.write(root / "a.flac", random.normal(0, 0.1, 20000) * np.hanning(20000) ** 6, 16000)
    with mock.patch.object(race_data, "write_video"):
        race_data.write_all(root, sorted(root.glob("*.jpg")), 4 * COUNT, [root / "a.flac"])
    return root


class Changed:
    """A module with other values for some of its names."""

    def __init__(self, module, **changes):
        self._module = module
        vars(self).update(changes, __name__=module.__name__)

    def __getattr__(self, name):
        return getattr(self._module, name)


def audio_on_gpu(*inputs, **options):
    sound, rate = fn.decoders.audio(*inputs, **options)
    return sound.gpu(), rate


MIXED = {
    name: functools.partial(getattr(fn.decoders, name), device="mixed")
    for name in ("image", "image_random_crop", "image_slice")
}
ON_GPU = Changed(
    feedline,
    fn=Changed(
        fn,
        decoders=Changed(fn.decoders, audio=audio_on_gpu, **MIXED),
        readers=Changed(fn.readers, numpy=functools.partial(fn.readers.numpy, device="gpu")),
    ),
)

LEVEL = 1.01 / 57  # of a byte, once it is normalized
RACED = "train recordio val cifar faces detection randaugment multicrop segmentation speech volumes"
GRAPHS = {name: race.WORKLOADS[name].graph for name in RACED.split()}
ALLOWED = {"speech": 0.01, "volumes": 1e-4}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_matches_the_cpu_and_downloads_no_pixels_or_sound(name, data, counts):
    runs = {"randaugment": 8, "volumes": 1}.get(name, 2)
    settings = {"batch_size": 1 if name == "volumes" else COUNT, "seed": 1}
    gpu, cpu = (
        feedline.pipeline_def(GRAPHS[name], enable_conditionals=True)(dali, data, **settings)
        for dali in (ON_GPU, feedline)
    )
    made = [gpu.run() for _ in range(runs)]
    # Verdicts on files, and statistics: the most are two for each of a sound's 64 bands.
    assert counts["device to host"] <= (runs + 2) * COUNT * (1100 if name == "speech" else 32)
    # Silence is sought where the sound is decoded, as the host needs the result.
    for line in gpu.explain().splitlines():
        assert "runs on the CPU" not in line or re.search("readers|constant|nonsilent", line), line
    assert counts["decode_chunks"] >= runs or name in ("speech", "volumes")
    for outputs in made:
        for ours, theirs in zip(outputs, cpu.run(), strict=True):
            for found, wanted in zip(samples(ours), samples(theirs), strict=True):
                assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
                gaps = np.abs(found.astype(float) - wanted)
                assert gaps.max(initial=0) <= ALLOWED.get(name, LEVEL), (
                    gaps.max(),
                    (gaps > LEVEL).mean(),
                )
