"""Tells a file's format by its first bytes, and hands each of its streams to a library."""

import io
import itertools
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from feedline._codecs.audio.libraries import ffmpeg, libsndfile, mp3, ogg, wav
from feedline._codecs.audio.libraries.sound import WHOLE, Excerpt, Sound, SoundError, gathered
from feedline._codecs.audio.libraries.streams import read_at, without_tags
from feedline._core.data.batch import Allocator

_HEAD_SIZE = 64
_FLAC_START = re.compile(rb"(?=fLaC[\0\x80]\0\0\x22)")
_NO_LAST_PAGE = "its last page is not marked as such, so it may have been cut short"


class Contents(NamedTuple):
    sounds: list[Sound]  # in order; more than one if the rate or the channels change
    doubt: str  # what is odd about a file that may well be whole


class _Stream(NamedTuple):
    file: BinaryIO
    frames: int | None = None  # if we had to count them

    def pieces(self, dtype: np.dtype, excerpt: Excerpt, allocate: Allocator) -> Iterator[Sound]:
        head = read_at(self.file, 0, _HEAD_SIZE)
        is_flac = head.startswith(b"fLaC") and (int.from_bytes(head[20:22]) >> 4 & 31) in (
            7,
            15,
            23,
        )
        if ffmpeg.format_of(head) and not is_flac and not ogg.FOR_LIBSNDFILE.match(head):
            return excerpt.of(ffmpeg.decode(self.file))
        return libsndfile.decode(self.file, dtype, excerpt, allocate, self.frames)


def _mp3_streams(file: BinaryIO) -> list[_Stream]:
    return [_Stream(io.BytesIO(data), frames) for data, frames in mp3.streams(read_at(file, 0))]


def _split(file: BinaryIO, excerpt: Excerpt) -> tuple[list[_Stream], str]:
    """Return the streams that follow each other in a file, and any doubt about it."""
    head = read_at(file, 0, _HEAD_SIZE)
    if wav.START.match(head):
        return list(map(_Stream, wav.streams(file))), ""
    if mp3.START.match(head) and not mp3.states_its_size(head, file.seek(0, os.SEEK_END)):
        return _mp3_streams(file) or [_Stream(file)], ""
    if not excerpt.offset:  # or each excerpt would read a whole recording
        if head.startswith(b"OggS"):
            chain, are_marked = ogg.streams(read_at(file, 0))
            return [
                _Stream(io.BytesIO(data)) for data in chain
            ], "" if are_marked else _NO_LAST_PAGE
        if head.startswith(b"fLaC"):
            return [
                _Stream(io.BytesIO(data)) for data in _FLAC_START.split(read_at(file, 0)) if data
            ], ""
    return [_Stream(file)], ""


def _pieces(
    streams: list[_Stream], dtype: np.dtype, excerpt: Excerpt, allocate: Allocator
) -> Iterator[Sound]:
    if len(streams) == 1:
        return streams[0].pieces(dtype, excerpt, allocate)
    each = (one.pieces(dtype, WHOLE, allocate) for one in streams)
    return excerpt.of(itertools.chain.from_iterable(each))


def decode(
    file: BinaryIO, dtype: np.dtype, allocate: Allocator, excerpt: Excerpt = WHOLE
) -> Contents:
    """Decode a file. Integers may come as `dtype`, if the library can convert them on the way."""
    if not (size := file.seek(0, os.SEEK_END)):
        raise SoundError("it is empty")
    file = without_tags(file)
    streams, doubt = _split(file, excerpt)
    try:
        return Contents(gathered(_pieces(streams, dtype, excerpt, allocate), size, allocate), doubt)
    except libsndfile.Unrecognized:
        # An MP3 has no mark at its start, which may be the middle of a frame or a tag's overflow.
        if not (streams := _mp3_streams(file)):
            raise SoundError("it is not a sound file of any format that we know") from None
        return Contents(gathered(_pieces(streams, dtype, excerpt, allocate), size, allocate), doubt)
