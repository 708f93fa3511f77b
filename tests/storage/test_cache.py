"""The cache is private, checked and bounded."""

import gzip
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from feedline import PipelineError
from feedline._compiler import loader
from feedline._core import cache_folder
from feedline._storage import cache

posix_only = pytest.mark.skipif(os.name == "nt", reason="it needs modes and owners")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    loader.cache_folder()  # kernels stay where they are
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    before = os.umask(0)
    yield tmp_path / "cache"
    os.umask(before)


def packed(path, data=bytes(100_000)):
    path.write_bytes(gzip.compress(data))
    return str(path)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@posix_only
def test_all_data_is_private(tmp_path, root):
    (root / "data").mkdir(parents=True)
    copy = cache.unpacked(packed(tmp_path / "a"))
    cache.cached_scan(copy, "kind", lambda: (np.arange(3), ""))
    assert {path.stat().st_mode & 0o077 for path in root.rglob("*")} == {0}


@posix_only
def test_another_users_folders_are_left_alone(root, monkeypatch):
    for name in "data", "0" * 20:
        (root / name).mkdir(parents=True)
    if os.geteuid():
        pytest.skip("only root can give a folder away")
    for folder in root.iterdir():
        os.chown(folder, 1234, 1234)
    assert cache_folder.data_folder() == root / "data-0"
    assert cache_folder.kernel_folder("0" * 20) == root / f"{'0' * 20}-0"


@pytest.mark.parametrize("damage", [b"", bytes(99_999) + b"\1"])
def test_a_damaged_copy_is_made_again(tmp_path, damage):
    path = packed(tmp_path / "a")
    status = (copy := Path(cache.unpacked(path))).stat()
    assert os.stat(cache.unpacked(path)) == status
    time.sleep(0.02)  # a file's times have coarse steps
    copy.write_bytes(damage)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Path(cache.unpacked(path)).read_bytes() == bytes(100_000)


def test_the_entries_used_longest_ago_go_first(tmp_path, root, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_CACHE_BYTES", "3.5e5")
    (root / "data").mkdir(parents=True)
    (theirs := root / "data" / f"{'0' * 32}.jpg").touch()
    paths, copies = [packed(tmp_path / str(n)) for n in range(6)], {}
    held = cache.unpacked(paths[0])
    for number in 1, 2, 1, 3, 1, 4:
        time.sleep(0.02)
        copies[number] = Path(cache.unpacked(paths[number])[:])
        assert size_of(root) <= 350_000
    assert [number for number, copy in copies.items() if copy.exists()] == [1, 4]
    assert os.path.exists(held) and theirs.exists()
    for path in paths:
        cache.cached_scan(path, "kind", lambda: (np.zeros(10_000), ""))
    assert size_of(root) <= 350_000 and os.path.exists(held)


HOLDER = """
import sys
from feedline._storage import cache
print(copy := cache.unpacked(sys.argv[1]), flush=True)
input()
"""


def test_another_process_keeps_its_copy_until_it_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_CACHE_BYTES", "150000")
    command = [sys.executable, "-c", HOLDER, packed(tmp_path / "a")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        copy = Path(job.stdout.readline().strip())
        cache.unpacked(packed(tmp_path / "b"))
        assert copy.exists()
        job.kill()
    cache.unpacked(packed(tmp_path / "c"))
    assert not copy.exists()


def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path, root, monkeypatch):
    path = packed(tmp_path / "bomb", bytes(40 << 20))
    monkeypatch.setenv("FEEDLINE_MAX_CACHE_BYTES", "2e7")
    with pytest.raises(PipelineError, match=r"bomb unpacks to over .*FEEDLINE_MAX_CACHE_BYTES"):
        cache.unpacked(path)
    monkeypatch.delenv("FEEDLINE_MAX_CACHE_BYTES")
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=20 << 20))
    with pytest.raises(PipelineError, match=r"bomb .*fill the disk.*FEEDLINE_CACHE_DIR"):
        cache.unpacked(path)
    assert size_of(root) == 0


def test_a_home_folder_in_the_path(tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", "~/here")
    assert cache_folder.data_folder() == tmp_path / "here" / "data"


@posix_only
def test_code_that_others_could_have_written_is_not_run(root):
    path = cache_folder.kernel_folder("1" * 20) / "cuda" / "feedline_a.o"
    assert loader.cached(path, lambda: b"first") == loader.cached(path, lambda: b"other")
    assert {entry.stat().st_mode & 0o022 for entry in (root, *root.rglob("*"))} == {0}
    path.chmod(0o666)
    assert loader.cached(path, lambda: b"other") == b"other"


def test_kernels_that_are_unused_for_a_month_are_removed(root):
    days = {"a" * 20: 40, "b" * 20: 20, "c" * 20: 40, "other": 40}
    for name, age in days.items():
        (root / name).mkdir(parents=True)
        (root / name / "feedline_a.o").touch()
        os.utime(root / name, (time.time() - age * 86400,) * 2)
    cache_folder.kernel_folder("c" * 20)
    cache_folder.kernel_folder("d" * 20)
    assert sorted(path.name[0] for path in root.iterdir()) == [*"bcdo"]
