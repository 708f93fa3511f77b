"""Turns a reader's paths, folders and patterns into shards, and gives each its index."""

import collections
import re
from collections.abc import Callable, Sequence

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.records import manifest

_INDEX_ENDING = re.compile(r"\.(idx|index|tfidx|tfindex)$", re.IGNORECASE)
_ENDINGS = re.compile(r"\.(idx|index|tfidx|tfindex|rec|tar|tgz|gz|tfrec(ords?)?)\b", re.IGNORECASE)


def _is_no_shard(path: str) -> bool:
    name = storage.base_name(path)
    return name == manifest.NAME or bool(_INDEX_ENDING.search(name))


def _each(expand: Callable[[str], list[str]], patterns: Sequence[str]) -> list[str]:
    """A URL may take a request, to tell an object from a folder."""
    return [storage.named(path) for paths in storage.map_files(expand, patterns) for path in paths]


def shard_paths(patterns: Sequence[str], ending: str) -> list[str]:
    """A folder stands for its files whose names have the regex `ending`."""

    def expand(pattern: str) -> list[str]:
        if (found := storage.expanded([pattern], ending)) == [storage.absolute(pattern)]:
            return found
        if not (found := [path for path in found if not _is_no_shard(path)]):
            raise PipelineError(f"{storage.shown(pattern)} stands for indexes, but for no shard.")
        return found

    return _each(expand, patterns)


def _indexes_of(pattern: str) -> list[str]:
    """A folder or a glob stands for the files that are named as indexes or, if none is, for all."""
    if storage.is_folder(pattern, _INDEX_ENDING.pattern):
        pattern = storage.join(pattern, "*")
    found = storage.expanded([pattern], _INDEX_ENDING.pattern)
    indexes = [path for path in found if _INDEX_ENDING.search(storage.base_name(path))]
    return indexes or [path for path in found if not _is_no_shard(path)] or found


def _stem_of(path: str) -> str:
    return _ENDINGS.sub("", storage.base_name(path))


def _numbers_in(path: str) -> list[str]:
    return [digits.lstrip("0") for digits in re.findall(r"\d+", storage.base_name(path))]


def _by_name(paths: Sequence[str], indexes: Sequence[str]) -> list[str]:
    """Pair by whole names, by stems (in turn, where folders repeat them), or else by numbers."""
    whole = {_INDEX_ENDING.sub("", storage.base_name(index)): index for index in indexes}
    names = list(map(storage.base_name, paths))
    if len(whole) == len(indexes) and len(whole.keys() & names) == len(paths):
        return [whole[name] for name in names]
    alike: dict[str, collections.deque[str]] = collections.defaultdict(collections.deque)
    wanted = list(map(_stem_of, paths))
    for index in indexes:
        alike[_stem_of(index)].append(index)
    counts = collections.Counter(wanted)
    unpaired = [paths[n] for n, stem in enumerate(wanted) if len(alike[stem]) != counts[stem]]
    if not unpaired:
        return [alike[stem].popleft() for stem in wanted]
    if len(paths) == len(indexes) and not any(alike[stem] for stem in wanted):
        for path, index in zip(paths, indexes, strict=True):
            if len(paths) > 1 and not _numbers_in(path) == _numbers_in(index) != []:
                raise PipelineError(
                    f"{path} would get the index {index}, whose name does not fit it. Name each "
                    "index after its shard, or list both in full."
                )
        return list(indexes)
    found = len(alike[_stem_of(unpaired[0])])
    raise PipelineError(
        f"{found or 'none'} of the {len(indexes)} indexes, such as {indexes[0]}, "
        f"{'are' if found > 1 else 'is'} named after {unpaired[0]}. Each of the {len(paths)} "
        "shards needs one."
    )


class Names:
    """What a reader's two arguments stand for."""

    def __init__(self, paths: Sequence[str], indexes: Sequence[str] | None, ending: str) -> None:
        self.paths, self.indexes = shard_paths(paths, ending), _each(_indexes_of, indexes or ())
        self.folders = {storage.absolute(name).rstrip("/") for name in paths}
        """It has each folder that was named as a whole, among other names."""
        given = [*paths, *(indexes or ())]
        self._are_listed = [*self.paths, *self.indexes] == [
            storage.shown(storage.absolute(name)) for name in given
        ]

    @property
    def has_one_index_for_all(self) -> bool:
        """An index that is named after one of many shards is only that one's."""
        if not len(self.indexes) == 1 < len(self.paths):
            return False
        return self._are_listed or _stem_of(self.indexes[0]) not in map(_stem_of, self.paths)

    def paired(self) -> Sequence[str | None]:
        """Return each shard's index. Names that are listed one by one are paired in that order."""
        paths, indexes = self.paths, self.indexes
        if not indexes:
            return [None] * len(paths)
        if not self._are_listed:
            return _by_name(paths, indexes)
        if len(paths) != len(indexes):
            raise PipelineError(f"there are {len(paths)} files, but {len(indexes)} indexes.")
        return indexes
