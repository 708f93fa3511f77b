"""What `feedline index` and `feedline check` need to know of TFRecord files."""

import contextlib
import itertools
from collections.abc import Iterator

from feedline import _storage as storage
from feedline._core.wire import Message, WireError
from feedline._datasets.contents import Choices, Part, number_labels, text_labels
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.records.formats import RecordFormat, declare
from feedline._datasets.records.held import Held
from feedline._datasets.records.indexes import Index, require_whole
from feedline._datasets.tfrecord.features import FeatureType, FixedLenFeature, VarLenFeature
from feedline._datasets.tfrecord.index import (
    ENDING,
    INDEXER,
    index_text,
    read_index,
    starts_a_record,
)
from feedline._datasets.tfrecord.reader import KINDS, TFRecords

_RECORDS_TO_GUESS_FROM = 16
_LABEL_KEYS = "label", "image/class/label"


def _features(index: Index) -> Iterator[tuple[str, FeatureType, int]]:
    """Yield the key, type and size of each feature in a file's first records."""
    places = zip(index.offsets, index.sizes, strict=True)
    with storage.open_file(index.file.path) as file:
        for offset, size in itertools.islice(places, _RECORDS_TO_GUESS_FROM):
            file.seek(offset)
            with contextlib.suppress(WireError):  # the reader will name that record
                for entry in Message(file.read(size)[12:-4]).required(1, Message).all(1, Message):
                    for kind, field in KINDS.items():
                        if (values := entry.required(2, Message).get(field, bytes)) is not None:
                            yield entry.required(1, str), kind, len(values)


def _open_part(path: str, index_path: str | None, choices: Choices) -> Part:
    index = read_index(path, index_path)
    if not len(index.offsets):
        require_whole(index.file)
    found = sorted(_features(index), key=lambda feature: feature[2])
    kinds = {key: kind for key, kind, _ in found}
    choices.require_among(list(kinds), "feature", path)
    strings = [key for key, kind, _ in found if kind is FeatureType.string]
    data = list(dict.fromkeys(choices.data or strings[-1:]))
    label = choices.label or next((key for key in _LABEL_KEYS if key in kinds), None)
    # With no strings at all, asking for one still verifies each record.
    features = {key: FixedLenFeature((), FeatureType.string, "") for key in data or ["image"]}
    media, labels_in = list(features), None
    if label and label not in features:
        features[label] = VarLenFeature(kinds[label], 0)
        labels_in = text_labels if kinds[label] is FeatureType.string else number_labels
    return Part(TFRecords(Held.of([index]), Sampling(), features), labels_in, media=media)


TFRECORD = declare(
    RecordFormat(
        "TFRecord",
        ENDING,
        starts_a_record,
        index_text,
        _open_part,
        INDEXER,
        index_keeps_ending=True,  # it often has the number of the shard
    )
)
