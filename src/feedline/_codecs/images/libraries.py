"""Decodes one image, or an area of it, with its codec's library.

Pixels come as stored: EXIF orientation is reported, and left to the caller.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images import colours
from feedline._codecs.images.header import (
    Area,
    Header,
    ImageError,
    Pixels,
    Request,
    gives_indices,
    white_of,
)
from feedline._codecs.images.limits import check_claim
from feedline._codecs.images.registry import codec_of
from feedline._core.extras import MissingExtra

_CHOICE = 'pass pages="all" or pages="first" to say which you want'


class _StackError(ImageError):
    pass


@contextlib.contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except (ImageError, ImportError, MissingExtra):
        raise
    except Exception as error:  # each library has its own types for bad data
        raise ImageError(f"it is damaged or of an unsupported kind ({error})") from error


def _with_pages_asked_for(header: Header, request: Request) -> Header:
    if request.pages == "all":
        return header
    if request.pages == "first":
        return header._replace(pages=1, suspicion="")
    if header.pages == 1:
        return header
    if header.is_stack:
        raise _StackError(f"it is a stack of {header.pages} pages; {_CHOICE}")
    suspicion = f"only the first of its {header.pages} frames is used; {_CHOICE}"
    return header._replace(pages=1, suspicion=suspicion)


def peek(data: bytes | memoryview, request: Request) -> Header:
    with _blaming_the_file():
        return _with_pages_asked_for(codec_of(data).read_header(data), request)


def peek_for_areas(data: memoryview, request: Request) -> Header | None:
    """As `peek`, if the codec can decode areas. The size that it claims is within the limits."""
    if not codec_of(data).read_area:
        return None
    check_claim(header := peek(data, request), len(data), request.dtype.itemsize)
    return header


def _converted(pixels: Pixels, header: Header, request: Request) -> np.ndarray:
    samples = pixels.samples.reshape(*pixels.samples.shape[:2], -1)
    if samples.shape[:2] != (header.height, header.width):
        raise ImageError("its pixels do not have the size that its header gives")
    if not gives_indices(header, request):
        samples = samples[..., : header.channels]
        return colours.convert(samples, pixels.white, request.space, request.dtype)
    indices = samples[..., :1]
    if request.dtype.kind != "f" and indices.max() > white_of(request.dtype):
        raise ImageError(f"it has the index {indices.max()}, which {request.dtype} cannot hold")
    return indices.astype(request.dtype)


def decode(
    data: bytes, request: Request, header: Header | None = None
) -> tuple[np.ndarray, Header]:
    """Return C-ordered pixels, which are HWC or, for all pages, FHWC; and the image's header."""
    header = header or peek(data, request)
    check_claim(header, len(data), request.dtype.itemsize)
    with _blaming_the_file():
        pages = codec_of(data).read_pages(data, header, request)
        first = next(pages)
        header = header._replace(suspicion=header.suspicion or first.suspicion)
        pixels = np.ascontiguousarray(_converted(first, header, request))
        if request.pages != "all":
            return pixels, header
        stack = np.empty((header.pages, *pixels.shape), pixels.dtype)
        stack[0] = pixels
        for number in range(1, header.pages):
            pixels = _converted(next(pages), header, request)
            if pixels.shape != stack.shape[1:]:
                raise ImageError("its pages differ in their channels")
            stack[number] = pixels
        return stack, header


def decode_area(
    data: memoryview, request: Request, header: Header, area: Area
) -> np.ndarray | None:
    """Return C-ordered HWC pixels, or None to leave them to `decode`, which words any fault."""
    read_area = codec_of(data).read_area
    with contextlib.suppress(ImageError), _blaming_the_file():
        if read_area and (pixels := read_area(data, header, request, area)):
            header = header._replace(height=area.bottom - area.top, width=area.right - area.left)
            return np.ascontiguousarray(_converted(pixels, header, request))
    return None


def survey(data: bytes, request: Request, header: Header | None) -> tuple[np.ndarray, Header]:
    """As `decode`, but look for every fault. A stack is only suspect, if all its pages decode."""
    try:
        return decode(data, request._replace(is_wary=True), header)
    except _StackError as refusal:
        pages, header = decode(data, request._replace(pages="all"))
        return pages[0].copy(), header._replace(pages=1, suspicion=str(refusal))
