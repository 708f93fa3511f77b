"""Finds a TIFF's pages: its full-size images, without overviews, thumbnails and masks."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

from feedline._codecs.images.header import ImageError


class PageList(NamedTuple):
    file: Any
    directories: list[Any]  # tifffile's pages. One may stand for several of ours.
    total: int
    is_broken_off: bool  # whether the last directory points to one that cannot be read
    others: int  # images of other sizes that are too large to be overviews


class _Viewed(io.RawIOBase):
    """A file in memory. `io.BytesIO` would copy all of a view."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._at = data, 0

    def readinto(self, target: Any) -> int:
        target = memoryview(target).cast("B")
        part = self._data[self._at :][: len(target)]
        target[: len(part)], self._at = part, self._at + len(part)
        return len(part)

    def read(self, size: int = -1) -> bytes:
        part = self._data[self._at : self._at + size if size >= 0 else None]
        self._at += len(part)
        return bytes(part)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max((0, self._at, len(self._data))[whence] + offset, 0)
        return self._at

    def close(self) -> None:
        """Let go of the memory: tifffile's objects are in cycles, and last until a collection."""
        self._data = memoryview(b"")
        super().close()


def _list(file: Any, data: bytes | memoryview) -> PageList:
    every = list(file.pages)
    if not every:
        raise ImageError("it is a TIFF that is cut short or damaged, with no image to be found")
    full = [page for page in every if not (page.is_reduced or page.is_mask)] or every[:1]
    height, width = full[0].imagelength, full[0].imagewidth
    directories = [p for p in full if (p.imagelength, p.imagewidth) == (height, width)]
    others = sum(p.imagelength > height or p.imagewidth > width for p in full)
    count = sum(page.imagedepth for page in directories)
    # ImageJ and others may follow one directory with the samples of all the pages.
    if len(every) == 1 and (file.is_imagej or file.is_shaped or file.is_stk):
        count *= max(file.series[0].size // every[0].size, 1)
    at = file.pages.next_page_offset
    return PageList(file, directories, count, any(data[at : at + file.tiff.offsetsize]), others)


@contextlib.contextmanager
def open_pages(data: bytes | memoryview) -> Iterator[PageList]:
    import tifffile

    stream: Any = io.BytesIO(data) if isinstance(data, bytes) else _Viewed(data)
    # Without these flags it would look for other files, or make up directories.
    with (
        stream,
        tifffile.TiffFile(stream, is_ome=False, is_scanimage=False, is_ndpi=False) as file,
    ):
        yield _list(file, data)
