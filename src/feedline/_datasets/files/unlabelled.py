"""Separate files that have no labels: how they are listed, and how their headers are read."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, require_one_of
from feedline._datasets.files import listings
from feedline._datasets.files.reader import ATTEMPTS, COST_OF_A_FILE, Files
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel
from feedline._storage import file_kernels as files


@dataclass(frozen=True)
class Listing:
    """file_root
        A folder to search, with its subfolders. With `file_list` or `files`, the folder that
        their names are relative to. Any name may be a URL.
    file_list
        A text file with a name on each line. By default names are relative to it.
    files
        The names themselves.
    """

    file_root: str | None = None
    file_list: str | None = None
    files: tuple[str, ...] | None = None

    @staticmethod
    def check(arguments: Arguments) -> None:
        require_one_of(arguments, "files", "file_list", or_none=True)
        if all(arguments[name] is None for name in ("file_root", "file_list", "files")):
            raise PipelineError("give `file_root`, `file_list` or `files`.")

    def paths(self, pattern: str) -> list[str]:
        root = storage.absolute(self.file_root or storage.parent(self.file_list or ""))
        names: Sequence[str]
        if self.file_list is not None:
            text = os.fsdecode(storage.read_bytes(self.file_list).removeprefix(codecs.BOM_UTF8))
            names = list(filter(None, map(str.strip, re.split("[\r\n]", text))))
            place = storage.shown(self.file_list)
        elif self.files is not None:
            names, place = self.files, "`files`"
        else:
            names = listings.list_tree(root, listings.name_filter([pattern], True))
            place = f"{storage.shown(root)} that match {pattern}"
        if not names:
            raise PipelineError(f"there are no files in {place}.")
        return [storage.join(root, name) for name in names]


class UnlabelledFiles(Files):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(paths, np.zeros(len(paths), np.int32))

    def read_all(self, context: Context) -> Batch:
        """Go on from what the last such files showed. With no guess, each would be opened twice."""
        kept: dict[str, UnlabelledFiles] = context.state(dict)
        last, kept["files"] = kept.get("files", self), self
        self._mean_size, self._largest, self._trust = last._mean_size, last._largest, last._trust
        return self.read(np.arange(len(self)), context)[0]

    def read_starts(
        self, numbers: np.ndarray, largest: int, wanted: int, context: Context
    ) -> Batch:
        """Read files of up to `largest` bytes. Of others, only the first `wanted` are there."""
        if self.remote:  # whose `prefix` decides, as requests are sent ahead
            return self.read_files(numbers, context)
        count, kernel = len(numbers), files.read_start
        (_alive, paths), costs = self._paths.take(numbers), np.full(count, COST_OF_A_FILE)
        room = context.empty(np.full((count, 1), largest), np.dtype(np.uint8))
        jobs = kernel.jobs(count, system=files.system_calls(), wanted=wanted)
        for _ in range(ATTEMPTS):
            statuses = run_kernel(
                context.threads, kernel.address(), jobs, costs, paths, room.extents
            )
            if not statuses.any():
                return replace(room, shapes=jobs["size"][:, None].copy(), is_packed=False)
        raise self._explain_failure(numbers[statuses != 0][0])
