"""What a codec declares, and how codecs are found: each folder here has a `codec.CODEC`."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._codecs import images
from feedline._codecs.images.header import Area, Header, ImageError, Pixels, Request
from feedline._compiler.kernel import Kernel
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, Mender


@dataclass(frozen=True)
class Codec:
    """An image format. Its functions import their library, so that listing codecs is quick."""

    signature: bytes  # a regular expression for how a file starts
    extensions: tuple[str, ...]
    read_header: Callable[[Any], Header]
    # It need not yield more pages than the header that it is given has.
    read_pages: Callable[[bytes, Header, Request], Iterator[Pixels]]
    # For a library that can decode less than the whole: just that area of the first page, or None
    # to leave it to `read_pages`. Such a codec's `read_header` takes a memoryview too.
    read_area: Callable[[memoryview, Header, Request, Area], Pixels | None] | None = None
    # For a format with kernels of our own. The first fills in a HEADER for each file that they
    # take, and the second adds their stages for those among some JOBs, from source to target.
    header_kernel: Kernel | None = None
    add_stages: Callable[[Tasks, np.ndarray, Memory, Memory, Mender], None] | None = None


@functools.cache
def codecs() -> tuple[Codec, ...]:
    folders = (found.name for found in pkgutil.iter_modules(images.__path__) if found.ispkg)
    return tuple(importlib.import_module(f"{images.__name__}.{f}.codec").CODEC for f in folders)


@functools.cache
def image_extensions() -> tuple[str, ...]:
    """Return the extensions of all that we decode, in lower case and with no dot."""
    return tuple(sorted(extension for codec in codecs() for extension in codec.extensions))


@functools.cache
def _signatures() -> re.Pattern[bytes]:
    named = (b"(?P<codec%d>%b)" % (n, codec.signature) for n, codec in enumerate(codecs()))
    return re.compile(b"|".join(named), re.DOTALL)


def codec_of(data: bytes | memoryview) -> Codec:
    if not data:
        raise ImageError("it is empty")
    if not (match := _signatures().match(data)):
        raise ImageError(f"it is not an image in any known format; it starts {bytes(data[:24])!r}")
    return codecs()[int(str(match.lastgroup).removeprefix("codec"))]
