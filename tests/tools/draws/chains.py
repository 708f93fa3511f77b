"""Draws chains of calls, and runs them on either library."""

import functools
import importlib
import operator
import re
import warnings
from dataclasses import dataclass

import numpy as np
from conformance.casekit import Batch, TypeName, lookup

from draws import DRAWS
from draws.dice import Call, Dice, Takes, peak_of
from feedline._core.graph.schema import SCHEMAS, Reads

_UNFILTERED = {"antialias": False}
_AS_IN_DALI = dict.fromkeys(("audio_resample", "decoders.audio", "readers.nemo_asr"), _UNFILTERED)
"""The arguments that ask feedline for DALI's results, where its default is another."""


@dataclass(frozen=True)
class Step:
    name: str
    x: Batch | None
    call: Call
    result: list[Batch] | Exception  # feedline's, with no planning


@dataclass(frozen=True)
class Listed:
    """A list of inputs, in place of one."""

    inputs: tuple


@dataclass(frozen=True)
class Member:
    """Something in the library, by its path."""

    path: str


def _resolve(dali, value, known):
    resolve = functools.partial(_resolve, dali, known=known)
    if isinstance(value, Member):
        return lookup(dali, value.path)
    if isinstance(value, dict):
        return {key: resolve(each) for key, each in value.items()}
    if isinstance(value, Listed):
        return list(map(resolve, value.inputs))
    if isinstance(value, Batch):
        if value not in known:
            node = dali.fn.external_source(lambda: list(value.samples), layout=value.layout or None)
            known[value] = dali.fn.per_frame(node) if value.framewise else node
        return known[value]
    if isinstance(value, TypeName):
        return getattr(dali.types, value.name)
    if isinstance(value, Call):
        return _apply(dali, value, known)
    if isinstance(value, slice):
        return slice(*map(resolve, (value.start, value.stop, value.step)))
    return tuple(map(resolve, value)) if isinstance(value, tuple) else value


def _apply(dali, call, known):
    root, _, path = call.function.partition(".")
    is_python = root == "operator" and not hasattr(dali, root)
    function = getattr(operator, path) if is_python else lookup(dali, call.function)
    arguments = {name: _resolve(dali, value, known) for name, value in call.arguments.items()}
    if dali.__name__ == "feedline":
        arguments = _AS_IN_DALI.get(path, {}) | arguments
    return function(*_resolve(dali, call.inputs, known), **arguments)


def outputs_of(dali, calls, links):
    known = {}
    for call, link in zip(calls, [*links, None], strict=True):
        outputs = _apply(dali, call, known)
        outputs = list(outputs.values()) if isinstance(outputs, dict) else outputs
        outputs = tuple(outputs) if isinstance(outputs, list | tuple) else (outputs,)
        if isinstance(outputs[0], list):  # for each output, a node for each listed input
            outputs = tuple(node for nodes in outputs for node in nodes)
        known[link] = outputs[0]
    return outputs


def run(library, calls, count, links=(), **settings):
    """Return the last call's outputs. Each of `links` stands for a call's first output."""
    dali = importlib.import_module(library)

    def graph():
        return outputs_of(dali, calls, links)

    settings = {"num_threads": 2, "prefetch_queue_depth": 1, "device_id": None, **settings}
    with warnings.catch_warnings(record=True):  # of old names; DALI overrides a filter
        warnings.simplefilter("always", DeprecationWarning)
        outputs = dali.pipeline_def(graph)(batch_size=count, seed=1, **settings).run()
    return [
        Batch(tuple(np.array(batch[index]).copy() for index in range(len(batch))), batch.layout())
        for batch in outputs
    ]


def chosen(pattern="", random=False):
    """Return the draws whose operators match. Random ones cannot be compared with DALI's."""
    allowed = [row for row in DRAWS if random or not SCHEMAS[row.name].is_random]
    return [row for row in allowed if re.search(pattern, row.name)]


def _can_go_on(x):
    """Beyond this, a chain is slow, or its values overflow in ways that C++ leaves undefined."""
    return sum(sample.size for sample in x.samples) < 400_000 and peak_of(x) < 1e5


def chain(seed, first, others, longest=5):
    """Return the batch size and the steps of a chain. Each is drawn for the last one's output."""
    d, steps = Dice(seed), []
    row = d.pick(*first)
    x = row.takes(d) if row.takes else None
    for _ in range(d.int(longest // 3, longest)):
        d.name, d.x = row.name, x
        call = row.function(d, x)
        try:
            result = run("feedline", [call], d.count, optimize=False, num_threads=1)
        except Exception as error:
            result = error
        steps.append(Step(row.name, x, call, result))
        if isinstance(result, Exception) or not _can_go_on(x := result[0]):
            break
        suited = [row for row in others if isinstance(row.takes, Takes) and row.takes.suits(x)]
        if not suited:
            break
        row = d.pick(*suited)
    return d.count, steps


def planned_chain(seed):
    """Return a chain that runs. Most of its operators can be fused, and a third decode images."""
    rows = chosen(random=True)
    fusing = [row for row in rows if Reads.Recipe in SCHEMAS[row.name].inputs]
    first = [chosen(r"decoders\.image", random=True), fusing, rows][seed[-1] % 3]
    count, steps = chain(seed, first, rows + 4 * fusing, longest=7)
    return count, [step for step in steps if not isinstance(step.result, Exception)]


def show(value):
    """Describe a call, or a part of one, in a line."""
    if isinstance(value, Call):
        named = [f"{name}={show(each)}" for name, each in value.arguments.items()]
        return f"{value.function}({', '.join([*map(show, value.inputs), *named])})"
    if isinstance(value, Batch):
        is_small = sum(sample.size for sample in value.samples) <= 24
        parts = [each.tolist() if is_small and each.size else each.shape for each in value.samples]
        layout = "per frame" if value.framewise else value.layout
        return f"<{value.samples[0].dtype} {layout} {parts}>"
    if isinstance(value, Listed):
        return f"[{', '.join(map(show, value.inputs))}]"
    if isinstance(value, slice):
        return ":".join(map(show, (value.start, value.stop, value.step)))
    if isinstance(value, tuple):
        return f"({', '.join(map(show, value))})"
    return value.name if isinstance(value, TypeName) else f"{value!r:.200}"
