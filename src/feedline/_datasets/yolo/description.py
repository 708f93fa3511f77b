"""Reads a dataset's YAML file. Its `download` entry, which is code, is never looked at."""

import os

import msgspec

from feedline import _storage as storage
from feedline._core.errors import PipelineError

SPLITS = "train", "val", "test"
_MOST_CLASSES = 1 << 20


class _Entries(msgspec.Struct):
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    test: str | list[str] = ""
    names: list[str] | dict[int, str] | None = None
    kpt_shape: tuple[int, int] | None = None


class Description:
    def __init__(self, path: str) -> None:
        import yaml  # it is slow to import, and most pipelines never need it

        self._path = storage.absolute(path)
        try:
            # This loader makes only strings, so a class called "no" or "7" keeps its name.
            document = yaml.load(storage.read_bytes(path), yaml.BaseLoader)
            self._entries = entries = msgspec.convert(document, _Entries, strict=False)
        except (yaml.YAMLError, msgspec.MsgspecError, RecursionError) as error:
            message = f"{storage.shown(path)} does not describe a YOLO dataset: {error}."
            raise PipelineError(message) from None
        self.keypoint_shape, names = entries.kpt_shape, entries.names
        if isinstance(names, dict):
            if not all(0 <= number < _MOST_CLASSES for number in names):
                place = storage.shown(path)
                raise PipelineError(f"`names` in {place} must count from 0, to {_MOST_CLASSES}.")
            names = [names.get(n, str(n)) for n in range(max(names, default=-1) + 1)]
        self.names = names or None

    def splits(self) -> list[str]:
        return [name for name in SPLITS if getattr(self._entries, name) not in ("", "null", [])]

    def _located(self, entry: str) -> str:
        """A dataset that was moved has a stale `path`, and Roboflow starts entries with "../"."""
        folder = storage.parent(self._path)
        root = storage.join(folder, os.path.expanduser(self._entries.path))
        places = [storage.join(base, entry) for base in (root, folder)]
        places.append(storage.join(folder, entry.removeprefix("../")))
        if storage.is_url(places[0]):  # where a folder cannot be asked for
            return places[2] if entry.startswith("../") else places[0]
        if found := next(filter(os.path.exists, places), None):
            return os.path.abspath(found)
        raise PipelineError(f"{self._path} names {os.path.abspath(places[0])}, which is missing.")

    def places(self, split: str) -> list[str]:
        """Return the folders and the list files of a split."""
        if split not in self.splits():
            place = storage.shown(self._path)
            raise PipelineError(f"{place} has no split {split!r}, but {self.splits()}.")
        entries = getattr(self._entries, split)
        return list(map(self._located, [entries] if isinstance(entries, str) else entries))
