"""What `feedline index` and `feedline check` need to know of RecordIO files."""

from typing import Any

from feedline._core.data.batch import Batch
from feedline._datasets.contents import Choices, Part
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.recordio.index import ENDING, INDEXER, index_text, read_index
from feedline._datasets.recordio.parser import MAGIC
from feedline._datasets.recordio.reader import RecordIO
from feedline._datasets.records.formats import RecordFormat, declare
from feedline._datasets.records.held import Held


def _recognizes(head: bytes) -> bool:
    return head.startswith(MAGIC.to_bytes(4, "little"))


def _first_labels(batch: Batch) -> list[Any]:
    """What follows a record's class is boxes or flags."""
    return [sample[0].item() for sample in batch.samples() if len(sample)]


def _open_part(path: str, index_path: str | None, _choices: Choices) -> Part:
    return Part(RecordIO(Held.of([read_index(path, index_path)]), Sampling()), _first_labels)


RECORDIO = declare(RecordFormat("RecordIO", ENDING, _recognizes, index_text, _open_part, INDEXER))
