"""The sides of a condition: which samples each sees, and how their values join again."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.node import Port
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph import scope
from feedline._frontends.graph.nodes import DataNode, as_node, call_site, invoke


class Undefined(DataNode):
    """Stands for a variable that has no value for some samples. Only using it is an error."""

    def __init__(self, reason: str) -> None:
        self.reason, self.device, self._branch = reason, "cpu", None

    def __repr__(self) -> str:
        return f"Undefined({self.reason})"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise PipelineError(self.reason)

    def __bool__(self) -> NoReturn:
        raise PipelineError(self.reason)


class Fork:
    """A condition on each sample of the current branch."""

    def __init__(self, condition: DataNode, spelling: str) -> None:
        self.parent, self.condition = scope.branch(), as_node(condition)
        self.spelling, self.place = spelling, f"the {spelling} at {call_site()}"
        self._halves: dict[Port, list[DataNode]] = {}
        self.sides = Branch(self, 0), Branch(self, 1)

    def halves(self, node: DataNode) -> list[DataNode]:
        """Return the samples of an outer node for which the condition holds, and the others."""
        if node._port not in self._halves:
            with scope.inside(self.parent):
                arguments = {"predicate": self.condition}
                split = invoke(SCHEMAS["_conditional.split"], self.spelling, [node], arguments)
            self._halves[node._port] = split
        return self._halves[node._port]

    @contextlib.contextmanager
    def side(self, holds: bool) -> Iterator[None]:
        with scope.inside(self.sides[not holds]):
            yield

    def _merge_nodes(self, values: tuple[Any, Any]) -> DataNode:
        nodes = []
        for side, value in zip(self.sides, values, strict=True):
            with scope.inside(side):
                nodes.append(as_node(value))
        with scope.inside(self.parent):
            return invoke(
                SCHEMAS["_conditional.merge"], self.spelling, nodes, {"predicate": self.condition}
            )

    def merge(self, name: str, one: Any, other: Any) -> Any:
        """Return what holds `one` where the condition does and `other` elsewhere, in any nest."""
        if one is other or (type(one) is type(other) and np.isscalar(one) and one == other):
            return one
        if isinstance(one, Undefined) or isinstance(other, Undefined):
            return Undefined(f"{name} gets a value in only one branch of {self.place}.")
        if isinstance(one, Mapping) and isinstance(other, Mapping) and one.keys() == other.keys():
            return {key: self.merge(f"{name}[{key!r}]", one[key], other[key]) for key in one}
        if _are_alike_sequences(one, other):
            pairs = enumerate(zip(one, other, strict=True))
            items = [self.merge(f"{name}[{place}]", *pair) for place, pair in pairs]
            return getattr(one, "_make", type(one))(items)
        try:
            return self._merge_nodes((one, other))
        except (TypeError, ValueError):
            found = f"{one!r:.80} in one branch and {other!r:.80} in the other"
            return Undefined(f"{name} cannot be merged after {self.place}: it is {found}.")


def _are_alike_sequences(one: Any, other: Any) -> bool:
    return (
        isinstance(one, list | tuple) and isinstance(other, list | tuple) and len(one) == len(other)
    )


class Branch:
    """One side of a fork. The nodes made inside it see only its samples."""

    def __init__(self, fork: Fork, output: int) -> None:
        self._fork, self._output = fork, output
        self.place = fork.place

    def samples(self) -> DataNode:
        """Return some node with a sample for each of this branch's."""
        return self.admit(self._fork.condition)

    def admit(self, node: DataNode) -> DataNode:
        """Return this branch's samples of a node that was made outside it."""
        half = self._fork.halves(node)[self._output]
        return DataNode(half._port, node.device, self)
