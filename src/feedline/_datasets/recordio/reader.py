"""The reader of MXNet's RecordIO files."""

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.graph.schema import Role, operator
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._datasets.recordio import parser as recordio
from feedline._datasets.recordio.index import open_files
from feedline._datasets.records.files import RecordFiles, part_of
from feedline._datasets.records.held import OFFSET
from feedline._datasets.records.indexes import report_subset
from feedline._operators.context import Context

_FAULTS = {
    recordio.NO_RECORD_HERE: "no record starts there, so the file or its index is wrong",
    recordio.CUT_SHORT: "it is cut short, or the index is not the file's own",
    recordio.BAD_HEADER: "it is too short for the header and labels of an image record",
}
_COST_OF_PARSING = 50


class RecordIO(RecordFiles):
    def _report_subsets(self, numbers: np.ndarray, next_starts: np.ndarray) -> None:
        for place in np.flatnonzero(next_starts):
            _, record, shard = self._locate(numbers[place])
            if shard and shard.details:
                offset = shard.rows[record, OFFSET] + next_starts[place]
                report_subset(shard.details.pop(), shard.file, f"the record at byte {offset}")

    def read(self, numbers: np.ndarray, context: Context) -> tuple[Batch, Batch]:
        records, found = (
            self.read_records(numbers, context),
            recordio.parse_record.jobs(len(numbers)),
        )
        costs = np.full(len(numbers), _COST_OF_PARSING)
        self.parse(recordio.parse_record, found, records, numbers, costs, _FAULTS, context)
        if np.count_nonzero(found["next_start"]):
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
        The .rec files, as paths or URLs, or folders or patterns that stand for them.
    index_path
        An .idx file for each, given in the same ways, or one whose offsets run on through all of
        them. A file without one is scanned.
    """
    return Reader(RecordIO(open_files(path, index_path, context), sampling), sampling, context)
