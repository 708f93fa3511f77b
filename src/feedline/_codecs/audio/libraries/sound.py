"""What the libraries give: sound in pieces, from which an excerpt is taken and put together."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from feedline._codecs.claims import excess
from feedline._core.data.batch import Allocator


class SoundError(Exception):
    """Why a sound file cannot be decoded. Whoever catches it knows the file's name."""


class Sound(NamedTuple):
    values: np.ndarray  # a row for each frame
    rate: int


def room_for(frames: int, channels: int, dtype: np.dtype, allocate: Allocator) -> np.ndarray:
    return allocate(frames * channels * dtype.itemsize).view(dtype).reshape(frames, channels)


class Excerpt(NamedTuple):
    """Part of a file, in seconds."""

    offset: float = 0.0
    duration: float = -1.0  # a negative one reaches to the end

    def frames(self, rate: int) -> tuple[int, int]:
        """Return the first frame, and the most that are wanted."""
        return int(self.offset * rate), 2**62 if self.duration < 0 else int(self.duration * rate)

    def beyond_the_end(self) -> SoundError:
        return SoundError(f"it ends before the offset of {self.offset} s")

    def of(self, pieces: Iterable[Sound]) -> Iterator[Sound]:
        """Cut the excerpt from all of a file's pieces, taking no more of them than it needs."""
        rate = first = count = 0
        for piece in pieces:
            if not rate:
                first, count = self.frames(piece.rate)
            elif piece.rate != rate:
                first, count = first * piece.rate // rate, count * piece.rate // rate
            rate, values = piece.rate, piece.values[first:][:count]
            first, count = max(first - len(piece.values), 0), count - len(values)
            if not first:
                yield Sound(values, rate)
                if not count:
                    return
        if first:
            raise self.beyond_the_end()


WHOLE = Excerpt()


def gathered(pieces: Iterable[Sound], file_size: int, allocate: Allocator) -> list[Sound]:
    """Join neighbours of one rate and layout. Most files have only one."""
    sounds, size = [], 0
    for (rate, channels, dtype), run in itertools.groupby(
        pieces, lambda piece: (piece.rate, piece.values.shape[1], piece.values.dtype)
    ):
        arrays = []
        for piece in run:
            if fault := excess(size := size + piece.values.nbytes, file_size):
                raise SoundError(fault)
            arrays.append(piece.values)
        values = arrays[0]
        if len(arrays) > 1 or not values.flags.c_contiguous:
            values = room_for(sum(map(len, arrays)), channels, dtype, allocate)
            if arrays[0].flags.c_contiguous:
                np.concatenate(arrays, out=values)
            else:  # NumPy would take planes a frame at a time
                for channel in range(channels):
                    np.concatenate([each[:, channel] for each in arrays], out=values[:, channel])
        sounds.append(Sound(values, rate))
    if not sounds:
        raise SoundError("it has no sound")
    return sounds
