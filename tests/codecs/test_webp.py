"""Still WebP images are decoded in a chain, and give Pillow's pixels."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import assert_same, encode, photo, run

from feedline import fn, types
from feedline._codecs.images import libraries
from feedline._codecs.images.webp import codec


def files():
    rgb, rgba = photo(61, 75), np.dstack([photo(50, 43, 1), photo(50, 43, 2)[..., 0] | 1])
    turned = Image.Exif()
    turned[0x112] = 6
    made = [encode(pixels, "WEBP", lossless=exact) for pixels in (rgb, rgba) for exact in (0, 1)]
    return [*made, encode(rgb, "WEBP", exif=turned), encode(rgb, "PNG")]


def by_pillow(file, mode=None):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    return np.asarray(image.convert(mode) if mode else image)


@pytest.mark.parametrize("space", ["RGB", "BGR", "ANY_DATA"])
def test_windows_are_made_with_no_python_for_each_file(space, monkeypatch):
    def graph(encoded):
        image = fn.decoders.image(encoded, output_type=getattr(types, space))
        return fn.flip(fn.slice(image, start=[3, 5], shape=[40, 30], axes=[0, 1]))

    monkeypatch.setattr(libraries, "decode", None)
    wanted = [by_pillow(file, None if space == "ANY_DATA" else "RGB") for file in files()]
    step = -1 if space == "BGR" else 1
    assert_same(run(graph, files()), [image[3:43, 34:4:-1, ::step] for image in wanted])


def test_the_library_takes_over_if_its_functions_are_hidden(monkeypatch):
    monkeypatch.setattr(codec, "_decoders", tuple)
    assert_same(run(fn.decoders.image, files()), [by_pillow(file, "RGB") for file in files()])


@pytest.mark.parametrize("number", range(4))
def test_a_file_that_is_cut_short_or_damaged_is_named(number):
    file = files()[number]
    half = len(file) // 4 * 2
    resized = file[:4] + (half - 8).to_bytes(4, "little") + file[8:half]
    for damaged in file[:half], file[:21], resized, file[:20] + bytes(len(file) - 20):
        with pytest.raises(RuntimeError, match="cannot decode sample 1"):
            run(fn.decoders.image, [file, damaged])
