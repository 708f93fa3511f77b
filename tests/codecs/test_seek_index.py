"""The seek index is shared through the cache, and whatever befalls that, the pixels stay exact."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import encode, photo, pipeline, public_data
from windows import (  # noqa: F401
    assert_windows,
    check_windows,
    libjpeg,
    no_library,
    own_cache,
    window_reader,
    write_all,
)

from feedline import fn
from feedline._codecs.images.jpeg.seeking import store
from feedline._storage.cache import ledger, ledger_files

pytestmark = pytest.mark.usefixtures("no_library")
by_calls = pytest.mark.skipif(os.name == "nt", reason="Windows maps the file, and so locks it")

BUDGET = 1 << 20
TABLE_END = ledger.first_entry(BUDGET // ledger_files._BYTES_PER_BUCKET + 1)
FILES = [
    encode(photo(150, 200, seed), quality=95, subsampling=seed % 3, progressive=seed == 5)
    for seed in range(6)
]
PICTURES = list(map(libjpeg, FILES))

# Decodes its folder's files a number of times, and says when it has begun.
OTHER_RANK = """
import sys
from pathlib import Path
from feedline import fn, pipeline_def
from feedline._compiler import loader

loader.cache_folder = lambda: Path(sys.argv[3])

@pipeline_def(batch_size=6, num_threads=2)
def graph():
    files = sorted(map(str, Path(sys.argv[1]).glob("*.jpg")))
    return fn.decoders.image_random_crop(fn.readers.file(files=files)[0])

pipe = graph()
for _ in range(int(sys.argv[2])):
    pipe.run()
    print(flush=True)
"""


@pytest.fixture(autouse=True)
def small_and_watchful(monkeypatch):
    monkeypatch.setattr(store, "BUDGET", BUDGET)
    monkeypatch.setenv("FEEDLINE_SEEK_INDEX_MB", "1")
    monkeypatch.setattr(ledger_files, "LOOKS_EVERY", 0)
    monkeypatch.setattr(ledger_files, "LEFT_FREE", 0)


@pytest.fixture
def paths(tmp_path):
    return write_all(tmp_path, FILES)


def reader(paths):
    return window_reader(paths, [picture.shape[:2] for picture in PICTURES])


def other_rank(folder, batches):
    from feedline._compiler import loader

    arguments = map(str, (folder, batches, loader.cache_folder()))
    return subprocess.Popen([sys.executable, "-c", OTHER_RANK, *arguments], stdout=subprocess.PIPE)


def the_file():
    (path,) = Path(os.environ["FEEDLINE_CACHE_DIR"]).glob("data/*.ledger")
    return path


def kept():
    """Return the bytes of entries. They grow whenever a file's index is not found."""
    found = store._current_ledger()
    if found.record["mapping"][0]:
        return int(found.record.pointed_to[:8].view(np.int64)[0])
    return the_file().stat().st_size - TABLE_END


def test_later_epochs_and_other_pipelines_find_it(paths):
    check_windows(paths, epochs=1)
    size = kept()
    assert 0.02 < size / sum(map(len, FILES)) < 0.06
    check_windows(paths[::-1], epochs=3)
    assert kept() == size


def test_another_process_finds_it(paths, tmp_path):
    with other_rank(tmp_path, 1) as process:
        process.communicate()
    assert (size := kept()) > 0
    check_windows(paths, epochs=2)
    assert kept() == size


def test_its_share_of_photographs():
    paths = sorted(public_data("imagenet").glob("*.JPEG"))[:40]
    check_windows(paths, epochs=1)
    assert 0.03 < kept() / sum(path.stat().st_size for path in paths) < 0.06


def test_files_from_python_get_one_when_they_come_again(paths):
    pipe = check_windows(paths, epochs=1, fed=True)
    assert kept() == 0
    assert_windows(pipe, PICTURES)
    assert (size := kept()) > 0
    assert_windows(pipe, PICTURES)
    assert kept() == size


def test_a_picture_that_threads_share_is_kept_once(tmp_path):
    paths = write_all(tmp_path, [data := encode(photo(900, 1100), quality=92)])
    pipeline(
        lambda: fn.decoders.image(fn.readers.file(files=paths)[0]),
        1,
        num_threads=5,
        prefetch_queue_depth=1,
    ).run()
    assert 0 < kept() < 0.06 * len(data)


def flip_bits(data, random):
    for at in random.integers(TABLE_END, len(data), 12):
        data[at] ^= 1 << random.integers(8)
    return data


def shuffle_slots(data, random):
    """Each key leads to another's entry."""
    places = np.frombuffer(data, np.uint32, TABLE_END // 4)[ledger.LINE // 4 :: 2]
    places[places != 0] = np.roll(places[places != 0], 1)
    return data


DAMAGE = {
    "bits": flip_bits,
    "slots": shuffle_slots,
    "noise": lambda data, random: random.bytes(len(data)),
    "zeros": lambda data, _: bytes(len(data)),
    "torn-entry": lambda data, _: data[:-777],
    "half-a-table": lambda data, _: data[: TABLE_END // 2],
    "empty": lambda *_: b"",
}


@by_calls
@pytest.mark.parametrize("looks_every", [0, 1e9], ids=["noticed", "unnoticed"])
@pytest.mark.parametrize("damage", [*DAMAGE, "deleted"])
def test_damage_during_a_run_is_mended(paths, own_cache, monkeypatch, damage, looks_every):  # noqa: F811
    monkeypatch.setattr(ledger_files, "LOOKS_EVERY", looks_every)
    assert_windows(pipe := reader(paths), PICTURES)
    if damage == "deleted":
        shutil.rmtree(own_cache)
    else:
        data = bytearray(the_file().read_bytes())
        the_file().write_bytes(DAMAGE[damage](data, np.random.default_rng(0)))
    for _ in range(3):
        assert_windows(pipe, PICTURES)
    monkeypatch.setattr(ledger_files, "LOOKS_EVERY", 0)
    for _ in range(2):
        assert_windows(pipe, PICTURES)
    assert (size := kept()) > 0
    assert_windows(pipe, PICTURES)
    assert kept() == size


def test_writers_that_race_and_are_killed(tmp_path):
    comments = [b"\xff\xd8\xff\xfe\0\6%04d" % number for number in range(600)]
    paths = write_all(tmp_path, [c + FILES[n % 6][2:] for n, c in enumerate(comments)])
    with other_rank(tmp_path, 10**9) as one, other_rank(tmp_path, 10**9) as other:
        for process in one, other:
            assert process.stdout.readline()
            process.kill()
    assert kept() > 0
    pipe = window_reader(paths, [PICTURES[0].shape[:2]] * len(paths))
    assert_windows(pipe, PICTURES * 100)


@by_calls
def test_a_disk_that_fills_in_the_middle_of_an_entry(paths):
    import resource

    pipe, limits = reader(paths), resource.getrlimit(resource.RLIMIT_FSIZE)
    check_windows(write_all(paths[0].parent, [FILES[0], FILES[5]])[:2], epochs=1)  # compiles
    write_all(paths[0].parent, FILES)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size := the_file().stat().st_size + 99, limits[1]))
    try:
        for _ in range(2):
            assert_windows(pipe, PICTURES)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert the_file().stat().st_size == size
    for _ in range(2):
        assert_windows(pipe, PICTURES)
    size = kept()
    assert_windows(pipe, PICTURES)
    assert kept() == size


@pytest.mark.parametrize("cause", ["not-a-folder", "network", "full-disk"])
def test_it_stays_in_memory_if_the_cache_cannot_serve(paths, own_cache, monkeypatch, cause):  # noqa: F811
    if cause == "not-a-folder":
        own_cache.touch()
    elif cause == "network":
        monkeypatch.setattr(ledger_files, "_is_networked", lambda _: True)
    else:
        monkeypatch.setattr(ledger_files, "LEFT_FREE", 1 << 60)
    check_windows(paths, epochs=1)
    assert (size := kept()) > 0
    check_windows(paths, epochs=2)
    assert kept() == size
    assert not list(own_cache.parent.rglob("*.ledger"))


@pytest.mark.parametrize(
    ("kind", "is_networked"),
    [("nfs4", True), ("lustre", True), ("fuse.sshfs", True), ("ext4", False), ("overlay", False)],
)
@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mounts")
def test_which_file_systems_are_networked(tmp_path, monkeypatch, kind, is_networked):
    device = tmp_path.stat().st_dev
    mounts = (
        "21 1 0:99999 / /home rw - nfs server:/home rw\n"
        f"36 21 {os.major(device)}:{os.minor(device)} / /a rw shared:1 - {kind} source rw\n"
    )
    monkeypatch.setattr(Path, "read_text", lambda *_, **__: mounts)
    assert ledger_files._is_networked(tmp_path) is is_networked


def test_it_keeps_to_a_quarter_of_the_caches_bound(paths, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_CACHE_BYTES", "17000")
    check_windows(paths, epochs=3)
    assert 2000 < the_file().stat().st_size <= 17000 / 4


@by_calls
def test_a_full_one_makes_way_after_a_day(paths, monkeypatch):
    monkeypatch.setattr(store, "BUDGET", 4200)
    monkeypatch.setattr(ledger_files, "_NEARLY", 0.5)
    check_windows(paths, epochs=1)
    full = the_file().read_bytes()
    for age, is_kept in (3600, True), (2 * 24 * 3600, False):
        store._open.clear()
        with the_file().open("r+b") as file:
            made = np.frombuffer(full, ledger.HEAD, 1)["made"] - age
            file.seek(ledger.HEAD.fields["made"][1])
            file.write(made.tobytes())
        store._current_ledger()
        assert (the_file().read_bytes()[ledger.LINE :] == full[ledger.LINE :]) is is_kept


def test_no_budget_means_no_index(paths, own_cache, monkeypatch):  # noqa: F811
    monkeypatch.setattr(store, "BUDGET", 0)
    check_windows(paths, epochs=2)
    assert not list(own_cache.parent.rglob("*.ledger"))
