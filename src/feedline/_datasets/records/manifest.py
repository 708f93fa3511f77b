"""The manifest: one JSON file that has the number of samples in each shard of a folder.

This is a stored format, so every version of it must stay readable. It names no folder, and so a
dataset may move. Nothing in it is believed blindly: `shards` compares each shard as it is opened.
"""

import functools
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec

from feedline import _storage as storage
from feedline._core.errors import PipelineError

NAME = "feedline-manifest.json"
FORMAT, VERSION = "feedline manifest", 1

_END = 1 << 14  # a tar file may end with 10 KiB of zeros
_FEW_SHARDS = 256  # which are counted sooner than a failing server is tried again

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 48)]
Members = list[tuple[list[str], Count]]  # sets of extensions, and how many samples have just those


class Damaged(PipelineError):
    """A file that is named as a manifest is none, of any version."""


class Entry(msgspec.Struct, gc=False, omit_defaults=True):
    format: str
    samples: Count
    size: int
    checksum: int  # of both ends
    modified: str  # a local file's time in nanoseconds, or an object's tag
    index: str | None = None  # the name of a whole index, beside the manifest
    index_size: int | None = None
    members: Members | None = None  # for a tar file, unless they are very many


class Listed(msgspec.Struct, gc=False):
    """A shard's entry, and where that was found."""

    entry: Entry
    folder: str
    entries: dict[str, Entry]  # of the whole manifest

    @property
    def index_path(self) -> str | None:
        name = self.entry.index
        return name and storage.named(storage.join(self.folder, name))

    @property
    def manifest_path(self) -> str:
        return storage.shown(storage.join(self.folder, NAME))


def checksum_of(path: str) -> int:
    with storage.open_file(path) as file:
        head = file.read(_END)
        file.seek(max(storage.status(path).size - _END, len(head)))
        return zlib.crc32(head + file.read(_END))


def to_bytes(entries: Mapping[str, Entry]) -> bytes:
    """Give each shard a line, for those who read or compare manifests."""
    shards = sorted(msgspec.to_builtins(dict(entries)).items())
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in shards)
    return f'{{"format": "{FORMAT}", "version": {VERSION}, "shards": {{\n{lines}\n}}}}\n'.encode()


def from_bytes(stored: bytes, path: str) -> dict[str, Entry]:
    try:
        fields = json.loads(stored)
        if fields["format"] != FORMAT:
            raise ValueError("it has another format")
        if (version := fields["version"]) == VERSION:
            return msgspec.convert(fields["shards"], dict[str, Entry])
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.MsgspecError) as error:
        raise Damaged(
            f"the manifest {path} is damaged: {error!s:.200}. Remove it, or make it again with "
            "`feedline index --force`."
        ) from None
    raise PipelineError(
        f"{path} has version {version!r:.20}, and this feedline reads manifests up to {VERSION}."
    )


def in_folder(folder: str, attempts: int = 0) -> dict[str, Entry]:
    """A manifest only saves time, so one that cannot be fetched is as good as none."""
    path = storage.named(storage.join(folder, NAME))
    try:
        stored = storage.read_bytes(path, attempts)
    except (OSError, PipelineError):
        return {}
    return from_bytes(stored, path)


def _beside(
    places: Sequence[str | None], paths: Sequence[str], manifests: dict[str, dict[str, Entry]]
) -> list[Listed | None]:
    """Look for each of `paths` in the folder of its place, whose manifest is added if it is new."""
    folders = [storage.parent(place) if place else "" for place in places]
    new = [folder for folder in dict.fromkeys(folders) if folder not in manifests]
    if 2 * len(new) > len(places):  # a lone URL is not worth another request
        new = [folder for folder in new if not storage.is_url(folder)]
    fetch = functools.partial(in_folder, attempts=int(len(paths) <= _FEW_SHARDS))
    manifests.update(zip(new, storage.map_files(fetch, new), strict=True))
    found: list[Listed | None] = []
    for path, folder in zip(paths, folders, strict=True):
        entry = manifests[folder].get(storage.base_name(path)) if manifests.get(folder) else None
        found.append(Listed(entry, folder, manifests[folder]) if entry else None)
    return found


def listings(paths: Sequence[str], indexes: Sequence[str | None], kind: str) -> list[Listed | None]:
    """Look for each shard in the manifest beside it, and then in the one beside its index."""
    manifests: dict[str, dict[str, Entry]] = {"": {}}
    found = _beside(paths, paths, manifests)
    places = [None if listed else index for listed, index in zip(found, indexes, strict=True)]
    found = [a or b for a, b in zip(found, _beside(places, paths, manifests), strict=True)]
    return [listed if listed and listed.entry.format == kind else None for listed in found]
