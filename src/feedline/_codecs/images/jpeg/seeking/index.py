"""A file's seek index, as an entry of a ledger. Its key is a hash of all the file's bytes."""

from typing import NamedTuple

import numpy as np

from feedline._codecs.images.window_job import MAX_COMPONENTS, REPORTED, finish
from feedline._compiler.kernel import DONE, carve, record
from feedline._compiler.language import Record, Span, clear, inline, reinterpret, span_at
from feedline._compiler.routines.fingerprint import fingerprint
from feedline._storage.cache import ledger
from feedline._storage.cache.ledger import ENTRY_HEAD, FOUND, LEDGER, MISSING

VERSION = 1
"""Of what an entry means, and of which files get one. Another version has another ledger."""

MARK = np.dtype([("position", np.int32), ("dc", np.int16, MAX_COMPONENTS)])
"""All that a reader needs to start at an MCU."""

CLOSEST_MARKS, FURTHEST_MARKS = 2, 16  # in MCUs
SMALLEST_FILE = 12 << 10  # a smaller one is read in order as soon as by its index

SHARED = record(
    ledger=np.int64,  # addresses: of a LEDGER
    reported=np.int64,  # and of REPORTED_COUNT hashes of the suspect files that have been reported
)
REPORTED_COUNT = 1 << 22

UNNUMBERED = -1
"""The number of a file that no reader has. It may never come again, as in a server."""

_FILE_PER_MARK = 20 * MARK.itemsize
_HEAD_SIZE = ENTRY_HEAD + 8  # the rest says why the file is suspect
_MARK_SIZE, _LEDGER_SIZE, _SHARED_SIZE = MARK.itemsize, LEDGER.itemsize, SHARED.itemsize


class Index(NamedTuple):
    marks: Span
    interval: int  # the MCUs from one to the next
    is_found: bool
    is_wanted: bool  # whether this task is to keep the marks that it makes
    key: int
    entry: Span
    work: Span


def index_size(file_size: int, mcus: int) -> int:
    """Return enough work memory for `open_index`."""
    marks = min(file_size // _FILE_PER_MARK + mcus // FURTHEST_MARKS, mcus // CLOSEST_MARKS) + 2
    return 512 + marks * _MARK_SIZE


@inline
def _shared(job: Record) -> Record:
    return reinterpret(span_at(job.indexes, _SHARED_SIZE), SHARED)[0]


@inline
def _ledger(job: Record) -> Record:
    return reinterpret(span_at(_shared(job).ledger, _LEDGER_SIZE), LEDGER)[0]


@inline
def open_index(job: Record, mcu_count: int, data: Span, work: Span) -> tuple[Index, Span]:
    """Return a file's index or else room for one, and the rest of the work memory."""
    interval = min(max(mcu_count * _FILE_PER_MARK // len(data) + 1, CLOSEST_MARKS), FURTHEST_MARKS)
    marks_size = ((mcu_count - 1) // interval + 1) * _MARK_SIZE
    own, work = carve(work, ledger.WORK_SIZE)
    entry, work = carve(work, ledger.entry_size(_HEAD_SIZE - ENTRY_HEAD + marks_size))
    key, is_found, is_wanted = 0, False, False
    if job.indexes and len(data) >= SMALLEST_FILE:
        key = fingerprint(data, own)
        outcome = ledger.fetch(_ledger(job), key, entry, own)
        is_found, is_wanted = outcome == FOUND, outcome != FOUND and job.checks_rest != 0
        if is_wanted and outcome == MISSING and job.number == UNNUMBERED:
            ledger.note(_ledger(job), key, own)
            is_wanted = False
    if is_wanted:
        clear(entry, len(entry))
    marks = reinterpret(entry[_HEAD_SIZE : _HEAD_SIZE + marks_size], MARK)
    return Index(marks, interval, is_found, is_wanted, key, entry, own), work


@inline
def conclude(job: Record, index: Index, suspicion: int) -> int:
    """Keep a new index, and return the job's status. A found index knows its own suspicion.

    A suspect file fails until it has been reported, which each decoder does once.
    """
    kept = reinterpret(index.entry[ENTRY_HEAD:], np.int64)
    if index.is_found:
        suspicion = kept[0]
    elif index.is_wanted:
        kept[0] = suspicion
        ledger.keep(_ledger(job), index.key, index.entry, index.work)
    if suspicion == 0 or not job.checks_rest:
        return DONE
    if index.key:
        reported = reinterpret(span_at(_shared(job).reported, 8 * REPORTED_COUNT), np.int64)
        sample = index.key + job.number
        if job.suspicion == REPORTED:
            reported[sample % REPORTED_COUNT] = sample
        if reported[sample % REPORTED_COUNT] == sample:
            return DONE
    return finish(job, suspicion)
