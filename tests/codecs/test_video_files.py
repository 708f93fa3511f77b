"""Every kind of video gives exactly its frames, and a bad one gives an error with its name."""

import gc
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import pipeline, run, samples
from videos import RATE, assert_shows, av, epoch, noting_packets, reference, remux, scenes, write

from feedline import fn, types
from feedline._codecs.video import container

read = fn.experimental.readers.video

H264 = "libx264", {"x264-params": "keyint=8:bframes=3:b-adapt=0:scenecut=0"}
OPEN_H264 = "libx264", {"x264-params": "keyint=8:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
PYRAMID = "libx264", {"x264-params": "keyint=10:bframes=3:b-adapt=0:scenecut=0:open-gop=1:ref=6"}
REFRESH = "libx264", {"x264-params": "keyint=8:bframes=0:ref=1:intra-refresh=1"}
FIELDS = "libx264", {"x264-params": "keyint=8:tff=1"}
HEVC = "libx265", {"x265-params": "keyint=8:bframes=3:b-adapt=0:log-level=none:pools=none"}
VP8 = "libvpx", {"g": "8"}
VP9 = "libvpx-vp9", {"g": "8", "cpu-used": "8"}
MPEG2, MPEG4 = (("mpeg2video", {"g": "9", "bf": "2"}), ("mpeg4", {"g": "9", "bf": "2"}))
KINDS = {
    "h264.mp4": H264,
    "h264.mkv": H264,
    "h264.flv": H264,
    "h264.avi": H264,
    "raw.h264": H264,
    "open.mp4": OPEN_H264,
    "open.ts": OPEN_H264,
    "pyramid.mp4": PYRAMID,
    "refresh.mp4": REFRESH,
    "interlaced.mp4": FIELDS,
    "hevc.mp4": HEVC,
    "hevc.ts": HEVC,
    "vp8.webm": VP8,
    "vp9.mp4": VP9,
    "vp9.ivf": VP9,
    "mpeg2.mpg": MPEG2,
    "mpeg4.avi": MPEG4,
    "mpeg4.mp4": MPEG4,
    "simple.avi": ("mpeg4", {"g": "8"}),
    "ffv1.mkv": ("ffv1", {"g": "8"}),
}


def assert_exact_in_any_order(path, count):
    wanted = reference(path)
    assert len(wanted) == count
    for batch_size, length, stride in (1, 1, 1), (3, 3, 2):
        options = {"sequence_length": length, "stride": stride, "step": 1, "random_shuffle": True}
        clips, numbers = epoch(
            read, batch_size, filenames=path, enable_frame_num="sequence", **options
        )
        assert sorted(frames[0] for frames in numbers) == list(range(count - length * stride + 1))
        for clip, frames in zip(clips, numbers, strict=True):
            assert_shows(clip, wanted[frames])
    data, starts = np.fromfile(path, np.uint8), np.int32([0, 1, count // 2, count - 2])
    decoded = run(lambda x, at: fn.decoders.video(x, start_frame=at), [data] * 4, starts)
    for clip, start in zip(decoded, starts, strict=True):
        assert_shows(clip, wanted[start:])


@pytest.mark.parametrize("name", KINDS)
def test_seeking_gives_the_frames_of_a_plain_decode(tmp_path, name):
    assert_exact_in_any_order(write(tmp_path / name, 30, *KINDS[name], rate=25), 30)


def test_an_edit_list_hides_the_frames_before_its_start(tmp_path):
    def start_earlier(packets):
        shift = 3 * packets[0].duration
        for packet in packets:
            packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
        return packets

    whole = write(tmp_path / "whole.mp4", 20, *H264)
    assert_exact_in_any_order(remux(whole, tmp_path / "trimmed.mp4", start_earlier), 17)


def test_a_stream_that_was_cut_at_an_open_group(tmp_path):
    def from_second_key(packets):
        return packets[[n for n, packet in enumerate(packets) if packet.is_keyframe][1] :]

    whole = write(tmp_path / "whole.mkv", 24, *OPEN_H264)
    assert_exact_in_any_order(remux(whole, tmp_path / "cut.mkv", from_second_key), 16)


def test_timestamps_that_know_nothing_of_reordering(tmp_path):
    def in_decoding_order(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * packet.duration
        return packets

    whole = write(tmp_path / "whole.mp4", 20, *H264)
    assert_exact_in_any_order(remux(whole, tmp_path / "naive.mp4", in_decoding_order), 20)


@pytest.mark.parametrize("name", ["uneven.mp4", "uneven.mkv"])
def test_variable_frame_rate(tmp_path, name):
    times = 4 + np.random.default_rng(0).integers(1, 9, 20).cumsum()
    path = write(tmp_path / name, 20, *H264, times=times.tolist())
    assert_exact_in_any_order(path, 20)
    _, (seconds,) = epoch(read, filenames=path, sequence_length=20, enable_timestamps=True)
    np.testing.assert_allclose(seconds, (times - times[0]) / RATE)


@pytest.mark.parametrize("size", [(1, 1), (33, 71), (18, 130)])
@pytest.mark.parametrize("form", ["yuv420p", "yuv422p", "yuv440p", "yuv444p"])
def test_colours_for_each_subsampling_and_odd_sizes(tmp_path, form, size):
    path = write(tmp_path / "a.mkv", 2, "ffv1", size=size, pix_fmt=form)
    for kind in types.RGB, types.YCbCr:
        ((clip,),) = epoch(read, filenames=path, sequence_length=2, image_type=kind)
        assert_shows(clip, reference(path, kind == types.YCbCr))


def test_sound_is_passed_over(tmp_path):
    silent, path = write(tmp_path / "a.mp4", 20, *H264), str(tmp_path / "b.mov")
    with av.open(silent) as old, av.open(path, "w") as new:
        sound = new.add_stream("aac", rate=8000, layout="mono")
        pictures = new.add_stream_from_template(old.streams.video[0])
        noise = av.AudioFrame.from_ndarray(np.ones((1, 24000), np.float32), "fltp", "mono")
        noise.sample_rate, noise.pts = 8000, 0
        new.mux([*sound.encode(noise), *sound.encode()])
        for packet in old.demux():
            if packet.size:
                packet.stream = pictures
                new.mux(packet)
    assert_exact_in_any_order(path, 20)


def test_an_animated_gif(tmp_path):
    first, *others = [Image.fromarray(scene).quantize(16) for scene in scenes(5)]
    first.save(tmp_path / "a.gif", save_all=True, append_images=others, duration=100)
    (clip,) = run(
        lambda file: fn.decoders.video(file, frames=[3]),
        [np.fromfile(tmp_path / "a.gif", np.uint8)],
    )
    assert_shows(clip, np.array([others[2].convert("RGB")], float))


def test_full_range(tmp_path):
    assert_exact_in_any_order(write(tmp_path / "a.avi", 7, "mjpeg", pix_fmt="yuvj420p"), 7)


@pytest.mark.parametrize(("form", "slack"), [("bgr0", 0), ("yuv444p10le", 3), ("gray", 1)])
def test_other_pixel_formats(tmp_path, form, slack):
    path, wanted = write(tmp_path / "a.mkv", 2, "ffv1", pix_fmt=form), np.array(scenes(2), float)
    if form == "gray":
        wanted = wanted @ np.array([[0.299], [0.587], [0.114]])
    ((clip,),) = epoch(read, filenames=path, sequence_length=2)
    assert np.abs(clip - wanted).max() <= slack


def test_frames_are_scaled_when_the_resolution_changes(tmp_path):
    first, second = write(tmp_path / "a.h264", 6), write(tmp_path / "b.h264", 6, size=(96, 128))
    (tmp_path / "c.h264").write_bytes(Path(first).read_bytes() + Path(second).read_bytes())
    ((clip,),) = epoch(read, filenames=tmp_path / "c.h264", sequence_length=12)
    assert_shows(clip[:6], reference(first))
    halved = reference(second).reshape(6, 48, 2, 64, 2, 3).mean(axis=(2, 4))
    assert np.abs(clip[6:] - halved).mean() < 6


@pytest.fixture
def packets_decoded(monkeypatch):
    return noting_packets(monkeypatch)


IN_STEP = {"exec_async": False, "exec_pipelined": False}


def test_a_batch_decodes_each_frame_once_and_the_next_epoch_does_so_again(
    tmp_path, packets_decoded
):
    path = write(tmp_path / "a.mp4", 24, *VP9)
    options = {"filenames": path, "sequence_length": 4, "step": 1, "random_shuffle": True}
    pipe = pipeline(lambda: read(**options), 21, **IN_STEP)
    for epochs in 1, 2:
        pipe.run()
        assert len(packets_decoded) == 24 * epochs


def test_reading_in_order_never_goes_back_to_a_key_frame(tmp_path, packets_decoded):
    path = write(tmp_path / "a.mp4", 40, "libvpx-vp9", {"g": "99", "cpu-used": "8"})
    epoch(read, 2, IN_STEP, filenames=path, sequence_length=4)
    assert len(packets_decoded) == 40


@pytest.mark.parametrize("name", ["pyramid.mp4", "open.ts", "hevc.mp4", "h264.mkv", "mpeg2.mpg"])
def test_a_late_frame_is_reached_from_the_nearest_key_frame(tmp_path, name, packets_decoded):
    data = np.fromfile(write(tmp_path / name, 60, *KINDS[name], rate=25), np.uint8)
    run(lambda file: fn.decoders.video(file, frames=[46]), [data], **IN_STEP)
    assert len(packets_decoded) <= 16


def test_open_files_are_bounded(tmp_path, monkeypatch):
    first, files, most = write(tmp_path / "first.mp4", 6), [], []
    paths = [shutil.copy(first, tmp_path / f"{number}.mp4") for number in range(60)]

    def tracked(*arguments):
        files.append(open(*arguments))  # noqa: SIM115
        most.append(sum(not file.closed for file in files))
        return files[-1]

    monkeypatch.setattr(container, "open", tracked, raising=False)
    epoch(read, 40, IN_STEP, filenames=paths, sequence_length=2, random_shuffle=True)
    assert len(files) > 120
    assert max(most) <= 11
    gc.collect()
    assert all(file.closed for file in files)


def test_videos_in_memory_are_freed_without_the_collector(tmp_path):
    def count_open():
        return sum(type(each) is container.Container for each in gc.get_objects())

    data = np.fromfile(write(tmp_path / "a.mp4", 6), np.uint8)
    pipe = pipeline(lambda: fn.decoders.video(fn.external_source(lambda: [data] * 2)), **IN_STEP)
    gc.collect()
    gc.disable()
    try:
        before = count_open()
        for _ in range(10):
            pipe.run()
        assert count_open() - before <= 4
    finally:
        gc.enable()


def test_a_program_can_end_while_clips_are_being_decoded(tmp_path):
    script = f"""
import feedline
graph = lambda: feedline.fn.readers.video(filenames={write(tmp_path / "a.mp4", 30)!r},
                                          sequence_length=9, random_shuffle=True)
pipe = feedline.pipeline_def(graph)(batch_size=64, num_threads=4, prefetch_queue_depth=8)
pipe.run()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 0
    assert "Traceback" not in ended.stderr


def assert_refused(path, cause):
    with pytest.raises(RuntimeError, match=f"{os.path.basename(path)}.*{cause}"):
        epoch(read, filenames=path, sequence_length=1)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "mpeg4.avi"])
@pytest.mark.parametrize("is_between_packets", [False, True])
def test_a_file_that_is_cut_short(tmp_path, name, is_between_packets):
    muxer = {"movflags": "faststart"} if name.endswith("mp4") else None
    path = write(tmp_path / name, 20, *KINDS[name], muxer=muxer)
    with av.open(path) as video:
        packet = list(video.demux())[16]
        os.truncate(path, packet.pos + (0 if is_between_packets else packet.size // 2))
    assert_refused(path, "cut short")


def damage(path, number, place=0.3):
    data = bytearray(Path(path).read_bytes())
    with av.open(path) as video:
        packet = [packet for packet in video.demux() if packet.is_keyframe][number]
    start = packet.pos + int(packet.size * place)
    data[start : start + packet.size // 2] = b"\xff" * (packet.size // 2)
    Path(path).write_bytes(data)
    return path


CHECKED_HEVC = "libx265", {"x265-params": HEVC[1]["x265-params"] + ":hash=1"}


@pytest.mark.parametrize(
    ("kind", "place"), [(H264, 0.3), (CHECKED_HEVC, 0.3), (MPEG4, 0.3), (VP9, 0)]
)
def test_damage_inside_a_frame(tmp_path, kind, place):
    assert_refused(damage(write(tmp_path / "a.mp4", 24, *kind), 1, place), "damaged")


def test_damage_to_a_later_frame_that_a_wanted_one_leans_on(tmp_path):
    data = np.fromfile(damage(write(tmp_path / "a.mp4", 24, *OPEN_H264), 1), np.uint8)
    with pytest.raises(RuntimeError, match=r"frame 5.* damaged"):
        run(lambda file: fn.decoders.video(file, frames=[5]), [data])


@pytest.mark.parametrize("kind", [H264, VP9, ("mpeg4", {"g": "8"})])
def test_a_file_that_calls_every_frame_a_key_frame(tmp_path, kind):
    path = Path(write(tmp_path / "a.mp4", 20, *kind))
    path.write_bytes(path.read_bytes().replace(b"stss", b"free"))
    assert_exact_in_any_order(str(path), 20)


def test_skipping_leaves_out_only_the_damaged_clips(tmp_path):
    path = write(tmp_path / "a.mp4", 40, *H264)
    wanted = reference(path)
    options = {"filenames": damage(path, 2), "sequence_length": 4, "enable_frame_num": "sequence"}
    clips, numbers = epoch(read, 5, {"on_error": "skip"}, **options)
    assert {frames[0] for frames in numbers} == {0, 4, 8, 12, 24, 28, 32, 36}
    for clip, frames in zip(clips, numbers, strict=True):
        assert_shows(clip, wanted[frames])


def test_skipping_passes_over_a_file_that_cannot_be_opened(tmp_path):
    paths = [write(tmp_path / "a.mp4", 8), tmp_path / "absent.mp4"]
    options = {"filenames": paths, "labels": [], "sequence_length": 2}
    pipe = pipeline(lambda: read(**options)[1], 5, on_error="skip")
    assert np.ravel(samples(pipe.run()[0])).tolist() == [0] * 5
    assert [os.path.basename(source) for source, _ in pipe.skipped] == ["absent.mp4"]


def test_files_that_are_no_videos(tmp_path):
    for name, data in ("empty.mp4", b""), ("text.mp4", b"404 Not Found" * 99):
        (tmp_path / name).write_bytes(data)
    assert_refused(tmp_path / "empty.mp4", "empty")
    assert_refused(tmp_path / "text.mp4", "not a self-contained video")
    assert_refused(tmp_path / "absent.mp4", "No such file")
    assert_refused(tmp_path, "not a regular file")
    with pytest.raises(RuntimeError, match=r"decoders\.video.*text\.mp4"):
        run(lambda: fn.decoders.video(fn.readers.file(files=[tmp_path / "text.mp4"])[0]))


def test_a_file_that_changes_after_it_was_indexed(tmp_path):
    path = write(tmp_path / "a.mp4", 10)
    pipe = pipeline(lambda: read(filenames=path, sequence_length=2), **IN_STEP)
    pipe.build()
    write(tmp_path / "a.mp4", 12)
    with pytest.raises(RuntimeError, match=r"a\.mp4.*changed"):
        pipe.run()


def test_playlists_and_addresses_are_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "real.ts", 5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/real.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in {
            "near.m3u8": hls.format("real.ts"),
            "far.m3u8": hls.format(address),
            "script.mp4": "ffconcat version 1.0\nfile real.ts\n",
        }.items():
            Path(name).write_text(text)
            assert_refused(name, "not a self-contained video")
            with pytest.raises(RuntimeError, match="not a self-contained video"):
                run(fn.decoders.video, [np.fromfile(name, np.uint8)])
        for name in address, "concat:real.ts":
            assert_refused(name, "cannot|No such file|Invalid argument")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_odd_names_and_metadata_are_harmless(tmp_path):
    path = write(tmp_path / "a.avi", 4, "mpeg4")
    odd = tmp_path / "été %d #1.avi"
    odd.write_bytes(Path(path).read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe9"))
    (clips,) = pipeline(lambda: read(filenames=odd, sequence_length=4), 1).run()
    assert_shows(samples(clips)[0], reference(path))
