"""Tables, histograms, colour spaces and JPEG distortion, against NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from support import assert_same, encode, photo, run

from feedline import fn, types

PICTURES = [photo(45, 61), photo(64, 96, 1) // 3, photo(9, 7, 2), np.full((8, 5, 3), 77, np.uint8)]
EMPTY = np.zeros((0, 5, 3), np.uint8)


def each_channel(function, image):
    return np.dstack([function(np.ascontiguousarray(plane)) for plane in image.transpose(2, 0, 1)])


def assert_within(levels, got, wanted):
    for one, other in zip(got, wanted, strict=True):
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        np.testing.assert_allclose(1.0 * one, other, atol=levels, rtol=0)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.uint64])
def test_lookup_table(dtype):
    def graph(x):
        table = {"keys": [3, 0, 3, 127], "values": [9, -4, 2.5, 300], "default_value": 7}
        return fn.lookup_table(x, **table), fn.lookup_table(x, dtype=types.UINT8, **table)

    inputs = [np.array([0, 3, 127, -1, 5, -125, 3]).astype(dtype), np.zeros(0, dtype)]
    real, rounded = run(graph, inputs)
    assert_same(real, [np.float32([-4, 2.5, 300, 7, 7, 7, 2.5]), np.float32([])])
    assert_same(rounded, [np.uint8([0, 3, 255, 7, 7, 7, 3]), np.uint8([])])


def test_lookup_table_of_scalars():
    got = run(lambda x: fn.lookup_table(x, keys=[65535], values=[2]), np.int64([65535, 65536]))
    assert_same(got, [np.array(2, np.float32), np.array(0, np.float32)])


def test_equalize():
    wanted = [each_channel(cv2.equalizeHist, image) for image in PICTURES]
    assert_same(run(fn.equalize, [*PICTURES, EMPTY]), [*wanted, EMPTY])
    clips = [np.stack([x, x[::-1]]).transpose(0, 3, 1, 2) for x in (PICTURES[0], wanted[0])]
    assert_same(run(fn.equalize, clips[:1], layout="FCHW"), clips[1:])


@pytest.mark.parametrize(("tiles", "limit"), [((4, 4), 2.0), ((3, 8), 40.0), ((1, 1), 0.0)])
def test_clahe(tiles, limit):
    settings = {"tiles_x": tiles[0], "tiles_y": tiles[1], "clip_limit": limit}
    reference = cv2.createCLAHE(limit, tiles).apply

    def in_lab(image):
        if image.shape[2] == 1:
            return each_channel(reference, image)
        lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
        lab[..., :1] = each_channel(reference, lab[..., :1])
        return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)

    images = [*PICTURES, PICTURES[0][..., :1]]
    got = run(lambda x: fn.clahe(x, luma_only=False, **settings), [*images, EMPTY])
    assert_within(1, got, [*(each_channel(reference, image) for image in images), EMPTY])
    assert_within(3, run(lambda x: fn.clahe(x, **settings), images), list(map(in_lab, images)))


def test_colour_spaces():
    def converted(source, target, images):
        spaces = {"image_type": getattr(types, source), "output_type": getattr(types, target)}
        return run(lambda x: fn.color_space_conversion(x, **spaces), images)

    greys = [cv2.cvtColor(x, cv2.COLOR_BGR2GRAY)[..., None] for x in PICTURES]
    assert_within(1, converted("BGR", "GRAY", [*PICTURES, EMPTY]), [*greys, EMPTY[..., :1]])
    assert_same(converted("GRAY", "RGB", greys), [x.repeat(3, axis=2) for x in greys])
    assert_same(converted("RGB", "BGR", PICTURES), [x[..., ::-1] for x in PICTURES])
    primaries = [np.uint8([[[0, 0, 0], [255, 255, 255], [255, 0, 0], [0, 0, 255]]])]
    coded = [np.uint8([[[16, 128, 128], [235, 128, 128], [81, 90, 240], [41, 240, 110]]])]
    assert_same(converted("RGB", "YCbCr", primaries), coded)
    assert_within(1, converted("YCbCr", "RGB", coded), primaries)


def test_jpeg_distortion():
    def reference(image, quality):
        _, file = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
        return cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)

    def graph(x, quality):
        return fn.jpeg_compression_distortion(x, quality=quality)

    got = run(graph, [*PICTURES, EMPTY], np.int32([-5, 30, 500, 80, 50]))
    assert_same(got, [*map(reference, PICTURES, [1, 30, 100, 80]), EMPTY])
    clip = [photo(20, 20, seed) for seed in range(2)]
    assert_same(run(graph, [np.stack(clip)], np.int32([9]))[0], [reference(x, 9) for x in clip])
    random = np.random.default_rng(0)
    shapes = [(height, width, 3) for height in (1, 2, 8, 15, 34) for width in (1, 4, 5, 16, 24, 67)]
    extremes = [random.integers(0, 2, shape, np.uint8) * 255 for shape in shapes]
    qualities = np.int32(np.linspace(1, 100, len(shapes)))
    assert_same(run(graph, extremes, qualities), list(map(reference, extremes, qualities.tolist())))


STEPS = {
    "table": lambda x: fn.lookup_table(x, keys=range(99), values=range(200, 101, -1)),
    "equalize": fn.equalize,
    "jpeg": fn.jpeg_compression_distortion,
    "clahe": lambda x: fn.clahe(x, tiles_x=2, tiles_y=3, clip_limit=2),
    "swap": lambda x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.BGR),
    "grey": lambda x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY),
    "grey and back": lambda x: fn.color_space_conversion(
        fn.brightness(STEPS["grey"](x), brightness_shift=0.1),
        image_type=types.GRAY,
        output_type=types.YCbCr,
    ),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("crop", [(1, 1), (33, 20)])
def test_planning_changes_nothing(step, crop):
    def graph(encoded):
        padding = {"out_of_bounds_policy": "pad", "fill_values": 50}
        x = fn.crop(fn.decoders.image(encoded), crop=(30, 40), **padding)
        x = fn.flip(STEPS[step](fn.contrast(x, contrast=0.7)))
        return fn.crop(x, crop=crop, crop_pos_x=0.2, **padding)

    files = [encode(image) for image in PICTURES]
    assert_same(run(graph, files), run(graph, files, optimize=False))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.lookup_table(x, keys=[1], values=[1, 2]), "1 `keys` for 2 `values`"),
        (lambda x: fn.lookup_table(x, keys=[65536], values=[1]), "from 0 to 65535"),
        (lambda x: fn.lookup_table(x / 2), "takes integers"),
        (lambda x: fn.equalize(x / 2), "takes uint8"),
        (lambda x: fn.clahe(x, tiles_x=0, tiles_y=1, clip_limit=1), "must be from 1 to"),
        (lambda x: fn.jpeg_compression_distortion(STEPS["grey"](x)), "channels must be 3"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(graph, PICTURES)
