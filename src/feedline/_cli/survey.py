"""Reads and decodes every sample of a dataset, keeping counts and the names of the bad ones."""

import collections
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from feedline._cli import videos
from feedline._codecs.audio.extensions import EXTENSIONS as SOUND_EXTENSIONS
from feedline._codecs.suspects import Suspects
from feedline._core.data.batch import Batch, Origins
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError
from feedline._core.extras import MissingExtra
from feedline._datasets.contents import Part
from feedline._operators.audio.decode import decode_audio
from feedline._operators.context import Context
from feedline._operators.image.decode import Decoding

Result = TypeVar("Result")

_SOUND_HEAD = re.compile(
    rb"fLaC|OggS|ID3|\xff[\xf0-\xf3\xf8-\xfb]|RF64|(RIF.|FORM)....(WAVE|AIF)"
    rb"|....ftypM4[AB] |\.snd|caff|NIST_1A|#!AMR|riff",
    re.S,
)
_SOUND_NAMES = tuple(f".{extension}" for extension in SOUND_EXTENSIONS)


class _Places:
    """Numbers a batch's samples by their places."""

    def __len__(self) -> int:
        return 0

    def describe(self, number: int) -> str:
        return "it"


def _is_sound(data: np.ndarray, name: str) -> bool:
    return bool(_SOUND_HEAD.match(data[:12].tobytes())) or name.lower().endswith(_SOUND_NAMES)


def _sifted(
    attempt: Callable[[np.ndarray], Result], numbers: np.ndarray, faults: dict[int, str]
) -> Iterator[tuple[np.ndarray, Result]]:
    """Yield the results for the numbers that have one, and note the others' faults.

    An error may name only the first bad sample, so the rest are halved: many then cost little.
    """
    if not len(numbers):
        return
    try:
        result = attempt(numbers)
    except MissingExtra:
        raise
    except (PipelineError, MemoryError) as error:
        named = {number: cause for _, number, cause in getattr(error, "samples", ())}
        if not named and len(numbers) == 1:
            named = {int(numbers[0]): str(error).rstrip(".") or "it is too large for the memory"}
        faults.update(named)
    else:
        yield numbers, result
        return
    for half in np.array_split(numbers[~np.isin(numbers, list(named))], 2):
        yield from _sifted(attempt, half, faults)


class Survey:
    def __init__(self, context: Context, decodes: bool) -> None:
        self._context, self._decodes = context, decodes
        self.samples = self.damaged = self.suspect = self.size = 0
        self._suspicions: dict[int, str] = {}  # by number, of the samples being added
        self.labels: collections.Counter[Any] = collections.Counter()
        self.images: list[np.ndarray] = []  # rows of height, width and channels
        self.sounds: list[np.ndarray] = []  # rows of frames, channels and rate
        self.videos: list[videos.Facts] = []
        self._video_files: dict[str, str | None] = {}  # their faults; a list may name one often

    def _decode_images(self, files: Batch, places: np.ndarray) -> np.ndarray:
        decoding = Decoding(output_type=DALIImageType.ANY_DATA)
        return self._context.render(decoding.apply(files.take(places), self._context)).shapes

    def _decode_sounds(self, files: Batch, places: np.ndarray) -> np.ndarray:
        sounds, rates = decode_audio(files.take(places), context=self._context)
        return np.column_stack([sounds.shapes, rates.flat()])

    def _decode_videos(self, files: Batch, places: list[int]) -> dict[int, str]:
        found = self._context.threads.map(
            lambda n: videos.examine(files.sample(n).tobytes()), places
        )
        self.videos += [facts for facts in found if not isinstance(facts, str)]
        return {n: fault for n, fault in zip(places, found, strict=True) if isinstance(fault, str)}

    def _examine_video_files(self, paths: dict[int, str]) -> dict[int, str]:
        known = self._video_files
        new = [path for path in dict.fromkeys(paths.values()) if path not in known]
        examine = functools.partial(videos.examine, decodes=self._decodes)
        for path, found in zip(new, self._context.threads.map(examine, new), strict=True):
            known[path] = found if isinstance(found, str) else None
            if not isinstance(found, str):
                self.videos.append(found)
                self.size += found.size
        return {number: fault for number, path in paths.items() if (fault := known[path])}

    def _decode(self, files: Batch, wanted: np.ndarray, medium: str) -> dict[int, str]:
        """Decode the wanted samples of a batch, and return the faults by their places in it."""
        names = [f".{medium}" if medium else files.source_info(i) for i in range(len(files))]
        is_sound = np.array(list(map(_is_sound, files.samples(), names)))
        is_video = np.array(list(map(videos.is_video, files.samples(), names)))
        files = replace(files, origins=Origins(_Places(), np.arange(len(files))))
        faults = self._decode_videos(files, np.flatnonzero(wanted & is_video).tolist())
        wanted = wanted & ~is_video
        for decode, chosen, facts in (
            (self._decode_images, wanted & ~is_sound, self.images),
            (self._decode_sounds, wanted & is_sound, self.sounds),
        ):
            attempt = functools.partial(decode, files)
            facts += [rows for _, rows in _sifted(attempt, np.flatnonzero(chosen), faults)]
        return faults

    def _examine(self, part: Part, numbers: np.ndarray, outputs: Sequence[Any]) -> dict[int, str]:
        """Count samples that could be read, and return their faults by their numbers."""
        if part.labels_in:
            self.labels.update(part.labels_in(outputs[part.labels_at]))
        if isinstance(part.source, videos.VideoFiles):
            return self._examine_video_files({n: part.source.describe(n) for n in numbers.tolist()})
        present = np.ones((len(numbers), len(part.media)), bool)
        if part.present is not None:
            present = part.present[numbers]
        faults = dict.fromkeys(numbers[~present.any(axis=1)].tolist(), "it has no data")
        for files, wanted, medium in zip(outputs, present.T, part.media, strict=False):
            self.size += int(files.volumes.sum())
            if self._decodes:
                files = replace(files, origins=Origins(part.source, numbers))
                where = f"in its {medium}, " if len(part.media) > 1 else ""
                suspects = self._context.state(Suspects)
                suspects.collected = {}
                for place, cause in self._decode(files, wanted, medium).items():
                    faults[int(numbers[place])] = where + cause
                for place, cause in suspects.collected.items():
                    self._suspicions[int(numbers[place])] = f"suspect: {where}{cause}"
        return faults

    def add(self, part: Part, numbers: np.ndarray) -> list[str]:
        """Check some of a part's samples, and return a line for each that is damaged or suspect."""
        faults: dict[int, str] = {}
        read = functools.partial(part.source.read, context=self._context)
        for readable, outputs in _sifted(read, numbers, faults):
            faults |= self._examine(part, readable, outputs)
        self.samples += len(numbers)
        self.damaged += len(faults)
        remarks, self._suspicions = self._suspicions | faults, {}
        self.suspect += len(remarks) - len(faults)
        return [f"{part.source.describe(number)}: {remarks[number]}." for number in sorted(remarks)]
