"""A batch of image files: what their headers say, and which kernel, if any, takes each."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from feedline._codecs.images import libraries
from feedline._codecs.images.header import MAX_PIXELS, Header, ImageError, Request
from feedline._codecs.images.jpeg.header import read_header
from feedline._codecs.images.orientation import turn_shapes
from feedline._codecs.images.registry import codecs
from feedline._codecs.images.window_job import BASELINE, LIBRARY
from feedline._core.data.batch import Batch
from feedline._core.data.tables import all_of, filled, largest
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError, SampleError
from feedline._runtime.launch import run_kernel
from feedline._runtime.threads import ThreadPool

Result = TypeVar("Result")

_CHANNELS = {DALIImageType.GRAY: 1, DALIImageType.ANY_DATA: None}
_HEADER_COST = 500
_HEADER_FIELDS = ["height", "width", "components", "orientation"]


class EncodedImages:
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
        for codec in () if all_of(headers["is_jpeg"] != 0) else codecs():
            if kernel := codec.header_kernel:
                run_kernel(threads, kernel.address(), headers, costs, self.batch.extents)
        areas = headers["height"].astype(np.int64) * headers["width"]
        decoders[(decoders != BASELINE) & (areas > MAX_PIXELS)] = LIBRARY  # which refuses
        lacks_orientation = (decoders != LIBRARY) & (headers["orientation"] == 0)
        for sample in np.flatnonzero(lacks_orientation).tolist():
            try:
                self.note(sample, self._ask_library(libraries.peek, sample))
            except SampleError:
                decoders[sample] = LIBRARY

    def _ask_library(self, function: Callable[[bytes], Result], sample: int) -> Result:
        try:
            return function(self.batch.sample(sample).tobytes())
        except ImageError as fault:
            error = self.batch.undecodable(sample, fault)
            error.operator = self._label
            raise error from fault.__cause__

    def note(self, sample: int, header: Header) -> None:
        self.headers[_HEADER_FIELDS][sample] = header

    def peek_at_others(self) -> None:
        """Read the headers that our kernels have not."""
        unread = (self.headers["is_jpeg"] == 0) & (self.headers["decoder"] == LIBRARY)
        for sample in np.flatnonzero(unread).tolist():
            self.note(sample, self._ask_library(libraries.peek, sample))

    def header_of(self, sample: int) -> Header:
        return Header(*self.headers[_HEADER_FIELDS][sample].tolist())

    def decode_whole(self, sample: int, request: Request) -> np.ndarray:
        known = self.header_of(sample) if self.headers[sample]["is_jpeg"] else None
        pixels, header = self._ask_library(lambda d: libraries.decode(d, request, known), sample)
        self.note(sample, header)
        return pixels

    def shapes(self, request: Request) -> np.ndarray:
        headers = self.headers
        shapes = np.empty((len(headers), 3), np.int64)
        shapes[:, 0], shapes[:, 1] = headers["height"], headers["width"]
        shapes[:, 2] = _CHANNELS.get(request.space, 3) or headers["components"]
        if request.upright and largest(headers["orientation"]) > 1:
            turn_shapes(shapes, headers["orientation"])
        return shapes
