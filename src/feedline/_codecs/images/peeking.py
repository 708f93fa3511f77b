"""Reads the headers of JPEGs from the starts of files, and leaves the rest of them unread."""

import time

import numpy as np

from feedline._codecs.images.jpeg.header import read_header
from feedline._codecs.images.window_job import HEADER, LIBRARY
from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record
from feedline._compiler.language import Record, Span, call, clear, reinterpret
from feedline._core.data.buffers import OVERREAD, address_of
from feedline._core.data.sizes import LARGEST_SAMPLE
from feedline._core.data.tables import as_words, counting, filled
from feedline._runtime.launch import run_kernel
from feedline._runtime.threads import ThreadPool
from feedline._storage import file_kernels as files
from feedline._storage.file_kernels import FAILED, WILL_NEED, open_file, read_exactly, size_of
from feedline._storage.unread import KNOWN, LARGEST_UNREAD, UnreadFiles, give_up, note_seen

PEEK = record(known=KNOWN, parser=np.int64, largest=np.int64)

_FIRST_LOOK, _GROWTH = 1 << 12, 8  # bytes; few headers are longer
_LARGEST = min(LARGEST_UNREAD, LARGEST_SAMPLE)
_PARSER_WORK = 1 << 10
_COST = 10_000
_JPEG_START = 0xFF


@kernel(PEEK)
def peek_at_file(job: Record, path: Span, target: Span, work: Span) -> int:
    """Read more and more of a JPEG, until one of our kernels takes it or there is no more."""
    known, header = job.known, reinterpret(target, HEADER)[0]
    system, most_pixels = known.system, header.most_pixels
    spare, data = carve(work, _PARSER_WORK)
    file = open_file(system, path)
    if file < 0:
        return FAILED
    known.size = size = size_of(system, file)
    is_read, done, end = 0 < size <= job.largest, 0, min(size, _FIRST_LOOK)
    while is_read and done < end:
        is_read = read_exactly(system, file, done, data[done:], end - done)
        clear(target, len(target))
        header.most_pixels, done = most_pixels, end
        call_kernel(job.parser, header, data[:end], data[:0], spare)
        if header.decoder == LIBRARY and data[0] == _JPEG_START:
            end = min(size, end * _GROWTH)
    if is_read and system.advise:  # should the rest have left the system's cache
        call(system.advise, file, 0, size, WILL_NEED)
    call(system.close, file)
    note_seen(known, data[:done], spare)
    return DONE if is_read else FAILED


def peeked(unread: UnreadFiles, headers: np.ndarray, threads: ThreadPool) -> UnreadFiles:
    """Fill in the headers, as `read_header` does, and return the files with their sizes."""
    count, known = len(unread), (files.system_calls(), 0, 0, 0, 0)
    job = np.array([(known, read_header.address(), _LARGEST)], PEEK)
    jobs = as_words(job).repeat(count, axis=0)
    targets = np.empty((count, 2), np.int64)
    targets[:, 0], targets[:, 1] = (
        address_of(headers) + HEADER.itemsize * counting(count),
        HEADER.itemsize,
    )
    address, work_size = peek_at_file.address(), _PARSER_WORK + _LARGEST + OVERREAD
    began = time.perf_counter()
    statuses = run_kernel(
        threads, address, jobs, filled(count, _COST), unread.paths, targets, work_size
    )
    unread.report(time.perf_counter() - began, count)
    if statuses.any():
        give_up()
    return unread.knowing(jobs[:, : KNOWN.itemsize // 8].copy().view(KNOWN)[:, 0])
