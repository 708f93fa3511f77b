"""The record formats that `feedline index` and `feedline check` know. Each declares itself."""

import contextlib
import os
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from feedline import _storage as storage
from feedline._datasets.contents import Choices, Part
from feedline._datasets.records.manifest import Members
from feedline._datasets.records.shards import Indexer

_HEAD = 1 << 14


@dataclass(frozen=True)
class RecordFormat:
    name: str
    ending: str  # a pattern for the end of its files' names
    recognizes: Callable[[bytes], bool]  # given a file's first bytes, unpacked
    index_text: Callable[[str], bytes] | None  # the contents of a file's index, if it needs one
    open: Callable[[str, str | None, Choices], Part]  # a file, perhaps with an index
    indexer: Indexer | None = None  # of all of a file's samples, if it needs an index
    member_sets: Callable[[str], Members | None] | None = None
    index_keeps_ending: bool = False

    def open_part(self, path: str, index_path: str | None, choices: Choices) -> Part:
        part = self.open(path, index_path, choices)
        for loss in part.source.losses:
            loss.report()
        return part

    def index_name(self, path: str | Path) -> str:
        name = storage.base_name(os.fspath(path))
        return f"{name if self.index_keeps_ending else re.sub(self.ending, '', name)}.idx"


FORMATS: list[RecordFormat] = []


def declare(kind: RecordFormat) -> RecordFormat:
    FORMATS.append(kind)
    return kind


def format_of(path: str | Path) -> RecordFormat | None:
    """Go by a file's first bytes or, as those may be the damaged ones, by its name."""
    with storage.open_file(path := os.fspath(path)) as file:
        head = file.read(_HEAD)
    with contextlib.suppress(zlib.error):
        head = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, _HEAD) or head
    found = [kind for kind in FORMATS if kind.recognizes(head)]
    name = storage.base_name(path)
    found += [kind for kind in FORMATS if re.search(kind.ending, name, re.IGNORECASE)]
    return found[0] if found else None


def record_files_in(folder: Path) -> dict[Path, RecordFormat]:
    files = sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))
    return {path: kind for path in files if (kind := format_of(path))}
