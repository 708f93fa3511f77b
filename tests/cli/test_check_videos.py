"""`feedline check` decodes every frame of the videos in folders, lists and record files."""

import io
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from records import write_recordio
from support import encode, photo
from videos import av, write

from feedline._cli.main import main


def check(*arguments, exit_code=1):
    """Return the lines that name what is damaged, and the summary."""
    result = CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    lines = result.stdout.splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith("Samples"))
    return lines[:start], {line[:12].strip(): line[12:] for line in lines[start:]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    write(root / "jump/a.mp4", 10)
    write(root / "jump/b.webm", 20, "libvpx-vp9", size=(16, 32))
    path = Path(write(root / "run/late damage.mp4", 20, "libvpx-vp9"))
    with av.open(str(path)) as video:
        key = [packet.pos for packet in video.demux() if packet.is_keyframe][-1]
    data = path.read_bytes()
    path.write_bytes(data[:key] + b"\xff" * 20 + data[key + 20 :])
    (root / "run/empty.MOV").touch()
    (root / "run/notes.txt").write_text("no video")
    return root


def test_a_folder(root):
    faults, summary = check(root)
    assert faults == [
        f"{root}/run/empty.MOV: it is empty.",
        f"{root}/run/late damage.mp4: frame 15, or one that it depends on, is damaged.",
    ]
    assert summary["Samples"].startswith("4 in ")
    assert (summary["Classes"], summary["Damaged"]) == ("2: jump (2), run (2)", "2")
    assert (summary["Frames"], summary["Width"]) == ("10 to 20, median 15", "32 to 64, median 48")
    assert (summary["Seconds"], summary["Codecs"]) == (
        "1.0 to 2.0, median 1.5",
        "h264 (1), vp9 (1)",
    )
    assert "Sounds" not in summary
    assert check(root / "jump", exit_code=0)[1]["Videos"].startswith("2,")
    assert check(root, "--no-decode")[0] == faults[:1]


def test_videos_beside_images_and_webm_that_is_only_sound(root, tmp_path):
    shutil.copy(root / "jump/a.mp4", tmp_path)
    (tmp_path / "b.gif").write_bytes(encode(photo(8, 8), "GIF"))
    with av.open(str(tmp_path / "c.webm"), "w") as file:
        stream = file.add_stream("libopus", rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 9600), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        file.mux([*stream.encode(frame), *stream.encode()])
    _, summary = check(tmp_path, exit_code=0)
    assert [summary[title][0] for title in ("Samples", "Videos", "Images", "Sounds")] == [*"3111"]


def test_a_list_of_parts(root, tmp_path):
    lines = "jump/a.mp4 0 0 0.5", "jump/a.mp4 1 0.5 1", "run/late damage.mp4 1", "absent.avi 2"
    (tmp_path / "list.txt").write_text("\r\n".join(lines))
    faults, summary = check(tmp_path / "list.txt", "--root", root)
    assert [Path(line.split(":")[0]).name for line in faults] == ["late damage.mp4", "absent.avi"]
    assert (summary["Classes"], summary["Videos"][:2]) == ("3: 1 (2), 0 (1), 2 (1)", "1,")


NAMES = "jump/a.mp4", "jump/b.webm", "run/late damage.mp4"


def test_records_are_known_for_videos_by_their_bytes(root, tmp_path):
    written = write_recordio(tmp_path / "videos", [(1, (root / n).read_bytes()) for n in NAMES])
    (fault,), summary = check(np.ravel(written["path"])[0])
    assert "frame 15" in fault
    assert summary["Codecs"] == "h264 (1), vp9 (1)"


def test_a_tar_file_s_videos_are_decoded_and_its_other_members_are_not(root, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for number, name in enumerate(NAMES[::2]):
            for extension, data in ("mp4", (root / name).read_bytes()), ("json", b"{}"):
                member = tarfile.TarInfo(f"{number}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    (fault,), summary = check(tmp_path / "a.tar")
    assert "frame 15" in fault
    assert summary["Frames"] == "10"
