"""The boxes that HEIC, AVIF and JPEG XL files are made of (ISO 14496-12)."""

import struct
from collections.abc import Iterator


def boxes_in(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yield each box's type and contents."""
    while len(data) >= 8:
        (size, kind), start = struct.unpack_from(">I4s", data), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        size = max(size or len(data), start)
        yield kind, data[start:size]
        data = data[size:]


def primary_properties(data: bytes) -> list[tuple[bytes, memoryview]]:
    """Return the properties of a HEIF file's main image, in the order that they apply."""
    meta = dict(boxes_in(dict(boxes_in(memoryview(data)))[b"meta"][4:]))
    primary, parts = int.from_bytes(meta[b"pitm"][4:]), list(boxes_in(meta[b"iprp"]))
    properties = list(boxes_in(dict(parts)[b"ipco"]))
    for links in (body for kind, body in parts if kind == b"ipma"):
        item_size, link_size, at = 4 if links[0] else 2, 1 + (links[3] & 1), 8
        while at + item_size < len(links):
            item, start = int.from_bytes(links[at : at + item_size]), at + item_size + 1
            at = start + link_size * links[start - 1]
            if item == primary:
                mask = (1 << 8 * link_size - 1) - 1  # the top bit marks an essential property
                places = range(start, at, link_size)
                numbers = (int.from_bytes(links[p : p + link_size]) & mask for p in places)
                return [properties[number - 1] for number in numbers if number]
    return []
