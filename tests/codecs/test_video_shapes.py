"""Asking for the shape of a clip or a video decodes nothing, and leaves it fused."""

import numpy as np
import pytest
from support import assert_same, pipeline, samples
from videos import noting_packets, write

from feedline import fn, types
from feedline._codecs.video import clips

IN_STEP = {"exec_async": False, "exec_pipelined": False}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write(tmp_path_factory.mktemp("shapes") / "a.mp4", 12, "libvpx-vp9", {"g": "4"})


@pytest.fixture
def decoded(monkeypatch):
    """A list with an item for each packet that is decoded."""
    return noting_packets(monkeypatch)


def file_of(path):
    return fn.readers.file(files=[path])[0]


SOURCES = {
    "video": lambda path: fn.readers.video(filenames=path, sequence_length=12),
    "random": lambda path: fn.readers.video(filenames=path, sequence_length=12, clips="random"),
    "floats": lambda path: fn.readers.video(filenames=path, sequence_length=12, dtype=types.FLOAT),
    "resized": lambda path: fn.readers.video_resize(
        filenames=path, sequence_length=12, resize_shorter=48
    ),
    "experimental": lambda path: fn.experimental.readers.video(filenames=path, sequence_length=12),
    "decoder": lambda path: fn.decoders.video(file_of(path)),
}


def first_batch(graph, **settings):
    pipe = pipeline(graph, 1, **IN_STEP, **settings)
    return pipe, [samples(output)[0] for output in pipe.run()]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (lambda clip: clip, [12, 48, 64, 3]),
        (lambda clip: clip.gpu(), [12, 48, 64, 3]),
        (lambda clip: fn.resize(clip, resize_shorter=24), [12, 24, 32, 3]),
        (lambda clip: fn.crop(fn.resize(clip, resize_longer=32), crop=(9, 8)), [12, 9, 8, 3]),
        (lambda clip: fn.crop_mirror_normalize(clip, output_layout="CFHW"), [3, 12, 48, 64]),
        (lambda clip: fn.random_resized_crop([clip, clip], size=7)[1], [12, 7, 7, 3]),
    ],
)
def test_a_shape_alone_decodes_nothing(path, decoded, source, change, wanted):
    pipe, (shape,) = first_batch(lambda: change(SOURCES[source](path)).shape())
    assert (shape.tolist(), decoded) == (wanted, [])
    assert "its pixels are not used" in pipe.explain()


@pytest.mark.parametrize("source", SOURCES)
def test_shapes_beside_the_pixels_leave_only_the_wanted_frames_to_decode(path, decoded, source):
    def graph():
        clip = SOURCES[source](path)
        height = fn.resize(clip, resize_shorter=24).shape(dtype=types.INT32)[1]
        last = fn.slice(clip, start=clip.shape(dtype=types.INT32)[:1] - 4, shape=[2], axes=[0])
        small = fn.resize(last, resize_y=fn.cast(height, dtype=types.FLOAT))
        return fn.crop(small, crop=(8, 8)), small.shape()

    pipe, fused = first_batch(graph)
    assert (fused[1].tolist(), len(decoded)) == ([2, 24, 32, 3], 2)
    assert pipe.explain().count("One chain") == 1
    assert_same(fused, first_batch(graph, optimize=False)[1])
    assert len(decoded) == 2 + 12


@pytest.mark.parametrize(
    "change",
    [
        lambda clip: clip,
        lambda clip: fn.resize(clip, size=(20, 30)),
        lambda clip: fn.flip(fn.brightness(clip, brightness=0.7)),
        lambda clip: fn.crop(clip, crop=(60, 70), out_of_bounds_policy="pad", fill_values=9),
        lambda clip: fn.crop_mirror_normalize(clip, std=64, output_layout="FCHW"),
        lambda clip: fn.rotate(clip, angle=30, fill_value=0),
        lambda clip: fn.gaussian_blur(clip, sigma=1.0),
        lambda clip: fn.jpeg_compression_distortion(clip, quality=30),
        lambda clip: fn.experimental.median_blur(clip, window_size=3),
        lambda clip: fn.color_space_conversion(clip, image_type=types.RGB, output_type=types.GRAY),
    ],
)
@pytest.mark.parametrize("frames", [slice(5, 9), slice(11, 30), slice(4, 4)], ids=str)
def test_a_crop_of_frames_gives_those_of_the_whole_clip(path, change, frames):
    _, (whole,) = first_batch(lambda: change(SOURCES["decoder"](path)))
    _, part = first_batch(lambda: change(SOURCES["decoder"](path))[frames, 1:])
    assert_same(part, [whole[frames, 1:]])
    _, mirrored = first_batch(lambda: fn.flip(change(SOURCES["decoder"](path))[frames]))
    assert_same(
        mirrored, first_batch(lambda: fn.flip(change(SOURCES["decoder"](path))))[1][0][None, frames]
    )


def test_a_video_s_length_chooses_its_frames_however_large_it_is(path, decoded, monkeypatch):
    monkeypatch.setattr(clips, "LARGEST_SAMPLE", 5 * 48 * 64 * 3)

    def graph():
        file = file_of(path)
        length = fn.decoders.video(file).shape(dtype=types.INT32)[0]
        return fn.decoders.video(file, start_frame=length - 4)

    assert (first_batch(graph)[1][0].shape, len(decoded)) == ((4, 48, 64, 3), 4)
    with pytest.raises(RuntimeError, match="as 12 frames of 64 x 48"):
        first_batch(lambda: fn.decoders.video(file_of(path)))


def test_labels_alone_decode_nothing_unless_the_reader_is_preserved(path, decoded):
    options = {"filenames": path, "labels": [7], "sequence_length": 4}
    assert_same(first_batch(lambda: fn.readers.video(**options)[1])[1], [np.int32([7])])
    assert not decoded
    first_batch(lambda: fn.readers.video(preserve=True, **options)[1])
    assert len(decoded) == 4
