"""Decodes to what `PIL.Image.open(file).convert("RGB")` gives, and refuses what it refuses.

Our kernels give Pillow's pixels for the files that they take. Pillow itself gets all the others.
"""

import io
from collections.abc import Callable

import numpy as np

from feedline._codecs.images.encoded import EncodedImages
from feedline._codecs.images.header import Header, ImageError, Request
from feedline._codecs.images.window_job import LIBRARY
from feedline._codecs.suspects import Suspects
from feedline._core.data.batch import Batch
from feedline._runtime.threads import ThreadPool

REQUEST = Request(upright=False, pages="first")


def _read(data: bytes) -> np.ndarray:
    from PIL import Image

    try:
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    except Exception as error:  # each of its plugins has its own types for bad data
        raise ImageError(f"Pillow cannot read it ({error})") from error


class _Referred(Suspects):
    """Has a file that a kernel finds suspect judged by another decoder, and logs nothing."""

    def __init__(self, judge: Callable[[int], object]) -> None:
        super().__init__()
        self._judge = judge

    def note(self, files: Batch, sample: int, cause: str) -> None:
        self._judge(sample)


class FilesForPillow(EncodedImages):
    def __init__(self, batch: Batch, threads: ThreadPool, label: str) -> None:
        from PIL import Image

        super().__init__(batch, threads, label, _Referred(self.decode_whole))
        pixels = self.headers["height"].astype(np.int64) * self.headers["width"]
        if (is_vast := pixels > (Image.MAX_IMAGE_PIXELS or np.inf)).any():  # it warns, or raises
            self.headers["decoder"][is_vast], self.are_baseline = LIBRARY, False

    def _peek(self, sample: int, request: Request) -> None:
        """The orientation is all that this would find out, and it is not used."""

    def decode_whole(self, sample: int, request: Request = REQUEST) -> np.ndarray:
        pixels = self._ask_library(_read, sample)
        self.note(sample, Header(*pixels.shape))
        return pixels
