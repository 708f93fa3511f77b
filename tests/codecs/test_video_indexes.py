"""A video file is indexed once, when it is needed, and anew whenever it changes."""

import dataclasses
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import pipeline, run
from videos import assert_shows, epoch, reference, write

from feedline import fn
from feedline._codecs.video import cached, container, index

read = fn.experimental.readers.video
IN_STEP = {"exec_async": False, "exec_pipelined": False}


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    """Return a function that lists the cache's entries. Kernels stay where they are."""
    (tmp_path / "cache").mkdir()
    monkeypatch.setattr("feedline._core.cache_folder.data_folder", lambda: tmp_path / "cache")
    return lambda: sorted((tmp_path / "cache").glob("*.npz"))


@pytest.fixture
def opened(monkeypatch):
    found, original = [], container._open
    monkeypatch.setattr(container, "_open", lambda video: found.append(video) or original(video))
    return found


def assert_reads(path):
    ((clip,),) = epoch(read, filenames=path, sequence_length=len(wanted := reference(path)))
    assert_shows(clip, wanted)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "libx264"), ("a.webm", "libvpx-vp9")]
)
@pytest.mark.parametrize("count", [1, 12])
def test_a_second_build_opens_no_video_and_has_the_same_index(tmp_path, opened, name, codec, count):
    path = write(tmp_path / name, count, codec)
    for is_first in True, False:
        opened.clear()
        pipe = pipeline(lambda: read(filenames=path, sequence_length=1, name="clips"), **IN_STEP)
        assert (pipe.epoch_size("clips"), bool(opened)) == (count, is_first)
    kept, fresh = cached.index_file(path), index.index_video(path)
    for field in dataclasses.fields(fresh):
        one, other = getattr(kept, field.name), getattr(fresh, field.name)
        assert type(one) is type(other)
        np.testing.assert_array_equal(one, other, strict=True)
    assert_reads(path)


def test_bytes_whose_order_takes_a_decode_are_decoded_for_it_once(tmp_path, monkeypatch, entries):
    paths = [write(tmp_path / name, n) for name, n in [("a.avi", 12), ("b.avi", 9), ("c.mp4", 7)]]
    files = [np.fromfile(path, np.uint8) for path in paths]
    run(lambda file: fn.decoders.video(file).shape(), files, **IN_STEP)
    assert len(entries()) == 2
    monkeypatch.delattr(index, "_order_by_decoding")
    for clip, path in zip(run(fn.decoders.video, files), paths, strict=True):
        assert_shows(clip, reference(path))


def test_one_clip_of_each_needs_no_index_before_a_video_is_read(tmp_path, opened, entries):
    first = write(tmp_path / "first.mp4", 6)
    paths = [shutil.copy(first, str(tmp_path / f"{number}.mp4")) for number in range(40)]
    options = {"filenames": paths, "sequence_length": 2, "shard_id": 1, "num_shards": 4}
    pipe = pipeline(lambda: read(clips="random", name="clips", **options), 3, **IN_STEP)
    assert (pipe.epoch_size("clips"), opened) == (40, [])
    pipe.run()
    assert (set(opened), len(entries())) == (set(paths[10:13]), 3)


def test_the_indexes_in_memory_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(cached, "_MOST_FRAMES_KEPT", 250)
    paths = [write(tmp_path / f"{count}.mp4", count) for count in range(2, 8)]
    options = {"filenames": paths, "sequence_length": 2, "clips": "uniform", "name": "clips"}
    asked, original = [], cached.index_file
    monkeypatch.setattr(cached, "index_file", lambda path: asked.append(path) or original(path))
    pipe = pipeline(lambda: read(enable_frame_num="sequence", **options)[1], 6, **IN_STEP)
    for _ in range(2):
        assert pipe.run()[0].as_array()[:, 1].tolist() == [1, 2, 3, 4, 5, 6]
    assert len(asked) == 6 + 4


def test_a_file_that_is_rewritten_with_its_old_size_and_time(tmp_path):
    path, other = write(tmp_path / "a.mp4", 12), write(tmp_path / "b.mp4", 5, size=(32, 32))
    assert_reads(path)
    before = os.stat(path)
    Path(path).write_bytes(Path(other).read_bytes().ljust(before.st_size, b"\0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(path).st_size == before.st_size
    assert_reads(path)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("an entry was unpickled",)


def flip_a_value(entry):
    data = bytearray(entry.read_bytes())
    data[data.index(b"NUMPY") + 140] ^= 1
    entry.write_bytes(data)


@pytest.mark.parametrize(
    "spoil",
    [
        flip_a_value,
        lambda entry: os.truncate(entry, 300),
        lambda entry: np.savez(entry, array=np.array([Trap()]), note=""),
        lambda entry: np.savez(entry, array=np.arange(3), note="[1]"),
        lambda entry: np.savez(entry, array=np.zeros(7, np.uint8), note=np.load(entry)["note"]),
    ],
)
def test_a_damaged_entry_is_not_used(tmp_path, entries, spoil):
    assert_reads(path := write(tmp_path / "a.mp4", 12))
    spoil(*entries())
    assert_reads(path)
    assert cached.index_file(path).seconds.tolist() == index.index_video(path).seconds.tolist()


def test_another_video_s_entry_is_not_used(tmp_path, entries):
    paths = [write(tmp_path / f"{count}.mp4", count) for count in (4, 9)]
    list(map(cached.index_file, paths))
    shutil.copy(*entries())
    assert [len(cached.index_file(path)) for path in paths] == [4, 9]


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "cache").rmdir()
    (tmp_path / "cache").touch()
    assert_reads(write(tmp_path / "a.mp4", 4))
