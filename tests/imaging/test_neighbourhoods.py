"""Rank filters and demosaicing, against SciPy and OpenCV."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from support import assert_same, photo, run

from feedline import fn

PICTURES = [photo(30, 70), photo(4, 3, 1), photo(17, 22, 2)]
SIZES = [np.int32(size) for size in ([3, 3], [7, 5], [1, 9])]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_median_blur(dtype):
    images = [x.astype(dtype) for x in PICTURES]
    wanted = [
        ndimage.median_filter(x, (height, width, 1), mode="nearest")
        for x, (width, height) in zip(images, SIZES, strict=True)
    ]

    def graph(x, size):
        return fn.experimental.median_blur(x, window_size=size)

    assert_same(run(graph, images, SIZES), wanted)
    clips = [[np.stack([x, x[::-1]]).transpose(0, 3, 1, 2) for x in xs] for xs in (images, wanted)]
    assert_same(run(graph, clips[0], SIZES, layout="FCHW"), clips[1])


@pytest.mark.parametrize("name", ["dilate", "erode"])
@pytest.mark.parametrize("border", ["constant", "replicate", "reflect", "reflect_101"])
@pytest.mark.parametrize(
    ("size", "anchor", "iterations"), [((3, 2), (-1, -1), 1), ((4, 3), (0, 2), 2)]
)
def test_morphology(name, border, size, anchor, iterations):
    settings = {"anchor": anchor, "iterations": iterations}
    rule, mask = getattr(cv2, f"BORDER_{border.upper()}"), np.ones(size[::-1], np.uint8)

    def graph(x):
        return getattr(fn.experimental, name)(x, mask_size=size, border_mode=border, **settings)

    wanted = [getattr(cv2, name)(x, mask, borderType=rule, **settings) for x in PICTURES]
    assert_same(run(graph, PICTURES), wanted)


def test_morphology_wraps():
    got = run(lambda x: fn.experimental.dilate(x, mask_size=7, border_mode="wrap"), PICTURES)
    assert_same(got, [ndimage.maximum_filter(x, (7, 7, 1), mode="wrap") for x in PICTURES])


def demosaic(mosaic, algorithm):
    """Return the results for each place of the blue pixel."""
    places = [np.int32(place) for place in np.ndindex(2, 2)]

    def graph(x, place):
        return fn.debayer(x, blue_position=place, algorithm=algorithm)

    return run(graph, [mosaic] * 4, places)


@pytest.mark.parametrize(
    ("algorithm", "dtype", "code", "compared", "levels"),
    [
        ("bilinear_ocv", np.uint8, "RGB", np.s_[:], 0),
        ("bilinear_ocv", np.uint16, "RGB", np.s_[:], 0),
        ("edgeaware_ocv", np.uint8, "RGB_EA", np.s_[:], 1),
        ("gray_ocv", np.uint8, "GRAY", np.s_[:], 1),
        ("vng_ocv", np.uint8, "RGB_VNG", np.s_[2:-4, 2:-2], 1),
    ],
)
def test_debayer(algorithm, dtype, code, compared, levels):
    mosaic = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (20, 38), dtype)
    for got, pattern in zip(demosaic(mosaic, algorithm), ["BG", "GB", "GR", "RG"], strict=True):
        wanted = np.atleast_3d(cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{pattern}2{code}")))
        assert (got.shape, got.dtype) == (wanted.shape, dtype)
        np.testing.assert_allclose(1.0 * got[compared], wanted[compared], atol=levels, rtol=0)


def test_chroma_aware_green_follows_stripes():
    stripes = np.tile(np.uint8([10, 200, 90, 30, 250, 0, 140, 60, 220]), (7, 1))
    for mosaic in (stripes, stripes.T):
        for got in demosaic(mosaic, "default_npp"):
            np.testing.assert_array_equal(got[..., 1], mosaic)


def test_debayer_takes_a_pattern_for_each_frame():
    def graph(x, places):
        return fn.debayer(x, blue_position=fn.per_frame(places))

    mosaic = photo(6, 8)[..., 0]
    got = run(graph, [np.stack([mosaic] * 4)], [np.int32(list(np.ndindex(2, 2)))], layout="FHW")
    assert_same(got[0], demosaic(mosaic, "bilinear_ocv"))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.experimental.median_blur(x, window_size=[3, 4]), "must be odd"),
        (lambda x: fn.experimental.erode(x, mask_size=0), "must be positive"),
        (lambda x: fn.experimental.erode(x, anchor=[0, 3]), "inside the window"),
        (lambda x: fn.experimental.dilate(x, iterations=-1), "cannot be negative"),
        (lambda x: fn.debayer(x, blue_position=[0, 2]), "zeros and ones"),
        (lambda x: fn.debayer(x / 2, blue_position=[0, 1]), "uint8 or uint16"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(graph, [photo(8, 8)[..., 0]])
