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
from PIL import Image
from support import encode, photo, samples

import feedline
from feedline import fn, math
from feedline.types import BOOL, GRAY, INT64, INTERP_CUBIC, INTERP_NN, RGB, UINT8, Constant

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
race, race_data = map(importlib.import_module, ("race_workloads", "race_data"))

COUNT = 6


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("race"), np.random.default_rng(0)
    pictures = [photo(150 + 20 * n, 260 - 20 * n, n) for n in range(COUNT)]
    for folder in ("masks", "volumes"):
        (root / folder).mkdir()
    for number, pixels in enumerate(pictures):
        (root / f"{number}.jpg").write_bytes(encode(pixels, subsampling=number % 3))
        Image.fromarray(pixels[..., 0] // 32).save(root / f"masks/{number}.png")
        np.save(root / f"volumes/{number}_x.npy", random.normal(size=(2, 34, 36, 35)).astype("f4"))
        np.save(root / f"volumes/{number}_y.npy", random.integers(0, 4, (1, 34, 36, 35), np.uint8))
    soundfile.write(root / "a.flac", random.normal(0, 0.1, 20000) * np.hanning(20000) ** 6, 16000)
    with mock.patch.object(race_data, "write_video"):
        race_data.write_all(root, sorted(root.glob("*.jpg")), 4 * COUNT, [root / "a.flac"])
    return root


def multicrop(dali, data):
    jpeg, _ = fn.readers.file(file_root=str(data / "photos"), random_shuffle=True)
    whole = dali.fn.decoders.image(jpeg)

    def view(size, area):
        image = fn.random_resized_crop(whole, size=size, random_area=area, interp_type=INTERP_CUBIC)
        if fn.random.coin_flip(probability=0.8, dtype=BOOL):
            image = fn.color_twist(image, hue=fn.random.uniform(range=(-36, 36)), contrast=0.8)
        if fn.random.coin_flip(dtype=BOOL):
            grey = fn.color_space_conversion(image, image_type=RGB, output_type=GRAY)
            image = fn.cat(grey, grey, grey, axis=2)
        if fn.random.coin_flip(dtype=BOOL):
            image = fn.gaussian_blur(image, window_size=9, sigma=fn.random.uniform(range=(0.1, 2)))
        if fn.random.coin_flip(dtype=BOOL):
            dark = image < 128
            image = dark * image + (dark ^ True) * (Constant(255, UINT8) - image)
        return fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), **race.IMAGENET)

    return view((96, 96), (0.4, 1.0)), view((40, 40), (0.05, 0.4)), view((40, 40), (0.05, 0.4))


def segmentation(dali, data):
    photos = [str(data / f"{number}.jpg") for number in range(COUNT)]
    masks = [str(data / f"masks/{number}.png") for number in range(COUNT)]
    jpeg, png = (fn.readers.file(files=files)[0] for files in (photos, masks))
    side, flip = fn.random.uniform(range=(80, 320)), fn.random.coin_flip()
    places = {f"crop_pos_{axis}": fn.random.uniform(range=(0, 1)) for axis in "xy"}
    crop = {"crop": (160, 160), "out_of_bounds_policy": "pad", **places}
    image = fn.resize(dali.fn.decoders.image(jpeg), resize_shorter=side)
    mask = dali.fn.decoders.image(png, output_type=GRAY)
    mask = fn.resize(mask, resize_shorter=side, interp_type=INTERP_NN, antialias=False)
    mask = fn.cast(fn.flip(fn.crop(mask, fill_values=255, **crop), horizontal=flip), dtype=INT64)
    return fn.crop_mirror_normalize(image, mirror=flip, **crop, **race.IMAGENET), mask


def volumes(dali, data):
    image, label = (
        dali.fn.readers.numpy(file_root=str(data / "volumes"), file_filter=f"*_{part}.npy")
        for part in "xy"
    )
    side = fn.random.uniform(range=(22, 32))
    crop = {f"crop_pos_{axis}": fn.random.uniform(range=(0, 1)) for axis in "xyz"}
    crop |= {"crop_d": side, "crop_h": side, "crop_w": side}
    flips = {name: fn.random.coin_flip() for name in ("horizontal", "vertical", "depthwise")}
    image, label = (fn.crop(fn.reshape(x, layout="CDHW"), **crop) for x in (image, label))
    image = fn.flip(fn.resize(image, size=(32, 32, 32), interp_type=INTERP_CUBIC), **flips)
    label = fn.resize(label, size=(32, 32, 32), interp_type=INTERP_NN, antialias=False)
    image += fn.random.normal(image, stddev=0.1)
    image = fn.gaussian_blur(image, sigma=fn.random.uniform(range=(0.5, 1.5)))
    scaled = image * fn.random.uniform(range=(0.9, 1.1))
    return math.clamp(scaled, fn.reductions.min(image), fn.reductions.max(image)), fn.flip(
        label, **flips
    )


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
RACED = "train recordio val cifar faces detection randaugment speech"
GRAPHS = {name: race.WORKLOADS[name].graph for name in RACED.split()}
GRAPHS |= {graph.__name__: graph for graph in (multicrop, segmentation, volumes)}
ALLOWED = {"speech": 0.01, "volumes": 1e-4}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_matches_the_cpu_and_downloads_no_pixels_or_sound(name, data, counts):
    runs, settings = 8 if name == "randaugment" else 2, {"batch_size": COUNT, "seed": 1}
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
