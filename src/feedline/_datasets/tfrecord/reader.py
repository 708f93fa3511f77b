"""The reader of TFRecord files that hold `tf.train.Example` messages."""

import math
from collections.abc import Mapping

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.buffers import address_of
from feedline._core.data.tables import any_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Hint
from feedline._core.graph.schema import Role, operator
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._datasets.records import protobuf
from feedline._datasets.records.census import open_dataset
from feedline._datasets.records.files import RecordFiles, part_of
from feedline._datasets.records.held import Held
from feedline._datasets.records.naming import Names
from feedline._datasets.tfrecord import parser as kernels
from feedline._datasets.tfrecord.features import Feature, FeatureType
from feedline._datasets.tfrecord.index import ENDING, INDEXER
from feedline._operators.context import Context
from feedline._runtime.launch import run_kernel

_FAULTS = {
    kernels.WRONG_LENGTH: "its length is not the one in the index, so one of them is wrong",
    kernels.WRONG_CHECKSUM: "its checksum is wrong, so it is damaged",
    kernels.NOT_AN_EXAMPLE: "it is not a tf.train.Example",
}
KINDS = {
    FeatureType.string: kernels.BYTES,
    FeatureType.float32: protobuf.FLOATS,
    FeatureType.int64: protobuf.INTEGERS,
}
_TYPE_NAMES = {kind: dtype.name for dtype, kind in KINDS.items()}


class TFRecords(RecordFiles):
    def __init__(self, held: Held, options: Sampling, features: Mapping[str, Feature]) -> None:
        super().__init__(held, options)
        self._features = dict(features)
        keys = [key.encode() for key in features]
        self._keys = np.frombuffer(b"".join(keys), np.uint8)
        self._key_ends = np.cumsum([len(key) for key in keys], dtype=np.int64)

    def _check(self, key: str, found: np.ndarray, numbers: np.ndarray) -> None:
        feature, kinds, counts = self._features[key], found["kind"], found["count"]
        present, size = kinds != kernels.MISSING, math.prod(feature.shape)
        if feature.dtype is FeatureType.string:
            misfits, wanted = counts > 1, "one string"
        elif feature.is_fixed:
            misfits, wanted = present & (counts != size), f"{size} of type {feature.dtype.name}"
        else:
            misfits, wanted = (
                counts % size != 0,
                f"a multiple of {size} of type {feature.dtype.name}",
            )
        if len(wrong := (misfits | (present & (kinds != KINDS[feature.dtype]))).nonzero()[0]):
            first = wrong[0]
            raise self.unreadable(
                numbers[first],
                f"its feature {key!r} has {counts[first]} values of type "
                f"{_TYPE_NAMES[kinds[first]]}; expected {wanted}",
            )

    def _strings(self, feature: Feature, found: np.ndarray, records: Batch) -> Batch:
        strings = part_of(records, found["start"], found["size"], np.uint8)
        missing = found["kind"] == kernels.MISSING
        if not (feature.is_fixed and feature.default and missing.any()):
            return strings
        text = feature.default
        default = np.frombuffer(text if isinstance(text, bytes) else str(text).encode(), np.uint8)
        return Batch.from_samples(
            [default if gone else strings.sample(i) for i, gone in enumerate(missing)]
        )

    def _numbers(
        self, feature: Feature, found: np.ndarray, records: Batch, context: Context
    ) -> Batch:
        shapes = np.array([feature.shape], np.int64).repeat(len(found), axis=0)
        if not feature.is_fixed:
            shapes = np.column_stack([found["count"] // math.prod(feature.shape), shapes])
        output = context.empty(shapes, np.dtype(feature.dtype.name))
        if feature.is_fixed and any_of(found["kind"] == kernels.MISSING):
            output.dense()[...] = feature.default
        costs = 50 + 2 * found["size"]
        run_kernel(
            context.threads,
            kernels.copy_numbers.address(),
            found,
            costs,
            records.extents,
            output.extents,
        )
        return output

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch]:
        records = self.read_records(numbers, context)
        table = np.zeros((len(numbers), len(self._features)), kernels.FEATURE)
        jobs = kernels.find_features.jobs(
            len(numbers),
            keys=address_of(self._keys),
            key_ends=address_of(self._key_ends),
            key_count=len(self._features),
            found=address_of(table) + table.strides[0] * np.arange(len(numbers)),
        )
        self.parse(
            kernels.find_features,
            jobs,
            records,
            numbers,
            300 + records.volumes // 16,
            _FAULTS,
            context,
        )
        outputs = []
        for (key, feature), found in zip(self._features.items(), table.T, strict=True):
            self._check(key, found, numbers)
            is_string = feature.dtype is FeatureType.string
            outputs.append(
                self._strings(feature, found, records)
                if is_string
                else self._numbers(feature, found, records, context)
            )
        return outputs


@operator(
    "readers.tfrecord",
    Role.SOURCE,
    devices=("cpu",),
    outputs=lambda arguments: tuple(arguments["features"]),
    class_name="readers.TFRecord",
)
def tfrecord(
    *,
    path: tuple[str, ...],
    index_path: tuple[str, ...] | None = None,
    features: Mapping[str, Feature],
    use_o_direct: Hint[bool] = False,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read TFRecord files, verifying their checksums, and return a dict of the features asked for.

    Parameters
    ----------
    path
        The files, as paths or URLs, or folders or patterns that stand for them. One compressed
        with gzip or zlib is unpacked into the cache folder, once.
    index_path
        For each, a text file with a record's offset and size on every line, given in the same
        ways. A file without one is scanned.
    features
        A `tfrecord.FixedLenFeature` or `tfrecord.VarLenFeature` for each key.
    """
    if not features or not all(isinstance(feature, Feature) for feature in features.values()):
        raise PipelineError("`features` takes a dict of FixedLenFeature and VarLenFeature values.")
    names = Names(path, index_path, rf"{ENDING}|-\d+-of-\d+(\.gz)?$")
    held = open_dataset(names, INDEXER, context)
    return Reader(TFRecords(held, sampling, features), sampling, context)
