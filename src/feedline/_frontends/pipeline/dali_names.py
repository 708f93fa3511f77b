"""The underscore names of DALI's pipelines and iterators that public programs use.

Each is a view of feedline's own state. The few that an iterator's loop is made of, such as
`_get_outputs`, are real methods of `iterators.base`, so that overriding them has its effect.
"""

import contextlib
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._frontends.pipeline.attributes import assignable


def _setting(name: str, shown_as: str | None = None) -> Any:
    """As in DALI, assigning counts only after the constructor, and before the pipeline is built."""

    def assign(pipe: Any, value: Any) -> None:
        if hasattr(pipe, "_feedline") and not pipe._feedline.runtime:
            pipe._feedline.change(**{name: value})

    return property(operator.attrgetter(shown_as or f"_feedline.settings.{name}"), assign)


def _method(name: str) -> Any:
    return assignable(operator.attrgetter(name))


class PipelineNames:
    _max_batch_size = _setting("batch_size")
    _num_threads = _setting("num_threads", "num_threads")
    _device_id = _setting("device_id")
    _seed = _setting("seed", "seed")
    _prefetch_queue_depth = _setting("prefetch_queue_depth")
    _exec_pipelined = _setting("exec_pipelined")
    _exec_async = _setting("exec_async")
    _enable_checkpointing = _setting("enable_checkpointing")
    _py_num_workers = _setting("py_num_workers")

    _built = assignable(lambda pipe: pipe._feedline.runtime is not None)
    _last_iter = assignable(
        lambda pipe: pipe._built and pipe._feedline.runtime.schedule.epoch_ended
    )

    _prefetch = _run = _run_once = _method("schedule_run")
    _share_outputs = _outputs = _method("share_outputs")
    _release_outputs = _method("release_outputs")

    def _check_api_type_scope(self, type: Any) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()  # the ways to run a pipeline may always be mixed


def _count(name: str, convert: Callable[[Any], Any] = lambda value: value) -> Any:
    """An attribute of the iterator's `Epochs`. The constructor overrides what came before it."""

    def assign(iterator: Any, value: Any) -> None:
        if hasattr(iterator, "_feedline_epochs"):
            setattr(iterator._feedline_epochs, name, convert(value))

    return property(operator.attrgetter(f"_feedline_epochs.{name}"), assign)


def _counts(name: str) -> Any:
    return assignable(lambda iterator: np.array(getattr(iterator._feedline_epochs, name), np.int64))


def _reader_fact(key: str) -> Any:
    def read(iterator: Any) -> Any:
        if not iterator._reader_name:
            raise AttributeError(f"Only an iterator with a `reader_name` knows the {key}.")
        return iterator._pipes[0].reader_meta(iterator._reader_name)[key]

    return assignable(read)


class IteratorNames:
    size = _size = _count("size", int)
    _counter = _count("counted", int)
    _last_batch_policy = _count("policy")
    _last_batch_padded = _count("is_padded", bool)

    _num_gpus = assignable(lambda iterator: len(iterator._pipes))
    _output_categories = assignable(lambda iterator: set(iterator.output_map))
    _enable_checkpointing = assignable(lambda iterator: iterator._pipes[0]._enable_checkpointing)
    _size_no_pad = _reader_fact("epoch_size")
    _shards_num = _reader_fact("number_of_shards")
    _is_stick_to_shard = _reader_fact("stick_to_shard")
    _shards_id = _counts("shard_ids")
    _shard_sizes_per_gpu = _shard_sizes_per_gpu_initial = _counts("shard_sizes")
    # DALI counts here what an epoch has taken from the next. With a reader, ours take nothing.
    _counter_per_gpu = assignable(lambda iterator: np.zeros(iterator._shards_num, np.int64))

    _first_batch: Any = None  # where a subclass's constructor keeps the step that it took early

    def _remove_padded(self: Any) -> tuple[Any, Any]:
        """Return for each pipeline whether the latest step is to be cut short, and its length."""
        if self._feedline_epochs.kept() is None:
            return False, -1
        lengths = np.array(self._feedline_epochs.own_samples())
        return lengths < self.batch_size, lengths

    def _report_no_data_in_pipeline(self) -> None:
        raise PipelineError("The pipelines gave no batch.")
