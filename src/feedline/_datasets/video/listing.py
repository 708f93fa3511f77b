"""Finds videos in a folder or a list, with their labels and the part of each that is wanted."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from feedline._core.errors import PipelineError
from feedline._datasets.files import listings

_EXTENSIONS = (
    "3g2 3gp asf avi dv f4v flv gif h264 h265 hevc ivf m2ts m2v m4v mjpeg mkv mov mp4 mpeg mpg mts "
    "mxf nut obu ogv qt rm rmvb ts vob webm wmv y4m 264 265"
)
EXTENSIONS = tuple(_EXTENSIONS.split())
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_LINE = re.compile(rf"(.*?\S)\s+([-+]?\d+)(?:\s+({_NUMBER}))?(?:\s+({_NUMBER}))?")


class Entry(NamedTuple):
    path: str
    label: int
    start: float = 0  # in seconds or frames; a negative value counts from the end
    end: float | None = None


def list_videos(root: str) -> tuple[list[Entry], list[str] | None]:
    is_video = listings.name_filter([f"*.{ending}" for ending in EXTENSIONS], False)
    is_class = listings.name_filter(None, False)
    listing = listings.list_folder(os.path.abspath(root), is_video, is_class)
    return list(map(Entry, listing.paths, listing.labels)), listing.class_names


def _locate(name: str, folder: str) -> str:
    """DALI looks in the working directory. A list that travels with its videos works too."""
    beside = os.path.join(folder, name)
    return os.path.abspath(beside if not os.path.exists(name) and os.path.exists(beside) else name)


def read_video_list(path: str, root: str = "") -> list[Entry]:
    """Read lines of a name, a label, and perhaps a start and an end. The name may have spaces."""
    entries = []
    text = Path(path).read_text("utf-8-sig", "surrogateescape")
    for number, line in enumerate(text.split("\n"), 1):
        if match := _LINE.fullmatch(line.strip()):
            name, label, *limits = filter(None, match.groups())
            located = os.path.join(root, name) if root else _locate(name, os.path.dirname(path))
            entries.append(Entry(located, int(label), *map(float, limits)))
        elif line.strip():
            raise PipelineError(
                f"line {number} of {path} is not a file name, an integer label, and perhaps a "
                f"start and an end: {line!r:.200}."
            )
    return entries
