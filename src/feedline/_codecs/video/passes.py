"""Shares decoding between the clips of a batch, and keeps a few decoders open between batches.

All the frames that a batch wants after one key frame are made in one pass, by whichever thread
needs the next of them. A frame is held only until the clips that want it have taken it.
"""

import collections
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from feedline._codecs.video.container import as_video_errors
from feedline._codecs.video.decoder import Decoder
from feedline._codecs.video.index import Video

_LEAST_KEPT_OPEN = 8


class _IdleDecoders:
    def __init__(self, limit: int, may_go_on: bool) -> None:
        self.may_go_on = may_go_on
        self._idle: collections.deque[Decoder] = collections.deque(maxlen=limit)
        self._lock = threading.Lock()

    def take(self, video: Video, frame: int) -> Decoder:
        """Return the decoder that has the least to do before a frame."""
        with self._lock:
            if ours := [decoder for decoder in self._idle if decoder.video is video]:
                best = max(ours, key=lambda one: one.is_on_the_way_to(frame) * one.next_frame)
                self._idle.remove(best)
                return best
        return Decoder(video)

    def put(self, decoder: Decoder) -> None:
        with self._lock:
            self._idle.append(decoder)  # the oldest drops out, which closes its file


class _Pass:
    def __init__(self, video: Video, idle: _IdleDecoders) -> None:
        self.takers: collections.Counter[int] = collections.Counter()  # for each frame
        self.follows: _Pass | None = None  # an earlier batch's pass, whose decoder can carry on
        self._video, self._idle = video, idle
        self._held: dict[int, Any] = {}
        self._pictures: Iterator[tuple[int, Any]] | None = None
        self._error: BaseException | None = None
        self._clips_inside: list[None] = []
        self._lock = threading.Lock()

    def _advance(self) -> bool:
        """Hold the next frame, if there is one. The caller has the lock."""
        if self._pictures is None:
            if self.follows:
                self.follows.finish()
            self.follows = None
            self._pictures = _decode(self._video, sorted(self.takers), self._idle)
        try:
            frame, self._held[frame] = next(self._pictures)
        except StopIteration:
            return False
        except BaseException as error:
            self._error = error
            return False
        return True

    def finish(self) -> None:
        with self._lock:
            while self._advance():
                pass

    def _take(self, frame: int) -> Any:
        while True:
            with self._lock:
                if frame in self._held:
                    self.takers[frame] -= 1
                    return self._held[frame] if self.takers[frame] else self._held.pop(frame)
                if not self._advance():
                    assert self._error is not None
                    raise self._error

    def pictures(self, frames: list[int]) -> Iterator[tuple[int, Any]]:
        self._clips_inside.append(None)
        try:
            for frame in frames:
                yield frame, self._take(frame)
        finally:
            self._clips_inside.pop()
        if not self._clips_inside:  # so that only running threads hold open files
            self.finish()


def _decode(video: Video, frames: list[int], idle: _IdleDecoders) -> Iterator[tuple[int, Any]]:
    with as_video_errors():
        decoder = idle.take(video, frames[0])
        yield from decoder.pictures(frames, idle.may_go_on)
    idle.put(decoder)


def _in_turn(parts: list[tuple[_Pass, list[int]]]) -> Iterator[tuple[int, Any]]:
    for shared, frames in parts:
        yield from shared.pictures(frames)


class Decoders:
    def __init__(self, threads: int, in_order: bool = False) -> None:
        """If clips come `in_order`, a batch is likely to start where the last one stopped."""
        self._idle = _IdleDecoders(max(threads, _LEAST_KEPT_OPEN), in_order)
        self._latest: dict[tuple[Video, int], _Pass] = {}

    def plan(self, clips: Sequence[tuple[Video, np.ndarray]]) -> list[Iterator[tuple[int, Any]]]:
        """Return for each clip an iterator over its distinct frames' numbers and pictures.

        Nothing is decoded until they are used, each on any thread. Negative numbers are skipped.
        """
        passes: dict[tuple[Video, int], _Pass] = {}
        iterators = []
        for video, numbers in clips:
            frames = sorted({number for number in numbers.tolist() if number >= 0})
            parts = collections.defaultdict(list)
            for key, frame in zip(video.key_before(frames).tolist(), frames, strict=True):
                if (video, key) not in passes:
                    passes[video, key] = _Pass(video, self._idle)
                passes[video, key].takers[frame] += 1
                parts[passes[video, key]].append(frame)
            iterators.append(_in_turn(list(parts.items())))
        for place, shared in passes.items():
            earlier = self._latest.get(place)
            if earlier and max(earlier.takers) < min(shared.takers):
                shared.follows = earlier
        self._latest = passes
        return iterators
