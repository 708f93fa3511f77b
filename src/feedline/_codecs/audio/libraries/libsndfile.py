"""Decodes sound files with libsndfile, and notices the damage that it passes over."""

import functools
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.extras import import_extra

WHOLE = 0.0, -1.0
"""The offset and duration that select all of a file."""

_UNKNOWN_LENGTH = 2**63 - 1
_PIECE = 1 << 22  # values read at a time, so that a false length allocates nothing
_INTEGER_CODINGS = ("PCM", "ULAW", "ALAW")

# libsndfile returns what there is of a file that was cut short, and says so only in its log.
_SHORT_DATA = re.compile(
    r"^ *(?:data|riff|SSND|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_FRAME_COUNT = re.compile(rb"(?:sample_count -i|'ds64' chunk of) (\d+)")
_HEAD_SIZE = 1024

_FIRST_PAGE, _LAST_PAGE = 2, 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Sound(NamedTuple):
    values: np.ndarray  # a row for each frame
    rate: int


def shortfall(claimed: int, present: int) -> str | None:
    """Return the fault in a file that claims more bytes of sound than it has, if it is one."""
    # Programs that write to a pipe cannot go back, and leave a size near one of these limits.
    is_placeholder = 0x7EFF0000 <= claimed <= 0x80000008 or 0xFFFF0000 <= claimed < 2**32
    if claimed <= present or is_placeholder:
        return None
    return f"it is cut short, at {present} of {claimed} bytes of sound"


@functools.cache
def _file_type() -> Any:
    class Stream(import_extra("soundfile", "audio").SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # or each read is followed by a seek, which is slow and may fail

    return Stream


def _ogg_checksum(page: bytes) -> bytes:
    """Ogg's CRC-32 is zlib's with the bits in the other order, and nothing inverted."""
    blanked = page[:22] + bytes(4) + page[26:]
    crc = zlib.crc32(blanked.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return crc.to_bytes(4, "big").translate(_MIRRORED)


def _check_ogg(stream: BinaryIO) -> None:
    is_last = False
    while len(page := stream.read(27)) == 27 and page.startswith(b"OggS"):
        if is_last and page[5] & _FIRST_PAGE:
            raise PipelineError("it is a chain of several Ogg streams; split it first")
        page += (sizes := stream.read(page[26])) + stream.read(sum(sizes))
        if _ogg_checksum(page) != page[22:26]:
            raise PipelineError("it is cut short or damaged, as a page has the wrong checksum")
        is_last = bool(page[5] & _LAST_PAGE)
    if not is_last:
        raise PipelineError("it is cut short or damaged, as its pages stop before the last")


def _head_of(stream: BinaryIO) -> bytes:
    """Return a file's first bytes, after its ID3 tag if it has one."""
    head = stream.read(_HEAD_SIZE)
    if head.startswith(b"ID3"):
        stream.seek(10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])))
        head = stream.read(_HEAD_SIZE)
    stream.seek(0)
    return head


def _stated_frames(file: Any, head: bytes) -> int:
    """Return how many frames a file says that it has, or zero if it does not say."""
    for claimed, present in _SHORT_DATA.findall(file.extra_info):
        if fault := shortfall(int(claimed), int(present)):
            raise PipelineError(fault)
    if file.format == "MP3" and not re.search(b"Xing|Info", head[:48]):
        return 0  # libsndfile has only an estimate
    if match := _FRAME_COUNT.search(head if file.format == "NIST" else file.extra_info.encode()):
        return int(match[1])
    return 0 if file.frames == _UNKNOWN_LENGTH else file.frames


def _pieces(file: Any, frames: int, dtype: np.dtype) -> Iterator[np.ndarray]:
    while True:
        wanted = min(frames, _PIECE // file.channels)
        yield (piece := file.read(wanted, dtype.name, always_2d=True))
        frames -= wanted
        if not frames or len(piece) < wanted:
            return


def decode(stream: BinaryIO, dtype: np.dtype, part: tuple[float, float] = WHOLE) -> Sound:
    """Return a file's sound as `dtype` if it holds integers, and otherwise as float32.

    `part` is an offset and a duration in seconds. A negative duration reaches to the end.
    """
    head = _head_of(stream)
    if head.startswith(b"OggS") and not part[0]:  # each excerpt would read a whole recording
        _check_ogg(stream)
        stream.seek(0)
    try:
        with _file_type()(stream) as file:
            stated = _stated_frames(file, head)
            first, count = (int(seconds * file.samplerate) for seconds in part)
            count = _UNKNOWN_LENGTH if part[1] < 0 else count
            if first > file.frames:
                raise PipelineError(f"it ends before the offset of {part[0]} s")
            if first:
                file.seek(first)
            holds_integers = file.subtype.startswith(_INTEGER_CODINGS)
            held = dtype if holds_integers else np.dtype(np.float32)
            pieces = list(_pieces(file, min(count, file.frames - first), held))
            values = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
            if len(values) < min(count, stated - first):
                raise PipelineError(
                    f"it is cut short or damaged: {first + len(values)} of {stated} frames are left"
                )
            return Sound(values, file.samplerate)
    except import_extra("soundfile", "audio").LibsndfileError as error:
        raise PipelineError(error.error_string.rstrip(".")) from None
