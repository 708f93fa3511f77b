"""Makes nodes from DALI's messages.

The bytes are not trusted. They can only name declared operators, and give them numbers and strings
that pass the same checks as a user's arguments.
"""

import collections
import collections.abc
import functools
import typing
from collections.abc import Callable
from typing import Any

from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import REQUIRED
from feedline._core.graph.schema import SCHEMAS, Schema, class_name_for
from feedline._frontends.graph import aliases
from feedline._frontends.graph.nodes import INPUT_LIST, DataNode, input_lists, invoke
from feedline._frontends.serialization import special, version1
from feedline._frontends.serialization.messages import (
    Edge,
    StoredOperator,
    StoredPipeline,
    decode_pipeline,
)
from feedline._frontends.serialization.writer import OWN_PREFIX

_Rule = Callable[[str, list[DataNode], dict[str, Any]], Any]


def parse(serialized: object) -> StoredPipeline:
    if not isinstance(serialized, bytes | bytearray | memoryview):
        raise TypeError(f"A serialized pipeline is bytes; got {serialized!r:.100}.")
    try:
        return decode_pipeline(bytes(serialized))
    except ValueError as error:
        raise PipelineError(f"This is not a serialized pipeline, or is damaged: {error}.") from None


def _key(name: str) -> str:
    """DALI's releases differ in the underscores by which they nest and hide operators."""
    return name.removeprefix(OWN_PREFIX).replace("_", "").replace(".", "").lower()


def _takes_python_object(schema: Schema) -> bool:
    return any(
        argument.default is REQUIRED
        and (typing.get_origin(argument.kind) or argument.kind)
        in (Any, object, collections.abc.Callable)
        for argument in schema.arguments.values()
    )


def _rules(call: Callable[..., Any]) -> dict[str, _Rule]:
    schemas = {
        schema.class_name: schema
        for name, schema in SCHEMAS.items()
        if not name.startswith("_") or name.startswith(special.PRIVATE_IN_BOTH)
    }
    old_names = {
        alias.class_name or class_name_for(name): alias.current
        for name, alias in aliases.OPERATORS.items()
    }
    renamed = {theirs: ours for ours, theirs in special.RENAMED.items()}
    schemas |= {k: SCHEMAS[name] for k, name in (old_names | renamed).items() if name in SCHEMAS}
    rules: dict[str, _Rule] = {
        name: functools.partial(call, schema)
        for name, schema in schemas.items()
        if not _takes_python_object(schema)
    }
    return {_key(name): rule for name, rule in (rules | special.READING).items()}


def define(stored: StoredPipeline) -> list[DataNode]:
    """Add the stored operators to the current pipeline, and return its outputs."""
    rules = _rules(version1.invoke_as_then if version1.wrote(stored) else invoke)
    made: dict[str, DataNode] = {}
    uses = collections.Counter((each.operator, each.call) for each in stored.operators)
    lists = {key: next(input_lists) for key, count in uses.items() if count > 1 and key[1] >= 0}

    def node_for(edge: Edge) -> DataNode:
        if edge.name not in made:
            raise PipelineError(f"The pipeline is damaged: nothing makes the tensor {edge.name!r}.")
        return made[edge.name].gpu() if edge.device == "gpu" else made[edge.name].cpu()

    def add(operator: StoredOperator) -> None:
        spelling = f"the serialized {operator.operator} {operator.name!r}"
        if _key(operator.operator) not in rules:
            raise PipelineError(f"{spelling}: feedline cannot load such an operator.")
        arguments = {
            name: value
            for name, value in operator.arguments.items()
            if not name.startswith("_") and name != "preserve_name"
        }
        arguments |= {name: node_for(edge) for name, edge in operator.tensors.items()}
        arguments["name"] = operator.name or None
        arguments[INPUT_LIST] = lists.get((operator.operator, operator.call))
        inputs = list(map(node_for, operator.inputs))
        try:
            result = rules[_key(operator.operator)](spelling, inputs, arguments)
            nodes: Any = list(result.values()) if isinstance(result, dict) else result
            pairs = zip(operator.outputs, nodes if type(nodes) is list else [nodes], strict=True)
            made.update((edge.name, node) for edge, node in pairs)
        except PipelineError:
            raise
        except (TypeError, ValueError, LookupError, OverflowError) as error:
            raise PipelineError(f"{spelling} is damaged: {error!r}") from None

    for operator in stored.operators:
        add(operator)
    return list(map(node_for, stored.outputs))
