"""Finds the values in a page of Parquet's PLAIN encoding, where each follows its 32-bit length."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, reinterpret, span_at
from feedline._storage.file_kernels import SYSTEM, read_exactly

JOB = record(
    system=SYSTEM,
    file=np.int64,  # a descriptor, or -1 if the page is in memory
    start=np.int64,  # of the page, in the file or in memory
    size=np.int64,
)

MISCOUNTED = 1


@kernel(JOB)
def find_values(job: Record, _source: Span, target: Span, work: Span) -> int:
    """Give each row of three numbers a value's start in the page and its size as its last two."""
    table, at = reinterpret(target, np.int64), 0
    for row in range(0, len(table), 3):
        if at + 4 > job.size:
            return MISCOUNTED
        length = work
        if job.file < 0:
            length = span_at(job.start + at, 4)
        elif not read_exactly(job.system, job.file, job.start + at, work, 4):
            return MISCOUNTED
        size = length[0] | length[1] << 8 | length[2] << 16 | length[3] << 24
        table[row + 1], table[row + 2] = at + 4, size
        at += 4 + size
    return DONE if at == job.size else MISCOUNTED
