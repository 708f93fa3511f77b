"""Record files that are cut short, or that change while they are read."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from records import example, write_recordio, write_tar, write_tfrecord
from support import pipeline, samples

from feedline import PipelineError, fn, tfrecord
from feedline._compiler.loader import cache_folder
from feedline._datasets.webdataset.index import index_text
from feedline._storage import stamps

KINDS = "rec", "tfrecord", "tar"
DATA = {"data": tfrecord.FixedLenFeature((), tfrecord.string, "")}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    cache_folder()  # kernels stay where they are
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def payloads(seed, count=10):
    return [np.random.default_rng([seed, n]).bytes(2000 + 8 * n) for n in range(count)]


def write(stem, kind, contents):
    """Write a file and its index, and return the file's path."""
    if kind == "rec":
        write_recordio(stem, enumerate(contents))
    elif kind == "tfrecord":
        write_tfrecord(stem, [example({"data": data}) for data in contents])
    else:
        write_tar(f"{stem}.tar", {f"{n}.bin": data for n, data in enumerate(contents)})
        Path(f"{stem}.idx").write_bytes(index_text(f"{stem}.tar"))
    return Path(f"{stem}.{kind}")


def reading(paths, indexes=None, **settings):
    def graph():
        if paths[0].suffix == ".rec":
            return fn.readers.mxnet(path=paths, index_path=indexes, name="r")[0]
        if paths[0].suffix == ".tar":
            return fn.readers.webdataset(paths=paths, index_paths=indexes, ext="bin", name="r")
        return fn.readers.tfrecord(path=paths, index_path=indexes, features=DATA, name="r")["data"]

    return pipeline(graph, 1, exec_async=False, exec_pipelined=False, **settings)


def epoch(pipe):
    return [pipe.run()[0].at(0).tobytes() for _ in range(pipe.epoch_size("r"))]


@pytest.mark.parametrize("with_index", [False, True])
@pytest.mark.parametrize(
    ("kind", "compressed"), [*((kind, False) for kind in KINDS), ("tar", True), ("tfrecord", True)]
)
def test_the_whole_samples_of_a_cut_file_are_kept(tmp_path, kind, compressed, with_index):
    paths = [write(tmp_path / str(n), kind, payloads(n)) for n in range(3)]
    indexes = [path.with_suffix(".idx") for path in paths] if with_index else None
    data = paths[1].read_bytes()
    data = gzip.compress(data, 0) if compressed else data
    paths[1].write_bytes(data[: data.index(payloads(1)[4]) + 1000])
    for _ in range(2):  # the second time, from the cache
        pipe = reading(paths, indexes, on_error="skip")
        assert epoch(pipe) == payloads(0) + payloads(1)[:4] + payloads(2)
        ((source, cause),) = pipe.skipped
        assert source == str(paths[1]) and "cut short" in cause
        with pytest.raises(PipelineError, match=rf"1\.{kind}.*cut short.*on_error"):
            reading(paths, indexes).build()


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_anywhere_gives_only_whole_samples(tmp_path, kind):
    paths = [write(tmp_path / str(n), kind, payloads(n, 2)) for n in range(2)]
    data, indexes = paths[1].read_bytes(), [path.with_suffix(".idx") for path in paths]
    ends = [data.index(part) + len(part) + 4 * (kind == "tfrecord") for part in payloads(1, 2)]
    for size in 0, 3, 9, 512, ends[0] - 1, ends[0], ends[0] + 3, ends[0] + 100, ends[1] - 1:
        paths[1].write_bytes(data[:size])
        for chosen in None, indexes:
            wanted = payloads(0, 2) + payloads(1, 2)[: int(size >= ends[0])]
            assert epoch(reading(paths, chosen, on_error="skip")) == wanted


@pytest.mark.parametrize("size", [4096, 2032 + 2040])
def test_a_cut_under_a_joint_index(tmp_path, caplog, size):
    paths = [write(tmp_path / str(n), "rec", payloads(n, 4)) for n in range(3)]
    own = np.loadtxt(tmp_path / "0.idx", int)[:, 1]
    offsets = np.concatenate([own + n * paths[0].stat().st_size for n in range(3)])
    lines = [f"{key}\t{offset}\n" for key, offset in enumerate(offsets)]
    (joint := tmp_path / "all.idx").write_text("".join(lines[:9]))
    assert len(epoch(reading(paths, [joint]))) == 9
    assert f"all.idx covers only part of {paths[2]}" in caplog.text
    joint.write_text("".join(lines))
    os.truncate(paths[1], size)
    pipe = reading(paths, [joint], on_error="skip")
    assert epoch(pipe) == payloads(0, 4) + payloads(1, 2) + payloads(2, 4)
    assert "1.rec" in str(pipe.skipped)


@pytest.mark.parametrize(
    ("order", "size", "count"),
    [
        ("0.a 0.b 1.a 2.a 2.b", 4608, 2),  # in the data of 2.b
        ("0.a 0.b 1.a 2.a 2.b", 4200, 2),  # in its header
        ("0.a 0.b 1.a 2.a 2.b", 4096, 2),  # before its header
        ("0.a 1.a 2.a 0.b 1.b", 4200, 1),
    ],
)
def test_a_sample_that_a_cut_splits_is_left_out(tmp_path, order, size, count):
    path = write_tar(tmp_path / "a.tar", dict.fromkeys(order.split(), b"x"))
    os.truncate(path, size)
    pipe = pipeline(
        lambda: fn.readers.webdataset(paths=path, ext=["a", "b"], name="r")[0], on_error="skip"
    )
    assert pipe.epoch_size("r") == count and len(pipe.skipped) == 1


def test_nothing_is_kept_of_a_damaged_stream(tmp_path):
    paths = [write(tmp_path / str(n), "tar", payloads(n)) for n in range(2)]
    paths[0].write_bytes(gzip.compress(paths[0].read_bytes()) + bytes(999))
    data = bytearray(gzip.compress(paths[1].read_bytes(), 0))
    data[1000] ^= 1
    paths[1].write_bytes(data)
    pipe = reading(paths, on_error="skip")
    assert epoch(pipe) == payloads(0) and "cannot unpack" in pipe.skipped[0].cause


def test_a_cut_must_not_put_two_readers_out_of_step(tmp_path):
    paths = [write(tmp_path / str(n), "rec", payloads(n)) for n in range(2)]
    os.truncate(paths[1], 9000)
    pipe = pipeline(lambda: tuple(fn.readers.mxnet(path=p)[0] for p in paths), on_error="skip")
    with pytest.raises(PipelineError, match=r"1\.rec.*out of step"):
        pipe.build()


@pytest.fixture(params=["kernel", "python"])
def stamp_taker(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(stamps, "status_call", lambda: None)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_rewritten_file_gives_whole_samples_or_an_error(tmp_path, kind, in_place, stamp_taker):
    old, new = payloads(0), [bytes(2600), *payloads(0)[1:]]
    path, other = write(tmp_path / "a", kind, old), write(tmp_path / "b", kind, new)
    pipe, status, errors = reading([path]), path.stat(), 0
    assert epoch(pipe) == old
    (shutil.copyfile if in_place else os.replace)(other, path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    for _ in old:
        try:
            assert pipe.run()[0].at(0).tobytes() in old + new
        except PipelineError as error:
            errors += f"a.{kind}" in str(error)
    assert errors == len(old)
    assert epoch(reading([path])) == new


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_touched_or_grows_is_still_read(tmp_path, kind, stamp_taker, caplog):
    pipe = reading([path := write(tmp_path / "a", kind, payloads(0))])
    assert epoch(pipe) == payloads(0)
    os.utime(path, (1, 1))
    assert epoch(pipe) == payloads(0)
    write(tmp_path / "a", kind, payloads(0, 12))
    assert epoch(pipe) == payloads(0)
    assert caplog.text.count("has changed during the run") == 2


def test_members_that_trade_places_are_not_paired_wrongly(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"0.a": b"0", "0.b": b"0", "1.a": b"1", "1.b": b"1"})
    pipe = pipeline(lambda: tuple(fn.readers.webdataset(paths=path, ext=["a", "b"])))
    pipe.build()
    write_tar(path, {"0.a": b"0", "1.b": b"1", "1.a": b"1", "0.b": b"0"})
    with pytest.raises(PipelineError, match=r"a\.tar.*has changed since it was opened"):
        samples(pipe.run()[0])


@pytest.mark.parametrize("harm", ["remove", "overwrite"])
def test_a_copy_that_is_lost_during_a_run_is_made_again(tmp_path, cache, harm):
    path = write(tmp_path / "a", "tar", payloads(0))
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert epoch(pipe := reading([path])) == payloads(0)
    (copy,) = cache.rglob("*.unpacked")
    shutil.rmtree(cache) if harm == "remove" else copy.write_bytes(bytes(copy.stat().st_size))
    assert epoch(pipe) == payloads(0)
