"""Adds the resampling kernel to a chain, with the scales of the element types on either side."""

from typing import NamedTuple

import numpy as np

from feedline._codecs.audio.resampling import kernel as resample
from feedline._codecs.audio.resampling import sinc
from feedline._core.errors import PipelineError
from feedline._runtime.launch import Chain, Memory

_LONGEST = 2**40  # frames; no memory holds them, and int64 still counts their bytes


def resampled_lengths(lengths: np.ndarray, old_rates: np.ndarray, rates: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        wanted = np.ceil(lengths * rates / old_rates)
    if (bad := ~((rates >= 0) & (old_rates > 0) & (wanted < _LONGEST))).any():
        raise PipelineError(
            f"cannot resample from a rate of {old_rates[bad][0]:g} to one of {rates[bad][0]:g}."
        )
    return wanted.astype(np.int64)


class Scale(NamedTuple):
    """How an element type holds sound."""

    dtype: np.dtype
    centre: float = 0
    amplitude: float = 1

    @classmethod
    def symmetric(cls, dtype: np.dtype) -> "Scale":
        """Return the scale on which the type's largest value is 1."""
        if dtype.kind == "f":
            return cls(dtype)
        largest = np.iinfo(dtype).max
        return cls(dtype, 0, largest) if dtype.kind == "i" else cls(dtype, largest / 2, largest / 2)


class Filter(NamedTuple):
    quality: float
    antialias: bool

    @property
    def lobes(self) -> int:
        return round(0.007 * self.quality**2 - 0.09 * self.quality + 3)  # through 3, 16 and 64


class Conversion(NamedTuple):
    """What `resample_sound` is to do to each of some sounds."""

    steps: np.ndarray  # source frames per target frame
    channels: np.ndarray
    mixed: np.ndarray  # source channels that make each of those

    def jobs(self, chain: Chain, held: Scale, wanted: Scale, filter: Filter) -> np.ndarray:
        lobes = filter.lobes
        curve = sinc.curve(lobes)
        gain = wanted.amplitude / held.amplitude
        jobs = resample.resample_sound.jobs(
            len(chain),
            channels=np.where(self.steps == 1, 1, self.channels),  # unfiltered, all are alike
            mixed=self.mixed,
            step=self.steps,
            lobes=lobes,
            stretch=np.maximum(self.steps, 1) if filter.antialias else 1,
            curve=chain.keep(curve),
            curve_size=curve.nbytes,
            gain=gain,
            bias=-held.centre * gain,
            centre=wanted.centre,
            is_copy=(self.steps == 1) & (self.mixed == 1) & (held == wanted),
        )
        if wanted.dtype.kind != "f":
            limits = np.iinfo(wanted.dtype)
            jobs["lowest"], jobs["highest"] = limits.min, limits.max
        return jobs

    def add_to(
        self,
        chain: Chain,
        source: Memory,
        held: Scale,
        target: Memory,
        wanted: Scale,
        filter: Filter,
    ) -> None:
        address = resample.resample_sound.address(held.dtype, wanted.dtype)
        jobs = self.jobs(chain, held, wanted, filter)
        work_size = resample.work_size(self.steps.max(), filter.lobes)
        chain.add(address, jobs, source, target, work_size)
