"""Reads a still image's header (RFC 9649), and has libwebp decode it with no Python between."""

import numpy as np

from feedline._codecs.images.window_job import HEADER, IRREGULAR, JOB, is_settled, place_row
from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    call,
    inline,
    load_word,
    reinterpret,
    span_at,
)


def _named(letters: bytes) -> int:
    return int.from_bytes(letters, "little")


WEBP = _named(b"WEBP")
HAS_ALPHA, SIDE = 0x10, (1 << 14) - 1

DECODING = record(
    window=np.int64,  # the address of the JOB
    decode_into=np.int64,  # and that of the library's function for the wanted channels
)

_RIFF, _EXTENDED, _LOSSY, _LOSSLESS = map(_named, (b"RIFF", b"VP8X", b"VP8 ", b"VP8L"))
_ALPHA, _EXIF, _FRAME = map(_named, (b"ALPH", b"EXIF", b"ANMF"))
_MOST_PIXELS = 1 << 23  # as each thread keeps room for a whole image
_JOB_SIZE = JOB.itemsize


@inline
def _number(data: Span, at: int) -> int:
    return data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24


@kernel(HEADER)
def read_webp_header(header: Record, data: Span, _target: Span, _work: Span) -> int:
    """Fill in `header` if the file is ours. An orientation of 0 is left for a library to find."""
    if len(data) < 12 or _number(data, 0) != _RIFF or _number(data, 8) != WEBP:
        return DONE
    at, end = 12, 8 + _number(data, 4)
    images, height, width, has_alpha, has_exif = 0, 0, 0, False, False
    while at + 8 <= end <= len(data):
        name, size = _number(data, at), _number(data, at + 4)
        body = data[at + 8 : min(at + 8 + size, end)]
        if name == _FRAME or len(body) < size or (name == _ALPHA and images):
            return DONE
        if name in (_LOSSY, _LOSSLESS, _EXTENDED) and size < 10:
            return DONE
        if name == _LOSSY:
            sides = _number(body, 6)
            images, width, height = images + 1, sides & SIDE, sides >> 16 & SIDE
        elif name == _LOSSLESS:
            bits = load_word(body, 1)
            images, width, height = images + 1, 1 + (bits & SIDE), 1 + (bits >> 14 & SIDE)
            has_alpha = bits >> 28 & 1 != 0
        elif name == _ALPHA or (name == _EXTENDED and body[0] & HAS_ALPHA):
            has_alpha = True
        at, has_exif = at + 8 + size + size % 2, has_exif or name == _EXIF
    if images == 1 and 0 < height * width <= min(header.most_pixels, _MOST_PIXELS):
        header.height, header.width, header.components = height, width, 3 + has_alpha
        header.orientation, header.decoder = 0 if has_exif else 1, WEBP
    return DONE


@kernel(DECODING)
def decode_webp(decoding: Record, data: Span, target: Span, work: Span) -> int:
    """Decode the whole image into `work`, and copy out the window."""
    job = reinterpret(span_at(decoding.window, _JOB_SIZE), JOB)[0]
    if is_settled(job, WEBP, target):
        return DONE
    pitch = job.header.width * job.pixel_size
    size = job.header.height * pitch
    if not call(decoding.decode_into, address_of(data), len(data), address_of(work), size, pitch):
        return IRREGULAR
    for y in range(job.height):
        place_row(job, work[(job.top + y) * pitch + job.left * job.pixel_size :], y, target)
    return DONE
