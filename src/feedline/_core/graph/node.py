"""One use of an operator, and walks over graphs of them."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from feedline._core.graph.schema import Outputs, Role, Schema

SCOPE = "_scope"
"""The tensor that only tells a node with no inputs how many samples its branch has, as in DALI.

A reader that is a part of a mix gets the numbers of its samples by it.
"""

_SERIALS = itertools.count()


class Port(NamedTuple):
    """One output of a node."""

    node: "Node"
    output: int

    @property
    def branch(self) -> "Branch":
        node = self.node
        if node.schema.role is Role.SPLIT and "predicate" in node.tensors:
            return *node.branch, (node.tensors["predicate"], self.output)
        return node.branch


Branch = tuple[tuple[Port, int], ...]
"""The conditions that choose some samples, outermost first: each with 0 if it holds, else 1."""


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    schema: Schema
    inputs: tuple[Port, ...]
    constants: Mapping[str, Any]  # every argument that is not in `tensors`, with defaults filled in
    tensors: Mapping[str, Port]
    device: str
    name: str | None
    spelling: str  # as the user wrote it, such as "ops.ImageDecoder"
    call_site: str
    input_list: int | None = None  # equal for the nodes that one list of inputs made
    serial: int = field(default_factory=_SERIALS.__next__)
    branch: Branch = field(init=False)  # which of the batch's samples it works on

    def __post_init__(self) -> None:
        # Arguments come first, as a merge has the samples of its predicate.
        ports = [*self.tensors.values(), *self.inputs]
        if self.schema.role is Role.SOURCE:
            ports = [self.tensors[SCOPE]] if SCOPE in self.tensors else []
        object.__setattr__(self, "branch", ports[0].branch if ports else ())

    def __repr__(self) -> str:
        return f"{self.spelling} at {self.call_site}"

    def remade(self, inputs: tuple[Port, ...], tensors: Mapping[str, Port]) -> "Node":
        """Return a new use of the same operator and constants, on other values."""
        return replace(self, inputs=inputs, tensors=tensors, serial=next(_SERIALS))

    @functools.cached_property
    def outputs(self) -> Outputs:
        return self.schema.outputs({**self.constants, "input_count": len(self.inputs)})

    @property
    def output_count(self) -> int:
        outputs = self.outputs
        return outputs if isinstance(outputs, int) else len(outputs)

    @property
    def role(self) -> Role:
        """Its operator's, unless its arguments keep it from folding into a store."""
        if self.schema.folds and not self.schema.folds({**self.constants, **self.tensors}):
            return Role.BATCH
        return self.schema.role

    @property
    def makes_recipe(self) -> bool:
        return self.schema.makes_recipe and self.role is self.schema.role

    @property
    def dependencies(self) -> tuple[Port, ...]:
        return (*self.inputs, *self.tensors.values())


def needed_by(roots: Iterable[Node]) -> list[Node]:
    """Return the roots and all that they depend on, in the order in which they were made."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        for port in waiting.pop().dependencies:
            if port.node not in found:
                found.add(port.node)
                waiting.append(port.node)
    return sorted(found, key=lambda node: node.serial)
