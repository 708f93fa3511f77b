"""The formats that libraries decode, against the pixels that were encoded."""

import io
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from support import assert_same, encode, photo, pipeline, public_data, run

from feedline import PipelineError, fn, types
from feedline._codecs.images.registry import image_extensions

RGB = photo(23, 37)
GREY = RGB[..., 1]
DEEP = (RGB.astype(np.uint16) * 256 + photo(23, 37, 1)).astype(np.uint16)
ALPHA = np.dstack([RGB, GREY[::-1]])


def decode(data, **options):
    """Return the pixels, having checked that the header alone tells their shape."""

    def graph(encoded):
        peeking = {name: options[name] for name in options.keys() - {"output_type", "dtype"}}
        peeking["image_type"] = options.get("output_type", types.RGB)
        return fn.decoders.image(encoded, **options), fn.peek_image_shape(encoded, **peeking)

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
        ("AVIF", {}),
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


def tiff(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": name} for name in ("lzw", "zlib", "lzma", "zstd", "packbits", "lerc")),
        *({"compression": name, "tile": (16, 16)} for name in ("jpeg2000", "png", "zlib")),
        {"compression": "jpeg2000"},
        {"compression": "jpegxl", "compressionargs": {"lossless": True}},
        {"compression": "lzw", "predictor": True, "byteorder": ">", "rowsperstrip": 5},
        {"bigtiff": True, "byteorder": ">"},
    ],
    ids=str,
)
@pytest.mark.parametrize("pixels", [RGB, DEEP, DEEP[..., :1]], ids=["rgb", "deep", "grey"])
def test_the_ways_to_store_a_tiff(pixels, options):
    dtype = types.UINT8 if pixels is RGB else types.UINT16
    data = tiff(pixels.squeeze(), **options)
    assert_same([decode(data, output_type=types.ANY_DATA, dtype=dtype)], [pixels])


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("meaning", ["minisblack", "miniswhite"])
def test_a_grey_tiffs_extra_samples_are_not_colours(planes, count, meaning):
    bands = np.dstack([RGB, 255 - RGB])[..., :count]
    stored = bands if planes == "contig" else np.moveaxis(bands, -1, 0)
    data = tiff(stored, photometric=meaning, planarconfig=planes)
    grey = bands[..., :1] if meaning == "minisblack" else 255 - bands[..., :1]
    assert_same([decode(data), decode(data, output_type=types.GRAY)], [grey.repeat(3, 2), grey])
    assert_same([decode(data, output_type=types.ANY_DATA)], [np.dstack([grey, bands[..., 1:]])])


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"compression": "jpeg2000"}])
def test_a_tiff_of_sixteen_bit_inks(options):
    inks = np.dstack([DEEP, DEEP[::-1, :, 0] // 2])
    wanted = (1 - inks[..., :3] / 65535) * (1 - inks[..., 3:] / 65535) * 65535
    got = decode(tiff(inks, photometric="separated", **options), dtype=types.UINT16)
    np.testing.assert_allclose(got, wanted, atol=0.51)


def test_a_tiff_of_ycbcr_that_libtiff_cannot_unpack():
    stored = np.asarray(in_mode("YCbCr"))
    data = tiff(stored, photometric="ycbcr", subsampling=(1, 1), compression="jpeg2000")
    np.testing.assert_allclose(decode(data), RGB, atol=3)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_avif_keeps_its_depth(bits, channels):
    stored = np.dstack([DEEP, DEEP])[..., :channels] >> 16 - bits
    data = imagecodecs.avif_encode(stored.squeeze(), level=100, bitspersample=bits, speed=10)
    got = decode(data, dtype=types.FLOAT, output_type=types.ANY_DATA)[..., :channels]
    np.testing.assert_allclose(got * (2**bits - 1), stored, atol=0.01)


def heic(pixels, mode="RGB", **options):
    pillow_heif, file = pytest.importorskip("pillow_heif"), io.BytesIO()
    options |= {"quality": -1, "chroma": 444, "matrix_coefficients": 0 if "RGB" in mode else 6}
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), file, **options)
    return file.getvalue()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_heic_is_turned_once(orientation):
    """The library writes the orientation as properties and in the EXIF data, as phones do."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(encode(RGB, "PNG", exif=exif))))
    data = heic(RGB, exif=exif.tobytes())
    assert_same([decode(data), decode(data, adjust_orientation=False)], [np.asarray(upright), RGB])


def test_heic_keeps_its_depth_and_channels():
    for mode, pixels in (("RGBA", ALPHA), ("L", GREY[..., None])):
        assert_same([decode(heic(pixels, mode), output_type=types.ANY_DATA)], [pixels])
    for mode, pixels in (("RGB;16", DEEP), ("I;16", DEEP[..., :1].copy())):
        got = decode(heic(pixels, mode), dtype=types.FLOAT, output_type=types.ANY_DATA)
        np.testing.assert_allclose(got * 1023, pixels >> 6, atol=0.01)


def test_a_missing_extra_is_not_skipped_as_damage(tmp_path, monkeypatch):
    (tmp_path / "a.heic").write_bytes(heic(RGB))
    (tmp_path / "b.jpg").write_bytes(encode(RGB))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    files = sorted(tmp_path.iterdir())
    pipe = pipeline(lambda: fn.decoders.image(fn.readers.file(files=files)[0]), on_error="skip")
    with pytest.raises(PipelineError, match=r"a\.heic.*\[heic\] extra"):
        pipe.run()


def test_each_extension_has_one_codec():
    assert {"jpg", "jfif", "gif", "avif", "heic", "jxl", "webp"} <= set(image_extensions())
    assert len(set(image_extensions())) == len(image_extensions())


@pytest.mark.parametrize(
    ("kind", "colours", "options"),
    [
        *(("PNG", 1 << bits, {"bits": bits}) for bits in (1, 2, 4, 8)),
        ("PNG", 21, {"transparency": 0}),
        *((kind, 256, {"optimize": False}) for kind in ("GIF", "BMP", "TIFF", "PCX")),
        ("BMP", 2, {}),
        ("TIFF", 21, {"compression": "tiff_lzw"}),
    ],
)
@pytest.mark.parametrize("is_grey", [False, True])
def test_a_palettes_indices(kind, colours, options, is_grey):
    indices = (GREY % np.uint16(colours)).astype(np.uint8)
    image = Image.fromarray(indices)
    greys = np.arange(colours).repeat(3) * (255 if colours == 2 else 1)
    image.putpalette((greys if is_grey else RGB.ravel()[: 3 * colours]).tolist())
    data, wanted = encode(image, kind, **options), indices[..., None]
    for space in (types.RGB, types.BGR, types.GRAY, types.YCbCr, types.ANY_DATA):
        assert_same([decode(data, expand_palette=False, output_type=space)], [wanted])
    assert_same([decode(data, expand_palette=False, dtype=types.INT32)], [np.int32(wanted)])


@pytest.mark.parametrize(("depth", "greys"), [(4, range(16)), (4, [0, 255]), (8, [0, 255])])
def test_a_bmp_whose_palette_is_of_greys_in_order(depth, greys):
    indices = GREY[:2, :8, None] % len(greys)
    rows = indices[::-1] if depth == 8 else indices[::-1, ::2] << 4 | indices[::-1, 1::2]
    palette = b"".join(bytes([grey] * 3 + [0]) for grey in greys)
    fields = 54 + len(palette), 40, 8, 2, 1, depth, len(greys)
    data = struct.pack("<2s8xIIiiHH16xI4x", b"BM", *fields) + palette + rows.tobytes()
    assert_same([decode(data, expand_palette=False)], [indices])
    assert_same([decode(data, output_type=types.GRAY)], [np.uint8(greys)[indices]])


def test_indices_from_every_decoder_and_every_png():
    paths = sorted(public_data("formats/png").glob("bas?3p*.png"))  # some are interlaced
    files = [*(path.read_bytes() for path in paths), encode(RGB, "PNG")]
    wanted = [*(np.asarray(Image.open(path))[..., None] for path in paths), RGB]

    def graph(x):
        return (
            fn.decoders.image_crop(
                x, crop=(5, 9), crop_pos_x=1, crop_pos_y=0, expand_palette=False
            ),
            fn.decoders.image_slice(x, start=[3, 2], end=[20, 9], expand_palette=False),
            fn.decoders.image_random_crop(x, seed=1, expand_palette=False),
            fn.decoders.image_random_crop(x, seed=1, expand_palette=False, dtype=types.FLOAT),
        )

    crops, slices, by_kernel, by_library = run(graph, files)
    assert_same(crops, [pixels[:5, -9:] for pixels in wanted])
    assert_same(slices, [pixels[2:9, 3:20] for pixels in wanted])
    assert_same(by_kernel[:-1], list(map(np.uint8, by_library[:-1])))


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
