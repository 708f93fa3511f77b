"""Reads an operator's declaration into a schema, from which every public surface is derived."""

import dataclasses
import enum
import inspect
import itertools
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import REQUIRED, Argument

Body = TypeVar("Body", bound=Callable[..., Any])

Outputs = int | tuple[str, ...]
"""How many outputs a node has or, if they come as a dict, their keys."""


Arguments = Mapping[str, Any]
"""Every argument of a node that is being made. One that is a tensor comes as a `Port`."""

Check = Callable[[Arguments], None]


def require_one_of(arguments: Arguments, *names: str, or_none: bool = False) -> None:
    given = [name for name in names if arguments[name] is not None]
    if len(given) > 1 or not (given or or_none):
        listed = ", ".join(f"`{name}`" for name in names)
        raise PipelineError(f"give {'at most' if or_none else 'exactly'} one of {listed}.")


class Role(enum.Enum):
    """What an operator is, as far as the planner cares."""

    BATCH = enum.auto()  # computes whole batches from whole batches
    SOURCE = enum.auto()  # brings in new data at each iteration
    PRODUCER = enum.auto()  # describes pixels, of which it can make any window
    STORE = enum.auto()  # moves pixels or changes each alone, which their producer can do for it
    SPLIT = enum.auto()  # gives each of two branches its samples
    MERGE = enum.auto()  # joins the samples of two branches, which stay where they are


class Reads(enum.Enum):
    """How an operator takes an input, by the name of the input's annotation."""

    Batch = enum.auto()
    Recipe = enum.auto()
    Shaped = enum.auto()  # only its shapes, type and layout


@dataclass(frozen=True, eq=False)
class Schema:
    name: str  # the path under `fn`; a leading underscore keeps it private
    class_name: str  # the path under `ops`
    body: Callable[..., Any]
    role: Role
    devices: tuple[str, ...]
    inputs: tuple[Reads, ...]  # the last one repeats, if there may be more
    min_inputs: int
    max_inputs: int
    arguments: Mapping[str, Argument]
    groups: Mapping[str, Any]  # the body's parameters that each bundle several arguments
    takes_context: bool
    outputs: Callable[[Mapping[str, Any]], Outputs]
    checks: tuple[Check, ...]
    makes_recipe: bool
    folds: Callable[[Arguments], bool] | None
    has_effects: bool  # so it runs for each batch, even if its inputs are constant or it is unused
    spans_batch: bool  # whether a sample's result depends on how many samples there are
    by_frame: bool  # whether the body always gets a sequence's frames as separate samples
    across_batch: Callable[[Arguments], bool]  # whether a sample's result depends on the others
    by_batch: bool  # whether it does, but the body keeps batches apart by `context.batches`
    reads_files: bool  # whether its first input may be `UnreadFiles`

    def __reduce__(self) -> tuple[Callable[[str], "Schema"], tuple[str]]:
        return _declared, (self.name,)

    @property
    def is_random(self) -> bool:
        return "seed" in self.arguments

    def reads(self, position: int) -> Reads:
        return self.inputs[min(position, len(self.inputs) - 1)]

    def bundle(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the body's keyword arguments, given a value for each of `arguments`."""
        loose = dict(values)
        if not self.groups:
            return loose
        bundled = {
            parameter: group(*[loose.pop(name) for name in group.__match_args__])
            for parameter, group in self.groups.items()
        }
        return loose | bundled


SCHEMAS: dict[str, Schema] = {}


def _declared(name: str) -> Schema:
    return SCHEMAS[name]


def class_name_for(name: str) -> str:
    *modules, last = name.split(".")
    return ".".join([*modules, last.title().replace("_", "")])


def _how_read(annotation: Any) -> Reads:
    first = getattr(annotation, "__args__", [annotation])[0]  # of `T | None`
    return Reads[first.__name__]


def _arguments_of(function: Callable[..., Any], groups: dict[str, type]) -> dict[str, Argument]:
    arguments: dict[str, Argument] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        is_input = parameter.kind is not parameter.KEYWORD_ONLY and not isinstance(function, type)
        if is_input or name == "context":
            continue
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(
            parameter.annotation
        ):
            groups[name] = parameter.annotation
            arguments |= _arguments_of(parameter.annotation, groups)
        else:
            default = REQUIRED if parameter.default is parameter.empty else parameter.default
            arguments[name] = Argument.declared(name, parameter.annotation, default)
    return arguments


def operator(
    name: str,
    role: Role = Role.BATCH,
    *,
    devices: tuple[str, ...] = ("cpu", "gpu"),
    outputs: Outputs | Callable[[Mapping[str, Any]], Outputs] = 1,
    class_name: str | None = None,
    check: Check | None = None,
    by_frame: bool = False,
    makes_recipe: bool = False,
    folds: Callable[[Arguments], bool] | None = None,
    has_effects: bool = False,
    spans_batch: bool = False,
    across_batch: bool | Callable[[Arguments], bool] = False,
    by_batch: bool = False,
    reads_files: bool = False,
) -> Callable[[Body], Body]:
    """Declare an operator by its body, which runs once for each batch.

    Positional parameters are inputs, annotated `Batch`, `Recipe` or `Shaped`. Keyword-only ones
    are arguments, except `context`; one annotated with a dataclass stands for that class's fields.
    The body of a SOURCE runs once, when the pipeline is built, and returns the function to call
    with the context for each batch. `check`, and the static method of that name on any of the
    dataclasses, run when a node is made. With `by_frame`, the body never sees a leading F axis.
    A function for `outputs` gets the constant arguments, and `input_count`.
    `makes_recipe` is for a SOURCE whose first output is a recipe. If a SOURCE has per-sample
    arguments, its function also gets each batch's arguments. `folds` is for a STORE that some
    arguments make an operator on whole batches. The body may get several batches as one, unless
    it works `across_batch`. With `by_batch`, it tells them apart by `context.batches`.
    """

    def declare(body: Body) -> Body:
        parameters = inspect.signature(body).parameters
        inputs = [p for p in parameters.values() if p.kind is not p.KEYWORD_ONLY]
        variadic = any(p.kind is p.VAR_POSITIONAL for p in inputs)
        groups: dict[str, type] = {}
        arguments = _arguments_of(body, groups)
        checks = [check, *(getattr(group, "check", None) for group in groups.values())]
        SCHEMAS[name] = Schema(
            name=name,
            class_name=class_name or class_name_for(name),
            body=body,
            role=role,
            devices=devices,
            inputs=tuple(_how_read(p.annotation) for p in inputs),
            min_inputs=len(list(itertools.takewhile(lambda p: p.default is p.empty, inputs))),
            max_inputs=sys.maxsize if variadic else len(inputs),
            arguments=arguments,
            groups=groups,
            takes_context="context" in parameters,
            outputs=outputs if callable(outputs) else lambda _: outputs,
            checks=tuple(filter(None, checks)),
            makes_recipe=makes_recipe or role not in (Role.BATCH, Role.SOURCE),
            folds=folds,
            has_effects=has_effects,
            spans_batch=spans_batch,
            by_frame=by_frame,
            across_batch=across_batch if callable(across_batch) else lambda _: across_batch,
            by_batch=by_batch,
            reads_files=reads_files,
        )
        return body

    return declare
