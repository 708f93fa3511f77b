"""JPEG, through libjpeg-turbo. Its warnings about the coded data are errors here."""

import io
import re

import numpy as np

from feedline._codecs.images.header import Header, ImageError, Pixels, Request
from feedline._codecs.images.jpeg.progressive import decode as progressive
from feedline._codecs.images.registry import Codec
from feedline._codecs.images.window_job import PROGRESSIVE
from feedline._core.data.tables import any_of, largest
from feedline._core.enums import DALIImageType
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender

# Warnings about a header, after which the image is still whole. Spare bytes before a restart
# marker or the end (0xd0 to 0xd9) are not among them: they mean that blocks were lost.
_HARMLESS = re.compile(
    r"extraneous bytes before marker 0x(?!d[0-9])|Invalid SOS parameters"
    r"|Unknown Adobe color transform"
)
_MARKER = re.compile(rb"\xff[^\0\xff]")
_JFIF, _COLOUR_PROFILE, _START_OF_SCAN = b"\xff\xe0", b"\xff\xe2", b"\xff\xda"
_UNCOMMON_SAMPLING = "subsampling level"
_UNCOMMON_PRECISION = re.compile(r"Unsupported JPEG data precision (\d+)")


def read_header(data: bytes) -> Header:
    """The native parser has read the header of every sound JPEG, so this one can only fail."""
    if not data.endswith(b"\xff\xd9"):
        raise ImageError("it is a JPEG whose header is cut short or damaged")
    raise ImageError("it is a JPEG whose header is damaged, or gives no size")


def _require_end(data: bytes) -> None:
    """Lenient decoding fills a missing part with grey, so see at least that the file is whole."""
    if data.rfind(b"\xff\xd9") < data.rfind(_START_OF_SCAN):
        raise ImageError("it is a JPEG that is cut short")


def _tidied(data: bytes) -> bytes:
    """Drop a header's litter, colour profile and odd JFIF revision: the library stops at them."""
    parts, at = [data[:2]], 2
    while (marker := _MARKER.search(data, at)) and marker[0] != _START_OF_SCAN:
        at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        segment = data[marker.start() : at]
        if marker[0] == _JFIF and segment[4:9] == b"JFIF\0" and len(segment) > 9:
            segment = segment[:9] + b"\1" + segment[10:]
        if marker[0] != _COLOUR_PROFILE:
            parts.append(segment)
    return b"".join([*parts, data[marker.start() :]]) if marker else data


def _decode(data: bytes, colourspace: str, strict: bool) -> Pixels:
    import simplejpeg

    samples = simplejpeg.decode_jpeg(data, colourspace, strict=strict)
    return Pixels(255 - samples if colourspace == "CMYK" else samples, 255)  # stored as lack of ink


def read_pixels(data: bytes, header: Header, request: Request) -> Pixels:
    colourspace = "GRAY" if header.channels == 1 or request.space is DALIImageType.GRAY else "RGB"
    if header.channels == 4 and request.space is DALIImageType.ANY_DATA:
        colourspace = "CMYK"
    try:
        return _decode(data, colourspace, strict=True)
    except ValueError as error:
        fault = str(error)
    if (tidy := _tidied(data)) != data:
        return read_pixels(tidy, header, request)
    if _HARMLESS.search(fault):
        _require_end(data)
        return _decode(data, colourspace, strict=False)
    if precision := _UNCOMMON_PRECISION.search(fault):
        import imagecodecs

        _require_end(data)
        return Pixels(imagecodecs.jpeg8_decode(data), 2 ** int(precision[1]) - 1)
    if _UNCOMMON_SAMPLING in fault:
        from PIL import JpegImagePlugin

        image = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        return Pixels(np.asarray(image.convert("CMYK" if colourspace == "CMYK" else "RGB")), 255)
    raise ImageError(f"it is a damaged JPEG ({fault})")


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
    read_pixels=read_pixels,
    add_stages=add_stages,
)
