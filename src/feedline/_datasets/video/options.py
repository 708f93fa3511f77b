"""The arguments that every video reader takes, to say which videos and which of their frames."""

import os
from dataclasses import dataclass
from typing import Literal

from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Label
from feedline._core.graph.schema import Arguments, require_one_of
from feedline._datasets.files.labels import numbered
from feedline._datasets.video.listing import Entry, list_videos, read_video_list
from feedline._operators.video.padding import check_spacing


@dataclass(frozen=True)
class ClipOptions:
    """sequence_length
        The number of frames in a clip.
    filenames, labels
        The videos, and a label for each: an integer, a float or the name of a class, as in
        `readers.file`. Without `labels` there is no label output, and an empty list numbers the
        videos.
    file_root
        In their place, a folder whose sorted subfolders are the classes.
    file_list
        Or a text file of lines `name label [start [end]]`. The end is not included, and negative
        values count from the video's end.
    clips
        "all" cuts each video into clips. The others give one clip of every video or listed part in
        each epoch: "random" from a random start, and "uniform" with its frames spread evenly from
        the first to the last. These two fill a short video's clip by repeating frames, unless
        another padding is asked for.
    step
        The number of frames from one clip's start to the next one's. Unless it is positive, it is
        `sequence_length * stride`. A random clip starts at a multiple of it, by default anywhere.
    stride
        The distance between the frames of a clip. "uniform" chooses among frames so far apart.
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
    labels: tuple[Label, ...] | None = None
    file_root: str = ""
    file_list: str = ""
    clips: Literal["all", "random", "uniform"] = "all"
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
        if arguments["clips"] == "uniform" and arguments["step"] > 0:
            raise PipelineError('`step` does not apply to `clips="uniform"`, which has one start.')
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

    @property
    def reach(self) -> int:
        """The number of frames from a clip's first to its last."""
        return (self.sequence_length - 1) * self.stride + 1

    def entries(self) -> tuple[list[Entry], list[str] | None]:
        """Return the videos, and the names of their classes if they have any."""
        if self.file_root:
            return list_videos(self.file_root)
        if self.file_list:
            return read_video_list(self.file_list), None
        labels, names = numbered(self.labels or range(len(self.filenames)))
        return list(map(Entry, map(os.path.abspath, self.filenames), labels.tolist())), names
