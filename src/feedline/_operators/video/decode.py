"""Decoders of videos that are in memory."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from feedline._codecs.video.clips import PADDING, Clip, Clips
from feedline._codecs.video.container import VideoError
from feedline._codecs.video.display import Display
from feedline._codecs.video.index import Video, index_video
from feedline._codecs.video.passes import Decoders
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint, PerSample, Ragged
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.flow.external import FED_OPERATORS
from feedline._operators.video.padding import PadMode, check_fill, check_spacing, padded

_DEVICES = "cpu", "mixed"
_WORTH_A_THREAD = 1 << 14  # bytes of a file; indexing a smaller one holds the GIL nearly throughout


def _indexed(files: Batch, sample: int) -> Video:
    if files.dtype != np.uint8 or files.ndim != 1:
        raise PipelineError(
            f"takes a file's bytes, as 1-D uint8; got {files.ndim}-D {files.dtype}."
        )
    try:
        return index_video(files.sample(sample).tobytes())
    except VideoError as cause:
        raise files.undecodable(sample, cause) from cause.__cause__


@dataclass(frozen=True)
class Selection:
    """frames
        The numbers of the frames to decode, in any order and with any repeats.
    start_frame, stride
        Otherwise the first frame, 0 by default, and the distance between frames, 1 by default.
    end_frame, sequence_length
        The frame to stop before, or how many to take. By default they run to the video's end.
    pad_mode
        What stands in for frames outside the video. "constant" shows `fill_value`, and "edge" or
        "repeat" the nearest frame. "symmetric" or "reflect_1001" plays the video back and forth,
        showing each end twice, and "reflect" or "reflect_101" once. "none" gives a shorter clip.
    fill_value
        The level of all channels in constant padding, or of each.
    """

    frames: Ragged[tuple[int, ...]] | None = None
    start_frame: PerSample[int] | None = None
    stride: PerSample[int] | None = None
    end_frame: PerSample[int] | None = None
    sequence_length: PerSample[int] | None = None
    pad_mode: PadMode = "constant"
    fill_value: tuple[int, ...] = (0,)

    @staticmethod
    def check(arguments: Arguments) -> None:
        require_one_of(arguments, "frames", "end_frame", "sequence_length", or_none=True)
        for name in "start_frame", "stride":
            require_one_of(arguments, "frames", name, or_none=True)
        check_fill(arguments)

    def _listed(self, sample: int, count: int) -> np.ndarray:
        assert self.frames is not None
        frames = self.frames.sample(sample)
        if frames.ndim > 1 or frames.dtype.kind not in "iu":
            raise ValueError(f"`frames` takes 1-D integers; got {frames.ndim}-D {frames.dtype}")
        frames = frames.ravel().astype(np.int64)
        if self.pad_mode == "none" and len(outside := frames[(frames < 0) | (frames >= count)]):
            raise ValueError(f"there is no frame {outside[0]}, and `pad_mode` is 'none'")
        return frames

    def _spaced(self, sample: int, count: int) -> np.ndarray:
        start = 0 if self.start_frame is None else int(self.start_frame[sample])
        stride = 1 if self.stride is None else int(self.stride[sample])
        end = count if self.end_frame is None else int(self.end_frame[sample])
        if not 0 <= start < count:
            raise ValueError(f"`start_frame` is {start}")
        if stride < 1:
            raise ValueError(f"`stride` must be positive; got {stride}")
        if end <= start:
            raise ValueError(f"`end_frame`, {end}, must be above `start_frame`, {start}")
        if self.sequence_length is not None:
            if (length := int(self.sequence_length[sample])) < 0:
                raise ValueError(f"`sequence_length` must not be negative; got {length}")
            end = start + length * stride
        length = -((start - (min(end, count) if self.pad_mode == "none" else end)) // stride)
        check_spacing(length, stride)
        return start + stride * np.arange(length)

    def clip(self, files: Batch, sample: int) -> Clip:
        video = _indexed(files, sample)
        try:
            frames = (self._spaced if self.frames is None else self._listed)(sample, len(video))
        except ValueError as error:
            name = files.name_of(sample)
            raise PipelineError(
                f"in {name}, which has {len(video)} frames, {str(error).rstrip('.')}."
            ) from None
        return Clip(video, padded(frames, len(video), self.pad_mode))


@operator("decoders.video", Role.PRODUCER, devices=_DEVICES)
def decode_video(
    input: Batch,
    /,
    *,
    selection: Selection,
    display: Display,
    affine: Hint[bool] = True,
    build_index: Hint[bool] = True,
    context: Context,
) -> Recipe:
    """Decode frames of a video file's bytes to RGB, with the layout FHWC."""
    clip, samples = functools.partial(selection.clip, input), range(len(input))
    are_large = input.volumes.mean() > _WORTH_A_THREAD
    clips = context.threads.map(clip, samples) if are_large else list(map(clip, samples))
    decoders = Decoders(context.threads.size)
    pixels = Clips(
        clips,
        decoders,
        context.label,
        input.undecodable,
        display,
        selection.fill_value,
        must_fit=not context.is_only_described,
    )
    return Recipe.of(pixels, input.origins)


@dataclass(eq=False, kw_only=True)
class _ClipStarts(Batch):
    """The first frame of each clip of a batch."""

    video: Video


def _split_video(files: Batch, arguments: Arguments, batch_size: int) -> list[Batch]:
    if len(files) != 1:
        raise PipelineError(f"takes one video at a time; got {len(files)}.")
    video = _indexed(files, 0)
    starts = np.arange(0, len(video), arguments["sequence_length"])
    batches = map(Batch.from_dense, np.split(starts, range(batch_size, len(starts), batch_size)))
    return [_ClipStarts(b.buffer, b.offsets, b.shapes, b.dtype, video=video) for b in batches]


FED_OPERATORS["experimental.inputs.video"] = _split_video


def _check_length(arguments: Arguments) -> None:
    if (length := arguments["sequence_length"]) < 1:
        raise PipelineError(f"`sequence_length` must be positive; got {length}.")
    check_spacing(length)


@operator(
    "experimental.inputs.video",
    Role.SOURCE,
    devices=_DEVICES,
    check=_check_length,
    makes_recipe=True,
)
def stream_video(
    *,
    sequence_length: int,
    last_sequence_policy: Literal["partial", "pad"] = "partial",
    blocking: bool = False,
    display: Display,
    no_copy: Hint[bool] = False,
    affine: Hint[bool] = True,
    context: Context,
) -> Callable[[Context], tuple[Recipe]]:
    """Decode a video from `Pipeline.feed_input` clip by clip, over as many runs as it lasts.

    Each call feeds a batch of one file's bytes. A video's last batch may be short.

    Parameters
    ----------
    sequence_length
        The number of frames in a clip.
    last_sequence_policy
        Whether a video's last clip may be short ("partial"), or is filled with black ("pad").
    blocking
        Whether a run waits for another thread to feed a video, instead of failing without one.
    """
    decoders = Decoders(context.threads.size, in_order=True)

    def next_clips(context: Context) -> tuple[Recipe]:
        (starts,) = context.fed
        assert isinstance(starts, _ClipStarts)
        video, frames = starts.video, starts.flat()[:, None] + np.arange(sequence_length)
        clips = [
            Clip(video, row if last_sequence_policy == "pad" else row[row != PADDING])
            for row in padded(frames, len(video), "constant")
        ]
        pixels = Clips(clips, decoders, context.label, starts.undecodable, display)
        return (Recipe.of(pixels, starts.origins),)

    return next_clips
