"""Makes a small TIFF of just the strips or tiles that an area touches.

It has the original's coded data and the tags that say what those mean, so it decodes by the same
code to the same pixels.
"""

import itertools
import struct
from typing import Any, NamedTuple

from feedline._codecs.images.header import Area

_WIDTH, _HEIGHT, _ROWS_PER_STRIP = 256, 257, 278
_STRIP_TAGS, _TILE_TAGS = (273, 279), (324, 325)  # offsets, and sizes
_MEANING_TAGS = {
    *(258, 259, 262, 266, 277, 284, 338, 339),  # samples, and how they are laid out
    *(292, 293, 317, 322, 323, 347, 50674),  # settings of compressions, and the size of a tile
    *(318, 319, 320, 332, 529, 530, 531, 532),  # colours
    42113,  # GDAL's value for tiles that are left out
}
_LONG, _LONG8 = 4, 16  # types of values
_UNCOMPRESSED, _NO_PREDICTOR, _YCBCR = 1, 1, 6
_MOST_OF_IMAGE = 0.75  # for more, the whole is no slower


class _Cut(NamedTuple):
    area: Area
    parts: list[bytes | memoryview]
    rows_per_strip: int


def _cut_parts(page: Any, data: memoryview, wanted: Area) -> _Cut:
    height, width = page.imagelength, page.imagewidth
    tall, wide = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    rows = range(wanted.top // tall, -(-wanted.bottom // tall))
    columns = range(wanted.left // wide, -(-wanted.right // wide))
    down, across = -(-height // tall), -(-width // wide)
    parts: list[bytes | memoryview] = []
    for plane, row, column in itertools.product(range(page.shaped[0]), rows, columns):
        number = (plane * down + row) * across + column
        parts.append(data[page.dataoffsets[number] :][: page.databytecounts[number]])
    bottom, right = min(rows.stop * tall, height), min(columns.stop * wide, width)
    return _Cut(Area(rows.start * tall, columns.start * wide, bottom, right), parts, tall)


def _cut_pixels(page: Any, data: memoryview, wanted: Area) -> _Cut:
    """Strips that are not compressed can be cut anywhere, and there may be only one."""
    pixel, tall = page.shaped[-1] * page.bitspersample // 8, page.rowsperstrip
    strips, size = -(-page.imagelength // tall), (wanted.right - wanted.left) * pixel
    parts: list[bytes | memoryview] = []
    for plane in range(page.shaped[0]):
        starts = (
            page.dataoffsets[plane * strips + y // tall]
            + (y % tall * page.imagewidth + wanted.left) * pixel
            for y in range(wanted.top, wanted.bottom)
        )
        parts.append(b"".join(data[start : start + size] for start in starts))
    return _Cut(wanted, parts, wanted.bottom - wanted.top)


def _has_plain_rows(page: Any, data: memoryview) -> bool:
    """Return whether its strips hold whole bytes of samples, and as many as they should."""
    is_plain = (page.compression, page.predictor) == (_UNCOMPRESSED, _NO_PREDICTOR)
    if not is_plain or page.is_tiled or page.photometric == _YCBCR:
        return False
    if page.bitspersample not in (8, 16, 32, 64):
        return False
    tall, row = page.rowsperstrip, page.imagewidth * page.shaped[-1] * page.bitspersample // 8
    heights = itertools.cycle(
        min(page.imagelength - y, tall) for y in range(0, page.imagelength, tall)
    )
    parts = zip(page.dataoffsets, page.databytecounts, heights, strict=False)
    return all(min(size, len(data) - start) >= rows * row for start, size, rows in parts)


def _as_file(page: Any, data: memoryview, cut: _Cut) -> bytes:
    """Return a BigTIFF, as that can hold any tag: its head, the parts, long values, the tags."""
    order, area = page.parent.byteorder, cut.area

    def numbers(kind: int, *values: int) -> tuple[int, int, bytes]:
        letter = "I" if kind == _LONG else "Q"
        return kind, len(values), struct.pack(f"{order}{len(values)}{letter}", *values)

    tags = {
        tag.code: (tag.dtype, tag.count, bytes(data[tag.valueoffset :][: tag.valuebytecount]))
        for tag in page.tags.values()
        if tag.code in _MEANING_TAGS
    }
    sizes = list(map(len, cut.parts))
    *starts, end = itertools.accumulate(sizes, initial=16)
    offsets, counts = _TILE_TAGS if page.is_tiled else _STRIP_TAGS
    tags[offsets] = numbers(
        _LONG8, *(start * bool(size) for start, size in zip(starts, sizes, strict=True))
    )
    tags[counts] = numbers(_LONG8, *sizes)
    tags[_WIDTH] = numbers(_LONG, area.right - area.left)
    tags[_HEIGHT] = numbers(_LONG, area.bottom - area.top)
    if not page.is_tiled:
        tags[_ROWS_PER_STRIP] = numbers(_LONG, cut.rows_per_strip)

    pieces, entries = [*cut.parts, bytes(end % 2)], []
    end += end % 2  # what is pointed to starts on a word (TIFF 6.0, section 2)
    for code, (kind, count, value) in sorted(tags.items()):
        if len(value) > 8:
            pieces.append(value + bytes(len(value) % 2))
            value, end = struct.pack(f"{order}Q", end), end + len(pieces[-1])
        entries.append(struct.pack(f"{order}HHQ8s", code, kind, count, value))
    head = struct.pack(f"{order}2sHHHQ", bytes(data[:2]), 43, 8, 0, end)
    return b"".join([head, *pieces, struct.pack(f"{order}Q", len(entries)), *entries, bytes(8)])


def excerpt(page: Any, data: memoryview, wanted: Area) -> tuple[bytes, Area] | None:
    """Return a file and the area that it holds, unless that would be most of the image."""
    most = _MOST_OF_IMAGE * page.imagelength * page.imagewidth
    if wanted.size > most:
        return None
    cut = (_cut_pixels if _has_plain_rows(page, data) else _cut_parts)(page, data, wanted)
    return (_as_file(page, data, cut), cut.area) if cut.area.size <= most else None
