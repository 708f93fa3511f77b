"""JPEG: our kernels, and libjpeg-turbo behind them.

The library's warnings are errors here. A file that it warns of gets a second try once `repair` has
found all its blocks, and has dropped what lies between them. Only simplejpeg passes the
warnings on, and it cannot be installed on every Python: without it, `repair` checks every file.
"""

import contextlib
import functools
import importlib.util
import io
import re
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images.header import Header, ImageError, Pixels, Request
from feedline._codecs.images.jpeg.progressive import decode as progressive
from feedline._codecs.images.jpeg.repair import (
    CUT_SHORT,
    BrokenRule,
    least_size,
    precision,
    repaired,
)
from feedline._codecs.images.limits import check_claim
from feedline._codecs.images.registry import Codec
from feedline._codecs.images.window_job import PROGRESSIVE, SPARE_BYTES, SUSPICIONS
from feedline._core.data.tables import any_of, largest
from feedline._core.enums import DALIImageType
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender

_HARMLESS = re.compile(r"Invalid SOS parameters|Unknown Adobe color transform")
_SPARE_BYTES = "extraneous bytes"
_UNCOMMON_SAMPLING = "subsampling level"
_LARGE = 1 << 22  # pixels


def read_header(data: bytes) -> Header:
    """The native parser has read the header of every sound JPEG, so this one can only fail."""
    if not data.endswith(b"\xff\xd9"):
        raise ImageError("it is a JPEG whose header is cut short or damaged")
    raise ImageError("it is a JPEG whose header is damaged, or gives no size")


def _decode(data: bytes, colourspace: str) -> Pixels:
    import simplejpeg

    samples = simplejpeg.decode_jpeg(data, colourspace, strict=True)
    return Pixels(255 - samples if colourspace == "CMYK" else samples, 255)  # stored as lack of ink


@functools.cache
def _hears_warnings() -> bool:
    return importlib.util.find_spec("simplejpeg") is not None


def _decode_unchecked(data: bytes, colourspace: str) -> Pixels:
    import imagecodecs
    from PIL import JpegImagePlugin

    try:
        if (bits := precision(data)) != 8:
            return Pixels(imagecodecs.jpeg8_decode(data), 2**bits - 1)
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        image.decodermaxblock = len(data)  # arithmetic coding cannot be fed in parts
        mode = "L" if colourspace == "GRAY" else colourspace
        image.draft(mode, None)
        return Pixels(np.atleast_3d(np.asarray(image.convert(mode))), 255)
    except (OSError, SyntaxError, imagecodecs.Jpeg8Error) as error:
        raise ImageError(f"it is a damaged JPEG ({error})") from None


def _decode_repaired(data: bytes, colourspace: str) -> Pixels:
    if not _hears_warnings() or precision(data) != 8:
        return _decode_unchecked(data, colourspace)
    try:
        return _decode(data, colourspace)
    except ValueError as error:
        fault = str(error)
    if _HARMLESS.search(fault) or _UNCOMMON_SAMPLING in fault:
        return _decode_unchecked(data, colourspace)
    if _SPARE_BYTES in fault:  # in a coding that `repair` cannot follow
        return _decode_unchecked(data, colourspace)._replace(suspicion=SUSPICIONS[SPARE_BYTES])
    raise ImageError(f"it is a damaged JPEG ({fault})")


def _refuse_if_cut_short(data: bytes) -> None:
    """The commonest damage should not wait for `repair`'s kernel to be compiled."""
    try:
        _decode(data + b"\xff\xd9", "GRAY")
    except ValueError as error:
        if "premature end of data segment" in str(error):
            raise ImageError(CUT_SHORT) from None


def _repair_and_decode(data: bytes, colourspace: str) -> Pixels:
    clean, suspicion = repaired(data)
    pixels = _decode_repaired(clean, colourspace)
    return pixels._replace(suspicion=SUSPICIONS[suspicion]) if suspicion else pixels


def _read_pixels(data: bytes, colourspace: str, is_wary: bool) -> Pixels:
    if not _hears_warnings():
        return _repair_and_decode(data, colourspace)
    if data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
        _refuse_if_cut_short(data)
    elif not is_wary:  # the library does not notice a few spare bytes
        with contextlib.suppress(ValueError):
            return _decode(data, colourspace)
    try:
        return _repair_and_decode(data, colourspace)
    except BrokenRule:
        with contextlib.suppress(ValueError):  # it has fewer rules
            return _decode(data, colourspace)
        raise


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    if header.height * header.width > _LARGE:
        check_claim(header._replace(least_size=least_size(data)), len(data))
    colourspace = "GRAY" if header.channels == 1 or request.space is DALIImageType.GRAY else "RGB"
    if header.channels == 4 and request.space is DALIImageType.ANY_DATA:
        colourspace = "CMYK"
    yield _read_pixels(data, colourspace, request.is_wary)


def add_stages(
    tasks: Tasks, jobs: np.ndarray, source: Memory, target: Memory, mend: Mender
) -> None:
    """Add the progressive kernel. `Decoded` itself adds the baseline one."""
    if any_of(chosen := jobs["header"]["decoder"] == PROGRESSIVE):
        work = progressive.work_size(largest(source.extents[chosen, 1]), jobs[chosen])
        tasks.add(progressive.decode_progressive.address(), jobs, source, target, work, mend)


CODEC = Codec(
    signature=rb"\xff\xd8",
    extensions=("jpg", "jpeg", "jpe", "jfif", "jif", "mpo"),
    read_header=read_header,
    read_pages=read_pages,
    add_stages=add_stages,
)
