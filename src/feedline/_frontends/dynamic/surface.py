"""Generates dynamic mode's functions and reader classes from the operators' schemas."""

import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from feedline._core.graph.schema import SCHEMAS, Role, Schema
from feedline._frontends.dynamic import dtypes
from feedline._frontends.dynamic.devices import DeviceLike
from feedline._frontends.dynamic.handles import Handle, apply, arithmetic
from feedline._frontends.dynamic.readers import Reader
from feedline._frontends.dynamic.tensors import batch
from feedline._frontends.graph import surfaces
from feedline._operators.arithmetic.operators import FUNCTIONS

T = TypeVar("T")

_ONLY_IN_PIPELINES = "name", "preserve", "bytes_per_sample_hint", "seed", "device"

MATH = sorted(set(filter(str.isalnum, FUNCTIONS)) - {"invert", "negative", "positive"})


def operators() -> Iterator[tuple[str, Schema]]:
    """Yield the name of each function and reader class. Old spellings are left out, as in DALI."""
    for name, class_name, schema in surfaces.public_operators():
        if name != schema.name and not name.startswith("experimental."):
            continue
        if "shard_id" in schema.arguments:
            yield class_name, schema
        elif schema.role is not Role.SOURCE:
            yield name, schema


def _parameter(name: str, default: Any = None, by_position: bool = False) -> inspect.Parameter:
    kinds = inspect.Parameter
    kind = kinds.POSITIONAL_OR_KEYWORD if by_position else kinds.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default)


def _own_parameters(schema: Schema) -> list[inspect.Parameter]:
    parameters = surfaces.signature(schema).parameters.values()
    return [each for each in parameters if each.name not in _ONLY_IN_PIPELINES]


def _function_for(schema: Schema, spelling: str) -> Callable[..., Any]:
    def function(*inputs: Any, **arguments: Any) -> Any:
        return apply(schema, spelling, inputs, arguments)

    common = ["batch_size", "device", *["rng"] * schema.is_random]
    signature = inspect.Signature([*_own_parameters(schema), *map(_parameter, common)])
    function.__doc__ = surfaces.documentation(schema).replace("\nseed\n", "\nrng\n")
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def _class_for(schema: Schema, spelling: str) -> type[Reader]:
    leading = {"max_batch_size": None, "name": None, "device": "cpu"}
    parameters = [_parameter(name, default, True) for name, default in leading.items()]
    parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in _own_parameters(schema)]
    parameters += _parameter("seed", -1), _parameter("enable_checkpointing", False)
    members = {"_schema": schema, "_spelling": spelling, "__doc__": surfaces.documentation(schema)}
    return type("Reader", (Reader,), members | {"__signature__": inspect.Signature(parameters)})


def publish(root: str) -> None:
    for name, schema in operators():
        make = _class_for if schema.role is Role.SOURCE else _function_for
        surfaces.publish(root, name, make(schema, f"dynamic.{name}"))
    for name in MATH:
        surfaces.publish(root, f"math.{name}", surfaces.math_function(name, arithmetic))


def imread(filepaths: Any, /, *, device: DeviceLike = "cpu", **options: Any) -> Any:
    """Read an image from a path or URL, or a batch from a list of them.

    The files are read now, and decoded when pixels are needed. `options` are `decoders.image`'s.
    """
    if not isinstance(filepaths, Handle | str | bytes | os.PathLike):
        filepaths = batch(filepaths, dtypes.uint8)
    files = apply(SCHEMAS["io.file.read"], "dynamic.imread", [filepaths], {})
    return apply(
        SCHEMAS["decoders.image"], "dynamic.imread", [files], {"device": device, **options}
    )


def invariant(value: T) -> T:
    """Return the value. Arguments are compared at each step, so none has to be marked as fixed."""
    return value
