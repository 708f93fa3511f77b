"""Keeps the indexes of video files in the data cache, and the latest ones in memory too.

An entry is named after its file's path, size and times, so a changed file is indexed anew.
"""

import contextlib
import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._codecs.video.container import VideoError
from feedline._codecs.video.display import Tags
from feedline._codecs.video.index import KEY, Video, index_video, indexer
from feedline._runtime.threads import ThreadPool
from feedline._storage import cache

_FACTS = "size", "codec", "needs_probe", "reorder_depth", "height", "width"

_MOST_FRAMES_KEPT = 1 << 21  # about 50 MB
_FRAMES_OF_OVERHEAD = 100  # what a video's own objects weigh


def _layout(frames: int, packets: int, keys: int) -> np.dtype:
    return np.dtype(
        [("seconds", np.float64, (frames,)), ("keys", KEY, (keys,))]
        + [(name, np.int32, (packets,)) for name in ("packet_sizes", "frame_of_packet")]
        + [(name, np.int32, (frames,)) for name in ("packet_of_frame", "horizons")]
    )


def _packed(video: Video) -> tuple[np.ndarray, str]:
    counts = len(video), len(video.packet_sizes), len(video.keys)
    tables = np.empty((), _layout(*counts))
    for name in tables.dtype.names or ():
        tables[name] = getattr(video, name)
    facts = [getattr(video, name) for name in _FACTS]
    return np.frombuffer(tables.tobytes(), np.uint8), json.dumps([counts, video.tags, facts])


def _unpacked(path: str, data: np.ndarray, note: str) -> Video:
    counts, tags, facts = json.loads(note)
    tables = data.view(_layout(*counts)).reshape(())
    fields: dict[str, Any] = {name: tables[name].copy() for name in tables.dtype.names or ()}
    fields |= zip(_FACTS, facts, strict=True)
    return Video(path, tags=Tags(*tags), left_open=[], **fields)


def index_file(path: str) -> Video:
    """Return a file's index. Faults are not cached, since storage may recover."""
    kind = f"video index by {indexer()}"
    # The cache's checksums guard the values, but not against an entry that was made for another.
    with contextlib.suppress(OSError, ValueError, TypeError):
        entry = cache.cached_scan(path, kind, lambda: _packed(index_video(path)), waits=False)
        video = _unpacked(path, *entry)
        if video.size == os.stat(path).st_size:
            return video
    return index_video(path)


def _index_or_fault(path: str) -> Video | VideoError:
    try:
        return index_file(path)
    except VideoError as fault:
        return fault


class RecentIndexes:
    """Indexes videos as they are asked for, with memory that does not grow with the dataset."""

    def __init__(self) -> None:
        self._videos: dict[str, Video] = {}  # in the order of their last use
        self._frames = 0

    def of(self, paths: Sequence[str], threads: ThreadPool) -> list[Video | VideoError]:
        videos = self._videos
        found: dict[str, Video | VideoError] = {p: videos[p] for p in paths if p in videos}
        if new := [path for path in dict.fromkeys(paths) if path not in found]:
            found.update(zip(new, threads.map(_index_or_fault, new), strict=True))
        for path, video in found.items():
            if isinstance(video, Video):
                if videos.pop(path, None) is None:
                    self._frames += len(video) + _FRAMES_OF_OVERHEAD
                videos[path] = video
        while self._frames > _MOST_FRAMES_KEPT:
            self._frames -= len(videos.pop(next(iter(videos)))) + _FRAMES_OF_OVERHEAD
        return [found[path] for path in paths]
