"""The folder for what can always be made again: compiled kernels, indexes and unpacked files."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def cache_root() -> Path:
    if chosen := os.environ.get("FEEDLINE_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return Path(platformdirs.user_cache_dir("feedline"))


@contextlib.contextmanager
def publishing(path: Path) -> Iterator[BinaryIO]:
    """Write a file by renaming a draft, so that other ranks see all of it or none."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
