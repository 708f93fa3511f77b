"""WebP, through libwebp. Its header is read here (RFC 9649), as Pillow's reader takes a canvas."""

import ctypes
import functools
import importlib
import struct
import sys
import typing
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.orientation import exif_orientation
from feedline._codecs.images.pillow.codec import open_as, read_frames
from feedline._codecs.images.registry import Codec
from feedline._codecs.images.webp.kernels import (
    HAS_ALPHA,
    SIDE,
    WEBP,
    decode_webp,
    read_webp_header,
)
from feedline._core.data.tables import any_of, counting, largest
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender

_CANVAS_COPIES = 4  # that composing an animation takes


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while at + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def read_header(data: bytes) -> Header:
    chunks = dict(listed := list(_chunks(data)))
    frames = sum(kind == b"ANMF" for kind, _ in listed)
    extended = chunks.get(b"VP8X", bytes(10))
    has_alpha = bool(extended[0] & HAS_ALPHA) or b"ALPH" in chunks
    if frames:
        width, height = (1 + int.from_bytes(extended[at : at + 3], "little") for at in (4, 7))
    elif b"VP8L" in chunks:
        bits = int.from_bytes(chunks[b"VP8L"][1:5], "little")
        width, height, has_alpha = 1 + (bits & SIDE), 1 + (bits >> 14 & SIDE), bits >> 28 & 1 > 0
    else:
        width, height = (side & SIDE for side in struct.unpack_from("<HH", chunks[b"VP8 "], 6))
    orientation = exif_orientation(bytes(chunks[b"EXIF"])) if b"EXIF" in chunks else 1
    copies = _CANVAS_COPIES if frames else 1
    return Header(height, width, 3 + has_alpha, orientation, pages=frames or 1, sample_size=copies)


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    if any(kind == b"ANMF" for kind, _ in _chunks(data)):
        yield from read_frames(open_as("WebP", data), header, request)
    else:
        yield Pixels(imagecodecs.webp_decode(data, hasalpha=header.channels == 4), 255)


@functools.cache
def _decoders() -> tuple[int, ...]:
    """Return the addresses of libwebp's RGB, BGR and RGBA decoders, if imagecodecs shows them."""
    try:
        library = ctypes.CDLL(importlib.import_module("imagecodecs._webp").__file__)
        functions = [library[f"WebPDecode{order}Into"] for order in ("RGB", "BGR", "RGBA")]
    except (ImportError, OSError, AttributeError):
        return ()
    return tuple(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)


def add_stages(
    tasks: Tasks, jobs: np.ndarray, source: Memory, target: Memory, mend: Mender
) -> None:
    header = jobs["header"]
    if not any_of(chosen := header["decoder"] == WEBP):
        return
    own = decode_webp.jobs(
        len(jobs), window=tasks.keep(jobs) + jobs.strides[0] * counting(len(jobs))
    )
    if decoders := _decoders():
        own["decode_into"] = np.take(decoders, np.where(jobs["pixel_size"] == 4, 2, jobs["as_bgr"]))
    else:
        for pixels in typing.cast(list[np.ndarray], mend(np.flatnonzero(chosen))):
            tasks.keep(pixels)
    work = largest(chosen * jobs["pixel_size"] * header["height"] * header["width"])
    tasks.add(decode_webp.address(), own, source, target, work, mend)


CODEC = Codec(
    signature=rb"RIFF....WEBP",
    extensions=("webp",),
    read_header=read_header,
    read_pages=read_pages,
    # On Windows, a module does not show the functions of the libraries that it uses.
    header_kernel=None if sys.platform == "win32" else read_webp_header,
    add_stages=add_stages,
)
