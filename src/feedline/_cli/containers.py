"""Recognizes the files that hold many samples, and names their indexes."""

import contextlib
import enum
import re
import zlib
from pathlib import Path

from feedline._datasets.records import framing

_HEAD = 1 << 14
_TAR_MAGIC = slice(257, 262)


class Container(enum.Enum):
    """Each value is a pattern for the names of such files."""

    RecordIO = r"\.rec$"
    TFRecord = r"\.tfrec(ords?)?([-.]\d+(-of-\d+)?)?(\.gz)?$"
    tar = r"\.(tar|tar\.gz|tgz)$"


def container_of(path: Path) -> Container | None:
    """Go by a file's first bytes or, as those may be the damaged ones, by its name."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    with contextlib.suppress(zlib.error):
        head = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, _HEAD) or head
    if head[:4] == framing.RECORDIO_MAGIC.to_bytes(4, "little"):
        return Container.RecordIO
    if head[_TAR_MAGIC] == b"ustar":
        return Container.tar
    if framing.masked_crc32c(head[:8]).to_bytes(4, "little") == head[8:12]:
        return Container.TFRecord
    return next((kind for kind in Container if re.search(kind.value, path.name, re.I)), None)


def containers_in(folder: Path) -> dict[Path, Container]:
    files = sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))
    return {path: kind for path in files if (kind := container_of(path))}


def index_name(path: Path, kind: Container) -> str:
    """TFRecord files keep their whole name, which often ends with the number of the shard."""
    stem = path.name if kind is Container.TFRecord else re.sub(kind.value, "", path.name)
    return f"{stem}.idx"
