"""Works out which frames make a listed part of a video, and a clip of that part."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from feedline._codecs.video.clips import PADDING
from feedline._codecs.video.index import Video
from feedline._core.errors import PipelineError
from feedline._datasets.video.listing import Entry
from feedline._operators.video.padding import PadMode, padded

_SAME_MOMENT = 0.00051  # seconds; Matroska rounds times to milliseconds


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

    def some_frames(self, entry: Entry, video: Video) -> range:
        """A part that lies between two frames gets the one that shows during it."""
        if entry.end and self._place(video, entry.end) <= self._place(video, entry.start):
            return range(0)
        widened = self._replace(round_start=math.floor, round_end=math.ceil)
        return self.frames(entry, video) or widened.frames(entry, video)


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
    pad_mode: PadMode = "none"
    fill: tuple[int, ...] = (0,)
    spreads: bool = False  # whether `uniform_sample` was given


def spread(part: range, length: int) -> np.ndarray:
    """Return the frames that are nearest to even steps from a part's first to its last."""
    gaps = max(length - 1, 1)
    places = (2 * np.arange(length) * (len(part) - 1) + gaps) // (2 * gaps)
    return part.start + part.step * places


def spaced(part: range, start: int, length: int, stride: int, pad_mode: PadMode) -> np.ndarray:
    """Return frames from a place in a part on, with padding where they run past its end."""
    places = padded(start + stride * np.arange(length), len(part), pad_mode)
    return np.where(places == PADDING, PADDING, part.start + places)
