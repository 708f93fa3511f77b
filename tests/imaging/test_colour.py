"""Colour adjustments, and the per-pixel stage that carries them out."""

import numpy as np
import pytest
from support import assert_same, encode, photo, run

from feedline import fn, types

TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
PICTURES = [photo(21, 37), photo(3, 1100, 1), photo(150, 5, 2), photo(1, 1, 3)]


def twisted(image, hue=0.0, saturation=1.0):
    y, i, q = np.moveaxis(image @ TO_YIQ.T, -1, 0)
    chroma = (i + 1j * q) * saturation * np.exp(-1j * np.radians(hue))
    return np.stack([y, chroma.real, chroma.imag], -1) @ np.linalg.inv(TO_YIQ).T


@pytest.mark.parametrize(
    ("name", "arguments", "reference"),
    [
        ("hue", {"hue": 50}, lambda x: twisted(x, 50)),
        ("saturation", {"saturation": 1.5}, lambda x: twisted(x, 0, 1.5)),
        ("hsv", {"hue": -20, "saturation": 0.5, "value": 2}, lambda x: 2 * twisted(x, -20, 0.5)),
        (
            "color_twist",
            {"hue": 200, "saturation": 2, "contrast": 0.5, "brightness": 1.25},
            lambda x: 1.25 * (128 + 0.5 * (twisted(x, 200, 2) - 128)),
        ),
        ("brightness", {"brightness": 1.3}, lambda x: 1.3 * x),
        ("contrast", {"contrast": 1.5}, lambda x: 128 + 1.5 * (x - 128)),
        (
            "brightness_contrast",
            {"brightness": 2, "contrast": 0.25, "contrast_center": 0.5},
            lambda x: 2 * (0.5 + 0.25 * (x - 0.5)),
        ),
    ],
)
def test_values(name, arguments, reference):
    def graph(x):
        return [getattr(fn, name)(x, dtype=t, **arguments) for t in (types.FLOAT, types.UINT8)]

    for image, real, rounded in zip(PICTURES, *run(graph, PICTURES), strict=True):
        wanted = reference(image.astype(float))
        np.testing.assert_allclose(real, wanted, atol=1e-3)
        assert rounded.dtype == np.uint8
        np.testing.assert_allclose(rounded, wanted.clip(0, 255), atol=0.501)


@pytest.mark.parametrize(
    ("dtype", "middle", "shifted"),
    [("uint8", 128, 64), ("int16", 16384, 8192), ("int32", 2**30, 2**29), ("float32", 0.5, 0.25)],
)
def test_the_centre_and_the_shift_follow_the_type(dtype, middle, shifted):
    def graph(x):
        return fn.contrast(x, contrast=0), fn.brightness(x, brightness_shift=0.25)

    got = run(graph, [np.zeros((2, 2, 5), dtype)])
    for samples, value in zip(got, (middle, shifted), strict=True):
        assert_same(samples, [np.full((2, 2, 5), value, dtype)])


def test_arguments_for_each_frame():
    clips, angles = [np.stack([photo(6, 9, i) for i in range(3)])], [np.float32([0, 90, 200])]

    def graph(x, hue):
        return fn.hue(x, hue=fn.per_frame(hue), dtype=types.FLOAT)

    wanted = list(map(twisted, clips[0], angles[0]))
    np.testing.assert_allclose(run(graph, clips, angles, layout="FHWC")[0], wanted, atol=1e-3)


@pytest.mark.parametrize("layouts", ["HWC HWC", "HWC CHW", "CHW HWC", "CHW CHW"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_per_pixel_work_in_every_arrangement(layouts, channels):
    source, target = layouts.split()
    random, mean = np.random.default_rng(channels), [float(3 * c) for c in range(channels)]
    shapes = [(70, 3), (2, 3100), (9, 33), (0, 4), (5, 16)]
    images = [random.integers(0, 256, (*shape, channels), np.uint8) for shape in shapes]
    flags = [np.int32(flag) for flag in (1, 1, 0, 1, 0)]

    def arranged(image, layout):
        return np.ascontiguousarray(image.transpose(["HWC".index(name) for name in layout]))

    def graph(x, mirror):
        settings = {"mean": mean, "std": 2, "output_layout": target, "pad_output": True}
        return fn.crop_mirror_normalize(fn.brightness(x, brightness=2), mirror=mirror, **settings)

    wanted = []
    for image, flag in zip(images, flags, strict=True):
        values = (np.minimum(2.0 * image, 255) - mean)[:, :: 1 - 2 * flag] / 2
        values = np.pad(values, [(0, 0), (0, 0), (0, {3: 1, 5: 3}.get(channels, 0))])
        wanted.append(arranged(np.float32(values), target))
    assert_same(run(graph, [arranged(x, source) for x in images], flags, layout=source), wanted)


@pytest.mark.parametrize("resized", [False, True])
def test_planning_changes_nothing(resized):
    def graph(encoded):
        x, draw = fn.decoders.image(encoded), fn.random.uniform(range=(0.5, 1.5))
        x = fn.resize(x, size=(40, 50)) if resized else x
        x = fn.crop(x, crop=(45, 45), out_of_bounds_policy="pad", fill_values=[200, 30, 99])
        x = fn.hsv(fn.color_twist(x, hue=draw * 50, contrast=draw), value=draw, dtype=types.FLOAT)
        x = fn.brightness_contrast(x, contrast=draw, contrast_center=128)
        return fn.crop_mirror_normalize(x, mirror=fn.random.coin_flip(), pad_output=True)

    files = [encode(photo(30 + 9 * i, 70 - 9 * i, i)) for i in range(5)]
    assert_same(run(graph, files), run(graph, files, optimize=False))


def test_hue_needs_three_channels():
    with pytest.raises(RuntimeError, match=r"must be 3; sample 1 of the batch has 1"):
        run(fn.hsv, [photo(4, 4), photo(4, 4)[..., :1]])
