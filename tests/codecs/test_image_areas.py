"""A window of a TIFF or a JPEG 2000 file is decoded alone, to the pixels that the whole has."""

import io
import os

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from support import assert_same, encode, photo, pipeline, run, samples
from windows import no_library, write_all  # noqa: F401

from feedline import PipelineError, fn, types
from feedline._codecs.images import libraries
from feedline._codecs.images.header import Request

HEIGHT, WIDTH = 203, 310
PIXELS = photo(HEIGHT, WIDTH)
DEEP = np.uint16(PIXELS) * 251
TILES, STRIPS = {"tile": (32, 48)}, {"rowsperstrip": 16}


def tiff(pixels=PIXELS, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def with_gaps():
    tiles = (None if number % 3 else PIXELS[:32, :48] for number in range(49))
    return tiff(tiles, shape=PIXELS.shape, dtype=np.uint8, compression="zlib", **TILES)


PLANES = {"pixels": np.moveaxis(PIXELS, 2, 0), "photometric": "rgb", "planarconfig": "separate"}
PALETTE = np.random.default_rng(0).integers(0, 256, (3, 256)).astype(np.uint16) * 257
INKS = {"pixels": np.dstack([PIXELS, PIXELS[..., 0] // 3]), "photometric": "separated"}
TIFFS = {
    "one-plain-strip": tiff(),
    "plain-strips": tiff(**STRIPS),
    "plain-planes": tiff(**PLANES, **STRIPS),
    "plain-tiles": tiff(**TILES),
    "lzw-with-a-predictor": tiff(compression="lzw", predictor=True, **TILES),
    "deflated-strips": tiff(compression="zlib", **STRIPS),
    "tiled-planes": tiff(compression="zstd", **PLANES, **TILES),
    "big-endian": tiff(DEEP, byteorder=">", compression="zlib", predictor=True, **TILES),
    "big-endian-plain": tiff(DEEP, byteorder=">"),
    "bigtiff": tiff(bigtiff=True, compression="packbits", **TILES),
    "floats": tiff(np.float32(PIXELS) / 255, photometric="rgb", compression="zlib", **TILES),
    "jpeg-tiles": tiff(compression="jpeg", **TILES),
    "jpeg-with-tables": encode(PIXELS, "TIFF", compression="jpeg", strip_size=15000),
    "webp-tiles": tiff(compression="webp", **TILES),
    "palette": tiff(PIXELS[..., 0], colormap=PALETTE, **TILES),
    "white-is-zero": tiff(PIXELS[..., 0], photometric="miniswhite", **STRIPS),
    "one-bit": tiff(PIXELS[..., 0] > 128, **STRIPS),
    "fax": encode(
        Image.fromarray(PIXELS[..., 0] > 128), "TIFF", compression="group4", strip_size=600
    ),
    "inks": tiff(**INKS, **TILES),
    "tiles-left-out": with_gaps(),
    **{
        f"turned-{number}": tiff(compression=kind, extratags=[(274, "H", 1, number)], **TILES)
        for number, kind in ((3, "jpeg"), (6, "jpeg"), (7, "lzw"))
    },
}
JPEG_2000 = {
    "lossless": imagecodecs.jpeg2k_encode(PIXELS, codecformat="jp2"),
    "lossy": imagecodecs.jpeg2k_encode(PIXELS, 35, reversible=False, codecformat="jp2"),
    "bare": imagecodecs.jpeg2k_encode(PIXELS[..., 0], codecformat="j2k"),
    "12-bit": imagecodecs.jpeg2k_encode(DEEP >> 4, bitspersample=12, codecformat="jp2"),
    "signed": imagecodecs.jpeg2k_encode(np.int16(PIXELS) * 9 - 999, codecformat="j2k"),
    "tiles": encode(PIXELS, "JPEG2000", tile_size=(64, 96), irreversible=True),
}
not_windows = pytest.mark.skipif(os.name == "nt", reason="imagecodecs hides OpenJPEG there")
FILES = [
    *(pytest.param(data, id=name) for name, data in TIFFS.items()),
    *(pytest.param(data, id=name, marks=not_windows) for name, data in JPEG_2000.items()),
]


def windows_of(data, corners, size=(45, 70), **options):
    def graph():
        files = fn.external_source(lambda: [np.frombuffer(data, np.uint8)] * len(corners))
        start = fn.external_source(lambda: np.int32(corners))
        return fn.decoders.image_slice(files, start=start, shape=size, axes=[0, 1], **options)

    return samples(pipeline(graph, len(corners), prefetch_queue_depth=1).run()[0])


@pytest.mark.parametrize("data", FILES)
@pytest.mark.parametrize("options", [{}, {"dtype": types.FLOAT, "output_type": types.ANY_DATA}])
def test_a_window_has_the_wholes_pixels_without_it(data, options, request):
    (whole,) = run(lambda x: fn.decoders.image(x, **options), [data])
    bottom, right = whole.shape[0] - 45, whole.shape[1] - 70
    corners = [(0, 0), (bottom, right), (32, 48), (31, 47), (bottom, 3), (77, right)]
    request.getfixturevalue("no_library")
    wanted = [whole[y : y + 45, x : x + 70] for y, x in corners]
    assert_same(windows_of(data, corners, **options), wanted)


@pytest.mark.usefixtures("no_library")
def test_the_pixels_are_those_that_were_written_in_bands_too():
    pixels = photo(1400, 1500)
    data = np.frombuffer(tiff(pixels, compression="zlib", tile=(256, 256)), np.uint8)

    def graph():
        return fn.decoders.image_crop(fn.external_source([[data]], cycle=True), crop=(700, 800))

    assert_same(samples(pipeline(graph, 1, num_threads=4).run()[0]), [pixels[350:1050, 350:1150]])


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(tiff(compression="lzw", rowsperstrip=HEIGHT), id="one-compressed-strip"),
        pytest.param(imagecodecs.jpeg2k_encode(PIXELS, colorspace="SYCC", mct=False), id="sycc"),
    ],
)
def test_other_kinds_are_decoded_whole(data):
    (whole,) = run(fn.decoders.image, [data])
    assert_same(windows_of(data, [(9, 20)]), [whole[9:54, 20:90]])


def test_a_header_does_not_keep_the_files_memory():
    data = bytearray(TIFFS["plain-tiles"])
    header = libraries.peek_for_areas(memoryview(data), Request())
    data.clear()  # which raises while there is a view of it
    assert header[:2] == (HEIGHT, WIDTH)


def garbled_tile():
    data = TIFFS["lzw-with-a-predictor"]
    start = tifffile.TiffFile(io.BytesIO(data)).pages[0].dataoffsets[0]
    return data[:start] + b"\xff" * 200 + data[start + 200 :]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(TIFFS["plain-tiles"][:-9000], id="tiles-cut-short"),
        pytest.param(TIFFS["one-plain-strip"][:-9000], id="a-strip-cut-short"),
        pytest.param(garbled_tile(), id="a-garbled-tile"),
        pytest.param(JPEG_2000["lossless"][:-9000], id="jpeg-2000-cut-short"),
    ],
)
def test_damage_is_an_error_or_is_skipped(tmp_path, data):
    paths = write_all(tmp_path, [TIFFS["plain-tiles"], data])

    def graph():
        files = fn.readers.file(files=paths)[0]
        return fn.decoders.image_crop(files, crop=(40, 40), crop_pos_x=0, crop_pos_y=0)

    with pytest.raises(PipelineError, match=r"test_image_areas.py:\d+: cannot decode .*1\.jpg"):
        pipeline(graph, 2).run()
    assert_same(samples(pipeline(graph, 2, on_error="skip").run()[0]), [PIXELS[:40, :40]] * 2)
