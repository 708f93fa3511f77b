"""The operators that DALI stores in another form than their schemas here describe.

A writing rule changes the message that the schema gave, and returns the messages to store. A
reading rule takes the inputs and arguments that were stored, and returns the nodes.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._core.enums import to_dali_type
from feedline._core.errors import PipelineError
from feedline._core.graph.node import Node
from feedline._core.graph.schema import SCHEMAS
from feedline._datasets.tfrecord.features import Feature
from feedline._frontends.graph.external_source import external_source
from feedline._frontends.graph.nodes import DataNode, invoke
from feedline._frontends.serialization.messages import Edge, Items, StoredOperator
from feedline._operators.arithmetic.operators import FUNCTIONS
from feedline._operators.image.pasting.multi_paste import Regions

_DALI_FUNCTIONS = {
    "+": "add", "-": "sub", "*": "mul", "/": "fdiv", "//": "div", "%": "mod",
    "<<": "lshift", ">>": "rshift", "&": "bitand", "|": "bitor", "^": "bitxor",
    "==": "eq", "!=": "neq", "<": "lt", "<=": "leq", ">": "gt", ">=": "geq",
    "negative": "minus", "positive": "plus", "invert": "bitnot",
}  # fmt: skip
_OUR_FUNCTIONS = {_DALI_FUNCTIONS.get(name, name): name for name in FUNCTIONS}
_EXPRESSION = re.compile(r"(\w+)\(([^()]*)\)")
_OPERAND = re.compile(r"&(\d+)|\$(\d+):(bool|u?int(?:8|16|32|64)|float(?:16|32|64))")


def _constants_list(dtype: np.dtype) -> str:
    return "real_constants" if dtype.kind == "f" else "integer_constants"


def _write_arithmetic(node: Node, stored: StoredOperator) -> list[StoredOperator]:
    function, operands = stored.arguments.pop("function"), stored.arguments.pop("operands")
    terms, inputs = [], iter(range(len(node.inputs)))
    for operand in operands:
        if operand is None:
            terms.append(f"&{next(inputs)}")
            continue
        kind = float if operand.dtype.kind == "f" else int
        listed = stored.arguments.setdefault(_constants_list(operand.dtype), Items(kind, []))
        terms.append(f"${len(listed.values)}:{operand.dtype.name}")
        listed.values.append(kind(operand))
    stored.operator = "_ArithmeticGenericOp"
    expression = f"{_DALI_FUNCTIONS.get(function, function)}({' '.join(terms)})"
    stored.arguments["expression_desc"] = expression
    return [stored]


def _read_arithmetic(spelling: str, inputs: list[DataNode], arguments: dict[str, Any]) -> Any:
    text = arguments.pop("expression_desc")
    constants = {name: arguments.pop(name, []) for name in ("real_constants", "integer_constants")}
    unknown = PipelineError(f"{spelling}: the expression {text!r:.100} is not understood.")
    if not (call := _EXPRESSION.fullmatch(text)) or call[1] not in _OUR_FUNCTIONS:
        raise unknown
    used, operands = [], list[Any]()
    for term in call[2].split():
        if not (operand := _OPERAND.fullmatch(term)):
            raise unknown
        if operand[1]:
            used.append(inputs[int(operand[1])])
            operands.append(None)
        else:
            dtype = np.dtype(operand[3])
            value = constants[_constants_list(dtype)][int(operand[2])]
            operands.append(np.array(value).astype(dtype)[()])
    arguments |= {"function": _OUR_FUNCTIONS[call[1]], "operands": operands}
    return invoke(SCHEMAS["_arithmetic"], spelling, used, arguments)


def _constant_arguments(value: np.ndarray) -> dict[str, Any]:
    name, kind = ("fdata", float) if value.dtype.kind == "f" else ("idata", int)
    flat = value.ravel()
    if not flat.size or (flat == flat[0]).all():  # one value fills the shape
        flat = np.resize(flat, 1)
    return {
        name: Items(kind, list(map(kind, flat.tolist()))),
        "shape": Items(int, list(value.shape)),
        "dtype": to_dali_type(value.dtype),
    }


def _write_array(node: Node, stored: StoredOperator) -> list[StoredOperator]:
    stored.operator = "Constant"
    stored.arguments |= _constant_arguments(stored.arguments.pop("value"))
    return [stored]


def _write_multi_paste(node: Node, stored: StoredOperator) -> list[StoredOperator]:
    """DALI takes the regions only as tensors, with a row for each."""
    constants = []
    for name in sorted(stored.arguments.keys() & Regions.__match_args__):
        kind, values = stored.arguments.pop(name)
        rows = np.array(values, np.float32 if kind is float else np.int32).reshape(-1, 2)
        edge = stored.tensors[name] = Edge(f"__{stored.name}_{name}", "cpu")
        arguments = {"device": "cpu", **_constant_arguments(rows)}
        constants.append(StoredOperator("Constant", edge.name, outputs=[edge], arguments=arguments))
    return [*constants, stored]


def _write_external_source(node: Node, stored: StoredOperator) -> list[StoredOperator]:
    """Each output becomes an input to be fed by name. As in DALI, a `source` is left behind."""
    source, parts = stored.arguments.pop("source"), []
    for edge, layout, dtype, ndim in zip(
        stored.outputs, source.layouts, source.dtypes, source.ndims, strict=True
    ):
        declared = {"layout": layout, "dtype": dtype, "ndim": ndim}
        arguments = {name: value for name, value in declared.items() if value is not None}
        arguments |= {"repeat_last": bool(source.repeat_last), "preserve_name": True}
        parts.append(
            StoredOperator(
                "ExternalSource", edge.name, outputs=[edge], arguments=stored.arguments | arguments
            )
        )
    return parts


def _read_external_source(spelling: str, inputs: list[DataNode], arguments: dict[str, Any]) -> Any:
    known = "name", "device", "preserve", "layout", "dtype", "ndim", "repeat_last"
    declared = {name: arguments[name] for name in known if name in arguments}
    if "dtype" in declared:
        declared["dtype"] = SCHEMAS["cast"].arguments["dtype"].convert(declared["dtype"])
    return external_source(**declared)


def _write_tfrecord(node: Node, stored: StoredOperator) -> list[StoredOperator]:
    features = stored.arguments["features"]
    stored.operator = "readers___TFRecord"
    stored.arguments |= {
        "feature_names": Items(str, list(features)),
        "features": Items(Feature, list(features.values())),
    }
    return [stored]


def _read_tfrecord(spelling: str, inputs: list[DataNode], arguments: dict[str, Any]) -> Any:
    pairs = zip(arguments.pop("feature_names"), arguments["features"], strict=True)
    arguments["features"] = dict(pairs)
    return invoke(SCHEMAS["readers.tfrecord"], spelling, inputs, arguments)


def _write_subscript(node: Node, stored: StoredOperator) -> list[StoredOperator]:
    if "ellipsis_at" in stored.arguments:
        raise ValueError("DALI has no `...` in an index; write a `:` for each axis.")
    return [stored]


WRITING: dict[str, Callable[[Node, StoredOperator], list[StoredOperator]]] = {
    "_arithmetic": _write_arithmetic,
    "_array": _write_array,
    "_external_source": _write_external_source,
    "_subscript_dim_check": _write_subscript,
    "_tensor_subscript": _write_subscript,
    "multi_paste": _write_multi_paste,
    "readers.tfrecord": _write_tfrecord,
}
"""By the name of our schema."""

READING: dict[str, Callable[[str, list[DataNode], dict[str, Any]], Any]] = {
    "_ArithmeticGenericOp": _read_arithmetic,
    "ExternalSource": _read_external_source,
    "readers___TFRecord": _read_tfrecord,
    "_TFRecordReader": _read_tfrecord,
}
"""By DALI's name."""

PRIVATE_IN_BOTH = "_conditional.", "_subscript_dim_check", "_tensor_subscript"
"""How the names begin of the private operators that DALI has in the same form."""

RENAMED = {"shapes": "_Shape"}
"""DALI's names for our schemas, where they do not follow from the names under `ops`."""
