"""`clips="random"` and `"uniform"` give one clip of each video in each epoch."""

import collections
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import assert_same, pipeline, samples
from videos import RATE, assert_shows, av, epoch, reference, write

from feedline import Pipeline, fn

read = fn.experimental.readers.video
NUMBERED = {"enable_frame_num": "sequence"}
LENGTHS = 1, 3, 7, 20


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [write(folder / f"{count}.mp4", count, size=(16, 32)) for count in LENGTHS]


def steps(pipe, count):
    """Return each output's samples from so many runs, as lists."""
    runs = [list(map(samples, pipe.run())) for _ in range(count)]
    return [np.concatenate(parts).tolist() for parts in zip(*runs, strict=True)]


def frames_read(reader, count, batch_size=1, **arguments):
    pipe = pipeline(lambda: reader(**NUMBERED, **arguments)[-1], batch_size)
    return steps(pipe, count)[0]


@pytest.mark.parametrize("reader", [read, fn.readers.video])
@pytest.mark.parametrize("clips", ["random", "uniform"])
def test_each_epoch_has_every_video_once_with_its_own_pixels_and_times(paths, reader, clips):
    options = {"filenames": paths, "labels": [], "sequence_length": 4, "stride": 2, **NUMBERED}
    options |= {"clips": clips, "enable_timestamps": True, "random_shuffle": True}
    pipe = pipeline(lambda: tuple(reader(name="videos", **options)), 4)
    assert pipe.epoch_size("videos") == 4
    for _ in range(5):
        pixels, labels, frames, seconds = map(samples, pipe.run())
        assert sorted(np.ravel(labels)) == [0, 1, 2, 3]
        np.testing.assert_allclose(seconds, np.array(frames) / RATE, 1e-6)
        for clip, (label,), row in zip(pixels, labels, frames, strict=True):
            assert_shows(clip, reference(paths[label])[row])


@pytest.mark.parametrize("clips", ["random", "uniform"])
def test_video_resize_takes_the_same_clips(paths, clips):
    def graph():
        options = {"filenames": paths, "sequence_length": 4, "clips": clips, "seed": 3}
        separate = fn.resize(fn.readers.video(**options), resize_shorter=8)
        return fn.readers.video_resize(resize_shorter=8, **options), separate

    assert_same(*map(samples, pipeline(graph, 12).run()))


@pytest.mark.parametrize(
    ("arguments", "starts"),
    [({}, range(17)), ({"stride": 3}, range(11)), ({"stride": 2, "step": 4}, range(0, 13, 4))],
)
def test_every_start_of_a_whole_clip_is_as_likely(paths, arguments, starts):
    options = {"filenames": paths[3], "sequence_length": 4, "clips": "random", **arguments}
    rows = np.array(frames_read(read, 10, 100, **options))
    assert (np.diff(rows) == arguments.get("stride", 1)).all()
    counts = collections.Counter(rows[:, 0].tolist())
    assert sorted(counts) == list(starts)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("reader", "count", "arguments", "wanted"),
    [
        (read, 1, {"clips": "random"}, [0, 0, 0, 0, 0]),
        (read, 3, {"clips": "random"}, [0, 1, 2, 2, 2]),
        (read, 7, {"clips": "random", "stride": 4}, [0, 4, 6, 6, 6]),
        (read, 3, {"clips": "random", "pad_mode": "reflect"}, [0, 1, 2, 1, 0]),
        (read, 3, {"clips": "random", "pad_mode": "constant"}, [0, 1, 2, -1, -1]),
        (fn.readers.video, 3, {"clips": "random"}, [0, 1, 2, 2, 2]),
        (fn.readers.video, 3, {"clips": "random", "pad_sequences": True}, [0, 1, 2, -1, -1]),
        (read, 20, {"clips": "uniform"}, [0, 5, 10, 14, 19]),
        (read, 20, {"clips": "uniform", "pad_mode": "constant"}, [0, 5, 10, 14, 19]),
        (read, 20, {"clips": "uniform", "stride": 4}, [0, 4, 8, 12, 16]),
        (read, 1, {"clips": "uniform"}, [0, 0, 0, 0, 0]),
        (fn.readers.video, 3, {"clips": "uniform"}, [0, 1, 1, 2, 2]),
        (fn.readers.video, 3, {"clips": "uniform", "pad_sequences": True}, [0, 1, 2, -1, -1]),
    ],
)
def test_spreading_and_padding(paths, reader, count, arguments, wanted):
    path = paths[LENGTHS.index(count)]
    assert frames_read(reader, 2, filenames=path, sequence_length=5, **arguments) == [wanted] * 2


def test_each_listed_part_gives_a_clip_from_within_it(tmp_path, paths):
    parts = "0.5 1.1", "-0.2", "0.32 0.38"  # the last lies between two frames
    (tmp_path / "list").write_text("".join(f"{paths[3]} 0 {part}\n" for part in parts))
    options = {"file_list": tmp_path / "list", "sequence_length": 3}
    rows = frames_read(fn.readers.video, 40, 3, clips="random", **options)
    found = [sorted(set(map(tuple, rows[part::3]))) for part in range(3)]
    assert found == [[(n, n + 1, n + 2) for n in range(5, 9)], [(18, 19, 19)], [(3, 3, 3)]]
    spread = frames_read(fn.readers.video, 1, 3, clips="uniform", **options)
    assert spread == [[5, 8, 10], [18, 19, 19], [3, 3, 3]]


@pytest.mark.parametrize("part", ["5", "5 9", "1.5 0.5", "0.58 0.52"])
def test_a_part_with_no_frames_is_a_bad_sample(tmp_path, paths, part):
    (tmp_path / "list").write_text(f"{paths[3]} 0 {part}\n{paths[3]} 1\n{paths[2]} 1\n")
    options = {"file_list": tmp_path / "list", "sequence_length": 3, "clips": "random"}
    with pytest.raises(RuntimeError, match=r"20\.mp4: none of its 20 frames lies from"):
        epoch(read, **options)
    assert np.ravel(epoch(read, 3, {"on_error": "skip"}, **options)[1]).tolist() == [1, 1, 1]


def random_clips(paths, batch_size, settings=None, **arguments):
    options = {"filenames": [paths[3]] * 12, "labels": [], "sequence_length": 2, **arguments}
    return pipeline(
        lambda: tuple(read(clips="random", enable_frame_num=True, **options)[1:]),
        batch_size,
        **settings or {},
    )


def test_starts_depend_on_the_seed_and_the_position_alone(paths):
    _, wanted = steps(random_clips(paths, 12), 2)
    assert wanted[:12] != wanted[12:]
    assert steps(random_clips(paths, 3, {"num_threads": 3}), 8)[1] == wanted
    assert steps(random_clips(paths, 12, {"seed": 77}), 2)[1] != wanted
    own, same = (steps(random_clips(paths, 12, {"seed": n}, seed=5), 1) for n in (1, 2))
    assert own == same


def test_a_checkpoint_resumes_with_the_same_clips(paths):
    settings = {"enable_checkpointing": True}
    first = random_clips(paths, 5, settings, random_shuffle=True)
    steps(first, 3)
    settings["checkpoint"] = first.checkpoint()
    assert steps(random_clips(paths, 5, settings, random_shuffle=True), 4) == steps(first, 4)


def test_a_loader_gives_the_same_clips_on_any_number_of_ranks(paths):
    Loader = pytest.importorskip("feedline.plugin.pytorch").Loader

    def run(world):
        ranks = [
            Loader(random_clips(paths, 6 // world), train=True, rank=rank, world_size=world)
            for rank in range(world)
        ]
        return [
            sorted(row for batch in step for row in np.hstack(batch).tolist())
            for _ in range(2)
            for step in zip(*ranks, strict=True)
        ]

    assert run(1) == run(2) == run(3)


def test_a_mix_of_videos_draws_a_start_for_each_of_its_positions(paths):
    def graph():
        options = {"sequence_length": 2, "clips": "random", "enable_frame_num": True}
        parts = [read(filenames=[paths[n]] * 6, labels=[n] * 6, **options)[1:] for n in (2, 3)]
        return tuple(fn.readers.mix(list(map(tuple, parts))))

    labels, starts = map(np.ravel, wanted := steps(pipeline(graph, 12), 12))
    assert steps(pipeline(graph, 4), 36) == wanted
    assert set(starts[labels == 2]) == set(range(6))
    assert len(set(starts[labels == 3])) > 15


def test_weights_and_subsets_count_videos(paths):
    options = {"filenames": paths, "sequence_length": 2, "clips": "random"}
    _, labels = epoch(read, 4, labels=[0, 1, 1, 1], weights="balanced", **options)
    assert sorted(np.ravel(labels)) == [0, 0, 1, 1]
    _, labels = epoch(read, 4, labels=[], weights=[3, 0, 0, 1], **options)
    assert sorted(np.ravel(labels)) == [0, 0, 0, 3]
    assert np.ravel(epoch(read, 2, labels=[], subset=[1, 3], **options)[1]).tolist() == [1, 3]


def test_a_bad_video_is_named_when_it_is_read_or_is_skipped(tmp_path, paths):
    (tmp_path / "empty.mp4").touch()
    names = [*paths, tmp_path / "empty.mp4", tmp_path / "absent.mp4"]
    options = {"filenames": names, "labels": [], "sequence_length": 2, "clips": "random"}
    pipe = pipeline(lambda: tuple(read(**options)), 4)
    pipe.run()
    with pytest.raises(RuntimeError, match=r"empty\.mp4: it is empty"):
        pipe.run()
    pipe = pipeline(lambda: tuple(read(**options)), 6, on_error="skip")
    assert max(np.ravel(samples(pipe.run()[1]))) == 3
    assert sorted(Path(source).name for source, _ in pipe.skipped) == ["absent.mp4", "empty.mp4"]


def test_one_damaged_stretch_does_not_cost_a_video_its_other_clips(tmp_path, paths):
    path = Path(write(tmp_path / "a.mp4", 20, "libvpx-vp9", {"g": "5"}))
    with av.open(str(path)) as video:
        key = [packet.pos for packet in video.demux() if packet.is_keyframe][1]
    data = path.read_bytes()
    path.write_bytes(data[:key] + b"\xff" * 40 + data[key + 40 :])
    options = {"filenames": [path, *paths], "labels": [], "sequence_length": 2, **NUMBERED}
    pipe = pipeline(lambda: tuple(read(clips="random", **options)), 5, on_error="skip")
    runs = [list(map(samples, pipe.run()[1:])) for _ in range(40)]
    assert len(pipe.skipped) == 1
    later = [frames[0].tolist() for labels, frames in runs[20:] if labels[0] == 0]
    assert len(later) > 8
    assert not {*itertools.chain(*later)} & {*range(5, 10)}


def test_folders_name_the_classes(tmp_path, paths):
    Loader = pytest.importorskip("feedline.plugin.pytorch").Loader
    for name in "run", "jump":
        (tmp_path / name).mkdir()
        shutil.copy(paths[1], tmp_path / name)
    pipe = pipeline(lambda: tuple(read(file_root=tmp_path, sequence_length=4, clips="uniform")))
    assert Loader(pipe, train=False).classes == ["jump", "run"]


def test_serializing_keeps_clips_from_dali_which_would_ignore_it(paths):
    stored = random_clips(paths, 4).serialize()
    assert b"feedline__" in stored
    assert steps(Pipeline.deserialize(stored), 2) == steps(random_clips(paths, 4), 2)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"clips": "some"}, "takes one of"),
        ({"clips": "uniform", "step": 2}, "`step` does not apply"),
        ({"clips": "random", "uniform_sample": True}, "at most one of"),
    ],
)
def test_faults_show_where_the_graph_is_defined(arguments, fault):
    with pytest.raises(RuntimeError, match=rf"test_video_clips\.py.*{fault}"):
        read(filenames="a", sequence_length=1, **arguments)


@pytest.mark.parametrize("clips", ["all", "random"])
def test_planning_many_batches_at_once_changes_no_clip(paths, clips):
    options = {"filenames": paths[2:], "sequence_length": 3, "step": 1, "clips": clips, **NUMBERED}
    ahead, in_step = (
        pipeline(lambda: tuple(read(random_shuffle=True, **options)), 3, **settings)
        for settings in ({}, {"exec_async": False, "exec_pipelined": False})
    )
    assert steps(ahead, 60) == steps(in_step, 60)
