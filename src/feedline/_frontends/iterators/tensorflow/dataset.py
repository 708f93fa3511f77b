"""Pipelines as `tf.data` datasets.

Each iterator of a dataset gets its own copy of the pipeline, which lives as long as the iterator
holds the key to it. The key is zipped with the input datasets, and an operator then feeds and runs
the copy. Inputs thus stay in the graph, and work in sessions too. A generator could own the copy,
but TensorFlow's changes `malloc` for the whole process, and prints an error at exit.
"""

import atexit
import functools
import itertools
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from feedline._core.data import buffers
from feedline._core.graph.node import Node
from feedline._frontends.iterators.tensorflow.inputs import BoundInput, bind, unpadded
from feedline._frontends.iterators.tensorflow.outputs import as_shape, checked_batches, dense
from feedline._frontends.pipeline.pipeline import Pipeline, copy_of, defined

_PATIENCE_AT_EXIT, _BETWEEN_CALLS = 30, 0.05  # seconds


def dataset_options() -> tf.data.Options:
    """Return options that keep `tf.data` from rewriting or tuning a dataset."""
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.autotune.enabled = False
    return options


def _element_spec(dtypes: Any, shapes: Any) -> tuple[tf.TensorSpec, ...]:
    if not isinstance(dtypes, list | tuple):
        dtypes, shapes = [dtypes], [shapes]
    if not dtypes or not all(isinstance(dtype, tf.DType) for dtype in dtypes):
        raise TypeError(f"`output_dtypes` takes a tf.DType for each output; got {dtypes}.")
    shapes = [None] * len(dtypes) if shapes is None else shapes
    if not isinstance(shapes, list | tuple) or len(shapes) != len(dtypes):
        raise ValueError(
            f"`output_shapes` needs {len(dtypes)} shapes, as there are that many types."
        )
    return tuple(map(tf.TensorSpec, map(as_shape, shapes), dtypes))


def _either(name: str, current: Any, old: Any) -> Any:
    if current is not None and old is not None:
        raise ValueError(f"`{name}` is an old name for `output_{name}`; give only one of them.")
    return old if current is None else current


class _Calls:
    """Ends every dataset before Python does.

    Python kills a thread that wants the GIL after that, and `tf.data` would wait for it for ever.
    """

    def __init__(self) -> None:
        self.have_ended, self.running = False, set[object]()
        atexit.register(self._end)

    def _end(self) -> None:
        self.have_ended, deadline = True, time.monotonic() + _PATIENCE_AT_EXIT
        was_running = True
        while was_running and time.monotonic() < deadline:
            was_running = bool(self.running)
            time.sleep(_BETWEEN_CALLS)


_CALLS = _Calls()


class _Copies:
    """The running copies of a pipeline, one for each iterator."""

    def __init__(
        self, make: Callable[[], Pipeline], inputs: list[BoundInput], spec: Sequence[tf.TensorSpec]
    ) -> None:
        self._make, self._inputs, self._spec = make, inputs, spec
        self._dtypes = [output.dtype for output in spec]
        self._unused: dict[int, Pipeline] = {}
        self._running: dict[int, Pipeline] = {}
        self._keys = itertools.count()

    def _open(self) -> np.ndarray:
        """Return a new copy's key. It is aligned, so that TensorFlow holds this very array."""
        token = buffers.allocate(8).view(np.int64)
        token[0] = key = next(self._keys)
        self._unused[key] = self._make()
        weakref.finalize(token, self._running.pop, key, None).atexit = False
        return token

    def keys(self, _: tf.Tensor) -> tf.data.Dataset:
        token = tf.numpy_function(self._open, [], tf.int64)
        return tf.data.Dataset.from_tensors(token).repeat()

    def _run(self, token: np.ndarray, fed: Sequence[Any]) -> list[Any]:
        if (key := token.item()) in self._unused:  # so that a key that was copied loses nothing
            self._running[key] = self._unused.pop(key)
        pipeline = self._running[key]
        given = list(zip(self._inputs, map(unpadded, fed), strict=True))
        # The dataset ends with the first input of samples to run out, as `zip` would end it.
        count = min((len(data) for input, data in given if not input.gives_batches), default=0)
        is_tail = 0 < count < pipeline.max_batch_size
        for input, data in given:
            pipeline.feed_input(input.name, data[:count] if is_tail else data, input.layout)
        batches = checked_batches(pipeline.run(), self._dtypes)
        return [True, *(dense(batch, i, self._spec[i].shape) for i, batch in enumerate(batches))]

    def step(self, key: tf.Tensor, *fed: Any) -> tuple[tf.Tensor, ...]:
        """Return whether there was another batch, and then its outputs."""

        def run(key: np.ndarray, *arrays: np.ndarray) -> list[Any]:
            _CALLS.running.add(call := object())
            try:
                if not _CALLS.have_ended:
                    return self._run(key, tf.nest.pack_sequence_as(fed, arrays))
            except StopIteration:
                pass
            finally:
                _CALLS.running.remove(call)
            return [False, *(np.zeros(0, dtype.as_numpy_dtype) for dtype in self._dtypes)]

        arguments = [key, *tf.nest.flatten(fed)]
        return tuple(tf.numpy_function(run, arguments, [tf.bool, *self._dtypes]))

    def outputs(self, _: tf.Tensor, *tensors: tf.Tensor) -> tuple[tf.Tensor, ...]:
        for tensor, output in zip(tensors, self._spec, strict=True):
            tensor.set_shape(output.shape)
        return tensors


class DALIDataset(tf.data.Dataset):
    """An endless dataset of a pipeline's batches, as tuples. Each iterator starts afresh.

    Parameters
    ----------
    pipeline
        Its graph is copied, and it is never run itself.
    output_dtypes, output_shapes
        The type of each output, and its shape with the batch axis, or None for any. A shape may add
        or leave out axes of extent 1. `dtypes` and `shapes` are their old names.
    batch_size, num_threads, device_id, prefetch_queue_depth
        Replace the pipeline's own settings, if they are given.
    exec_separated, cpu_prefetch_queue_depth, gpu_prefetch_queue_depth
        With the first, the larger of the other two is the `prefetch_queue_depth`.
    fail_on_device_mismatch, exec_dynamic
        Without effect: batches are made on the host, and TensorFlow moves them.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        exec_separated: bool = False,
        exec_dynamic: bool = False,
        prefetch_queue_depth: int | None = None,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError(f"`pipeline` takes a Pipeline; got {pipeline!r:.100}.")
        self._spec = _element_spec(
            _either("dtypes", output_dtypes, dtypes), _either("shapes", output_shapes, shapes)
        )
        sources = [n for n in defined(pipeline).plan().nodes if n.schema.name == "_external_source"]
        inputs = self._bind_inputs(sources)
        if exec_separated:
            prefetch_queue_depth = max(cpu_prefetch_queue_depth, gpu_prefetch_queue_depth)
        batch_size = (pipeline.max_batch_size or 1) if batch_size is None else batch_size
        changes = {
            "batch_size": batch_size,
            "num_threads": num_threads,
            "device_id": device_id,
            # A fed pipeline cannot work ahead of its inputs, so `tf.data` does it instead.
            "prefetch_queue_depth": 1 if inputs else prefetch_queue_depth,
        }
        given = {name: value for name, value in changes.items() if value is not None}
        make = functools.partial(copy_of, pipeline, **given)
        copies, batch_size = _Copies(make, inputs, self._spec), make().max_batch_size
        # A short last batch is kept, unless a declared shape or a source that is not fed is full.
        only_full = len(sources) > len(inputs) or any(
            s.shape.rank and s.shape[0] for s in self._spec
        )
        with tf.device("/cpu:0"):
            convert_not = tf.autograph.experimental.do_not_convert
            keys = tf.data.Dataset.range(1).flat_map(convert_not(copies.keys))
            fed = [input.batches(batch_size, only_full) for input in inputs]
            steps = tf.data.Dataset.zip((keys, *fed)).map(convert_not(copies.step))
            steps = steps.take_while(convert_not(lambda goes_on, *_: tf.reshape(goes_on, ())))
            steps = steps.map(convert_not(copies.outputs))
            steps = (
                steps.prefetch(prefetch_queue_depth or pipeline.cpu_queue_size) if inputs else steps
            )
            self._steps = steps.with_options(dataset_options())
        super().__init__(self._steps._variant_tensor)

    def _bind_inputs(self, sources: Sequence[Node]) -> list[BoundInput]:
        if sources:
            raise ValueError(
                f"{sources[0]!r}: external sources need experimental.DALIDatasetWithInputs."
            )
        return []

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._steps]

    @property
    def element_spec(self) -> tuple[tf.TensorSpec, ...]:
        return self._spec


class DALIDatasetWithInputs(DALIDataset):
    """A `DALIDataset` whose pipeline may have external sources. It ends when one of them does.

    `input_datasets` maps the name of each that has no `source` to a dataset of single samples, or
    to an `Input`. The other arguments are `DALIDataset`'s.
    """

    def __init__(
        self, *args: Any, input_datasets: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> None:
        self._given_inputs = input_datasets
        super().__init__(*args, **kwargs)

    def _bind_inputs(self, sources: Sequence[Node]) -> list[BoundInput]:
        return bind(self._given_inputs, sources)


def dataset_compatible_tensorflow() -> bool:
    """Return True: the datasets work with every TensorFlow that feedline supports."""
    return True
