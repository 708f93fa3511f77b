"""The window decoder against libjpeg-turbo, bit for bit."""

import functools
import io
import struct

import imagecodecs
import numpy as np
import pytest
import simplejpeg
from PIL import Image, ImageFile, ImageOps
from support import assert_same, encode, photo, pipeline, public_data, run
from windows import assert_windows, no_library, window_reader, write_all  # noqa: F401

from feedline import PipelineError, fn, types
from feedline._codecs.images.jpeg.seeking import store as seek_index


def libjpeg(data):
    try:
        return simplejpeg.decode_jpeg(data)
    except ValueError:  # a sampling or a precision that this wrapper does not take
        pixels = imagecodecs.jpeg8_decode(data)
    if pixels.dtype == np.uint16:
        pixels = np.floor(pixels * (255 / 4095) + 0.5).astype(np.uint8)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def check_windows(paths, epochs, **settings):
    """The first epoch has no seek indexes, and the others follow them."""
    pictures = [libjpeg(path.read_bytes()) for path in paths]
    pipe = window_reader(paths, [picture.shape[:2] for picture in pictures], **settings)
    for _ in range(epochs):
        assert_windows(pipe, pictures)
    return pipe


def seek_indexes(pipe):
    states = [step.context._states for step in pipe._runtime.executor._steps]
    (indexes,) = [state[seek_index.SeekIndexes] for state in states if state]
    return indexes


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
def test_imagenet_photographs_and_the_size_of_their_indexes():
    paths = sorted(public_data("imagenet").glob("*.JPEG"))
    pipe = check_windows(paths, epochs=3)
    share = seek_indexes(pipe).size / sum(path.stat().st_size for path in paths)
    assert 0.01 < share < 0.03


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


def test_later_epochs_follow_the_index(tmp_path, write):
    paths = write_all(tmp_path, [write(photo(300, 400), quality=95)])
    indexes = seek_indexes(check_windows(paths, epochs=1))
    (slot,) = indexes._slots
    assert indexes._arena[slot["start"]] < 0, "its state is a fingerprint"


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


def test_files_from_python_get_an_index_when_they_come_again(tmp_path):
    paths = write_all(tmp_path, [encode(photo(300, 400, seed), quality=95) for seed in range(3)])
    assert seek_indexes(check_windows(paths, epochs=1, fed=True))._arena[0] == 1, "none yet"
    indexes = seek_indexes(check_windows(paths, epochs=5, fed=True))
    starts = indexes._slots["start"][indexes._slots["words"] > 0]
    assert len(starts) == 3
    assert (indexes._arena[starts] < 0).all(), "their states are fingerprints"


def test_files_from_python_that_look_alike_do_not_share_an_index(tmp_path):
    """They have one size, one start and the same middle, which is padding."""
    versions = [encode(photo(200, 300, seed), quality=95) for seed in range(3)]
    size = 3 * max(map(len, versions))
    paths = write_all(tmp_path, [version.ljust(size, b"\0") for version in versions])
    early, late = (seek_indexes(check_windows(paths, epochs, fed=True)) for epochs in (3, 12))
    assert np.count_nonzero(late._slots["words"]) == 1
    assert early.size == late.size


def test_indexes_stay_within_their_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(seek_index, "BUDGET", 4000)
    paths = write_all(tmp_path, [encode(photo(300, 400, seed), quality=98) for seed in range(8)])
    assert 2000 < seek_indexes(check_windows(paths, epochs=3)).size <= 4000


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
    assert_same(got, [simplejpeg.decode_jpeg(data, space) for data in files])


WHOLE = encode(photo(64, 80), quality=90)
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
