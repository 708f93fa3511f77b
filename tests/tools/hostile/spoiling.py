"""Spoils one argument or input of a valid call, and sometimes a second."""

import enum
import math
import typing

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.graph.arguments import Label
from feedline._core.graph.schema import SCHEMAS

NUMBERS = (
    *(math.inf, -math.inf, math.nan, 1e30, -1e30, 3e38, 1e300, 1e-30, 1e-45),
    *(0, -1, 2**31 - 1, 2**31, -(2**31), 2**32, 2**61, 2**63 - 1, -(2**63)),
)
_WRONG_LENGTHS = "no values", "one more", "one fewer", "many"
_WRONG_INPUTS = (
    *("all empty", "one empty", "an empty axis", "one element", "scalars"),
    *("an axis more", "an axis fewer", "no layout", "float64", "float16", "int64", "bool"),
)


def _item_kind(argument):
    return typing.get_args(argument.kind)[0] if argument.is_list else argument.kind


def _is_numeric(argument):
    kind = _item_kind(argument)
    is_enum = isinstance(kind, type) and issubclass(kind, enum.Enum)
    return not argument.hint and (kind in (int, float, Label) or (is_enum and argument.per_sample))


def spoilers(calls):
    """Return every way to spoil each argument, by name, and each input, by position."""
    found = {}
    for name, argument in SCHEMAS[calls[0].name].arguments.items():
        if _is_numeric(argument):
            ways = [(number, False) for number in NUMBERS]
            ways += [(length, False) for length in _WRONG_LENGTHS if argument.is_list]
            found[name] = ways + [(value, True) for value, _ in ways if argument.per_sample]
    for position in range(max(len(call.inputs) for call in calls)):
        found[position] = [(value, True) for value in (*_WRONG_INPUTS, *NUMBERS)]
    return found


def _with_number(values, number, random):
    """Return a flat list with the number in one place, or in all."""
    values = list(values) or [number]
    if random.random() < 0.5:
        return [number] * len(values)
    values[random.integers(len(values))] = number
    return values


def _with_length(values, length):
    values = list(values) or [1]
    wanted = {"no values": 0, "one more": len(values) + 1, "one fewer": len(values) - 1}
    return (values * 70)[: wanted.get(length, 70)]


def _converted(sample, dtype):
    with np.errstate(all="ignore"):
        return sample.astype(dtype)


def _batch_with_number(batch, number, random, keeps_type):
    dtype = batch.dtype
    if dtype.kind != "f" and not (keeps_type and dtype.itemsize < 4):
        dtype = np.dtype(np.float32 if isinstance(number, float) else np.int64)
    samples = [_converted(sample, dtype) for sample in batch.samples()]
    value = _converted(np.array(number), dtype)
    for sample in samples[-1:] if random.random() < 0.5 else samples:
        if sample.size:
            sample.flat[:] = _with_number(sample.flat, value, random)
    return Batch.from_samples(samples, batch.layout)


def _spoiled_input(batch, way, random):
    if not isinstance(way, str):
        return _batch_with_number(batch, way, random, keeps_type=True)
    samples, layout, ndim = batch.samples(), batch.layout, batch.ndim
    if way == "all empty":
        samples = [np.zeros([0] * ndim, batch.dtype)] * len(samples)
    elif way in ("one empty", "an empty axis") and ndim:
        first, axis = (-1 if way == "one empty" else 0), random.integers(ndim)
        samples[first:] = [sample.take([], axis) for sample in samples[first:]]
    elif way == "one element":
        samples = [np.ones([1] * ndim, batch.dtype)] * len(samples)
    elif way == "scalars":
        samples, layout = [np.ones((), batch.dtype)] * len(samples), ""
    elif way == "an axis more":
        samples, layout = [sample[None] for sample in samples], layout and "F" + layout
    elif way == "an axis fewer" and ndim:
        samples, layout = [np.resize(sample, sample.shape[1:]) for sample in samples], layout[1:]
    elif way == "no layout":
        layout = ""
    elif way in np.sctypeDict:
        samples = [_converted(sample, way) for sample in samples]
    return Batch.from_samples(samples, layout)


def _spoiled_argument(call, name, way, per_sample, random):
    argument = SCHEMAS[call.name].arguments[name]
    old = call.arguments.get(name, argument.default)
    if isinstance(old, Batch):
        if per_sample and not isinstance(way, str):
            return _batch_with_number(old, way, random, keeps_type=False)
        old = old.sample(0).ravel().tolist()
    values = list(old) if isinstance(old, list | tuple) else [1 if old is None else old]
    if argument.is_list and not old:
        values = [1] * random.integers(1, 4)
    values = (
        _with_length(values, way) if isinstance(way, str) else _with_number(values, way, random)
    )
    value = values if argument.is_list else values[0] if values else 1
    if not per_sample:
        return value
    is_real = _item_kind(argument) is float or isinstance(way, float)
    dtype = random.choice(["float32", "float64"]) if is_real else "int64"
    return Batch.from_samples([_converted(np.array(value), dtype)] * call.count)


def _spoiled(call, target, way, random):
    if isinstance(target, str):
        value = _spoiled_argument(call, target, *way, random)
        return call._replace(arguments=call.arguments | {target: value})
    inputs = list(call.inputs)
    inputs[target] = _spoiled_input(inputs[target], way[0], random)
    return call._replace(inputs=tuple(inputs))


def _pick(choices, random):
    return choices[random.integers(len(choices))]


def _with_another_choice(call, random):
    choices = [
        (name, choice)
        for name, argument in SCHEMAS[call.name].arguments.items()
        for choice in ((False, True) if argument.kind is bool else typing.get_args(argument.kind))
        if isinstance(choice, bool | str) and not argument.hint
    ]
    return call._replace(
        arguments=call.arguments | dict([_pick(choices, random)] if choices else [])
    )


def trial(calls, target, way, random):
    """Return a call with this target spoiled in this way."""
    if isinstance(target, str):
        call = _pick([call for call in calls if target in call.arguments] or calls, random)
    else:
        call = _pick([call for call in calls if target < len(call.inputs)], random)
    if random.random() < 0.25:
        call = _with_another_choice(call, random)
    if random.random() < 0.15:
        other, ways = _pick(list(spoilers([call]).items()), random)
        if other != target:
            call = _spoiled(call, other, _pick(ways, random), random)
    return _spoiled(call, target, way, random)


def show(value):
    """Describe a call, or a part of one, in a line."""
    if hasattr(value, "arguments"):
        named = [f"{name}={show(each)}" for name, each in value.arguments.items()]
        return f"{value.name}({', '.join([*map(show, value.inputs), *named])})"
    if isinstance(value, Batch):
        is_small = 0 < value.volumes.max() <= 8
        parts = (
            [sample.tolist() for sample in value.samples()] if is_small else value.shapes.tolist()
        )
        return f"<{value.dtype} {value.layout} {'' if is_small else 'shapes '}{parts}>"
    return f"{value!r:.100}"
