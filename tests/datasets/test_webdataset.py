"""`readers.webdataset` and `wds2idx`."""

import gzip
import io
import os
import tarfile

import numpy as np
import pytest
from click.testing import CliRunner
from support import assert_same, encode, photo, pipeline, run, samples

from feedline import fn, types
from feedline._cli.indexes import wds2idx

MEMBERS = {"d.x/a.jpg": b"A" * 700, "d.x/a.cls": b"1", "d.x/b.PNG": b"B", "d.x/c.cls": b"3"}
MEMBERS |= {"d.x/c.jpg": b"", "d.x/c.left.jpg": b"left"}
WANTED = [(b"A" * 700, b"1"), (b"", b""), (b"", b"3")]


def write(path, members=MEMBERS, dialect=tarfile.GNU_FORMAT):
    """A member's value is its bytes, or the name that it is a hard link to."""
    with tarfile.open(path, "w", format=dialect) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.LNKTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def indexed(path):
    assert CliRunner().invoke(wds2idx, [str(path)]).exit_code == 0
    return path.with_name(path.name.partition(".")[0] + ".idx")


def read(paths, ext=("jpg;png", "cls"), **options):
    """Return an epoch, as a tuple of bytes for each sample."""
    pipe = pipeline(
        lambda: tuple(fn.readers.webdataset(paths=paths, ext=ext, name="R", **options)), 16
    )
    rows = zip(*map(samples, pipe.run()), strict=True)
    return [tuple(part.tobytes() for part in row) for row in rows][: pipe.epoch_size("R")]


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("folder", ["", "é 1 2 " * 18 + "/"])
def test_dialects_with_and_without_an_index(tmp_path, dialect, folder):
    path = write(tmp_path / "a.tar", {folder + k: v for k, v in MEMBERS.items()}, dialect)
    assert read(path) == read(path, index_paths=indexed(path)) == WANTED


def test_choices_of_components(tmp_path):
    path = write(tmp_path / "a.tar")
    assert read(path, case_sensitive_extensions=False)[1] == (b"B", b"")
    assert read(path, missing_component_behavior="Skip") == WANTED[::2]
    assert read(path, ["left.jpg", "left.jpg;cls"])[2] == (b"left", b"3")
    with pytest.raises(RuntimeError, match=r"d.x/b.PNG\) has no component 'jpg;png'"):
        read(path, missing_component_behavior="error")
    with pytest.raises(RuntimeError, match="no samples with"):
        read(path, ["gif", "txt"])
    with pytest.raises(RuntimeError, match="missing_component_behavior"):
        read(path, missing_component_behavior="drop")


def test_archives_as_tar_makes_them_lose_nothing(tmp_path):
    members = {"README": b"?", "b.cls": b"2", "a.jpg": b"A", "._a.jpg": b"?", "b.jpg": "a.jpg"}
    path = write(tmp_path / "a.tar", members | {"a.cls": b"1"})
    wanted = [(b"A", b"2"), (b"A", b"1")]
    assert read(path) == read(path, index_paths=indexed(path)) == wanted
    (joined := tmp_path / "b.tar.gz").write_bytes(gzip.compress(path.read_bytes() * 2))
    assert read([joined, path]) == wanted * 3
    assert read(joined, index_paths=indexed(joined)) == wanted * 2


def test_types_and_a_sample_that_does_not_fit_its_type(tmp_path):
    values = [np.arange(count, dtype=np.float32) for count in (3, 9000, 0)]
    members = {f"{n}.bin": v.tobytes() for n, v in enumerate(values)} | {"3.bin": b"odd"}
    path = write(tmp_path / "a.tar", members)

    def graph():
        return fn.readers.webdataset(paths=path, ext="bin", dtypes=types.FLOAT)

    assert_same(run(graph, batch_size=4, on_error="skip")[:3], values)
    with pytest.raises(RuntimeError, match=r"a\.tar:\d+:3\.bin: 3 bytes"):
        run(graph, batch_size=4)


def test_an_index_of_the_old_format_as_an_editor_saves_it(tmp_path):
    path = write(tmp_path / "a.tar")
    (tmp_path / "i").write_bytes(b"\xef\xbb\xbfv1.1 1\r\n\r\njpg 512 700 cls 2048 1\r\n")
    assert read(path, index_paths=tmp_path / "i") == WANTED[:1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must start with"),
        ("v1.1 2\njpg 512 700", "cut short"),
        ("v1.2 1\njpg 512 700", "damaged at sample 0"),
        ("v1.1 2\njpg 512 700\n\n#N/A", "line 4: b'#N/A'"),
        ("v1.1 1\njpg 512 700\n#N/A", "line 3: b'#N/A'"),
        ("v1.1 1\njpg 512 -7", "damaged at sample 0"),
        ("v1.1 1\njpg 512 699", "not its index"),
        ("v1.1 1\njpg 512 70000", "has another index"),
    ],
)
def test_a_wrong_index(tmp_path, text, cause):
    (tmp_path / "i").write_text(text)
    with pytest.raises(RuntimeError, match=cause):
        read(write(tmp_path / "a.tar"), index_paths=tmp_path / "i")


@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("left_out", [0, 3, 7])
def test_an_index_of_a_subset_is_used_and_reported(tmp_path, caplog, dialect, left_out):
    members = {f"é{n}.{kind}": b"%d" % n for n in range(8) for kind in ("jpg", "cls")}
    members = dict([*list(members.items())[:4], ("README", bytes(9000)), *members.items()])
    index = indexed(path := write(tmp_path / "a.tar", members, dialect))
    assert len(read(path, index_paths=index)) == 8 and not caplog.text
    lines = index.read_bytes().splitlines(True)[1:]
    index.write_bytes(b"v1.2 7\n" + b"".join(lines[:left_out] + lines[left_out + 1 :]))
    os.utime(index, (1, 1))
    assert [int(data) for data, _ in read(path, index_paths=index)] == [
        n for n in range(8) if n != left_out
    ]
    assert "a.idx covers only part of" in caplog.text and f"é{left_out}.jpg" in caplog.text


def test_litter_makes_no_samples(tmp_path):
    litter = "d.x/Thumbs.db", "__MACOSX/d.x/a.jpg", ".ipynb_checkpoints/a-checkpoint.jpg"
    assert read(write(tmp_path / "a.tar", dict.fromkeys(litter, b"?") | MEMBERS)) == WANTED
    assert read(write(tmp_path / "b.tar", {f".data/{k}": v for k, v in MEMBERS.items()})) == WANTED


@pytest.mark.parametrize("branches", [False, True])
def test_a_missing_member_is_named(tmp_path, branches):
    good = encode(photo(9, 9))
    path = write(
        tmp_path / "a.tar",
        {"0.jpg": good, "0.png": good, "1.txt": b"x", "2.jpg": good, "2.png": good},
    )

    def graph():
        _, one, other = fn.readers.webdataset(paths=path, ext=["txt", "jpg", "png"])
        if branches:  # noqa: SIM102
            if fn.random.coin_flip():
                one = other
        return fn.decoders.image(one)

    pipe = pipeline(graph, 8, on_error="skip", enable_conditionals=True)
    assert pipe.run()[0].shape() == [(9, 9, 3)] * 8
    assert len(pipe.skipped) == 1
    if not branches:
        assert pipe.skipped[0].source == f"{path}:1.jpg (a missing member)"
        with pytest.raises(RuntimeError, match=r"a\.tar:1\.jpg \(a missing member\)"):
            pipeline(graph, 3, enable_conditionals=True).run()


@pytest.mark.parametrize(
    "change", [lambda x: x[:900], lambda x: x[:1600], lambda x: x.replace(b"b.PNG", b"b.PNF")]
)
def test_a_damaged_archive_is_not_taken_for_a_short_one(tmp_path, change):
    path = write(tmp_path / "a.tar")
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(RuntimeError, match=r"a\.tar is cut short, damaged"):
        read(path)


def test_dali_reads_the_same_by_our_index(tmp_path):
    dali = pytest.importorskip("nvidia.dali")
    path = write(tmp_path / "a.tar")
    options = {"paths": str(path), "index_paths": str(indexed(path)), "ext": ["jpg;PNG", "cls"]}
    graph = dali.pipeline_def(lambda: tuple(dali.fn.readers.webdataset(**options)))
    theirs = graph(batch_size=3, num_threads=1, device_id=None).run()
    ours = pipeline(lambda: tuple(fn.readers.webdataset(**options)), 3).run()
    for got, wanted in zip(ours, theirs, strict=True):
        assert_same(samples(got), samples(wanted))
    assert ours[0][1].source_info() == theirs[0][1].source_info()
    assert ours[1][0].source_info() == theirs[1][0].source_info()


def test_pax_times_and_an_archive_with_no_end(tmp_path, caplog):
    with tarfile.open(path := tmp_path / "a.tar", "w", format=tarfile.PAX_FORMAT) as archive:
        for name in ("a.jpg", "n" * 96 + ".jpg", "n" * 200 + ".jpg"):
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(name), 1.5
            archive.addfile(member, io.BytesIO(name.encode()))
        end = archive.offset
    os.truncate(path, end)
    assert [len(data) for data, _ in read(path)] == [5, 100, 204]
    assert "may be cut short" in caplog.text
