"""A batch of image files: what their headers say, and which kernel, if any, takes each."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from feedline._codecs.images import libraries
from feedline._codecs.images.header import Header, ImageError, Request
from feedline._codecs.images.jpeg.header import read_header
from feedline._codecs.images.limits import MAX_PIXELS
from feedline._codecs.images.orientation import turn_shapes
from feedline._codecs.images.peeking import peeked
from feedline._codecs.images.registry import codecs
from feedline._codecs.images.window_job import BASELINE, LIBRARY
from feedline._codecs.suspects import Suspects
from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import Batch
from feedline._core.data.sizes import LARGEST_SAMPLE
from feedline._core.data.tables import all_of, as_words, filled, largest
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError, SampleError
from feedline._core.extras import MissingExtra
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.launch import Memory, run_kernel
from feedline._runtime.threads import ThreadPool
from feedline._storage.unread import UnreadFiles

Result = TypeVar("Result")

_CHANNELS = {DALIImageType.GRAY: 1, DALIImageType.ANY_DATA: None}
_HEADER_COST = 500
_HEADER_FIELDS = ["height", "width", "components", "orientation", "has_palette", "pages"]
_MOST_PIXELS = min(MAX_PIXELS, LARGEST_SAMPLE // 4)


def _parse(parser: Kernel, headers: np.ndarray, files: Batch, threads: ThreadPool) -> None:
    costs = filled(len(files), _HEADER_COST)
    run_kernel(threads, parser.address(), headers, costs, files.extents)


class EncodedImages:
    def __init__(self, batch: Batch, threads: ThreadPool, label: str, suspects: Suspects) -> None:
        if batch.dtype != np.uint8 or batch.ndim != 1:
            raise PipelineError(
                f"takes a file's bytes, as 1-D uint8; got {batch.ndim}-D {batch.dtype}."
            )
        self.batch, self._label, self.suspects = batch, label, suspects
        self.known: dict[int, Header] = {}  # by sample, as a library has read them
        self.headers = read_header.jobs(len(batch), most_pixels=_MOST_PIXELS)
        if isinstance(batch, UnreadFiles):
            self.batch = peeked(batch, self.headers, threads)
        else:
            _parse(read_header, self.headers, batch, threads)
        self.are_baseline = all_of(self.headers["decoder"] == BASELINE)
        if not self.are_baseline:
            self._sort_others(threads)

    def memory_in(self, tasks: Tasks) -> Memory:
        """Return where each task finds its file, which it may first have to read."""
        files = self.batch
        if not isinstance(files, UnreadFiles):
            return Memory(tasks.rows(files.extents))
        memory = tasks.scratch(tasks.rows(files.volumes))
        files.add_reading(tasks, tasks.samples, memory)
        return memory

    def _sort_others(self, threads: ThreadPool) -> None:
        """Find the decoders of the files that are not baseline JPEGs."""
        headers, decoders, files = self.headers, self.headers["decoder"], self.batch
        if len(others := np.flatnonzero(headers["is_jpeg"] == 0)):
            theirs = headers.take(others)
            files = (
                files.read(others, threads)
                if isinstance(files, UnreadFiles)
                else files.take(others)
            )
            for codec in codecs():
                if codec.header_kernel:
                    _parse(codec.header_kernel, theirs, files, threads)
            as_words(headers)[others] = as_words(theirs)
        lacks_orientation = (decoders != LIBRARY) & (headers["orientation"] == 0)
        for sample in np.flatnonzero(lacks_orientation).tolist():
            try:
                self._peek(sample, Request())
            except SampleError:
                decoders[sample] = LIBRARY

    def _ask_library(self, function: Callable[[bytes], Result], sample: int) -> Result:
        try:
            return function(self.batch.sample(sample).tobytes())
        except ImageError as fault:
            error = self.batch.undecodable(sample, fault)
            error.operator = self._label
            raise error from fault.__cause__
        except MissingExtra as fault:
            missing = MissingExtra(f"to decode {self.batch.name_of(sample)}, {fault}")
            missing.operator = self._label
            raise missing from None

    def _peek(self, sample: int, request: Request) -> None:
        self.note(sample, self._ask_library(lambda data: libraries.peek(data, request), sample))

    def note(self, sample: int, header: Header) -> None:
        self.headers[_HEADER_FIELDS][sample] = header[: len(_HEADER_FIELDS)]

    def peek_at_others(self, request: Request) -> None:
        """Read the headers that our kernels have not."""
        unread = (self.headers["is_jpeg"] == 0) & (self.headers["decoder"] == LIBRARY)
        for sample in np.flatnonzero(unread).tolist():
            self._peek(sample, request)

    def header_of(self, sample: int) -> Header:
        header = Header(*self.headers[_HEADER_FIELDS][sample].tolist())
        return header._replace(pages=max(header.pages, 1))

    def decode_whole(self, sample: int, request: Request) -> np.ndarray:
        decode = libraries.decode if self.suspects.collected is None else libraries.survey
        known = (
            self.header_of(sample) if self.headers[sample]["is_jpeg"] else self.known.get(sample)
        )
        pixels, header = self._ask_library(lambda data: decode(data, request, known), sample)
        self.note(sample, header)
        if header.suspicion:
            self.suspects.note(self.batch, sample, header.suspicion)
        return pixels

    def shapes(self, request: Request) -> np.ndarray:
        headers = self.headers
        shapes = np.empty((len(headers), 3), np.int64)
        shapes[:, 0], shapes[:, 1] = headers["height"], headers["width"]
        shapes[:, 2] = _CHANNELS.get(request.space, 3) or headers["components"]
        if not request.expands_palette:
            shapes[headers["has_palette"] != 0, 2] = 1
        if request.upright and largest(headers["orientation"]) > 1:
            turn_shapes(shapes, headers["orientation"])
        if request.pages == "all":
            return np.column_stack([np.maximum(headers["pages"], 1), shapes])
        return shapes
