"""Decodes a batch of sound files.

Plain WAV files are read where they lie, and FLAC goes to a kernel. Every other file, and any FLAC
stream that the kernel finds irregular, goes to libsndfile, which decodes it or gives the error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from feedline._codecs.audio import header
from feedline._codecs.audio.flac import decode as flac
from feedline._codecs.audio.flac.subframes import PADDING
from feedline._codecs.audio.libraries import libsndfile as audio
from feedline._codecs.audio.resampling.conversion import Conversion, Scale, resampled_lengths
from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.errors import PipelineError, SampleError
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
_COST_OF_A_HEADER = 200


def _read_headers(files: Batch, threads: ThreadPool) -> np.ndarray:
    """Return each file's header, with its `start` as an address."""
    headers, costs = header.read_header.jobs(len(files)), np.full(len(files), _COST_OF_A_HEADER)
    run_kernel(threads, header.read_header.address(), headers, costs, files.extents)
    present = files.volumes - headers["start"]
    is_short = (headers["size"] > present) & (headers["coding"] != header.OTHER)
    for index in is_short.nonzero()[0].tolist():
        if fault := audio.shortfall(headers["size"][index], present[index]):
            raise files.undecodable(index, fault)
        headers["coding"][index] = header.OTHER
    headers["start"] += files.extents[:, 0]
    return headers


@dataclass(frozen=True)
class Decoder:
    rates: np.ndarray | float  # one that is not positive keeps the file's
    downmix: bool
    dtype: np.dtype
    quality: float
    threads: ThreadPool
    empty: Callable[[np.ndarray, np.dtype], Batch]

    def decode(
        self,
        files: Batch,
        by_library: Callable[[int], audio.Sound],
        durations: np.ndarray | None = None,
    ) -> tuple[Batch, Batch]:
        """Return the sounds and their rates. A duration that is not negative is a limit."""

        def ask_library(index: int) -> audio.Sound:
            try:
                return by_library(index)
            except SampleError:
                raise
            except PipelineError as error:
                raise files.undecodable(index, error) from None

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
            output, declined = self._convert(headers, rates)
            if not declined:
                return output, Batch.from_dense(rates.astype(np.float32))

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
        chain = Chain(values * 3 if is_flac else np.where(steps == 1, values // 8, values))
        sizes = headers["size"] + PADDING if is_flac else values * headers["bits"] // 8
        source = Memory(np.array([headers["start"], sizes]).T.copy())
        if coding not in _SCALES:
            kernel = flac.decode_flac if is_flac else header.widen_triples
            coded, source = source, chain.scratch(4 * values)
            address = kernel.address(target=held.dtype)
            chain.add(
                address, headers, coded, source, flac.work_size(int(headers["largest_block"].max()))
            )
        mixed = channels if self.downmix else np.ones_like(channels)
        Conversion(steps, channels // mixed, mixed).add_to(
            chain, source, held, Memory(targets), _SCALES[_CODINGS[self.dtype]], self.quality
        )
        return chain


def _header_of(sound: audio.Sound) -> tuple[int, ...]:
    values, (frames, channels) = sound.values, sound.values.shape
    coding, bits = _CODINGS[values.dtype], 8 * values.itemsize
    return coding, channels, sound.rate, frames, bits, address_of(values), values.nbytes, 0
