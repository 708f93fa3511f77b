"""Decodes with FFmpeg what libsndfile cannot: AAC, MP4, WebM, 32-bit FLAC and the like."""

import itertools
import operator
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from feedline._codecs.audio.libraries.sound import Sound, SoundError
from feedline._codecs.audio.libraries.streams import read_at
from feedline._codecs.ffmpeg import EBML, confined_to, declared_size, ffmpeg, missing_packets

_STARTS = {
    "mov": rb"....(?:ftyp|moov|mdat|wide)",
    "matroska": re.escape(EBML),
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "asf": rb"\x30\x26\xb2\x75",
    "amr": rb"#!AMR",
    "ogg": rb"OggS",
    "flac": rb"fLaC",
}
_START = re.compile(b"|".join(b"(%s)" % start for start in _STARTS.values()), re.S)
_KIND = operator.attrgetter("sample_rate", "format.name", "layout.name")
_PIECE = 1 << 13  # frames of sound


def format_of(head: bytes) -> str | None:
    """Return FFmpeg's name for the format that starts so, if it is one that we let it read."""
    match = _START.match(head)
    return list(_STARTS)[match.lastindex - 1] if match and match.lastindex else None


def _sound(frame: Any) -> Sound:
    values = frame.to_ndarray()
    values = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    return Sound(values.astype(np.float32) if values.dtype.itemsize == 8 else values, frame.rate)


def _joined(frames: Iterator[Any]) -> Iterator[Sound]:
    """Frames are short, and making an array of each would take a sixth of the time."""
    for _, alike in itertools.groupby(frames, _KIND):
        waiting = ffmpeg().AudioFifo()
        for frame in alike:
            frame.pts = None  # or a gap in the times would be refused
            waiting.write(frame)
            if waiting.samples >= _PIECE:
                yield _sound(waiting.read())
        if waiting.samples:
            yield _sound(waiting.read())


def _frames(container: Any) -> Iterator[Any]:
    stream = next(iter(container.streams.audio), None)
    if stream is None or stream.codec_context is None:
        raise SoundError("it has no sound that FFmpeg can decode")
    for other in container.streams:
        if other.index != stream.index:
            other.discard = ffmpeg().stream.Discard.all
    codec, packets, frames = stream.codec_context, 0, 0
    codec.thread_count, codec.options = 1, {"err_detect": "crccheck+explode"}
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise SoundError(f"packet {packets} is damaged or cut short")
        packets += packet.size > 0
        for frame in codec.decode(packet):
            frames += frame.samples
            yield frame
    if fault := missing_packets(stream, packets):
        raise SoundError(fault)
    if container.format.name == "flac" and frames < (stream.duration or 0):
        raise SoundError(
            f"it is cut short or damaged: {frames} of {stream.duration} frames are left"
        )


def decode(stream: BinaryIO) -> Iterator[Sound]:
    """Yield the pieces of the first sound in a file whose format `format_of` knows."""
    av, head = ffmpeg(), read_at(stream, 0, 256)
    if stream.seek(0, os.SEEK_END) < declared_size(head):
        raise SoundError("it is cut short")
    stream.seek(0)
    # Each frame tells us its own rate and layout, so no decoder need be tried beforehand.
    options = confined_to(",".join(_STARTS)) | {"codec_whitelist": "none"}
    try:
        with av.open(stream, "r", format_of(head), container_options=options) as container:
            yield from _joined(_frames(container))
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SoundError(f"it is cut short or damaged ({cause})") from None
