"""Turns a timeline's events into what each stage of a plan cost."""

import bisect
import collections
import enum
import math
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from feedline._core.graph.node import Node
from feedline._engine.planning.plan import Plan
from feedline._engine.profiling.timeline import Event
from feedline._operators.flow.external import FED_OPERATORS


class Consumer(enum.Enum):
    """The subjects of the spans in which the pipeline holds up the thread that uses it."""

    SCHEDULING = "schedule the next batches"
    WAITING = "wait for a batch"
    ITER_SETUP = "iter_setup"  # inside SCHEDULING, as the calls of external sources are


class Stage(NamedTuple):
    """An operator, or a chain of fused ones. Times are in seconds."""

    name: str
    kind: str  # "reader", "source" (of Python's) or "compute"
    elapsed: float  # during which at least one thread was in it
    cpu: float  # of all threads


def end_of(event: Event) -> float:
    return event.start + event.elapsed


def covered(events: Iterable[Event]) -> float:
    """Return for how long at least one of the events was going on."""
    total, reached = 0.0, -math.inf
    for start, end in sorted((event.start, end_of(event)) for event in events):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def clipped(events: Iterable[Event], start: float, end: float) -> list[Event]:
    """Return the parts of the events that lie between two times."""
    parts = []
    for event in events:
        first, last = max(event.start, start), min(end_of(event), end)
        if first < last:
            busy, queued = (t * (last - first) / event.elapsed for t in (event.busy, event.queued))
            parts.append(Event(event.subject, event.thread, first, last - first, busy, queued))
    return parts


def without_waits_for_inputs(events: Sequence[Event]) -> list[Event]:
    """Start each node's span when the workers finished its inputs, which is not its own time."""
    ends = collections.defaultdict(list)
    for event in sorted(filter(_is_a_workers, events), key=end_of):
        ends[event.subject].append(end_of(event))

    def trimmed(event: Event) -> Event:
        if _is_a_workers(event) or not isinstance(event.subject, Node):
            return event
        start, end = event.start, end_of(event)
        for port in event.subject.dependencies:
            if earlier := bisect.bisect(ends[port.node], end - event.busy):
                start = max(start, ends[port.node][earlier - 1])
        return event._replace(start=start, elapsed=end - start)

    return list(map(trimmed, events))


def _is_a_workers(event: Event) -> bool:
    return event.thread.startswith("feedline-worker")


def _is_fed(node: Node) -> bool:
    if node.schema.name == "_external_source":
        return node.constants["source"].origin is None
    return node.schema.name in FED_OPERATORS


def _kind_of(chain: Sequence[Node]) -> str:
    names = [node.schema.name for node in chain]
    if "_external_source" in names:
        return "source"
    return (
        "reader"
        if any("readers." in name or name.startswith("io.") for name in names)
        else "compute"
    )


def _name_of(chain: Sequence[Node]) -> str:
    spellings = [node.spelling.removeprefix("fn.").removeprefix("ops.") for node in chain]
    return f"{', '.join(dict.fromkeys(spellings))} ({os.path.basename(chain[-1].call_site)})"


def labels_of(plan: Plan) -> dict[Node | Consumer, tuple[str, str]]:
    """Return the name and the kind of the stage that each subject belongs to, in running order."""
    taken_by = {port.node: node for node in plan.nodes for port in plan.fused_into(node)}
    chains = collections.defaultdict(list)
    for node in plan.nodes:
        end = node
        while end in taken_by:
            end = taken_by[end]
        chains[end].append(node)
    labels: dict[Node | Consumer, tuple[str, str]] = {}
    if any(_is_fed(node) for node in plan.nodes):
        labels[Consumer.ITER_SETUP] = "iter_setup", "source"
    for chain in chains.values():
        labels.update(dict.fromkeys(chain, (_name_of(chain), _kind_of(chain))))
    return labels


def stages_of(plan: Plan, events: Sequence[Event]) -> dict[Stage, list[Event]]:
    """Return the stages that ran, in order, with their events. Like ones on one line are one."""
    labels = labels_of(plan)
    groups: dict[tuple[str, str], list[Event]] = {label: [] for label in labels.values()}
    for event in events:
        if event.subject in labels:
            groups[labels[event.subject]].append(event)
    return {
        Stage(*label, covered(group), sum(event.busy for event in group)): group
        for label, group in groups.items()
        if group
    }
