"""Changes the sample rate with the CPU's filter, and a thread for each value that it makes."""

import numpy as np

from feedline._codecs.audio.resampling.kernel import JOB, WIDEST_TABLE, deliver
from feedline._codecs.audio.resampling.sinc import PHASES, weights_from
from feedline._compiler.language import Record, Span, inline, reinterpret, span_at
from feedline._cuda.kernel import (
    device_kernel,
    one_lane,
    own_bytes,
    sample_job,
    scalar,
    split_index,
)

_weight_at, _deliver = one_lane(weights_from), one_lane(deliver)


@inline
def _value(job: Record, source: Span, at: int) -> np.float32:
    return np.float32(source[at]) * np.float32(job.gain) + np.float32(job.bias)


@inline
def _filtered(job: Record, source: Span, position: float, channel: int) -> np.float32:
    """Where the CPU has a table, weights lie on a line between those of two of its phases."""
    points = reinterpret(span_at(job.curve, job.curve_size), np.float32)
    phase = np.floor(position * PHASES) / PHASES if job.stretch <= WIDEST_TABLE else position
    between, frames = np.float32((position - phase) * PHASES), len(source) // job.channels
    reach, total = job.lobes * job.stretch, np.float32(0)
    first, end = np.int64(max(position - reach, 0)), np.int64(min(position + reach + 2, frames))
    for frame in range(first, end):
        near = _weight_at(points, frame - phase, job.stretch)
        far = _weight_at(points, frame - phase - 1 / PHASES, job.stretch)
        weight = scalar(near + (far - near) * between)
        total += weight * _value(job, source, frame * job.channels + channel)
    return total


@device_kernel(sample_job(JOB), np.float32, np.float32)
def resample_sound(job: Record, source: Span, target: Span, index: int) -> None:
    if job.is_copy:
        target[index] = source[index]
        return
    frame, channel = split_index(index, job.channels)
    value = reinterpret(own_bytes(4), np.float32)
    if job.step == 1:
        value[0] = _value(job, source, index)
    else:
        value[0] = _filtered(job, source, frame * job.step, channel)
    _deliver(job, value, target[index:])
