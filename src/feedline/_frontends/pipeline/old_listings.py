"""Finds the listing that version 1 saved a place in, where a dataset now has other samples."""

import collections
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._datasets.files import listings
from feedline._datasets.order import version1
from feedline._datasets.order.courses import Pace
from feedline._datasets.order.relisted import Change, Relisted, change_of
from feedline._datasets.order.selection import Selection
from feedline._datasets.reader import RecordSource
from feedline._engine.running.executor import Executor
from feedline._frontends.pipeline.checkpoint import Checkpoint, dataset_facts


def _keys(source: RecordSource) -> Iterator[tuple[str, int]]:
    """The clips of a video have one name, so samples are also counted by their names."""
    seen = collections.Counter[str]()
    for name in map(source.describe, range(len(source))):
        seen[name] += 1
        yield name, seen[name]


def old_reader(executor: Executor, node: Node, facts: Any) -> version1.OldReader:
    """Return a reader as version 1 listed its samples, which must give the stored facts."""
    reader = executor.readers[node]
    if (own := dataset_facts(node, reader, 1)) == facts:
        return reader.as_in_version_1()
    if isinstance(reader.selection, Selection):  # version 1 had no mixes
        with listings.as_in_version_1():
            try:
                old = executor.open_again(node)
            except PipelineError:  # it had no samples, then
                old = reader
        if dataset_facts(node, old, 1) == facts:
            numbers = {key: number for number, key in enumerate(_keys(reader.source))}
            found = np.array([numbers.get(key, version1.GONE) for key in _keys(old.source)])
            return replace(old.as_in_version_1(), new_numbers=found)
    raise PipelineError(f"The place was saved for the dataset {facts}; this pipeline has {own}.")


def relisted(executor: Executor, saved: Checkpoint) -> dict[Node, tuple[Relisted, Any]]:
    """Return the readers that go on from another listing, with the facts of that listing."""
    found, stored = {}, saved.relisted
    if saved.version == 1:
        stored = [[facts] for facts in saved.graph["datasets"]]
    for (node, reader), entry in zip(executor.readers.items(), stored or (), strict=False):
        if not entry or entry[0] == dataset_facts(node, reader, 1):
            continue
        facts, change, old = entry[0], Change(*entry[1:]) if entry[1:] else None, None
        is_paced = saved.paced and Pace(*saved.paced[1:]).first <= saved.iteration
        if not change or (saved.iteration * saved.batch_size < change.start and not is_paced):
            old = version1.stream_of(old_reader(executor, node, facts), reader.stream)
            change = change or change_of(old, reader.stream, saved.iteration, saved.old_iterations)
        found[node] = Relisted(old, reader.stream, change), facts
    return found
