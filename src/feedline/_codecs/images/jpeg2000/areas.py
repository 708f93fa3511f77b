"""Has OpenJPEG decode only an area. imagecodecs brings the library, but has no such argument."""

import contextlib
import ctypes
import functools
import importlib
from ctypes import CFUNCTYPE, POINTER, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np

from feedline._codecs.images.header import Area

_BARE, _BOXED = 0, 2  # OPJ_CODEC_J2K and OPJ_CODEC_JP2
_LAST_PLAIN_SPACE = 2  # after unknown, unspecified, sRGB and grey come those that are converted
_SETTINGS_SIZE = 1 << 15  # more than an opj_dparameters_t
_END_OF_STREAM = c_size_t(-1).value

_Read = CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_void_p)
_Skip, _Seek = CFUNCTYPE(c_int64, c_int64, c_void_p), CFUNCTYPE(c_int, c_int64, c_void_p)


class _Component(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("dx", "dy", "width", "height", "x0", "y0", "precision")),
        *((name, c_uint32) for name in ("bpp", "is_signed", "resolutions", "factor")),
        ("data", POINTER(c_int32)),
        ("alpha", ctypes.c_uint16),
    )


class _Image(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("x0", "y0", "x1", "y1", "count")),
        ("space", c_int),
        ("components", POINTER(_Component)),
        ("profile", c_void_p),
        ("profile_size", c_uint32),
    )


_FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result's type, and the arguments'
    "version": (ctypes.c_char_p,),
    "create_decompress": (c_void_p, c_int),
    "set_default_decoder_parameters": (None, c_void_p),
    "setup_decoder": (c_int, c_void_p, c_void_p),
    "stream_default_create": (c_void_p, c_int),
    "stream_set_read_function": (None, c_void_p, _Read),
    "stream_set_skip_function": (None, c_void_p, _Skip),
    "stream_set_seek_function": (None, c_void_p, _Seek),
    "stream_set_user_data_length": (None, c_void_p, ctypes.c_uint64),
    "read_header": (c_int, c_void_p, c_void_p, c_void_p),
    "set_decode_area": (c_int, c_void_p, c_void_p, *[c_int32] * 4),
    "decode": (c_int, c_void_p, c_void_p, c_void_p),
    "end_decompress": (c_int, c_void_p, c_void_p),
    "image_destroy": (None, c_void_p),
    "stream_destroy": (None, c_void_p),
    "destroy_codec": (None, c_void_p),
}


@functools.cache
def _library() -> Any:
    """Return OpenJPEG 2, if imagecodecs shows its functions. On Windows it does not."""
    try:
        library = ctypes.CDLL(importlib.import_module("imagecodecs._jpeg2k").__file__)
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = getattr(library, f"opj_{name}")
            function.restype, function.argtypes = result, arguments
    except (ImportError, OSError, AttributeError):
        return None
    return library if library.opj_version().startswith(b"2.") else None


def _open_stream(library: Any, data: memoryview, held: contextlib.ExitStack) -> int:
    start, at = np.frombuffer(data, np.uint8).ctypes.data, 0

    def read(target: int, size: int, _: int) -> int:
        nonlocal at
        if (size := min(size, len(data) - at)) <= 0:
            return _END_OF_STREAM
        ctypes.memmove(target, start + at, size)
        at += size
        return size

    def seek(place: int, _: int) -> bool:
        nonlocal at
        at = min(max(place, 0), len(data))
        return at == place

    callbacks = _Read(read), _Skip(lambda size, _: size if seek(at + size, 0) else -1), _Seek(seek)
    if not (stream := library.opj_stream_default_create(True)):
        raise MemoryError("OpenJPEG has no room for a stream")
    held.callback(lambda _: library.opj_stream_destroy(stream), callbacks)  # keeps them alive
    for name, callback in zip(("read", "skip", "seek"), callbacks, strict=True):
        getattr(library, f"opj_stream_set_{name}_function")(stream, callback)
    library.opj_stream_set_user_data_length(stream, len(data))
    return int(stream)


def _is_plain(image: _Image) -> bool:
    """Return whether its samples are its pixels, with nothing to upsample or convert."""
    kinds = {(c.dx, c.dy, c.precision, c.is_signed) for c in image.components[: image.count]}
    is_converted = image.space > _LAST_PLAIN_SPACE or image.profile
    return len(kinds) == 1 and kinds.pop()[:2] == (1, 1) and not is_converted


def _samples_of(image: _Image) -> np.ndarray | None:
    components, first = image.components[: image.count], image.components[0]
    if not all(c.data and (c.height, c.width) == (first.height, first.width) for c in components):
        return None
    size = 1 if first.precision <= 8 else 2 if first.precision <= 16 else 4
    samples = np.empty((first.height, first.width, image.count), f"{'ui'[first.is_signed]}{size}")
    for channel, component in enumerate(components):
        samples[..., channel] = np.ctypeslib.as_array(component.data, samples.shape[:2])
    return samples


def decode_area(data: memoryview, is_boxed: bool, area: Area) -> np.ndarray | None:
    """Return HWC samples, or None if the file is unusual or damaged."""
    if not (library := _library()):
        return None
    with contextlib.ExitStack() as held:
        stream, image = _open_stream(library, data, held), POINTER(_Image)()
        if not (codec := library.opj_create_decompress(_BOXED if is_boxed else _BARE)):
            return None
        held.callback(library.opj_destroy_codec, codec)
        held.callback(library.opj_image_destroy, image)
        settings = ctypes.create_string_buffer(_SETTINGS_SIZE)
        library.opj_set_default_decoder_parameters(settings)
        if not (
            library.opj_setup_decoder(codec, settings)
            and library.opj_read_header(stream, codec, ctypes.byref(image))
            and _is_plain(image.contents)
        ):
            return None
        x, y = image.contents.x0, image.contents.y0
        edges = x + area.left, y + area.top, x + area.right, y + area.bottom
        is_decoded = (
            library.opj_set_decode_area(codec, image, *edges)
            and library.opj_decode(codec, stream, image)
            and library.opj_end_decompress(codec, stream)
        )
        # Older versions read the colour space only when they decode.
        return _samples_of(image.contents) if is_decoded and _is_plain(image.contents) else None
