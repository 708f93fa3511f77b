"""Decodes a batch of sound files.

Plain WAV files are read where they lie, and FLAC goes to a kernel. Every other file, and any that
the kernels find irregular, goes to a library, which decodes it or gives the error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from feedline._codecs.audio import header, pcm
from feedline._codecs.audio.flac import decode as flac
from feedline._codecs.audio.flac.subframes import PADDING
from feedline._codecs.audio.libraries.choice import Contents
from feedline._codecs.audio.libraries.sound import Sound, SoundError
from feedline._codecs.audio.resampling.conversion import (
    Conversion,
    Filter,
    Scale,
    resampled_lengths,
)
from feedline._codecs.claims import ALWAYS_ALLOWED, excess
from feedline._codecs.suspects import Suspects
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.extras import MissingExtra
from feedline._runtime.launch import Chain, Memory, run_kernel
from feedline._runtime.threads import ThreadPool

# In files, full scale is a power of two, so widening and narrowing only shift the bits.
_SCALES = {
    header.UINT8: Scale(np.dtype(np.uint8), 2**7, 2**7),
    header.INT16: Scale(np.dtype(np.int16), 0, 2**15),
    header.INT32: Scale(np.dtype(np.int32), 0, 2**31),
    header.FLOAT32: Scale(np.dtype(np.float32)),
}
_CODINGS = {scale.dtype: coding for coding, scale in _SCALES.items()}
_FLOAT = np.dtype(np.float32)
_COST_OF_A_HEADER = 200
_HIGHEST_RATE = 2.0**32  # that a file can state


def _read_headers(files: Batch, threads: ThreadPool) -> np.ndarray:
    """Return each file's header, with its `start` as an address."""
    headers, costs = header.read_header.jobs(len(files)), np.full(len(files), _COST_OF_A_HEADER)
    run_kernel(threads, header.read_header.address(), headers, costs, files.extents)
    headers["start"] += files.extents[:, 0]
    return headers


@dataclass(frozen=True)
class Decoder:
    rates: np.ndarray | float  # one that is not positive keeps the file's
    downmix: bool
    dtype: np.dtype
    filter: Filter
    suspects: Suspects
    threads: ThreadPool
    empty: Callable[[np.ndarray, np.dtype], Batch]

    def decode(
        self,
        files: Batch,
        by_library: Callable[[int], Contents],
        durations: np.ndarray | None = None,
    ) -> tuple[Batch, Batch]:
        """Return the sounds and their rates. A duration that is not negative is a limit."""

        def ask_library(index: int) -> Sound:
            try:
                parts, doubt = by_library(index)
                if doubt:
                    self.suspects.note(files, index, doubt)
                return parts[0] if len(parts) == 1 else self._joined(parts)
            except SoundError as cause:
                raise files.undecodable(index, cause) from None
            except MissingExtra as error:
                raise MissingExtra(f"cannot decode {files.name_of(index)}: {error}") from error

        headers, sounds = _read_headers(files, self.threads), []
        if durations is not None:
            limits = np.where(durations < 0, np.inf, durations * headers["rate"])
            headers["frames"] = np.minimum(headers["frames"], limits)
        declined = (headers["coding"] == header.OTHER).nonzero()[0].tolist()
        while True:
            if declined:
                sounds += self.threads.map(ask_library, declined)
                headers[declined] = [_header_of(sound) for sound in sounds[-len(declined) :]]
            rates = np.where(self.rates <= 0, headers["rate"], self.rates)
            self._refuse_excess(headers, rates, files.undecodable)
            output, declined = self._convert(headers, rates)
            if not declined:
                return output, Batch.from_dense(rates.astype(np.float32))

    def _refuse_excess(
        self, headers: np.ndarray, rates: np.ndarray, fault: Callable[[int, str], Exception]
    ) -> None:
        """A false rate, such as 1 Hz, would make gigabytes of a few seconds' sound."""
        frames = headers["frames"] / headers["rate"] * np.minimum(rates, _HIGHEST_RATE)
        sizes = frames * (self.dtype.itemsize * (1 if self.downmix else headers["channels"]))
        for index in (sizes > ALWAYS_ALLOWED).nonzero()[0].tolist():
            if cause := excess(sizes[index], int(headers["size"][index])):
                old, new = headers["rate"][index], rates[index]
                raise fault(index, cause if old == new else f"from {old} to {new:g} Hz, {cause}")

    def _joined(self, parts: list[Sound]) -> Sound:
        """Bring the parts of a file to the highest of their rates, and mono to all channels."""
        headers = np.array(list(map(_header_of, parts)), header.HEADER)
        rate, channels = int(headers["rate"].max()), int(headers["channels"].max())
        if counts := set(headers["channels"].tolist()) - {1, channels}:
            raise SoundError(f"its parts have both {min(counts)} and {channels} channels")
        size = 4 * channels * rate * (headers["frames"] / headers["rate"]).sum()
        if cause := excess(size, int(headers["size"].sum())):
            raise SoundError(cause)
        # This is one task of the pool's already, and so must not wait for the pool.
        alone = replace(self, downmix=False, dtype=_FLOAT, threads=ThreadPool(1), empty=Batch.empty)
        converted, _ = alone._convert(headers, np.full(len(parts), rate))
        spread = [np.broadcast_to(part, (len(part), channels)) for part in converted.samples()]
        return Sound(np.ascontiguousarray(np.concatenate(spread)), rate)

    def _convert(self, headers: np.ndarray, rates: np.ndarray) -> tuple[Batch, list[int]]:
        """Return the output, and the samples that are missing from it as they were irregular."""
        lengths = resampled_lengths(headers["frames"], headers["rate"], rates)
        shapes = np.array([lengths] if self.downmix else [lengths, headers["channels"]]).T.copy()
        output, irregular = self.empty(shapes, self.dtype), []
        for coding in set(headers["coding"].tolist()):
            chosen = (headers["coding"] == coding).nonzero()[0]
            rows = (table.take(chosen, axis=0) for table in (headers, rates, output.extents))
            chain = self._chain(coding, *rows)
            irregular += chosen[chain.run(self.threads) != 0].tolist()
        return output, irregular

    def _chain(
        self, coding: int, headers: np.ndarray, rates: np.ndarray, targets: np.ndarray
    ) -> Chain:
        channels, values = headers["channels"], headers["frames"] * headers["channels"]
        is_flac, held = coding == header.FLAC, _SCALES.get(coding, _SCALES[header.INT32])
        steps = headers["rate"] / rates
        chain = Chain(values * 3 if is_flac else np.where(steps == 1, values // 8, 2 * values))
        sizes = headers["size"] + PADDING if is_flac else values * headers["bits"] // 8
        source = Memory(np.array([headers["start"], sizes]).T.copy())
        if coding not in _SCALES:
            kernel = flac.decode_flac if is_flac else pcm.widen_triples
            coded, source = source, chain.scratch(4 * values)
            address = kernel.address(target=held.dtype)
            chain.add(
                address, headers, coded, source, flac.work_size(int(headers["largest_block"].max()))
            )
        mixed = channels if self.downmix else np.ones_like(channels)
        Conversion(steps, channels // mixed, mixed).add_to(
            chain, source, held, Memory(targets), _SCALES[_CODINGS[self.dtype]], self.filter
        )
        return chain


def _header_of(sound: Sound) -> tuple[int, ...]:
    values, (frames, channels) = sound.values, sound.values.shape
    coding, bits = _CODINGS[values.dtype], 8 * values.itemsize
    return coding, channels, sound.rate, frames, bits, address_of(values), values.nbytes, 0
