"""`readers.caffe` and `readers.caffe2`."""

import os
import shutil
import struct

import numpy as np
import pytest
from records import _field, _varint
from support import assert_same, pipeline, run, samples

from feedline import fn

lmdb = pytest.importorskip("lmdb")


def integer(number, value):
    return _varint(number << 3) + _varint(value)


def floats(number, values):
    return _field(number, struct.pack(f"<{len(values)}f", *values))


def tensor(value):
    if isinstance(value, bytes):
        return _field(1, integer(2, 4) + _field(6, value))
    if isinstance(value, np.ndarray):
        dims = b"".join(integer(1, extent) for extent in value.shape)
        return _field(1, dims + integer(2, 3) + _field(5, value.tobytes()))
    if value and isinstance(value[0], float):
        return _field(1, floats(3, value))
    kind, number = (10, 10) if max(value, default=0) >> 31 > 0 else (2, 4)
    return _field(1, integer(2, kind) + _field(number, b"".join(map(_varint, value))))


def write(path, records, **options):
    with lmdb.open(str(path), 1 << 22, **options) as store, store.begin(write=True) as transaction:
        for number, record in enumerate(records):
            data = record if isinstance(record, bytes) else b"".join(map(tensor, record))
            transaction.put(b"key%d" % number, data)
    return str(path)


def datum(data, label):
    return _field(4, data) + integer(5, label)


def test_several_databases_with_small_and_large_values(tmp_path):
    values = [np.random.default_rng(0).bytes(size) for size in (5, 0, 400_000)]
    first = write(tmp_path / "a", [datum(values[0], -7), _field(4, values[1])])
    second = write(tmp_path / "b.mdb", [datum(values[2], 9)], subdir=False)
    data, labels = run(lambda: tuple(fn.readers.caffe(path=[first, second, first])), batch_size=4)
    assert [sample.tobytes() for sample in data] == [*values, values[0]]
    assert_same(labels, [np.int32(label) for label in ([-7], [], [9], [-7])])


def test_float_data(tmp_path):
    path = write(tmp_path / "a", [floats(6, [1, 2.5]), b"\x35" + struct.pack("<f", 3)])
    got = run(lambda: fn.readers.caffe(path=path, label_available=False))
    assert_same(got, [np.float32([1, 2.5]), np.float32([3])])


PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
RAW = integer(1, 3) + integer(2, 2) + integer(3, 4) + integer(7, 0)


@pytest.mark.parametrize(
    ("name", "records", "options"),
    [
        ("caffe", [RAW[:-2] + datum(PIXELS.tobytes(), 3)], {}),
        ("caffe", [datum(b"abc", 3) + integer(7, 1)], {"image_available": False}),
        ("caffe2", [[b"abc", [4]], [b"d", [-5]]], {}),
        ("caffe2", [[PIXELS, [1.5]], [PIXELS[..., 0], [2.0]]], {}),
        ("caffe2", [[[0.5, 3.0]], [[1.0]]], {"label_type": 2, "image_available": False}),
        (
            "caffe2",
            [[b"a", [1 << 40], [1.0], [1, 2, 3, 4]]],
            {"label_type": 4, "additional_inputs": 2, "bbox": True},
        ),
    ],
)
def test_the_outputs_are_those_of_dali(tmp_path, name, records, options):
    dali = pytest.importorskip("nvidia.dali")
    path = write(tmp_path / "a", records)

    def graph(library):
        outputs = getattr(library.readers, name)(path=path, **options)
        return (*outputs, outputs[0]) if isinstance(outputs, list) else (outputs, outputs)

    theirs = dali.pipeline_def(lambda: graph(dali.fn))(batch_size=2, num_threads=1, device_id=None)
    for got, wanted in zip(run(lambda: graph(fn)), theirs.run(), strict=True):
        assert_same(got, samples(wanted))


def test_raw_pixels_are_stored_as_planes(tmp_path):
    grey = integer(1, 1) + integer(2, 2) + integer(3, 4) + integer(7, 0)
    planes = PIXELS.transpose(2, 0, 1)
    records = [RAW + datum(planes.tobytes(), 3), grey + datum(planes[1].tobytes(), 3)]
    got = run(lambda: fn.readers.caffe(path=write(tmp_path / "a", records))[0])
    assert_same(got, [PIXELS, PIXELS[..., 1:2]])


def test_a_database_that_shrinks_during_a_run_is_an_error(tmp_path):
    path = write(tmp_path / "a", [datum(bytes(99_000), 1)])
    pipe = pipeline(lambda: fn.readers.caffe(path=path)[0])
    pipe.build()
    os.truncate(tmp_path / "a" / "data.mdb", 70_000)
    with pytest.raises(RuntimeError, match=r"a at key key0: the database has shrunk"):
        pipe.run()


def test_sparse_labels_are_expanded(tmp_path):
    path = write(tmp_path / "a", [[[2, 0], [0.5, 0.25], [7]], [[], [], [8]]])
    options = {"path": path, "image_available": False, "num_labels": 3}
    plain, numbers = run(lambda: tuple(fn.readers.caffe2(label_type=1, **options)))
    assert_same(numbers, [np.int32([2, 0]), np.int32([])])
    assert_same(plain, np.int32([[1, 0, 1], [0, 0, 0]]))
    weighted, _, others = run(
        lambda: tuple(fn.readers.caffe2(label_type=3, additional_inputs=1, **options))
    )
    assert_same(weighted, np.float32([[0.25, 0, 0.5], [0, 0, 0]]))
    assert_same(others, np.int32([[7], [8]]))


def test_tensors_after_sparse_labels_and_an_optional_box(tmp_path):
    path = write(tmp_path / "a", [[b"a", [0], [5, 6]], [b"b", [0], [7], [1, 2, 3, 4]]])
    options = {"label_type": 1, "additional_inputs": 1, "bbox": True}
    *_, others, boxes = run(lambda: tuple(fn.readers.caffe2(path=path, **options)))
    assert [array.tolist() for array in others + boxes] == [[5, 6], [7], [], [1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("name", "good", "bad", "cause"),
    [
        ("caffe", datum(b"a", 1), datum(b"abc", 1)[:3], "not a protocol buffer"),
        ("caffe", RAW + datum(bytes(24), 1), RAW + datum(bytes(23), 1), "do not fill"),
        ("caffe", datum(b"a", 1), RAW + datum(bytes(24), 1), "encoding differs"),
        ("caffe2", [b"a", [0]], [b"a"], "fewer than 2 tensors"),
        ("caffe2", [b"a", [0]], [b"a", [1]], "`num_labels`, 1, leaves out"),
    ],
)
def test_a_bad_record_is_named_or_skipped(tmp_path, name, good, bad, cause):
    path = write(tmp_path / "a", [good, bad, good, good])
    options = {"label_type": 1} if name == "caffe2" else {}

    def graph():
        return getattr(fn.readers, name)(path=path, **options)[1]

    with pytest.raises(RuntimeError, match=f"a at key key1: .*{cause}"):
        run(graph, batch_size=4)
    assert_same(run(graph, batch_size=4, on_error="skip"), [np.int32([1])] * 4)


def test_databases_that_cannot_be_read(tmp_path):
    write(tmp_path / "short", [datum(bytes(99_000), 1)])
    os.truncate(tmp_path / "short" / "data.mdb", 70_000)
    write(tmp_path / "empty", [])
    (tmp_path / "text").write_text("text" * 9000)
    causes = {"short": "cut short", "empty": "no records", "text": "cannot open", "gone": "gone"}
    for name, cause in causes.items():
        with pytest.raises(RuntimeError, match=cause):
            run(lambda name=name: fn.readers.caffe(path=tmp_path / name)[0])


def test_a_database_that_is_made_again_is_read_anew(tmp_path):
    for count in (1, 2):
        shutil.rmtree(tmp_path / "a", ignore_errors=True)
        path = write(tmp_path / "a", [datum(b"a", count + n) for n in range(count)])
        labels = run(lambda path=path: fn.readers.caffe(path=path)[1])
        assert np.ravel(labels).tolist() == [count, 2 * count - 1]
