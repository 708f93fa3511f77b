"""Encoded images as a producer of pixels."""

import copy
import functools

import numpy as np

from feedline._codecs.images import orientation
from feedline._codecs.images.encoded import EncodedImages
from feedline._codecs.images.header import Request
from feedline._codecs.images.image_areas import ImageAreas
from feedline._codecs.images.image_cache import ImageCache
from feedline._codecs.images.jpeg import decode as baseline
from feedline._codecs.images.jpeg.seeking.store import SeekIndexes
from feedline._codecs.images.registry import codecs
from feedline._codecs.images.whole_images import WholeImages
from feedline._codecs.images.window_job import BASELINE, REPORTED, SUSPICIONS
from feedline._core.data.batch import volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.tables import all_of, any_of, as_words, filled, largest
from feedline._core.enums import DALIImageType
from feedline._core.graph.device_forms import device_form
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.threads import ThreadPool

_KERNEL_SPACES = DALIImageType.RGB, DALIImageType.BGR, DALIImageType.GRAY, DALIImageType.ANY_DATA


@device_form(".jpeg.gpu.decoded")
class Decoded(Producer):
    """Decodes just the windows asked for, where a kernel or a library can, and the rest whole."""

    layout = "HWC"

    def __init__(
        self,
        encoded: EncodedImages,
        request: Request,
        threads: ThreadPool,
        indexes: SeekIndexes,
        cache: ImageCache | None = None,
        may_reduce: bool = False,
    ) -> None:
        self.encoded, self.request, self.indexes = encoded, request, indexes
        self.dtype, headers = request.dtype, encoded.headers
        self.by_kernel = headers["decoder"].astype(bool)
        if request.dtype != np.uint8 or request.space not in _KERNEL_SPACES:
            self.by_kernel[:] = False
        if request.space is DALIImageType.GRAY and not encoded.are_baseline:
            # Only a JPEG stores luma, and `colours` has the one formula for it.
            are_indices = headers["has_palette"] * (not request.expands_palette)
            self.by_kernel &= (headers["is_jpeg"] | are_indices != 0) | (headers["components"] < 3)
        self._whole_images = WholeImages(encoded, request)
        self._areas, self._threads = ImageAreas(encoded, request, threads), threads
        if cache:
            self.by_kernel = ~self._whole_images.decode_with_cache(~self.by_kernel, cache, threads)
        elif others := (~self.by_kernel).nonzero()[0].tolist():
            self._whole_images.decode([s for s in others if not self._areas.put_off(s)], threads)
        self.baseline = self.by_kernel
        if not encoded.are_baseline:
            self.baseline = self.by_kernel & (headers["decoder"] == BASELINE)
        self.may_reduce, self.reduction = may_reduce, filled(len(headers), 1)
        self.shapes = encoded.shapes(request)

    def reduced(self, scales: np.ndarray) -> tuple["Decoded", np.ndarray, np.ndarray]:
        """Return the images shrunk by up to `scales`, the factors, and where each now starts.

        A partial block counts as whole, which moves the start of an axis that is stored backwards.
        """
        factors = np.where(self.baseline & (scales >= 4), np.where(scales >= 8, 8, 4), 1)[:, None]
        smaller = copy.copy(self)
        smaller.shapes, smaller.reduction = self.shapes.copy(), factors[:, 0]
        smaller.shapes[:, :2] = -(-self.shapes[:, :2] // factors)
        orientations = self.encoded.headers["orientation"] * self.request.upright
        added = smaller.shapes[:, :2] * factors - self.shapes[:, :2]
        return smaller, factors, added * orientation.backward_axes(orientations)

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        share, file_sizes = volumes / volumes_of(self.shapes), self.encoded.batch.volumes
        return (volumes // 4 + self.by_kernel * file_sizes * (1 + 3 * share)).astype(np.int64)

    def as_stored(self, samples: np.ndarray, box: Box, target: View) -> tuple[Box, View]:
        """Return the same box and target, in the coordinates of the image as its file has it."""
        orientations = self.encoded.headers["orientation"]
        if not self.request.upright or largest(orientations) == 1:
            return box, target
        return orientation.stored_window(orientations[samples], self.shapes[samples], box, target)

    def _mend(self, samples: np.ndarray, jobs: np.ndarray, failed: np.ndarray) -> list[np.ndarray]:
        """Report the files that a kernel has only found suspect. A library gets the others.

        Return the pixels that their jobs now point at, which a pass has no room to keep.
        """
        suspicions = jobs["suspicion"][failed]
        for task in failed[suspicions > 0].tolist():
            cause, jobs["suspicion"][task] = SUSPICIONS[jobs["suspicion"][task]], REPORTED
            self.encoded.suspects.note(self.encoded.batch, samples[task], cause)
        refused = failed[suspicions <= 0]
        wanted, images = samples[refused].tolist(), WholeImages(self.encoded, self.request)
        here, kept = self._whole_images.pixels, []
        images.pixels = {sample: here[sample] for sample in wanted if sample in here}
        images.decode(wanted, is_wary=True)
        for task, sample in zip(refused.tolist(), wanted, strict=True):
            pixels, factor = images.pixels[sample], int(self.reduction[sample])
            kept.append(pixels := pixels if factor == 1 else _block_means(pixels, factor))
            jobs["decoded"][task], jobs["decoded_size"][task] = address_of(pixels), pixels.nbytes
        return kept

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        interleaved = all_of(target.strides[:, 2] == self.dtype.itemsize)
        if epilogue or target.dtype != self.dtype or not interleaved:
            super().write(tasks, box, epilogue, target)
            return
        files, samples, are_baseline = self.encoded.batch, tasks.samples, self.encoded.are_baseline
        headers, by_kernel = tasks.rows(self.encoded.headers), tasks.rows(self.by_kernel)
        (start, shape), target = self.as_stored(samples, box, target)
        jobs = baseline.decode_window.jobs(
            len(tasks),
            reduction=(reduction := tasks.rows(self.reduction)),
            top=start[:, 0],
            left=start[:, 1],
            height=shape[:, 0],
            width=shape[:, 1],
            target_start=target.start,
            row_stride=target.strides[:, 0],
            pixel_stride=target.strides[:, 1],
            pixel_size=shape[:, 2] * self.dtype.itemsize,
            as_bgr=self.request.space is DALIImageType.BGR,
            checks_rest=tasks.are_samples or _lowest_bands(samples, Box(start, shape)),
        )
        as_words(jobs)[:, : headers.itemsize // 8] = as_words(headers)  # a job starts with one
        if self.encoded.suspects.collected is None:  # a survey of faults leaves nothing behind
            self.indexes.attach(files, tasks, jobs)
        mend = functools.partial(self._mend, samples, jobs)
        if not all_of(by_kernel):
            self._whole_images.decode(self._areas.decode(tasks, jobs), self._threads)
            is_wanted = ~by_kernel & (jobs["decoded"] == 0) & (volumes_of(shape) > 0)
            for pixels in mend(np.flatnonzero(is_wanted)):
                tasks.keep(pixels)
        source = self.encoded.memory_in(tasks)
        if not are_baseline:
            jobs["header"]["decoder"] *= by_kernel
            for codec in codecs():
                if codec.add_stages:
                    codec.add_stages(tasks, jobs, source, target.memory, mend)
            if not any_of(jobs["header"]["decoder"] <= BASELINE):
                return
        widest = largest(shape[:, 1] * reduction)
        areas = (headers["height"].astype(np.int64) + 15) * (headers["width"] + 15)
        area = largest(areas * tasks.rows(self.baseline))
        work = baseline.work_size(largest(files.volumes), widest, area)
        tasks.add(baseline.decode_window.address(), jobs, source, target.memory, work, mend)


def _block_means(pixels: np.ndarray, factor: int) -> np.ndarray:
    from PIL import Image

    planes = [Image.fromarray(plane).reduce(factor) for plane in np.moveaxis(pixels, -1, 0)]
    return np.dstack(list(map(np.asarray, planes)))


def _lowest_bands(samples: np.ndarray, box: Box) -> np.ndarray:
    """Return which tasks reach furthest down their sample: they have the least left to check."""
    bottoms = (box.start[:, 0] + box.shape[:, 0]) * (volumes_of(box.shape) > 0)
    lowest = np.zeros(samples[-1] + 1, np.int64)
    np.maximum.at(lowest, samples, bottoms)
    return bottoms == lowest[samples]
