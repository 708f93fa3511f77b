"""What stands in for frames that lie outside a video."""

from typing import Literal

import numpy as np

from feedline._codecs.video.clips import PADDING
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments

PadMode = Literal[
    "none", "constant", "edge", "repeat", "symmetric", "reflect_1001", "reflect", "reflect_101"
]

_LONGEST_CLIP, _LONGEST_STRIDE = 2**24, 2**31


def check_spacing(length: int, stride: int = 1) -> None:
    """Padding lets a clip be of any length, but its frames' numbers have to be listed."""
    if length > _LONGEST_CLIP or stride > _LONGEST_STRIDE:
        raise PipelineError(
            f"a clip may have {_LONGEST_CLIP} frames and a stride of {_LONGEST_STRIDE} at most; "
            f"got {length} and {stride}."
        )


def check_fill(arguments: Arguments) -> None:
    fill = arguments["fill_value"]
    if len(fill) not in (1, 3) or min(fill) < 0 or max(fill) > 255:
        raise PipelineError(f"`fill_value` takes 1 or 3 values from 0 to 255; got {list(fill)}.")


def padded(frames: np.ndarray, count: int, mode: PadMode) -> np.ndarray:
    """Map any frame numbers to those of `count` frames, or to PADDING."""
    if mode in ("none", "constant"):
        return np.where((frames >= 0) & (frames < count), frames, PADDING)
    if mode in ("edge", "repeat"):
        return frames.clip(0, count - 1)
    repeats_ends = mode in ("symmetric", "reflect_1001")
    period = max(2 * (count - 1 + repeats_ends), 1)
    places = frames % period
    return np.where(places < count, places, period - places - repeats_ends)
