"""Refuses an image by its header, before any memory is set aside for it."""

import os

from feedline._codecs.images.header import Header, ImageError
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.environment import number_setting

_VARIABLE = "FEEDLINE_MAX_IMAGE_PIXELS"

MAX_PIXELS = number_setting(_VARIABLE, 1 << 30)

_HARMLESS_PIXELS = 1 << 24  # for fewer, trying costs little, and the library says what is wrong

# Some formats can hold a blank image of any size in a few bytes, so a false size cannot be told
# from a true one. Past both of these it is taken as false, unless the user has set the limit.
_DOUBTFUL_MEMORY, _DOUBTFUL_COMPRESSION = 1 << 30, 10_000
_IS_LIMIT_CHOSEN = bool(os.environ.get(_VARIABLE))


def check_claim(header: Header, file_size: int, item_size: int = 1) -> None:
    """`item_size` is that of the type to decode to."""
    if min(header[:3]) < 1:
        raise ImageError("its header gives it no pixels")
    pixels = header.pages * header.height * header.width
    pages = f"{header.pages} pages of " if header.pages > 1 else ""
    claim = f"it claims {pages}{header.width} x {header.height} pixels"
    if pixels > MAX_PIXELS:
        raise ImageError(f"{claim}, and the limit is {MAX_PIXELS} (set by {_VARIABLE})")
    if pixels * header.channels > _HARMLESS_PIXELS and header.pages * header.least_size > file_size:
        raise ImageError(f"{claim}, which its {file_size} bytes cannot hold")
    memory = pixels * max(header.channels * header.sample_size, 3)
    if max(memory, pixels * max(header.channels, 3) * item_size) > LARGEST_SAMPLE:
        raise ImageError(f"{claim}, so decoded {TOO_LARGE}")
    is_doubtful = memory > max(_DOUBTFUL_MEMORY, _DOUBTFUL_COMPRESSION * file_size)
    if is_doubtful and not (header.least_size or _IS_LIMIT_CHOSEN):
        raise ImageError(
            f"{claim} in only {file_size} bytes; if that is true, set {_VARIABLE} to allow it"
        )
