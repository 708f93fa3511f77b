"""Turns a graph into the list of nodes to run, marking what is fused and what is constant."""

import collections
import functools
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from feedline._core.graph.node import Node, Port, needed_by
from feedline._core.graph.schema import Reads, Role
from feedline._engine.planning.rules import RULES, Rule

LONGEST_CHAIN = 48
"""Rendering recurses through a chain's nodes, and each needs scratch memory of its own."""


@dataclass(frozen=True)
class Plan:
    nodes: tuple[Node, ...]  # in an order in which they can run
    outputs: tuple[Port, ...]
    fused: Mapping[Port, Rule]  # outputs that stay recipes, and never get a batch buffer
    constants: frozenset[Node]  # run once, not once for each batch
    unstored: frozenset[Port] = frozenset()  # of recipes whose shapes are all that anything uses
    gpu: int | None = None  # the number of the GPU that the pipeline uses, if it does
    on_gpu: frozenset[Node] = frozenset()
    gpu_outputs: tuple[bool, ...] = ()  # whether each output is to be in that GPU's memory

    def fused_into(self, node: Node) -> list[Port]:
        """Return the inputs whose chains a node carries on."""
        return [port for port, _ in _consumed_by(node, self.unstored) if port in self.fused]

    @property
    def first_wait(self) -> int:
        """The place of the first node that has to wait for a chain's pixels, or else the end."""
        heavy: set[Node] = set()
        for place, node in enumerate(self.nodes):
            for port, _ in _consumed_by(node, self.unstored):
                if port.node in heavy and port.output == 0 and port not in self.fused:
                    return place
            if node not in self.constants and _is_heavy(node, self.fused, heavy):
                heavy.add(node)
        return len(self.nodes)

    @functools.cached_property
    def last_read_by(self) -> Mapping[Node, list[Port]]:
        """The values that each node is the last to need. Their buffers can then serve again."""
        consumers = {port: node for node in self.nodes for port in node.dependencies}
        spent: dict[Node, list[Port]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            if node.schema.is_random:  # it finds its samples' positions by its conditions
                consumers |= {
                    condition: max(node, consumers[condition], key=lambda each: each.serial)
                    for condition, _ in node.branch
                }
        for port, node in consumers.items():
            if port not in self.outputs:
                spent[node].append(port)
        return spent


def _is_heavy(node: Node, fused: Mapping[Port, Rule], heavy: set[Node]) -> bool:
    """Return whether the chain that ends at a node computes pixels, and does not just move them."""
    if node.role is Role.STORE:
        return any(port in fused and port.node in heavy for port in node.inputs)
    return node.makes_recipe


def _ports_of(node: Node) -> list[Port]:
    return [Port(node, number) for number in range(node.output_count)]


def _consumed_by(node: Node, unstored: Set[Port]) -> list[tuple[Port, Reads]]:
    """Return the values whose elements a node uses.

    Asking for a shape does not count, and neither does adding to a recipe that is never computed.
    """
    unused = [Reads.Shaped]
    if node.makes_recipe and unstored >= set(_ports_of(node)):
        unused.append(Reads.Recipe)
    inputs = [(port, node.schema.reads(position)) for position, port in enumerate(node.inputs)]
    arguments = [(port, Reads.Batch) for port in node.tensors.values()]
    return [(port, reads) for port, reads in inputs if reads not in unused] + arguments


def _unstored(
    nodes: Sequence[Node], outputs: Sequence[Port], computed: Set[Node]
) -> frozenset[Port]:
    used, found = set(outputs), set[Port]()
    for node in reversed(nodes):
        if node.makes_recipe and node not in computed:
            found |= set(_ports_of(node)) - used
        used.update(port for port, _ in _consumed_by(node, found))
        used.update(condition for condition, _ in node.branch)
    return frozenset(found)


def _consumers(nodes: Sequence[Node], unstored: Set[Port]) -> dict[Port, list[tuple[Node, Reads]]]:
    consumers = collections.defaultdict(list)
    for node in nodes:
        for port, reads in _consumed_by(node, unstored):
            consumers[port].append((node, reads))
    return consumers


def _constants(nodes: Sequence[Node]) -> frozenset[Node]:
    found: set[Node] = set()
    for node in nodes:
        varies = node.schema.role is Role.SOURCE or node.schema.is_random or node.schema.has_effects
        if not varies and all(port.node in found for port in node.dependencies):
            found.add(node)
    return frozenset(found)


def _fusions(
    nodes: Sequence[Node], outputs: Sequence[Port], constants: Set[Node], unstored: Set[Port]
) -> dict[Port, Rule]:
    consumers = _consumers(nodes, unstored)
    fused: dict[Port, Rule] = {}
    lengths: dict[Node, int] = {}  # of the chain that ends at each node
    heavy: set[Node] = set()

    def rule_for(port: Port, node: Node) -> Rule | None:
        is_private = port.output == 0 and consumers[port] == [(node, Reads.Recipe)]
        if not is_private or port in outputs or port.node in constants:
            return None
        rules = RULES if lengths[port.node] < LONGEST_CHAIN else ()
        return next((rule for rule in rules if rule.applies(port.node, node)), None)

    for node in nodes:
        joined = {port: rule for port in node.inputs if (rule := rule_for(port, node))}
        if node.role is Role.STORE and sum(port.node in heavy for port in joined) > 1:
            joined = {}  # a store has one producer
        fused |= joined
        lengths[node] = 1 + max((lengths[port.node] for port in joined), default=0)
        if _is_heavy(node, fused, heavy):
            heavy.add(node)
    return fused


def make_plan(outputs: Sequence[Port], preserved: Sequence[Node], optimize: bool) -> Plan:
    """Plan the nodes that the outputs and the preserved nodes need; the rest are dead."""
    nodes = needed_by([*(port.node for port in outputs), *preserved])
    if not optimize:
        return Plan(tuple(nodes), tuple(outputs), {}, frozenset())
    constants = _constants(nodes)
    unstored = _unstored(nodes, outputs, constants | set(preserved))
    fused = _fusions(nodes, outputs, constants, unstored)
    return Plan(tuple(nodes), tuple(outputs), fused, constants, unstored)
