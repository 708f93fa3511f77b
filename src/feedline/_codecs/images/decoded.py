"""Encoded images as a producer of pixels."""

import copy
import functools
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from feedline._codecs.images import libraries as images
from feedline._codecs.images.decoders import add_other_decoders
from feedline._codecs.images.image_cache import Cached, ImageCache, checksum_of
from feedline._codecs.images.jpeg import decode
from feedline._codecs.images.jpeg.header import read_header
from feedline._codecs.images.jpeg.seeking.slots import FEWEST_MCUS
from feedline._codecs.images.jpeg.seeking.store import SeekIndexes
from feedline._codecs.images.jpeg.window import count_mcus
from feedline._codecs.images.png.chunks import read_png_header
from feedline._codecs.images.window_job import BASELINE, LIBRARY, PNG
from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.tables import all_of, filled, largest
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError, SampleError
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory, run_kernel
from feedline._runtime.threads import ThreadPool

Result = TypeVar("Result")

# By EXIF orientation: whether the stored rows are the upright columns, then whether the stored
# rows and columns run backwards.
_TURNED = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1], bool)
_BACKWARDS = np.array(
    [[0, 0], [0, 0], [0, 1], [1, 1], [1, 0], [0, 0], [1, 0], [1, 1], [0, 1]], bool
)

_OWN_SPACES = DALIImageType.RGB, DALIImageType.BGR, DALIImageType.GRAY, DALIImageType.ANY_DATA
_CHANNELS = {DALIImageType.GRAY: 1, DALIImageType.ANY_DATA: None}
_HEADER_COST = 500
_HEADER_FIELDS = ["height", "width", "components", "orientation"]


class EncodedImages:
    """A batch of image files, with what their headers say."""

    def __init__(self, batch: Batch, threads: ThreadPool, label: str) -> None:
        if batch.dtype != np.uint8 or batch.ndim != 1:
            raise PipelineError(
                f"takes a file's bytes, as 1-D uint8; got {batch.ndim}-D {batch.dtype}."
            )
        self.batch, self._label = batch, label
        self.headers = read_header.jobs(len(batch))
        costs = filled(len(batch), _HEADER_COST)
        run_kernel(threads, read_header.address(), self.headers, costs, batch.extents)
        self.are_baseline = all_of(self.headers["decoder"] == BASELINE)
        if not self.are_baseline:
            self._sort_others(threads, costs)

    def _sort_others(self, threads: ThreadPool, costs: np.ndarray) -> None:
        """Find the decoders of the files that are not baseline JPEGs."""
        headers, decoders = self.headers, self.headers["decoder"]
        if not all_of(headers["is_jpeg"] != 0):
            run_kernel(threads, read_png_header.address(), headers, costs, self.batch.extents)
        areas = headers["height"].astype(np.int64) * headers["width"]
        decoders[(decoders != BASELINE) & (areas > images.MAX_PIXELS)] = LIBRARY  # which refuses
        for sample in np.flatnonzero((decoders == PNG) & (headers["orientation"] == 0)).tolist():
            try:
                self.note(sample, self._ask_library(images.peek, sample))
            except SampleError:
                decoders[sample] = LIBRARY

    def _ask_library(self, function: Callable[[bytes], Result], sample: int) -> Result:
        try:
            return function(self.batch.sample(sample).tobytes())
        except images.ImageError as fault:
            error = self.batch.undecodable(sample, fault)
            error.operator = self._label
            raise error from fault.__cause__

    def note(self, sample: int, header: images.Header) -> None:
        self.headers[_HEADER_FIELDS][sample] = header

    def peek_at_others(self) -> None:
        """Read the headers that our kernels have not."""
        unread = (self.headers["is_jpeg"] == 0) & (self.headers["decoder"] == LIBRARY)
        for sample in np.flatnonzero(unread).tolist():
            self.note(sample, self._ask_library(images.peek, sample))

    def header_of(self, sample: int) -> images.Header:
        return images.Header(*self.headers[_HEADER_FIELDS][sample].tolist())

    def decode_whole(self, sample: int, space: DALIImageType, dtype: np.dtype) -> np.ndarray:
        known = self.header_of(sample) if self.headers[sample]["is_jpeg"] else None
        decoder = functools.partial(images.decode, space=space, dtype=dtype, header=known)
        pixels, header = self._ask_library(decoder, sample)
        self.note(sample, header)
        return pixels

    def shapes(self, space: DALIImageType, upright: bool) -> np.ndarray:
        headers = self.headers
        shapes = np.empty((len(headers), 3), np.int64)
        shapes[:, 0], shapes[:, 1] = headers["height"], headers["width"]
        shapes[:, 2] = _CHANNELS.get(space, 3) or headers["components"]
        if upright and largest(headers["orientation"]) > 1:
            turned = _TURNED[headers["orientation"]]
            shapes[turned, :2] = shapes[turned, 1::-1]
        return shapes


class Decoded(Producer):
    """Decodes just the windows asked for of most JPEGs and PNGs. Libraries do the rest, whole."""

    layout = "HWC"

    def __init__(
        self,
        encoded: EncodedImages,
        space: DALIImageType,
        dtype: np.dtype,
        upright: bool,
        threads: ThreadPool,
        indexes: SeekIndexes,
        cache: ImageCache | None = None,
        may_reduce: bool = False,
    ) -> None:
        self._encoded, self._space, self._upright, self._indexes = encoded, space, upright, indexes
        self.dtype = dtype
        self._ours = encoded.headers["decoder"].astype(bool)
        if dtype != np.uint8 or space not in _OWN_SPACES:
            self._ours[:] = False
        if space is DALIImageType.GRAY and not encoded.are_baseline:
            # A PNG stores no luma, and `images` has the one formula for it.
            self._ours &= (encoded.headers["decoder"] != PNG) | (encoded.headers["components"] < 3)
        self._whole: dict[int, np.ndarray] = {}
        self.may_reduce, self._reduction = may_reduce, filled(len(self._ours), 1)
        origins = encoded.batch.origins
        numbers = origins.numbers.tolist() if cache and origins and len(origins.dataset) else []
        if cache and numbers:
            self._take_from(cache, numbers)
        self._baseline = self._ours
        if not encoded.are_baseline:
            self._baseline = self._ours & (encoded.headers["decoder"] == BASELINE)
        if others := [s for s in (~self._ours).nonzero()[0].tolist() if s not in self._whole]:
            _raise_together(threads.map(self._decode_whole, others))
        for sample in others if cache and numbers else ():
            checksum = checksum_of(encoded.batch.sample(sample))
            cached = Cached(checksum, encoded.header_of(sample), self._whole[sample])
            cache.add(numbers[sample], cached)  # type: ignore[union-attr]
        self.shapes = encoded.shapes(space, upright)

    def _take_from(self, cache: ImageCache, numbers: list[int]) -> None:
        """Use the cache's pixels, and leave those that it has room for to be decoded whole."""
        encoded = self._encoded
        sizes = encoded.shapes(self._space, upright=False).prod(axis=1) * self.dtype.itemsize
        for sample, (number, size) in enumerate(zip(numbers, sizes.tolist(), strict=True)):
            if cached := cache.find(number, encoded.batch.sample(sample)):
                self._whole[sample] = cached.pixels
                encoded.note(sample, cached.header)
            self._ours[sample] &= not (cached or cache.wants(number, size))

    def reduced(self, scales: np.ndarray) -> tuple["Decoded", np.ndarray, np.ndarray]:
        """Return the pictures shrunk by up to `scales`, the factors, and where each now starts.

        A partial block counts as whole, which moves the start of an axis that is stored backwards.
        """
        factors = np.where(self._baseline & (scales >= 4), np.where(scales >= 8, 8, 4), 1)[:, None]
        twin = copy.copy(self)
        twin.shapes, twin._reduction, twin._whole = (
            self.shapes.copy(),
            factors[:, 0],
            dict(self._whole),
        )
        twin.shapes[:, :2] = -(-self.shapes[:, :2] // factors)
        orientation = self._encoded.headers["orientation"] * self._upright
        backwards = _BACKWARDS[orientation]
        backwards = np.where(_TURNED[orientation][:, None], backwards[:, ::-1], backwards)
        return twin, factors, (twin.shapes[:, :2] * factors - self.shapes[:, :2]) * backwards

    def _decode_whole(self, sample: int) -> SampleError | None:
        try:
            pixels = self._encoded.decode_whole(sample, self._space, self.dtype)
        except SampleError as error:
            return error.detached()
        factor = int(self._reduction[sample])
        self._whole[sample] = pixels if factor == 1 else _block_means(pixels, factor)
        return None

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        share = volumes / volumes_of(self.shapes)
        return (volumes // 4 + self._ours * self._encoded.batch.volumes * (1 + 3 * share)).astype(
            np.int64
        )

    def _use_whole(self, samples: np.ndarray, jobs: np.ndarray, chosen: np.ndarray) -> None:
        """Have the chosen jobs copy from a library's pixels. It also mends irregular streams."""
        wanted = samples[chosen].tolist()
        _raise_together(self._decode_whole(s) for s in wanted if s not in self._whole)
        for task, sample in zip(chosen.tolist(), wanted, strict=True):
            pixels = self._whole[sample]
            jobs["decoded"][task], jobs["decoded_size"][task] = address_of(pixels), pixels.nbytes

    def _as_stored(self, samples: np.ndarray, box: Box, target: View) -> tuple[Box, View]:
        """Return the same request, in the coordinates of the picture as its file has it."""
        orientation = self._encoded.headers["orientation"]
        if not self._upright or largest(orientation) == 1:
            return box, target
        orientation = orientation[samples]
        turned = _TURNED[orientation][:, None]
        start, shape, strides, sizes = (
            np.where(turned, a[:, [1, 0, 2]], a)
            for a in (*box, target.strides, self.shapes[samples])
        )
        backwards = np.pad(_BACKWARDS[orientation], [(0, 0), (0, 1)])
        start = np.where(backwards, sizes - start - shape, start)
        return Box(start, shape), target._replace(strides=strides).flipped(backwards, shape)

    def _add_indexes(self, tasks: Tasks, jobs: np.ndarray, ours: np.ndarray) -> np.ndarray:
        """Give the jobs their seek indexes, and return how many MCUs each file has."""
        batch, headers = self._encoded.batch, jobs["header"]
        down = count_mcus(headers["height"], np.maximum(headers["blocks_down"], 1))
        mcus = (
            down.astype(np.int64)
            * count_mcus(headers["width"], np.maximum(headers["blocks_across"], 1))
            * ours
        )
        if largest(mcus) >= FEWEST_MCUS:
            jobs["index"], jobs["mark_interval"] = self._indexes.find(batch, tasks, mcus)
        return mcus

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        interleaved = all_of(target.strides[:, 2] == self.dtype.itemsize)
        if epilogue or target.dtype != self.dtype or not interleaved:
            super().write(tasks, box, epilogue, target)
            return
        batch, samples = self._encoded.batch, tasks.samples
        headers, ours = tasks.rows(self._encoded.headers), tasks.rows(self._ours)
        (start, shape), target = self._as_stored(samples, box, target)
        jobs = decode.decode_window.jobs(
            len(tasks),
            header=headers,
            reduction=(reduction := tasks.rows(self._reduction)),
            top=start[:, 0],
            left=start[:, 1],
            height=shape[:, 0],
            width=shape[:, 1],
            target_start=target.start,
            row_stride=target.strides[:, 0],
            pixel_stride=target.strides[:, 1],
            pixel_size=shape[:, 2] * self.dtype.itemsize,
            as_bgr=self._space is DALIImageType.BGR,
            checks_rest=tasks.are_samples or _lowest_bands(samples, Box(start, shape)),
        )
        are_baseline = self._encoded.are_baseline
        mcus = self._add_indexes(tasks, jobs, ours if are_baseline else ours & headers["is_jpeg"])
        use_whole = functools.partial(self._use_whole, samples, jobs)  # it keeps our memory alive
        if not all_of(ours):
            use_whole(np.flatnonzero(~ours))
        widest = largest(shape[:, 1] * reduction)
        work = decode.work_size(largest(batch.volumes), widest, largest(mcus))
        source = Memory(tasks.rows(batch.extents))
        if not are_baseline:
            jobs["header"]["decoder"] *= ours
            if not add_other_decoders(tasks, jobs, source, target.memory, use_whole):
                return
        tasks.add(decode.decode_window.address(), jobs, source, target.memory, work, use_whole)


def _block_means(pixels: np.ndarray, factor: int) -> np.ndarray:
    from PIL import Image

    planes = [Image.fromarray(plane).reduce(factor) for plane in np.moveaxis(pixels, -1, 0)]
    return np.dstack(list(map(np.asarray, planes)))


def _raise_together(outcomes: Iterable[SampleError | None]) -> None:
    """Raise the first error with the samples of all, so that skipping them takes one more run."""
    if errors := list(filter(None, outcomes)):
        errors[0].samples = [sample for error in errors for sample in error.samples]
        raise errors[0]


def _lowest_bands(samples: np.ndarray, box: Box) -> np.ndarray:
    """Return which tasks reach furthest down their sample: they have the least left to check."""
    bottoms = (box.start[:, 0] + box.shape[:, 0]) * (volumes_of(box.shape) > 0)
    lowest = np.zeros(samples[-1] + 1, np.int64)
    np.maximum.at(lowest, samples, bottoms)
    return bottoms == lowest[samples]
