"""Says where the components of a WebDataset archive are: by its index, or else by a scan."""

import codecs
import collections
import itertools
import re
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._compiler.kernel import round_up
from feedline._core.errors import PipelineError
from feedline._datasets.files.litter import FILE_ENDINGS, is_litter_file, lies_in_litter
from feedline._datasets.records.indexes import Stored, report_subset, require_whole
from feedline._datasets.records.manifest import Members
from feedline._datasets.webdataset import tar
from feedline._storage import cache

ENDING = r"\.(tar|tar\.gz|tgz)$"

_LARGEST_IN_A_HEADER = 8**11 - 1
_MEMBERS_PER_UPDATE = 1024
_MOST_GAPS = 4  # that are looked into, for members that an index leaves out
_MOST_MEMBER_SETS = 64  # in a manifest's entry
_HEAD = re.compile(rb"(v1\.[12])\s+(\d{1,18})")
_LONGEST_LINE = 1 << 12  # that a quick count looks for
_DOUBT = "?"  # starts the note of a scan that may have found everything
_COLUMNS = {b"v1.1": 3, b"v1.2": 4}
# An entry whose name has spaces can be told apart, as the name ends with the extension.
_SPACED_ENTRY = re.compile(rb"(.+?) (\d+) (\d+) (.*?\.\1)(?: |$)")

Row = tuple[int, bytes, int, int, bytes]


class Archive(NamedTuple):
    components: np.ndarray  # of sample, extension, offset, size and name; sorted by sample
    file: Stored
    may_lack_members: bool = False  # whether a scan ended early, perhaps within a sample


def _table_of(*given: Any) -> np.ndarray:
    names, types = ("sample", "extension", "offset", "size", "name"), ("i8", "S", "i8", "i8", "S")
    columns = dict(zip(names, map(np.array, given, types), strict=True))
    table = np.empty(len(given[0]), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        table[name] = column
    return table[table["sample"].argsort(kind="stable")]


def _table(rows: list[Row]) -> np.ndarray:
    return _table_of(*(list(zip(*rows, strict=True)) or [()] * 5))


def _split(member: tar.Member, keeps_litter: bool = False) -> tuple[bytes, bytes] | None:
    """Return the sample's name and the extension, unless the member is not a component."""
    folder, slash, name = member.name.rpartition(b"/")
    stem, _, extension = name.partition(b".")
    if not (stem and extension):
        return None
    if lies_in_litter(folder) or (extension.endswith(FILE_ENDINGS) and is_litter_file(name)):
        return (folder + slash + stem, extension) if keeps_litter else None
    return folder + slash + stem, extension


def _scan(stored: Stored, keeps_litter: bool = False) -> tuple[np.ndarray, str]:
    """Return the components, and any damage that ended the scan."""
    rows: list[Row] = []
    places: dict[bytes, tuple[int, int] | None] = {}
    samples: dict[bytes, tuple[int, set[bytes]]] = {}
    count, path = 0, stored.path
    with storage.open_file(path) as file, cache.progress_bar("indexing", path) as bar:
        try:
            for member in tar.members(file, 0):
                if len(rows) % _MEMBERS_PER_UPDATE == 0:
                    bar.update(file.tell() - bar.n)
                place = places[member.name] = member.place or places.get(member.link)
                if not (parts := _split(member, keeps_litter)):
                    continue
                if place is None:
                    raise PipelineError(
                        f"{member.name.decode(errors='replace')} in {stored.name} is a sparse file "
                        "or a link to no member. Make the archive again, with whole files."
                    )
                # `tar` lists a folder in no order, so the members of a sample may lie apart.
                stem, extension = parts
                if stem not in samples or extension in samples[stem][1]:
                    samples[stem], count = (count, set()), count + 1
                samples[stem][1].add(extension)
                rows.append((samples[stem][0], extension, *place, member.name))
        except tar.Damage as damage:
            return _table(rows), _DOUBT * (not damage.is_certain) + str(damage)
    return _table(rows), ""


def scanned(file: Stored) -> Archive:
    components, damage = cache.cached_scan(file.path, "tar", lambda: _scan(file))
    if damage:
        cause = f"{file.name} {damage.removeprefix(_DOUBT)}"
        file = file.lacking(cause, is_certain=not damage.startswith(_DOUBT))
    return Archive(components, file, bool(damage))


def _entries(line: bytes, columns: int) -> list[tuple[bytes, int, int, bytes]]:
    words = line.split()
    extensions, offsets, sizes = (words[column::columns] for column in range(3))
    names = words[3::4] if columns == 4 else [b""] * len(extensions)
    if len(words) % columns or not b"".join(offsets + sizes).isdigit():
        if columns != 4 or _SPACED_ENTRY.sub(b"", line):
            raise ValueError
        extensions, offsets, sizes, names = map(
            list, zip(*_SPACED_ENTRY.findall(line), strict=True)
        )
    if max(map(len, offsets + sizes)) > 18:
        raise ValueError
    return list(zip(extensions, map(int, offsets), map(int, sizes), names, strict=True))


def _all_at_once(lines: list[bytes], columns: int) -> np.ndarray | None:
    """Return the components, unless some line has a name with spaces, or is damaged."""
    split = list(map(bytes.split, lines))
    counts, spare = np.divmod(np.fromiter(map(len, split), np.int64), columns)
    words = list(itertools.chain.from_iterable(split))
    numbers = words[1::columns] + words[2::columns]
    if spare.any() or not b"".join(numbers).isdigit() or max(map(len, numbers)) > 18:
        return None
    offsets, sizes = np.fromiter(map(int, numbers), np.int64).reshape(2, -1)
    names = words[3::4] if columns == 4 else [b""] * len(offsets)
    return _table_of(np.arange(len(lines)).repeat(counts), words[::columns], offsets, sizes, names)


def _line_by_line(text: bytes, columns: int, path: str) -> np.ndarray:
    numbered = enumerate(map(bytes.strip, text.splitlines()), 1)
    rows: list[Row] = []
    for sample, (number, line) in enumerate([row for row in numbered if row[1]][1:]):
        try:
            rows += [(sample, *entry) for entry in _entries(line, columns)]
        except ValueError:
            raise PipelineError(
                f"the index {path} is damaged at sample {sample}, on line {number}: {line[:200]!r}."
            ) from None
    return _table(rows)


def _parse_index(path: str) -> np.ndarray:
    text = storage.read_bytes(path).removeprefix(codecs.BOM_UTF8)
    head, *lines = list(filter(None, map(bytes.strip, text.splitlines()))) or [b""]
    if not (match := _HEAD.fullmatch(head)):
        raise PipelineError(
            f"the index {path} must start with v1.1 or v1.2 and a count; got {head[:200]!r}."
        )
    if (components := _all_at_once(lines, _COLUMNS[match[1]])) is None:
        components = _line_by_line(text, _COLUMNS[match[1]], path)
    if len(lines) < (count := int(match[2])):
        raise PipelineError(f"the index {path} is cut short: it has {len(lines)} of {count} lines.")
    return components[components["sample"] < count]


def _fitted(components: np.ndarray, stored: Stored, index_path: str) -> Archive:
    """Leave out the samples that an index puts past the end of the archive, and note the loss."""
    ends, owners = components["offset"] + components["size"], components["sample"]
    if not len(lost := np.unique(owners[ends > stored.size])):
        return Archive(components, stored)
    stored = stored.lacking(
        f"{index_path} runs to byte {ends.max()}, but {stored.name} has {stored.size} bytes. The "
        f"file is cut short, or has another index: {len(lost)} of {owners[-1] + 1} samples are lost"
    )
    components = components[~np.isin(owners, lost)]
    components["sample"] = np.unique(components["sample"], return_inverse=True)[1]
    return Archive(components, stored)


def _require_own(file: BinaryIO, archive: Archive, index_path: str) -> None:
    """Compare an index with a few of the archive's headers."""
    offsets, sizes = archive.components["offset"], archive.components["size"]
    for row in (0, len(offsets) // 2, (offsets + sizes).argmax()) if len(offsets) else ():
        header = tar.header_at(file, max(offsets[row] - tar.BLOCK, 0))
        if not header or (header.size != sizes[row] <= _LARGEST_IN_A_HEADER):
            raise PipelineError(
                f"{archive.file.name} has no member of {sizes[row]} bytes at byte {offsets[row]}, "
                f"so {index_path} is not its index. Make it again or leave out `index_paths`."
            )


def _first_left_out(file: BinaryIO, archive: Archive) -> str | None:
    """Name a component that lies in a gap between those of the index.

    Most gaps are alike and hold only headers, so one of each of the largest sizes is looked into.
    """
    starts, firsts = np.unique(archive.components["offset"], return_index=True)
    ends = np.append(0, round_up(starts + archive.components["size"][firsts], tar.BLOCK))
    widths, gaps = np.unique(starts - tar.BLOCK - ends[:-1], return_index=True)
    for gap in [*sorted(gaps[widths > 0][-_MOST_GAPS:]), len(starts)]:
        stop = int(starts[gap]) if gap < len(starts) else archive.file.size
        try:
            for member in tar.members(file, int(ends[gap]), stop):
                if member.place and member.place[0] != stop and _split(member):
                    return f"{member.name.decode(errors='replace')}, and perhaps more"
        except tar.Damage:
            return f"what is not whole after byte {ends[gap]}"
    return None


def _is_compressed(path: str) -> bool:
    with storage.open_file(path) as file:
        return file.read(2) == b"\x1f\x8b" and not tar.header_at(file, 0)


def count_in_index(path: str, index_path: str) -> int | None:
    """Trust the count that starts an index, if the sample that ends it fits in the archive."""
    with storage.open_file(index_path) as file:
        head = _HEAD.fullmatch(file.readline(_LONGEST_LINE).strip())
        file.seek(max(storage.status(index_path).size - _LONGEST_LINE, 0))
        last = file.read().strip().rpartition(b"\n")[2]
    try:
        if not head:
            return None
        end = max(offset + size for _, offset, size, _ in _entries(last, _COLUMNS[head[1]]))
    except ValueError:
        return None
    return int(head[2]) if end <= storage.status(path).size or _is_compressed(path) else None


def read_archive(path: str, index_path: str | None = None) -> Archive:
    stored = Stored.open(path, _is_compressed(path))
    if index_path is None:
        return scanned(stored)
    archive = _fitted(_parse_index(index_path), stored, index_path)
    with storage.open_file(stored.path) as file:
        _require_own(file, archive, index_path)
        if not archive.file.loss and (left_out := _first_left_out(file, archive)):
            report_subset(index_path, stored, left_out)
    return archive


def with_litter(path: str, index_path: str | None) -> Archive:
    """Return an archive as version 1 checkpoints knew it. An index is followed now as then."""
    if index_path is not None:
        return read_archive(path, index_path)
    stored = Stored.open(path, _is_compressed(path))
    return Archive(_scan(stored, keeps_litter=True)[0], stored)


def member_sets(path: str) -> Members | None:
    """Return the sets of extensions that an archive's samples have, and how many have each."""
    samples = collections.defaultdict(list)
    for sample, extension in read_archive(path).components[["sample", "extension"]].tolist():
        samples[sample].append(extension.decode(errors="surrogateescape"))
    sets = collections.Counter(tuple(sorted(each)) for each in samples.values())
    return [(list(each), n) for each, n in sets.items()] if len(sets) <= _MOST_MEMBER_SETS else None


def index_text(path: str) -> bytes:
    """Return an index in DALI's format v1.2."""
    archive = read_archive(path)
    require_whole(archive.file)
    lines: dict[int, list[bytes]] = {}
    for sample, *entry in archive.components.tolist():
        if re.search(rb"[\r\n]", entry[-1]):
            raise PipelineError(f"an index cannot hold the name {entry[-1]!r}.")
        lines.setdefault(sample, []).append(b"%s %d %d %s" % tuple(entry))
    return b"v1.2 %d\n" % len(lines) + b"".join(b" ".join(line) + b"\n" for line in lines.values())
