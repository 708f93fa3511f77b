"""Finds how many samples each shard has, which is all that an order needs to know.

A small dataset is opened whole, so that its faults show at once. Of a large one, a shard is opened
now only if its count is in no manifest, is not in the cache, and cannot be read off its index.
"""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from feedline import _storage as storage
from feedline._datasets.reader import Loss
from feedline._datasets.records.held import MOST_SAMPLES, Held
from feedline._datasets.records.indexes import Index
from feedline._datasets.records.naming import Names
from feedline._datasets.records.shards import Indexer, Shards
from feedline._operators.context import Context
from feedline._storage import cache

SMALL_SAMPLES = 1 << 19
_SMALL_FILES, _SMALL_URLS = 2048, 256
_SMALL_BYTES = 1 << 32  # of shards that a manifest lets us leave alone
_FIRST_OPENED, _OPENED_AT_ONCE = 16, 64


class _Census:
    def __init__(self, shards: Shards, context: Context) -> None:
        self._shards, self._threads, paths = shards, context.threads, shards.paths
        most = _SMALL_URLS if any(map(storage.is_url, paths)) else _SMALL_FILES
        self._are_few, everyone = len(paths) <= most, range(len(paths))
        self.opened: dict[int, Index] = {}
        self.losses: dict[int, Loss] = {}
        self._room = MOST_SAMPLES
        listed: list[int | None] = [None] * len(paths)
        if any(shards.listings):
            ask = functools.partial(shards.listed_count, may_ask=self._are_few)
            listed = self._each(ask, everyone) if self._are_few else list(map(ask, everyone))
        # No batch would ever show that a shard listed as empty has been filled.
        self.counts: list[Any] = [count or None for count in listed]
        self._listed_bytes = sum(
            each.entry.size for each, n in zip(shards.listings, listed, strict=True) if each and n
        )

    def _each(self, function: Callable[[int], Any], numbers: Sequence[int]) -> list[Any]:
        paths = [self._shards.paths[number] for number in numbers]
        return storage.map_files(lambda _, n: function(n), paths, numbers, threads=self._threads)

    def _unknown(self) -> list[int]:
        return [number for number, count in enumerate(self.counts) if count is None]

    def _open(self, number: int) -> None:
        index = self._shards.open(number)
        self.counts[number] = len(index.offsets)
        if index.file.loss:
            self.losses[number] = index.file.loss
        if self._room > 0:
            self.opened[number], self._room = index, self._room - len(index.offsets)

    def _seems_small(self) -> bool:
        known = [count for count in self.counts if count is not None]
        return self._are_few and sum(known) * len(self.counts) <= SMALL_SAMPLES * len(known)

    def _key(self, number: int) -> int:
        """Links to one file share a key."""
        files = self._shards.paths[number], self._shards.given_index(number)
        facts = ascii([path and storage.fingerprint(path) for path in files]).encode()
        return int.from_bytes(hashlib.blake2b(facts, digest_size=8).digest(), signed=True)

    def _quick_count(self, number: int) -> int | None:
        index_path = self._shards.given_index(number)
        if not index_path or self._shards.is_resized(number):
            return None
        return self._shards.indexer.count_quickly(self._shards.paths[number], index_path)

    def _count_the_rest(self, numbers: list[int]) -> None:
        shards, tried = self._shards, next(iter(self.opened))
        # Some writers list what is no sample, or list one twice.
        is_plain = self._quick_count(tried) in (None, self.counts[tried])
        name = shards.indexer.format, shards.indexer.choice, storage.parent(shards.paths[0])

        def count(number: int) -> None:
            if (key := self._key(number)) in known and not shards.is_resized(number):
                self.counts[number] = known[key]
            elif is_plain:
                self.counts[number] = self._quick_count(number)
            if self.counts[number] is None:
                self._open(number)
            if number not in self.losses:  # which must be told of every time
                known[key] = self.counts[number]
            bar.update()

        with cache.remembered(name) as known, cache.counting_bar(len(numbers)) as bar:
            storage.map_files(lambda _, n: count(n), [shards.paths[n] for n in numbers], numbers)

    def take(self) -> None:
        unknown = self._unknown()
        step = _FIRST_OPENED if self._are_few else 1
        while unknown:
            self._each(self._open, unknown[:step])
            unknown, step = unknown[step:], _OPENED_AT_ONCE
            if not self._seems_small():
                break
        if unknown:
            self._count_the_rest(unknown)
        elif self._seems_small() and self._listed_bytes <= _SMALL_BYTES:
            listed = [number for number in range(len(self.counts)) if number not in self.opened]
            self._each(self._open_listed, listed)

    def _open_listed(self, number: int) -> None:
        count = self.counts[number]
        self._open(number)
        if self.counts[number] != count and number not in self.losses:
            raise self._shards.miscounted(number, self.counts[number], count)


def open_dataset(names: Names, indexer: Indexer, context: Context) -> Held:
    shards = Shards(names.paths, names.paired(), indexer)
    census = _Census(shards, context)
    census.take()
    losses = [census.losses[number] for number in sorted(census.losses)]
    losses += shards.gone_from(names.folders)
    return Held(names.paths, census.counts, census.opened, losses, shards, context.skips_errors)
