"""Says where the components of a WebDataset archive are: by its index, or else by a scan."""

import codecs
import re
from typing import NamedTuple

import numpy as np

from feedline import _storage as storage
from feedline._core.errors import PipelineError
from feedline._datasets.webdataset import tar
from feedline._storage import cache

_LARGEST_IN_A_HEADER = 8**11 - 1
_MEMBERS_PER_UPDATE = 1024
_COLUMNS = {b"v1.1": 3, b"v1.2": 4}
# An entry whose name has spaces can be told apart, as the name ends with the extension.
_SPACED_ENTRY = re.compile(rb"(.+?) (\d+) (\d+) (.*?\.\1)(?: |$)")

Row = tuple[int, bytes, int, int, bytes]


class Archive(NamedTuple):
    components: np.ndarray  # of sample, extension, offset, size and name; sorted by sample
    path: str  # where their bytes are: for a compressed archive, in the cache


def _table(rows: list[Row]) -> np.ndarray:
    extension = max((len(row[1]) for row in rows), default=0)
    name = max((len(row[4]) for row in rows), default=0)
    types = "i8", f"S{extension + 1}", "i8", "i8", f"S{name + 1}"
    names = "sample", "extension", "offset", "size", "name"
    table = np.array(rows, list(zip(names, types, strict=True)))
    return table[table["sample"].argsort(kind="stable")]


def _split(member: tar.Member) -> tuple[bytes, bytes] | None:
    """Return the sample's name and the extension, unless the member is not a component."""
    folder, slash, name = member.name.rpartition(b"/")
    stem, _, extension = name.partition(b".")
    return (folder + slash + stem, extension) if stem and extension else None


def _scan(path: str, shown_as: str) -> np.ndarray:
    rows: list[Row] = []
    places: dict[bytes, tuple[int, int] | None] = {}
    samples: dict[bytes, tuple[int, set[bytes]]] = {}
    count = 0
    with storage.open_file(path) as file, cache.progress_bar("indexing", path) as bar:
        for member in tar.members(file, 0, shown_as):
            if len(rows) % _MEMBERS_PER_UPDATE == 0:
                bar.update(file.tell() - bar.n)
            place = places[member.name] = member.place or places.get(member.link)
            if not (parts := _split(member)):
                continue
            if place is None:
                raise PipelineError(
                    f"{member.name.decode(errors='replace')} in {shown_as} is a sparse file or a "
                    "link to no member. Make the archive again, with whole files."
                )
            # `tar` lists a folder in no order, so the members of a sample may lie apart.
            stem, extension = parts
            if stem not in samples or extension in samples[stem][1]:
                samples[stem], count = (count, set()), count + 1
            samples[stem][1].add(extension)
            rows.append((samples[stem][0], extension, *place, member.name))
    return _table(rows)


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


def _parse_index(path: str) -> np.ndarray:
    text = storage.read_bytes(path).removeprefix(codecs.BOM_UTF8)
    head, *lines = list(filter(None, map(bytes.strip, text.splitlines()))) or [b""]
    if not (match := re.fullmatch(rb"(v1\.[12])\s+(\d{1,18})", head)):
        raise PipelineError(f"the index {path} must start with v1.1 or v1.2 and a count.")
    if len(lines) < (count := int(match[2])):
        raise PipelineError(f"the index {path} is cut short: it has {len(lines)} of {count} lines.")
    rows: list[Row] = []
    for sample, line in enumerate(lines[:count]):
        try:
            rows += [(sample, *entry) for entry in _entries(line, _COLUMNS[match[1]])]
        except ValueError:
            raise PipelineError(
                f"the index {path} is damaged at sample {sample}: {line[:200]!r}."
            ) from None
    return _table(rows)


def _check(archive: Archive, path: str, index_path: str) -> None:
    """Compare an index with a few of the archive's headers."""
    offsets, sizes = archive.components["offset"], archive.components["size"]
    if not len(offsets):
        return
    last = int((offsets + sizes).argmax())
    end, advice = int(offsets[last] + sizes[last]), "Make it again or leave out `index_paths`"
    if end > (size := storage.status(archive.path).size):
        raise PipelineError(
            f"{index_path} runs to byte {end}, but {path} has {size} bytes. "
            "The file is cut short, or has another index."
        )
    with storage.open_file(archive.path) as file:
        for row in (0, len(offsets) // 2, last):
            header = tar.header_at(file, max(offsets[row] - tar.BLOCK, 0))
            if not header or (header.size != sizes[row] <= _LARGEST_IN_A_HEADER):
                raise PipelineError(
                    f"{path} has no member of {sizes[row]} bytes at byte {offsets[row]}, "
                    f"so {index_path} is not its index. {advice}."
                )
        # An index may pick a subset on purpose, but it cannot have been made before its file.
        if storage.is_older(index_path, path) and any(
            _split(member) and member.place
            for member in tar.members(file, end + -end % tar.BLOCK, path)
        ):
            raise PipelineError(
                f"{index_path} is older than {path}, and leaves out its last members. "
                f"{advice}; if it is meant as a subset, touch it."
            )


def read_archive(path: str, index_path: str | None = None) -> Archive:
    with storage.open_file(path) as file:
        is_compressed = file.read(2) == b"\x1f\x8b" and not tar.header_at(file, 0)
    stored = cache.unpacked(path) if is_compressed else path
    if index_path is None:
        return Archive(cache.cached_array(stored, "tar", lambda: _scan(stored, path)), stored)
    archive = Archive(_parse_index(index_path), stored)
    _check(archive, path, index_path)
    return archive


def index_text(path: str) -> bytes:
    """Return an index in DALI's format v1.2."""
    lines: dict[int, list[bytes]] = {}
    for sample, *entry in read_archive(path).components.tolist():
        if re.search(rb"[\r\n]", entry[-1]):
            raise PipelineError(f"an index cannot hold the name {entry[-1]!r}.")
        lines.setdefault(sample, []).append(b"%s %d %d %s" % tuple(entry))
    return b"v1.2 %d\n" % len(lines) + b"".join(b" ".join(line) + b"\n" for line in lines.values())
