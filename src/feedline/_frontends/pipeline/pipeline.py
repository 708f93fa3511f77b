"""The class that users define, build and run graphs through."""

import contextlib
import inspect
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from feedline._core.errors import PipelineError
from feedline._datasets.skipping import Skipped
from feedline._engine.profiling.profile import Profile
from feedline._frontends.graph import scope
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.graph.tensors import TensorList
from feedline._frontends.pipeline import inspecting
from feedline._frontends.pipeline.runtime import Runtime
from feedline._frontends.pipeline.settings import Settings
from feedline._frontends.pipeline.storing import Storing


class Pipeline(Storing):
    """A graph of operators, and the threads that run it.

    Define the graph with `@pipeline_def`, inside `with pipe:` ending in `set_outputs`, or by
    overriding `define_graph`. Then call `run` for each batch, or use a framework's iterator.
    """

    # Subclasses use short names such as `_input` and `size` for themselves, so ours is mangled.
    __runtime: Runtime | None = None

    @staticmethod
    def current() -> "Pipeline | None":
        """Return the pipeline whose graph is being defined on this thread."""
        return scope.current()

    @staticmethod
    def push_current(pipeline: "Pipeline") -> "Pipeline | None":
        """Make a pipeline the current one, and return the one that was."""
        previous = scope.current()
        scope.push(pipeline)
        return previous

    @staticmethod
    def pop_current() -> None:
        scope.pop()

    def __repr__(self) -> str:
        state = "unbuilt"
        if self.__runtime:
            state = f"batches taken: {self.__runtime.schedule.consumed}"
        return inspecting.describe(self, state, self.__runtime.readers if self.__runtime else {})

    def _copy(self, **changes: Any) -> "Pipeline":
        """Return an unbuilt pipeline with the same graph. An open seed is drawn anew."""
        settings = {name: self._settings[name] for name in inspect.signature(Settings).parameters}
        settings.update({"seed": self._chosen_seed, **changes})
        copy = Pipeline(**settings)
        copy._output_nodes, copy._sink_nodes = self._defined_outputs(), self._sink_nodes
        return copy

    # Building

    @property
    def _runtime(self) -> Runtime:
        if self.__runtime is None:
            self.__runtime = Runtime(self._plan(), self._defined_outputs(), self._settings)
            self._settings["seed"], self._is_frozen = self.__runtime.seed, True
            weakref.finalize(self, self.__runtime.executor.close)
        return self.__runtime

    def build(self) -> None:
        """Plan the graph and open its readers. Running does this if need be."""
        _ = self._runtime

    def start_py_workers(self) -> None:
        """Start the processes of parallel external sources. Building does this, so it builds."""
        self.build()

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """Return the sizes in bytes of the workers' shared memory: in all, and for each sample."""
        if self.__runtime is None:
            return {"capacities": [], "per_sample_capacities": []}
        return self.__runtime.shared_memory()

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """Return a reader's size and sharding, or a dict of that for every reader."""
        readers = self._runtime.readers
        if name is not None and name not in readers:
            raise PipelineError(
                f"There is no reader named {name!r}; the readers are {list(readers)}."
            )
        return (
            {key: dict(meta) for key, meta in readers.items()}
            if name is None
            else dict(readers[name])
        )

    def epoch_size(self, name: str | None = None) -> Any:
        """Return the samples in all of a reader's shards, padding included, or a dict of that."""
        if name is None:
            return {key: self.epoch_size(key) for key in self._runtime.readers}
        return self.reader_meta(name)["epoch_size_padded"]

    @property
    def skipped(self) -> list[Skipped]:
        """The samples that `on_error="skip"` has left out so far, with their source and cause."""
        return self._runtime.executor.skipped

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
        feed = self._runtime.feed(data_node)
        feed.enqueue(feed.prepared(data, layout, cuda_stream))

    def input_feed_count(self, input_name: str) -> int:
        """Return how many batches to feed an external source to fill the prefetch queue."""
        self._runtime.feed(input_name)
        return self._runtime.schedule.depth

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[TensorList, ...]:
        """Return the next batch of each output, after feeding external sources by name.

        StopIteration means that an external source has ended its epoch; `reset` starts the next.
        """
        if pipeline_inputs:
            self._runtime.feed_all(pipeline_inputs)
        self.schedule_run()
        return self.share_outputs()

    def schedule_run(self) -> None:
        """Start work on the next batches, as far as the prefetch queue has room."""
        self._runtime.schedule.fill(self.iter_setup)

    def share_outputs(self, cuda_stream: Any = None) -> tuple[TensorList, ...]:
        """Wait for the oldest scheduled batch, and return it."""
        return self._runtime.take()

    outputs = share_outputs

    def release_outputs(self) -> None:
        """Do nothing: a batch's memory is used again only when the last view of it is gone."""

    def reset(self) -> None:
        """Start the external sources' next epoch, if they have ended this one."""
        self._runtime.schedule.start_epoch()

    def empty(self) -> bool:
        """Return whether no batch is scheduled."""
        return not len(self._runtime.schedule)

    def output_stream(self) -> None:
        """Return None: outputs are complete when they are returned, so there is no CUDA stream."""

    def enable_api_check(self, enable: bool) -> None:
        """Do nothing: `run`, `schedule_run` and iterators may always be mixed."""

    def executor_statistics(self) -> dict[str, Any]:
        """Return an empty dict, as DALI's default executor does. Operators own no buffers."""
        return {}

    # Looking inside

    def profile(self, batches: int = 20) -> Profile:
        """Run some batches as fast as they come, and return a report of where the time went.

        They are those of a copy, so this pipeline keeps its place, unless an external source
        cannot be run twice. Use `profiling` to measure a training loop.
        """
        return inspecting.profile(self._copy() if inspecting.can_copy(self) else self, batches)

    def profiling(self) -> contextlib.AbstractContextManager[Profile]:
        """Record the batches that a `with` block takes. The report is filled in at its end."""
        return inspecting.profiling(self)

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
        picture = inspecting.preview(self, samples, columns, class_names, box_layout)
        if path is not None:
            picture.save(path)
        return picture

    # Resuming

    def _checkpoint(self, iterator: dict[str, Any] | None = None) -> bytes:
        if not self._settings["enable_checkpointing"]:
            raise PipelineError(
                "Checkpoints need a pipeline made with `enable_checkpointing=True`."
            )
        return self._runtime.checkpoint(iterator).to_bytes()

    def checkpoint(self, filename: str | Path | None = None) -> bytes:
        """Return, and perhaps write, the state after the last batch that was returned."""
        stored = self._checkpoint()
        if filename is not None:
            Path(filename).write_bytes(stored)
        return stored

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return self._settings["checkpoint"] is not None


Pipeline.__doc__ = f"{inspect.getdoc(Pipeline)}\n\n{inspect.getdoc(Settings)}"
