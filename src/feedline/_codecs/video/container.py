"""Opens a video so that FFmpeg sees only its bytes, and explains failures."""

import contextlib
import io
import operator
import os
import stat
import weakref
from collections.abc import Iterator
from typing import Any, BinaryIO

from feedline._codecs.claims import likely_size
from feedline._codecs.ffmpeg import confined_to, declared_size, ffmpeg

# Formats that hold their own pictures. Playlists and scripts, which name other places, are not.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,ivf,nut,ogg,asf,mxf,rm,dv,gif,apng,yuv4mpegpipe,"
    "h264,hevc,vvc,av1,obu,m4v,mpegvideo,mjpeg,jpeg_pipe"
)
_CONFINED = confined_to(_FORMATS)
_BYTES_OF_A_PIXEL = 12  # in the output, and in the frames that a decoder keeps

Encoded = str | bytes
"""A video's path, or its contents."""


class VideoError(Exception):
    """Why a video cannot be read. Whoever catches it knows the video's name."""


class as_video_errors:
    """Turns FFmpeg's errors, and the system's, into ours."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: Any, error: BaseException | None, _traceback: Any) -> None:
        if error is not None and isinstance(error, ffmpeg().FFmpegError | OSError | ValueError):
            raise VideoError(getattr(error, "strerror", None) or str(error)) from error


def _open(encoded: Encoded) -> BinaryIO:
    if isinstance(encoded, bytes):
        return io.BytesIO(encoded)
    if not stat.S_ISREG(os.stat(encoded).st_mode):  # opening a pipe would wait for ever
        raise VideoError("it is not a regular file")
    return open(encoded, "rb")


class Container:
    """An open video, and its first stream of moving pictures. It closes when it is dropped."""

    def __init__(self, encoded: Encoded, probe: bool = True, strict: bool = True) -> None:
        """To `probe` is to decode a frame, so as to learn what the headers may not say.

        A `strict` decoder raises for faults that it could go on from.
        """
        av = ffmpeg()
        with contextlib.ExitStack() as opened:
            file = opened.enter_context(_open(encoded))
            head, self.size = file.read(256), file.seek(0, os.SEEK_END)
            if self.size < max(declared_size(head), 1):
                raise VideoError("it is cut short" if self.size else "it is empty")
            file.seek(0)
            self.most_pixels = min(likely_size(self.size) // _BYTES_OF_A_PIXEL, 2**31 - 1)
            limit = {"max_pixels": str(self.most_pixels)}
            options = _CONFINED if probe else _CONFINED | {"codec_whitelist": "none"}
            known = "mov" if head[4:8] == b"ftyp" else None  # which saves trying every format
            try:
                self._input = av.open(file, "r", known, limit, container_options=options)
            except av.FFmpegError as error:
                raise VideoError(
                    f"it is damaged, or not a self-contained video ({error.strerror})"
                ) from error
            opened.enter_context(self._input)
            self.stream = self._choose_stream(av)
            self.close = weakref.finalize(self, opened.pop_all().close)
        self.close.atexit = False  # a thread may still be decoding
        self.format: str = self._input.format.name.split(",")[0]
        self.codec = self.stream.codec_context
        self.codec.thread_count = 1  # clips are decoded side by side instead
        self.codec.options = limit | {"err_detect": "crccheck+explode" if strict else "crccheck"}

    def _choose_stream(self, av: Any) -> Any:
        streams, cover = self._input.streams, av.stream.Disposition.attached_pic
        chosen = next((stream for stream in streams.video if not stream.disposition & cover), None)
        if chosen is None or chosen.codec_context is None:
            raise VideoError("it has no video stream that FFmpeg can decode")
        for stream in streams:
            if stream.index != chosen.index:
                stream.discard = av.stream.Discard.all
        return chosen

    def packets(self) -> Iterator[Any]:
        """Return the stream's packets, from the start or from the latest seek."""
        return filter(operator.attrgetter("size"), self._input.demux(self.stream))

    def seek(self, timestamp: int) -> None:
        """Go to a key frame at or before a time. Some formats only come near."""
        self._input.seek(timestamp, stream=self.stream)
