"""Which frames the video operators choose, and what they return with them."""

import logging
import shutil

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, run, samples
from videos import RATE, assert_shows, epoch, reference, write

from feedline import fn, types

read = fn.experimental.readers.video


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Ten frames, in a codec that DALI decodes on a CPU."""
    return write(tmp_path_factory.mktemp("video") / "a.mp4", 10, "libvpx-vp9", {"g": "4"})


@pytest.fixture(scope="module")
def frames(path):
    """With a black one at -1."""
    return np.concatenate([reference(path), np.zeros((1, 48, 64, 3))])


@pytest.fixture(scope="module")
def data(path):
    return np.fromfile(path, np.uint8)


def chosen(reader, frames, **arguments):
    """Return the frame numbers of an epoch's clips, having checked their pixels and times."""
    options = {"enable_frame_num": "sequence", "enable_timestamps": True}
    clips, *_, numbers, seconds = epoch(reader, 2, **options, **arguments)
    for clip, row, times in zip(clips, numbers, seconds, strict=True):
        assert_shows(clip, frames[row])
        np.testing.assert_allclose(times, np.where(row < 0, -1, row / RATE), 1e-6)
    return np.array(numbers).tolist()


@pytest.mark.parametrize(
    ("reader", "arguments", "wanted"),
    [
        (read, {}, [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (read, {"stride": 2, "step": 1}, [[0, 2, 4, 6], [1, 3, 5, 7], [2, 4, 6, 8]]),
        (read, {"step": 7, "pad_mode": "constant"}, [[0, 1, 2, 3], [7, 8, 9, -1]]),
        (read, {"step": 8, "pad_mode": "edge"}, [[0, 1, 2, 3], [8, 9, 9, 9]]),
        (read, {"step": 8, "pad_mode": "reflect"}, [[0, 1, 2, 3], [8, 9, 8, 7]]),
        (read, {"step": 8, "pad_mode": "symmetric"}, [[0, 1, 2, 3], [8, 9, 9, 8]]),
        (read, {"uniform_sample": True}, [[0, 3, 6, 9]]),
        (fn.readers.video, {"stride": 3}, [[0, 3, 6, 9]]),
        (
            fn.readers.video,
            {"stride": 2, "step": 4, "pad_sequences": True},
            [[0, 2, 4, 6], [4, 6, 8, -1], [8, -1, -1, -1]],
        ),
    ],
)
def test_cutting_into_clips(path, frames, reader, arguments, wanted):
    assert chosen(reader, frames, filenames=path, sequence_length=4, **arguments) == wanted


@pytest.mark.parametrize(
    ("reader", "limits", "arguments", "wanted"),
    [
        (read, "0.3 0.7", {}, range(3, 7)),
        (read, "0.25 0.65", {}, range(2, 7)),
        (read, "0.25 0.65", {"file_list_rounding": "all_up"}, range(3, 7)),
        (read, "0.2 5", {}, range(2, 10)),
        (read, "0.7", {}, range(7, 10)),
        (read, "-0.4 -0.1", {}, range(6, 9)),
        (read, "2 -2", {"file_list_format": "frames"}, range(2, 8)),
        (fn.readers.video, "0.25 0.65", {}, range(3, 6)),
        (fn.readers.video, "0.25 0.65", {"file_list_include_preceding_frame": True}, range(2, 7)),
        (fn.readers.video, "4 6", {"file_list_frame_num": True}, range(4, 6)),
    ],
)
def test_parts_in_a_file_list(tmp_path, path, frames, reader, limits, arguments, wanted):
    shutil.copy(path, tmp_path / "my clip.mp4")
    listing = tmp_path / "list.txt"
    listing.write_bytes(f"\ufeff\r\nmy clip.mp4 3 {limits}\r\n\r\n".encode())
    found = chosen(reader, frames, file_list=listing, sequence_length=1, **arguments)
    assert found == [[frame] for frame in wanted]


def test_faults_in_a_file_list(tmp_path, path):
    listing = tmp_path / "list.txt"
    listing.write_text(f"{path} 1\n{path} cat\n")
    with pytest.raises(RuntimeError, match=r"line 2 of .*list\.txt"):
        epoch(read, file_list=listing, sequence_length=1)
    listing.write_text(f"{path} 1 0 5\n")
    with pytest.raises(RuntimeError, match=r"beyond that of .*a\.mp4"):
        epoch(read, file_list=listing, sequence_length=1, file_list_include_end=False)


def test_folders_are_classes_and_short_videos_are_reported(tmp_path, caplog):
    for name, count, size in (
        ("b/x.MP4", 4, (32, 16)),
        ("a/y.mkv", 5, (16, 48)),
        ("a/z.mp4", 1, (8, 8)),
    ):
        write(tmp_path / name, count, size=size)
    (tmp_path / "a/notes.txt").write_text("not a video")
    with caplog.at_level(logging.WARNING):
        clips, labels = epoch(fn.readers.video, 3, file_root=tmp_path, sequence_length=2)
    assert [clip.shape for clip in clips] == [(2, 16, 48, 3)] * 2 + [(2, 32, 16, 3)] * 2
    assert_same(labels, np.int32([[0], [0], [1], [1]]))
    assert "z.mp4, are too short" in caplog.text
    with pytest.raises(RuntimeError, match="no clips"):
        epoch(read, file_root=tmp_path, sequence_length=6)


def test_shards_hold_every_clip_once(path):
    options = {"filenames": [path] * 2, "labels": [], "sequence_length": 2, "num_shards": 2}
    found = []
    for shard in range(2):
        _, labels, starts = epoch(
            read, 5, shard_id=shard, random_shuffle=True, enable_frame_num=True, **options
        )
        found += np.hstack([labels, starts])[:5].tolist()
    assert sorted(found) == [[label, start] for label in (0, 1) for start in range(0, 10, 2)]


@pytest.mark.parametrize(("labels", "wanted"), [([0.5, 2], [0.5, 2]), (["run", "eat"], [1, 0])])
def test_labels_are_floats_or_names(path, labels, wanted):
    options = {"filenames": [path] * 2, "labels": labels, "sequence_length": 1, "step": 9999}
    pipe = pipeline(lambda: fn.readers.video(**options)[1])
    assert pipe.run()[0].as_array()[:, 0].tolist() == wanted


def test_float_clips(path):
    options = {"filenames": path, "sequence_length": 5}
    (plain,) = epoch(fn.readers.video, **options)
    (floats,) = epoch(fn.readers.video, dtype=types.FLOAT, **options)
    (normalized,) = epoch(fn.readers.video, dtype=types.FLOAT, normalized=True, **options)
    assert_same(floats, np.float32(plain))
    np.testing.assert_allclose(normalized, np.float32(plain) / 255, 1e-6)


@pytest.mark.parametrize("dtype", [types.UINT8, types.FLOAT])
def test_video_resize_takes_a_size_for_each_clip(path, dtype):
    def graph(side):
        options = {"filenames": path, "sequence_length": 3, "device": "gpu"}
        separate = fn.resize(fn.readers.video(**options), resize_shorter=side, dtype=dtype)
        return fn.readers.video_resize(resize_shorter=side, dtype=dtype, **options), separate

    joined, separate = run(graph, np.float32([24, 60]))
    assert [clip.shape for clip in joined] == [(3, 24, 32, 3), (3, 60, 80, 3)]
    assert_same(joined, separate)


@pytest.mark.parametrize(
    "change",
    [
        lambda clip: fn.crop(clip, crop=(21, 33), crop_pos_x=fn.random.uniform(range=(0, 1))),
        lambda clip: fn.crop(clip, crop=(60, 70), out_of_bounds_policy="pad", fill_values=9),
        lambda clip: fn.random_resized_crop(clip, size=17),
        lambda clip: fn.crop_mirror_normalize(
            fn.resize(clip, resize_shorter=32),
            crop=(20, 20),
            mirror=fn.random.coin_flip(),
            output_layout="CFHW",
            std=64,
        ),
        lambda clip: fn.slice(clip, start=[1, 5], shape=[3, 2], axis_names="FW"),
        lambda clip: fn.slice(clip, start=[1], shape=[2], axis_names="C"),
        lambda clip: fn.flip(clip, vertical=1),
        lambda clip: fn.rotate(clip, angle=30, fill_value=0),
    ],
)
def test_windows_change_no_pixel(path, change):
    def graph():
        options = {"pad_mode": "constant", "fill_value": [1, 2, 3], "step": 3}
        return change(read(filenames=path, sequence_length=5, **options))

    assert_same(run(graph, batch_size=5), run(graph, batch_size=5, optimize=False))


def test_the_reader_is_fused_with_what_follows(path):
    pipe = pipeline(lambda: fn.resize(read(filenames=path, sequence_length=2), size=8))
    assert "windows flow backwards" in pipe.explain()


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        ({}, range(10)),
        ({"start_frame": 1, "end_frame": 8, "stride": 3}, [1, 4, 7]),
        ({"start_frame": 8, "sequence_length": 3}, [8, 9, -1]),
        ({"start_frame": 8, "sequence_length": 3, "pad_mode": "none"}, [8, 9]),
        ({"frames": [9, 0, 9, 12, -2], "pad_mode": "reflect_101"}, [9, 0, 9, 6, 2]),
        ({"sequence_length": 0}, []),
    ],
)
def test_decoding_from_memory(data, frames, arguments, wanted):
    (clip,) = run(lambda file: fn.decoders.video(file, **arguments), [data], num_threads=4)
    assert_shows(clip, frames[list(wanted)])


def test_each_sample_has_its_own_frames(data, frames):
    lists = [np.int32([3]), np.int32([7, 20, 1])]
    one, other = run(
        lambda file, listed: fn.decoders.video(file, frames=listed, fill_value=[1, 2, 3]),
        [data] * 2,
        lists,
    )
    assert_shows(one, frames[[3]])
    assert_shows(other[::2], frames[[7, 1]])
    assert (other[1] == [1, 2, 3]).all()


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"start_frame": 10}, "has 10 frames, `start_frame` is 10"),
        ({"frames": [10], "pad_mode": "none"}, "no frame 10"),
        ({"stride": 0}, "`stride` must be positive"),
        ({"start_frame": 4, "end_frame": 4}, "must be above"),
    ],
)
def test_frames_that_are_not_there(data, arguments, fault):
    with pytest.raises(RuntimeError, match=fault):
        run(lambda file: fn.decoders.video(file, **arguments), [data])


@pytest.mark.parametrize(
    ("define", "fault"),
    [
        (lambda: read(sequence_length=1), "exactly one of"),
        (lambda: read(filenames="a", sequence_length=0), "`sequence_length` must be positive"),
        (lambda: read(filenames="a", labels=[1, 2], sequence_length=1), "one label for each"),
        (lambda: read(filenames="a", sequence_length=1, fill_value=256), "0 to 255"),
        (lambda: fn.readers.video(filenames="a", sequence_length=1, normalized=True), "FLOAT"),
        (lambda: fn.decoders.video(b"", frames=[1], stride=2), "at most one of"),
    ],
)
def test_faults_show_where_the_graph_is_defined(define, fault):
    with pytest.raises(RuntimeError, match=rf"test_video\.py.*{fault}"):
        define()


@pytest.mark.parametrize(("policy", "last"), [("partial", [8, 9]), ("pad", [8, 9, -1, -1])])
@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_fed_video_lasts_for_several_runs(data, frames, policy, last, on_error):
    options = {"name": "in", "sequence_length": 4, "last_sequence_policy": policy}
    pipe = pipeline(
        lambda: fn.experimental.inputs.video(**options), prefetch_queue_depth=1, on_error=on_error
    )
    for _ in range(2):
        pipe.feed_input("in", [data])
    for wanted in [[[0, 1, 2, 3], [4, 5, 6, 7]], [last]] * 2:
        for clip, row in zip(samples(pipe.run()[0]), wanted, strict=True):
            assert_shows(clip, frames[row])
    with pytest.raises(RuntimeError, match="in"):
        pipe.run()


@pytest.fixture
def folders(tmp_path):
    """The frames of two videos, as files."""
    videos = [[photo(8 + video, 12, 9 * video + n) for n in range(7 - video)] for video in (0, 1)]
    for video, pictures in enumerate(videos):
        (tmp_path / str(video)).mkdir()
        for number, picture in enumerate(pictures):
            (tmp_path / f"{video}/{number:03}.png").write_bytes(encode(picture, "PNG"))
    return videos


def test_sequences_of_image_files(tmp_path, folders):
    options = {"file_root": tmp_path, "sequence_length": 3, "step": 2, "stride": 2}
    (clips,) = epoch(fn.readers.sequence, 2, image_type=types.BGR, **options)
    wanted = folders[0][0:5:2], folders[0][2:7:2], folders[1][0:5:2]
    assert_same(clips, [np.array(clip)[..., ::-1] for clip in wanted])


@pytest.mark.parametrize("contents", [b"junk", encode(photo(5, 5), "PNG")], ids=["junk", "small"])
def test_a_bad_frame_of_a_sequence(tmp_path, folders, contents):
    (tmp_path / "1/005.png").write_bytes(contents)
    with pytest.raises(RuntimeError, match=r"005\.png"):
        epoch(fn.readers.sequence, file_root=tmp_path, sequence_length=2)
    (clips,) = epoch(
        fn.readers.sequence, 4, {"on_error": "skip"}, file_root=tmp_path, sequence_length=2
    )
    assert_same(clips[9:10], [np.array(folders[1][3:5])])


def assert_like_dali(graph, steps, slack=1):
    dali = pytest.importorskip("nvidia.dali")
    ours = pipeline(lambda: graph(fn))
    theirs = dali.pipeline_def(lambda: graph(dali.fn))(batch_size=2, num_threads=1, device_id=None)
    assert ours.epoch_size() == theirs.epoch_size()
    for _ in range(steps):
        for got, wanted in zip(ours.run(), theirs.run(), strict=True):
            assert got.layout() == wanted.layout()
            for one, other in zip(samples(got), samples(wanted), strict=True):
                limit = slack if one.dtype == np.uint8 else 1e-9
                np.testing.assert_allclose(one, other, 0, limit, strict=True)


MODES = "none", "constant", "edge", "reflect", "symmetric"


@pytest.mark.parametrize("seed", range(12))
def test_random_arguments_against_dali(path, seed):
    random = np.random.default_rng(seed)
    length, stride, step, start = random.integers(1, [4, 4, 7, 9]).tolist()
    options = {"sequence_length": length, "stride": stride, "pad_mode": MODES[seed % 5]}

    def graph(fn):
        file, _ = fn.readers.file(files=[path], name="files")
        return fn.decoders.video(
            file, start_frame=start, **options
        ), *fn.experimental.readers.video(
            name="clips",
            filenames=[path] * 2,
            labels=[5, 6],
            step=step,
            uniform_sample=seed % 6 == 5,
            enable_frame_num=("scalar", "sequence")[seed % 2],
            enable_timestamps=True,
            **options,
        )

    assert_like_dali(graph, 6)


@pytest.mark.parametrize(("step", "stride"), [(1, 1), (2, 3)])
def test_sequences_against_dali(tmp_path, folders, step, stride):
    options = {"file_root": str(tmp_path), "sequence_length": 2, "step": step, "stride": stride}
    with pytest.deprecated_call():  # by DALI
        assert_like_dali(lambda fn: fn.readers.sequence(name="clips", **options), 6, slack=0)
