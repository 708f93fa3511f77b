"""Resizing and cropping on inputs that the recorded cases do not have."""

import numpy as np
import pytest
from PIL import Image
from support import assert_same, photo, run

from feedline import PipelineError, fn, types


@pytest.mark.parametrize(
    ("interp_type", "resample"),
    [
        (types.INTERP_LINEAR, Image.BILINEAR),
        (types.INTERP_CUBIC, Image.BICUBIC),
        (types.INTERP_LANCZOS3, Image.LANCZOS),
    ],
)
@pytest.mark.parametrize("size", [(37, 53), (301, 777), (1000, 40)])
def test_large_images_against_pillow(interp_type, resample, size):
    """Pillow treats the border otherwise, so the region stays away from it."""
    image = photo(700, 1300)[..., :1].astype(np.float32)
    region = {"roi_start": (100, 150), "roi_end": (600, 1150)}
    (got,) = run(lambda x: fn.resize(x, size=size, interp_type=interp_type, **region), [image])
    wanted = Image.fromarray(image[..., 0]).resize(size[::-1], resample, (150, 100, 1150, 600))
    np.testing.assert_allclose(got[..., 0], np.asarray(wanted), atol=0.01)


@pytest.mark.parametrize("channels", [1, 2, 4, 7, 300])
def test_channels_are_independent_in_either_layout(channels):
    image = np.random.default_rng(0).integers(0, 256, (19, 41, channels), np.uint8)

    def resize(x):
        return fn.resize(x, size=(33, 17))

    (interleaved,) = run(resize, [image], layout="HWC")
    (planar,) = run(resize, [image.transpose(2, 0, 1)], layout="CHW")
    alone = run(resize, list(image.transpose(2, 0, 1)), layout="HW")
    assert_same(list(planar), alone)
    assert_same(list(interleaved.transpose(2, 0, 1)), alone)


def test_every_float16_survives_the_kernel():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256, 1)
    (widened,) = run(lambda x: fn.cast(x, dtype=types.FLOAT), [values], layout="HWC")
    np.testing.assert_array_equal(widened, values.astype(np.float32))
    with np.errstate(all="ignore"):
        between = widened * np.float32(1.0005)
        wanted = between.astype(np.float16)
    (narrowed,) = run(lambda x: fn.cast(x, dtype=types.FLOAT16), [between], layout="HWC")
    np.testing.assert_array_equal(narrowed, wanted)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float64"])
def test_crop_and_flip_copy_any_type(dtype):
    clip = np.random.default_rng(0).integers(-(2**60), 2**60, (3, 9, 11, 2)).astype(dtype)
    window = {"crop": (4, 5), "crop_pos_x": 1.0, "crop_pos_y": 0.0}
    got = run(lambda x: fn.flip(fn.crop(x, **window), vertical=1), [clip], layout="FHWC")
    assert_same(got, [clip[:, 3::-1, :5:-1]])


@pytest.mark.parametrize("layout", ["WHC", "CWH", "HCW", "WCH"])
def test_any_output_layout(layout):
    image = photo(20, 35)
    got = run(
        lambda x: fn.crop_mirror_normalize(x, output_layout=layout, mirror=1, mean=2.0), [image]
    )
    assert_same(got, [np.einsum(f"HWC->{layout}", image[:, ::-1] - np.float32(2))])


@pytest.mark.parametrize("size", [np.nan, np.inf, 1e12])
def test_absurd_sizes_are_refused(size):
    with pytest.raises(PipelineError, match="must be finite"):
        run(lambda x: fn.resize(x, resize_x=size), [photo(4, 4)])


def test_an_empty_image_has_no_window():
    images = [photo(4, 4), np.zeros((0, 4, 3), np.uint8)]
    with pytest.raises(PipelineError, match="sample 1 of the batch has no pixels"):
        run(lambda x: fn.random_resized_crop(x, size=2), images)


@pytest.mark.parametrize(
    ("resize", "shapes"),
    [
        (lambda x: fn.resize(x, size=[20, 30]), [(0, 30, 3), (0, 0, 3)]),
        (lambda x: fn.resize(x, size=[20, 30], mode="not_larger"), [(0, 30, 3), (0, 0, 3)]),
        (lambda x: fn.resize(x, resize_y=10), [(0, 5, 3), (0, 0, 3)]),
        (lambda x: fn.tensor_resize(x, sizes=[3, 3, 2]), [(0, 3, 2), (0, 0, 2)]),
    ],
)
def test_an_empty_axis_stays_empty(resize, shapes):
    images = [photo(4, 5)[:0], photo(4, 5), photo(4, 5)[:0, :0]]
    one, whole, other = run(resize, images, layout="HWC")
    assert [one.shape, other.shape] == shapes
    np.testing.assert_array_equal(whole, run(resize, images[1:2], layout="HWC")[0])
