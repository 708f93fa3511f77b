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
is_litter_file = re.compile(_FILES.encode()).fullmatch

FILE_ENDINGS = b"db", b"ini", b"Identifier"
"""Of the litter files that have an extension. Testing for these first is much quicker."""


@functools.lru_cache(64)
def lies_in_litter(folder: bytes) -> bool:
    """Not every hidden folder of an archive is litter, as it may have been made of one."""
    return any(map(_is_litter_folder, folder.split(b"/")))
