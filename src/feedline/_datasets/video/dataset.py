"""Videos as a source of clips: all that they can be cut into, or one of each."""

import abc
import logging
from collections.abc import Sequence

import numpy as np

from feedline._codecs.ffmpeg import ffmpeg
from feedline._codecs.video.cached import RecentIndexes, index_file
from feedline._codecs.video.clips import PADDING, Clip, Clips
from feedline._codecs.video.container import VideoError
from feedline._codecs.video.display import Display
from feedline._codecs.video.index import Video
from feedline._codecs.video.passes import Decoders
from feedline._core.data.batch import Batch, starts_of
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._datasets.files.labels import numbered
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import RecordSource
from feedline._datasets.video.cutting import Cutting, spaced, spread
from feedline._datasets.video.options import ClipOptions
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.random import drawing


class VideoClips(RecordSource):
    may_read_ahead = True
    _are_fixed = True  # whether a number stands for the same frames in every epoch

    def __init__(
        self,
        options: ClipOptions,
        cutting: Cutting,
        display: Display,
        sampling: Sampling,
        context: Context,
    ) -> None:
        ffmpeg()  # so that a missing extra fails the build
        self._options, self._cutting, self._display = options, cutting, display
        self._entries, self._class_names = options.entries()
        if not self._entries:
            raise PipelineError(f"there are no videos in {options.file_root or options.file_list}.")
        self._labels = numbered([entry.label for entry in self._entries])[0][:, None]
        is_shuffled = sampling.random_shuffle or sampling.shuffle_after_epoch
        self._decoders = Decoders(context.threads.size, options.clips == "all" and not is_shuffled)

    @abc.abstractmethod
    def _entry_of(self, numbers: np.ndarray | int) -> np.ndarray: ...

    @abc.abstractmethod
    def _clips(self, numbers: np.ndarray, entries: np.ndarray, context: Context) -> list[Clip]: ...

    def classes(self) -> np.ndarray | None:
        has_labels = self._options.has_labels and self._labels.dtype.kind == "i"
        return self._labels[self._entry_of(np.arange(len(self))), 0] if has_labels else None

    def class_names(self) -> list[str] | None:
        return self._class_names

    def describe(self, number: int) -> str:
        return self._entries[self._entry_of(number)].path

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch | Recipe]:
        options, entries = self._options, self._entry_of(numbers)
        clips = self._clips(numbers, entries, context)
        pixels = Clips(
            clips,
            self._decoders,
            context.label,
            lambda sample, cause: self.unreadable(numbers[sample], cause),
            self._display,
            self._cutting.fill,
            options.image_type is DALIImageType.YCbCr,
            are_fixed=self._are_fixed,
            must_fit=not context.is_only_described,
            batches=context.batches,
        )
        frames = np.array([clip.frames for clip in clips], np.int32)
        others = [self._labels[entries]] if options.has_labels else []
        if options.has_frame_numbers:
            others.append(frames if options.enable_frame_num == "sequence" else frames[:, :1])
        if options.enable_timestamps:
            seconds = [clip.video.seconds[clip.frames] for clip in clips]
            others.append(np.where(frames == PADDING, -1, seconds).astype(self._cutting.time_type))
        return [Recipe.of(pixels), *map(Batch.from_dense, others)]


def _index(path: str, skips_errors: bool) -> Video | str:
    """Return the video or, if the pipeline will skip it, what is wrong with it."""
    try:
        return index_file(path)
    except VideoError as cause:
        if skips_errors:
            return str(cause)
        raise PipelineError(f"cannot read {path}: {cause}.") from cause.__cause__


class AllClips(VideoClips):
    """To count them, every video is indexed at the start."""

    def __init__(
        self,
        options: ClipOptions,
        cutting: Cutting,
        display: Display,
        sampling: Sampling,
        context: Context,
    ) -> None:
        super().__init__(options, cutting, display, sampling, context)
        entries = self._entries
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

    def _clip(self, number: int, entry: int) -> Clip:
        options, part, length = self._options, self._parts[entry], self._options.sequence_length
        if isinstance(video := self._videos[self._entries[entry].path], str):
            raise self.unreadable(number, video)
        if self._cutting.spreads:
            return Clip(video, spread(part, length))
        start = (number - self._starts[entry]) * options.interval
        return Clip(video, spaced(part, start, length, options.stride, self._cutting.pad_mode))

    def _clips(self, numbers: np.ndarray, entries: np.ndarray, context: Context) -> list[Clip]:
        return list(map(self._clip, numbers.tolist(), entries.tolist()))


class OneClipOfEach(VideoClips):
    """The listing gives their count, so a video is indexed only when it is read."""

    def __init__(
        self,
        options: ClipOptions,
        cutting: Cutting,
        display: Display,
        sampling: Sampling,
        context: Context,
    ) -> None:
        super().__init__(options, cutting, display, sampling, context)
        self._indexes, self._seed = RecentIndexes(), sampling.seed
        self._are_fixed = options.clips != "random"

    def __len__(self) -> int:
        return len(self._entries)

    def _entry_of(self, numbers: np.ndarray | int) -> np.ndarray:
        return np.asarray(numbers)

    def _frames(self, part: range, fraction: float) -> np.ndarray:
        options, mode, length = self._options, self._cutting.pad_mode, self._options.sequence_length
        if options.clips == "random":
            step = max(options.step, 1)
            start = step * int(fraction * (max(len(part) - options.reach, 0) // step + 1))
            return spaced(part, start, length, options.stride, "edge" if mode == "none" else mode)
        if mode == "none" or len(part) >= options.reach:
            return spread(part[:: options.stride], length)
        return spaced(part, 0, length, options.stride, mode)

    def _clip(self, number: int, video: Video | VideoError, fraction: float) -> Clip:
        if isinstance(video, VideoError):
            raise self.unreadable(number, video) from video.__cause__
        entry = self._entries[number]
        if not (part := self._cutting.limits.some_frames(entry, video)):
            ends = f"{entry.start:g} to {format(entry.end, 'g') if entry.end else 'its end'}"
            raise self.unreadable(number, f"none of its {len(video)} frames lies from {ends}")
        return Clip(video, self._frames(part, fraction))

    def _clips(self, numbers: np.ndarray, entries: np.ndarray, context: Context) -> list[Clip]:
        paths = [self._entries[entry].path for entry in entries.tolist()]
        videos = self._indexes.of(paths, context.threads)
        fractions = drawing.fractions(context.keys(self._seed)[: len(numbers)])
        return list(map(self._clip, numbers.tolist(), videos, fractions.tolist()))


def clips_of(
    options: ClipOptions, cutting: Cutting, display: Display, sampling: Sampling, context: Context
) -> VideoClips:
    if options.clips == "all":
        return AllClips(options, cutting, display, sampling, context)
    return OneClipOfEach(options, cutting, display, sampling, context)
