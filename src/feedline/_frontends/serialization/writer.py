"""Turns a graph into DALI's messages."""

import enum
import typing
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Argument, Label
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import SCHEMAS, Role
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.serialization import special
from feedline._frontends.serialization.messages import (
    Edge,
    Items,
    StoredOperator,
    StoredSettings,
    encode_operator,
    encode_pipeline,
)
from feedline._runtime.devices import output_device

# DALI wants a GPU operator's inputs on the GPU. From these positions on it does not.
_STAYS_WHERE_MADE = {"cast_like": 1, "filter": 1, "slice": 1, "warp_affine": 1}
_ON_THE_CPU = {"reinterpret": 1, "reshape": 1}
_READ_NO_ELEMENTS = "shapes", "get_property"
# DALI would ignore these arguments, and give something else.
_ONLY_IN_FEEDLINE = [
    ("pages", "all"),
    ("expand_palette", False),
    ("color_matrix", "bt709"),
    ("color_matrix", "bt2020"),
    ("clips", "random"),
    ("clips", "uniform"),
]

OWN_PREFIX = "feedline__"
"""Starts the stored name of an operator that has such an argument, so that DALI refuses it."""


def _input_device(node: Node, position: int) -> str:
    name, made_on = node.schema.name, output_device(node.inputs[position].node.device)
    if name in _READ_NO_ELEMENTS:
        return made_on
    if node.device != "gpu" or position >= _ON_THE_CPU.get(name, position + 1):
        return "cpu"
    return made_on if position >= _STAYS_WHERE_MADE.get(name, position + 1) else "gpu"


def _stored_value(argument: Argument, value: Any) -> Any:
    if not argument.is_list:
        return value
    kind = typing.get_args(argument.kind)[0]
    if typing.get_origin(kind) is typing.Literal:
        kind = str
    if kind == Label:
        kind = int
    return Items(int if isinstance(kind, enum.EnumType) else kind, list(value))


def _chosen_arguments(node: Node) -> dict[str, Any]:
    """Leave defaults out, because DALI refuses many an argument that is given beside another."""
    chosen = {}
    for name, value in node.constants.items():
        argument = SCHEMAS[node.schema.name].arguments[name]  # an old name's defaults may differ
        if not (type(value) is type(argument.default) and value == argument.default):
            chosen[name] = _stored_value(argument, value)
    return chosen


def _refuse_what_dali_would_ignore(node: Node, given: Collection[str]) -> None:
    if node.schema.name in ("_mix", "readers.dataset", "readers.parquet"):
        raise ValueError("DALI has no such operator.")
    ours = ["weights", "subset"] if node.schema.role is Role.SOURCE else []
    ours += ["num_labels", "label_dtype", "classes"] if node.schema.name == "readers.file" else []
    ours += ["keypoints", "partners"] if node.schema.name == "readers.coco" else []
    if node.schema.role is Role.SOURCE and set(map(type, node.constants.get("labels") or ())) - {
        int
    }:
        raise ValueError("DALI has only integer `labels`.")
    for argument in ours:
        if argument in given:
            raise ValueError(f"DALI has no `{argument}`, and would ignore it.")


def serialize(
    names: Mapping[Node, str],
    outputs: Sequence[DataNode],
    preserved: Collection[Node],
    settings: StoredSettings,
) -> bytes:
    """`names` has every node, in an order in which they can run."""

    def edge(port: Port, device: str) -> Edge:
        name = names[port.node]
        return Edge(name if port.node.output_count == 1 else f"{name}[{port.output}]", device)

    encoded: list[bytes] = []
    calls: dict[int, int] = {}
    for node, name in names.items():
        schema, device = node.schema, output_device(node.device)
        common = {
            "device": node.device,
            "preserve": node in preserved,
            "preserve_name": not name.startswith("__"),
        }
        stored = StoredOperator(
            special.RENAMED.get(schema.name, schema.class_name.replace(".", "__")),
            name,
            [edge(port, _input_device(node, i)) for i, port in enumerate(node.inputs)],
            {argument: edge(port, "cpu") for argument, port in node.tensors.items()},
            [edge(Port(node, i), device) for i in range(node.output_count)],
            common | _chosen_arguments(node),
        )
        try:
            _refuse_what_dali_would_ignore(node, stored.arguments)
            if any(stored.arguments.get(name) == value for name, value in _ONLY_IN_FEEDLINE):
                stored.operator = OWN_PREFIX + stored.operator
            rule = special.WRITING.get(schema.name)
            for part in rule(node, stored) if rule else [stored]:
                call = len(encoded)
                if node.input_list is not None and part is stored:
                    call = calls.setdefault(node.input_list, call)
                encoded.append(encode_operator(part, call))
        except (TypeError, ValueError, OverflowError) as error:
            raise PipelineError(f"{node!r} cannot be serialized: {error}") from None
    return encode_pipeline(encoded, [edge(node._port, node.device) for node in outputs], settings)
