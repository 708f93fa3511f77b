"""The reader of NeMo's speech manifests."""

import itertools
import json
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from feedline._codecs.audio.decoder import Decoder
from feedline._codecs.audio.libraries import choice
from feedline._codecs.audio.libraries.sound import Excerpt
from feedline._codecs.audio.resampling.conversion import Filter
from feedline._core.data import buffers
from feedline._core.data.batch import Batch, Origins
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Limit
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.files.reader import Files
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._operators.audio.decode import check_decoding, decoder_for
from feedline._operators.context import Context

_OPTIONAL_OUTPUTS = "read_sample_rate", "read_text", "read_idxs"


class _Entry(NamedTuple):
    path: str
    offset: float
    duration: float  # negative if it reaches to the end
    text: bytes


def _parse(line: bytes, folder: str) -> _Entry:
    row = json.loads(line)
    path = row.get("audio_filepath") if isinstance(row, dict) else None
    if not isinstance(path, str):
        raise ValueError('it is not an object with an "audio_filepath"')
    if not os.path.isabs(path) and not os.path.exists(path):
        path = os.path.join(folder, path)
    offset, duration, text = (row.get(key) for key in ("offset", "duration", "text"))
    offset, duration = float(offset or 0), float(-1 if duration is None else duration)
    if not (0 <= offset < 1e9 and duration < 1e9 and isinstance(text, str | None)):
        raise ValueError('"offset" and "duration" must be times in seconds, and "text" a string')
    return _Entry(os.path.abspath(path), offset, duration, (text or "").encode())


def _read_manifest(path: str) -> Iterator[_Entry]:
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield _parse(line, os.path.dirname(path))
                except (TypeError, ValueError) as error:
                    raise PipelineError(f"line {number} of {path} is bad: {error}.") from None


class Utterances(Files):
    def __init__(self, entries: list[_Entry], decoder: Decoder, outputs: list[bool]) -> None:
        paths, offsets, durations, texts = zip(*entries, strict=True)
        super().__init__(list(paths), [0] * len(paths))
        self._offsets, self._durations = np.array(offsets), np.array(durations)
        self._decoder, self._outputs = decoder, outputs
        sizes = np.fromiter(map(len, texts), np.int64)
        self._texts = Batch.empty(sizes[:, None], np.dtype(np.uint8))
        self._texts.buffer[:] = np.frombuffer(b"".join(texts), np.uint8)

    def _contents(self, numbers: np.ndarray, context: Context) -> Batch:
        """Return the files, but nothing for excerpts, which may be of very long recordings."""
        from_start = self._offsets[numbers] == 0
        buffer, offsets = buffers.allocate(0), np.zeros(len(numbers), np.int64)
        shapes = np.zeros((len(numbers), 1), np.int64)
        if from_start.any():
            read, _ = super().read(numbers[from_start], context)
            buffer, offsets[from_start], shapes[from_start] = read.buffer, read.offsets, read.shapes
        return Batch(buffer, offsets, shapes, np.dtype(np.uint8), "", Origins(self, numbers), False)

    def read(self, numbers: np.ndarray, context: Context) -> tuple[Batch, ...]:
        def by_library(index: int) -> choice.Contents:
            number = numbers[index]
            part = Excerpt(self._offsets[number], self._durations[number])
            try:
                with open(self.describe(number), "rb") as file:
                    return choice.decode(file, self._decoder.dtype, context.buffers.lend, part)
            except OSError as error:
                raise self.unreadable(number, error.strerror) from None

        files = self._contents(numbers, context)
        sounds, rates = self._decoder.decode(files, by_library, self._durations[numbers])
        others = rates, self._texts.take(numbers).copy(), Batch.from_dense(numbers[:, None])
        return sounds, *itertools.compress(others, self._outputs)


def _count_outputs(arguments: Arguments) -> int:
    return 1 + sum(arguments[name] for name in _OPTIONAL_OUTPUTS)


@operator(
    "readers.nemo_asr", Role.SOURCE, devices=("cpu",), outputs=_count_outputs, check=check_decoding
)
def nemo_asr(
    *,
    manifest_filepaths: tuple[str, ...],
    sample_rate: float = -1.0,
    downmix: bool = True,
    dtype: DALIDataType = DALIDataType.FLOAT,
    quality: float = 50.0,
    antialias: bool = True,
    min_duration: float = 0.0,
    max_duration: Limit[float] = 0.0,
    read_sample_rate: bool = True,
    read_text: bool = True,
    read_idxs: bool = False,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read and decode the utterances that NeMo manifests list.

    Each line of a manifest is a JSON object with an "audio_filepath" and, optionally, a "text",
    and an "offset" and "duration" in seconds that select part of the file. A relative path that
    is not found from the working directory is taken from the manifest's folder.

    Parameters
    ----------
    manifest_filepaths
        The manifests, whose entries are joined in order.
    sample_rate
        The rate to resample to. One that is not positive keeps each file's own.
    downmix, dtype, quality, antialias
        As for `decoders.audio`.
    min_duration, max_duration
        Entries that state a "duration" outside these limits are left out. Zero sets no limit.
    read_sample_rate, read_text, read_idxs
        Whether the sound is followed by its float32 rate, by the text as UTF-8 bytes, and by the
        entry's int64 number among those that are not left out.
    """
    longest = max_duration if max_duration > 0 else np.inf
    entries = [
        entry
        for path in manifest_filepaths
        for entry in _read_manifest(path)
        # The limits are float32, so an entry that equals one must be compared as that.
        if entry.duration < 0 or min_duration <= np.float32(entry.duration) <= longest
    ]
    if not entries:
        raise PipelineError(f"there are no entries to read in {', '.join(manifest_filepaths)}.")
    decoder = decoder_for(sample_rate, downmix, dtype, Filter(quality, antialias), context)
    outputs = [read_sample_rate, read_text, read_idxs]
    return Reader(Utterances(entries, decoder, outputs), sampling, context)
