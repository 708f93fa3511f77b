"""Says what was probably meant by a call that is nearly right. The advice comes from the schema."""

import difflib
import numbers
import typing
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from feedline._core.advice import advise
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import REQUIRED, Argument
from feedline._core.graph.schema import Reads, Schema

_ELSEWHERE = {
    "aspect_ratio": ("random_aspect_ratio",),
    "border_mode": ("border", "out_of_bounds_policy"),
    "degrees": ("angle",),
    "dim": ("axis", "axes"),
    "dims": ("axes", "perm"),
    "expand": ("keep_size",),
    "fill": ("fill_value", "fill_values"),
    "height": ("resize_y", "crop_h", "size"),
    "high": ("range",),
    "hop_length": ("window_step",),
    "interpolation": ("interp_type",),
    "kernel_size": ("window_size", "mask_size"),
    "low": ("range",),
    "mode": ("output_type",),
    "n_fft": ("nfft",),
    "n_mels": ("nfilter",),
    "new_freq": ("out_rate",),
    "orig_freq": ("in_rate",),
    "output_size": ("size", "crop"),
    "p": ("probability", "prob"),
    "pad_if_needed": ("out_of_bounds_policy",),
    "padding": ("out_of_bounds_policy", "shape"),
    "padding_mode": ("out_of_bounds_policy", "border", "border_mode"),
    "ratio": ("random_aspect_ratio", "aspect_ratio"),
    "root": ("file_root",),
    "scale": ("random_area", "scaling"),
    "shuffle": ("random_shuffle",),
    "size": ("crop", "shape"),
    "std": ("stddev",),
    "stddev": ("std",),
    "value": ("fill_value",),
    "width": ("resize_x", "crop_w", "size"),
    "win_length": ("window_length",),
}
"""The names that torchvision and its kin give to arguments, and what they may be called here."""

_CHANCES = "p", "prob", "probability"
_SIZES = "size", "crop"  # what an operator of theirs most often takes first
_COIN = "fn.random.coin_flip(probability={})"


def _item_kind(argument: Argument) -> Any:
    return typing.get_args(argument.kind)[0] if argument.is_list else argument.kind


def _is_flag(argument: Argument) -> bool:
    """Return whether an argument turns something on or off for each sample."""
    return argument.per_sample and argument.kind in (int, bool) and argument.default in (0, 1)


def unknown_argument(schema: Schema, name: str, value: Any) -> TypeError:
    known = [each for each, argument in schema.arguments.items() if not argument.hint]
    meant = [each for each in _ELSEWHERE.get(name, ()) if each in known]
    if not meant and name in _CHANCES and schema.min_inputs:
        coin = _COIN.format(value if isinstance(value, float) else 0.5)
        advice = f"call it under `if {coin}:`, in a pipeline with `enable_conditionals=True`"
        if flags := [each for each in known if _is_flag(schema.arguments[each])]:
            advice = f"give `{flags[0]}={coin}`, or {advice}"
        return TypeError(f"there is no argument `{name}`. To apply it at random, {advice}.")
    meant = meant or difflib.get_close_matches(name, schema.arguments, 1)
    if not meant:
        listed = ", ".join(f"`{each}`" for each in known) or "none"
        return TypeError(f"there is no argument `{name}`. It takes {listed}.")
    return TypeError(f"there is no argument `{name}`. Did you mean `{meant[0]}`?")


def _is_plain(value: Any) -> bool:
    """Return whether a value was written as arguments are, and not as data is."""
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, numbers.Real | str) for item in items)


def _takes(argument: Argument, value: Any) -> bool:
    try:
        argument.convert(value)
    except (TypeError, ValueError):
        return False
    item = value[0] if isinstance(value, list | tuple) and value else value
    kind = _item_kind(argument)
    return kind is type(item) or (kind in (int, float) and type(item) in (int, float))


def by_name(schema: Schema, value: Any, given: Collection[str] = ()) -> str:
    """Return advice for a value that was given by position."""
    free = [a for a in schema.arguments.values() if not (a.hint or a.name in (*given, "seed"))]
    free.sort(key=lambda argument: (argument.default is not REQUIRED, argument.name not in _SIZES))
    fitting = [argument.name for argument in free if _takes(argument, value)]
    example = f", as in `{fitting[0]}={value!r:.60}`" if fitting else ""
    return f"Arguments are given by name{example}."


def wrong_input_count(
    schema: Schema, inputs: Sequence[Any], given: Collection[str]
) -> PipelineError:
    counts = dict.fromkeys((schema.min_inputs, schema.max_inputs))
    fault = f"takes {' to '.join(map(str, counts))} inputs; got {len(inputs)}."
    if len(inputs) < schema.min_inputs:
        return PipelineError(fault)
    values = tuple(filter(_is_plain, inputs[schema.min_inputs :]))
    is_one = len(values) == 1 or any(isinstance(value, list | tuple) for value in values)
    value = None if not values else values[0] if is_one else values
    return PipelineError(f"{fault} {by_name(schema, value, given)}")


def check_shape_input(schema: Schema, inputs: Sequence[Any], place: str) -> None:
    """`coin_flip(0.2)` is valid, but the number only gives the output its shape."""
    if inputs and schema.is_random and schema.reads(0) is Reads.Shaped and _is_plain(inputs[0]):
        fault = f"only the shape of the input {inputs[0]!r:.60} is used."
        advise(place, f"{fault} {by_name(schema, inputs[0])}")


def check_whole(argument: Argument, value: Any, place: str) -> None:
    """DALI drops a fraction. Programs compute sizes that way, but none means 0.5 to be 0."""
    if argument.hint or _item_kind(argument) not in (int, bool):
        return
    items = value if isinstance(value, list | tuple) else [value]
    floats = [float(item) for item in items if isinstance(item, float | np.floating)]
    fractions = [item for item in floats if item % 1]
    if not fractions:
        return
    if argument.kind is bool or (not argument.is_list and abs(fractions[0]) < 1):
        wanted = "a bool" if argument.kind is bool else "a whole number"
        advice = f" For a chance, give `{_COIN.format(value)}`." if _is_flag(argument) else ""
        raise PipelineError(f"`{argument.name}` takes {wanted}; got {value}.{advice}")
    fault = f"`{argument.name}` takes whole numbers, so {fractions[0]} counts as "
    advise(place, f"{fault}{int(fractions[0])}. Round it to say which is meant.")
