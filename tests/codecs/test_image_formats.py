"""The formats that libraries decode, against the pixels that were encoded."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps
from support import assert_same, encode, photo, pipeline, public_data, run

from feedline import PipelineError, fn, types

RGB = photo(23, 37)
GREY = RGB[..., 1]
DEEP = (RGB.astype(np.uint16) * 256 + photo(23, 37, 1)).astype(np.uint16)
ALPHA = np.dstack([RGB, GREY[::-1]])


def decode(data, **options):
    """Return the pixels, having checked that the header alone tells their shape."""

    def graph(encoded):
        image_type = options.get("output_type", types.RGB)
        return fn.decoders.image(encoded, **options), fn.peek_image_shape(
            encoded, image_type=image_type
        )

    (pixels,), (shape,) = run(graph, [data])
    assert pixels.shape == tuple(shape)
    return pixels


def in_mode(mode):
    return Image.fromarray(RGB).convert(mode)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("PNG", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        *(("TIFF", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")),
        *(("BMP", mode) for mode in ("1", "L", "P", "RGB")),
        *(("PPM", mode) for mode in ("1", "L", "RGB")),
        *(("JPEG2000", mode) for mode in ("L", "RGB", "RGBA")),
        *(("WEBP", mode) for mode in ("RGB", "RGBA")),
        ("GIF", "P"),
        ("AVIF", "RGB"),
        ("QOI", "RGB"),
    ],
)
def test_what_pillow_writes(kind, mode):
    data = encode(in_mode(mode), kind)
    assert_same([decode(data)], [np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))])


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(imagecodecs.png_encode(DEEP), id="png"),
        pytest.param(imagecodecs.tiff_encode(DEEP, photometric="rgb"), id="tiff"),
        pytest.param(
            imagecodecs.tiff_encode(
                DEEP.transpose(2, 0, 1).copy(), photometric="rgb", planarconfig=2
            ),
            id="planar-tiff",
        ),
        pytest.param(imagecodecs.jpeg2k_encode(DEEP, reversible=True), id="jpeg2000"),
        pytest.param(imagecodecs.jpegxl_encode(DEEP, lossless=True), id="jpegxl"),
        pytest.param(b"P6 37 23 65535\n" + DEEP.astype(">u2").tobytes(), id="ppm"),
        pytest.param(
            b"P3\n# note\n37 23\n65535\n"
            + str(DEEP.ravel().tolist()).encode().translate(None, b"[],"),
            id="plain-ppm",
        ),
    ],
)
def test_sixteen_bits(data):
    assert_same([decode(data, dtype=types.UINT16)], [DEEP])
    assert_same([decode(data)], [np.floor(DEEP / 257 + 0.5).astype(np.uint8)])
    np.testing.assert_allclose(decode(data, dtype=types.FLOAT), DEEP / 65535, rtol=1e-6)


def test_any_data_keeps_alpha_and_grey():
    for pixels in (ALPHA, np.dstack([GREY, GREY[::-1]]), GREY[..., None]):
        assert_same(
            [decode(imagecodecs.png_encode(pixels.copy()), output_type=types.ANY_DATA)], [pixels]
        )


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("WEBP", {"lossless": True}),
        ("TIFF", {}),
        ("TIFF", {"compression": "jpeg"}),
        ("JPEG", {"progressive": True}),
    ],
)
def test_orientation(kind, options, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.open(io.BytesIO(encode(RGB, kind, **options))).convert("RGB")
    stored.info["exif"] = exif.tobytes()
    upright = np.asarray(
        ImageOps.exif_transpose(Image.open(io.BytesIO(encode(stored, "PNG", exif=exif))))
    )
    assert_same([decode(encode(RGB, kind, exif=exif, **options))], [upright])


def test_pngsuite():
    paths = sorted(public_data("formats/png").glob("*.png"))
    assert len(paths) > 150
    for path, got in zip(
        paths, run(fn.decoders.image, [p.read_bytes() for p in paths]), strict=True
    ):
        image = ImageOps.exif_transpose(Image.open(path))
        if image.mode == "I;16":
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        wanted = np.asarray(image.convert("RGBA"))[..., :3]
        # Pillow keeps the high byte of 16 bits, where we round.
        np.testing.assert_allclose(got, wanted, atol=path.stem.endswith("16"), err_msg=path.name)


def huge_png():
    data = bytearray(encode(RGB, "PNG"))
    struct.pack_into(">II", data, 16, 60000, 60000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return bytes(data)


def halved(kind, **options):
    data = encode(photo(90, 90), kind, **options)
    return pytest.param(data[: len(data) // 2], "damaged|known format", id=f"half-a-{kind}")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"<html>404</html>", "not an image", id="text"),
        pytest.param(b"P5 is a room", "no valid header", id="text-like-pnm"),
        pytest.param(huge_png(), "60000 x 60000", id="huge"),
        *map(halved, ["PNG", "TIFF", "BMP", "PPM", "JPEG2000", "WEBP", "GIF", "AVIF"]),
    ],
)
def test_bad_files_are_named(tmp_path, data, cause):
    (tmp_path / "bad.png").write_bytes(data)
    pipe = pipeline(lambda: fn.decoders.image(fn.readers.file(file_root=tmp_path)[0]))
    with pytest.raises(PipelineError, match=rf"cannot decode .*bad\.png: .*({cause})"):
        pipe.run()
