"""Reads files whose names come from the graph."""

import os

from feedline._core.data.batch import Batch
from feedline._core.data.encoded import require_bytes
from feedline._core.errors import SampleError
from feedline._core.graph.arguments import Hint
from feedline._core.graph.schema import operator
from feedline._datasets.files.unlabelled import UnlabelledFiles
from feedline._operators.context import Context


class _NamedFiles(UnlabelledFiles):
    def __init__(self, names: Batch) -> None:
        data = names.buffer.data
        spans = zip(names.offsets.tolist(), names.volumes.tolist(), strict=True)
        # Names may have been padded with zeros, to make one array of them.
        encoded = [bytes(data[start : start + size]).rstrip(b"\0") for start, size in spans]
        super().__init__(list(map(os.fsdecode, encoded)))
        self._names = names

    def unreadable(self, number: int, cause: object) -> SampleError:
        """Blame the sample that the name came from, which is the one that can be replaced."""
        error, origins = super().unreadable(number, cause), self._names.origins
        cause = f"{self.describe(number)}: {cause}"
        error.samples = [(origins.dataset, int(origins.numbers[number]), cause)] if origins else []
        return error


@operator("io.file.read", devices=("cpu",), has_effects=True)  # a file may change
def read(
    filepaths: Batch,
    /,
    *,
    dont_use_mmap: Hint[bool] = False,
    use_o_direct: Hint[bool] = False,
    context: Context,
) -> Batch:
    """Return the bytes of files, given each one's path or URL as a 1-D uint8 sample in UTF-8."""
    require_bytes(filepaths)
    return _NamedFiles(filepaths).read_all(context)
