"""The window decoder against libjpeg-turbo, bit for bit."""

import functools
import io
import struct
import sys

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps
from support import assert_same, encode, photo, pipeline, public_data, run
from windows import (  # noqa: F401
    assert_windows,
    check_windows,
    libjpeg,
    no_library,
    own_cache,
    window_reader,
    write_all,
)

from feedline import PipelineError, fn, types

SIZES = [(1, 5), (8, 8), (16, 16), (17, 33), (31, 47), (64, 5), (7, 200), (150, 161), (300, 401)]


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("sampling", ["444", "422", "440", "420", "grey"])
def test_every_sampling_and_size(tmp_path, sampling):
    contents = []
    for seed, size in enumerate(SIZES * 3):
        pixels, level = photo(*size, seed), (30, 90, 100)[seed // len(SIZES)]
        if sampling == "grey":
            contents.append(encode(pixels[..., 0], quality=level, optimize=seed % 2 == 0))
        else:
            options = {"level": level, "subsampling": sampling, "optimize": seed % 2 == 0}
            contents.append(imagecodecs.jpeg8_encode(pixels, **options))
    check_windows(write_all(tmp_path, contents), epochs=12)


@pytest.fixture(params=[False, True], ids=["baseline", "progressive"])
def write(request, monkeypatch):
    """Return an encoder of each kind."""
    monkeypatch.setattr(ImageFile, "MAXBLOCK", 1 << 22)  # a progressive file must fit in one
    return functools.partial(encode, progressive=request.param)


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:2", "4:2:0", "grey"])
def test_every_sampling_and_quality(tmp_path, write, sampling):
    options = {} if sampling == "grey" else {"subsampling": sampling}
    contents = [
        write(photo(*size)[..., slice(None) if options else 0], quality=quality, **options)
        for size in SIZES
        for quality in (5, 30, 90, 100)
    ]
    check_windows(write_all(tmp_path, contents), epochs=12)


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_restart_markers(tmp_path, write, sampling):
    spacings = [{"restart_marker_blocks": n} for n in (1, 3, 4, 64, 5000)]
    contents = [
        write(photo(210, 275), quality=95, subsampling=sampling, **spacing)
        for spacing in (*spacings, {"restart_marker_rows": 1})
    ]
    check_windows(write_all(tmp_path, contents), epochs=25)


@pytest.mark.usefixtures("no_library")
def test_one_large_picture_split_between_threads(tmp_path, write):
    paths = write_all(tmp_path, [write(photo(900, 1100), quality=92)])
    check_windows(paths, epochs=10, num_threads=5)


@pytest.mark.usefixtures("no_library")
def test_imagenet_photographs():
    check_windows(sorted(public_data("imagenet").glob("*.JPEG")), epochs=3)


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("sampling", ["4:4:4", "4:2:0"])
def test_pictures_in_which_a_guess_never_falls_into_step(tmp_path, sampling):
    """Blank parts repeat one pattern of bits, which can be read in several ways for ever."""
    blank = np.full((1500, 1100, 3), 77, np.uint8)
    spotted = [blank.copy() for _ in range(3)]
    for pixels, top in zip(spotted, (0, 700, 1460), strict=True):
        pixels[top : top + 40, :90] = photo(40, 90)
    stripes = np.tile(photo(16, 16), (20, 30, 1))
    contents = [
        encode(pixels, quality=95, subsampling=sampling, optimize=optimize)
        for pixels in (blank, stripes, *spotted)
        for optimize in (False, True)
    ]
    check_windows(write_all(tmp_path, contents), epochs=2)


@pytest.mark.usefixtures("no_library")
def test_jpegsuites_orders_of_scans():
    folder = public_data("formats/jpeg/progressive_huffman")
    patterns = "*x8_grayscale*", "*x8_ycbcr.jpg", "*x8_ycbcr_2x2_1x1*", "*restarts*", "*comment*"
    check_windows([path for pattern in patterns for path in sorted(folder.glob(pattern))], epochs=4)


def test_jpegsuite():
    paths = sorted(public_data("formats/jpeg").rglob("*.jpg"))
    readable = [path for path in paths if "dnl" not in path.name]  # libjpeg-turbo refuses those
    assert len(readable) > 100
    check_windows(readable, epochs=4)


def test_a_changed_file_is_never_decoded_with_its_old_index(tmp_path, write):
    """The versions have one size and one header, so only their content tells them apart."""
    versions = [write(photo(200, 300, seed), quality=95) for seed in range(3)]
    longest = max(map(len, versions))
    (path,) = write_all(tmp_path, versions[:1])
    pipe = window_reader([path], [(200, 300)])
    for version in (*versions, versions[0]):
        path.write_bytes(version.ljust(longest, b"\0"))
        for _ in range(4):
            assert_windows(pipe, [libjpeg(version)])


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_windows_of_turned_pictures(tmp_path, write, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = write(photo(70, 101), exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    pipe = window_reader(write_all(tmp_path, [data]), [upright.shape[:2]])
    for _ in range(6):
        assert_windows(pipe, [upright])


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("space", ["BGR", "GRAY"])
def test_other_colour_spaces(write, space):
    files = [write(photo(45, 67), subsampling=s) for s in (0, 1, 2)] + [write(photo(9, 9)[..., 0])]
    got = run(lambda x: fn.decoders.image(x, output_type=getattr(types, space)), files)
    decode = pytest.importorskip("simplejpeg").decode_jpeg
    assert_same(got, [decode(data, space) for data in files])


WHOLE = encode(photo(64, 80), quality=90)
LARGER = encode(photo(240, 260), quality=90)
SPACED = encode(photo(240, 260), quality=90, restart_marker_blocks=9)
SCAN = WHOLE.index(b"\xff\xda")
LAYERED = encode(photo(64, 80), quality=90, progressive=True)


def decode_top(data):
    return run(lambda x: fn.decoders.image_crop(x, crop=(8, 8), crop_pos_y=0.0), [data])[0]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(WHOLE + b"a trailer \xff\xd8\xff", id="data-after-the-end"),
        pytest.param(WHOLE[:-2], id="no-end-marker"),
        pytest.param(WHOLE[:-2] + bytes(40) + WHOLE[-2:], id="zeros-before-the-end"),
        pytest.param(WHOLE[:SCAN] + b"\0\0junk\xff\xff" + WHOLE[SCAN:], id="litter-in-the-header"),
    ],
)
def test_untidy_but_whole_files(data):
    assert_same([decode_top(data)], [libjpeg(WHOLE)[:8, 36:44]])


@pytest.mark.parametrize("dtype", [types.UINT8, types.UINT16], ids=["kernel", "library"])
def test_faults_in_a_header_that_leave_the_picture_whole(dtype):
    half_a_profile = b"\xff\xe2\0\x12ICC_PROFILE\0\1\2ab"
    files = [LAYERED[:20] + extra + LAYERED[20:] for extra in (b"", b"junk", half_a_profile)]
    files.append(LAYERED.replace(b"JFIF\0\1", b"JFIF\0\2"))
    first, *others = run(lambda x: fn.decoders.image(x, dtype=dtype), files)
    assert_same(others, [first] * 3)
    with pytest.raises(PipelineError, match="damaged"):
        run(lambda x: fn.decoders.image(x, dtype=dtype), [files[1][:-200] + LAYERED[-100:]])


def test_a_progression_that_stops_early_is_smoothed_as_libjpeg_does():
    ends = [at for at in range(len(LAYERED)) if LAYERED.startswith(b"\xff\xda", at)][1:]
    files = [LAYERED[:end] + b"\xff\xd9" for end in ends]
    assert_same(run(fn.decoders.image, files), list(map(libjpeg, files)))


def with_size(height, width):
    data = bytearray(WHOLE)
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    return bytes(data)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(WHOLE[:-300], id="cut-short"),
        pytest.param(WHOLE[:-300] + WHOLE[-2:], id="cut-short-and-ended"),
        pytest.param(WHOLE[:-900] + WHOLE[-500:], id="a-piece-missing"),
        pytest.param(WHOLE[:-500] + WHOLE[-900:], id="a-piece-repeated"),
        pytest.param(WHOLE[:-900] + bytes(898) + WHOLE[-2:], id="a-zeroed-tail"),
        pytest.param(LARGER[:-300] + LARGER[-2:], id="larger-cut-short-and-ended"),
        pytest.param(LARGER[:5000] + LARGER[5900:], id="larger-with-a-piece-missing"),
        pytest.param(LARGER[:9000] + b"\xff\0" * 4 + LARGER[9008:], id="larger-with-no-such-code"),
        pytest.param(SPACED[:-40] + SPACED[-2:], id="the-last-interval-cut-short"),
        pytest.param(SPACED.replace(b"\xff\xd3", b"\xff\0" * 4 + b"\xff\xd4"), id="no-such-marker"),
        pytest.param(WHOLE[:100], id="half-a-header"),
        pytest.param(with_size(60000, 60000), id="huge"),
        pytest.param(with_size(0, 80), id="no-height"),
        pytest.param(LAYERED[:-300], id="progressive-cut-short"),
        pytest.param(LAYERED[:-200] + LAYERED[-100:], id="progressive-with-a-piece-missing"),
        pytest.param(LAYERED[:-2] + LAYERED[LAYERED.rindex(b"\xff\xda") :], id="a-scan-repeated"),
    ],
)
def test_damage_is_an_error_even_below_the_window(tmp_path, data):
    paths = write_all(tmp_path, [WHOLE, data])

    def graph():
        return fn.decoders.image_crop(fn.readers.file(files=paths)[0], crop=(8, 8), crop_pos_y=0.0)

    pipe = pipeline(graph)
    for _ in range(3):
        with pytest.raises(PipelineError, match=r"image_crop at .*test_jpeg.py:\d+: .*1\.jpg"):
            pipe.run()


@pytest.mark.parametrize("data", [WHOLE, LAYERED], ids=["baseline", "progressive"])
def test_without_simplejpeg_the_library_path_still_finds_damage(data, monkeypatch):
    monkeypatch.setattr("feedline._codecs.images.jpeg.codec._hears_warnings", lambda: False)
    monkeypatch.setitem(sys.modules, "simplejpeg", None)

    def wide(file):  # which the kernels leave to the library
        return run(lambda x: fn.decoders.image(x, dtype=types.UINT16), [file])

    assert_same(wide(data), [libjpeg(data) * np.uint16(257)])
    for damaged in data[:-300], data[:-200] + data[-100:]:
        with pytest.raises(PipelineError, match="damaged JPEG"):
            wide(damaged)
