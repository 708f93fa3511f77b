"""JPEGs that have all their blocks and something more, and the damaged ones that look like them."""

import io
import re

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFile
from support import assert_same, encode, photo, pipeline, public_data, run, samples
from windows import assert_windows, no_library, own_cache, window_reader, write_all  # noqa: F401

from feedline import PipelineError, fn, types
from feedline._codecs.images.jpeg.repair import repaired
from feedline._codecs.images.jpeg.seeking.index import SMALLEST_FILE

PIXELS = photo(120, 150)
LONG_COMMENT = b"\xff\xfe" + (SMALLEST_FILE + 2).to_bytes(2) + bytes(SMALLEST_FILE)
END = b"\xff\xd9"
COUNTING = bytes(range(1, 212))
NOISE = np.random.default_rng(0).bytes(3000)  # with what look like markers


def with_an_index(data):
    """A large file is surveyed first, and then decoded by its seek index."""
    return data[:2] + LONG_COMMENT + data[2:]


def without_codes(data):
    """As a frame of Motion JPEG is."""
    return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xdd") :]


with pytest.MonkeyPatch.context() as patch:
    patch.setattr(ImageFile, "MAXBLOCK", 1 << 22)  # a progressive file must fit in one
    ROWS = {"quality": 90, "restart_marker_rows": 2}
    CMYK = Image.fromarray(PIXELS).convert("CMYK")
    KINDS = {
        "baseline": encode(PIXELS, quality=90),
        "restarts": encode(PIXELS, **ROWS),
        "indexed": with_an_index(encode(PIXELS, quality=90)),
        "indexed-restarts": with_an_index(encode(PIXELS, **ROWS)),
        "grey": encode(PIXELS[..., 0], optimize=True, **ROWS),
        "progressive": encode(PIXELS, quality=90, progressive=True),
        "progressive-restarts": encode(PIXELS, progressive=True, **ROWS),
        "cmyk": encode(CMYK, **ROWS),
        "progressive-cmyk": encode(CMYK, progressive=True, **ROWS),
        "motion": without_codes(encode(PIXELS, **ROWS)),
        "411": imagecodecs.jpeg8_encode(PIXELS, subsampling="411"),
        "12-bit": imagecodecs.jpeg8_encode(np.uint16(PIXELS) * 16, bitspersample=12),
    }


def before(pattern, spare, count=0):
    """Return an edit that adds bytes before the markers after the first scan's start."""

    def edit(data):
        start = data.index(b"\xff\xda") + 2
        return data[:start] + re.sub(pattern, lambda m: spare + m[0], data[start:], count=count)

    return edit


EDITS = {
    "before-the-end": before(END, COUNTING),
    "zeros-before-the-end": before(END, bytes(40)),
    "noise-before-the-end": before(END, NOISE),
    "a-tail-again": lambda data: data[:-2] + data[-60:].rpartition(b"\xff\xda")[2],
    "before-a-restart": before(rb"\xff\xd1", COUNTING, 1),
    "before-each-restart": before(rb"\xff[\xd0-\xd7]", bytes(24)),
    "between-scans": before(rb"\xff[\xc4\xda]", COUNTING),
    "between-segments": lambda data: data.replace(b"\xff\xdb", b"spare\xff\xdb", 1),
    "no-end": lambda data: data[:-2],
    "a-trailer": lambda data: data[:-2] + b"Taken with a camera. " * 9,
    "a-noisy-trailer": lambda data: data[:-2] + NOISE,
    "another-file": lambda data: data[:-2] + KINDS["grey"],
}
EDITED = [
    pytest.param(clean, edit(clean), id=f"{kind}-{name}")
    for kind, clean in KINDS.items()
    for name, edit in EDITS.items()
    if edit(clean) != clean
]


@pytest.mark.parametrize(("clean", "data"), EDITED)
def test_it_has_the_clean_files_pixels_and_is_logged_once(tmp_path, caplog, clean, data):
    (wanted,) = run(fn.decoders.image, [clean])
    pipe = window_reader(write_all(tmp_path, [clean, data]), [wanted.shape[:2]] * 2)
    for _ in range(4):
        assert_windows(pipe, [wanted] * 2)
    (message,) = caplog.messages
    assert re.search(r"1\.jpg is decoded, but suspect: .*(spare bytes|no end marker)", message)


@pytest.mark.parametrize("kind", ["baseline", "progressive", "cmyk"])
def test_the_pixels_are_libjpegs(kind):
    data = EDITS["before-the-end"](KINDS[kind])
    wanted = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    np.testing.assert_allclose(run(fn.decoders.image, [data])[0], wanted, atol=kind == "cmyk")
    deep = run(lambda x: fn.decoders.image(x, dtype=types.UINT16), [data])[0]
    np.testing.assert_allclose(deep // 257, wanted, atol=kind == "cmyk")


@pytest.mark.usefixtures("no_library")
@pytest.mark.parametrize("name", ["before-the-end", "between-segments", "a-trailer"])
def test_the_commonest_kinds_stay_with_the_kernel(tmp_path, name):
    data = EDITS[name](KINDS["baseline"])
    pipe = window_reader(write_all(tmp_path, [data]), [PIXELS.shape[:2]], num_threads=4)
    for _ in range(3):
        assert_windows(pipe, [imagecodecs.jpeg8_decode(KINDS["baseline"])])


@pytest.mark.parametrize("kind", ["baseline", "progressive"])
def test_a_later_run_logs_it_too_though_it_has_an_index(tmp_path, caplog, kind):
    paths = write_all(tmp_path, [with_an_index(EDITS["between-segments"](KINDS[kind]))] * 2)
    for runs in (1, 2):
        pipe = window_reader(paths, [PIXELS.shape[:2]] * 2)
        pipe.run(), pipe.run()
        assert len(caplog.messages) == 2 * runs


def test_two_decoders_log_a_file_once(tmp_path, caplog):
    paths = write_all(tmp_path, [EDITS["before-the-end"](KINDS["baseline"])])

    def graph():
        files = fn.readers.file(files=paths)[0]
        return [fn.decoders.image_random_crop(files) for _ in range(2)]

    samples(pipeline(graph, 3).run()[0])
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_what_the_standard_allows_is_not_suspect(caplog, kind):
    clean = KINDS[kind]
    filled, comment = before(rb"\xff[\xd0-\xda]", b"\xff\xff"), before(END, b"\xff\xfe\0\4hi")
    first, *others = run(fn.decoders.image, [clean, filled(clean), comment(clean), clean + NOISE])
    assert_same(others, [first] * 3)
    assert not caplog.messages


def test_every_sound_file_is_walked_to_its_end():
    paths = [*public_data("formats/jpeg").rglob("*.jpg"), *public_data("imagenet").glob("*0*.JPEG")]
    files = [path.read_bytes() for path in paths if "dnl" not in path.name]
    assert len(files) > 100
    for data in files:
        clean, suspicion = repaired(data[:-2] + COUNTING + END)
        assert suspicion and clean == repaired(data)[0]


def lacking(data):
    """Yield files that have lost blocks, most of which have spare bytes first."""
    middle = (data.index(b"\xff\xda") + len(data)) // 2
    littered = EDITS["between-segments"](EDITS["before-a-restart"](data))
    yield littered[:-40] + END
    yield littered[:middle]
    yield data[:middle] + COUNTING + END
    yield data[:middle] + b"a trailer"
    yield data[:middle] + bytes(len(data))
    yield data[:middle] + bytes(len(data)) + END
    if b"\xff\xd2" in data[:middle]:  # a whole interval
        yield littered[: littered.index(b"\xff\xd1")] + littered[littered.index(b"\xff\xd2") :]
    if data.count(b"\xff\xda") > 1:  # a whole scan
        yield data[: data.rindex(b"\xff\xda")] + b"a trailer"
        yield data[: data.rindex(b"\xff\xda")] + COUNTING + END
        yield data[:-2] + COUNTING + data[data.rindex(b"\xff\xda") :]  # or has one twice


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [types.UINT8, types.FLOAT])
def test_a_file_that_lacks_blocks_is_an_error(kind, dtype):
    for data in lacking(KINDS[kind]):
        with pytest.raises(PipelineError, match="damaged JPEG"):
            run(lambda x: fn.decoders.image_crop(x, crop=(8, 8), crop_pos_y=0, dtype=dtype), [data])


def test_blocks_that_damage_has_shifted_are_never_silent(tmp_path, caplog):
    """Most are errors. In the others, what comes after the last block looks like padding."""
    whole = KINDS["baseline"]
    paths = write_all(tmp_path, [whole[:at] + whole[at - 400 :] for at in range(1500, 7500, 100)])
    errors = 0
    for path in paths:
        try:
            pipeline(lambda: fn.decoders.image(fn.readers.file(files=[path])[0]), 1).run()  # noqa: B023
        except PipelineError:
            errors += 1
    assert errors + len(caplog.messages) == len(paths)
    assert errors > 0.6 * len(paths)
