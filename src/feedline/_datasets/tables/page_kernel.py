"""Finds the values in a page of Parquet's PLAIN encoding, where each follows its 32-bit length."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, reinterpret, span_at

JOB = record(address=np.int64, size=np.int64)  # of the page

MISCOUNTED = 1


@kernel(JOB)
def find_values(job: Record, _source: Span, target: Span, _work: Span) -> int:
    """Give each row of three numbers a value's start and size as its last two."""
    page, table, at = span_at(job.address, job.size), reinterpret(target, np.int64), 0
    for row in range(0, len(table), 3):
        if at + 4 > len(page):
            return MISCOUNTED
        size = page[at] | page[at + 1] << 8 | page[at + 2] << 16 | page[at + 3] << 24
        table[row + 1], table[row + 2] = at + 4, size
        at += 4 + size
    return DONE if at == len(page) else MISCOUNTED
