"""PNG: our kernel, and libpng behind it. Pillow gives later frames, and a palette's indices."""

import struct
from collections.abc import Iterator

import numpy as np

from feedline._codecs.images.header import Header, ImageError, Pixels, Request, gives_indices
from feedline._codecs.images.orientation import exif_orientation
from feedline._codecs.images.pillow.codec import open_as, read_frames
from feedline._codecs.images.png.chunks import (
    BEST_COMPRESSION,
    INDEXED,
    PNG,
    SAMPLES_BY_COLOUR_TYPE,
    read_png_header,
)
from feedline._codecs.images.png.decode import decode_png, work_size
from feedline._codecs.images.registry import Codec
from feedline._core.data.tables import any_of, largest
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at = 8
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + size]
        at += 12 + size


def read_header(data: bytes) -> Header:
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    samples, chunks = int(SAMPLES_BY_COLOUR_TYPE[colour_type]), dict(_chunks(data))
    pages = 1
    if b"acTL" in chunks:  # the still image is the first frame, or else comes before it
        kinds = list(chunks)
        pages = int.from_bytes(chunks[b"acTL"][:4]) + (b"fcTL" not in kinds[: kinds.index(b"IDAT")])
    return Header(
        height,
        width,
        3 if colour_type == INDEXED else samples,
        exif_orientation(bytes(chunks[b"eXIf"])) if b"eXIf" in chunks else 1,
        has_palette=colour_type == INDEXED,
        pages=max(pages, 1),
        sample_size=-(-depth // 8),
        least_size=height * width * samples * depth // (8 * BEST_COMPRESSION) * (pages <= 1),
    )


def read_pages(data: bytes, header: Header, request: Request) -> Iterator[Pixels]:
    import imagecodecs

    if as_indices := gives_indices(header, request):  # which imagecodecs cannot give
        open_as("Png", data).verify()
    else:
        yield Pixels.of_full_range(imagecodecs.png_decode(data))
    if header.sample_size > 1:
        raise ImageError("it is an animated PNG of 16 bits, whose later frames cannot be decoded")
    yield from read_frames(open_as("Png", data), header, request, first=0 if as_indices else 1)


def add_stages(
    tasks: Tasks, jobs: np.ndarray, source: Memory, target: Memory, mend: Mender
) -> None:
    if any_of(chosen := jobs["header"]["decoder"] == PNG):
        work = work_size(
            largest(source.extents[chosen, 1]), largest(jobs["header"]["width"][chosen])
        )
        tasks.add(decode_png.address(), jobs, source, target, work, mend)


CODEC = Codec(
    signature=rb"\x89PNG\r\n\x1a\n",
    extensions=("png", "apng"),
    read_header=read_header,
    read_pages=read_pages,
    header_kernel=read_png_header,
    add_stages=add_stages,
)
