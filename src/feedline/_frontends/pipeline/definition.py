"""The part of `Pipeline` that defines a graph and describes it. Nothing here runs one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from feedline._core.errors import PipelineError
from feedline._engine.planning.explain import explain
from feedline._engine.planning.plan import Plan, make_plan
from feedline._frontends.graph import scope
from feedline._frontends.graph.nodes import DataNode, as_node
from feedline._frontends.pipeline.dot import to_dot
from feedline._frontends.pipeline.runtime import declared_outputs, placed, unique_names
from feedline._frontends.pipeline.settings import Settings


class Definition(Settings):
    # Users' subclasses take short names such as `_input` and `_outputs`, so ours are long.
    _output_nodes: tuple[DataNode, ...] | None = None
    _sink_nodes: tuple[DataNode, ...] = ()
    _is_frozen = False  # by building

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
        if self._is_frozen:
            raise PipelineError("The outputs cannot change once the pipeline is built.")
        for position, value in enumerate(output_data_nodes):
            items = (
                value.values()
                if isinstance(value, dict)
                else value
                if isinstance(value, list | tuple)
                else ()
            )
            if value is None or any(isinstance(item, DataNode) for item in items):
                raise TypeError(
                    f"Output {position} is {value!r:.100}; each must be one DataNode or a constant."
                )
        self._output_nodes = tuple(map(as_node, output_data_nodes))

    def add_sink(self, edge: DataNode) -> None:
        """Have a node run although no output needs it."""
        self._sink_nodes += (edge,)

    def _define_with(self, define_graph: Callable[[], Any]) -> None:
        if self._output_nodes is not None:
            raise PipelineError("The pipeline's graph is already defined.")
        with self:
            outputs = define_graph()
        self.set_outputs(*(outputs if isinstance(outputs, list | tuple) else [outputs]))

    def _defined_outputs(self) -> tuple[DataNode, ...]:
        if self._output_nodes is None:
            self._define_with(self.define_graph)
        if not self._output_nodes:
            raise PipelineError("The pipeline has no outputs.")
        return self._output_nodes

    def _plan(self) -> Plan:
        ports = [node._port for node in self._defined_outputs()]
        return make_plan(
            ports, [node._port.node for node in self._sink_nodes], self._settings["optimize"]
        )

    @property
    def num_outputs(self) -> int:
        return len(self._defined_outputs())

    def explain(self) -> str:
        """Return the plan as text: the steps in order, where they run, and which were fused."""
        return explain(placed(self._plan(), self._settings))

    def __declared(self, setting: str) -> list[Any]:
        count = self.num_outputs
        return declared_outputs(self._settings, count).get(setting, [None] * count)

    def output_dtype(self) -> list[Any]:
        """Return the type that was declared for each output, or None."""
        return self.__declared("output_dtype")

    def output_ndim(self) -> list[int | None]:
        """Return the number of axes that was declared for each output, or None."""
        return self.__declared("output_ndim")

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
        plan = self._plan()
        text = to_dot(plan, unique_names(plan.nodes), show_tensors, use_colors)
        Path(filename).write_text(text, encoding="utf-8")
