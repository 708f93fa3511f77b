"""Turns a graph into the list of nodes to run, marking what is fused and what is constant."""

import collections
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from feedline._core.graph.node import Node, Port, needed_by
from feedline._core.graph.schema import Reads, Role
from feedline._engine.planning.rules import RULES, Rule


@dataclass(frozen=True)
class Plan:
    nodes: tuple[Node, ...]  # in an order in which they can run
    outputs: tuple[Port, ...]
    fused: Mapping[Port, Rule]  # outputs that stay recipes, and never get a batch buffer
    constants: frozenset[Node]  # run once, not once for each batch
    gpu: int | None = None  # the number of the GPU that the pipeline uses, if it does
    on_gpu: frozenset[Node] = frozenset()
    gpu_outputs: tuple[bool, ...] = ()  # whether each output is to be in that GPU's memory

    @property
    def first_wait(self) -> int:
        """The place of the first node that has to wait for a chain's pixels, or else the end."""
        readers = _element_readers(self.nodes)
        waiting = {
            reader
            for port, reads in readers.items()
            if port.node.schema.makes_recipe and port.output == 0
            if port not in self.fused and port.node not in self.constants and _is_heavy(port, self)
            for reader, _ in reads
        }
        return next((i for i, node in enumerate(self.nodes) if node in waiting), len(self.nodes))

    @functools.cached_property
    def last_read_by(self) -> Mapping[Node, list[Port]]:
        """The values that each node is the last to need. Their buffers can then serve again."""
        readers = {port: node for node in self.nodes for port in node.dependencies}
        spent: dict[Node, list[Port]] = {node: [] for node in self.nodes}
        for port, node in readers.items():
            if port not in self.outputs:
                spent[node].append(port)
        return spent


def _is_heavy(port: Port, plan: Plan) -> bool:
    """Return whether the chain that ends at a port computes pixels, and does not just move them."""
    return port.node.schema.role is not Role.STORE or any(
        before in plan.fused and _is_heavy(before, plan) for before in port.node.inputs
    )


def _element_readers(nodes: Sequence[Node]) -> dict[Port, list[tuple[Node, Reads]]]:
    """Return who reads the elements of each output. Asking for its shape does not count."""
    readers = collections.defaultdict(list)
    for node in nodes:
        for position, port in enumerate(node.inputs):
            if node.schema.reads(position) is not Reads.Shaped:
                readers[port].append((node, node.schema.reads(position)))
        for port in node.tensors.values():
            readers[port].append((node, Reads.Batch))
    return readers


def _constants(nodes: Sequence[Node]) -> frozenset[Node]:
    found: set[Node] = set()
    for node in nodes:
        varies = node.schema.role is Role.SOURCE or node.schema.is_random or node.schema.has_effects
        if not varies and all(port.node in found for port in node.dependencies):
            found.add(node)
    return frozenset(found)


def make_plan(outputs: Sequence[Port], preserved: Sequence[Node], optimize: bool) -> Plan:
    """Plan the nodes that the outputs and the preserved nodes need; the rest are dead."""
    nodes = needed_by([*(port.node for port in outputs), *preserved])
    if not optimize:
        return Plan(tuple(nodes), tuple(outputs), {}, frozenset())
    constants, fused = _constants(nodes), {}
    for port, readers in _element_readers(nodes).items():
        (reader, reads), *others = readers
        is_private = port.output == 0 and not others and port not in outputs
        if is_private and reads is Reads.Recipe and port.node not in constants:
            for rule in RULES:
                if rule.applies(port.node, reader):
                    fused[port] = rule
                    break
    return Plan(tuple(nodes), tuple(outputs), fused, constants)
