"""Multiplies one axis by a matrix, with a thread for each result."""

import numpy as np

from feedline._compiler.language import Record, store
from feedline._cuda.kernel import device_kernel, elements, sample_job, split_index
from feedline._operators.audio.mel.kernel import JOB, matrix_of, row_product

_product = row_product(1)


@device_kernel(sample_job(JOB))
def apply_bank(job: Record, index: int) -> None:
    rest, column = split_index(index, job.inner)
    plane, output = split_index(rest, job.outputs)
    first = plane * job.inputs * job.inner + column if job.inputs else 0
    values = elements(job.source, np.float32)[first:]
    weights, bands = matrix_of(job)
    total = _product(weights[output * job.inputs :], bands[2 * output :], values, job.inner)
    store(elements(job.target, np.float32), index, total)
