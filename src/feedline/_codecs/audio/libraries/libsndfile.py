"""Decodes a stream with libsndfile, and notices the damage that it passes over."""

import contextlib
import functools
import io
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from feedline._codecs.audio.libraries import mp3, opus
from feedline._codecs.audio.libraries.sound import Excerpt, Sound, SoundError, room_for
from feedline._codecs.audio.libraries.streams import read_at
from feedline._codecs.audio.libraries.wav import shortfall
from feedline._codecs.claims import excess
from feedline._core.data.batch import Allocator
from feedline._core.extras import import_extra

_UNKNOWN_LENGTH = 2**63 - 1
_PIECE = 1 << 22  # values read at a time, so that a false length allocates nothing
_INTEGER_CODINGS = ("PCM", "ULAW", "ALAW")
_MPEG_LEAD = 24 * 1152  # after a seek, frames are wrong until their shared store of bits refills
_UNRECOGNIZED = 1  # libsndfile's code

# libsndfile returns what there is of a file that was cut short, and says so only in its log.
_SHORT_DATA = re.compile(r"^ *(?:data|riff|SSND|Data Size) *: (\d+) \(should be (\d+)\)", re.M)
_FRAME_COUNT = re.compile(rb"sample_count -i (\d+)")
_HEAD_SIZE = 1024
_CHECKED_ALREADY = "WAV", "WAVEX", "RF64"


class Unrecognized(SoundError):
    """The stream does not start as any format does that libsndfile knows."""


@functools.cache
def _file_type() -> Any:
    class Stream(import_extra("soundfile", "audio").SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # or each read is followed by a seek, which is slow and may fail

    return Stream


@contextlib.contextmanager
def _opened(stream: BinaryIO, is_read_in_crumbs: bool) -> Iterator[Any]:
    """Each read of a Python file takes the GIL, so many small ones go to the system instead."""
    with contextlib.ExitStack() as stack:
        source: BinaryIO | int = stream
        if is_read_in_crumbs and isinstance(stream, io.BytesIO):
            with contextlib.suppress(AttributeError, OSError):  # only Linux has such files
                copy = stack.enter_context(open(os.memfd_create("sound"), "w+b"))
                copy.write(stream.getvalue())
                copy.seek(0)
                source = copy.fileno()
        yield stack.enter_context(_file_type()(source, closefd=False))


def _stated_frames(file: Any, head: bytes) -> int:
    """Return how many frames a file says that it has, or zero if it does not say."""
    if file.format not in _CHECKED_ALREADY:
        for claimed, present in _SHORT_DATA.findall(file.extra_info):
            if fault := shortfall(int(claimed), int(present)):
                raise SoundError(fault)
    if file.format == "NIST" and (match := _FRAME_COUNT.search(head)):
        return int(match[1])
    if file.subtype.startswith("MPEG") and not re.search(b"Xing|Info", head[:48]):
        return 0  # libsndfile has only an estimate
    return 0 if file.frames == _UNKNOWN_LENGTH else file.frames


def decode(
    stream: BinaryIO,
    dtype: np.dtype,
    excerpt: Excerpt,
    allocate: Allocator,
    frames: int | None = None,
) -> Iterator[Sound]:
    """Yield pieces, as `dtype` if the stream holds integers, and otherwise as float32.

    `frames` is the length, if we know it and libsndfile does not.
    """
    head, size = read_at(stream, 0, _HEAD_SIZE), stream.seek(0, os.SEEK_END)
    stream.seek(0)
    library_error = import_extra("soundfile", "audio").LibsndfileError
    try:
        with _opened(stream, bool(mp3.START.match(head))) as file:
            stated = frames or _stated_frames(file, head)
            place, count = excerpt.frames(file.samplerate)
            if place > (length := frames or file.frames):
                raise excerpt.beyond_the_end()
            held = dtype if file.subtype.startswith(_INTEGER_CODINGS) else np.dtype(np.float32)
            if fault := excess(min(count, stated - place) * file.channels * held.itemsize, size):
                raise SoundError(fault)
            if place:
                lead = min(place, _MPEG_LEAD) if file.subtype.startswith("MPEG") else 0
                file.seek(place - lead)
                file.read(lead, held.name)
            end, least = min(place + count, length), min(place + count, stated)
            if file.subtype == "OPUS" and end == least and not excerpt.offset:
                assert isinstance(stream, io.BytesIO)  # of pages that have been checked
                values = opus.decode(stream.getvalue(), file.samplerate, end, allocate)
                if values is not None:
                    yield Sound(values, file.samplerate)
                    return
            while True:
                wanted = min(end - place, _PIECE // file.channels)
                values = file.read(out=room_for(wanted, file.channels, held, allocate))
                yield Sound(values, file.samplerate)
                if (place := place + len(values)) == end or len(values) < wanted:
                    break
            if place < least:
                raise SoundError(f"it is cut short or damaged: {place} of {stated} frames are left")
    except library_error as error:
        kind = Unrecognized if error.code == _UNRECOGNIZED else SoundError
        raise kind(error.error_string.rstrip(".")) from None
