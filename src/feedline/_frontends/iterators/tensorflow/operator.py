"""`DALIIterator`: an operator that gives a pipeline's next batch each time that it runs."""

import collections
import functools
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from feedline._core.errors import PipelineError
from feedline._frontends.iterators.coordinates import coordinates
from feedline._frontends.iterators.tensorflow.outputs import as_shape, checked_batches, dense
from feedline._frontends.pipeline.pipeline import Pipeline

LegacyOutputs = collections.namedtuple("LegacyOutputs", ["batch", "label"])

_serialized: weakref.WeakKeyDictionary[Pipeline, bytes] = weakref.WeakKeyDictionary()


def serialize_pipeline(pipeline: Pipeline) -> bytes:
    """Return `pipeline.serialize()`."""
    return pipeline.serialize()


class _Stream:
    """A pipeline of its own, which is built when the operator first runs."""

    def __init__(self, serialized: bytes, settings: Mapping[str, Any]) -> None:
        self._load = functools.partial(Pipeline.deserialize, serialized, **settings)
        self._pipeline: Pipeline | None = None
        self._lock = threading.Lock()

    def next(self, dtypes: list[Any], shapes: list[Any], sparse: list[bool]) -> list[np.ndarray]:
        with self._lock:
            self._pipeline = self._pipeline or self._load()
            batches = checked_batches(self._pipeline.run(), dtypes)
        arrays = []
        for position, batch in enumerate(batches):
            if sparse[position]:
                indices, shape = coordinates(batch.shapes)
                arrays += [indices, batch.flat(), np.array(shape, np.int64)]
            else:
                arrays.append(dense(batch, position, shapes[position]))
        return arrays


# Eager calls with equal arguments continue one stream, for as long as the process lives.
_eager_streams: dict[tuple[bytes, str], _Stream] = {}


def _stream(serialized: bytes, settings: Mapping[str, Any], declared: Any) -> _Stream:
    stream = _Stream(serialized, settings)
    if not tf.executing_eagerly():
        return stream
    return _eager_streams.setdefault((serialized, repr((settings, declared))), stream)


def _padded(name: str, values: Sequence[Any], count: int, filler: Any) -> list[Any]:
    if len(values) > count:
        raise PipelineError(f"`{name}` has {len(values)} entries, but `dtypes` has {count}.")
    return [*values, *[filler] * (count - len(values))]


def DALIIteratorWrapper(
    pipeline: Pipeline | None = None,
    serialized_pipeline: bytes | None = None,
    sparse: Sequence[bool] = (),
    shapes: Sequence[Any] = (),
    dtypes: Sequence[tf.DType] = (),
    batch_size: int = -1,
    prefetch_queue_depth: int | Mapping[str, int] = 2,
    exec_dynamic: bool | None = None,
    *,
    num_threads: int = -1,
    device_id: int | None = -1,
    name: str | None = None,
    shape: Sequence[int] | None = None,
    label_type: tf.DType | None = None,
    height: int | None = None,
    width: int | None = None,
    exec_separated: bool = False,
    cpu_prefetch_queue_depth: int = -1,
    gpu_prefetch_queue_depth: int = -1,
    enable_memory_stats: bool = False,
) -> Sequence[Any]:
    """Return a tensor for each of a pipeline's outputs, from a copy of it that starts afresh.

    Parameters
    ----------
    pipeline, serialized_pipeline
        The pipeline, or what its `serialize` returned.
    dtypes, shapes
        The type of each output, and its shape with the batch axis. `()` allows any shape.
    sparse
        For each output, whether it comes as a `tf.SparseTensor`, whose samples may differ in shape.
    batch_size
        By default the first extent in `shapes`, or else the pipeline's.
    num_threads, device_id, prefetch_queue_depth, cpu_prefetch_queue_depth, gpu_prefetch_queue_depth
        Replace the pipeline's settings.
    name
        The operator's name in the graph.
    shape, label_type
        The older form, for float32 images and labels, int32 by default. They come as the fields
        `batch` and `label`.
    height, width
        With `batch_size`, the oldest form, for float32 RGB images and float32 labels.
    exec_dynamic, exec_separated, enable_memory_stats
        Tuning hints for DALI. They have no effect here.
    """
    if height is not None and width is not None:
        shape, label_type = [batch_size, height, width, 3], label_type or tf.float32
    if shape is not None:
        shapes, dtypes = [shape, ()], [tf.float32, label_type or tf.int32]
    if not dtypes:
        raise PipelineError("`dtypes` needs the type of each of the pipeline's outputs.")
    if serialized_pipeline is None:
        if pipeline is None:
            raise PipelineError("Give a `pipeline` or a `serialized_pipeline`.")
        if pipeline not in _serialized:  # an eager loop asks at every step
            _serialized[pipeline] = pipeline.serialize()
        serialized_pipeline = _serialized[pipeline]
    dtypes = list(map(tf.as_dtype, dtypes))
    sparse = _padded("sparse", sparse, len(dtypes), False)
    shapes = list(map(as_shape, _padded("shapes", shapes, len(dtypes), None)))
    shapes = [each if each.rank else tf.TensorShape(None) for each in shapes]
    if batch_size == -1 and shapes[0].rank:
        batch_size = shapes[0].as_list()[0]
    depth = max(cpu_prefetch_queue_depth, gpu_prefetch_queue_depth)
    settings = {
        "batch_size": batch_size,
        "num_threads": num_threads,
        "device_id": device_id,
        "prefetch_queue_depth": depth if depth > 0 else prefetch_queue_depth,
    }
    settings = {key: value for key, value in settings.items() if value != -1}
    stream = _stream(serialized_pipeline, settings, (dtypes, shapes, sparse))
    results = _apply(stream, dtypes, shapes, sparse, name)
    return results if shape is None else LegacyOutputs(*results)


def _apply(
    stream: _Stream, dtypes: list[Any], shapes: list[Any], sparse: list[bool], name: str | None
) -> list[Any]:
    flat_types = []
    for dtype, is_sparse in zip(dtypes, sparse, strict=True):
        flat_types += [tf.int64, dtype, tf.int64] if is_sparse else [dtype]

    step = functools.partial(stream.next, dtypes, shapes, sparse)
    tensors = iter(tf.nest.flatten(tf.numpy_function(step, [], flat_types, name=name)))
    results = []
    for shape, is_sparse in zip(shapes, sparse, strict=True):
        if is_sparse:
            results.append(tf.SparseTensor(next(tensors), next(tensors), next(tensors)))
        else:
            results.append(next(tensors))
            results[-1].set_shape(shape)
    return results


def DALIIterator() -> Callable[..., Sequence[Any]]:
    """Return `DALIIteratorWrapper`, the function that adds a pipeline to a TensorFlow program."""
    return DALIIteratorWrapper


def DALIRawIterator() -> Callable[..., Sequence[Any]]:
    """Return a `DALIIterator` whose first argument is a serialized pipeline."""
    return functools.partial(DALIIteratorWrapper, None)
