"""Holds the cache's data to a bound, by removing the entries that were used longest ago.

An entry is the files whose names start with one key. A process marks those that it uses with empty
files `KEY.TOKEN.COUNT.used`, and holds a lock on `TOKEN.alive` so that a kill ends its marks too.
"""

import atexit
import collections
import contextlib
import itertools
import os
import re
import time
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from feedline._core.errors import PipelineError

PRIVATE = 0o600
BOUND_VARIABLE = "FEEDLINE_MAX_CACHE_BYTES"

_USUAL_BOUND = 100 << 30
_LOOKS_PER_BOUND = 32  # as other processes add entries too
_ABANDONED = 24 * 3600  # seconds since a draft was written to
# Nothing else is ever removed, whatever folder the user has named.
_OURS = re.compile(
    r"(?P<key>[0-9a-f]{32})\.(?:(?P<token>[0-9a-f]{32})\.\d+\.used|(?P<draft>[0-9a-f]{32})"
    r"|(?P<alive>alive)|(?:\w+\.)?(?:npz|lock)|unpacked|seal|ledger)"
)

_tokens: dict[tuple[int, Path], tuple[str, Any]] = {}  # by process and folder, with their locks
_room: dict[tuple[Path, int], int] = {}  # by folder and bound: what may be added before a look
_marks = itertools.count()


def bound() -> int:
    text = os.environ.get(BOUND_VARIABLE)
    try:
        return int(float(text or _USUAL_BOUND))
    except (ValueError, OverflowError):
        raise PipelineError(f"{BOUND_VARIABLE} takes a number of bytes; got {text!r}.") from None


def _lock(path: Path) -> Any:
    import filelock

    return filelock.FileLock(path, mode=PRIVATE, thread_local=False)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out, where the file system has locks."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, NotImplementedError):
            held.enter_context(_lock(path))
        yield


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _unmark(mark: Path, process: int) -> None:
    if os.getpid() == process:  # a forked child must leave its parent's
        _remove(mark)


def hold(place: Path, holder: object) -> None:
    """Keep an entry from eviction for as long as `holder` lives."""
    folder, process = place.parent, os.getpid()
    with locked(folder / "eviction.lock"):
        known = _tokens.get((process, folder))
        if not known or not (folder / f"{known[0]}.alive").exists():
            token = uuid.uuid4().hex
            known = _tokens[process, folder] = token, _lock(folder / f"{token}.alive")
            with contextlib.suppress(OSError, NotImplementedError):
                known[1].acquire()
            atexit.register(_unmark, folder / f"{token}.alive", process)
        mark = place.with_suffix(f".{known[0]}.{next(_marks)}.used")
        mark.touch(PRIVATE)
    weakref.finalize(holder, _unmark, mark, process)


def _is_alive(path: Path) -> bool:
    if any(token == path.stem for token, _ in list(_tokens.values())):
        return True
    try:
        with _lock(path).acquire(timeout=0):
            return False
    except (OSError, NotImplementedError):  # it is held, or there is no telling
        return True


def trim(folder: Path, size: int) -> int:
    """Remove entries that are not in use until `size` bytes are left. Return what is left."""
    entries: dict[str, dict[Path, os.stat_result]] = collections.defaultdict(dict)
    with locked(folder / "eviction.lock"):
        names = [match for name in os.listdir(folder) if (match := _OURS.fullmatch(name))]
        alive = {m["key"] for m in names if m["alive"] and _is_alive(folder / m.string)}
        in_use = {match["key"] for match in names if match["token"] in alive}
        for match in names:
            path = folder / match.string
            with contextlib.suppress(OSError):
                if match["token"] or match["alive"]:
                    if (match["token"] or match["key"]) not in alive:
                        path.unlink()
                elif match["draft"] and time.time() - path.stat().st_mtime > _ABANDONED:
                    path.unlink()
                else:
                    status = path.stat()
                    entries[match["key"]][path] = status
        total = sum(status.st_size for files in entries.values() for status in files.values())
        unused = [files for key, files in entries.items() if key not in in_use]
        for files in sorted(unused, key=lambda files: max(s.st_mtime_ns for s in files.values())):
            if total <= size:
                break
            for path, status in files.items():
                _remove(path)
                total -= status.st_size
    return total


def note_added(file: Path) -> None:
    note_growth(file.parent, file.stat().st_size)


def note_growth(folder: Path, size: int) -> None:
    """Keep to the bound, without listing the folder for each of thousands of shards."""
    most = bound()
    room = _room.get((folder, most), 0) - size
    if room < 0:
        room = most // _LOOKS_PER_BOUND
        trim(folder, most - room)
    _room[folder, most] = room
