"""Checks a line's call of an operator once, and finds that again when the line is run again."""

import enum
import functools
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import SCHEMAS, Schema
from feedline._frontends.graph import scope
from feedline._frontends.graph.external_source import Source
from feedline._frontends.graph.nodes import DataNode, invoke, user_frame

FEW_USES, _MOST_USES, _MOST_LINES = 16, 128, 1024
LARGEST_KEPT = 4096  # bytes of an array, or items of a list


class Use:
    """An operator with its constants. Its node takes `operands` from nodes that only stand in."""

    def __init__(self, node: Node, operands: Sequence[Port], state: Any = None) -> None:
        self.node, self.operands = node, tuple(operands)
        self.output_count, self.makes_recipe = node.output_count, node.makes_recipe
        self.state = state or threading.local()  # what its body keeps from one call to the next
        self.may_recur = False  # whether a later call can find it, and so its plans


class Operand(str):
    """Stands among a call's arguments for a tensor or a batch. It is the name of its device."""

    __slots__ = ()


def given_port(device: str) -> Port:
    """Return the output of a new node whose value is handed to the engine, and not computed."""
    schema, constants = SCHEMAS["_external_source"], {"source": Source()}
    return Port(Node(schema, (), constants, {}, device, None, "a tensor", "the call"), 0)


class _NotKept(Exception):
    """An argument is too large, or of a kind whose equality says too little."""


def _frozen(value: Any) -> Any:
    """Return a key that is equal only for values that an operator cannot tell apart."""
    kind = type(value)
    if kind is float:
        return value.hex()
    if value is None or kind in (int, bool, str, Operand) or isinstance(value, enum.Enum):
        return kind, value
    if kind in (list, tuple) and len(value) <= LARGEST_KEPT:
        return kind, *map(_frozen, value)
    is_array = kind is np.ndarray or isinstance(value, np.generic)
    if is_array and value.nbytes <= LARGEST_KEPT and not value.dtype.hasobject:
        return kind, value.dtype, value.shape, value.tobytes()
    raise _NotKept


def make_use(
    schema: Schema, spelling: str, inputs: Sequence[Operand], keywords: Mapping[str, Any]
) -> Use:
    """Make the node as `fn` does, but outside any pipeline. Operands are inputs, then keywords."""
    nodes: list[DataNode] = []

    def with_node(value: Any) -> Any:
        if type(value) is not Operand:
            return value
        nodes.append(DataNode(given_port(value), str(value)))
        return nodes[-1]

    given = list(map(with_node, inputs))
    try:
        with scope.apart():
            made = invoke(schema, spelling, given, {k: with_node(v) for k, v in keywords.items()})
    except TypeError as error:
        raise TypeError(str(error).replace("a DataNode", "a Batch")) from None
    first = made if isinstance(made, DataNode) else next(iter(_values_of(made)))
    return Use(first._port.node, [node._port for node in nodes])


def _values_of(outputs: Any) -> Any:
    return outputs.values() if isinstance(outputs, dict) else outputs


class Line:
    """The uses of one operator that one line of the user's has made."""

    def __init__(self, schema: Schema, spelling: str, *_place: Any) -> None:
        self._schema, self._spelling = schema, spelling
        self._uses: dict[Any, Use] = {}
        self.varies = False  # whether its constants seem to change from call to call

    def use_for(self, inputs: tuple[Operand, ...], keywords: Mapping[str, Any]) -> Use:
        try:
            key = inputs, tuple(keywords), tuple(map(_frozen, keywords.values()))
        except _NotKept:
            return make_use(self._schema, self._spelling, inputs, keywords)
        if (use := self._uses.get(key)) is None:
            self.varies |= len(self._uses) >= FEW_USES
            if len(self._uses) >= _MOST_USES:
                self._uses.clear()
            use = self._uses[key] = make_use(self._schema, self._spelling, inputs, keywords)
            use.may_recur = True
        return use


_line_at = functools.lru_cache(_MOST_LINES)(Line)


def current_line(schema: Schema, spelling: str) -> Line:
    frame = user_frame(sys._getframe(1))
    return _line_at(schema, spelling, frame.f_code.co_filename, frame.f_lineno)
