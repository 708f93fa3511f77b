"""What sound and video share of FFmpeg: confining it to one file, and noticing that one is cut."""

import functools
from typing import Any

from feedline._core.extras import import_extra

EBML = bytes.fromhex("1a45dfa3")
"""The start of a Matroska or WebM file."""

_SEGMENT = bytes.fromhex("18538067")


@functools.cache
def ffmpeg() -> Any:
    return import_extra("av", "video")


def confined_to(formats: str) -> dict[str, str]:
    """With no protocol allowed, a format that did name another file or a URL could not open it."""
    return {"format_whitelist": formats, "protocol_whitelist": "none"}


def declared_size(head: bytes) -> int:
    """Return the least size that a Matroska or AVI file's first bytes promise, or else 0."""
    if head.startswith(b"RIFF"):
        size = int.from_bytes(head[4:8], "little")
        return 0 if size == 2**32 - 1 else size
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not head.startswith(EBML) or not len(_SEGMENT) <= start < len(head):
        return 0
    length = 9 - head[start].bit_length()
    unknown = 2 ** (7 * length) - 1  # what a live recording has
    size = int.from_bytes(head[start : start + length]) & unknown
    return 0 if size == unknown else start + length + size


def missing_packets(stream: Any, count: int) -> str | None:
    """Return the fault in an MP4 or MOV file whose index lists more packets than it gave."""
    if stream.container.format.name.startswith("mov") and count < len(stream.index_entries):
        listed = sum(entry.size > 0 for entry in stream.index_entries)
        if count < listed:
            return f"it is cut short, after {count} of {listed} packets"
    return None
