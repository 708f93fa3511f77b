"""Clips of video as a producer of pixels."""

import ctypes
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._codecs.images.orientation import stored_window, turn_shapes
from feedline._codecs.video import interleave
from feedline._codecs.video.container import VideoError, as_video_errors
from feedline._codecs.video.display import Display
from feedline._codecs.video.frame_planes import as_planes
from feedline._codecs.video.index import Video
from feedline._codecs.video.passes import Decoders
from feedline._core.data.buffers import address_of
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.errors import SampleError
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.python_stage import KernelFunction, add_python_stage

PADDING = -1
"""The number of a frame that shows only the fill colour."""

_DECODING_COST = 3  # for a pixel
_HANDOVER_COST = 30_000  # of the GIL, for a frame. Threads only slow down those that cost less

_KIND_OF_FRAME = operator.attrgetter("format.name", "height", "width", "colorspace", "color_range")
_FRAME = interleave.FRAME_FIELDS
_FrameFields = ctypes.c_char * _FRAME.size


class Clip(NamedTuple):
    video: Video
    frames: np.ndarray

    @property
    def frames_to_decode(self) -> int:
        """Count the clip's distinct frames, and those on the way to them."""
        frames = sorted({*self.frames.tolist()} - {PADDING})
        keys = self.video.keys["frame"][self.video.key_before(frames)].tolist()
        steps = zip(keys, [-1, *frames], frames, strict=False)
        return sum(frame - max(key - 1, previous) for key, previous, frame in steps)


def _places(clip: Clip, start: int, stride: int) -> dict[int, list[int]]:
    """Return where in the target each of a clip's distinct frames goes."""
    places: dict[int, list[int]] = {}
    for number, frame in enumerate(clip.frames.tolist()):
        places.setdefault(frame, []).append(start + number * stride)
    return places


class Clips(Producer):
    """Decodes the frames that are asked for, and converts just the window of each to colour."""

    dtype, layout = np.dtype(np.uint8), "FHWC"

    def __init__(
        self,
        clips: Sequence[Clip],
        decoders: Decoders,
        label: str,
        blame: Callable[[int, object], SampleError],
        display: Display,
        fill: tuple[int, ...] = (0,),
        as_ycbcr: bool = False,
        are_fixed: bool = True,
        must_fit: bool = True,
        batches: np.ndarray | None = None,
    ) -> None:
        """`blame` makes the error for a sample and a cause, and `label` names the operator.

        Unless the samples' frames `are_fixed`, damage to one clip says nothing of a later one.
        Clips that are only asked for their shapes need not fit in memory. If the clips are of
        several `batches`, only those of one share their decoding, so that few frames are held.
        """
        self._clips, self._decoders, self._label, self._blame = clips, decoders, label, blame
        self._fill, self._as_ycbcr = np.array(fill, np.uint8), as_ycbcr
        self._convert = KernelFunction(interleave.convert_window.address())
        self._display, self._are_fixed, self._batches = display, are_fixed, batches
        shapes = [(len(frames), video.height, video.width, 3) for video, frames in clips]
        for sample, (count, height, width, _) in enumerate(shapes if must_fit else ()):
            if 3 * count * height * width > LARGEST_SAMPLE:
                raise blame(sample, f"as {count} frames of {width} x {height}, {TOO_LARGE}")
        self.shapes = np.array(shapes, np.int64).reshape(-1, 4)
        self._stored_sizes, self._orientations = self.shapes[:, 1:3].copy(), None
        orientations = [video.tags.orientation for video, _ in clips]
        if display.adjust_orientation and max(orientations, default=1) > 1:
            self._orientations = np.array(orientations)
            turn_shapes(self.shapes[:, 1:], self._orientations)

    @functools.cached_property
    def _decoding_costs(self) -> np.ndarray:
        each = self.shapes[:, 1] * self.shapes[:, 2] * _DECODING_COST - _HANDOVER_COST
        return each * [clip.frames_to_decode for clip in self._clips]

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return np.maximum(volumes // 8 + self._decoding_costs, 0)

    def _planned(self, parts: list[Clip], samples: np.ndarray) -> list[Iterator[tuple[int, Any]]]:
        batches = 0 * samples if self._batches is None else self._batches[samples]
        edges = [0, *(np.diff(batches).nonzero()[0] + 1).tolist(), len(parts)]
        plans = [self._decoders.plan(parts[first:end]) for first, end in itertools.pairwise(edges)]
        return list(itertools.chain.from_iterable(plans))

    def _store(
        self,
        video: Video,
        pictures: Iterator[tuple[int, Any]],
        starts: Mapping[int, list[int]],
        job: int,
        spans: tuple[int, ...],
    ) -> None:
        """Convert each picture to each of its places in the target. `job` is an address."""
        fields, known = _FrameFields.from_address(job), None
        for frame, picture in pictures:
            kind = _KIND_OF_FRAME(picture)
            if kind == known:
                planes = picture.planes
            else:
                planes, halved, matrix, is_as_decoded = as_planes(
                    picture, video, self._display, self._as_ycbcr
                )
                known = kind if is_as_decoded else None
            first, second, third = planes
            addresses = first.buffer_ptr, second.buffer_ptr, third.buffer_ptr
            pitches = first.line_size, second.line_size, third.line_size
            for start in starts[frame]:
                _FRAME.pack_into(fields, 0, *addresses, *pitches, *halved, start, matrix)
                self._convert(job, 0, 0, *spans)

    def _pad(self, job: np.ndarray, start: int, address: int, size: int) -> None:
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
        shape = job["height"], job["width"], 3
        strides = job["row_stride"], job["column_stride"], 1
        pixels = np.ndarray(shape, np.uint8, memory, start, strides)
        pixels[:] = np.resize(self._fill, shape[1:])

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        # The stage must not refer to `tasks`: only the collector would then free its decoders.
        filled, samples = box.shape.all(axis=1), tasks.samples
        is_packed = (target.strides[filled, 2:] == (3, 1)).all()
        if epilogue or target.dtype != self.dtype or not is_packed:
            super().write(tasks, box, epilogue, target)
            return
        firsts, counts = box.start[:, 0], box.shape[:, 0] * filled
        parts = [
            Clip(self._clips[sample].video, self._clips[sample].frames[first : first + count])
            for sample, first, count in zip(
                samples.tolist(), firsts.tolist(), counts.tolist(), strict=True
            )
        ]
        planned = dict(enumerate(self._planned(parts, samples)))
        window = Box(box.start[:, 1:], box.shape[:, 1:])
        first_frames = target._replace(strides=target.strides[:, 1:])
        if self._orientations is not None:
            window, first_frames = stored_window(
                self._orientations[samples], self.shapes[samples, 1:], window, first_frames
            )
        jobs = interleave.convert_window.jobs(
            len(tasks),
            picture_height=self._stored_sizes[samples, 0],
            picture_width=self._stored_sizes[samples, 1],
            top=window.start[:, 0],
            left=window.start[:, 1],
            height=window.shape[:, 0],
            width=window.shape[:, 1],
            row_stride=first_frames.strides[:, 0],
            column_stride=first_frames.strides[:, 1],
        )

        first_job, job_size = address_of(jobs), jobs.itemsize
        places = list(
            map(_places, parts, first_frames.start.tolist(), target.strides[:, 0].tolist())
        )

        def run_task(task: int, *spans: int) -> None:
            # A task runs again if a later stage has to be mended.
            pictures = planned.pop(task, None) or Decoders(1).plan([parts[task]])[0]
            try:
                with as_video_errors():
                    job = first_job + task * job_size
                    self._store(parts[task].video, pictures, places[task], job, spans)
            except VideoError as cause:
                error = self._blame(int(samples[task]), cause)
                error.operator = self._label
                error.is_lasting = self._are_fixed and cause.__cause__ is None
                raise error from cause.__cause__
            for start in places[task].get(PADDING, ()):
                self._pad(jobs[task], start, *spans[:2])

        work_size = interleave.work_size(int(window.shape[:, 1].max()))
        add_python_stage(tasks, run_task, target.memory, work_size)
