"""A pipeline's state, from its settings through its graph to what building makes."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._engine.planning.plan import Plan, make_plan
from feedline._frontends.graph.nodes import DataNode, as_node
from feedline._frontends.pipeline.lock import SharingLock
from feedline._frontends.pipeline.runtime import Runtime
from feedline._frontends.pipeline.settings import DeclaredOutput, Settings


def _holds_nodes(value: Any) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return isinstance(items, list | tuple) and any(isinstance(item, DataNode) for item in items)


class Parts:
    """It never refers to its `Pipeline`, whose threads end as soon as the user lets go of it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.seed = secrets.randbits(63) if settings.seed is None else settings.seed
        self.is_defined = False
        self.outputs: tuple[DataNode, ...] = ()
        self.sinks: tuple[Node, ...] = ()  # run although no output needs them
        self.runtime: Runtime | None = None  # until it is built
        self.lock = SharingLock()

    def set_outputs(self, values: Sequence[Any]) -> None:
        if self.runtime:
            raise PipelineError("The outputs cannot change once the pipeline is built.")
        for position, value in enumerate(values):
            if value is None or _holds_nodes(value):
                raise TypeError(
                    f"Output {position} is {value!r:.100}; each must be one DataNode or a constant."
                )
        self.outputs, self.is_defined = tuple(map(as_node, values)), True

    def declared_outputs(self) -> list[DeclaredOutput]:
        return self.settings.declared_outputs(len(self.outputs))

    def plan(self) -> Plan:
        ports = [node._port for node in self.outputs]
        return make_plan(ports, self.sinks, self.settings.optimize)

    def build(self) -> Runtime:
        runtime = Runtime(self.plan(), self.outputs, self.settings, self.seed)
        self.seed, self.runtime = runtime.seed, runtime
        return runtime

    def copy(self, **changes: Any) -> "Parts":
        copy = Parts(replace(self.settings, **changes))
        copy.is_defined, copy.outputs, copy.sinks = True, self.outputs, self.sinks
        return copy

    def change(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        self.seed = self.seed if self.settings.seed is None else self.settings.seed

    def adopt(self, stored: Settings) -> None:
        """Take from a serialized pipeline's settings those that are open here."""
        names = "batch_size", "device_id", "output_dtype", "output_ndim", "seed"
        self.change(**{n: getattr(stored, n) for n in names if getattr(self.settings, n) is None})
