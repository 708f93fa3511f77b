"""Decoding gives what Pillow gives, and refuses what it refuses."""

import io

import numpy as np
import pytest
from PIL import Image
from pixel_kit import assert_close, context, rendered
from support import photo

from feedline._core.data.batch import Batch
from feedline._core.errors import SampleError
from feedline._frontends.torch import pixels

PHOTO = Image.fromarray(photo(40, 60))


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def decode(files, mode="RGB"):
    batch = Batch.from_samples([np.frombuffer(file, np.uint8) for file in files])
    return pixels.decode(batch, context(), mode)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_every_kind_of_file(mode):
    turned, faded = Image.Exif(), PHOTO.convert("RGBA")
    turned[0x0112] = 6
    faded.putalpha(PHOTO.getchannel(0))
    deep = Image.fromarray(np.asarray(PHOTO)[..., 0].astype(np.uint16) * 3)
    files = [
        *(saved(PHOTO.convert(kind), "JPEG") for kind in ("RGB", "L", "CMYK")),
        *(saved(PHOTO.convert(kind), "PNG") for kind in ("RGB", "L", "P", "1", "LA")),
        *(saved(PHOTO, format, exif=turned) for format in ("JPEG", "PNG", "WEBP")),
        *(saved(PHOTO, format) for format in ("GIF", "BMP", "TIFF", "PPM", "TGA")),
        *(saved(image, "PNG") for image in (faded, deep)),
        saved(PHOTO, "JPEG", progressive=True, subsampling=1),
        saved(PHOTO, "JPEG", keep_rgb=True),
        saved(PHOTO, "JPEG")[:-2] + b"\0\0\0\xff\xd9",
    ]
    wanted = [np.atleast_3d(Image.open(io.BytesIO(file)).convert(mode)) for file in files]
    assert_close(decode(files, mode), wanted)


@pytest.mark.parametrize("end", [0, 30, -200, -2])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_file_that_is_cut_short_is_refused_if_pillow_refuses_it(format, end):
    files = [saved(PHOTO, "JPEG"), saved(PHOTO, format)[:end]]
    try:
        wanted = [np.asarray(Image.open(io.BytesIO(file)).convert("RGB")) for file in files]
    except OSError:
        with pytest.raises(SampleError, match="Pillow cannot read it"):
            rendered(pixels.crop(decode(files), 0, 8))
    else:
        assert_close(decode(files), wanted)


def test_pillows_limit_on_pixels_holds(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(SampleError, match="decompression bomb"):
        decode([saved(PHOTO, "JPEG")])
