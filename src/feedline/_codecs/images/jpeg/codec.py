"""JPEG: our kernels, and libjpeg-turbo behind them.

The library's warnings are errors here. A file that it warns of gets a second try once `repair` has
found all its blocks, and has dropped what lies between them.
"""

import contextlib
import io
import re
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images.header import Header, ImageError, Pixels, Request
from feedline._codecs.images.jpeg.progressive import decode as progressive
from feedline._codecs.images.jpeg.repair import CUT_SHORT, BrokenRule, least_size, repaired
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
_UNCOMMON_PRECISION = re.compile(r"Unsupported JPEG data precision (\d+)")
_LARGE = 1 << 22  # pixels


def read_header(data: bytes) -> Header:
    """The native parser has read the header of every sound JPEG, so this one can only fail."""
    if not data.endswith(b"\xff\xd9"):
        raise ImageError("it is a JPEG whose header is cut short or damaged")
    raise ImageError("it is a JPEG whose header is damaged, or gives no size")


def _decode(data: bytes, colourspace: str, strict: bool = True) -> Pixels:
    import simplejpeg

    samples = simplejpeg.decode_jpeg(data, colourspace, strict=strict)
    return Pixels(255 - samples if colourspace == "CMYK" else samples, 255)  # stored as lack of ink


def _decode_repaired(data: bytes, colourspace: str) -> Pixels:
    try:
        return _decode(data, colourspace)
    except ValueError as error:
        fault = str(error)
    if _HARMLESS.search(fault):
        return _decode(data, colourspace, strict=False)
    if _SPARE_BYTES in fault:  # in a coding that `repair` cannot follow
        return _decode(data, colourspace, strict=False)._replace(suspicion=SUSPICIONS[SPARE_BYTES])
    if precision := _UNCOMMON_PRECISION.search(fault):
        import imagecodecs

        return Pixels(imagecodecs.jpeg8_decode(data), 2 ** int(precision[1]) - 1)
    if _UNCOMMON_SAMPLING in fault:
        from PIL import JpegImagePlugin

        image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        return Pixels(np.asarray(image.convert("CMYK" if colourspace == "CMYK" else "RGB")), 255)
    raise ImageError(f"it is a damaged JPEG ({fault})")


def _refuse_if_cut_short(data: bytes) -> None:
    """The commonest damage should not wait for `repair`'s kernel to be compiled."""
    try:
        _decode(data + b"\xff\xd9", "GRAY")
    except ValueError as error:
        if "premature end of data segment" in str(error):
            raise ImageError(CUT_SHORT) from None


def _read_pixels(data: bytes, colourspace: str, is_wary: bool) -> Pixels:
    if data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda"):
        _refuse_if_cut_short(data)
    elif not is_wary:  # the library does not notice a few spare bytes
        with contextlib.suppress(ValueError):
            return _decode(data, colourspace)
    try:
        clean, suspicion = repaired(data)
    except BrokenRule:
        with contextlib.suppress(ValueError):  # it has fewer rules
            return _decode(data, colourspace)
        raise
    pixels = _decode_repaired(clean, colourspace)
    return pixels._replace(suspicion=SUSPICIONS[suspicion]) if suspicion else pixels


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
