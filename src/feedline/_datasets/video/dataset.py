"""Cuts video files into clips, which a reader then deals out."""

import logging
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from feedline._codecs.video.clips import PADDING, Clip, Clips
from feedline._codecs.video.container import VideoError
from feedline._codecs.video.display import Display
from feedline._codecs.video.index import Video, index_video
from feedline._codecs.video.passes import Decoders
from feedline._core.data.batch import Batch, starts_of
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Exact
from feedline._core.graph.schema import Arguments, require_one_of
from feedline._datasets.reader import RecordSource
from feedline._datasets.video.listing import Entry, list_videos, read_video_list
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.video.padding import PadMode, check_spacing, padded

_SAME_MOMENT = 0.00051  # seconds; Matroska rounds times to milliseconds


@dataclass(frozen=True)
class ClipOptions:
    """sequence_length
        The number of frames in a clip.
    filenames, labels
        The videos, and an int32 label for each. Without `labels` there is no label output, and an
        empty list numbers the videos.
    file_root
        In their place, a folder whose sorted subfolders are the classes.
    file_list
        Or a text file of lines `name label [start [end]]`. The end is not included, and negative
        values count from the video's end.
    step
        The number of frames from one clip's start to the next one's. Unless it is positive, it is
        `sequence_length * stride`.
    stride
        The distance between the frames of a clip.
    image_type
        RGB, or YCbCr for the stored values at full resolution.
    enable_frame_num
        "scalar" or True adds an int32 output with the number of the clip's first frame, and
        "sequence" one with every frame's. Constant padding has -1.
    enable_timestamps
        Whether to add an output with each frame's time, in seconds from the video's first frame.
        Constant padding has -1.
    """

    sequence_length: int
    filenames: tuple[str, ...] = ()
    labels: Exact[tuple[int, ...]] | None = None
    file_root: str = ""
    file_list: str = ""
    step: int = -1
    stride: int = 1
    image_type: DALIImageType = DALIImageType.RGB
    enable_frame_num: Literal["none", "scalar", "sequence", False, True] = "none"
    enable_timestamps: bool = False

    @staticmethod
    def check(arguments: Arguments) -> None:
        sources = {
            name: arguments[name] or None for name in ("filenames", "file_root", "file_list")
        }
        require_one_of(sources, *sources)
        if arguments["labels"] and len(arguments["labels"]) != len(arguments["filenames"]):
            raise PipelineError("`labels` takes one label for each of `filenames`.")
        for name in "sequence_length", "stride":
            if arguments[name] < 1:
                raise PipelineError(f"`{name}` must be positive; got {arguments[name]}.")
        check_spacing(arguments["sequence_length"], arguments["stride"])
        if arguments["image_type"] not in (DALIImageType.RGB, DALIImageType.YCbCr):
            raise PipelineError("`image_type` must be RGB or YCbCr.")

    @staticmethod
    def count_outputs(arguments: Arguments) -> int:
        options = ClipOptions(*[arguments[name] for name in ClipOptions.__match_args__])
        return 1 + options.has_labels + options.has_frame_numbers + options.enable_timestamps

    @property
    def has_labels(self) -> bool:
        return self.labels is not None or not self.filenames

    @property
    def has_frame_numbers(self) -> bool:
        return self.enable_frame_num not in ("none", False)

    @property
    def interval(self) -> int:
        return self.step if self.step > 0 else self.sequence_length * self.stride

    def entries(self) -> list[Entry]:
        if self.file_root:
            return list_videos(self.file_root)
        if self.file_list:
            return read_video_list(self.file_list)
        labels = self.labels or range(len(self.filenames))
        return list(map(Entry, map(os.path.abspath, self.filenames), labels))


class Limits(NamedTuple):
    """How the start and the end in a file list become frame numbers."""

    are_frames: bool
    round_start: Callable[[float], int]
    round_end: Callable[[float], int]
    may_overrun: bool = True

    def _place(self, video: Video, value: float) -> float:
        """Return a limit as a frame number, with a fraction if it lies between frames."""
        if self.are_frames:
            return value + len(video) * (value < 0)
        last_duration = np.diff(video.seconds[-2:]).sum() or 2 * _SAME_MOMENT
        edges = np.append(video.seconds, video.seconds[-1] + last_duration)
        value += edges[-1] * (value < 0)
        nearest = int(np.abs(edges - value).argmin())
        if abs(edges[nearest] - value) < _SAME_MOMENT:
            return nearest
        return float(np.interp(value, edges, np.arange(len(edges)), right=len(edges)))

    def frames(self, entry: Entry, video: Video) -> range:
        start = self.round_start(self._place(video, entry.start)) if entry.start else 0
        end = self.round_end(self._place(video, entry.end)) if entry.end else len(video)
        if end > len(video) and not self.may_overrun:
            raise PipelineError(f"the listed end, {entry.end:g}, is beyond that of {entry.path}.")
        return range(max(start, 0), min(end, len(video)))


ROUNDINGS = {
    "start_down_end_up": (math.floor, math.ceil),
    "start_up_end_down": (math.ceil, math.floor),
    "all_up": (math.ceil, math.ceil),
    "all_down": (math.floor, math.floor),
}


class Cutting(NamedTuple):
    """Where the two kinds of reader differ."""

    limits: Limits
    count_clips: Callable[[int], int]  # in a part of so many frames
    time_type: type
    pad_mode: PadMode = "constant"
    fill: tuple[int, ...] = (0,)
    spreads: bool = False  # whether a clip's frames are spread over the whole part


def _index(path: str, skips_errors: bool) -> Video | str:
    """Return the video or, if the pipeline will skip it, what is wrong with it."""
    try:
        return index_video(path)
    except VideoError as cause:
        if skips_errors:
            return str(cause)
        raise PipelineError(f"cannot read {path}: {cause}.") from cause.__cause__


class VideoClips(RecordSource):
    def __init__(
        self, options: ClipOptions, cutting: Cutting, display: Display, context: Context
    ) -> None:
        self._options, self._cutting, self._display = options, cutting, display
        self._entries = entries = options.entries()
        if not entries:
            raise PipelineError(f"there are no videos in {options.file_root or options.file_list}.")
        try:
            self._labels = np.array([[entry.label] for entry in entries], np.int32)
        except OverflowError as error:
            raise PipelineError(f"labels must fit 32 bits: {error}.") from None
        paths = list(dict.fromkeys(entry.path for entry in entries))
        videos = context.threads.map(lambda path: _index(path, context.skips_errors), paths)
        self._videos = dict(zip(paths, videos, strict=True))
        self._parts, counts = [range(0)] * len(entries), np.ones(len(entries), np.int64)
        for number, entry in enumerate(entries):  # an unreadable video stands as one bad clip
            if isinstance(video := self._videos[entry.path], Video):
                self._parts[number] = part = cutting.limits.frames(entry, video)
                counts[number] = cutting.count_clips(len(part)) if part else 0
        self._starts, self._count = starts_of(counts), int(counts.sum())
        self._report_unused([entries[number].path for number in np.flatnonzero(counts == 0)])
        self._decoders = Decoders(context.threads.size)

    def _report_unused(self, paths: Sequence[str]) -> None:
        if not paths:
            return
        fault = f"{len(paths)} videos or listed parts, such as {paths[0]}, are too short for a clip"
        if not self._count:
            raise PipelineError(f"there are no clips: all {fault}.")
        logging.getLogger("feedline").warning("feedline: %s and are not read.", fault)

    def __len__(self) -> int:
        return self._count

    def _entry_of(self, numbers: np.ndarray | int) -> np.ndarray:
        return np.asarray(self._starts.searchsorted(numbers, "right") - 1)

    def classes(self) -> np.ndarray | None:
        has_labels = self._options.has_labels
        return self._labels[self._entry_of(np.arange(len(self))), 0] if has_labels else None

    def describe(self, number: int) -> str:
        return self._entries[self._entry_of(number)].path

    def _clip(self, number: int, entry: int) -> Clip:
        options, part = self._options, self._parts[entry]
        if isinstance(video := self._videos[self._entries[entry].path], str):
            raise self.unreadable(number, video)
        places = np.arange(options.sequence_length)
        if self._cutting.spreads:
            gaps = max(len(places) - 1, 1)
            frames = part.start + (2 * places * (len(part) - 1) + gaps) // (2 * gaps)
        else:
            places = places * options.stride + (number - self._starts[entry]) * options.interval
            frames = padded(places, len(part), self._cutting.pad_mode)
            frames[frames != PADDING] += part.start
        return Clip(video, frames)

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch | Recipe]:
        options, entries = self._options, self._entry_of(numbers)
        clips = list(map(self._clip, numbers.tolist(), entries.tolist()))
        pixels = Clips(
            clips,
            self._decoders,
            context.label,
            lambda sample, cause: self.unreadable(numbers[sample], cause),
            self._display,
            self._cutting.fill,
            options.image_type is DALIImageType.YCbCr,
        )
        frames = np.array([clip.frames for clip in clips], np.int32)
        others = [self._labels[entries]] if options.has_labels else []
        if options.has_frame_numbers:
            others.append(frames if options.enable_frame_num == "sequence" else frames[:, :1])
        if options.enable_timestamps:
            seconds = [clip.video.seconds[clip.frames] for clip in clips]
            others.append(np.where(frames == PADDING, -1, seconds).astype(self._cutting.time_type))
        return [Recipe.of(pixels), *map(Batch.from_dense, others)]
