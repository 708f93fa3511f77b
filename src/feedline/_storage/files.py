"""What building a reader needs of a file, wherever it is. Pass URLs through `named` first."""

import functools
import io
import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from feedline._runtime.threads import SharedWork, ThreadPool
from feedline._storage.names import Status, Url, is_url, named, parts_of, shown
from feedline._storage.remote import objects
from feedline._storage.remote.faults import Fault
from feedline._storage.remote.requests import Request
from feedline._storage.remote.stream import Stream

Result = TypeVar("Result")

_FILES_AT_ONCE = 16


def _ask(call: Callable[[str], Result], url: str, attempts: int = 0) -> Result:
    try:
        return Request(functools.partial(call, url), attempts=attempts).result()
    except Fault as fault:
        raise fault.about(shown(url)) from fault


def status(path: str) -> Status:
    if not is_url(path):
        found = os.stat(path)
        return Status(found.st_size, found.st_mtime, str(found.st_mtime_ns))
    if not isinstance(path, Url):
        return _ask(objects.head, path)
    path.status = path.status or _ask(objects.head, path)
    return path.status


def exists(path: str) -> bool:
    if not is_url(path):
        return os.path.exists(path)
    try:
        return bool(status(path))
    except RuntimeError as error:
        if isinstance(error.__cause__, Fault) and error.__cause__.status in objects.ABSENT:
            return False
        raise


def real_path(path: str) -> str:
    return str(parts_of(path)) if is_url(path) else os.path.realpath(path)


def identity(path: str) -> tuple[str, int, str]:
    """Return facts that change whenever the file does."""
    size, _, version = status(path)
    return real_path(path), size, version or uuid.uuid4().hex


def fingerprint(path: str) -> tuple[object, ...]:
    """Like `identity`, but with one system call, and the same for all links to a file."""
    if is_url(path):
        return identity(path)
    found = os.stat(path)
    return found.st_ino or path, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def read_bytes(path: str, attempts: int = 0) -> bytes:
    if not is_url(path):
        return Path(path).read_bytes()
    return bytes(_ask(objects.read, path, attempts).data)


def open_file(path: str) -> BinaryIO:
    if not is_url(path):
        return open(path, "rb")
    url = named(path)
    return io.BufferedReader(Stream(url, status(url).size))


def entries(folder: str) -> tuple[list[str], list[str]]:
    """Return the sorted names of a folder's subfolders, and those of everything else."""
    if is_url(folder):
        folders, files = _ask(objects.entries, folder, attempts=1)
    else:
        folders, files = [], []
        with os.scandir(folder) as found:
            for entry in found:
                (folders if entry.is_dir() else files).append(entry.name)
    return sorted(folders), sorted(files)


def map_files(
    function: Callable[..., Result],
    paths: Sequence[str],
    *columns: Sequence[object],
    threads: ThreadPool | None = None,
) -> list[Result]:
    """Work on each file. Remote ones mostly wait, so many are worked on at once."""
    rows = list(zip(paths, *columns, strict=True))
    if not any(map(is_url, paths)):
        return (threads or ThreadPool(1)).map(lambda row: function(*row), rows)
    # The caller takes no share of the work, so that Ctrl-C need not wait for any to end.
    openers, is_wanted = ThreadPool(min(len(rows), _FILES_AT_ONCE), "opener"), True
    results: list[Any] = []
    work = SharedWork(
        lambda: results.extend(openers.map(lambda r: is_wanted and function(*r), rows))
    )
    try:
        openers.offer(work, 1)
        work.wait()
        return results
    finally:
        is_wanted = False
        openers.close(0)
