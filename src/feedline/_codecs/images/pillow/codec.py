"""BMP, GIF and rarer formats, through Pillow. Other codecs have it compose their animations."""

import importlib
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from feedline._codecs.images.header import Header, ImageError, Pixels, Request, gives_indices
from feedline._codecs.images.registry import Codec


class _Format(NamedTuple):
    signature: bytes
    extensions: tuple[str, ...]
    densest: int  # the most pixels that a byte can hold


# By the name of Pillow's plugin. Each has a signature, and its decoder runs no other program.
_FORMATS = {
    "Bmp": _Format(rb"BM", ("bmp", "dib"), 128),
    "Gif": _Format(rb"GIF8[79]a", ("gif",), 4096),
    "Ico": _Format(rb"\0\0\x01\0", ("ico",), 8256),
    "Pcx": _Format(rb"\x0a[\0\x02\x03\x05]", ("pcx",), 256),
    "Psd": _Format(rb"8BPS", ("psd",), 512),
    "Qoi": _Format(rb"qoif", ("qoi",), 62),
    "Sgi": _Format(rb"\x01\xda", ("sgi",), 4096),  # whose rows may share their data
    "Sun": _Format(rb"\x59\xa6\x6a\x95", ("ras",), 683),
    "Dds": _Format(rb"DDS ", ("dds",), 2),
}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_BMP_RUN_LENGTHS = 1, 2
# With a palette of greys in their order, Pillow takes the depth from the mode.
_MISREAD_BMPS = ("L", 4), ("1", 4), ("1", 8)


def open_as(plugin: str, data: bytes) -> Any:
    """`Image.open` would apply Pillow's limit on pixels, which is lower than ours."""
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")(io.BytesIO(data))


def _plugin_for(data: bytes) -> str:
    return next(name for name, kind in _FORMATS.items() if re.match(kind.signature, data))


def _bmp_depth(data: bytes) -> int:
    return data[24 if data[14] == 12 else 28]  # the oldest header has shorter sizes


def read_header(data: bytes) -> Header:
    image = open_as(plugin := _plugin_for(data), data)
    pixels, pages = image.height * image.width, image.n_frames if plugin == "Gif" else 1
    is_grey = image.mode in ("1", "L", "LA") and pages == 1
    # Pillow reports a palette of greys in their order as no palette.
    has_palette = image.mode == "P" or plugin == "Gif" or (plugin, image.mode) == ("Pcx", "L")
    least_size = pixels // _FORMATS[plugin].densest
    if plugin == "Bmp":
        has_palette = _bmp_depth(data) <= 8
        if image.info["compression"] not in _BMP_RUN_LENGTHS:
            least_size = pixels * _bmp_depth(data) // 8
    return Header(
        image.height,
        image.width,
        (1 if is_grey else 3) + image.mode.endswith("A"),
        has_palette=has_palette,
        pages=pages,
        least_size=least_size if pages == 1 else 0,  # a frame may change only a few pixels
    )


def read_frames(image: Any, header: Header, request: Request, first: int = 0) -> Iterator[Pixels]:
    """Yield the frames as a viewer shows them, each drawn over those before it."""
    for number in range(first, header.pages):
        if number:  # a PSD opens at a frame of its own
            image.seek(number)
        if gives_indices(header, request):
            if image.mode not in ("1", "L", "P"):
                raise ImageError("its later frames have no indices, as each may have its palette")
            yield Pixels(np.asarray(image), 1)
        else:
            mode = "RGBA" if "transparency" in image.info else _MODES[header.channels]
            yield Pixels(np.asarray(image if image.mode == mode else image.convert(mode)), 255)


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    image = open_as(plugin := _plugin_for(data), data)
    if plugin == "Bmp" and (image.mode, _bmp_depth(data)) in _MISREAD_BMPS:
        at = 14 + int.from_bytes(data[14:18], "little")  # a tint makes it keep the palette
        indices = np.asarray(open_as(plugin, data[:at] + b"\1" + data[at + 1 :]))
        yield Pixels(indices, 1 if image.mode == "1" else 255)
    else:
        yield from read_frames(image, header, request)


CODEC = Codec(
    signature=b"|".join(kind.signature for kind in _FORMATS.values()),
    extensions=tuple(extension for kind in _FORMATS.values() for extension in kind.extensions),
    read_header=read_header,
    read_pages=read_pages,
)
