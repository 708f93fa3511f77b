"""The reader of MXNet's RecordIO files."""

from collections.abc import Sequence

import numpy as np

from feedline import _storage as storage
from feedline._core.data.batch import Batch
from feedline._core.graph.schema import Role, operator
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._datasets.recordio import parser as recordio
from feedline._datasets.recordio.index import Records, read_indexes
from feedline._datasets.records.files import RecordFiles, part_of
from feedline._datasets.records.indexes import report_subset
from feedline._operators.context import Context

_FAULTS = {
    recordio.NO_RECORD_HERE: "no record starts there, so the file or its index is wrong",
    recordio.CUT_SHORT: "it is cut short, or the index is not the file's own",
    recordio.BAD_HEADER: "it is too short for the header and labels of an image record",
}
_COST_OF_PARSING = 50


class RecordIO(RecordFiles):
    def __init__(self, files: Sequence[Records], options: Sampling) -> None:
        super().__init__([records.samples for records in files], options)
        self._unproven = {number: r.unproven for number, r in enumerate(files) if r.unproven}

    def _report_subsets(self, numbers: np.ndarray, next_starts: np.ndarray) -> None:
        for place in np.flatnonzero(next_starts):
            file = int(self._file_of(numbers[place]))
            if index_path := self._unproven.pop(file, None):
                offset = self._offsets[numbers[place]] + next_starts[place]
                report_subset(index_path, self._files[file], f"the record at byte {offset}")

    def read(self, numbers: np.ndarray, context: Context) -> tuple[Batch, Batch]:
        records, found = (
            self.read_records(numbers, context),
            recordio.parse_record.jobs(len(numbers)),
        )
        costs = np.full(len(numbers), _COST_OF_PARSING)
        self.parse(recordio.parse_record, found, records, numbers, costs, _FAULTS, context)
        if self._unproven and np.count_nonzero(found["next_start"]):
            self._report_subsets(numbers, found["next_start"])
        payloads = part_of(records, found["payload_start"], found["payload_size"], np.uint8)
        return payloads, part_of(
            records, found["label_start"], found["label_count"], np.float32
        ).packed()


@operator("readers.mxnet", Role.SOURCE, devices=("cpu",), outputs=2, class_name="readers.MXNet")
def mxnet(
    *,
    path: tuple[str, ...],
    index_path: tuple[str, ...] | None = None,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read RecordIO files, returning each record's payload and its float32 labels.

    Parameters
    ----------
    path
        The .rec files, as paths or URLs.
    index_path
        An .idx file for each, or one whose offsets run on through all of them. A file without
        one is scanned.
    """
    paths = list(map(storage.named, path))
    indexes = read_indexes(paths, index_path, context)
    return Reader(RecordIO(indexes, sampling), sampling, context)
