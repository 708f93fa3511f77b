"""Finds a dataset's videos for `feedline check`, and decodes every frame of each."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from feedline._codecs.ffmpeg import EBML
from feedline._codecs.video.cached import index_file
from feedline._codecs.video.container import Encoded, VideoError, as_video_errors
from feedline._codecs.video.decoder import Decoder
from feedline._codecs.video.index import index_video
from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._datasets.contents import Choices, Part, number_labels
from feedline._datasets.files.listings import media_extensions
from feedline._datasets.reader import RecordSource
from feedline._datasets.video.listing import EXTENSIONS, Entry, list_videos, read_video_list
from feedline._operators.context import Context

_HEAD_SIZE = 1 << 13
_HEAD = re.compile(
    rb"....ftyp(iso.|mp4.|qt  |M4V.|3g..|avc1|dash|MSNV|XAVC|f4v )|RIFF....AVI |FLV\x01|DKIF", re.S
)
_MATROSKA_PICTURES = re.compile(rb"\x86.V_[A-Z]", re.S)  # a track's codec
_SIDEWAYS = 5  # the first of EXIF's orientations that swap height and width


class Facts(NamedTuple):
    height: int
    width: int
    frames: int
    seconds: float
    codec: str
    size: int


def _extension(name: str) -> str:
    return name.rpartition(".")[2].lower()


def is_video(data: np.ndarray, name: str) -> bool:
    """GIF counts as an image, and WebM as sound unless it has pictures."""
    head, extension = data[:_HEAD_SIZE].tobytes(), _extension(name)
    if head.startswith(EBML) and _MATROSKA_PICTURES.search(head):
        return True
    is_likely = extension in EXTENSIONS or bool(_HEAD.match(head))
    return is_likely and extension not in media_extensions()


def _is_video_file(path: str) -> bool:
    head = np.zeros(0, np.uint8)
    if _extension(path) == "webm" and os.path.isfile(path):
        with contextlib.suppress(OSError):
            head = np.fromfile(path, np.uint8, _HEAD_SIZE)
    return is_video(head, path)


def examine(encoded: Encoded, decodes: bool = True) -> Facts | str:
    """Return what a video is like, or what is wrong with it. A file's index stays in the cache."""
    try:
        video = index_file(encoded) if isinstance(encoded, str) else index_video(encoded)
        with as_video_errors():
            for _ in Decoder(video).pictures(range(len(video))) if decodes else ():
                pass
    except VideoError as fault:
        return str(fault)
    size = (video.height, video.width)[:: -1 if video.tags.orientation >= _SIDEWAYS else 1]
    seconds = video.seconds[-1] + np.diff(video.seconds[-2:]).sum()
    return Facts(size[0], size[1], len(video), seconds, video.codec, video.size)


class VideoFiles(RecordSource):
    """Gives only labels. A video may be too large to read whole, so it is decoded from its path."""

    def __init__(self, entries: list[Entry], class_names: list[str] | None = None) -> None:
        self._entries, self._class_names = entries, class_names

    def __len__(self) -> int:
        return len(self._entries)

    def describe(self, number: int) -> str:
        return self._entries[number].path

    def class_names(self) -> list[str] | None:
        return self._class_names

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch]:
        return [Batch.from_dense(np.array([self._entries[n].label for n in numbers], np.int64))]


def open_folder(folder: Path) -> tuple[Part | None, list[str] | None]:
    """Return a folder's videos, if it has any, and then the filters for its other files."""
    entries, names = list_videos(str(folder))
    taken: set[str] = set()
    for entry in entries:
        if (extension := _extension(entry.path)) not in taken and _is_video_file(entry.path):
            taken.add(extension)
    if not taken:
        return None, None
    videos = VideoFiles([entry for entry in entries if _extension(entry.path) in taken], names)
    filters = [f"*.{extension}" for extension in media_extensions() if extension not in taken]
    return Part(videos, number_labels if names else None), filters


def open_list(path: Path, choices: Choices) -> Part | None:
    """Return nothing unless the video readers would take the list, and it names only videos."""
    if choices.num_labels != 1 or choices.float_labels:
        return None
    try:
        entries = read_video_list(str(path), str(choices.root or ""))
    except PipelineError:
        return None
    paths = [entry.path for entry in entries]
    are_videos = set(map(_extension, paths)) <= set(EXTENSIONS) and any(map(_is_video_file, paths))
    return Part(VideoFiles(entries), number_labels) if are_videos else None
