"""Pre-emphasis and decibels, with a thread for each value. The arithmetic is in `kernels`."""

import numpy as np

from feedline._compiler.language import Record, load, maximum, splat, store
from feedline._cuda.kernel import EXTENT, device_kernel, elements, sample_job
from feedline._operators.audio.loudness.kernels import DECIBELS, emphasize_one, one_in_decibels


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
