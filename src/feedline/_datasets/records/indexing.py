"""Works out what `feedline index` stores of a shard: its index, and its entry in the manifest."""

import contextlib
import os
from pathlib import Path

import msgspec
import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.records import manifest
from feedline._datasets.records.formats import RecordFormat
from feedline._datasets.records.indexes import require_whole


def write_index(target: Path, text: bytes) -> None:
    if target.is_file() and target.stat().st_nlink > 1:  # other shards have it too
        target.unlink()
    target.write_bytes(text)


def _entry(path: str, kind: RecordFormat) -> manifest.Entry:
    assert kind.indexer
    size, _, version = storage.status(path)
    index = kind.indexer.open(path, None)
    require_whole(index.file)
    samples, checksum = len(index.offsets), manifest.checksum_of(path)
    members = kind.member_sets(path) if kind.member_sets else None
    return manifest.Entry(kind.indexer.format, samples, size, checksum, version, members=members)


def _is_whole(index_path: Path, path: str, kind: RecordFormat) -> bool:
    """Return whether an index that another tool may have written says what a scan does."""
    assert kind.indexer and kind.index_text
    with contextlib.suppress(OSError, PipelineError):
        if index_path.read_bytes() == kind.index_text(path):
            return True
        listed, found = (kind.indexer.open(path, index) for index in (str(index_path), None))
        return all(map(np.array_equal, listed[:2], found[:2]))
    return False


class Indexing:
    """One run over many shards. Links to one file are read once, and share one index."""

    def __init__(self) -> None:
        self._entries: dict[object, manifest.Entry] = {}
        self._written: dict[object, Path] = {}
        self._whole: dict[object, bool] = {}

    def _write(self, path: str, kind: RecordFormat, target: Path, key: object) -> None:
        assert kind.index_text
        if key in self._written:
            with contextlib.suppress(OSError):  # not every file system has links
                target.unlink(missing_ok=True)
                os.link(self._written[key], target)
                return
        write_index(target, kind.index_text(path))
        self._written[key] = target

    def add(self, path: str, kind: RecordFormat, target: Path, keeps: bool) -> manifest.Entry:
        """Write a shard's index, unless it `keeps` the one that is there, and return its entry."""
        key, is_whole = storage.fingerprint(path), True
        if not keeps:
            self._write(path, kind, target, key)
        elif (pair := (key, storage.fingerprint(str(target)))) in self._whole:
            is_whole = self._whole[pair]
        else:
            is_whole = self._whole[pair] = _is_whole(target, path, kind)
        if key not in self._entries:
            self._entries[key] = _entry(path, kind)
        if not is_whole:
            return self._entries[key]
        size = target.stat().st_size
        return msgspec.structs.replace(self._entries[key], index=target.name, index_size=size)
