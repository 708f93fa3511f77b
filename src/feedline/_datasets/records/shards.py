"""Opens any one shard of a dataset, and makes sure that it is the one its manifest describes."""

import itertools
import logging
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.reader import Loss
from feedline._datasets.records import manifest
from feedline._datasets.records.indexes import Index


class Indexer(NamedTuple):
    """How a reader finds the samples of one shard."""

    format: str
    open: Callable[[str, str | None], Index]  # given the shard, and its index if it has one
    count_quickly: Callable[[str, str], int | None]  # by the index; None if it is in doubt
    count_listed: Callable[[manifest.Entry], int | None] = lambda entry: entry.samples
    choice: object = None  # whatever else the counts depend on


def _listed_index(path: str, listed: manifest.Listed) -> str | None:
    """A local shard with another time may have been written again, and then a scan is safer."""
    entry, index = listed.entry, listed.index_path
    if not storage.is_url(path) and storage.status(path).version != entry.modified:
        return None
    is_same = index and storage.exists(index) and storage.status(index).size == entry.index_size
    return index if is_same else None


class Shards:
    def __init__(
        self, paths: Sequence[str], index_paths: Sequence[str | None], indexer: Indexer
    ) -> None:
        self.paths, self.index_paths, self.indexer = paths, index_paths, indexer
        self.listings = manifest.listings(paths, index_paths, indexer.format)
        self._warnings = itertools.count()

    def listed_count(self, number: int, may_ask: bool) -> int | None:
        """Return the manifest's count, unless the shard must be looked into.

        Sizes are compared now where that is cheap: on disk, or if we `may_ask` the server.
        """
        if not (listed := self.listings[number]):
            return None
        path, index, entry = self.paths[number], self.index_paths[number], listed.entry
        if (may_ask or not storage.is_url(path)) and storage.status(path).size != entry.size:
            return None
        if index and (may_ask or not storage.is_url(index)):  # it may pick a subset
            if storage.exists(index) and storage.status(index).size != entry.index_size:
                return None
        elif index and storage.base_name(index) != entry.index:
            return None
        return self.indexer.count_listed(entry)

    def gone_from(self, folders: Container[str]) -> Iterator[Loss]:
        """Yield the shards that a manifest lists in one of these folders, which lacks them."""
        found = {each.folder: each for each in self.listings if each and each.folder in folders}
        present = set(map(storage.base_name, self.paths)) if found else set()
        for folder, listed in found.items():
            for name in sorted(listed.entries.keys() - present):
                path = storage.named(storage.join(folder, name))
                if listed.entries[name].format == self.indexer.format and not storage.exists(path):
                    yield Loss(
                        path,
                        f"{listed.manifest_path} lists {path}, which is gone. If that is meant, "
                        "run `feedline index` on the folder, or name its shards by a pattern",
                    )

    def is_resized(self, number: int) -> bool:
        listed = self.listings[number]
        return bool(listed and storage.status(self.paths[number]).size != listed.entry.size)

    def given_index(self, number: int) -> str | None:
        """Return the index that the user named for a shard, if it is there."""
        index = self.index_paths[number]
        if index is None or storage.exists(index):
            return index
        if not next(self._warnings):
            message = "feedline: there is no index %s, or no access to it, so all of %s is read."
            logging.getLogger("feedline").warning(message, index, self.paths[number])
        return None

    def stale(self, number: int, cause: str) -> PipelineError:
        advice = "It has changed since, or its index is odd: run `feedline index --force` on it."
        if listed := self.listings[number]:
            advice = (
                f"The manifest {listed.manifest_path} is stale, or the shard is damaged. Run "
                "`feedline index --force` on it, or remove the manifest."
            )
        return PipelineError(f"{self.paths[number]} {cause}. {advice}")

    def miscounted(self, number: int, found: int, counted: int) -> PipelineError:
        return self.stale(number, f"has {found} samples, and was counted as having {counted}")

    def open(self, number: int) -> Index:
        """A shard that is cut short is no fault of the manifest's, and is returned with a loss."""
        path, index_path = self.paths[number], self.given_index(number)
        if not (listed := self.listings[number]):
            return self.indexer.open(path, index_path)
        size, entry = storage.status(path).size, listed.entry
        if size == entry.size:
            if manifest.checksum_of(path) != entry.checksum:
                raise self.stale(number, "has other contents than when it was counted")
            return self.indexer.open(path, index_path or _listed_index(path, listed))
        cause = f"has {size} bytes, and had {entry.size} when it was counted"
        try:
            index = self.indexer.open(path, index_path) if size < entry.size else None
        except PipelineError as error:
            raise self.stale(number, cause) from error
        if not (index and (loss := index.file.loss)):
            raise self.stale(number, cause)
        loss = Loss(loss.source, f"{loss.cause}; it {cause} for {listed.manifest_path}")
        return index._replace(file=index.file._replace(loss=loss))
