"""RecordIO and TFRecord files, with and without their indexes."""

import gzip
import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from records import example, write_recordio, write_tfrecord
from support import assert_same, pipeline, run, samples

from feedline import PipelineError, fn, tfrecord
from feedline._compiler.loader import cache_folder
from feedline._datasets.records import scanning

PAYLOADS = [np.random.default_rng(n).bytes(n * 997 % 3001) for n in range(1, 14)]
DATA = {"data": tfrecord.FixedLenFeature((), tfrecord.string, "")}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    cache_folder()  # kernels stay where they are
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(params=["mxnet", "tfrecord"])
def write(request, tmp_path):
    def write(payloads, name="set"):
        if request.param == "mxnet":
            return write_recordio(tmp_path / name, enumerate(payloads))
        return write_tfrecord(tmp_path / name, [example({"data": data}) for data in payloads])

    return write


def read_all(**files):
    def graph():
        if str(files["path"]).rstrip("']").endswith("rec"):
            return fn.readers.mxnet(**files, name="reader")[0]
        return fn.readers.tfrecord(**files, features=DATA, name="reader")["data"]

    pipe = pipeline(graph, 1)
    return [pipe.run()[0].at(0).tobytes() for _ in range(pipe.epoch_size("reader"))]


def test_an_index_is_optional(write):
    files = write(PAYLOADS)
    assert read_all(**files) == PAYLOADS
    os.remove(files["index_path"])
    assert read_all(**files) == read_all(path=files["path"]) == PAYLOADS


def test_ranks_that_start_together_scan_once(write, monkeypatch):
    path, scans, scan = write(PAYLOADS)["path"], [], scanning.scan
    monkeypatch.setattr(scanning, "scan", lambda *args: scans.append(args) or scan(*args))
    with ThreadPoolExecutor(4) as ranks:
        assert list(ranks.map(lambda _: read_all(path=path), range(4))) == [PAYLOADS] * 4
    assert len(scans) == 1
    write(PAYLOADS[:5])
    assert read_all(path=path) == PAYLOADS[:5]


def test_a_damaged_or_unusable_cache_changes_nothing(write, cache):
    cache.write_text("a file, where a folder is needed")
    path = write(PAYLOADS)["path"]
    assert read_all(path=path) == PAYLOADS
    cache.unlink()
    read_all(path=path)
    (stored,) = cache.rglob("*.npz")
    data = stored.read_bytes()
    for damaged in (b"", data[:90], data[:230] + b"\1" + data[231:]):
        stored.write_bytes(damaged)
        assert read_all(path=path) == PAYLOADS


@pytest.mark.parametrize("time", [0, 4e9])
@pytest.mark.parametrize(
    "kept", [range(6), range(1, 13), range(0, 13, 2), [*range(3), *range(4, 13)], range(12)]
)
def test_an_index_of_a_subset_is_used_and_reported(write, caplog, kept, time):
    files = write(PAYLOADS)
    assert read_all(**files) == PAYLOADS and not caplog.text
    lines = (index := Path(files["index_path"])).read_text().splitlines(True)
    index.write_text("".join(lines[number] for number in kept))
    os.utime(index, (time, time))
    assert read_all(**files) == [PAYLOADS[number] for number in kept]
    assert caplog.text.count("set.idx covers only part of") == 1


def test_a_gap_that_only_reading_can_find_is_reported(tmp_path, caplog):
    payloads = [b"a" * 999, b"b", b"c", b"d", b"e"]
    files = write_recordio(tmp_path / "set", enumerate(payloads))
    offsets = np.delete(np.loadtxt(files["index_path"], int)[:, 1], 3)
    Path(files["index_path"]).write_text("".join(f"{k}\t{at}\n" for k, at in enumerate(offsets)))
    assert read_all(**files) == payloads[:3] + payloads[4:]
    assert caplog.text.count("set.idx covers only part of") == 1


@pytest.mark.parametrize(
    "line", ["#N/A", "#N/A\t#N/A", "#N/A\t0", "# 3 records", "7", "7;9", "7 0.5"]
)
def test_a_bad_line_of_an_index_is_named(write, line):
    files = write(PAYLOADS)
    lines = Path(files["index_path"]).read_text().splitlines()
    Path(files["index_path"]).write_text("\n".join([*lines[:3], "", line, *lines[4:]]))
    with pytest.raises(PipelineError, match=r"line 5 of the index .*set\.idx") as error:
        read_all(**files)
    assert repr(line) in str(error.value)


def test_words_as_the_keys_of_a_recordio_index(tmp_path):
    files = write_recordio(tmp_path / "set", enumerate(PAYLOADS))
    index = Path(files["index_path"])
    index.write_text("".join(f"key_{line}" for line in index.read_text().splitlines(True)))
    assert read_all(**files) == PAYLOADS


@pytest.mark.parametrize("with_index", [True, False])
def test_a_file_cut_short_names_the_record(write, with_index):
    files = write(PAYLOADS)
    os.truncate(files["path"], os.path.getsize(files["path"]) - 30)
    with pytest.raises(PipelineError, match=r"test_record_files.py:\d+: .*record 12"):
        read_all(**files) if with_index else read_all(path=files["path"])


def test_the_limit_on_a_records_size(write, monkeypatch):
    monkeypatch.setattr("feedline._datasets.records.files.LARGEST_SAMPLE", 1500)
    with pytest.raises(PipelineError, match=r"record 1 .*FEEDLINE_MAX_SAMPLE_BYTES"):
        read_all(**write(PAYLOADS))


@pytest.mark.parametrize(
    "compress",
    [
        gzip.compress,
        zlib.compress,
        lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]),
    ],
)
def test_compressed_tfrecords(tmp_path, compress):
    payloads = [*PAYLOADS, bytes(40 << 20)]
    files = write_tfrecord(tmp_path / "set", [example({"data": data}) for data in payloads])
    path = Path(files["path"])
    path.write_bytes(compress(path.read_bytes()))
    assert read_all(**files) == read_all(path=path) == payloads
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(PipelineError, match=r"cannot unpack .*set\.tfrecord: it is cut short"):
        read_all(path=path)


@pytest.mark.parametrize("length", [0x8B1F, 0x9C78])
def test_a_length_that_looks_like_compression(tmp_path, length):
    payload = bytes(length - (len(example({"data": bytes(length)})) - length))
    files = write_tfrecord(tmp_path / "set", [example({"data": payload})])
    assert Path(files["path"]).read_bytes()[:2] == struct.pack("<H", length)
    assert read_all(**files) == [payload]


def test_checksums_of_records_of_any_length(tmp_path):
    random = np.random.default_rng(0)
    files = [random.bytes(size) for size in (*range(735, 765), 1536, 5000, 100_001)]
    written = write_tfrecord(tmp_path / "a", [example({"data": file}) for file in files])
    got = run(lambda: fn.readers.tfrecord(**written, features=DATA)["data"], batch_size=len(files))
    assert [sample.tobytes() for sample in got] == files


def test_insightface_bookkeeping_is_left_out_and_nothing_else(tmp_path):
    images = [([0, 1], data) for data in (b"first", b"other")] + [(1, b"8 bytes!")]
    files = write_recordio(tmp_path / "set", [([4, 6], b""), *images, ([1, 3], b""), ([3, 4], b"")])
    assert read_all(**files) == read_all(path=files["path"]) == [data for _, data in images]
    files = write_recordio(tmp_path / "set", [([0.5, 7], b""), *images])
    assert len(read_all(**files)) == 4


def test_recordio_in_parts_and_one_index_for_several_files(tmp_path):
    magic = struct.pack("<I", 0xCED7230A)
    parts = [(1, bytes(24) + b"abcd"), (2, b""), (3, b"xyz")]
    record = (
        b"".join(magic + struct.pack("<I", flag << 29 | len(p)) + p for flag, p in parts) + b"\0"
    )
    paths = [str(tmp_path / f"{name}.rec") for name in "ab"]
    for path in paths:
        Path(path).write_bytes(record * 2)
    (tmp_path / "all.idx").write_text("".join(f"{n}\t{n * len(record)}\n" for n in range(4)))
    wanted = [b"abcd" + magic * 2 + b"xyz"] * 4
    assert read_all(path=paths) == read_all(path=paths, index_path=tmp_path / "all.idx") == wanted


def test_features_of_every_kind(tmp_path):
    rows = [{"i": [-5, 1 << 40], "f": [0.5, 2.0, 3.0, 4.0], "v": [7] * n} for n in (3, 1)]
    files = write_tfrecord(tmp_path / "set", [*map(example, rows), example({})])
    features = {
        "i": tfrecord.FixedLenFeature([2], tfrecord.int64, 9),
        "f": tfrecord.FixedLenFeature([2, 2], tfrecord.float32, 0.25),
        "v": tfrecord.VarLenFeature(tfrecord.int64, 0),
    }
    pipe = pipeline(lambda: tuple(fn.readers.tfrecord(**files, features=features).values()), 3)
    integers, floats, ragged = map(samples, pipe.run())
    assert_same(integers, np.int64([[-5, 1 << 40]] * 2 + [[9, 9]]))
    assert_same(floats, np.float32([[[0.5, 2], [3, 4]]] * 2 + [[[0.25] * 2] * 2]))
    assert_same(ragged, [np.int64([7] * n) for n in (3, 1, 0)])
