"""Knows the files and folders that systems and tools leave among a dataset's own."""

import functools
import re

_FOLDERS = (
    r"__MACOSX|__pycache__|@eaDir|@Recycle|@Recently-Snapshot|#recycle|#snapshot|lost\+found"
    r"|\$RECYCLE\.BIN|System Volume Information|PaxHeaders?(?:\.\d+)?"
    r"|\.ipynb_checkpoints|\.AppleDouble|\.git|\.svn|\.Trash(?:es|-\d+)?|\.@__thumb"
)
_FILES = r"(?:eh)?[Tt]humbs\.db|[Dd]esktop\.ini|Icon\r|.*Zone\.Identifier"

LITTER = f"(?:(?i:{_FOLDERS})|{_FILES})"
"""A pattern for the whole name of such a file or folder."""

_is_litter_folder = re.compile(_FOLDERS.encode(), re.IGNORECASE).fullmatch
_is_litter_file = re.compile(_FILES.encode()).fullmatch


@functools.lru_cache(64)
def _lies_in_litter(folder: bytes) -> bool:
    return any(map(_is_litter_folder, folder.split(b"/")))


def is_litter_member(folder: bytes, name: bytes) -> bool:
    """Not every hidden folder is litter here, as an archive may have been made of one."""
    return _lies_in_litter(folder) or _is_litter_file(name) is not None
