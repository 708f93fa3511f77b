"""A video comes as a player shows it: upright, and in its own colours."""

import itertools
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, pipeline, run, samples
from videos import assert_shows, av, epoch, reference, scenes, write

from feedline import Pipeline, PipelineError, fn, types

SIZE = 37, 70
TURNS = list(itertools.product((0, 90, 180, -90), (False, True)))
AS_IN_DALI = {"adjust_orientation": False, "color_matrix": "bt601"}


def retagged(source, path, degrees=0, mirrored=False, **settings):
    """Copy a video's packets, with other tags in the container."""
    with av.open(source) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0], opaque=True)
        stream.set_display_rotation(degrees, hflip=mirrored)
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    return str(path)


def shown(clip, degrees, mirrored):
    """PyAV documents its tag as a turn to the left, and then the mirror."""
    return np.rot90(clip, degrees // 90, (1, 2))[:, :, :: -1 if mirrored else 1]


def decode(paths, then=lambda clip: clip, **arguments):
    files = [np.fromfile(path, np.uint8) for path in paths]
    return run(lambda file: then(fn.decoders.video(file, **arguments)), files)


@pytest.fixture(params=["mp4", "mkv"])
def turned(tmp_path, request):
    plain = write(tmp_path / "plain.mp4", 3, "libvpx-vp9", {"cpu-used": "8"}, size=SIZE)
    paths = [tmp_path / f"{number}.{request.param}" for number in range(len(TURNS))]
    return [retagged(plain, path, *turn) for path, turn in zip(paths, TURNS, strict=True)]


def test_each_orientation_in_one_batch(turned):
    stored = reference(turned[0])
    for clip, turn in zip(decode(turned), TURNS, strict=True):
        assert_shows(clip, shown(stored, *turn))
    for clip in decode(turned, adjust_orientation=False):
        assert_shows(clip, stored)


@pytest.mark.parametrize(
    "then",
    [
        lambda clip: clip[1:, 3:22, 5:34],
        lambda clip: clip[:, 7:8, 2:3],
        lambda clip: clip[::-1, ::-1],
        lambda clip: fn.resize(clip, resize_shorter=20),
        lambda clip: fn.crop_mirror_normalize(clip, crop=(17, 30), mirror=1, output_layout="CFHW"),
        lambda clip: fn.crop(clip, crop=(50, 50), out_of_bounds_policy="pad"),
    ],
)
def test_windows_are_those_of_the_upright_frames(turned, then):
    options = {"frames": [2, 5, 0], "fill_value": [1, 2, 3]}
    stored = decode(turned[:1], **options)[0]
    upright = [np.ascontiguousarray(shown(stored, *turn)) for turn in TURNS]
    assert_same(decode(turned, then, **options), run(then, upright, layout="FHWC"))


@pytest.mark.parametrize("reader", [fn.readers.video, fn.experimental.readers.video])
@pytest.mark.parametrize("kind", [types.RGB, types.YCbCr])
def test_readers_turn_their_clips(turned, reader, kind):
    stored, options = reference(turned[0], kind == types.YCbCr), {"image_type": kind}
    (clips,) = epoch(reader, 3, filenames=turned, sequence_length=3, **options)
    for clip, turn in zip(clips, TURNS, strict=True):
        assert_shows(clip, shown(stored, *turn))
    (clips,) = epoch(reader, filenames=turned[2], sequence_length=3, **options, **AS_IN_DALI)
    assert_shows(clips[0], stored)


def test_resizing_and_streaming_take_the_upright_frames(turned):
    (upright,) = decode(turned[2:3])
    (got,) = epoch(fn.readers.video_resize, filenames=turned[2], sequence_length=3, resize_x=20)
    assert_same(got, run(lambda clip: fn.resize(clip, resize_x=20), [upright], layout="FHWC"))
    pipe = pipeline(
        lambda: fn.experimental.inputs.video(name="in", sequence_length=3),
        1,
        prefetch_queue_depth=1,
    )
    pipe.feed_input("in", [np.fromfile(turned[2], np.uint8)])
    assert_same(samples(pipe.run()[0]), [upright])


COLOURS = np.array([[30, 200, 60], [220, 30, 40], [20, 60, 230], [250, 250, 10], [15, 15, 15]])
SHARES = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}


def colour_bars(path, matrix, is_full, codec="ffv1", form="yuv444p", is_tagged=True):
    """Write a flat frame for each of COLOURS, by the formulas of ITU-T H.273."""
    red, green, blue = COLOURS.T / 255
    if matrix == 8:
        luma = (red + 2 * green + blue) / 4
        chroma = (2 * green - red - blue) / 4, (red - blue) / 2
    else:
        kr, kb = SHARES[matrix]
        luma = kr * red + (1 - kr - kb) * green + kb * blue
        chroma = (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)
    step = 4 if "10" in form else 1
    peak = 256 * step - 1
    levels = [luma * peak if is_full else (16 + 219 * luma) * step]
    span = peak if is_full else (219 if matrix == 8 else 224) * step
    levels += [128 * step + span * part for part in chroma]
    with av.open(str(path), "w") as container:
        options = {"libx264": {"qp": "1"}, "libvpx-vp9": {"lossless": "1"}}.get(codec)
        stream = container.add_stream(codec, 10, options, height=32, width=32, pix_fmt=form)
        tags = (matrix, 1 + is_full) if is_tagged else (2, 0)
        stream.codec_context.colorspace, stream.codec_context.color_range = tags
        for values in np.transpose(levels).round():
            frame = av.VideoFrame(32, 32, form)
            frame.colorspace, frame.color_range = tags
            for plane, value in zip(frame.planes, values, strict=True):
                held = np.frombuffer(plane, np.uint16 if step > 1 else np.uint8)
                held[:] = value
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def error_in_colours(clip):
    return np.abs(clip - COLOURS[:, None, None]).max()


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("a.mkv", "ffv1", "yuv444p"),
        ("a.mkv", "ffv1", "yuv420p10le"),
        ("a.mp4", "libx264", "yuv420p"),
        ("a.h264", "libx264", "yuv420p10le"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
    ],
)
def test_the_tagged_matrix_and_range(tmp_path, name, codec, form, is_full):
    codes = [*SHARES] + [8] * (codec == "ffv1")
    paths = [colour_bars(tmp_path / f"{code}{name}", code, is_full, codec, form) for code in codes]
    (read,) = epoch(fn.readers.video, 2, filenames=paths, sequence_length=len(COLOURS))
    assert max(map(error_in_colours, decode(paths) + read)) <= 3


def test_a_matrix_that_only_the_container_names(tmp_path):
    bare = colour_bars(tmp_path / "bare.webm", 1, False, "libvpx-vp9", "yuv420p", is_tagged=False)
    assert_shows(decode([bare])[0], reference(bare))
    assert error_in_colours(decode([bare], color_matrix="bt709")[0]) <= 2
    assert error_in_colours(decode([retagged(bare, tmp_path / "a.webm", colorspace=1)])[0]) <= 2


def test_dalis_matrix_and_the_stored_values(tmp_path):
    path = colour_bars(tmp_path / "a.mkv", 1, False)
    assert_shows(decode([path], color_matrix="bt601")[0], reference(path))
    (clips,) = epoch(fn.readers.video, filenames=path, sequence_length=5, image_type=types.YCbCr)
    assert_shows(clips[0], reference(path, as_ycbcr=True))


@pytest.mark.parametrize("arguments", [{}, AS_IN_DALI, {"color_matrix": "bt2020"}])
def test_the_choices_are_serialized(tmp_path, arguments):
    bars = colour_bars(tmp_path / "a.mp4", 1, False, "libvpx-vp9", "yuv420p")
    path = retagged(bars, tmp_path / "b.mp4", 90)
    pipe = pipeline(lambda: fn.decoders.video(fn.readers.file(files=[path])[0], **arguments), 1)
    stored = pipe.serialize()
    assert_same(samples(Pipeline.deserialize(stored).run()[0]), samples(pipe.run()[0]))
    assert (b"feedline__" in stored) == ("bt2020" in arguments.values()), "DALI would drop that"


# Claims


def gif_claiming(path, side, count=3):
    from PIL import Image

    first, *others = [Image.fromarray(scene).quantize(4) for scene in scenes(count, 8, 8)]
    first.save(path, save_all=True, append_images=others, duration=100)
    data = path.read_bytes()
    path.write_bytes(data[:6] + struct.pack("<HH", side, side) + data[10:])
    return str(path)


@pytest.mark.parametrize(("side", "count"), [(16000, 3), (9000, 3), (65535, 3), (6000, 100)])
def test_a_small_file_that_claims_gigabytes_is_refused_and_can_be_skipped(tmp_path, side, count):
    paths = [gif_claiming(tmp_path / "bad.gif", side, count), *[write(tmp_path / "a.mp4", 3)] * 3]

    def graph():
        return fn.decoders.video(fn.readers.file(files=paths)[0])

    tracemalloc.start()
    try:
        with pytest.raises(PipelineError, match=r"bad\.gif: .*(too large|has over)"):
            pipeline(graph, 4).run()
        assert tracemalloc.get_traced_memory()[1] < 2**28
    finally:
        tracemalloc.stop()
    pipe = pipeline(graph, 4, on_error="skip")
    assert [clip.shape for clip in samples(pipe.run()[0])] == [(3, 48, 64, 3)] * 4


def test_frames_keep_their_size_if_the_container_claims_a_huge_one(tmp_path):
    path = Path(write(tmp_path / "a.mp4", 3, "libvpx-vp9"))
    wanted, data = reference(str(path)), path.read_bytes()
    place = data.index(b"vp09") + 28
    path.write_bytes(data[:place] + struct.pack(">HH", 6000, 6000) + data[place + 4 :])
    assert_shows(decode([path])[0], wanted)


def test_a_clip_of_absurd_length_is_refused(tmp_path):
    path = write(tmp_path / "a.mp4", 3)
    with pytest.raises(PipelineError, match="at most"):
        decode([path], sequence_length=2**31 - 1)
    with pytest.raises(PipelineError, match="at most"):
        fn.readers.video(filenames=path, sequence_length=2**31 - 1, pad_sequences=True)
