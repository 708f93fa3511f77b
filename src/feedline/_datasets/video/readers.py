"""Readers of clips from video files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from feedline._codecs.video.display import Display
from feedline._core.data.batch import Batch
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._datasets.video.cutting import ROUNDINGS, Cutting, Limits
from feedline._datasets.video.dataset import VideoClips, clips_of
from feedline._datasets.video.options import ClipOptions
from feedline._imaging.epilogue.operations import Operation
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.image.resizing.resize import Resampling, resize
from feedline._operators.image.resizing.sizes import OutputSize
from feedline._operators.video.padding import PadMode, check_fill


def _count_starts(latest: int, interval: int) -> int:
    """Count the multiples of `interval` from 0 to `latest`."""
    return max(latest // interval + 1, 0)


def _check_experimental(arguments: Arguments) -> None:
    check_fill(arguments)
    if arguments["uniform_sample"] and arguments["clips"] != "all":
        raise PipelineError("give at most one of `uniform_sample` and `clips`.")


@operator(
    "experimental.readers.video",
    Role.SOURCE,
    outputs=ClipOptions.count_outputs,
    check=_check_experimental,
    makes_recipe=True,
)
def experimental_video(
    *,
    options: ClipOptions,
    uniform_sample: bool = False,
    pad_mode: PadMode = "none",
    fill_value: tuple[int, ...] = (0,),
    file_list_format: Literal["timestamps", "frames"] = "timestamps",
    file_list_rounding: Literal[
        "start_down_end_up", "start_up_end_down", "all_up", "all_down"
    ] = "start_down_end_up",
    file_list_include_end: bool = True,
    display: Display,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read clips from video files, as uint8 with the layout FHWC.

    Labels, frame numbers and float64 timestamps follow, if there are any. A clip is whole if
    `sequence_length * stride` frames are left from its start.

    Parameters
    ----------
    uniform_sample
        Whether each video gives one clip, whose frames are spread evenly from its first to its
        last. Then `step`, `stride` and `pad_mode` do not apply.
    pad_mode, fill_value
        Unless the mode is "none", one more clip follows a video's whole ones. It is padded as in
        `decoders.video`. With `clips`, they say how a short video is padded.
    file_list_format
        Whether a listed start and end are seconds from the first frame, or frame numbers.
    file_list_rounding
        Which way they move if they fall between frames.
    file_list_include_end
        Whether a listed end beyond the video stands for the video's end, instead of being an error.
    """

    def count_clips(frames: int) -> int:
        whole = _count_starts(frames - options.sequence_length * options.stride, options.interval)
        has_rest = pad_mode != "none" and whole * options.interval < frames
        return 1 if uniform_sample else whole + has_rest

    are_frames = file_list_format == "frames"
    limits = Limits(are_frames, *ROUNDINGS[file_list_rounding], file_list_include_end)
    cutting = Cutting(limits, count_clips, np.float64, pad_mode, fill_value, uniform_sample)
    return Reader(clips_of(options, cutting, display, sampling, context), sampling, context)


@dataclass(frozen=True)
class ClassicOptions:
    """pad_sequences
        Whether to keep the clips that run past a video's end, filled with black frames. With
        `clips`, whether a short video is padded so.
    file_list_frame_num
        Whether a listed start and end are frame numbers instead of seconds.
    file_list_include_preceding_frame
        Whether times between frames widen the part, instead of narrowing it.
    normalized
        Whether FLOAT values run from 0 to 1 instead of 255.
    channels
        It must be 3.
    """

    pad_sequences: bool = False
    file_list_frame_num: bool = False
    file_list_include_preceding_frame: bool = False
    normalized: bool = False
    channels: int = 3
    additional_decode_surfaces: Hint[int] = 2
    skip_vfr_check: Hint[bool] = False

    @staticmethod
    def check(arguments: Arguments) -> None:
        if arguments["channels"] != 3:
            raise PipelineError(f"`channels` must be 3; got {arguments['channels']}.")
        if arguments["dtype"] not in (DALIDataType.UINT8, DALIDataType.FLOAT):
            raise PipelineError("`dtype` must be UINT8 or FLOAT.")
        if arguments["normalized"] and arguments["dtype"] is not DALIDataType.FLOAT:
            raise PipelineError("`normalized` needs `dtype=types.FLOAT`.")

    def source(
        self, options: ClipOptions, display: Display, sampling: Sampling, context: Context
    ) -> VideoClips:
        reach = 1 if self.pad_sequences else options.reach
        widens = self.file_list_include_preceding_frame and not self.file_list_frame_num
        rounding = ROUNDINGS["start_down_end_up" if widens else "start_up_end_down"]
        cutting = Cutting(
            Limits(self.file_list_frame_num, *rounding),
            lambda frames: _count_starts(frames - reach, options.interval),
            np.float32,
            "constant" if self.pad_sequences else "none",
        )
        return clips_of(options, cutting, display, sampling, context)

    def converted(self, clip: Recipe, dtype: DALIDataType) -> Recipe:
        if self.normalized:
            return clip.then(Operation(scale=1 / 255))
        return clip if clip.dtype == dtype.numpy else clip.then(Operation(dtype.numpy))


class _FinishingReader(Reader):
    """Passes the clips through a function, along with any per-sample arguments of the batch."""

    def __init__(
        self, source: VideoClips, finish: Callable[..., Recipe], options: Sampling, context: Context
    ) -> None:
        super().__init__(source, options, context)
        self._finish = finish

    def __call__(
        self, context: Context, *arguments: Mapping[str, Any]
    ) -> tuple[Batch | Recipe, ...]:
        clip, *others = super().__call__(context)
        return self._finish(clip, *arguments), *others


@operator("readers.video", Role.SOURCE, outputs=ClipOptions.count_outputs, makes_recipe=True)
def video(
    *,
    options: ClipOptions,
    dtype: DALIDataType = DALIDataType.UINT8,
    classic: ClassicOptions,
    display: Display,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read clips from video files, with the layout FHWC.

    Labels, frame numbers and float32 timestamps follow, if there are any.

    Parameters
    ----------
    dtype
        UINT8 or FLOAT.
    """
    source = classic.source(options, display, sampling, context)
    return _FinishingReader(source, lambda clip: classic.converted(clip, dtype), sampling, context)


@dataclass(frozen=True)
class _ClipResampling(Resampling):
    __doc__ = Resampling.__doc__

    dtype: DALIDataType = DALIDataType.UINT8


@operator("readers.video_resize", Role.SOURCE, outputs=ClipOptions.count_outputs, makes_recipe=True)
def video_resize(
    *,
    options: ClipOptions,
    classic: ClassicOptions,
    size: OutputSize,
    resampling: _ClipResampling,
    display: Display,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read clips as `readers.video` does, and resize their frames as `resize` does."""

    def finish(clip: Recipe, arguments: Mapping[str, Any]) -> Recipe:
        resized = resize(clip, size=arguments["size"], resampling=arguments["resampling"])
        assert isinstance(resized, Recipe)
        return classic.converted(resized, resampling.dtype)

    return _FinishingReader(
        classic.source(options, display, sampling, context), finish, sampling, context
    )
