"""`readers.parquet`, on Parquet and Arrow files."""

import collections
import datetime
import decimal
import itertools
import os
import subprocess
import sys
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from PIL import Image
from servers import Server, isolated
from support import assert_same, encode, photo, pipeline, samples

from feedline import PipelineError, fn
from feedline._cli.main import main
from feedline._core.data.text import texts_of
from feedline._datasets.tables.columns import Column
from feedline._datasets.tables.files import TableFile
from feedline._frontends.pipeline.pipeline import built

FORMATS = pytest.mark.parametrize("kind", ["parquet", "arrow", "arrows", "feather"])


def write(path, table, group=3, **options):
    table = table if isinstance(table, pa.Table) else pa.table(table)
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=group, **options)
        return path
    new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
    options = pa.ipc.IpcWriteOptions(compression="zstd" if path.suffix == ".feather" else None)
    with new(path, table.schema, options=options) as writer:
        writer.write_table(table, group)
    return path


def reading(paths, columns, count, on_error="raise", **options):
    graph = lambda: tuple(fn.readers.parquet(paths=paths, columns=columns, **options).values())  # noqa: E731
    return pipeline(graph, count, on_error=on_error)


def column(paths, name, count, **options):
    (batch,) = reading(paths, name, count, **options).run()
    return texts_of(batch._batch) or samples(batch)


def source_of(pipe):
    (reader,) = built(pipe).executor.readers.values()
    return reader.source


def numbered(path, numbers, group=3, size=40, **options):
    data = [b"%08d" % n * (size // 8) for n in numbers]
    return write(path, {"id": list(numbers), "data": data}, group, **options)


def ids_in(pipe, steps):
    seen = []
    for _ in range(steps):
        ids, data = map(samples, pipe.run())
        assert [int(each[-8:].tobytes()) for each in data] == ids
        seen += map(int, ids)
    return seen


@pytest.fixture
def decodes(monkeypatch):
    """Counts how often each group is decoded."""
    counts, pieces = collections.Counter(), TableFile.pieces

    def counted(file, group, columns):
        counts[file.path, group] += 1
        return pieces(file, group, columns)

    monkeypatch.setattr(TableFile, "pieces", counted)
    return counts


@FORMATS
def test_every_kind_of_column(tmp_path, kind):
    random, count = np.random.default_rng(0), 50
    lengths = random.integers(0, 4, count)
    blobs, words = [random.bytes(n) for n in lengths], ["é\r\n" * n for n in lengths]
    boxes = [random.random((n, 4), np.float32) for n in lengths]
    cubes = random.integers(0, 99, (count, 2, 3), np.int16)
    objects = [[{"box": box, "kind": n} for n, box in enumerate(rows)] for rows in boxes]
    box, days = pa.list_(pa.float32(), 4), lengths.astype(np.int32)
    as_bytes = [np.frombuffer(blob, np.uint8) for blob in blobs]
    plain = {t: random.integers(0, 99, count).astype(t) for t in "bBhHiIlLefd"}
    plain["?"] = lengths > 1
    cases = {name: (values, values) for name, values in plain.items()} | {
        "binary": (blobs, as_bytes),
        "large": (pa.array(blobs, pa.large_binary()), as_bytes),
        "fixed": (pa.array([b"ab"] * count, pa.binary(2)), [np.uint8([97, 98])] * count),
        "file": ([{"bytes": blob, "path": "a"} for blob in blobs], as_bytes),
        "words": (words, words),
        "view": (pa.array(words, pa.string_view()), words),
        "category": (pa.array(words).dictionary_encode(), words),
        "list": ([np.arange(n) for n in lengths],) * 2,
        "flags": ([np.arange(n) > 0 for n in lengths],) * 2,
        "boxes": (pa.array(list(map(list, boxes)), pa.large_list(box)), boxes),
        "tensor": (pa.FixedShapeTensorArray.from_numpy_ndarray(cubes), cubes),
        "date": ([datetime.date(1970, 1, 1 + n) for n in lengths], days),
        "price": ([decimal.Decimal(f"{n}.25") for n in lengths], lengths + 0.25),
        "a.b": (lengths, lengths),
        "meta.size.w": ([{"size": {"w": n, "h": 0}, "x": "x"} for n in lengths], lengths),
        "objects.box": (
            pa.array(objects, pa.list_(pa.struct({"box": box, "kind": pa.int8()}))),
            boxes,
        ),
        "captions.1": ([["a", word] for word in words], words),
    }
    table = {name if name == "a.b" else name.split(".")[0]: c[0] for name, c in cases.items()}
    path = write(tmp_path / f"a.{kind}", table, 35)
    outputs = reading(path, list(cases), count).run()
    for (name, (_, wanted)), got in zip(cases.items(), outputs, strict=True):
        if wanted is words:
            assert texts_of(got._batch) == words, name
        else:
            assert_same(samples(got), list(wanted))


@FORMATS
def test_nulls_are_errors_unless_they_are_filled(tmp_path, kind):
    table = {
        "n": [1, 2, 3, None, 5],
        "text": ["a", None, "c", "d", "e"],
        "list": [[1], [2], [3, None], None, []],
        "nested": [{"x": 1}] * 4 + [None],
        "ragged": [[[1], [2]], [[1], [2, 3]], [], [], []],
    }
    path = write(tmp_path / f"a.{kind}", table)
    for name, row in {"n": 3, "text": 1, "list": 2, "nested.x": 4}.items():
        with pytest.raises(PipelineError, match=rf"a\.{kind}, row {row}: its '{name}' .* null"):
            column(path, name, 5)
    with pytest.raises(PipelineError, match=r"row 1: .* different lengths"):
        column(path, "ragged", 5)
    assert column(path, "n", 5, fill_nulls={"n": -1}) == [1, 2, 3, -1, 5]
    assert column(path, "text", 2, fill_nulls={"text": ""}) == ["a", ""]
    assert column(path, "list", 3, fill_nulls={"list": 0})[2].tolist() == [3, 0]
    assert set(map(int, column(path, "n", 5, on_error="skip"))) == {1, 2, 3, 5}
    with pytest.raises(PipelineError, match=r"0\.5 cannot fill it"):
        column(path, "n", 5, fill_nulls={"n": 0.5})
    path = write(tmp_path / f"b.{kind}", {"list": [None, [1], None]})
    assert [len(each) for each in column(path, "list", 3, fill_nulls={"list": []})] == [0, 1, 0]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "brotli", "lz4"])
def test_large_values_in_pages_of_every_kind(tmp_path, version, compression, monkeypatch):
    random, through_pyarrow, cells = np.random.default_rng(0), set(), Column.cells
    monkeypatch.setattr(Column, "cells", lambda c, p: through_pyarrow.add(c.name) or cells(c, p))
    pool = [random.bytes(size) for size in random.integers(0, 40_000, 40)] + [b""]
    blobs = [pool[n] for n in random.integers(0, len(pool), 70).repeat(random.choice([1, 9], 70))]
    blobs, files = blobs[:90], pa.array([{"bytes": blob, "path": None} for blob in blobs[:90]])
    table = pa.table({"file": files, "required": blobs, "gaps": [*blobs[:80], None, *blobs[81:]]})
    table = table.cast(table.schema.set(1, table.field(1).with_nullable(False)))
    options = {"data_page_version": version, "compression": compression, "write_batch_size": 7}
    options |= {"data_page_size": 50}
    ways = {}, {"use_dictionary": False}, {"dictionary_pagesize_limit": 100_000}
    for more, has_sums in itertools.product(ways, [True, False]):
        more = more | {"write_page_checksum": has_sums}
        path = write(tmp_path / "a.parquet", table, 90, **options, **more)
        outputs = reading(path, table.column_names, 90, fill_nulls={"gaps": blobs[80]}).run()
        assert [list(map(bytes, samples(output))) for output in outputs] == [blobs] * 3
        assert through_pyarrow == {"gaps"}


def test_a_string_that_is_not_utf8(tmp_path):
    path = write(tmp_path / "a.parquet", {"s": pa.array([b"a", b"\xff"]).view(pa.string())})
    with pytest.raises(PipelineError, match="row 1: in its 's', it is not UTF-8"):
        column(path, "s", 2)


def test_mistakes_are_named_at_build(tmp_path):
    first = write(tmp_path / "0.parquet", {"label": [1], "s": [{"a": 1}], "words": [["a"]]})
    write(tmp_path / "1.parquet", {"label": [0.5]})
    for paths, name, message in [
        (first, "lable", "no column 'lable', among .* perhaps 'label'"),
        (first, "s", r"has the fields \['a'\]"),
        (first, "s.b", "has no field 'b'"),
        (first, "words", "pick one"),
        (tmp_path, "label", r"1\.parquet has 0-D float64 in 'label', and .*0\.parquet 0-D int64"),
        (tmp_path, "s.a", r"1\.parquet has no column"),
        (tmp_path / "*.arrow", "label", "no file matches"),
        (tmp_path / "{0..2}.parquet", "label", r"No such file.*2\.parquet"),
    ]:
        with pytest.raises(PipelineError, match=message):
            reading(paths, name, 1, on_error="skip").build()


@FORMATS
def test_rows_that_name_their_files(tmp_path, kind):
    (tmp_path / "near").write_bytes(b"near")
    cells = [(b"inside", "no"), (None, "near"), (None, str(tmp_path / "near")), (None, "gone")]
    rows = [{"bytes": data, "path": name} for data, name in cells]
    path = write(tmp_path / f"a.{kind}", {"image": rows})
    assert list(map(bytes, column(path, "image", 3))) == [b"inside", b"near", b"near"]
    assert column(path, "image.path", 2) == ["no", "near"]
    with pytest.raises(PipelineError, match="row 3: gone: No such file"):
        column(path, "image", 4)
    path = write(tmp_path / f"b.{kind}", {"image": rows[1:3]})  # its bytes have no type
    assert list(map(bytes, column(path, "image", 2))) == [b"near", b"near"]


def test_what_datasets_writes(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        datasets = pytest.importorskip("datasets")
    pixels, names = [photo(20, 30, n) for n in range(7)], ["dog", "cat", "owl"]
    features = {
        "image": datasets.Image(),
        "kind": datasets.ClassLabel(names=names),
        "grid": datasets.Array2D((2, 2), "int32"),
    }
    rows = {"image": list(map(Image.fromarray, pixels)), "kind": [n % 3 for n in range(7)]}
    rows["grid"] = [np.full((2, 2), n, np.int32) for n in range(7)]
    data = datasets.Dataset.from_dict(rows, datasets.Features(features))
    datasets.DatasetDict(train=data).save_to_disk(tmp_path / "saved", num_shards={"train": 2})
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"more": 1})  # it leaves a file
    data.to_parquet(tmp_path / "a.parquet", batch_size=2)
    for path in (tmp_path / "saved/train", tmp_path / "a.parquet"):

        def graph(path=path):
            row = fn.readers.parquet(paths=path, columns=list(features))
            return fn.decoders.image(row["image"]), row["kind"], row["grid"]

        pipe = pipeline(graph, 7)
        for got, wanted in zip(pipe.run(), (pixels, rows["kind"], rows["grid"]), strict=True):
            assert_same(samples(got), wanted)
        source = source_of(pipe)
        assert (len(source), source.class_names()) == (7, names)
        assert source.classes().tolist() == rows["kind"]
    with pytest.raises(PipelineError, match=r"has the splits \['train'\]"):
        column(tmp_path / "saved", "kind", 1)


def test_dictionaries_that_change_along_a_stream(tmp_path):
    parts = [["a", "b"], ["a", "b", "c"], ["x"], ["x", "y"]]
    batches = [pa.record_batch({"s": pa.array(part).dictionary_encode()}) for part in parts]
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with pa.ipc.new_stream(tmp_path / "a", batches[0].schema, options=options) as writer:
        for batch in (batches[0].slice(0, 0), *batches):
            writer.write_batch(batch)
    assert "".join(column(tmp_path / "a", "s", 8)) == "ababcxxy"


@pytest.mark.parametrize("budget", ["1e9", "1"])
def test_a_shuffled_epoch_is_whole_and_decodes_few_groups_twice(
    tmp_path, decodes, monkeypatch, budget
):
    monkeypatch.setenv("FEEDLINE_TABLE_BYTES", budget)
    for part in range(4):
        numbered(tmp_path / f"{part}.parquet", range(part * 2500, part * 2500 + 2500), 100)
    numbered(tmp_path / "empty.parquet", [])
    pipe = reading(tmp_path, ["id", "data"], 50, random_shuffle=True)
    seen = ids_in(pipe, 200)
    assert sorted(seen) == list(range(10000)) != seen
    assert sum(decodes.values()) < 2.5 * len(decodes)
    assert sorted(ids_in(pipe, 200)) == list(range(10000))


def test_reading_at_random_settles_down(tmp_path, decodes, monkeypatch):
    monkeypatch.setenv("FEEDLINE_TABLE_BYTES", "1e5")
    pipe = reading(numbered(tmp_path / "a.parquet", range(4000), 100), ["id", "data"], 2)
    source, context = source_of(pipe), built(pipe).executor._steps[0].context
    for numbers in np.random.default_rng(0).integers(0, 4000, (600, 2)):
        assert source.read(numbers, context)[0].flat().tolist() == numbers.tolist()
    assert max(decodes.values()) <= 3


def test_skipping_in_a_large_table_decodes_no_other_groups(tmp_path, decodes):
    table = {"n": pa.array(np.arange(70000), mask=np.arange(70000) % 10 == 0)}
    pipe = reading(write(tmp_path / "a.parquet", table, 1000), "n", 50, on_error="skip")
    assert all((pipe.run()[0].as_array() % 10).all() for _ in range(10))
    assert len(decodes) <= 3


HUGE = """
import sys
from feedline import fn, pipeline_def
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
def read(path, steps):
    graph = lambda: tuple(
        fn.readers.parquet(paths=path, columns=["id", "data"], random_shuffle=True).values()
    )
    pipe, seen = pipeline_def(graph, batch_size=20, num_threads=1)(), set()
    for _ in range(steps):
        ids, data = pipe.run()
        assert [int(data.at(i)[-8:].tobytes()) for i in range(20)] == ids.as_array().tolist()
        seen.update(ids.as_array().tolist())
    return len(seen)
read(sys.argv[1], 1)
before = peak()
print(read(sys.argv[2], 200), peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("kind", ["parquet", "arrow", "arrows"])
def test_one_huge_group_takes_little_memory(tmp_path, kind):
    small = numbered(tmp_path / f"small.{kind}", range(20))
    huge = numbered(tmp_path / f"huge.{kind}", range(4000), 4000, 100_000, write_batch_size=16)
    environment = os.environ | {"FEEDLINE_TABLE_BYTES": "5e8"}
    output = subprocess.check_output([sys.executable, "-c", HUGE, small, huge], env=environment)
    huge.unlink()
    count, megabytes = map(int, output.split())
    assert count == 4000 and megabytes < 200


@FORMATS
def test_a_file_that_is_cut_short(tmp_path, kind):
    paths = [numbered(tmp_path / f"{n}.{kind}", range(9 * n, 9 * n + 9)) for n in range(2)]
    paths[1].write_bytes(paths[1].read_bytes()[:-60])
    with pytest.raises(PipelineError, match=rf"1\.{kind}: it is (damaged|cut short)"):
        reading(paths, "id", 1).build()
    pipe, left = reading(paths, ["id", "data"], 1, on_error="skip"), 15 if kind == "arrows" else 9
    assert ids_in(pipe, left + 1) == [*range(left), 0]
    assert [each.source for each in pipe.skipped] == [str(paths[1])]


@pytest.mark.parametrize("size", [40, 8000])
def test_a_damaged_group(tmp_path, size):
    path = numbered(tmp_path / "a.parquet", range(30), 3, size, write_page_checksum=True)
    chunk = pq.read_metadata(path).row_group(2).column(1)
    data = bytearray(path.read_bytes())
    data[chunk.data_page_offset - 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(PipelineError, match=r"a\.parquet, row 6: it is damaged"):
        column(path, "data", 30)
    seen = ids_in(reading(path, ["id", "data"], 10, on_error="skip"), 3)
    assert set(seen) == set(range(30)) - {6, 7, 8}


@FORMATS
def test_any_damage_gives_rows_or_an_error_that_names_the_file(tmp_path, kind):
    table = {"data": [b"abc"] * 6, "list": [[1, 2]] * 6}
    table["s"] = pa.array(list("ababab")).dictionary_encode()
    whole, random = write(tmp_path / f"a.{kind}", table).read_bytes(), np.random.default_rng(0)
    errors = 0
    for trial in range(150):
        data, path = bytearray(whole), tmp_path / f"{trial}.{kind}"
        data[random.integers(len(data))] = random.choice([0, 1, 127, 255])
        path.write_bytes(data)
        try:
            reading(path, list(table), 6).run()
        except PipelineError as error:
            assert path.name in str(error)
            errors += 1
    assert errors > 10


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_damaged_pages_of_large_values_give_what_pyarrow_gives(tmp_path, version, dictionary):
    options = {"data_page_version": version, "use_dictionary": dictionary, "compression": "none"}
    table = {"data": [bytes([200 + n]) * 5000 for n in range(3)]}
    whole = write(
        tmp_path / "a.parquet", table, write_statistics=False, store_schema=False, **options
    ).read_bytes()
    for place in [n for n in range(4, len(whole)) if not 200 <= whole[n] <= 202]:
        data, path = bytearray(whole), tmp_path / f"{place}.parquet"
        data[place] ^= 1 << place % 8
        path.write_bytes(data)
        try:
            got = list(map(bytes, column(path, "data", 3)))
        except PipelineError as error:
            assert path.name in str(error)
        else:
            assert got == table["data"] or got == pq.read_table(path)["data"].to_pylist()


def test_values_that_were_left_in_a_file_follow_its_changes(tmp_path):
    def written(name, blobs):
        table = pa.table({"data": blobs})
        return write(tmp_path / name, table, 200, compression="none", use_dictionary=False)

    random = np.random.default_rng(0)
    old = [random.bytes(size) for size in random.integers(3000, 9000, 600)]
    path = written("a.parquet", old)
    pipe, got = reading(path, ["data"], 2), []
    for step in range(300):
        if step == 2:
            os.utime(path, (1, 1))
        if step == 20:  # the groups keep their sizes, and every value moves
            new = [blob for first in (0, 200, 400) for blob in old[first : first + 200][::-1]]
            written("b.parquet", new).replace(path)
        got += map(bytes, samples(pipe.run()[0]))
    assert got[:40] == old[:40]
    assert all(blob in pair for blob, *pair in zip(got, old, new, strict=True))
    path.unlink()
    with pytest.raises(PipelineError, match=r"a\.parquet, row \d+"):
        for _ in range(3000):
            pipe.run()


@FORMATS
def test_a_file_that_changes(tmp_path, kind, caplog):
    path = numbered(tmp_path / f"a.{kind}", range(600))
    pipe = reading(path, ["id", "data"], 3)
    ids_in(pipe, 1)
    os.utime(path, (1, 1))
    assert ids_in(pipe, 50) == list(range(3, 153)) and "has changed" in caplog.text
    numbered(tmp_path / f"b.{kind}", range(700), 4).replace(path)
    with pytest.raises(PipelineError, match=rf"a\.{kind}, row \d+: its file (has )?changed"):
        ids_in(pipe, 140)


@FORMATS
def test_at_a_url(tmp_path, kind):
    for n in range(2):
        numbered(tmp_path / f"{n}.{kind}", range(60 * n, 60 * n + 60), 20, 8000)
    with isolated(tmp_path), Server(tmp_path) as server:
        pipe = reading(f"{server.url}/{{0..1}}.{kind}", ["id", "data"], 30, random_shuffle=True)
        assert sorted(ids_in(pipe, 4)) == list(range(120))


def test_check(tmp_path):
    good = encode(photo(40, 60))
    images = [{"bytes": data, "path": None} for data in (good, good[:400], good, None)]
    write(tmp_path / "a.parquet", {"image": images, "label": [0, 1, 1, 1], "tags": [["a"]] * 4})
    write(tmp_path / "b.arrows", {"image": images[:1], "label": [2]})
    (tmp_path / "c.parquet").write_bytes(b"PAR1")
    result = CliRunner().invoke(main, ["check", str(tmp_path)], catch_exceptions=False)
    assert result.exit_code == 1
    for clue in ("a.parquet, row 1: ", "a.parquet, row 3: ", "c.parquet: it is damaged", "1 (2)"):
        assert clue in result.output
