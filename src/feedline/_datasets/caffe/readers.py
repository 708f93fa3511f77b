"""The readers of Caffe's and Caffe2's LMDB databases."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.rows import from_rows, owners_of
from feedline._core.data.sizes import require_within
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.caffe.databases import Databases, Messages
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context

# The numbers of the fields of Caffe's Datum, and of Caffe2's TensorProto.
_CHANNELS, _HEIGHT, _WIDTH, _DATA, _LABEL, _FLOAT_DATA, _ENCODED = range(1, 8)
_DIMS, _TYPE, _FLOATS, _INT32S, _BYTES, _STRINGS, _INT64S = 1, 2, 3, 4, 5, 6, 10
# A TensorProto's types.
_FLOAT, _INT32, _BYTE, _STRING, _INT64 = 1, 2, 3, 4, 10
_NUMBERS = {_FLOAT: (_FLOATS, np.float32), _INT32: (_INT32S, np.int32), _INT64: (_INT64S, np.int64)}


def _shaped(messages: Messages, elements: Batch, shapes: np.ndarray) -> Batch:
    misfits = (shapes < 0).any(axis=1) | (shapes.prod(axis=1, dtype=float) != elements.volumes)
    messages.refuse(misfits, "its pixels do not fill its height, width and channels")
    return replace(elements, shapes=np.ascontiguousarray(shapes))


class Datums(Databases):
    def __init__(self, paths: Sequence[str], has_image: bool, has_label: bool) -> None:
        super().__init__(paths)
        self._has_image, self._has_label = has_image, has_label

    def _image(self, datums: Messages, context: Context) -> Batch:
        is_float = (datums.counts[_FLOAT_DATA] > 0) & (datums.sizes[_DATA] == 0)
        if datums.agreed(is_float, "its type"):
            return datums.numbers_of(_FLOAT_DATA, np.float32)
        is_raw = (datums.counts[_ENCODED] > 0) & (datums.values[_ENCODED] == 0)
        if not datums.agreed(is_raw, "its encoding"):
            return datums.bytes_of(_DATA)
        shapes = datums.values[[_CHANNELS, _HEIGHT, _WIDTH]].T
        planes = _shaped(datums, datums.bytes_of(_DATA), shapes)
        return context.render(Recipe.of(planes).transposed((1, 2, 0)))

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch]:
        datums = Messages(self, numbers, self.read_records(numbers, context), -1, context)
        outputs = [self._image(datums, context)] if self._has_image else []
        if self._has_label:
            present = datums.counts[_LABEL] > 0
            outputs.append(from_rows(datums.values[_LABEL][present].astype(np.int32), 1 * present))
        return outputs


def _count_outputs(arguments: Arguments) -> int:
    if not (count := arguments["image_available"] + arguments["label_available"]):
        raise PipelineError("with neither an image nor a label, there is nothing to read.")
    return count


@operator("readers.caffe", Role.SOURCE, devices=("cpu",), outputs=_count_outputs)
def caffe(
    *,
    path: tuple[str, ...],
    image_available: bool = True,
    label_available: bool = True,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read LMDB databases of Caffe's Datum messages, returning each one's data and int32 label.

    Raw pixels, which Caffe stores plane by plane, come in the order HWC.

    Parameters
    ----------
    path
        The databases' folders or files.
    image_available, label_available
        Whether to return the data and the label.
    """
    return Reader(Datums(path, image_available, label_available), sampling, context)


class _Labels(enum.IntEnum):
    SINGLE, SPARSE, DENSE, WEIGHTED, NONE = range(5)


@dataclass(frozen=True)
class Contents:
    """image_available
        Whether the first tensor is an image: encoded, or bytes of the shape HWC.
    label_type
        What comes next: 0 for one label, 1 for the numbers of the classes present, 2 for a vector,
        3 for the numbers of classes and then their weights, and 4 for no label. Types 1 and 3 give
        two outputs: a vector with an element for each class, and the numbers as they are stored.
    num_labels
        The length of the vector that types 1 and 3 are expanded to.
    additional_inputs
        How many tensors of numbers follow the labels.
    bbox
        Whether a last tensor has the four integers of a box. It is empty if a record lacks it.
    """

    image_available: bool = True
    label_type: int = 0
    num_labels: int = 1
    additional_inputs: int = 0
    bbox: bool = False

    @staticmethod
    def check(arguments: Arguments) -> None:
        if not 0 <= arguments["label_type"] < len(_Labels):
            raise PipelineError(f"`label_type` must be 0 to 4; got {arguments['label_type']}.")
        if arguments["num_labels"] < 0 or arguments["additional_inputs"] < 0:
            raise PipelineError("`num_labels` and `additional_inputs` cannot be negative.")
        require_within("`additional_inputs`", np.array(arguments["additional_inputs"]), 1 << 16)
        if not Contents.outputs(arguments):
            raise PipelineError("with neither an image nor a label, there is nothing to read.")

    @staticmethod
    def outputs(arguments: Arguments) -> int:
        others = sum(arguments[name] for name in ("image_available", "additional_inputs", "bbox"))
        return others + {_Labels.NONE: 0, _Labels.SPARSE: 2, _Labels.WEIGHTED: 2}.get(
            arguments["label_type"], 1
        )


def _type_of(tensors: Messages) -> int:
    return tensors.agreed(np.where(tensors.counts[_TYPE], tensors.values[_TYPE], _FLOAT), "a type")


def _numbers(tensors: Messages) -> Batch:
    kind = _type_of(tensors)
    tensors.refuse(np.array([kind not in _NUMBERS]), "a tensor is not of float32, int32 or int64")
    return tensors.numbers_of(*_NUMBERS[kind])


def _picture(tensors: Messages) -> Batch:
    if (kind := _type_of(tensors)) == _STRING:
        tensors.refuse(tensors.counts[_STRINGS] != 1, "its image is not one string")
        return tensors.bytes_of(_STRINGS)
    dims = tensors.numbers_of(_DIMS, np.int64)
    is_wrong = (kind != _BYTE) | (dims.volumes < 2) | (dims.volumes > 3)
    tensors.refuse(is_wrong, "its image is neither encoded nor bytes with two or three axes")
    shapes = np.ones((len(dims), 3), np.int64)
    shapes[np.arange(3) < dims.shapes] = dims.flat()
    return _shaped(tensors, tensors.bytes_of(_BYTES), shapes)


class Tensors(Databases):
    def __init__(self, paths: Sequence[str], contents: Contents) -> None:
        super().__init__(paths)
        self._contents = contents

    def _labels(self, parts: Iterator[Messages]) -> list[Batch]:
        kind, classes = self._contents.label_type, self._contents.num_labels
        labels = _numbers(tensors := next(parts))
        if kind == _Labels.SINGLE:
            tensors.refuse(labels.volumes != 1, "it does not have exactly one label")
        if kind in (_Labels.SINGLE, _Labels.DENSE):
            return [labels]
        owners, indices = owners_of(labels.volumes), labels.flat()
        outside = np.bincount(owners, ~((indices >= 0) & (indices < classes)), len(labels))
        tensors.refuse(outside > 0, f"it has a class that `num_labels`, {classes}, leaves out")
        values = np.ones(1, labels.dtype)
        if kind == _Labels.WEIGHTED:
            weights = next(parts).numbers_of(_FLOATS, np.float32)
            tensors.refuse(weights.volumes != labels.volumes, "it lacks a weight for each class")
            values = weights.flat()
        vectors = np.zeros((len(labels), classes), values.dtype)
        vectors[owners, indices.astype(np.int64)] = values
        return [Batch.from_dense(vectors), labels]

    def read(self, numbers: np.ndarray, context: Context) -> list[Batch]:
        contents, records = self._contents, self.read_records(numbers, context)
        label_parts = {_Labels.NONE: 0, _Labels.WEIGHTED: 2}.get(_Labels(contents.label_type), 1)
        count = contents.image_available + label_parts + contents.additional_inputs
        parts = (Messages(self, numbers, records, part, context) for part in range(count))
        outputs = [_picture(next(parts))] if contents.image_available else []
        outputs += self._labels(parts) if label_parts else []
        outputs += map(_numbers, parts)
        if contents.bbox:
            present = Messages(self, numbers, records, -1, context).counts[1] > count
            boxes = np.zeros(0, np.int32)
            if len(chosen := np.flatnonzero(present)):
                tensors = Messages(self, numbers[chosen], records.take(chosen), count, context)
                found = tensors.numbers_of(_INT32S, np.int32)
                tensors.refuse(found.volumes != 4, "its box is not four int32 values")
                boxes = found.flat()
            outputs.append(from_rows(boxes, 4 * present))
        return outputs


@operator("readers.caffe2", Role.SOURCE, devices=("cpu",), outputs=Contents.outputs)
def caffe2(
    *, path: tuple[str, ...], contents: Contents, sampling: Sampling, context: Context
) -> Reader:
    """Read LMDB databases of Caffe2's TensorProtos, returning the image, labels and other tensors.

    Parameters
    ----------
    path
        The databases' folders or files.
    """
    return Reader(Tensors(path, contents), sampling, context)
