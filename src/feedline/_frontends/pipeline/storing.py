"""The part of `Pipeline` that stores a graph and its settings, and loads them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from feedline._core.errors import PipelineError
from feedline._frontends.pipeline.definition import Definition
from feedline._frontends.pipeline.runtime import unique_names
from feedline._frontends.pipeline.settings import Settings
from feedline._frontends.serialization import messages, reader, writer


class Storing(Definition):
    def build(self) -> None:
        raise NotImplementedError

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: str | Path | None = None
    ) -> bytes:
        """Return, and perhaps write, the graph and its settings in DALI's format.

        The state of a run is not included: see `checkpoint`. `define_graph` is an old way to give
        a pipeline its graph.
        """
        if define_graph is not None:
            self._define_with(define_graph)
        if self.max_batch_size is None:
            raise PipelineError("A pipeline needs a `batch_size` before it is serialized.")
        declared = {"output_dtype": self.output_dtype(), "output_ndim": self.output_ndim()}
        serialized = writer.serialize(
            unique_names(self._plan().nodes),
            self._defined_outputs(),
            {node._port.node for node in self._sink_nodes},
            self._settings | declared | {"seed": self._chosen_seed},
        )
        if filename is not None:
            Path(filename).write_bytes(serialized)
        return serialized

    @property
    def _chosen_seed(self) -> int | None:
        return self.seed if self._settings["seed_is_chosen"] else None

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
        stored = reader.parse(Path(filename).read_bytes() if filename else serialized_pipeline)
        pipeline = cls.__new__(cls)  # a subclass's constructor would make a graph of its own
        given = {name: value for name, value in kwargs.items() if value is not None}
        Settings.__init__(pipeline, **stored.settings | given)
        pipeline.__load(stored)
        return pipeline

    def deserialize_and_build(self, serialized_pipeline: bytes) -> None:
        """Load a serialized graph into this pipeline, whose own settings win where it has them."""
        stored = reader.parse(serialized_pipeline)
        loaded = Settings(**stored.settings)._settings
        names = ["batch_size", "device_id", "output_dtype", "output_ndim"]
        adopted = [name for name in names if self._settings[name] is None]
        adopted += ["seed", "seed_is_chosen"] if self._chosen_seed is None else []
        self._settings.update({name: loaded[name] for name in adopted})
        self.__load(stored)

    def __load(self, stored: messages.StoredPipeline) -> None:
        self._define_with(lambda: reader.define(stored))
        self.build()
