"""Lists the files in a tar archive.

`tarfile` reads every dialect, but slowly, so the commonest headers are read here. Its own loop also
takes damage for the end of the archive, and stops at the first of several that are joined.
"""

import os
import re
import tarfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from feedline._core.errors import PipelineError

BLOCK = tarfile.BLOCKSIZE

_ZEROS = bytes(BLOCK)
# The name, size, checksum and type, in a header with no prefix to the name.
_PLAIN = re.compile(
    rb"(?=([^\0]{1,100})).{124}([0-7]{11})[ \0].{12}([0-7]{6})\0 ([0x]).{188}\0", re.S
)
_ONLY_TIMES = re.compile(rb"(?:\d+ [acm]time=[-.\d]+\n)+")


class Member(NamedTuple):
    name: bytes
    place: tuple[int, int] | None  # the offset and size of its bytes, unless it is sparse or a link
    link: bytes = b""  # the name of the member that it is a hard link to


def header_at(file: BinaryIO, offset: int) -> tarfile.TarInfo | None:
    file.seek(offset)
    header = file.read(BLOCK)
    try:
        return tarfile.TarInfo.frombuf(header, "utf-8", "surrogateescape")
    except (tarfile.HeaderError, ValueError):
        return None


def _plain_member(file: BinaryIO, offset: int, header: bytes) -> tuple[Member, int] | None:
    """Return a file with a short name, and its end. It may follow a pax header of times."""
    while len(header) == BLOCK and (match := _PLAIN.match(header)):
        # The low half of Adler's checksum is one more than the sum of the bytes.
        total = (zlib.adler32(header) & 0xFFFF) - 1 - sum(header[148:156]) + 8 * ord(" ")
        if total != int(match[3], 8):
            break
        offset, size = offset + BLOCK, int(match[2], 8)
        if match[4] == b"0":
            return Member(match[1], (offset, size)), offset + size
        if size > BLOCK or not _ONLY_TIMES.fullmatch(file.read(BLOCK)[:size]):
            break
        offset, header = offset + BLOCK, file.read(BLOCK)
    return None


def _any_member(file: BinaryIO, offset: int) -> tuple[Member | None, int]:
    file.seek(offset)
    archive = tarfile.TarFile(fileobj=file, encoding="utf-8")
    if (found := archive.next()) is None or found.size < 0 or archive.offset <= offset:
        raise ValueError("a header is wrong")
    name, link = (text.encode(errors="surrogateescape") for text in (found.name, found.linkname))
    if found.isreg() and not found.issparse():
        return Member(name, (found.offset_data, found.size)), found.offset_data + found.size
    return Member(name, None, link) if found.islnk() or found.issparse() else None, archive.offset


class Damage(Exception):
    """The rest of an archive cannot be read. The message follows the archive's name."""

    def __init__(self, message: str, is_certain: bool = True) -> None:
        super().__init__(message)
        self.is_certain = is_certain


def members(file: BinaryIO, offset: int, stop: int | None = None) -> Iterator[Member]:
    """Yield the files and hard links whose headers lie from `offset` to `stop`, or to the end.

    One that is cut short is yielded too, with a size that does not fit, before the error.
    """
    size, is_ended = file.seek(0, os.SEEK_END), False
    while offset < (size if stop is None else min(stop, size)):
        file.seek(offset)
        if is_ended := _ZEROS.startswith(header := file.read(BLOCK)):
            offset += BLOCK
            continue
        try:
            member, end = _plain_member(file, offset, header) or _any_member(file, offset)
            if end > size:
                if member and member.place:
                    yield Member(member.name, (member.place[0], size))
                raise ValueError("a member is not whole")
        except PipelineError:  # storage has failed, and the file may be whole
            raise
        except (tarfile.TarError, ValueError, OverflowError, RecursionError, MemoryError) as error:
            message = f"is cut short, damaged or not a tar file: at byte {offset}, {error}"
            raise Damage(message) from None
        offset = end + -end % BLOCK
        if member:
            yield member
    if stop is None and not is_ended:
        raise Damage(
            "lacks the zeros that end a tar file, so it may be cut short", is_certain=False
        )
