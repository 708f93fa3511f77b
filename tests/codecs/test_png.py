"""Our PNG decoder against the pixels that were encoded, and against libpng."""

import io
import subprocess
import sys
import zlib

import numpy as np
import pngs
import pytest
from PIL import Image, ImageOps
from support import KIT_DATA, assert_same, encode, photo, pipeline, public_data, run, samples
from windows import assert_windows, no_library, window_reader, write_all  # noqa: F401

from feedline import PipelineError, fn, types
from feedline._codecs.images import encoded, header, limits
from feedline._codecs.images import libraries as images

BY_LIBRARY = images.decode
SPACES = [types.RGB, types.BGR, types.GRAY, types.ANY_DATA]
SIZES = [(1, 1), (1, 70), (70, 1), (15, 15), (16, 16), (17, 33), (33, 5), (100, 129)]


def libpng(data, space=types.RGB):
    return BY_LIBRARY(data, header.Request(space))[0]


def check_windows(folder, contents, pictures, space=types.ANY_DATA, epochs=3, **settings):
    assert_same(run(lambda x: fn.decoders.image(x, output_type=space), contents), pictures)
    sizes = [picture.shape[:2] for picture in pictures]
    pipe = window_reader(write_all(folder, contents), sizes, space, **settings)
    for _ in range(epochs):
        assert_windows(pipe, pictures)


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_filter_and_size(tmp_path, channels):
    random, contents, pictures = np.random.default_rng(0), [], []
    for size in SIZES:
        for filters in (0, 1, 2, 3, 4, random.integers(5, size=100)):
            for levels in (256, 6):  # few levels make ties for Paeth's predictor
                pictures.append(random.integers(levels, size=(*size, channels), dtype=np.uint8))
                contents.append(pngs.png(pictures[-1], filters))
    check_windows(tmp_path, contents, pictures)


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize(
    "options",
    [
        *({"level": level} for level in (0, 1, 9)),
        *(
            {"strategy": s}
            for s in (zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY, zlib.Z_FILTERED)
        ),
        {"window": 9, "memory": 1},
        {"flush_every": 999, "chunk_size": 333},
        {"chunk_size": 1 << 30},
    ],
    ids=str,
)
def test_every_kind_of_stream(tmp_path, options):
    """The pictures are longer than the decoder's buffer, and repeat at every distance."""
    random = np.random.default_rng(0)
    runs = [np.resize(random.integers(256, size=n), 2 * n + 300) for n in (*range(1, 40), 32000)]
    repeats = np.resize(np.concatenate(runs), (400, 300, 3)).astype(np.uint8)
    skewed = np.uint8(random.geometric(0.3, (300, 500, 2)))  # which needs the longest codes
    pictures = [photo(350, 420), repeats, skewed, np.full((700, 900, 1), 255, np.uint8)]
    contents = [pngs.png(p, 0 if number else 4, **options) for number, p in enumerate(pictures)]
    check_windows(tmp_path, contents, pictures)


@pytest.mark.usefixtures("no_library")
def test_one_large_picture_split_between_threads(tmp_path):
    picture = photo(900, 1100)
    check_windows(tmp_path, [pngs.png(picture, level=1)], [picture], num_threads=5)


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_pngsuite(tmp_path, monkeypatch, space):
    contents = [path.read_bytes() for path in sorted(public_data("formats/png").glob("*.png"))]
    left = set()
    monkeypatch.setattr(images, "decode", lambda x, *a: left.add(x) or BY_LIBRARY(x, *a))
    check_windows(tmp_path, contents, [libpng(data, space) for data in contents], space)
    for data in left:
        depth, has_colour, is_interlaced = data[24], data[25] & 2, data[28]
        assert depth == 16 or is_interlaced or (has_colour and space is types.GRAY)


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_every_mode_among_other_formats(space):
    image = Image.fromarray(np.dstack([photo(30, 41), photo(30, 41, 1)[..., 0]]))
    contents = [encode(image.convert(mode), "PNG") for mode in ("1", "L", "LA", "RGB", "RGBA")]
    contents += [encode(image.quantize(colours), "PNG") for colours in (2, 4, 16, 256)]
    contents += [encode(image, "TIFF"), encode(image.convert("L"), "PNG", transparency=7)]
    jpeg = encode(image.convert("RGB"))

    def decode(files):
        return run(lambda x: fn.decoders.image(x, output_type=space), files)

    assert_same(decode([*contents, jpeg]), [libpng(c, space) for c in contents] + decode([jpeg]))


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_windows_of_turned_pictures(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode(photo(70, 101), "PNG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    check_windows(tmp_path, [data], [upright])
    assert tuple(run(fn.peek_image_shape, [data])[0]) == upright.shape


PICTURE = photo(64, 80)
ROWS = pngs.filtered(PICTURE, 4)
STREAM = zlib.compress(ROWS)
WHOLE = pngs.holding(STREAM, PICTURE.shape)


def holding(stream, **options):
    return pngs.holding(stream, PICTURE.shape, **options)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def top_of(files):
    return fn.decoders.image_crop(files, crop=(8, 8), crop_pos_y=0.0)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(WHOLE + b"a trailer", id="data-after-the-end"),
        pytest.param(holding(STREAM + b"more"), id="data-after-the-stream"),
        pytest.param(holding(zlib.compress(ROWS + bytes(500))), id="spare-rows"),
        pytest.param(holding(STREAM, chunk_size=1), id="chunks-of-a-byte"),
        pytest.param(flipped(holding(STREAM, extras=[(b"tEXt", b"a\0b")]), 41), id="damaged-text"),
    ],
)
def test_untidy_but_whole_files(data):
    assert_same(run(top_of, [data]), [PICTURE[:8, 36:44]])


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(WHOLE[:-300], id="cut-short"),
        pytest.param(flipped(WHOLE, len(WHOLE) - 300), id="a-changed-bit"),
        pytest.param(flipped(WHOLE, len(WHOLE) - 14), id="a-wrong-crc"),
        pytest.param(holding(flipped(STREAM, len(STREAM) - 1)), id="a-wrong-adler"),
        pytest.param(holding(STREAM[:-300]), id="half-a-stream"),
        pytest.param(holding(zlib.compress(ROWS[:-241])), id="a-row-missing"),
        pytest.param(holding(zlib.compress(flipped(ROWS, len(ROWS) - 241))), id="no-such-filter"),
        pytest.param(holding(STREAM, extras=[(b"WHAT", b"")]), id="an-unknown-critical-chunk"),
    ],
)
def test_damage_is_an_error_even_below_the_window(tmp_path, data):
    paths = write_all(tmp_path, [WHOLE, data])

    def graph():
        return top_of(fn.readers.file(files=paths)[0])

    with pytest.raises(PipelineError, match=r"cannot decode .*1\.jpg: it is damaged"):
        pipeline(graph).run()
    assert_same(samples(pipeline(graph, on_error="skip").run()[0]), [PICTURE[:8, 36:44]] * 2)


def test_the_limit_on_pixels(monkeypatch):
    monkeypatch.setattr(encoded, "_MOST_PIXELS", 64 * 80 - 1)
    monkeypatch.setattr(limits, "MAX_PIXELS", 64 * 80 - 1)
    with pytest.raises(PipelineError, match="80 x 64 pixels"):
        run(top_of, [WHOLE])


def test_jpegs_load_no_png_kernel():
    script = (
        "import sys; from feedline import fn, pipeline_def; from feedline._compiler import loader\n"
        "graph = lambda: fn.decoders.image(fn.readers.file(files=sys.argv[1:])[0])\n"
        "pipeline_def(graph)(batch_size=1, num_threads=1).run(); print(*loader._addresses)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, KIT_DATA / "progressive.jpg"])
    assert b"jpeg" in loaded and b"png" not in loaded
