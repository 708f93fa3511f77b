"""The class that users define, build and run graphs through: DALI's interface over `Parts`."""

import contextlib
import inspect
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from feedline._core.callbacks import calling
from feedline._core.errors import PipelineError
from feedline._datasets.skipping import Skipped
from feedline._engine.planning.explain import explain
from feedline._engine.planning.placement import placed
from feedline._engine.profiling.profile import Profile
from feedline._frontends.graph import scope
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.pipeline import inspecting, storing
from feedline._frontends.pipeline.attributes import assignable, setting, takes_settings
from feedline._frontends.pipeline.dali_names import PipelineNames
from feedline._frontends.pipeline.dot import to_dot
from feedline._frontends.pipeline.parts import Parts
from feedline._frontends.pipeline.runtime import Runtime, unique_names
from feedline._frontends.pipeline.settings import Settings
from feedline._frontends.serialization import loading


class Pipeline(PipelineNames):
    """A graph of operators, and the threads that run it.

    Define the graph with `@pipeline_def`, inside `with pipe:` ending in `set_outputs`, or by
    overriding `define_graph`. Then call `run` for each batch, or use a framework's iterator.
    Threads may share one: they take turns, and each batch goes to one of them.
    """

    @takes_settings
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # The only attribute of ours, as subclasses take names such as `_input` and `_copy`.
        self._feedline = Parts(Settings(*args, **kwargs))

    batch_size = max_batch_size = setting("batch_size")
    num_threads = setting("threads")
    device_id = setting("device_id")
    exec_pipelined = setting("exec_pipelined")
    exec_async = setting("exec_async")
    exec_dynamic = setting("exec_dynamic")
    exec_separated = setting("exec_separated")
    prefetch_queue_depth = setting("prefetch_queue_depth")
    cpu_queue_size = setting("cpu_queue_size")
    gpu_queue_size = setting("gpu_queue_size")
    set_affinity = setting("set_affinity")
    max_streams = setting("max_streams")
    default_cuda_stream_priority = setting("default_cuda_stream_priority")
    enable_memory_stats = setting("enable_memory_stats")
    py_num_workers = setting("py_num_workers")
    py_start_method = setting("py_start_method")
    stream_policy = setting("stream_policy")
    concurrency = setting("concurrency")

    @property
    def seed(self) -> int:
        return self._feedline.seed

    @assignable
    def on_error(self) -> str:
        return self._feedline.settings.on_error

    def __repr__(self) -> str:
        return inspecting.describe(type(self).__name__, getattr(self, "_feedline", None))

    # Defining

    @staticmethod
    def current() -> "Pipeline | None":
        """Return the pipeline that this thread is defining, or whose Python function it is in."""
        return scope.current() or (calling.pipeline() if calling.pipeline else None)

    @staticmethod
    def push_current(pipeline: "Pipeline") -> "Pipeline | None":
        """Make a pipeline the current one, and return the one that was."""
        previous = scope.current()
        scope.push(pipeline)
        return previous

    @staticmethod
    def pop_current() -> None:
        scope.pop()

    def __enter__(self) -> Self:
        scope.push(self)
        return self

    def __exit__(self, *exception: object) -> None:
        scope.pop()

    def define_graph(self) -> Any:
        """Override this to make the nodes and return the outputs."""
        raise PipelineError(
            "The pipeline has no outputs: call `set_outputs`, or override `define_graph`."
        )

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Say what `run` returns. An array or a number becomes a constant for every sample."""
        self._feedline.set_outputs(output_data_nodes)

    def add_sink(self, edge: DataNode) -> None:
        """Have a node run although no output needs it."""
        self._feedline.sinks += (edge._port.node,)

    @property
    def num_outputs(self) -> int:
        return len(defined(self).outputs)

    def output_dtype(self) -> list[Any]:
        """Return the type that was declared for each output, or None."""
        return [output.dtype for output in defined(self).declared_outputs()]

    def output_ndim(self) -> list[int | None]:
        """Return the number of axes that was declared for each output, or None."""
        return [output.ndim for output in defined(self).declared_outputs()]

    # Building

    @assignable
    def _runtime(self) -> Runtime:
        """A short way in, for tests and benchmarks."""
        return built(self)

    def build(self) -> None:
        """Plan the graph and open its readers. Running does this if need be."""
        built(self)

    def start_py_workers(self) -> None:
        """Start the processes of parallel external sources. Building does this, so it builds."""
        self.build()

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """Return the sizes in bytes of the workers' shared memory: in all, and for each sample."""
        runtime = self._feedline.runtime
        return (
            runtime.shared_memory() if runtime else {"capacities": [], "per_sample_capacities": []}
        )

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """Return a reader's size and sharding, or a dict of that for every reader."""
        runtime = built(self)
        if name is None:
            return {key: runtime.reader_meta(key) for key in runtime.readers}
        return runtime.reader_meta(name)

    def epoch_size(self, name: str | None = None) -> Any:
        """Return the samples in all of a reader's shards, padding included, or a dict of that."""
        if name is None:
            return {key: self.epoch_size(key) for key in built(self).readers}
        return self.reader_meta(name)["epoch_size_padded"]

    @assignable
    def skipped(self) -> list[Skipped]:
        """The samples that `on_error="skip"` has left out so far, with their source and cause."""
        return built(self).executor.skipped

    # Running

    def iter_setup(self) -> None:
        """Override this to `feed_input` before each iteration; StopIteration ends the epoch."""

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queue a copy of a batch for an external source.

        With the CUDA back end, a "gpu" source first waits for `cuda_stream`. `use_copy_kernel` is
        a hint.
        """
        feed = built(self).feed(data_node)  # with no lock, which a `run` may hold for long
        feed.enqueue(feed.prepared(data, layout, cuda_stream))

    def input_feed_count(self, input_name: str) -> int:
        """Return how many batches to feed an external source to fill the prefetch queue."""
        built(self).feed(input_name)
        return built(self).schedule.depth

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[TensorList, ...]:
        """Return the next batch of each output, after feeding external sources by name.

        StopIteration means that an external source has ended its epoch; `reset` starts the next.
        """
        with self._feedline.lock:
            if pipeline_inputs:
                built(self).feed_all(pipeline_inputs)
            self.schedule_run()
            return self.share_outputs()

    def schedule_run(self) -> None:
        """Start work on the next batches, as far as the prefetch queue has room."""
        with self._feedline.lock:
            (self._feedline.runtime or built(self)).schedule.fill(self.iter_setup)

    def share_outputs(self, cuda_stream: Any = None) -> tuple[TensorList, ...]:
        """Wait for the oldest scheduled batch, and return it."""
        with self._feedline.lock:
            return _scheduled(self).take()

    outputs = share_outputs

    def release_outputs(self) -> None:
        """Do nothing: a batch's memory is used again only when the last view of it is gone."""

    def reset(self) -> None:
        """Start the external sources' next epoch, if they have ended this one."""
        with self._feedline.lock:
            built(self).schedule.start_epoch()

    def empty(self) -> bool:
        """Return whether no batch is scheduled."""
        return not len((self._feedline.runtime or built(self)).schedule)

    def output_stream(self) -> None:
        """Return None: outputs are complete when they are returned, so there is no CUDA stream."""

    def enable_api_check(self, enable: bool) -> None:
        """Do nothing: `run`, `schedule_run` and iterators may always be mixed."""

    def executor_statistics(self) -> dict[str, Any]:
        """Return an empty dict, as DALI's default executor does. Operators own no buffers."""
        return {}

    # Looking inside

    def explain(self) -> str:
        """Return the plan as text: the steps in order, where they run, and which were fused."""
        parts = defined(self)
        ran = parts.runtime.executor.plan_as_run() if parts.runtime else None
        return explain(ran or placed(parts.plan(), parts.settings.device_id), has_run=bool(ran))

    def save_graph_to_dot_file(
        self,
        filename: str | Path,
        *,
        show_tensors: bool = False,
        show_ids: bool | None = None,
        use_colors: bool = False,
    ) -> None:
        """Write the plan for Graphviz, with dashed arrows for values that are fused away.

        `show_tensors` draws each value as a node, and `use_colors` colours operators by device.
        `show_ids` has no effect, as in DALI.
        """
        plan = defined(self).plan()
        text = to_dot(plan, unique_names(plan.nodes), show_tensors, use_colors)
        Path(filename).write_text(text, encoding="utf-8")

    def profile(self, batches: int = 20) -> Profile:
        """Run some batches as fast as they come, and return a report of where the time went.

        They are those of a copy, so this pipeline keeps its place, unless an external source
        cannot be run twice. Use `profiling` to measure a training loop.
        """
        if batches < 1:
            raise PipelineError(f"`batches` must be positive; got {batches}.")
        pipe = copy_of(self) if inspecting.can_copy(defined(self)) else self
        with Pipeline.profiling(pipe) as report:
            # The first batch, which may have to wait for the compiler, is not measured.
            inspecting.run_batches(pipe.run, pipe.reset, batches + 1)
        return report

    def profiling(self) -> contextlib.AbstractContextManager[Profile]:
        """Record the batches that a `with` block takes. The report is filled in at its end."""
        return inspecting.profiling(built(self), self.num_threads, self._feedline.lock)

    def preview(
        self,
        path: str | Path | None = None,
        *,
        samples: int = 16,
        columns: int | None = None,
        class_names: Sequence[str] | Mapping[int, str] | None = None,
        box_layout: str | None = None,
    ) -> Any:
        """Draw the next batch, which stays the next, and return a Pillow image of it.

        Parameters
        ----------
        path
            Where to save the picture, in the format of its extension.
        samples, columns
            How many samples to show at most, and how many in a row.
        class_names
            What to write in place of each label.
        box_layout
            "xyXY" for corners, "xyWH" for a corner and extents, or "uvWH" for the centre and
            extents. By default it is read from the graph.
        """
        options = samples, columns, class_names, box_layout
        with self._feedline.lock:
            self.schedule_run()
            picture = inspecting.preview(self._feedline, _scheduled(self), *options)
        if path is not None:
            picture.save(path)
        return picture

    # Storing and resuming

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: str | Path | None = None
    ) -> bytes:
        """Return, and perhaps write, the graph and its settings in DALI's format.

        The state of a run is not included: see `checkpoint`. `define_graph` is an old way to give
        a pipeline its graph.
        """
        if define_graph is not None:
            _define(self, define_graph)
        serialized = storing.serialize(defined(self))
        if filename is not None:
            Path(filename).write_bytes(serialized)
        return serialized

    @classmethod
    def deserialize(
        cls,
        serialized_pipeline: bytes | None = None,
        filename: str | Path | None = None,
        **kwargs: Any,
    ) -> Self:
        """Load and build what feedline or DALI serialized, from bytes or from a file.

        Further arguments are the constructor's, and replace the stored ones.
        """
        if (serialized_pipeline is None) == (filename is None):
            raise PipelineError("Give exactly one of `serialized_pipeline` and `filename`.")
        stored = loading.parse(Path(filename).read_bytes() if filename else serialized_pipeline)
        pipeline = cls.__new__(cls)  # a subclass's constructor would make a graph of its own
        Pipeline.__init__(pipeline, **stored.settings.arguments(**kwargs))
        _define(pipeline, lambda: loading.define(stored))
        pipeline.build()
        return pipeline

    def deserialize_and_build(self, serialized_pipeline: bytes) -> None:
        """Load a serialized graph into this pipeline, whose own settings win where it has them."""
        stored = loading.parse(serialized_pipeline)
        self._feedline.adopt(Settings(**stored.settings.arguments()))
        _define(self, lambda: loading.define(stored))
        self.build()

    def checkpoint(self, filename: str | Path | None = None) -> bytes:
        """Return, and perhaps write, the state after the last batch that was returned."""
        with self._feedline.lock:
            stored = built(self).stored_checkpoint()
        if filename is not None:
            Path(filename).write_bytes(stored)
        return stored

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return self._feedline.settings.checkpoint is not None


Pipeline.__doc__ = f"{inspect.getdoc(Pipeline)}\n\n{inspect.getdoc(Settings)}"


def _define(pipe: Pipeline, define_graph: Callable[[], Any]) -> None:
    if pipe._feedline.is_defined:
        raise PipelineError("The pipeline's graph is already defined.")
    with pipe:
        outputs = define_graph()
    pipe.set_outputs(*(outputs if isinstance(outputs, list | tuple) else [outputs]))


def defined(pipe: Pipeline) -> Parts:
    """Return a pipeline's parts, once they have outputs."""
    parts = pipe._feedline
    if not parts.is_defined:
        with parts.lock:
            if not parts.is_defined:  # by a thread that came first
                _define(pipe, pipe.define_graph)
    if not parts.outputs:
        raise PipelineError("The pipeline has no outputs.")
    return parts


def built(pipe: Pipeline) -> Runtime:
    """Return what runs a pipeline, which is built if need be."""
    parts = pipe._feedline
    if parts.runtime:
        return parts.runtime
    with parts.lock:
        if parts.runtime:  # by a thread that came first
            return parts.runtime
        runtime = defined(pipe).build()
        runtime.executor.run_for(weakref.ref(pipe))
        weakref.finalize(pipe, runtime.executor.close)
        return runtime


def _scheduled(pipe: Pipeline) -> Runtime:
    runtime = pipe._feedline.runtime or built(pipe)
    if not runtime.schedule.in_flight:
        runtime.schedule.catch_up(pipe.iter_setup, pipe._feedline.lock)
    return runtime


def copy_of(pipe: Pipeline, **changes: Any) -> Pipeline:
    """Return an unbuilt pipeline with the same graph. An open seed is drawn anew."""
    copy = Pipeline.__new__(Pipeline)
    copy._feedline = defined(pipe).copy(**changes)
    return copy
