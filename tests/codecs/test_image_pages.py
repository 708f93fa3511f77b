"""Files of several images: TIFF stacks, their overviews, and animations."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from support import assert_same, encode, photo, pipeline, run, samples

from feedline import Pipeline, PipelineError, fn, types

COLOURED = np.stack([photo(18, 26, seed) for seed in range(6)])
GREYS = COLOURED[..., 0].astype(np.uint16) * 251


def tiff(*images, **options):
    """Each image is its samples, or a pair of those and its own options."""
    with tifffile.TiffWriter(file := io.BytesIO(), **options) as writer:
        for image in images:
            pixels, own = image if isinstance(image, tuple) else (image, {})
            writer.write(pixels, **own)
    return file.getvalue()


def decode(data, **options):
    def graph(encoded):
        peeking = {"image_type": options.get("output_type", types.RGB)}
        peeking["pages"] = options.get("pages", "single")
        return fn.decoders.image(encoded, **options), fn.peek_image_shape(encoded, **peeking)

    (pixels,), (shape,) = run(graph, [data])
    assert pixels.shape == tuple(shape)
    return pixels


GREY = {"photometric": "minisblack"}
STACKS = {
    "plain": tiff(*GREYS),
    "compressed": tiff((GREYS, {"compression": "lzw", "predictor": True, **GREY})),
    "big-endian-bigtiff": tiff(*GREYS, bigtiff=True, byteorder=">"),
    "imagej": tiff(GREYS.reshape(3, 2, 18, 26), imagej=True),
    "imagej-with-one-directory": tiff((GREYS, {"truncate": True}), imagej=True),
    "shaped-with-one-directory": tiff((GREYS, {"truncate": True, **GREY})),
    "ome": tiff((GREYS, GREY), ome=True),
    "volume": tiff((GREYS, {"volumetric": True, "tile": (2, 16, 16), **GREY})),
    "thumbnails": tiff(*(i for g in GREYS for i in (g, (g[::2, ::2], {"subfiletype": 1})))),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_needs_a_choice(name):
    for operator in (fn.decoders.image, fn.decoders.image_random_crop, fn.peek_image_shape):
        with pytest.raises(PipelineError, match=r'6 pages.*pages="all" or pages="first"'):
            run(operator, [STACKS[name]])
    options = {"output_type": types.GRAY, "dtype": types.UINT16}
    assert_same([decode(STACKS[name], pages="all", **options)], [GREYS[..., None]])
    assert_same([decode(STACKS[name], pages="first", **options)], [GREYS[0, ..., None]])


MAIN, SMALL = COLOURED[0], COLOURED[1, ::2, ::2]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(tiff(MAIN, (SMALL, {"subfiletype": 1})), id="overview"),
        pytest.param(tiff(MAIN, SMALL, SMALL), id="unmarked-thumbnails"),
        pytest.param(tiff((SMALL, {"subfiletype": 1}), MAIN), id="thumbnail-first"),
        pytest.param(tiff((MAIN, {"subifds": 1}), (SMALL, {"subfiletype": 1})), id="pyramid"),
        pytest.param(
            tiff(MAIN, (MAIN[..., 0] > 9, {"subfiletype": 4, "photometric": 4})), id="mask"
        ),
    ],
)
def test_what_is_not_a_page(caplog, data):
    assert_same([decode(data), decode(data, pages="all")], [MAIN, MAIN[None]])
    assert not caplog.messages


def test_a_larger_page_is_not_dropped_unseen(caplog):
    assert_same([decode(tiff(SMALL, MAIN))], [SMALL])
    assert "larger pages" in caplog.text


def test_a_stack_that_is_cut_short_is_an_error():
    with pytest.raises(PipelineError, match=r"cut short|damaged"):
        decode(STACKS["plain"][: len(STACKS["plain"]) // 2], pages="all")


def test_windows_are_the_same_in_every_page_of_a_mixed_batch():
    turned = tiff(
        *((page, {"extratags": [(274, "H", 1, 6)]}) for page in np.rot90(COLOURED, 1, (1, 2)))
    )
    files, wanted = [tiff(*COLOURED), turned, encode(MAIN, "PNG")], [COLOURED, COLOURED, MAIN[None]]

    def graph(x):
        return (
            fn.decoders.image_crop(x, crop=(4, 6), crop_pos_x=0, crop_pos_y=1, pages="all"),
            fn.decoders.image_slice(x, start=[2, 3], end=[9, 8], pages="all"),
            fn.decoders.image_random_crop(x, seed=3, pages="all"),
            fn.decoders.image_random_crop(x, seed=3, pages="first"),
            fn.resize(fn.decoders.image(x, pages="all"), size=(9, 13)),
        )

    crops, slices, random, firsts, resized = run(graph, files)
    assert_same(crops, [stack[:, -4:, :6] for stack in wanted])
    assert_same(slices, [stack[:, 3:8, 2:9] for stack in wanted])
    assert_same([stack[0] for stack in random], firsts)
    assert [stack.shape for stack in resized] == [(6, 9, 13, 3), (6, 9, 13, 3), (1, 9, 13, 3)]


FRAMES = COLOURED[:3] & 0xC0  # few enough colours for a GIF


def animation(kind, **options):
    first, *others = map(Image.fromarray, FRAMES)
    return encode(first, kind, save_all=True, append_images=others, **options)


@pytest.mark.parametrize(
    ("data", "tolerance"),
    [
        pytest.param(animation("GIF"), 0, id="gif"),
        pytest.param(animation("PNG"), 0, id="png"),
        pytest.param(animation("PNG", default_image=True), 0, id="png-with-a-still"),
        pytest.param(animation("WEBP", lossless=True), 0, id="webp"),
        pytest.param(animation("AVIF", quality=100, subsampling="4:4:4"), 3, id="avif"),
        pytest.param(imagecodecs.jpegxl_encode(FRAMES, lossless=True), 0, id="jpegxl"),
    ],
)
def test_an_animation_gives_its_first_frame_and_says_so(caplog, data, tolerance):
    np.testing.assert_allclose(decode(data, pages="all"), FRAMES, atol=tolerance)
    np.testing.assert_allclose(decode(data, pages="first"), FRAMES[0], atol=tolerance)
    assert not caplog.messages
    np.testing.assert_allclose(decode(data), FRAMES[0], atol=tolerance)
    assert 'first of its 3 frames is used; pass pages="all"' in caplog.text


def test_pages_survive_the_cache_and_serialization(tmp_path):
    (path := tmp_path / "a.tif").write_bytes(tiff(*COLOURED))
    pipe = pipeline(
        lambda: fn.decoders.image(fn.readers.file(files=[str(path)])[0], pages="all", cache_size=1)
    )
    stored = pipe.serialize()
    assert b"feedline__decoders__Image" in stored, "DALI must not load it, and drop the argument"
    for runner in (pipe, pipe, Pipeline.deserialize(stored)):
        (batch,) = runner.run()
        assert batch.layout() == "FHWC"
        assert_same(samples(batch), [COLOURED] * 2)
