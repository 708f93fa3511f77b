"""JPEG XL, through libjxl."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.jpegxl.metadata import read_metadata
from feedline._codecs.images.limits import check_claim
from feedline._codecs.images.registry import Codec


def _decode(data: bytes, **options: Any) -> np.ndarray:
    import imagecodecs

    return imagecodecs.jpegxl_decode(data, keeporientation=True, **options)


def _count_frames(data: bytes, first: np.ndarray) -> int:
    """Only its refusal of a wrong target tells their number without taking memory for them."""
    try:
        return len(_decode(data, out=np.empty((0, *first.shape), first.dtype)))
    except ValueError as refusal:
        shape = re.findall(r"\d+", str(refusal).rpartition("shape=")[2])
        return int(shape[0]) if len(shape) > first.ndim else 1


def read_header(data: bytes) -> Header:
    height, width, orientation, is_animated = read_metadata(data)
    header = Header(height, width, 3, orientation)
    check_claim(header, len(data))  # since only decoding tells the rest
    first = _decode(data, index=0)
    return header._replace(
        channels=np.atleast_3d(first).shape[2],
        pages=_count_frames(data, first) if is_animated else 1,
        sample_size=first.itemsize,
    )


def read_pages(data: bytes, header: Header, _request: Request) -> Iterator[Pixels]:
    return map(
        Pixels.of_full_range, _decode(data) if header.pages > 1 else [_decode(data, index=0)]
    )


CODEC = Codec(
    signature=rb"\0\0\0\x0cJXL |\xff\x0a",
    extensions=("jxl",),
    read_header=read_header,
    read_pages=read_pages,
)
