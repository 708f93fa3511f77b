"""Files that are read only by the task that decodes them, into its thread's scratch memory.

Planning many batches then holds none of their bytes, and a file is decoded while it is in cache.
Planning has seen only each file's start, so the task checks that it finds the same again. Nothing
here explains a failure: the batch is then planned alone, with its files read in the plain way.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._compiler.kernel import BYTE, DONE, kernel, record
from feedline._compiler.language import Record, Span, call, inline
from feedline._compiler.routines.fingerprint import fingerprint
from feedline._core.data.batch import Batch
from feedline._core.data.tables import filled
from feedline._core.errors import PipelineError
from feedline._runtime.launch import Chain, Memory
from feedline._runtime.threads import ThreadPool
from feedline._storage.file_kernels import FAILED, SYSTEM, open_file, read_exactly, size_of

KNOWN = record(
    system=SYSTEM,
    size=np.int64,
    seen=np.int64,  # how many of the first bytes planning has relied on
    print=np.int64,  # of those
    sees_all=np.int64,  # whether planning is about to rely on all of them
)

LARGEST_UNREAD = 1 << 24
"""Bytes. Every band of an image reads its file, and every thread keeps room for one."""

_COST_OF_A_FILE = 20_000


@inline
def note_seen(known: Record, data: Span, work: Span) -> None:
    known.seen, known.print = len(data), fingerprint(data, work)


@kernel(KNOWN)
def read_known_file(known: Record, path: Span, target: Span, work: Span) -> int:
    system = known.system
    file = open_file(system, path)
    if file < 0:
        return FAILED
    is_read = size_of(system, file) == known.size
    is_read = is_read and read_exactly(system, file, 0, target, known.size)
    call(system.close, file)
    if not is_read or fingerprint(target[: known.seen], work) != known.print:
        return FAILED
    if known.sees_all:
        note_seen(known, target[: known.size], work)
    return DONE


def give_up(_tasks: np.ndarray | None = None) -> None:
    raise PipelineError("a file has changed since its header was read, or cannot be read.")


class UnreadFiles(Batch):
    """It has no buffer, and its shapes mean nothing until a decoder has looked at the files."""

    paths: np.ndarray  # the extents of their names
    names: Any  # what keeps those alive
    report: Callable[[float, int], None]  # takes the seconds that looking at so many files took
    known: np.ndarray

    @classmethod
    def named(
        cls, names: Any, paths: np.ndarray, report: Callable[[float, int], None]
    ) -> "UnreadFiles":
        count = len(paths)
        files = cls(
            np.empty(0, BYTE), filled(count, 0), filled((count, 1), 0), BYTE, "", None, False
        )
        files.names, files.paths, files.report = names, paths, report
        return files

    def knowing(self, known: np.ndarray) -> "UnreadFiles":
        files = self.with_origins(self.origins)
        files.known, files.shapes = known, known["size"][:, None].copy()
        files.__dict__.pop("volumes", None)
        return files

    def add_reading(self, chain: Chain, samples: np.ndarray, target: Memory) -> None:
        """Add the stage that reads each task's file."""
        jobs, paths = self.known.take(samples), Memory(self.paths.take(samples, axis=0))
        chain.add(read_known_file.address(), jobs, paths, target, mend=self._fail)

    def _fail(self, _tasks: np.ndarray) -> None:  # as a method, it keeps the names alive
        give_up()

    def read(self, samples: np.ndarray, threads: ThreadPool | None = None) -> Batch:
        """Read some of them now. With threads, it is for planning, which may rely on every byte."""
        batch, jobs = Batch.empty(self.shapes[samples], BYTE), self.known.take(samples)
        jobs["sees_all"] = threads is not None
        chain, paths = Chain(filled(len(samples), _COST_OF_A_FILE)), self.paths[samples]
        chain.add(read_known_file.address(), jobs, Memory(paths), Memory(batch.extents))
        if chain.run(threads or ThreadPool(1)).any():
            give_up()
        if threads:
            self.known["seen"][samples], self.known["print"][samples] = jobs["seen"], jobs["print"]
        return batch

    def sample(self, index: int) -> np.ndarray:
        return self.read(np.array([index])).buffer
