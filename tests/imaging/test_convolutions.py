"""Linear filters, against SciPy and OpenCV."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from support import assert_same, encode, photo, run

from feedline import fn, types

SCIPY_BORDERS = {
    "reflect_101": "mirror",
    "reflect_1001": "reflect",
    "wrap": "wrap",
    "clamp": "nearest",
    "constant": "constant",
}


def noise(*shapes, dtype=np.float32):
    random = np.random.default_rng(0)
    return [random.uniform(0, 100, shape).astype(dtype) for shape in shapes]


def assert_close(got, wanted, tolerance=2e-3):
    for one, other in zip(got, wanted, strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, atol=tolerance)


@pytest.mark.parametrize(
    ("layout", "shapes"),
    [
        ("HWC", [(40, 130, 3), (1, 2, 5), (3, 1200, 3), (0, 4, 3)]),
        ("FCHW", [(2, 3, 9, 11)]),
        ("CFDHW", [(2, 2, 5, 6, 7)]),
        ("DHWC", [(6, 7, 8, 2), (1, 3, 2, 1)]),
        ("WC", [(5000, 2), (3, 1)]),
    ],
)
def test_gaussian_blur(layout, shapes):
    axes = [axis for axis, name in enumerate(layout) if name not in "FC"]
    inputs = noise(*shapes, dtype=np.uint8)
    sigmas = [np.float32([0.5 + i, 2, 1.25][: len(axes)]) for i in range(len(shapes))]

    def graph(x, sigma):
        return fn.gaussian_blur(x, sigma=sigma), fn.gaussian_blur(x, sigma=sigma, dtype=types.FLOAT)

    wanted = [
        ndimage.gaussian_filter(
            1.0 * x, sigma, mode="mirror", radius=np.ceil(3 * sigma).astype(int), axes=axes
        )
        for x, sigma in zip(inputs, sigmas, strict=True)
    ]
    rounded, real = run(graph, inputs, sigmas, layout=layout)
    assert_close(real, wanted)
    assert_close(rounded, wanted, 0.502)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_wide_types_are_kept(dtype):
    (signal,) = noise(50, dtype=dtype)
    (got,) = run(lambda x: fn.gaussian_blur(x, window_size=9), [signal])
    assert got.dtype == dtype
    wanted = ndimage.gaussian_filter1d(1.0 * signal, 1.7, mode="mirror", radius=4)
    assert_close([got], [wanted], 0.502)


@pytest.mark.parametrize("size", [3, 7])
def test_laplacian(size):
    images = noise((20, 31, 3), (8, 9, 3))
    got = run(lambda x: fn.laplacian(x, window_size=size), images, layout="HWC")
    assert_close(got, [cv2.Laplacian(x, -1, ksize=size) for x in images], 0.1)


def test_an_unsmoothed_laplacian_of_a_volume():
    volumes = noise((5, 6, 7))
    got = run(lambda x: fn.laplacian(x, smoothing_size=1, normalized_kernel=True), volumes)
    assert_close(got, [ndimage.laplace(volumes[0], mode="mirror")])


@pytest.mark.parametrize("border", SCIPY_BORDERS)
@pytest.mark.parametrize("depth", [(), (3,)])
def test_filter(border, depth):
    inputs = noise((*depth, 12, 300), (*depth, 3, 2), (*depth, 9, 9))
    filters = [x / 500 for x in noise((*depth, 3, 3), (*depth, 5, 4), (*depth, 2, 7))]
    fills, anchor = np.float32([5, -7, 0]), [*[-1] * len(depth), 1, 0]

    def graph(*nodes):
        return fn.filter(*nodes, border=border, anchor=anchor)

    wanted = []
    for x, weights, fill in zip(inputs, filters, fills, strict=True):
        origin = [0] * len(depth) + [1 - weights.shape[-2] // 2, -(weights.shape[-1] // 2)]
        wanted.append(ndimage.correlate(x, weights, None, SCIPY_BORDERS[border], fill, origin))
    assert_close(run(graph, inputs, filters, fills), wanted)


def test_valid_mode():
    image, weights = noise((9, 12), (3, 5))
    got = run(lambda x, w: fn.filter(x, w, mode="valid"), [image], [weights])
    assert_close(got, [ndimage.correlate(image, weights)[1:-1, 2:-2]], 0.1)
    with pytest.raises(RuntimeError, match="sample 0 of the batch is smaller than its filter"):
        run(lambda x, w: fn.filter(x, w, mode="valid"), [weights], [image])


@pytest.mark.parametrize("border", SCIPY_BORDERS)
def test_windows_flow_through_filters(border):
    def graph(encoded, place):
        x = fn.gaussian_blur(fn.decoders.image(encoded), sigma=3 * place + 0.5)
        x = fn.filter(fn.flip(x), np.float32([[0.5, 0, 0, 0, 0.25]] * 2), border=border, anchor=0)
        x = fn.crop(x, crop=(3, 2), crop_pos_x=place, crop_pos_y=1 - place)
        return fn.crop_mirror_normalize(fn.hue(x, hue=30), mirror=1)

    inputs = [encode(photo(40, 50, i)) for i in range(4)], np.float32([0, 1, 0.5, 0.03])
    assert_same(run(graph, *inputs), run(graph, *inputs, optimize=False))


def test_bands_of_one_large_image_join_up():
    def graph(x):
        return fn.gaussian_blur(x, sigma=2.0)

    settings, images = {"layout": "HWC"}, [photo(700, 900)]
    assert_same(*(run(graph, images, num_threads=count, **settings) for count in (4, 1)))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.gaussian_blur(x), "other than 0"),
        (lambda x: fn.gaussian_blur(x, sigma=-1), "must be from 0 to"),
        (lambda x: fn.gaussian_blur(x, window_size=4), "must be odd"),
        (lambda x: fn.gaussian_blur(x, sigma=[1, 2, 3]), "takes 1 or 2 values"),
        (lambda x: fn.gaussian_blur(x, sigma=1, dtype=types.INT16), "must be FLOAT or"),
        (lambda x: fn.laplacian(x, window_size=25), "from 3 to 23"),
        (lambda x: fn.laplacian(x, scale=2, normalized_kernel=True), "not both"),
        (lambda x: fn.filter(x, np.ones(3, np.float32)), "2 spatial axes"),
        (lambda x: fn.filter(x, np.ones((3, 3), np.float32), anchor=3), "inside the window"),
        (lambda x: fn.filter(x, np.ones((3, 3), np.float32), border="inward"), "takes one of"),
    ],
)
def test_errors(graph, message):
    with pytest.raises(RuntimeError, match=message):
        run(graph, [photo(8, 8)], layout="HWC")


def test_axes_may_be_named_after_a_filter():
    def graph(x):
        return fn.brightness(fn.gaussian_blur(x, sigma=[1, 1, 0.01]), brightness=1.5)

    assert_same(run(graph, [photo(9, 11)]), run(graph, [photo(9, 11)], optimize=False))
