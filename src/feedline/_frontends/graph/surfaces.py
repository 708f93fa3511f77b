"""Generates the functions of `fn` and the classes of `ops` from the operators' schemas."""

import inspect
import sys
import textwrap
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from feedline._core.graph.arguments import REQUIRED
from feedline._core.graph.schema import SCHEMAS, Schema, class_name_for
from feedline._frontends.graph import aliases, slips
from feedline._frontends.graph.nodes import call_site, invoke

_COMMON = {"device": None, "name": None, "preserve": False, "bytes_per_sample_hint": None}
_OPERANDS = {
    **dict.fromkeys(("pow", "fpow"), "base exponent"),
    **dict.fromkeys(("min", "max"), "left right"),
    "atan2": "x y",
    "clamp": "value lo hi",
}

Result = TypeVar("Result")


def public_operators() -> Iterator[tuple[str, str, Schema]]:
    """Yield each name under `fn`, the matching one under `ops`, and the schema."""
    for name, schema in SCHEMAS.items():
        if not name.startswith("_"):
            yield name, schema.class_name, schema
    for name, alias in aliases.OPERATORS.items():
        schema = SCHEMAS[alias.current]
        if alias.defaults:
            changed = {key: replace(schema.arguments[key], default=v) for key, v in alias.defaults}
            schema = replace(schema, arguments={**schema.arguments, **changed})
        yield name, alias.class_name or class_name_for(name), schema


def dali_name(class_name: str) -> str:
    return class_name.replace(".", "__")


def _operators_for(device: str) -> set[str]:
    return {dali_name(name) for _, name, schema in public_operators() if device in schema.devices}


def cpu_ops() -> set[str]:
    """Return the `schema_name` of each operator that takes `device="cpu"`."""
    return _operators_for("cpu")


def gpu_ops() -> set[str]:
    """Return the `schema_name` of each operator that takes `device="gpu"`."""
    return _operators_for("gpu")


def mixed_ops() -> set[str]:
    """Return the `schema_name` of each operator that takes `device="mixed"`."""
    return _operators_for("mixed")


def _submodule(root: str, parents: Sequence[str]) -> types.ModuleType:
    """Return a module under another, making importable ones on the way."""
    module = sys.modules[root]
    for parent in parents:
        name = f"{module.__name__}.{parent}"
        if name not in sys.modules:
            sys.modules[name] = types.ModuleType(name)
            setattr(module, parent, sys.modules[name])
        module = sys.modules[name]
    return module


def publish(root: str, path: str, value: Any, is_old: bool = False) -> None:
    *parents, last = path.split(".")
    module = _submodule(root, parents)
    if is_old:
        setattr(_submodule(root, [*parents, "hidden"]), last, value)
    value.__name__ = value.__qualname__ = last
    value.__module__ = module.__name__
    setattr(module, last, value)


def _entries_of(group: type) -> str:
    text = inspect.cleandoc(group.__doc__ or "")
    return text if "\n " in text else text.replace("\n", "\n    ")  # a lone entry lost its indent


def documentation(schema: Schema) -> str:
    """Return the body's docstring, with those of its argument groups as further parameters."""
    text = inspect.cleandoc(schema.body.__doc__ or "")
    entries = list(map(_entries_of, schema.groups.values()))
    if hints := [argument.name for argument in schema.arguments.values() if argument.hint]:
        entries += [
            textwrap.fill(", ".join(hints), 96),
            "    Tuning hints for DALI. They have no effect here.",
        ]
    heading = "\nParameters\n----------"
    return "\n".join([text, *([heading] if entries and heading not in text else []), *entries])


def signature(schema: Schema) -> inspect.Signature:
    parameter = inspect.Parameter
    defaults = {name: argument.default for name, argument in schema.arguments.items()} | _COMMON
    keywords = [
        parameter(
            name,
            parameter.KEYWORD_ONLY,
            default=parameter.empty if default is REQUIRED else default,
        )
        for name, default in defaults.items()
    ]
    declared = inspect.signature(schema.body).parameters.values()
    inputs = [p.replace(annotation=p.empty) for p in declared if p.kind is not p.KEYWORD_ONLY]
    if schema.name in aliases.LEADING:
        keywords[0] = keywords[0].replace(kind=parameter.POSITIONAL_OR_KEYWORD)
    return inspect.Signature([*inputs, *keywords])


def function_for(schema: Schema, spelling: str) -> Callable[..., Any]:
    def function(*inputs: Any, **arguments: Any) -> Any:
        return invoke(schema, spelling, inputs, arguments)

    function.__doc__ = documentation(schema)
    function.__signature__ = signature(schema)  # type: ignore[attr-defined]
    return function


def math_function(name: str, arithmetic: Callable[..., Result]) -> Callable[..., Result]:
    """Return a function of the `math` module, which hands its operands to `arithmetic`."""
    kind, names = inspect.Parameter.POSITIONAL_OR_KEYWORD, _OPERANDS.get(name, "input").split()
    operands = inspect.Signature([inspect.Parameter(each, kind) for each in names])

    def function(*values: Any, **named: Any) -> Result:
        try:
            bound = operands.bind(*values, **named)
        except TypeError as error:
            raise TypeError(f"math.{name}{operands}: {error}.") from None
        return arithmetic(name, *bound.args)

    function.__signature__ = operands  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = name
    return function


class Operator:
    """An operator with some of its arguments fixed. Each call adds a node to the graph."""

    schema_name: str  # DALI's, such as "decoders__Image"
    _schema: Schema
    _spelling: str

    def __init__(self, *leading: Any, device: str | None = None, **arguments: Any) -> None:
        if leading and not any(a.default is REQUIRED for a in self._schema.arguments.values()):
            advice = slips.by_name(self._schema, leading[0] if len(leading) == 1 else leading)
            raise TypeError(f"{self._spelling} at {call_site()}: {advice}")
        arguments = dict(zip(self._schema.arguments, leading, strict=False), **arguments)
        self.device, preserve = device or "cpu", arguments.get("preserve")
        self.preserve = self._schema.has_effects if preserve is None else preserve
        self._fixed = {k: v for k, v in {"device": device, **arguments}.items() if v is not None}

    @property
    def schema(self) -> Any:
        from feedline._frontends.graph.introspection import OpSchema  # which imports this module

        return OpSchema(self.schema_name, self._schema)

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        if twice := sorted(given.keys() & self._fixed.keys() - {"name"}):
            fault = f"`{twice[0]}` was already given to the constructor."
            raise ValueError(f"{self._spelling} at {call_site()}: {fault}")
        return invoke(self._schema, self._spelling, inputs, self._fixed | given)


def class_for(schema: Schema, spelling: str) -> type[Operator]:
    members = {"_schema": schema, "_spelling": spelling, "__doc__": documentation(schema)}
    members["schema_name"] = dali_name(spelling.removeprefix("ops."))
    return type(spelling.rpartition(".")[2], (Operator,), members)


def publish_functions(root: str, others: Mapping[str, Callable[..., Any]]) -> None:
    """`others` are the functions that make more than one operator's node."""
    for name, function in others.items():
        publish(root, name, function)
    for name, _, schema in public_operators():
        publish(root, name, function_for(schema, f"fn.{name}"), name in aliases.HIDDEN)


def publish_classes(root: str) -> None:
    for fn_name, name, schema in public_operators():
        publish(root, name, class_for(schema, f"ops.{name}"), fn_name in aliases.HIDDEN)
