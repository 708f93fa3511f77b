"""Runs a call. Its outcome must be a result, or an error of ours that names a line of this file."""

import re
import traceback
import types
import warnings

import numpy as np

import feedline
from feedline._core.data import buffers
from feedline._core.data.batch import Batch
from feedline._core.errors import SampleError
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph.nodes import invoke

_MOST_MARKED = 1 << 22  # bytes
_MARKS = 0xA5, 0x5A


def _mark_new_buffers(mark):
    """Have memory that nothing writes to show in the outputs."""

    def empty(size, dtype):
        block = np.empty(size, dtype)
        block[:_MOST_MARKED] = mark
        return block

    buffers.np = types.SimpleNamespace(**vars(np) | {"empty": empty})


def _node(value):
    return invoke(SCHEMAS["_held"], "held", [], {"batch": value}) if type(value) is Batch else value


def _outputs(call, is_fused):
    def graph():
        arguments = {name: _node(value) for name, value in call.arguments.items()}
        arguments |= {"device": call.device, "name": "tried"}
        outputs = invoke(SCHEMAS[call.name], call.name, list(map(_node, call.inputs)), arguments)
        if isinstance(outputs, dict):
            outputs = list(outputs.values())
        first, *others = (outputs if isinstance(outputs, list) else [outputs]) or [
            feedline.fn.zeros()
        ]
        return first[1:3, 1:3] if is_fused else first, *others

    settings = {"num_threads": 1, "seed": 1, "exec_async": False, "exec_pipelined": False}
    pipe = feedline.pipeline_def(graph)(batch_size=call.count, prefetch_queue_depth=1, **settings)
    if call.fed:
        pipe.build()
        pipe.feed_input("tried", [np.frombuffer(call.fed, np.uint8)])
    outputs = [output.as_cpu() for output in pipe.run()]
    return [output.at(index) for output in outputs for index in range(len(output))]


def _contents(call, is_fused, mark):
    _mark_new_buffers(mark)
    return [sample.reshape(-1)[:_MOST_MARKED].tobytes() for sample in _outputs(call, is_fused)]


def _place_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{frame.filename}:{frame.lineno}".partition("/feedline/")[2] for frame in frames]
    return next(filter(None, reversed(places)), "no line of ours")


def _fault_in(error):
    cause = error.__cause__
    if isinstance(error, feedline.PipelineError | TypeError) and f"{__file__}:" in str(error):
        is_explained = isinstance(cause, feedline.PipelineError | MemoryError | OSError | None)
        if is_explained or isinstance(error, SampleError):
            return None
        error = cause
    return f"{type(error).__name__} at {_place_of(error)}: {error!s:.160}"


def outcome(call, is_fused=False):
    """Return what is wrong, if anything is, and the message of a refusal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fault = refusal = None
        try:
            contents = _contents(call, is_fused, _MARKS[0])
            shows_mark = any(bytes([_MARKS[0]]) * 4 in sample for sample in contents)
            if shows_mark and contents != _contents(call, is_fused, _MARKS[1]):
                fault = "the output has memory that was never written"
        except Exception as error:
            fault, refusal = _fault_in(error), str(error)
    for warning in caught:
        if warning.category not in (DeprecationWarning, UserWarning):  # those are meant for users
            place = f"{warning.filename.split('/feedline/')[-1]}:{warning.lineno}"
            return f"{warning.category.__name__} at {place}: {warning.message}", refusal
    return fault, refusal


def without_rivals(call, target, refusal):
    """Return the call without the other arguments that a refusal names, as they may exclude it."""
    named = set(re.findall(r"`(\w+)`", refusal or ""))
    rivals = (named & call.arguments.keys()) - {target} if target in named else set()
    kept = {name: value for name, value in call.arguments.items() if name not in rivals}
    return call._replace(arguments=kept) if rivals else None
