"""Resizes, crops and warps, against Pillow, torchvision and OpenCV."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from pixel_kit import assert_close, pictures, recipe_of, rendered, with_pillow, with_torch
from torchvision.transforms import ElasticTransform
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2

from feedline._core.errors import PipelineError
from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Like


def new_sizes(images, seed):
    sizes = np.random.default_rng(seed).integers(1, 120, (len(images), 2))
    sizes[0, 0], sizes[1, 1], sizes[2] = images[0].shape[0], images[1].shape[1], images[2].shape[:2]
    sizes[3], sizes[4] = np.multiply(images[3].shape[:2], 2), -(-np.array(images[4].shape[:2]) // 3)
    return sizes.tolist()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", [name for name in pixels.FILTERS if name != "nearest-exact"])
def test_resizing_gives_pillows_bytes(name, channels):
    images = pictures(channels, 40, channels)
    sizes, kind = new_sizes(images, 5), Image.Resampling[name.upper()]
    wanted = [
        with_pillow(lambda x, size=size: x.resize(size[::-1], kind), image)
        for image, size in zip(images, sizes, strict=True)
    ]
    assert_close(pixels.resize(recipe_of(images), sizes, name, Like.PILLOW), wanted)


@pytest.mark.parametrize(
    ("shape", "size"), [((700, 3), (20, 9)), ((3, 700), (9, 20)), ((400, 9), (30, 60))]
)
def test_resizing_long_images(shape, size):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    wanted = with_pillow(lambda x: x.resize(size[::-1], Image.Resampling.BICUBIC), image)
    assert_close(pixels.resize(recipe_of([image]), size, "bicubic", Like.PILLOW), [wanted])


def test_each_sample_has_its_own_filter_and_a_crop_hides_what_is_around_it():
    images, names = pictures(0, 4, least=30), ["nearest", "bicubic", "box", "lanczos"]
    wanted = [
        with_pillow(lambda x, n=n: x.crop((5, 3, 26, 20)).resize((40, 9), Image.Resampling[n]), i)
        for i, n in zip(images, map(str.upper, names), strict=True)
    ]
    filters = np.array([*map(pixels.FILTERS.index, names)])
    window = pixels.crop(recipe_of(images), (3, 5), (17, 21))
    assert_close(pixels.resize(window, (9, 40), filters, Like.PILLOW), wanted)


@pytest.mark.parametrize(
    ("name", "antialias"),
    [("nearest", True), ("nearest-exact", True), ("lanczos", True)]
    + [(name, antialias) for name in ("bilinear", "bicubic") for antialias in (True, False)],
)
@pytest.mark.parametrize(
    ("like", "dtype", "levels"),
    [(Like.TENSOR, np.uint8, 0), (Like.TENSOR, np.float32, 0.01), (Like.TENSOR_V1, np.uint8, 1)],
)
def test_resizing_tensors(name, antialias, like, dtype, levels):
    if (name, like) == ("lanczos", Like.TENSOR_V1):
        return
    images = [x if dtype == np.uint8 else x / dtype(255) for x in pictures(2, 20, least=2)]
    sizes, resize = new_sizes(images, 6), (v2 if like is Like.TENSOR else v1).resize
    wanted = [
        with_torch(lambda x, size=size: resize(x, size, Mode(name), antialias=antialias), image)
        for image, size in zip(images, sizes, strict=True)
    ]
    got = pixels.resize(recipe_of(images), sizes, name, like, antialias)
    assert_close(got, wanted, levels * ("nearest" not in name))


@pytest.mark.parametrize(
    ("name", "flag", "levels"),
    [
        ("nearest", cv2.INTER_NEAREST, 0),
        ("bilinear", cv2.INTER_LINEAR, 1),
        ("bicubic", cv2.INTER_CUBIC, 1),
    ],
)
def test_resizing_like_opencv(name, flag, levels):
    images = pictures(3, 20)
    sizes = new_sizes(images, 7)
    wanted = [
        cv2.resize(x, s[::-1], interpolation=flag) for x, s in zip(images, sizes, strict=True)
    ]
    assert_close(pixels.resize(recipe_of(images), sizes, name, Like.OPENCV), wanted, levels, 0.2)


@pytest.mark.parametrize("dtype", [np.int64, np.int16, bool])
def test_masks_of_any_type_and_any_number_of_objects(dtype):
    rng = np.random.default_rng(0)
    masks = [rng.integers(-(2**40), 2**40, (20, 31, n)).astype(dtype) for n in (1, 0, 7, 2)]
    rows, columns = np.arange(50) * 20 // 50, np.arange(8) * 31 // 8
    resized = pixels.resize(recipe_of(masks), (50, 8), "nearest", Like.TENSOR)
    assert_close(resized, [mask[rows][:, columns] for mask in masks])
    wanted = [np.pad(mask[:, :-2], [(0, 0), (2, 0), (0, 0)], constant_values=1) for mask in masks]
    shift = np.array([[1.0, 0, -2], [0, 1, 0]])
    assert_close(pixels.warp(recipe_of(masks), shift, (20, 31), "nearest", Like.TENSOR, 1), wanted)
    assert_close(pixels.crop(recipe_of(masks), (0, -2), (20, 31), 1), wanted)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_padding(mode):
    images = pictures(4, least=3, most=20)
    options = {"constant_values": 9} if mode == "constant" else {}
    wanted = [np.pad(x, [(4, 25), (7, 0), (0, 0)], mode, **options)[:, :-2] for x in images]
    shapes = [x.shape[:2] for x in wanted]
    assert_close(pixels.crop(recipe_of(images), (-4, -7), shapes, 9, mode), wanted)


def test_transposing():
    images = pictures(5)
    turned = pixels.resize(pixels.transpose(recipe_of(images)), (9, 11), "box", Like.PILLOW)
    wanted = [with_pillow(lambda x: x.resize((11, 9), 4), x.swapaxes(0, 1)) for x in images]
    assert_close(turned, wanted)


def affine_matrices(count, seed):
    rng = np.random.default_rng(seed)
    matrices = np.eye(2, 3) + rng.normal(0, 1, (count, 2, 3)) * [0.3, 0.3, 8]
    matrices[:5] = [
        np.eye(2, 3),
        [[1, 0, 3.5], [0, 1, -2]],
        [[2 / 3, 0, 1], [0, 1 / 1.1, 0]],
        [[1, 0.3, 0], [0, 1, 0]],
        [[0, -1, 30], [1, 0, 0.5]],
    ]
    return matrices


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("is_affine", [True, False])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_warping_like_pillow(name, is_affine, channels):
    images, rng = pictures(6, 30, channels), np.random.default_rng(1)
    matrices, fills = affine_matrices(30, 2), rng.integers(0, 256, (30, channels))
    if not is_affine:
        last = rng.normal(0, 0.003, (30, 1, 3)) * [1, 1, 0] + [0, 0, 1]
        matrices = np.concatenate([matrices, last], axis=1)
    method, kind = Image.Transform(0 if is_affine else 2), Image.Resampling[name.upper()]

    def warp(image, matrix, fill):
        data, colour = matrix.ravel()[:8].tolist(), tuple(fill.tolist())
        return with_pillow(lambda x: x.transform((70, 50), method, data, kind, 1, colour), image)

    got = pixels.warp(recipe_of(images), matrices, (50, 70), name, Like.PILLOW, fills)
    assert_close(got, list(map(warp, images, matrices, fills)), name != "nearest")


@pytest.mark.parametrize("fill", [None, 0, [9, 200, 60]])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("name", ["nearest", "bilinear"])
def test_warping_tensors(name, dtype, fill):
    rng, images = np.random.default_rng(3), pictures(7, 20, least=2)
    if dtype == np.float32:
        images, fill = [x / dtype(255) for x in images], fill and [value / 255 for value in fill]
    sizes, angles = np.array([x.shape[:2] for x in images]), rng.uniform(-180, 180, 20)
    angles[:4] = 0, 90, 45, 180
    cosine, sine = np.cos(np.radians(angles)), np.sin(np.radians(angles))
    linear, centres = (
        np.array([[cosine, sine], [-sine, cosine]]).transpose(2, 0, 1),
        sizes[:, ::-1] / 2,
    )
    shifts = centres - np.einsum("nij,nj->ni", linear, centres + np.array([2.5, -3]))
    levels = (1 if dtype == np.uint8 else 0.02) * (name != "nearest")
    wanted = [
        with_torch(lambda x, a=angle: v2.affine(x, a, [2.5, -3], 1, [0], Mode(name), fill), image)
        for image, angle in zip(images, angles.tolist(), strict=True)
    ]
    got = pixels.warp(
        recipe_of(images), np.dstack([linear, shifts]), sizes, name, Like.TENSOR, fill
    )
    assert_close(got, wanted, levels)

    square = np.eye(3) + rng.normal(0, 1, (20, 3, 3)) * [
        [0.2, 0.2, 5],
        [0.2, 0.2, 5],
        [1e-3, 1e-3, 0],
    ]
    wanted = [
        with_torch(lambda x, c=c: v2.perspective(x, None, None, Mode(name), fill, c[:8]), image)
        for image, c in zip(images, square.reshape(-1, 9).tolist(), strict=True)
    ]
    got = pixels.warp(recipe_of(images), square, sizes, name, Like.TENSOR, fill)
    assert_close(got, wanted, levels)


def test_impossible_requests_are_refused():
    image = recipe_of(pictures(0, 2, least=5))
    with pytest.raises(PipelineError, match=r"cannot resize to \[0, 4\]"):
        pixels.resize(image, (0, 4), "bilinear", Like.PILLOW)
    with pytest.raises(PipelineError, match="with this filter"):
        pixels.resize(image, (4, 4), "box", Like.OPENCV)
    with pytest.raises(PipelineError, match="has no pixels"):
        pixels.resize(pixels.crop(image, 0, (0, 3)), (4, 4), "box", Like.PILLOW)
    with pytest.raises(PipelineError, match="not finite"):
        pixels.warp(image, np.full((2, 3), np.nan), (4, 4), "nearest", Like.PILLOW)
    far = pixels.warp(image, np.eye(2, 3) * 1e30, (4, 4), "bicubic", Like.PILLOW, 7)
    assert (np.array(rendered(far)) == 7).all()


@pytest.mark.parametrize("fill", [None, 0.7])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_elastic_warps(name, fill):
    images = [image / np.float32(255) for image in pictures(8, 4, least=30)]
    source, keys = recipe_of(images), np.arange(4)
    fields = rendered(pixels.displacements(source.shapes[:, :2], (90, 40), (3, 2), keys))
    wanted = [
        with_torch(lambda x, f=f: v2.elastic(x, torch.tensor(f)[None], Mode(name), fill), image)
        for image, f in zip(images, fields, strict=True)
    ]
    assert_close(pixels.elastic(source, (90, 40), (3, 2), keys, name, fill), wanted, 0.05)


@pytest.mark.parametrize("sigma", [(3.0, 1.5), (0.0, 0.0)])
def test_elastic_fields_are_as_large_and_as_smooth_as_torchvisions(sigma):
    def statistics(fields):
        return [
            np.diff(fields, order, axis).std((0, 1, 2)) for order, axis in ((0, 1), (1, 1), (1, 2))
        ]

    torch.manual_seed(0)
    draw = ElasticTransform.get_params
    theirs = np.concatenate([draw([90.0, 40.0], list(sigma), [60, 80]) for _ in range(30)])
    ours = np.array(
        rendered(pixels.displacements(np.tile([60, 80], (30, 1)), (90, 40), sigma, np.arange(30)))
    )
    np.testing.assert_allclose(statistics(ours), statistics(theirs), rtol=0.06)
    assert abs(np.corrcoef(ours.reshape(-1, 2).T)[0, 1]) < 0.06


@pytest.mark.parametrize("mode", ["constant", "edge", "symmetric", "wrap", "reflect"])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_warping_like_opencv(name, mode):
    images, matrices = pictures(9, 12, least=70), affine_matrices(17, 5)[5:]
    border = ["constant", "edge", "symmetric", "wrap", "reflect"].index(mode)
    flags = ["nearest", "bilinear", "bicubic"].index(name) | cv2.WARP_INVERSE_MAP
    wanted = [
        cv2.warpAffine(image, matrix, (70, 50), None, flags, border, (9, 99, 199))
        for image, matrix in zip(images, matrices, strict=True)
    ]
    matrices[:, :, 2] += 0.5 - matrices[:, :, :2].sum(axis=2) / 2  # OpenCV counts from a centre
    got = pixels.warp(recipe_of(images), matrices, (50, 70), name, Like.OPENCV, (9, 99, 199), mode)
    assert_close(got, wanted, name != "nearest", strays=9)  # float32 settles a rare tie either way
