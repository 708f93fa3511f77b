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
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._datasets.records.files import RecordFiles
from feedline._datasets.records.indexes import Index, Stored, existing_indexes, require_whole
from feedline._datasets.webdataset.index import Archive, read_archive, scanned
from feedline._operators.context import Context

_BEHAVIORS = "", "empty", "skip", "error"


class Samples(NamedTuple):
    """The samples of an archive, with a column for each output."""

    offsets: np.ndarray  # zero if the component is missing
    sizes: np.ndarray
    names: np.ndarray  # of each sample's first component
    extensions: np.ndarray
    file: Stored

    @property
    def records(self) -> Index:
        ends = (self.offsets + self.sizes).max(axis=1)
        starts = np.where(self.offsets > 0, self.offsets, ends[:, None]).min(axis=1)
        return Index(starts, ends - starts, self.file)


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
) -> Samples:
    components, stored, may_lack_members = archive
    owners, extensions = components["sample"], components["extension"]
    count = owners.max(initial=-1) + 1
    offsets, sizes = np.zeros((2, count, len(wanted)), np.int64)
    found = np.zeros(offsets.shape, extensions.dtype)
    named = owners.searchsorted(np.arange(count))
    extensions = extensions if is_exact else np.strings.lower(extensions)
    for output in reversed(range(len(wanted))):
        choices = wanted[output].encode(errors="surrogateescape")
        rows = np.flatnonzero(
            np.isin(extensions, (choices if is_exact else choices.lower()).split(b";"))
        )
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
    return Samples(offsets[kept], sizes[kept], names[kept], found[kept], stored)


class Archives(RecordFiles):
    def __init__(
        self,
        samples: Sequence[Samples],
        wanted: Sequence[str],
        dtypes: Sequence[np.dtype],
        options: Sampling,
    ) -> None:
        super().__init__([part.records for part in samples], options)
        self._part_offsets = np.concatenate([part.offsets for part in samples])
        self._part_sizes = np.concatenate([part.sizes for part in samples])
        self._members, self._dtypes = [part.names for part in samples], dtypes
        self._extensions, self._wanted = [part.extensions for part in samples], wanted
        self._item_sizes = np.array([dtype.itemsize for dtype in dtypes])

    def describe(self, number: int) -> str:
        file = int(self._file_of(number))
        name = self._members[file][number - self.file_starts[file]].decode(errors="replace")
        place = f"{self._names[file]}:{self._part_offsets[number, 0] or self._offsets[number]}"
        return f"{place}:{name}" if name else place

    def _describe_output(self, output: int, number: int) -> str:
        file = int(self._file_of(number))
        archive, place = self._names[file], number - self.file_starts[file]
        folder, slash, name = self._members[file][place].decode(errors="replace").rpartition("/")
        stem = name and f"{folder}{slash}{name.partition('.')[0]}"
        if not (offset := self._part_offsets[number, output]):
            sample = stem or f"<sample at byte {self._offsets[number]}>"
            return f"{archive}:{sample}.{self._wanted[output]} (a missing member)"
        extension = self._extensions[file][place, output].decode(errors="replace")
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
        rows = slice(*self.file_starts[number : number + 2])
        tables = self._part_offsets[rows], self._part_sizes[rows], self._extensions[number]
        for row in zip(*(table.tolist() for table in tables), strict=True):
            found = [owners[place] for place in zip(*row, strict=True) if place[0]]
            if found and not set.intersection(*found):
                return False
        return True

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch]:
        offsets, sizes = self._part_offsets.take(numbers, 0), self._part_sizes.take(numbers, 0)
        if np.count_nonzero(spare := sizes % self._item_sizes):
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
        The archives, as paths or URLs. One compressed with gzip is unpacked into the cache
        folder, once.
    ext
        For each output, the extension of its member, or several with semicolons between them.
    index_paths
        For each archive, an index as `wds2idx` writes it. An archive without one is scanned.
    dtypes
        For each output, the type that its bytes are taken as. The default is uint8.
    case_sensitive_extensions
        Whether letter case matters to `ext`.
    missing_component_behavior
        For a sample with no member for an output: "empty" (the default) gives an empty tensor,
        "skip" leaves the sample out, and "error" raises.
    """
    choice = (
        ext,
        case_sensitive_extensions,
        missing_component_behavior.lower(),
        context.skips_errors,
    )
    paths = tuple(map(storage.named, paths))
    indexes = existing_indexes(paths, index_paths)
    samples = storage.map_files(
        lambda path, index: samples_of(read_archive(path, index), *choice), paths, indexes
    )
    if not any(part.offsets.any() for part in samples):
        for part in samples:
            require_whole(part.file)
        raise PipelineError(
            f"there are no samples with the components {list(ext)} in {', '.join(paths[:3])}."
        )
    types = [dtype.numpy for dtype in dtypes or [DALIDataType.UINT8] * len(ext)]
    return Reader(Archives(samples, ext, types, sampling), sampling, context)
