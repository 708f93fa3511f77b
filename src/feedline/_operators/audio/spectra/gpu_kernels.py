"""Cuts a signal into weighted frames, with a thread for each of their values."""

import numpy as np

from feedline._compiler.language import Record
from feedline._cuda.kernel import EXTENT, device_kernel, elements, sample_job, split_index
from feedline._operators.audio.spectra.kernel import value_at


@device_kernel(sample_job(window=EXTENT, start=np.int64, step=np.int64, reflects=np.int64))
def cut_frames(job: Record, index: int) -> None:
    signal, window = elements(job.source, np.float32), elements(job.window, np.float32)
    frame, offset = split_index(index, len(window))
    value = value_at(signal, job.start + frame * job.step + offset, job.reflects)
    elements(job.target, np.float32)[index] = value * window[offset]
