"""Shards by pattern, indexes that are opened late, and manifests."""

import gzip
import json
import os
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from records import example, write_recordio, write_tar, write_tfrecord
from servers import Server, isolated
from support import pipeline

from feedline import PipelineError, fn, tfrecord
from feedline._cli.main import main
from feedline._compiler.loader import cache_folder
from feedline._datasets.records import census, held, manifest
from feedline._datasets.records.shards import Shards
from feedline._datasets.webdataset.index import index_text

KINDS = "rec", "tfrecord", "tar"
DATA = {"data": tfrecord.FixedLenFeature((), tfrecord.string, "")}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    cache_folder()  # kernels stay where they are
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture
def large(monkeypatch):
    """Treat any dataset as too large to be opened whole."""
    monkeypatch.setattr(census, "_SMALL_FILES", 0)
    monkeypatch.setattr(census, "_SMALL_URLS", 0)


@pytest.fixture(params=["small", "large"])
def size(request):
    if request.param == "large":
        request.getfixturevalue("large")
    return request.param


@pytest.fixture
def opened(monkeypatch):
    numbers, original = [], Shards.open
    monkeypatch.setattr(Shards, "open", lambda self, n: numbers.append(n) or original(self, n))
    return numbers


def payloads(shard, count=None):
    counted = range(4 + shard % 3 if count is None else count)
    return [b"%d.%d " % (shard, n) * (150 + n) for n in counted]


def write(folder, kind, shard, contents=None):
    stem, contents = folder / f"{shard:03}", payloads(shard) if contents is None else contents
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "rec":
        write_recordio(stem, enumerate(contents))
    elif kind == "tfrecord":
        write_tfrecord(stem, [example({"data": data}) for data in contents])
    else:
        write_tar(f"{stem}.tar", {f"{n}.bin": data for n, data in enumerate(contents)})
        Path(f"{stem}.idx").write_bytes(index_text(f"{stem}.tar"))
    return Path(f"{stem}.{kind}")


def dataset(folder, kind, shards=5):
    for shard in range(shards):
        write(folder, kind, shard)
    return [data for shard in range(shards) for data in payloads(shard)]


def reading(kind, paths, indexes=None, batch_size=1, on_error="raise", **options):
    def graph():
        if kind == "rec":
            return fn.readers.mxnet(path=paths, index_path=indexes, name="r", **options)[0]
        if kind == "tar":
            chosen = {"ext": "bin", "name": "r"} | options
            return fn.readers.webdataset(paths=paths, index_paths=indexes, **chosen)
        chosen = {"features": DATA, "name": "r"} | options
        return fn.readers.tfrecord(path=paths, index_path=indexes, **chosen)["data"]

    return pipeline(graph, batch_size, exec_async=False, exec_pipelined=False, on_error=on_error)


def batches(pipe, count):
    return [bytes(np.array(sample)) for _ in range(count) for sample in pipe.run()[0]]


def epoch(pipe):
    return batches(pipe, pipe.epoch_size("r"))


def command(*arguments, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@every_kind
def test_patterns_give_the_shards_and_their_indexes(tmp_path, kind, size, caplog):
    wanted = dataset(folder := tmp_path / "set [1]", kind)
    for _ in range(2):  # the second time, with a manifest
        for paths in "", f"*.{kind}", f"{{000..004}}.{kind}", "0*":
            for indexes in None, "", "*.idx", "{000..004}.idx", "*":
                given = None if indexes is None else folder / indexes
                assert epoch(reading(kind, folder / paths, given)) == wanted
        command("index", folder)
    assert not caplog.text


def test_indexes_are_paired_by_name(tmp_path):
    dataset(tmp_path, "tfrecord", 3)
    (indexes := tmp_path / "indexes").mkdir()
    for shard, name in enumerate(["a", "a-b", "a.b"]):  # the two kinds sort differently
        (tmp_path / f"{shard:03}.tfrecord").rename(tmp_path / f"{name}.tfrecord")
        (tmp_path / f"{shard:03}.idx").rename(indexes / f"{name}.idx")
    (indexes / "0-validation.idx").write_text("0 1\n")
    assert epoch(reading("tfrecord", tmp_path, indexes)) == payloads(1) + payloads(2) + payloads(0)
    (indexes / "a.b.idx").unlink()
    with pytest.raises(PipelineError, match=r"none of the 3 indexes.*a\.b\.tfrecord"):
        reading("tfrecord", tmp_path, indexes).build()


def test_indexes_of_other_names_are_paired_by_their_numbers(tmp_path):
    wanted = dataset(tmp_path, "rec", 3)
    for shard in range(3):
        (tmp_path / f"{shard:03}.idx").rename(tmp_path / f"offsets_{shard}.txt")
    assert epoch(reading("rec", tmp_path, tmp_path / "*.txt")) == wanted
    (tmp_path / "offsets_1.txt").rename(tmp_path / "offsets_3.txt")
    with pytest.raises(PipelineError, match=r"001\.rec would get the index .*offsets_2"):
        reading("rec", tmp_path, tmp_path / "*.txt").build()


def test_a_file_stands_for_itself_and_no_match_is_an_error(tmp_path):
    dataset(tmp_path, "tar", 2)
    for name in "{000..001}.tar", "00[01].tar", "*.tar":
        write(tmp_path, "tar", 7).rename(tmp_path / name)
        assert epoch(reading("tar", tmp_path / name)) == payloads(7)
    for name in "x*.tar", "x{0..3}.tar", "absent/*.tar":
        with pytest.raises(PipelineError, match="no file matches"):
            reading("tar", tmp_path / name).build()
    with pytest.raises(PipelineError, match="no shard"):
        reading("tar", tmp_path / "*.idx").build()
    with pytest.raises((PipelineError, OSError), match=r"002\.tar"):
        reading("tar", tmp_path / "{000..002}.tar").build()


@every_kind
@pytest.mark.parametrize("counted_by", ["manifest", "indexes", "cache"])
def test_a_rank_opens_only_the_shards_that_it_reads(tmp_path, kind, counted_by, large, opened):
    wanted = dataset(tmp_path, kind, 12)
    indexes = tmp_path / "{000..011}.idx" if counted_by == "indexes" else None
    if counted_by == "manifest":
        command("index", tmp_path)
    elif counted_by == "cache":
        reading(kind, tmp_path).build()
    opened.clear()
    pipe = reading(kind, tmp_path, indexes, shard_id=3, num_shards=4)
    assert pipe.epoch_size("r") == len(wanted)
    assert batches(pipe, 10) == wanted[45:55]
    assert {9, 10} <= set(opened) <= {0, 9, 10, 11}


@every_kind
def test_indexes_that_are_dropped_are_opened_again(tmp_path, kind, request, monkeypatch, opened):
    dataset(tmp_path, kind, 12)
    options = {"batch_size": 7, "random_shuffle": True, "initial_fill": 256, "seed": 1}
    wanted = batches(pipe := reading(kind, tmp_path, tmp_path, **options), 20)
    names = [sample.source_info() for sample in pipe.run()[0]]
    request.getfixturevalue("large")
    monkeypatch.setattr(held, "_FEWEST_SHARDS", 2)
    monkeypatch.setenv("FEEDLINE_INDEXED_SAMPLES", "15")
    pipe = reading(kind, tmp_path, tmp_path, **options)
    assert batches(pipe, 20) == wanted
    assert [sample.source_info() for sample in pipe.run()[0]] == names
    assert len(opened) > 50


def test_thousands_of_links_are_indexed_counted_and_resumed(tmp_path, opened):
    first = write(tmp_path / "own", "rec", 0, payloads(0, 300))
    (folder := tmp_path / "links").mkdir()
    for number in range(2100):
        os.link(first, folder / f"{number:04}.rec")
    command("index", folder)
    graph = lambda: fn.readers.mxnet(path=folder, name="r", shard_id=5, num_shards=8)[0]  # noqa: E731
    pipe = pipeline(graph, 4, enable_checkpointing=True)
    assert pipe.epoch_size("r") == 630_000
    assert batches(pipe, 2) == payloads(0, 300)[150:158]
    resumed = pipeline(graph, 4, checkpoint=pipe.checkpoint())
    assert batches(resumed, 1) == payloads(0, 300)[158:162]
    assert set(opened) == {1312}

    # Version 1 named 64 samples with their offsets, which takes their shards' indexes.
    fields = json.loads(pipeline(graph, 4, enable_checkpointing=True).checkpoint())
    starts = np.cumsum([0, *(32 + len(data) + -len(data) % 4 for data in payloads(0, 300))])
    places = [divmod(int(number), 300) for number in np.linspace(0, 629_999, 64)]
    names = [f"{shard:04}.rec, record {n} at byte {starts[n]}" for shard, n in places]
    fields = {key: fields[key] for key in ("format", "seed", "batch_size", "graph", "sources")}
    fields |= {"version": 1, "iteration": 3, "iterator": None}

    def version_1(names):
        fields["graph"]["datasets"][0]["names"] = checksum(names)
        return pipeline(graph, 4, checkpoint=json.dumps(fields | {"checksum": checksum(fields)}))

    assert batches(version_1(names), 1) == payloads(0, 300)[162:166]
    with pytest.raises(PipelineError, match="saved for the dataset"):
        version_1(names[::-1]).build()


def checksum(value):
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())


@every_kind
@pytest.mark.parametrize("style", ["blank", "crlf", "subset", "gzip", "cut"])
def test_a_count_from_an_index_is_the_true_one(tmp_path, kind, style, large, caplog):
    wanted = dataset(tmp_path, kind)
    shard, index = tmp_path / f"003.{kind}", tmp_path / "003.idx"
    lines = index.read_bytes().splitlines(keepends=True)
    if style == "blank":
        index.write_bytes(b"\xef\xbb\xbf" + b" \n".join(lines) + b"\n")
    elif style == "crlf":
        index.write_bytes(b"".join(lines).replace(b"\n", b"\r\n"))
    elif style == "gzip" and kind != "rec":
        shard.write_bytes(gzip.compress(shard.read_bytes()))
    elif style == "subset":
        index.write_bytes(b"".join(lines[:-1]).replace(b"v1.2 4", b"v1.2 3"))
        wanted.remove(payloads(3)[-1])
    elif style == "cut":
        os.truncate(shard, shard.read_bytes().index(payloads(3)[-1]) + 9)
        wanted.remove(payloads(3)[-1])
    for _ in range(2):  # the second time, from the cache
        caplog.clear()
        assert epoch(pipe := reading(kind, tmp_path, tmp_path, on_error="skip")) == wanted
        assert ("003.idx covers only part" in caplog.text) == (style == "subset")
        assert [source for source, _ in pipe.skipped] == [str(shard)] * (style == "cut")


@every_kind
def test_a_manifest_moves_with_its_shards(tmp_path, kind, size):
    wanted = dataset(tmp_path / "old", kind)
    command("index", tmp_path / "old" / f"{{000..001}}.{kind}", "--force")
    command("index", tmp_path / "old" / f"00[2-4].{kind}", "--force")
    shutil.copytree(tmp_path / "old", tmp_path / "new", copy_function=shutil.copyfile)
    shutil.rmtree(tmp_path / "old")
    listed = json.loads((tmp_path / "new" / manifest.NAME).read_text())["shards"]
    assert [entry["samples"] for entry in listed.values()] == [4, 5, 6, 4, 5]
    write(tmp_path / "new", kind, 5)
    assert epoch(reading(kind, tmp_path / "new")) == wanted + payloads(5)


def test_a_manifest_is_found_beside_the_indexes(tmp_path, large, opened, monkeypatch):
    wanted = dataset(tmp_path / "data", "rec")
    command("index", tmp_path / "data", "--into", tmp_path / "indexes")
    monkeypatch.delattr(census._Census, "_count_the_rest")
    pipe = reading("rec", tmp_path / "data", tmp_path / "indexes")
    assert pipe.epoch_size("r") == len(wanted) and not opened
    assert epoch(pipe) == wanted


@every_kind
@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("change", ["more", "fewer", "reordered", "count", "emptied"])
def test_a_stale_manifest_names_the_shard(tmp_path, kind, change, on_error, size):
    dataset(tmp_path, kind)
    if change == "emptied":
        write(tmp_path, kind, 3, [])
    command("index", tmp_path / f"*.{kind}", "--force")
    contents = {"more": payloads(3, 9), "fewer": payloads(3, 2), "reordered": payloads(3)[::-1]}
    if change == "count":
        stored = json.loads((tmp_path / manifest.NAME).read_text())
        stored["shards"][f"003.{kind}"]["samples"] -= 1
        (tmp_path / manifest.NAME).write_text(json.dumps(stored))
    else:
        write(tmp_path, kind, 3, contents.get(change))
    with pytest.raises(PipelineError, match=rf"003\.{kind} has .*manifest.* is stale"):
        pipe = reading(kind, tmp_path, on_error=on_error)
        pipe.build()
        assert size == "large"
        epoch(pipe)
    command("index", tmp_path / f"*.{kind}", "--force")
    assert epoch(reading(kind, tmp_path))[15:-5] == contents.get(change, payloads(3))


def test_a_shard_that_is_gone_from_its_folder_is_missed(tmp_path, size):
    wanted = dataset(tmp_path, "rec", 3)[:9]
    command("index", tmp_path)
    (tmp_path / "002.rec").unlink()
    with pytest.raises(PipelineError, match=r"manifest\.json lists .*002\.rec, which is gone"):
        reading("rec", f"{tmp_path}/").build()
    assert epoch(pipe := reading("rec", tmp_path, on_error="skip")) == wanted
    assert [source for source, _ in pipe.skipped] == [str(tmp_path / "002.rec")]
    assert epoch(reading("rec", tmp_path / "*.rec")) == wanted
    command("index", tmp_path)
    assert epoch(reading("rec", tmp_path)) == wanted


def test_a_stale_index_of_the_manifest_is_not_followed(tmp_path, size):
    contents = [bytes(20000), *(bytes([n]) * 600 * n for n in (1, 2, 3, 4, 5, 6)), bytes(20000)]
    for shard in range(2):
        path = write(tmp_path, "tar", shard, contents)
    command("index", tmp_path)
    contents[1:3] = contents[2:0:-1]
    write_tar(path, {f"{n}.bin": data for n, data in enumerate(contents)})
    os.utime(path, (1, 1))
    assert epoch(reading("tar", tmp_path))[8:] == contents


@every_kind
def test_a_shard_that_is_cut_after_its_manifest_is_written(tmp_path, kind, size):
    wanted, shard = dataset(tmp_path, kind), tmp_path / f"002.{kind}"
    command("index", tmp_path)
    os.truncate(shard, shard.read_bytes().index(payloads(2)[4]) + 9)
    with pytest.raises(PipelineError, match=rf"002\.{kind}.*cut short.*on_error"):
        reading(kind, tmp_path).build()
    assert epoch(pipe := reading(kind, tmp_path, on_error="skip")) == wanted[:13] + wanted[15:]
    assert [source for source, _ in pipe.skipped] == [str(shard)]


@every_kind
@pytest.mark.parametrize("harm", ["cut", "removed"])
def test_a_shard_that_is_harmed_before_it_is_opened(tmp_path, kind, harm, large):
    wanted, shard = dataset(tmp_path, kind), tmp_path / f"002.{kind}"
    strict, lenient = (reading(kind, tmp_path, tmp_path, on_error=e) for e in ("raise", "skip"))
    strict.build(), lenient.build()
    cut = shard.read_bytes().index(payloads(2)[4]) + 9
    os.truncate(shard, cut) if harm == "cut" else shard.unlink()
    with pytest.raises(PipelineError, match=rf"002\.{kind}"):
        epoch(strict)
    lost = payloads(2)[4 * (harm == "cut") :]
    assert set(epoch(lenient)) == set(wanted) - set(lost)
    assert len(lenient.skipped) == len(lost) and f"002.{kind}" in lenient.skipped[0].source


def test_a_manifest_counts_the_samples_that_have_the_components(tmp_path, large, opened):
    for shard in range(4):
        members = {"a.BIN": b"a", "a.cls": b"1", "b.bin": b"b", "c.cls": b"3", "d.raw": b"d"}
        write_tar(tmp_path / f"{shard}.tar", members)
    command("index", tmp_path)
    for ext, is_exact, wanted in [("bin", True, b"b"), ("bin;raw", False, b"abd")]:
        opened.clear()
        options = {"missing_component_behavior": "skip", "case_sensitive_extensions": is_exact}
        pipe = reading("tar", tmp_path, ext=ext, **options)
        assert pipe.epoch_size("r") == 4 * len(wanted) and opened == [0]
        assert b"".join(epoch(pipe)) == wanted * 4


def test_a_damaged_or_newer_manifest_is_named(tmp_path):
    dataset(tmp_path, "rec", 2)
    command("index", tmp_path)
    text = (path := tmp_path / manifest.NAME).read_text()
    for bad in text.replace(": 1,", ": 2,", 1), text.replace('s": 4', 's": -4'), "[]", text[:90]:
        path.write_text(bad)
        with pytest.raises(PipelineError, match=r"manifest\.json (is damaged|has version 2)"):
            reading("rec", tmp_path).build()
    command("index", tmp_path, exit_code=1)
    command("index", tmp_path, "--force")
    assert path.read_text() == text


def test_a_manifest_of_version_1_still_counts(tmp_path, large, opened):
    shutil.copyfile(Path(__file__).parents[1] / "data/manifest-1.json", tmp_path / manifest.NAME)
    wanted = {kind: dataset(tmp_path, kind, 3) for kind in KINDS}
    for kind in KINDS:
        opened.clear()
        pipe = reading(kind, tmp_path)
        assert pipe.epoch_size("r") == 15 and opened == [0] * (kind == "tar")
        assert epoch(pipe) == wanted[kind]


@pytest.fixture
def served(tmp_path, tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("home")), Server(tmp_path) as server:
        yield server, server.url


@every_kind
def test_remote_shards_are_fetched_only_when_they_are_near(
    tmp_path, kind, served, large, monkeypatch
):
    wanted, (server, url) = dataset(tmp_path, kind, 30), served
    for index in tmp_path.glob("*.idx"):
        index.unlink()
    command("index", f"{url}/{{000..029}}.{kind}", "--into", tmp_path)
    server.seen.clear()
    monkeypatch.setenv("FEEDLINE_READ_AHEAD_BYTES", "30000")
    pipe = reading(kind, f"{url}/{{000..029}}.{kind}", batch_size=3)
    assert batches(pipe, 10) == wanted[:30]
    asked = {Path(request.target).name[:3] for request in server.seen if ".idx" in request.target}
    assert "007" in asked and "020" not in asked
    assert batches(pipe, 40) == wanted[30:]


def test_a_remote_shard_that_has_changed_or_gone(tmp_path, served, large):
    wanted, pattern = dataset(tmp_path, "rec"), f"{served[1]}/{{000..004}}.rec"
    command("index", tmp_path)
    (tmp_path / "003.rec").unlink()
    assert set(epoch(reading("rec", pattern, on_error="skip"))) == set(wanted) - set(payloads(3))
    write(tmp_path, "rec", 3, payloads(3, 7))
    with pytest.raises(PipelineError, match=r"003\.rec has .* is stale"):
        epoch(reading("rec", pattern, on_error="skip"))


def test_check_takes_patterns(tmp_path, served):
    dataset(tmp_path, "tfrecord", 3)
    for pattern in tmp_path / "00[01]*", f"{served[1]}/{{000..001}}.tfrecord":
        assert "Samples     9 " in command("check", pattern, "--no-decode")
    assert "lists nothing" in command("check", f"{served[1]}/*.tfrecord", exit_code=1)
    assert "no file matches" in command("check", tmp_path / "x*", exit_code=1)
    assert "does not exist" in command("check", tmp_path / "x", exit_code=2)
