"""`feedline check`, `feedline index` and `feedline warmup`."""

import gzip
import io
import subprocess
import sys
import tarfile
import wave
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from records import example, write_recordio, write_tfrecord
from support import encode, photo, pipeline

from feedline import fn
from feedline._cli.main import main

GOOD, SMALL = encode(photo(40, 60)), encode(photo(20, 30)[..., 0], "PNG")
CUT = GOOD[: len(GOOD) * 3 // 4]


def command(*arguments, exit_code):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def check(*arguments, exit_code=1):
    """Return the lines that name what is damaged, and the summary."""
    lines = command("check", *arguments, exit_code=exit_code).stdout.splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith("Samples"))
    return lines[:start], {line[:12].strip(): line[12:] for line in lines[start:]}


def write_files(root, contents):
    for name, data in contents.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(data)


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def test_a_sound_folder(tmp_path):
    write_files(tmp_path, {"cat/a.jpg": GOOD, "dog/b.jpg": GOOD, "dog/c.png": SMALL, "emu/x": b""})
    damaged, summary = check(tmp_path, exit_code=0)
    assert damaged == []
    assert summary.pop("Samples").startswith("3 in ")
    assert summary == {
        "Classes": "3: dog (2), cat (1), emu (0)",
        "Images": "3",
        "Width": "30 to 60, median 60",
        "Height": "20 to 40, median 40",
        "Channels": "3 (2), 1 (1)",
        "Damaged": "0",
    }


def test_suspect_images_are_listed_and_are_not_damage(tmp_path, caplog):
    inks = encode(Image.fromarray(photo(20, 30)).convert("CMYK"))
    stack = encode(photo(9, 9), "TIFF", save_all=True, append_images=[Image.new("RGB", (9, 9))])
    suspects = {
        "x/a.jpg": GOOD[:-2] + b"spare" + GOOD[-2:],
        "x/b.jpg": inks[:-2] + b"\1" + inks[-2:],
    }
    write_files(tmp_path, {**suspects, "x/c.tif": stack, "x/d.jpg": GOOD})
    lines, summary = check(tmp_path, exit_code=0)
    assert [line.removeprefix(str(tmp_path / "x"))[1:42] for line in lines] == [
        "a.jpg: suspect: it is a JPEG with spare b",
        "b.jpg: suspect: it is a JPEG with spare b",
        "c.tif: suspect: it is a stack of 2 pages;",
    ]
    assert (summary["Suspect"], summary["Damaged"], summary["Images"]) == ("3", "0", "4")
    assert not caplog.messages


def test_a_missing_extra_is_not_damage(tmp_path, monkeypatch):
    write_files(tmp_path, {"x/a.jpg": b"\0\0\0\x18ftypheic"})
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    output = command("check", tmp_path, exit_code=1).output
    assert "[heic] extra" in output and "Damaged" not in output


@pytest.mark.parametrize("threads", [1, 3])
def test_every_damaged_sample_is_named_when_most_are(tmp_path, threads):
    kinds = [GOOD, CUT, b"", b"text", SMALL[:-40], None]
    contents = {f"{number:02}.jpg": kinds[number % 6] for number in range(70)}
    write_files(tmp_path, {f"data/{name}": d for name, d in contents.items() if d is not None})
    (tmp_path / "list.txt").write_text("".join(f"{name} 7\n" for name in contents))
    options = "--root", tmp_path / "data", "--threads", threads
    damaged, summary = check(tmp_path / "list.txt", *options)
    assert [Path(line.partition(": ")[0]).name for line in damaged] == [
        name for name, data in contents.items() if data != GOOD
    ]
    assert damaged[1].endswith("02.jpg: it is empty.")
    assert (summary["Images"], summary["Damaged"]) == ("12", "58")
    assert check(tmp_path / "list.txt", *options, "--no-decode")[1]["Damaged"] == "11"


def test_sounds(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(4 * 12_000))
    write_files(tmp_path, {"b.wav": (tmp_path / "a.wav").read_bytes()[:999], "c.jpg": GOOD})
    (damaged,), summary = check(tmp_path)
    assert "b.wav: " in damaged
    assert (summary["Seconds"], summary["Hertz"], summary["Images"]) == ("1.5", "8000 (1)", "1")


def test_recordio_with_a_damaged_frame_and_a_damaged_picture(tmp_path):
    write_recordio(tmp_path / "set", [(0, GOOD), (1, GOOD), (1, CUT), ([1, 9], GOOD)])
    data = (tmp_path / "set.rec").read_bytes()
    (tmp_path / "set.rec").write_bytes(b"\0" + data[1:])
    damaged, summary = check(tmp_path / "set.rec")
    assert [line.split(", ")[1][:8] for line in damaged] == ["record 0", "record 2"]
    assert summary["Classes"] == "1: 1 (3)"


def test_tfrecord_shards_of_which_one_is_cut_short(tmp_path):
    bodies = [
        example({"name": b"x", "image/encoded": data, "image/class/label": [4], "kind": b"cat"})
        for data in (GOOD, CUT, GOOD)
    ]
    data = Path(write_tfrecord(tmp_path / "all", bodies)["path"]).read_bytes()
    flipped = data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]
    write_files(tmp_path, {"set/0-of-2": gzip.compress(flipped), "set/1-of-2": data[:-9]})
    damaged, summary = check(tmp_path / "set")
    assert "record 2 of" in damaged[0] and "1-of-2" in damaged[0]
    assert "0-of-2, record 1" in damaged[1] and "checksum" in damaged[2]
    assert summary["Classes"] == "1: 4 (2)"
    assert summary["Damaged"] == "2, and faults of whole files: 1"
    _, summary = check(tmp_path / "all.tfrecord", "--data", "name", "--label", "kind")
    assert (summary["Classes"], summary["Damaged"]) == ("1: cat (3)", "3")
    assert "has no feature 'picture'" in check(tmp_path / "all.tfrecord", "--data", "picture")[0][0]


def test_tar_files_with_other_formats_masks_and_missing_members(tmp_path):
    first = {"a.jpg": GOOD, "a.cls": b"3\n", "a.mask.png": b"", "b.png": SMALL, "b.cls": b"3"}
    second = {"c.cls": b"5", "d.jpg": CUT, "e.jpg": GOOD, "e.json": b"{}"}
    paths = write_tar(tmp_path / "0.tar", first), write_tar(tmp_path / "1.tar", second)
    damaged, summary = check(*paths)
    assert [line.rpartition(".tar:")[2].split(":")[1] for line in damaged] == [
        "a.jpg",
        "c.cls",
        "d.jpg",
    ]
    assert "a.jpg: in its mask.png, it is empty." in damaged[0]
    assert (summary["Images"], summary["Classes"]) == ("3", "2: 3 (2), 5 (1)")


def test_what_is_no_dataset_is_an_error(tmp_path):
    assert "no files" in command("check", tmp_path, exit_code=1).stderr
    write_files(tmp_path, {"notes": b"some words"})
    assert "line 1 of" in command("check", tmp_path / "notes", exit_code=1).stderr
    assert "neither is nor holds" in command("index", tmp_path / "notes", exit_code=1).stderr


def test_index_writes_every_format_and_goes_on_after_a_bad_file(tmp_path):
    rec = write_recordio(tmp_path / "a", [(n, bytes(n * 7)) for n in range(4)])
    record = write_tfrecord(tmp_path / "b", [example({"x": bytes(n * 90)}) for n in range(3)])
    tar = write_tar(tmp_path / "c.0.tar", {"x.jpg": b"first", "y.jpg": b"second"})
    write_files(tmp_path, {"bad.rec": b"damaged"})
    into = tmp_path / "indexes"
    assert "bad.rec" in command("index", tmp_path, "--into", into, exit_code=1).stderr
    assert sorted(path.name for path in into.iterdir()) == [
        *("a.idx", "b.tfrecord.idx", "c.0.idx", "feedline-manifest.json")
    ]
    assert (into / "a.idx").read_text() == Path(rec["index_path"]).read_text()
    assert (into / "b.tfrecord.idx").read_text() == Path(record["index_path"]).read_text()
    options = {"paths": str(tar), "index_paths": str(into / "c.0.idx"), "ext": "jpg"}
    assert pipeline(lambda: fn.readers.webdataset(**options)).run()[0].at(1).tobytes() == b"second"


def test_an_index_is_not_taken_for_a_shard(tmp_path):
    files = write_tfrecord(tmp_path / "a", [example({"image": GOOD})])
    Path(files["path"]).rename(tmp_path / "train.tfrecord-0-of-1")
    assert command("index", tmp_path, exit_code=0).stdout.endswith("-0-of-1.idx\n")
    assert check(tmp_path, exit_code=0)[1]["Images"] == "1"


def test_index_replaces_nothing_unless_forced_and_check_reports_a_stale_one(tmp_path):
    path = write_recordio(tmp_path / "a", [(0, GOOD)])["path"]
    (tmp_path / "a.idx").write_text("0\t999999\n")
    assert "--force" in command("index", path, exit_code=0).stdout
    (fault,), summary = check(path)
    assert "a.idx" in fault and summary["Images"] == "1"
    command("index", path, "--force", exit_code=0)
    check(path, exit_code=0)
    write_tar(tmp_path / "a.tar", {"x.jpg": GOOD})
    assert "would share" in command("index", tmp_path, exit_code=1).stderr


AFTER_WARMUP = """
import sys
from feedline import fn, pipeline_def
from feedline._cli.main import main
from feedline._compiler import loader

main(["warmup"], standalone_mode=False)
loaded = set(loader._addresses)

@pipeline_def(batch_size=4)
def validation():
    jpeg, label = fn.readers.mxnet(path=sys.argv[1])
    image = fn.resize(fn.decoders.image(jpeg), resize_shorter=256)
    return fn.crop_mirror_normalize(image, crop=(224, 224), mean=[1, 2, 3], std=[4, 5, 6]), label

validation().run()
print("decoders:", sum("decode_png" in name or "decode_progressive" in name for name in loaded))
print("new:", set(loader._addresses) - loaded)
"""


def test_warmup_leaves_nothing_for_a_common_pipeline_to_compile(tmp_path):
    path = write_recordio(tmp_path / "a", [(0, GOOD)])["path"]
    output = subprocess.check_output([sys.executable, "-c", AFTER_WARMUP, path], text=True)
    assert "speech: ready" in output
    assert "decoders: 2" in output
    assert "new: set()" in output
