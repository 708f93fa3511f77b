"""Turns a graph into the list of nodes to run, marking what is fused and what is constant."""

import collections
import functools
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from feedline._core.graph.node import Node, Port, needed_by
from feedline._core.graph.schema import Reads, Role
from feedline._engine.planning.rules import RULES, Rule

LONGEST_RUN = 48
"""Rendering recurses through a chain's nodes, as far as a shared value."""

LONGEST_CHAIN = 400
"""Each stage needs work memory of its own."""


@dataclass(frozen=True)
class Plan:
    nodes: tuple[Node, ...]  # in an order in which they can run
    outputs: tuple[Port, ...]
    fused: Mapping[Port, Rule]  # outputs that stay recipes, and never get a batch buffer
    constants: frozenset[Node]  # run once, not once for each batch
    unstored: frozenset[Port] = frozenset()  # of recipes whose shapes are all that anything uses
    shared: frozenset[Port] = frozenset()  # of the fused outputs, those with several consumers
    together: tuple[Port, ...] = ()  # outputs that share values, and so are one chain, in order
    gpu: int | None = None  # the number of the GPU that the pipeline uses, if it does
    on_gpu: frozenset[Node] = frozenset()
    gpu_outputs: tuple[bool, ...] = ()  # whether each output is to be in that GPU's memory

    def fused_into(self, node: Node) -> list[Port]:
        """Return the inputs whose chains a node carries on."""
        return [port for port, _ in _consumed_by(node, self.unstored) if port in self.fused]

    def chain_of(self, *ends: Node) -> list[Node]:
        """Return the nodes whose pixels are made when those of `ends` are, in running order."""
        found, waiting = set(ends), list(ends)
        while waiting:
            earlier = {port.node for port in self.fused_into(waiting.pop())} - found
            found |= earlier
            waiting += earlier
        return sorted(found, key=lambda node: node.serial)

    @functools.cached_property
    def only_output(self) -> frozenset[Port]:
        """The outputs whose elements no node needs stored, so that they can be made at any time."""
        read = {port for node in self.nodes for port, _ in _consumed_by(node, self.unstored)}
        return frozenset(port for port in self.outputs if port.node not in self.constants) - read

    @property
    def unread(self) -> frozenset[Node]:
        """The sources whose first output goes only to decoders that can read files themselves."""
        needed, decoded = set(self.outputs), set[Port]()
        for node in self.nodes:
            is_able = node.schema.reads_files and not node.constants.get("cache_size")
            decoded.update(node.inputs[:is_able])
            needed.update(node.inputs[is_able:], node.tensors.values())
        ports = decoded - needed
        return frozenset(p.node for p in ports if p.node.role is Role.SOURCE and p.output == 0)

    @property
    def needs_single_batches(self) -> Node | None:
        """The first node that would notice if several batches were run as one."""
        for node in self.nodes:
            schema, arguments = node.schema, {**node.constants, **node.tensors}
            if schema.has_effects or schema.across_batch(arguments):
                return node
            if schema.by_batch and node.branch:
                return node
        return None

    @property
    def joins_batches(self) -> bool:
        return self.needs_single_batches is None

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


class _Way(NamedTuple):
    """Where a node's pixels go on to."""

    ends: frozenset[Node]  # the nodes whose outputs are stored
    run: int = 1  # the count of nodes, up to an end or a shared value
    length: int = 1  # and up to an end


def _fusions(plan: Plan, may_share: bool = True) -> Plan:
    """Keep each value a recipe if all its consumers can add to one, and end in one chain."""
    consumers = _consumers(plan.nodes, plan.unstored)
    only_output = {p.node for p in plan.outputs if not (p.output or consumers[p] or p.branch)}
    fused: dict[Port, Rule] = {}
    shared, together = set[Port](), set[Node]()
    ways: dict[Node, _Way] = {}

    def rule_for(node: Node, consumer: Node, reads: Reads) -> Rule | None:
        if reads is not Reads.Recipe or node in plan.constants:
            return None
        way = ways[consumer]
        # A split that makes views of a stored batch saves its branches a copy.
        is_view = consumer.role is Role.SPLIT and consumer in way.ends
        if is_view or way.run >= LONGEST_RUN or way.length >= LONGEST_CHAIN:
            return None
        return next((rule for rule in RULES if rule.applies(node, consumer)), None)

    for node in reversed(plan.nodes):
        ways[node] = _Way(frozenset([node]))
        ports = _ports_of(node) if node.role is Role.SPLIT else [Port(node, 0)]
        ports = [port for port in ports if consumers[port] or port in plan.outputs]
        uses = [(port, *use) for port in ports for use in consumers[port]]
        rules = {(port, user): rule_for(node, user, reads) for port, user, reads in uses}
        is_read_whole = any(reads is not Reads.Recipe for _, _, reads in uses)
        if not uses or is_read_whole or None in rules.values() or set(ports) & set(plan.outputs):
            continue
        onward = [ways[user] for _, user in rules]
        ends = frozenset[Node]().union(*(way.ends for way in onward))
        if len(ends) > 1:
            if not (may_share and ends <= only_output):
                continue
            together |= ends
        if len(uses) > 1 and not may_share:
            continue
        fused |= {port: rule for (port, _), rule in rules.items() if rule}
        shared.update(port for port in ports if len(consumers[port]) > 1)
        run = 1 if len(uses) > 1 else 1 + onward[0].run
        ways[node] = _Way(ends, run, 1 + max(way.length for way in onward))
    outputs = tuple(Port(node, 0) for node in plan.nodes if node in together)
    return replace(plan, fused=fused, shared=frozenset(shared), together=outputs)


def without_sharing(plan: Plan) -> Plan:
    """Return the plan with a buffer for each value that has several consumers."""
    return _fusions(plan, may_share=False) if plan.fused else plan


def make_plan(outputs: Sequence[Port], preserved: Sequence[Node], optimize: bool) -> Plan:
    """Plan the nodes that the outputs and the preserved nodes need; the rest are dead."""
    nodes = needed_by([*(port.node for port in outputs), *preserved])
    if not optimize:
        return Plan(tuple(nodes), tuple(outputs), {}, frozenset())
    constants = _constants(nodes)
    unstored = _unstored(nodes, outputs, constants | set(preserved))
    return _fusions(Plan(tuple(nodes), tuple(outputs), {}, constants, unstored))
