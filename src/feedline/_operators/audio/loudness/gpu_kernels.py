"""Pre-emphasis, decibels and the search for silence. The arithmetic is in `kernels`."""

import numpy as np

from feedline._compiler.language import (
    Record,
    Span,
    inline,
    load,
    maximum,
    reinterpret,
    splat,
    store,
)
from feedline._cuda.kernel import EXTENT, device_kernel, elements, one_lane, own_bytes, sample_job
from feedline._operators.audio.loudness.kernels import (
    DECIBELS,
    SILENCE,
    SLACK,
    emphasize_one,
    energy_of,
    one_in_decibels,
    square_of,
)

RUN = 256
"""How many windows, one after another, a thread measures."""

_energy = one_lane(energy_of)


@device_kernel(sample_job(channels=np.int64, coefficient=np.float32, border=np.int64))
def preemphasize(job: Record, index: int) -> None:
    emphasize_one(job, elements(job.source, np.float32), elements(job.target, np.float32), index)


@device_kernel(sample_job())
def find_peaks(job: Record, index: int) -> None:
    """Deal the values out to the threads. Each writes its largest, or zero if none is positive."""
    values, peak = elements(job.source, np.float32), splat(0, np.float32, 1)
    place = index
    while place < len(values):
        peak = maximum(load(values, place, 1), peak)
        place += job.threads
    store(elements(job.target, np.float32), index, peak)


@device_kernel(sample_job(DECIBELS, peak=EXTENT))
def take_decibels(job: Record, index: int) -> None:
    """Without a `reference`, `peak` holds the sample's largest value."""
    reference = job.reference if job.reference else elements(job.peak, np.float32)[0]
    source, target = elements(job.source, np.float32), elements(job.target, np.float32)
    one_in_decibels(job, reference, source, target, index)


@inline
def _slide(job: Record, signal: Span, run: int, threshold: float) -> tuple[float, int, int]:
    """Return the most energy in a run's windows, and the first and last that reach a threshold."""
    window, start = job.window, run * RUN
    energy = _energy(signal, start, window, reinterpret(own_bytes(8), np.float64))
    peak, first, last = 0.0, -1, -1
    for place in range(start, min(start + RUN, len(signal) - window + 1)):
        if place > start:
            energy += square_of(signal, place + window - 1) - square_of(signal, place - 1)
        peak = max(peak, energy)
        if energy >= threshold:
            first, last = place if first < 0 else first, place
    return peak, first, last


@device_kernel(sample_job(SILENCE), np.float32, np.float64)
def find_loudest(job: Record, source: Span, target: Span, index: int) -> None:
    target[index] = _slide(job, source, index, 0.0)[0]


@device_kernel(sample_job(SILENCE, peaks=EXTENT), np.float32, np.int32)
def find_sound(job: Record, source: Span, target: Span, index: int) -> None:
    """One thread for a sample picks the outermost runs that are loud, and looks into those."""
    peaks, loudest = elements(job.peaks, np.float64), 0.0
    for run in range(len(peaks)):
        loudest = max(loudest, peaks[run])
    threshold = (job.reference * job.window if job.reference else loudest) * job.ratio * SLACK
    first, last = 0, len(peaks) - 1
    while first <= last and peaks[first] < threshold:
        first += 1
    while first <= last and peaks[last] < threshold:
        last -= 1
    target[0] = target[1] = 0
    if first <= last:
        begin = _slide(job, source, first, threshold)[1]
        target[0], target[1] = begin, _slide(job, source, last, threshold)[2] + job.window - begin
