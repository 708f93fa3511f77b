"""Tables of file names. Millions of them cost no Python objects."""

import codecs
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.data.rows import from_rows, numbers_in_runs
from feedline._core.errors import PipelineError
from feedline._datasets.files import list_kernels as listing
from feedline._runtime.launch import run_kernel
from feedline._runtime.threads import ThreadPool
from feedline._storage.file_kernels import decode_path, encode_path

_CHARACTER = np.dtype(f"u{len(encode_path(''))}")
_MAY_BE_ABSOLUTE = re.compile(r"\0([/\\]|.:)")


class Paths:
    """File names in one array, as the C library takes them."""

    def __init__(self, paths: Sequence[str]) -> None:
        text = "\0".join(paths)
        self.has_urls = "://" in text and any(map(storage.is_url, paths))
        self._bytes = np.frombuffer(encode_path(text) if paths else b"", np.uint8)
        ends = (np.flatnonzero(self._bytes.view(_CHARACTER) == 0) + 1) * _CHARACTER.itemsize
        if len(ends) != len(paths):
            name = next(path for path in paths if "\0" in path)
            raise PipelineError(f"the file name {storage.shown(name)!r:.200} has a null character.")
        sizes = np.diff(ends, prepend=0)
        self.extents = np.array([address_of(self._bytes) + ends - sizes, sizes]).T.copy()

    def __len__(self) -> int:
        return len(self.extents)

    def __getitem__(self, number: int) -> str:
        address, size = self.extents[number]
        return decode_path(self._bytes[address - address_of(self._bytes) :][:size].tobytes())

    def take(self, numbers: np.ndarray) -> tuple["Paths", np.ndarray]:
        """Return the extents of some names, after the table that keeps them alive."""
        return self, self.extents.take(numbers, axis=0)


class Labels(NamedTuple):
    values: np.ndarray  # a row for each sample or, with `bounds`, all the labels end to end
    bounds: np.ndarray | None = None  # where each sample's labels start, and then their count

    def take(self, numbers: np.ndarray) -> Batch:
        if self.bounds is None:
            return Batch.from_dense(self.values.take(numbers, axis=0))
        counts = self.bounds[numbers + 1] - self.bounds[numbers]
        return from_rows(self.values[numbers_in_runs(self.bounds[numbers], counts)], counts)


def _wanted_line(count: int, are_floats: bool) -> str:
    kind = "float32" if are_floats else "32-bit integer"
    if count == listing.ANY_NUMBER:
        return f"a file name with an extension, then any number of {kind} labels"
    labels = f"a {kind} label" if count == 1 else f"{count} {kind} labels"
    return f"a file name, white space and {labels}"


class ListedPaths:
    """The lines of a file list: a name, which may have spaces, then `count` labels."""

    def __init__(
        self, path: str, root: str, threads: ThreadPool, count: int = 1, are_floats: bool = False
    ) -> None:
        self._prefix = storage.join(root, "")
        self._text = text = storage.read_bytes(path)
        self.has_urls = storage.is_url(root) or storage.has_urls(text)
        entries = np.empty(text.count(b"\n") + text.count(b"\r") + 1, listing.ENTRY)
        room = len(entries) * count
        if not 0 < room <= len(text):
            room = len(text) // 2  # a label and the blank before it take two bytes
        labels = np.empty(room + 1, np.float32 if are_floats else np.int32)
        start = len(codecs.BOM_UTF8) * text.startswith(codecs.BOM_UTF8)
        jobs = listing.parse_listing.jobs(
            1, position=start, wanted=count, floats=are_floats, labels=address_of(labels), room=room
        )
        source, target = (
            np.array([[address_of(array), array.nbytes]])
            for array in (np.frombuffer(text, np.uint8), entries)
        )
        address, costs = listing.parse_listing.address(), np.array([len(text)])
        if run_kernel(threads, address, jobs, costs, source, target).any():
            position = int(jobs["position"][0])
            number = len(re.findall(b"\r\n?|\n", text[:position])) + 1
            line = text[position : position + 200].splitlines()[0].decode(errors="replace")
            raise PipelineError(
                f"line {number} of {storage.shown(path)} is not {_wanted_line(count, are_floats)}: "
                f"{storage.shown(line)!r}. "
                "`num_labels` and `label_dtype` say what follows a name."
            )
        self._entries = entries[: jobs["count"][0]]
        labels = labels[: jobs["used"][0]]
        if count == listing.ANY_NUMBER:
            self.labels = Labels(labels.copy(), np.append(0, self._entries["labels"].cumsum()))
        else:
            self.labels = Labels(labels.reshape(-1, count))

    def __len__(self) -> int:
        return len(self._entries)

    def _name(self, start: int, size: int) -> str:
        name = os.fsdecode(self._text[start : start + size])
        if self.has_urls:
            return storage.join(self._prefix, name)
        return name if os.path.isabs(name) else self._prefix + name

    def __getitem__(self, number: int) -> str:
        return self._name(*self._entries[number].tolist()[:2])

    def take(self, numbers: np.ndarray) -> tuple[Paths, np.ndarray]:
        """Plain relative names are joined to the root at once, with no Python call for each."""
        starts, sizes = (self._entries[field][numbers].tolist() for field in ("start", "size"))
        parts = [
            self._text[start : start + size] for start, size in zip(starts, sizes, strict=True)
        ]
        joined = os.fsdecode(b"\0" + b"\0".join(parts))
        names = joined.replace("\0", "\0" + self._prefix).split("\0")[1:]
        if self.has_urls or len(names) != len(parts) or _MAY_BE_ABSOLUTE.search(joined):
            names = list(map(self._name, starts, sizes))
        paths = Paths(names)
        return paths, paths.extents
