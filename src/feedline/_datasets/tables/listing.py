"""Finds a dataset's files, and opens each as what its first bytes say it is."""

import json
import logging
import os
import re
from collections.abc import Sequence
from typing import Any

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.tables import arrow, parquet
from feedline._datasets.tables.files import TableFile, Unreadable, as_unreadable, opened
from feedline._datasets.tables.library import pyarrow

ENDING = r"\.(parquet|parq|pq|arrows?|feather|ipc)$"

_SPLITS = re.compile(r"(?<![a-z])(train|test|validation)(?![a-z])")
_LEFT_BY_MAP = re.compile(r"cache-[0-9a-f]{16}")  # `Dataset.map` keeps its results beside the data


def _in_folder(folder: str) -> list[str]:
    """Take the files as `datasets` would, if it wrote them."""
    folders, names = storage.entries(folder)
    if "dataset_dict.json" in names:
        raise PipelineError(f"{storage.shown(folder)} has the splits {folders}: name one's folder.")
    if {"state.json", "dataset_info.json"} <= set(names):
        state = storage.join(folder, "state.json")
        try:
            listed = json.loads(storage.read_bytes(state))["_data_files"]
            return [storage.join(folder, each["filename"]) for each in listed]
        except (LookupError, TypeError, ValueError):
            raise PipelineError(f"{storage.shown(state)} does not list the files.") from None
    paths = storage.expanded([folder], ENDING)
    paths = [path for path in paths if not _LEFT_BY_MAP.match(os.path.basename(path))] or paths
    if len(splits := {s for path in paths for s in _SPLITS.findall(os.path.basename(path))}) > 1:
        message = "feedline: all of %s is read, with the splits %s. A pattern can pick one."
        logging.getLogger("feedline").warning(message, storage.shown(folder), sorted(splits))
    return paths


def table_paths(patterns: Sequence[str]) -> list[str]:
    pyarrow()
    paths: list[str] = []
    for pattern in map(storage.absolute, patterns):
        is_plain = os.path.exists(pattern) or not re.search(r"[*?[{]", pattern)
        is_folder = is_plain and storage.is_folder(pattern, ENDING)
        paths += _in_folder(pattern) if is_folder else storage.expanded([pattern], ENDING)
    return list(map(storage.named, paths))


def _head_of(path: str) -> bytes:
    if storage.is_url(path) and path.endswith(".parquet"):  # it saves a request
        return parquet.MAGIC
    with as_unreadable(), opened(path) as file:
        return file.read(8)


def surveyed(path: str) -> tuple[TableFile, Any] | str:
    """Return a file and its schema, or else how it is damaged."""
    storage.status(path)  # a file that is not there is a mistake, and no damage
    try:
        head = _head_of(path)
        if head.startswith((arrow.FILE_MAGIC, arrow.CONTINUATION)):
            file: TableFile = arrow.ArrowFile(path, head.startswith(arrow.CONTINUATION))
        elif head.startswith(parquet.MAGIC):
            file = parquet.ParquetFile(path)
        elif head == b"version ":
            return "it is a Git LFS pointer, and not the file itself"
        else:
            return "it is neither a Parquet nor an Arrow file"
        return file, file.survey()
    except Unreadable as error:
        if not error.is_lasting:
            raise PipelineError(f"cannot read {storage.shown(path)}: {error}.") from None
        return str(error)
