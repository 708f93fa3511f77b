"""The two opt-in accelerators: decoding at a reduced scale, and the cache of decoded images."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from support import assert_same, encode, photo, pipeline, run, samples

from feedline import fn, types
from feedline._codecs.images import libraries as images
from feedline._codecs.images.image_cache import Cached, ImageCache

SMOOTH = np.asarray(Image.fromarray(photo(60, 80)).resize((803, 601), Image.BICUBIC))


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(SMOOTH, exif=exif)


WHOLE = encode(SMOOTH)
FILES = [
    *(imagecodecs.jpeg8_encode(SMOOTH, subsampling=s) for s in ("444", "422", "440", "420")),
    *map(turned, range(2, 9)),
    encode(SMOOTH[..., 0]),
    encode(SMOOTH, restart_marker_blocks=5),
    WHOLE[:-2] + b"\xff\xfe\x00\x02" + WHOLE[-2:],  # only the library takes a segment here
]


@pytest.mark.parametrize("size", [(31, 40), (70, 90), (140, 100)])
@pytest.mark.parametrize("space", [types.RGB, types.BGR, types.GRAY])
@pytest.mark.parametrize("window", [{}, {"crop": (570, 563), "crop_pos_x": 0.3}])
def test_reduced_scale_is_close_to_full_scale(size, space, window):
    def resized(reduced):
        options = {"output_type": space, "reduced_scale": reduced, **window}
        return run(lambda x: fn.resize(fn.decoders.image_crop(x, **options), size=size), FILES)

    for got, wanted in zip(resized(True), resized(False), strict=True):
        assert 0 < np.abs(np.int16(got) - wanted).mean() < 3.5


def test_scale_is_kept_where_the_detail_is():
    files = [WHOLE, encode(SMOOTH, "PNG"), encode(SMOOTH, progressive=True)]
    for size, exact in (((20, 300), files), ((20, 20), files[1:])):
        got, wanted = (
            run(lambda x: fn.resize(fn.decoders.image(x, reduced_scale=on), size=size), exact)  # noqa: B023
            for on in (True, False)
        )
        assert_same(got, wanted)


def test_cached_images_are_decoded_once_and_never_stale(tmp_path, monkeypatch):
    contents = [encode(photo(40, 50)), encode(photo(30, 20), "PNG"), turned(6)]
    paths = [tmp_path / str(number) for number in range(3)]
    for path, data in zip(paths, contents, strict=True):
        path.write_bytes(data)
    wanted, calls, decode = run(fn.decoders.image, contents), [], images.decode
    monkeypatch.setattr(images, "decode", lambda *a, **k: calls.append(1) or decode(*a, **k))

    def graph():
        return fn.decoders.image(fn.readers.file(files=paths)[0], cache_size=2)

    pipe = pipeline(graph, 3, prefetch_queue_depth=1)
    for _ in range(3):
        got = samples(pipe.run()[0])
        assert_same(got, wanted)
        got[0][...] = 0
    assert len(calls) == 3
    paths[0].write_bytes(contents[1])
    assert_same(samples(pipe.run()[0]), [wanted[1], *wanted[1:]])


@pytest.mark.parametrize(("prefers_large", "kept"), [(False, [1, 2]), (True, [2, 3])])
def test_the_budget_and_the_threshold(prefers_large, kept):
    cache, data = ImageCache(100, 20, prefers_large), np.zeros(0, np.uint8)
    for number, size in enumerate([10, 30, 40, 55, 200, 35]):
        cache.add(number, Cached((0, 0), None, np.zeros(size, np.uint8)))
    assert [number for number in range(6) if cache.find(number, data)] == kept
