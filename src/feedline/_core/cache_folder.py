"""The folder for what can always be made again: compiled kernels, indexes and unpacked files.

Several users may be given the same one. Each then has subfolders that no other can write to.
"""

import contextlib
import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_ROOT_USER = 0
_READABLE, _PRIVATE = 0o755, 0o700
_OTHERS_WRITE = 0o022
_KERNEL_FOLDER = re.compile(r"[0-9a-f]{20}(-\d+)?")
_KERNELS_KEPT = 30 * 24 * 3600  # seconds since their last use

if sys.platform == "win32":  # where a user's folders have access lists instead

    def _user() -> int:
        return 0

    def _is_trusted(status: os.stat_result, forbidden: int) -> bool:
        return True

else:
    _user = os.geteuid

    def _is_trusted(status: os.stat_result, forbidden: int) -> bool:
        return status.st_uid in (_user(), _ROOT_USER) and not status.st_mode & forbidden


def cache_root() -> Path:
    if chosen := os.environ.get("FEEDLINE_CACHE_DIR"):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    import platformdirs

    return Path(platformdirs.user_cache_dir("feedline"))


def _make(folder: Path, mode: int) -> None:
    """Unlike `mkdir(parents=True)`, leave no level open to others, whatever the umask."""
    if not folder.parent.exists() and folder.parent != folder:
        _make(folder.parent, _READABLE)
    folder.mkdir(mode, exist_ok=True)


def _own_folder(folder: Path, mode: int, owners: tuple[int, ...]) -> Path:
    """Return a folder that allows no more than `mode`. If it is another user's, use one beside."""
    forbidden = 0o777 & ~mode
    for choice in folder, folder.with_name(f"{folder.name}-{_user()}"):
        _make(choice, mode)
        if (status := choice.stat()).st_uid == _user() and not _is_trusted(status, forbidden):
            choice.chmod(status.st_mode & mode)
        if status.st_uid in owners and _is_trusted(choice.stat(), forbidden):
            return choice
    raise PermissionError(f"{folder} cannot be closed to other users")


def data_folder() -> Path:
    """Return the folder for what is made from a user's data, which only that user can enter."""
    return _own_folder(cache_root() / "data", _PRIVATE, (_user(),))


def _remove_unused_kernels(root: Path) -> None:
    for folder in root.iterdir():
        with contextlib.suppress(OSError):
            if _KERNEL_FOLDER.fullmatch(folder.name) and any(folder.glob("feedline_*.o")):
                status = folder.lstat()
                if status.st_uid == _user() and time.time() - status.st_mtime > _KERNELS_KEPT:
                    shutil.rmtree(folder)


def kernel_folder(version: str) -> Path:
    """Return the folder for one version's code. Root's serves everyone, as in a container."""
    folder = cache_root() / version
    with contextlib.suppress(OSError):
        is_new = not folder.exists()
        folder = _own_folder(folder, _READABLE, (_user(), _ROOT_USER))
        if is_new:
            _remove_unused_kernels(folder.parent)
        os.utime(folder)
    return folder


def open_trusted(path: Path) -> BinaryIO:
    """Open a file of the cache, unless another user could have written it."""
    file = path.open("rb")
    if not _is_trusted(os.fstat(file.fileno()), _OTHERS_WRITE):
        file.close()
        raise PermissionError(f"another user could have written {path}")
    return file


@contextlib.contextmanager
def publishing(path: Path, mode: int = 0o644) -> Iterator[BinaryIO]:
    """Write a file by renaming a draft, so that other ranks see all of it or none."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        _make(path.parent, _READABLE if mode & 0o044 else _PRIVATE)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
