"""AVIF, through libavif: by way of Pillow for 8 bits, and of imagecodecs, which keeps more."""

import re
from collections.abc import Iterator

from feedline._codecs.images.header import Header, Pixels, Request
from feedline._codecs.images.orientation import ORIENTATION_TAG, valid_orientation
from feedline._codecs.images.pillow.codec import open_as, read_frames
from feedline._codecs.images.registry import Codec

# A configuration box, up to the byte with the depth (AV1 in ISOBMFF, 2.3.3). The main image's comes
# first, whether it belongs to an item, to the tiles of a grid or to a track.
_CONFIGURATION = re.compile(rb"av1C\x81.(.)", re.DOTALL)
_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20


def _depth(data: bytes) -> int:
    flags = found[1][0] if (found := _CONFIGURATION.search(data)) else 0
    return 12 if flags & _TWELVE_BITS else 10 if flags & _HIGH_DEPTH else 8


def read_header(data: bytes) -> Header:
    image = open_as("Avif", data)
    return Header(
        image.height,
        image.width,
        len(image.mode),
        valid_orientation(image.getexif().get(ORIENTATION_TAG)),  # Pillow's form of irot and imir
        pages=image.n_frames,
        sample_size=2 if _depth(data) == 8 else 4,  # as YCbCr and as RGB
    )


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    if (depth := _depth(data)) == 8:
        yield from read_frames(open_as("Avif", data), header, request)
        return
    frames = imagecodecs.avif_decode(data, index=None if header.pages > 1 else 0, numthreads=1)
    for samples in frames if header.pages > 1 else [frames]:
        if samples.ndim == 2 or samples.shape[2] < min(header.channels, 3):  # grey
            samples = samples.reshape(*samples.shape[:2], -1)
            samples = samples[..., [0, 0, 0, -1] if header.channels >= 3 else [0]]
        yield Pixels(samples, 255 if samples.itemsize == 1 else 2**depth - 1)


CODEC = Codec(
    signature=rb"....ftyp(avi[fs]|m[is]f1(....){1,8}?avi[fs])",
    extensions=("avif",),
    read_header=read_header,
    read_pages=read_pages,
)
