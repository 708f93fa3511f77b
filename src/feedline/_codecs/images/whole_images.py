"""The images of a batch that are decoded whole: by a library now, or earlier for a cache."""

import functools
from collections.abc import Iterable

import numpy as np

from feedline._codecs.images.encoded import EncodedImages
from feedline._codecs.images.header import Request
from feedline._codecs.images.image_cache import Cached, ImageCache, checksum_of
from feedline._codecs.images.orientation import turned_upright
from feedline._core.data.buffers import tally
from feedline._core.errors import SampleError, detached
from feedline._runtime.threads import ThreadPool


class WholeImages:
    def __init__(self, encoded: EncodedImages, request: Request) -> None:
        self._encoded, self._request = encoded, request
        self.pixels: dict[int, np.ndarray] = {}  # as stored, by sample

    def _decode(self, request: Request, sample: int) -> SampleError | None:
        try:
            self.pixels[sample] = self._encoded.decode_whole(sample, request)
        except SampleError as error:
            return detached(error)
        return None

    def decode(
        self, samples: Iterable[int], threads: ThreadPool | None = None, is_wary: bool = False
    ) -> None:
        """Decode those that are not here yet.

        The first error has the samples of all, so that skipping them takes only one more run.
        """
        missing = [sample for sample in dict.fromkeys(samples) if sample not in self.pixels]
        decode = functools.partial(self._decode, self._request._replace(is_wary=is_wary))
        outcomes = (threads.map if threads and missing else map)(decode, missing)
        if errors := list(filter(None, outcomes)):
            errors[0].samples = [sample for error in errors for sample in error.samples]
            raise errors[0]
        if threads:  # they are held until the last batch of their pass has been made
            tally.add(sum(self.pixels[sample].nbytes for sample in missing))

    def decode_with_cache(
        self, needed: np.ndarray, cache: ImageCache, threads: ThreadPool
    ) -> np.ndarray:
        """Decode the needed samples, and those that the cache has room for, unless it has them.

        Return which samples are here then.
        """
        encoded, files, here = self._encoded, self._encoded.batch, needed.copy()
        numbers = files.origins.numbers.tolist() if files.origins and files.origins.dataset else []
        sizes = encoded.shapes(self._request).prod(axis=1) * self._request.dtype.itemsize
        for sample, number in enumerate(numbers):
            if cached := cache.find(number, files.sample(sample)):
                self.pixels[sample] = cached.pixels
                encoded.note(sample, cached.header)
            here[sample] |= bool(cached) or cache.wants(number, sizes[sample])
        new = [sample for sample in np.flatnonzero(here).tolist() if sample not in self.pixels]
        self.decode(new, threads)
        for sample in new if numbers else ():
            checksum = checksum_of(files.sample(sample))
            cached = Cached(checksum, encoded.header_of(sample), self.pixels[sample])
            cache.add(numbers[sample], cached)
        return here


def decode_all_pages(
    encoded: EncodedImages, request: Request, threads: ThreadPool, cache: ImageCache | None
) -> list[np.ndarray]:
    """Return each file's FHWC pixels."""
    images, samples = WholeImages(encoded, request), range(len(encoded.batch))
    if cache:
        images.decode_with_cache(np.ones(len(samples), bool), cache, threads)
    else:
        images.decode(samples, threads)
    orientations = encoded.headers["orientation"] * request.upright
    return [turned_upright(images.pixels[sample], orientations[sample]) for sample in samples]
