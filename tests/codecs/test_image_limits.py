"""Files that claim more pixels than they have, or than the limit allows."""

import io
import os
import re
import struct
import subprocess
import sys
import tracemalloc
import zlib

import imagecodecs
import pytest
import tifffile
from PIL import Image
from support import assert_same, encode, photo, pipeline, run, samples
from windows import write_all

from feedline import PipelineError, fn, types

RGB, SIDE = photo(64, 80), 30_000  # within the limit on pixels, and 2.7 GB


def claiming(data, mark, offset, form, *values):
    data = bytearray(data)
    struct.pack_into(form, data, data.index(mark) + offset, *(values or (SIDE, SIDE)))
    return bytes(data)


def png(pixels, **options):
    data = claiming(encode(pixels, "PNG", **options), b"IHDR", 4, ">II")
    return claiming(data, b"IHDR", 17, ">I", zlib.crc32(data[12:29]))


def tiff(changes=None, **options):
    tifffile.imwrite(file := io.BytesIO(), RGB, metadata=None, **options)
    file.seek(0)
    with tifffile.TiffFile(file) as opened:
        sizes = dict.fromkeys(["ImageWidth", "ImageLength", "RowsPerStrip"], SIDE)
        for name, value in (sizes if changes is None else changes).items():
            opened.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def jpegxl():
    """The size is a square's: not in eighths, 30 bits of height, and proportions of 1 to 1."""
    size = (3 << 1 | SIDE - 1 << 3 | 1 << 33 | 1 << 36).to_bytes(5, "little")
    return b"\xff\x0a" + size + imagecodecs.jpegxl_encode(RGB, usecontainer=False)[5:]


def webp():
    frames = {"save_all": True, "append_images": [Image.fromarray(255 - RGB)]}
    return claiming(
        encode(RGB, "WEBP", **frames), b"VP8X", 12, "6s", SIDE.to_bytes(3, "little") * 2
    )


def heic():
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(file := io.BytesIO())
    return claiming(file.getvalue(), b"ispe", 8, ">II")


CMYK = Image.fromarray(RGB).convert("CMYK")
CLAIMS = {
    "jpeg": lambda: claiming(encode(RGB), b"\xff\xc0", 5, ">HH"),
    "progressive": lambda: claiming(encode(RGB, progressive=True), b"\xff\xc2", 5, ">HH"),
    "cmyk": lambda: claiming(encode(CMYK), b"\xff\xc0", 5, ">HH"),
    "arithmetic": lambda: CLAIMS["jpeg"]().replace(b"\xff\xc0", b"\xff\xc9"),
    "png": lambda: png(RGB),
    "1-bit-png": lambda: png(RGB[..., 0] > 99),
    "gif": lambda: claiming(encode(RGB, "GIF"), b"GIF", 6, "<HH"),
    "bmp": lambda: claiming(encode(RGB, "BMP"), b"BM", 18, "<II"),
    "qoi": lambda: claiming(encode(RGB, "QOI"), b"qoif", 4, ">II"),
    "sgi": lambda: claiming(encode(RGB, "SGI"), b"\1\xda", 6, ">HH"),
    "dds": lambda: claiming(encode(RGB, "DDS"), b"DDS", 12, "<II"),
    "ppm": lambda: b"P6 30000 30000 255\n" + RGB.tobytes(),
    "tiff": tiff,
    "deflated-tiff": lambda: tiff(compression="zlib"),
    "jpeg-tiff": lambda: tiff(compression="jpeg"),
    "tiff-tiles": lambda: tiff({"TileWidth": SIDE, "TileLength": SIDE}, tile=(64, 80)),
    "tiff-strip": lambda: claiming(tiff({}, compression="jpeg2000"), b"\xff\x51", 6, ">II"),
    "jpeg2000": lambda: claiming(encode(RGB, "JPEG2000", no_jp2=True), b"\xff\x51", 6, ">II"),
    "jpegxl": jpegxl,
    "webp": webp,
    "avif": lambda: claiming(encode(RGB, "AVIF"), b"ispe", 8, ">II", 16_000, 16_000),
    "heic": heic,
}


@pytest.mark.parametrize("kind", CLAIMS)
def test_a_small_file_that_claims_gigabytes(tmp_path, kind):
    paths = write_all(tmp_path, [encode(RGB, "PNG"), CLAIMS[kind]()])

    def graph():
        return fn.decoders.image(fn.readers.file(files=paths)[0])

    assert_same(samples(pipeline(graph, on_error="skip").run()[0]), [RGB] * 2)
    tracemalloc.start()
    try:
        with pytest.raises(PipelineError, match=r"1\.jpg: it claims \d+ x \d+ pixels"):
            pipeline(graph).run()
        assert tracemalloc.get_traced_memory()[1] < 30 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("GIF", {}),
        ("TIFF", {"compression": "group4"}),
        ("JPEG", {"progressive": True}),
    ],
)
def test_a_large_blank_image_is_not_taken_for_a_false_claim(kind, options):
    image = Image.new("1" if kind in ("PNG", "TIFF") else "L", (10_000, 9_500), 255)
    data = encode(image, kind, **options)  # with more pixels than Pillow's own limit
    (corner,) = run(
        lambda x: fn.decoders.image_crop(x, crop=(2, 2), output_type=types.GRAY), [data]
    )
    assert (corner == 255).all()


@pytest.mark.parametrize(
    ("limit", "outcome"),
    [
        ("1e9", "decoded"),
        ("5_119", r"claims 80 x 64 pixels, and the limit is 5119"),
        ("lots", r"FEEDLINE_MAX_IMAGE_PIXELS takes a number .* got 'lots'"),
        ("-1", r"FEEDLINE_MAX_IMAGE_PIXELS takes a number"),
    ],
)
def test_setting_the_limit(tmp_path, limit, outcome):
    script = (
        "import sys; from feedline import fn, pipeline_def\n"
        "graph = lambda: fn.decoders.image(fn.readers.file(files=sys.argv[1:])[0])\n"
        "pipeline_def(graph)(batch_size=1, num_threads=1).run(); print('decoded')"
    )
    command = [sys.executable, "-c", script, *write_all(tmp_path, [encode(RGB)])]
    environment = os.environ | {"FEEDLINE_MAX_IMAGE_PIXELS": limit}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert re.search(outcome, (result.stdout + result.stderr).splitlines()[-1])
