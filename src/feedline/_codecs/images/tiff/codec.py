"""TIFF. tifffile reads the tags, and decodes what libtiff, which is quicker, cannot."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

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
from feedline._codecs.images.orientation import ORIENTATION_TAG, valid_orientation
from feedline._codecs.images.registry import Codec, codec_of
from feedline._codecs.images.tiff.excerpt import excerpt
from feedline._codecs.images.tiff.pages import PageList, open_pages
from feedline._core.enums import DALIImageType

_MEANING_TAG = 262
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _MASK, _CMYK, _YCBCR = range(7)

_OLD_JPEG, _JPEG, _FAXES = 6, 7, (2, 3, 4)
# By compression, the most bytes of samples that one of the file can hold: none, LZW, deflate twice,
# PackBits, LZMA and Zstandard.
_DENSEST = {1: 1, 5: 4096, 8: 1032, 32946: 1032, 32773: 64, 34925: 1 << 15, 50000: 1 << 15}
# Each strip is a file with a size of its own: JPEG 2000 four times, PNG, WebP and JPEG XL twice.
_EMBEDDED = 33003, 33004, 33005, 34712, 34933, 50001, 50002, 52546
_IN_LIBTIFF = *_DENSEST, *_FAXES, _OLD_JPEG, _JPEG


def _meaning(page: Any) -> int:
    default = _RGB if page.samplesperpixel >= 3 else _BLACK_IS_ZERO
    meaning = int(page.tags.valueof(_MEANING_TAG, default))
    return _BLACK_IS_ZERO if meaning == _MASK else meaning


def _depth(page: Any) -> int:
    bits = page.bitspersample
    return bits if isinstance(bits, int) else min(bits)  # as in RGB of 5, 6 and 5 bits


def _least_size(page: Any) -> int:
    if not all(page.databytecounts):  # tiles may be left out, if they are blank
        return 0
    if page.compression in _FAXES:
        return page.imagelength // 8
    samples = 1 if _meaning(page) == _YCBCR else page.samplesperpixel
    size = page.imagelength * page.imagewidth * samples * _depth(page) // 8
    return size // _DENSEST[page.compression] if page.compression in _DENSEST else 0


def _header_of(page: Any) -> Header:
    return Header(
        page.imagelength,
        page.imagewidth,
        page.samplesperpixel if _meaning(page) <= _RGB else 3,
        valid_orientation(page.tags.valueof(ORIENTATION_TAG)),
        has_palette=_meaning(page) == _PALETTE,
        is_stack=True,
        sample_size=-(-_depth(page) // 8),
        least_size=_least_size(page),
    )


def read_header(data: bytes | memoryview) -> Header:
    with open_pages(data) as pages:
        suspicion = "it points to a further page that cannot be read" * pages.is_broken_off
        if pages.others:
            suspicion = "it has larger pages than its first, which are left out"
        header = _header_of(pages.directories[0])
        return header._replace(pages=pages.total, suspicion=suspicion, parsed=pages)


def _check_places(page: Any, data: bytes | memoryview) -> Header:
    """The libraries fill in missing strips or tiles. Return the most that one may hold."""
    parts = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    room = _header_of(page)
    check_claim(room._replace(channels=max(page.samplesperpixel, room.channels)), len(data))
    if page.is_tiled:
        room = room._replace(height=page.tilelength, width=page.tilewidth, least_size=0)
        check_claim(room._replace(pages=page.tiledepth), len(data))
    # A lone strip's size is often wrong, and these decoders find out if it is cut short.
    is_trusted = len(parts) > 1 or page.compression not in _DENSEST
    is_cut = is_trusted and max(start + size for start, size in parts) > len(data)
    if is_cut or (len(parts) < math.prod(page.chunked) and page.compression != _OLD_JPEG):
        raise ImageError("it is a damaged TIFF, which lacks some of its strips or tiles")
    return room


def _check_parts(page: Any, data: bytes) -> None:
    """The libraries also believe the sizes that strips and tiles claim."""
    room, parts = _check_places(page, data), zip(page.dataoffsets, page.databytecounts, strict=True)
    for start, size in parts if page.compression in _EMBEDDED else ():
        if part := data[start : start + size]:
            check_claim(claimed := codec_of(part).read_header(part), size)
            if claimed.height > room.height or claimed.width > room.width:
                raise ImageError("it is a damaged TIFF, with a strip or tile that is too large")


def _unoriented(data: bytes, page: Any) -> bytes:
    """Clear a page's orientation, of which only some releases of the library apply a part."""
    tag = page.tags.get(ORIENTATION_TAG)
    if tag is None or tag.value == 1 or tag.count != 1:
        return data
    upright = (1).to_bytes(tag.valuebytecount, "little" if data.startswith(b"II") else "big")
    return data[: tag.valueoffset] + upright + data[tag.valueoffset + len(upright) :]


def _libtiff_converts(page: Any) -> bool:
    meaning, is_jpeg = _meaning(page), page.compression in (_OLD_JPEG, _JPEG)
    if page.compression not in _IN_LIBTIFF or meaning == _PALETTE:
        return False
    if meaning <= _RGB:
        return (
            is_jpeg and _depth(page) == 8 and page.samplesperpixel == (3 if meaning == _RGB else 1)
        )
    return meaning > _YCBCR or _depth(page) == 8


def _libtiff_unpacks(page: Any) -> bool:
    is_plain = page.compression in (*_DENSEST, *_FAXES) and isinstance(page.bitspersample, int)
    return (
        is_plain
        # The imagecodecs that runs on NumPy 1 unpacks no bits, so tifffile does.
        and (page.bitspersample % 8 == 0 or page.compression in _FAXES)
        and _meaning(page) <= _PALETTE
        and page.imagedepth == 1
        and all(page.databytecounts)
    )


def _read_samples(pages: PageList, page: Any, data: bytes, wants_one: bool) -> np.ndarray:
    """Return the FHWC samples of a directory, or at least its first page."""
    import imagecodecs

    if wants_one and _libtiff_unpacks(page):  # for a stack, it would seek each page from the first
        samples = imagecodecs.tiff_decode(data, page.index)
    else:
        has_all = not wants_one and len(pages.directories) == 1 and pages.total > page.imagedepth
        samples = (pages.file.series[0] if has_all else page).asarray(maxworkers=1)
    separate, _, height, width, contiguous = page.shaped
    samples = np.moveaxis(samples.reshape(-1, *page.shaped), 1, -1)
    return samples.reshape(-1, height, width, separate * contiguous)


def _interpreted(samples: np.ndarray, page: Any, header: Header, request: Request) -> Pixels:
    meaning = _meaning(page)
    if samples.dtype == bool:
        samples = samples.astype(np.uint8)
    is_narrow = samples.dtype.kind == "u" and isinstance(page.bitspersample, int)
    white = 2 ** _depth(page) - 1 if is_narrow else white_of(samples.dtype)
    if gives_indices(header, request):
        if meaning != _PALETTE:
            raise ImageError("only some of its pages have a palette")
    elif meaning == _PALETTE:
        # Writers widen 8-bit colours by 256 or by 257, or forget to; the high byte suits the two.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return Pixels(palette.astype(np.uint8)[samples[..., 0]], 255)
    elif meaning == _CMYK:
        return Pixels(colours.from_cmyk(samples, white), 1)
    elif meaning == _YCBCR and page.compression != _JPEG:
        return Pixels(colours.from_full_range_ycbcr(samples, white), white)
    elif meaning > _YCBCR:
        raise ImageError(f"it is a TIFF whose colours ({meaning}) cannot have its compression")
    elif meaning <= _BLACK_IS_ZERO:
        if request.space is not DALIImageType.ANY_DATA:
            samples = samples[..., :1]  # the others are not colours
        if meaning == _WHITE_IS_ZERO:
            samples = np.dstack([white - samples[..., :1], samples[..., 1:]])
    return Pixels(samples, white)


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    first = header.parsed.directories[0]  # whose file is closed, but whose tags are mostly read
    needs_file = (
        header.pages > 1
        or header.has_palette
        or not (_libtiff_unpacks(first) or _libtiff_converts(first))
    )
    with open_pages(data) if needs_file else contextlib.nullcontext(header.parsed) as pages:
        if pages.is_broken_off and request.pages == "all":
            raise ImageError(f"it is a TIFF that is cut short or damaged after page {pages.total}")
        for page in pages.directories:
            _check_parts(page, data)
            own = _header_of(page)
            if own.channels > header.channels:
                raise ImageError("its pages differ in their channels")
            if _libtiff_converts(page):
                rgba = imagecodecs.tiff_decode(_unoriented(data, page), page.index, asrgb=True)
                yield Pixels(np.atleast_3d(rgba)[..., : own.channels], 255)
                continue
            for samples in _read_samples(pages, page, data, header.pages == 1):
                yield _interpreted(samples, page, header, request)


def read_area(data: memoryview, header: Header, request: Request, area: Area) -> Pixels | None:
    page = header.parsed.directories[0]
    if page.imagedepth > 1 or page.compression == _OLD_JPEG:
        return None
    _check_places(page, data)
    if not (found := excerpt(page, data, area)):
        return None
    smaller, held = found
    pixels = next(read_pages(smaller, read_header(smaller), request))
    samples = pixels.samples[area.top - held.top :, area.left - held.left :]
    return pixels._replace(samples=samples[: area.bottom - area.top, : area.right - area.left])


CODEC = Codec(
    signature=rb"II[*+]\0|MM\0[*+]",
    extensions=("tif", "tiff"),
    read_header=read_header,
    read_pages=read_pages,
    read_area=read_area,
)
