"""The reader of WebDataset archives: tar files whose members are grouped by their names."""

import collections
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import Batch
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.files import listings
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._datasets.records.census import open_dataset
from feedline._datasets.records.files import RecordFiles
from feedline._datasets.records.held import OFFSET, PARTS, Held
from feedline._datasets.records.indexes import Index, Stored
from feedline._datasets.records.manifest import Entry
from feedline._datasets.records.naming import Names
from feedline._datasets.records.shards import Indexer
from feedline._datasets.webdataset.index import (
    ENDING,
    Archive,
    count_in_index,
    read_archive,
    scanned,
    with_litter,
)
from feedline._operators.context import Context

_BEHAVIORS = "", "empty", "skip", "error"
_SHARDS_SEARCHED = 16  # of a large dataset, for a sample with any of the extensions


class _Members(NamedTuple):
    names: np.ndarray  # of each sample's first component
    extensions: np.ndarray  # with a column for each output


def _index_of(offsets: np.ndarray, sizes: np.ndarray, members: _Members, file: Stored) -> Index:
    """The parts are each output's offset, which is zero if it is missing, and then their sizes."""
    ends = (offsets + sizes).max(axis=1)
    starts = np.where(offsets > 0, offsets, ends[:, None]).min(axis=1)
    return Index(starts, ends - starts, file, np.hstack([offsets, sizes]), members)


def _choices(wanted: str, is_exact: bool) -> list[bytes]:
    choices = wanted.encode(errors="surrogateescape")
    return (choices if is_exact else choices.lower()).split(b";")


def _fit(components: np.ndarray, file: Stored) -> np.ndarray:
    return components["offset"] + components["size"] <= file.size


def _cut_off(archive: Archive, is_complete: np.ndarray) -> np.ndarray:
    """Return the samples that may have lost a member to the cut in their archive."""
    components = archive.components
    lie_together = is_complete.any() and (np.diff(components["offset"]) > 0).all()
    is_last = np.arange(len(is_complete)) == len(is_complete) - 1
    are_cut = ~is_complete & (is_last | (not lie_together))
    are_cut[components["sample"][~_fit(components, archive.file)]] = True
    return are_cut


def samples_of(
    archive: Archive, wanted: Sequence[str], is_exact: bool, behavior: str, skips: bool = False
) -> Index:
    components, stored, may_lack_members = archive
    owners, extensions = components["sample"], components["extension"]
    count = owners.max(initial=-1) + 1
    offsets, sizes = np.zeros((2, count, len(wanted)), np.int64)
    found = np.zeros(offsets.shape, extensions.dtype)
    named = owners.searchsorted(np.arange(count))
    extensions = extensions if is_exact else np.char.lower(extensions)
    for output in reversed(range(len(wanted))):
        rows = np.flatnonzero(np.isin(extensions, _choices(wanted[output], is_exact)))
        rows = rows[np.diff(owners[rows], prepend=-1) != 0]  # the first that matches
        offsets[owners[rows], output] = components["offset"][rows]
        sizes[owners[rows], output] = components["size"][rows]
        found[owners[rows], output] = components["extension"][rows]
        named[owners[rows]] = rows
    names, is_complete = components["name"][named], offsets.all(axis=1)
    kept = is_complete | (behavior != "skip")
    if may_lack_members and (skips or (stored.loss and stored.loss.is_certain)):
        kept &= ~_cut_off(archive, is_complete)
    if behavior == "error" and (refused := kept & ~is_complete).any():
        sample = refused.argmax()
        name = names[sample].decode(errors="replace") or "no name"
        raise PipelineError(
            f"sample {sample} of {stored.name} ({name}) "
            f"has no component {wanted[offsets[sample].argmin()]!r}."
        )
    return _index_of(offsets[kept], sizes[kept], _Members(names[kept], found[kept]), stored)


def indexer(wanted: Sequence[str], is_exact: bool, behavior: str, skips: bool) -> Indexer:
    def open_archive(path: str, index_path: str | None) -> Index:
        return samples_of(read_archive(path, index_path), wanted, is_exact, behavior, skips)

    @functools.cache
    def is_complete(*extensions: str) -> bool:
        found = {name.encode(errors="surrogateescape") for name in extensions}
        found = found if is_exact else set(map(bytes.lower, found))
        return all(found.intersection(_choices(each, is_exact)) for each in wanted)

    def count_complete(entry: Entry) -> int | None:
        if entry.members is None:
            return None
        return sum(count for extensions, count in entry.members if is_complete(*extensions))

    if behavior != "skip":
        return Indexer("tar", open_archive, count_in_index)
    return Indexer("tar", open_archive, lambda *_: None, count_complete, (wanted, is_exact))


def _offset_columns(wanted: Sequence[str]) -> slice:
    return slice(PARTS, PARTS + len(wanted))


class Archives(RecordFiles):
    def __init__(
        self, held: Held, wanted: Sequence[str], dtypes: Sequence[np.dtype], options: Sampling
    ) -> None:
        super().__init__(held, options)
        self._wanted, self._dtypes = wanted, dtypes
        self._item_sizes = np.array([dtype.itemsize for dtype in dtypes])
        self._has_wide_items = self._item_sizes.max() > 1
        self._offsets, self._sizes = _offset_columns(wanted), slice(PARTS + len(wanted), None)

    def describe(self, number: int) -> str:
        archive, sample, shard = self._locate(number)
        if not shard:
            return f"{archive}, sample {sample}"
        name, row = shard.details.names[sample].decode(errors="replace"), shard.rows[sample]
        place = f"{archive}:{row[PARTS] or row[OFFSET]}"
        return f"{place}:{name}" if name else place

    def _describe_output(self, output: int, number: int) -> str:
        archive, place, shard = self._locate(number)
        if not shard:
            return self.describe(number)
        (names, extensions), row = shard.details, shard.rows[place]
        folder, slash, name = names[place].decode(errors="replace").rpartition("/")
        stem = name and f"{folder}{slash}{name.partition('.')[0]}"
        if not (offset := row[PARTS + output]):
            sample = stem or f"<sample at byte {row[OFFSET]}>"
            return f"{archive}:{sample}.{self._wanted[output]} (a missing member)"
        extension = extensions[place, output].decode(errors="replace")
        return f"{archive}:{offset}:{stem}.{extension}" if stem else f"{archive}:{offset}"

    def output_names(self) -> list[Callable[[int], str]]:
        outputs = range(len(self._wanted))
        return [functools.partial(self._describe_output, output) for output in outputs]

    def still_fits(self, number: int, file: Stored) -> bool:
        """A member has no frame of its own, so each sample's members must be where they were."""
        components = scanned(file).components
        components = components[_fit(components, file)]
        owners: dict[tuple, set[int]] = collections.defaultdict(set)  # links share their places
        for sample, *place in components[["sample", "offset", "size", "extension"]].tolist():
            owners[tuple(place)].add(sample)
        rows, _, members = self._held.shard(number)
        tables = rows[:, self._offsets], rows[:, self._sizes], members.extensions
        for row in zip(*(table.tolist() for table in tables), strict=True):
            found = [owners[place] for place in zip(*row, strict=True) if place[0]]
            if found and not set.intersection(*found):
                return False
        return True

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch]:
        rows = self.rows_of(numbers)
        offsets, sizes = rows[:, self._offsets].copy(), rows[:, self._sizes].copy()
        if self._has_wide_items and np.count_nonzero(spare := sizes % self._item_sizes):
            sample, output = np.argwhere(spare)[0]
            cause = f"{sizes[sample, output]} bytes are no whole number of {self._dtypes[output]}"
            raise self.unreadable(numbers[sample], cause)
        parts = self.read_parts(numbers, offsets, sizes, 1, context)
        return [
            part
            if dtype == part.dtype
            else replace(part, shapes=part.shapes // dtype.itemsize, dtype=dtype)
            for part, dtype in zip(parts, self._dtypes, strict=True)
        ]


def _check(arguments: Arguments) -> None:
    outputs, dtypes = len(arguments["ext"]), arguments["dtypes"]
    if not outputs:
        raise PipelineError("`ext` takes at least one extension.")
    if dtypes and len(dtypes) != outputs:
        raise PipelineError(f"`dtypes` takes a type for each of the {outputs} outputs.")
    if (behavior := arguments["missing_component_behavior"]).lower() not in _BEHAVIORS:
        raise PipelineError(
            f"`missing_component_behavior` takes 'empty', 'skip' or 'error'; got {behavior!r}."
        )


@operator(
    "readers.webdataset",
    Role.SOURCE,
    devices=("cpu",),
    outputs=lambda arguments: len(arguments["ext"]),
    check=_check,
)
def webdataset(
    *,
    paths: tuple[str, ...],
    ext: tuple[str, ...],
    index_paths: tuple[str, ...] | None = None,
    dtypes: tuple[DALIDataType, ...] | None = None,
    case_sensitive_extensions: bool = True,
    missing_component_behavior: str = "",
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read tar files, in which members whose names agree up to the first dot make one sample.

    Parameters
    ----------
    paths
        The archives, as paths or URLs, or folders or patterns that stand for them. One compressed
        with gzip is unpacked into the cache folder, once.
    ext
        For each output, the extension of its member, or several with semicolons between them.
    index_paths
        For each archive, an index as `wds2idx` writes it, given in the same ways. An archive
        without one is scanned.
    dtypes
        For each output, the type that its bytes are taken as. The default is uint8.
    case_sensitive_extensions
        Whether letter case matters to `ext`.
    missing_component_behavior
        For a sample with no member for an output: "empty" (the default) gives an empty tensor,
        "skip" leaves the sample out, and "error" raises.
    """
    choice = ext, case_sensitive_extensions, missing_component_behavior.lower()
    names = Names(paths, index_paths, ENDING)
    if listings.keeps_litter():
        archives = storage.map_files(with_litter, names.paths, names.paired())
        held = Held.of([samples_of(archive, *choice) for archive in archives])
    else:
        held = open_dataset(names, indexer(*choice, context.skips_errors), context)
    shards = held.first_shards(_SHARDS_SEARCHED)
    if not any(shard.rows[:, _offset_columns(ext)].any() for shard in shards):
        for loss in held.losses:
            loss.report()
        raise PipelineError(
            f"there are no samples with the components {list(ext)} in {', '.join(held.names[:3])}."
        )
    types = [dtype.numpy for dtype in dtypes or [DALIDataType.UINT8] * len(ext)]
    return Reader(Archives(held, ext, types, sampling), sampling, context)
