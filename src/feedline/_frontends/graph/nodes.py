"""Makes nodes from users' calls, and the `DataNode` handles by which they refer to outputs."""

import itertools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import REQUIRED, Argument
from feedline._core.graph.node import SCOPE, Node, Port
from feedline._core.graph.schema import SCHEMAS, Role, Schema
from feedline._frontends.graph import (
    aliases,
    indexing,
    registry,  # noqa: F401  (importing it declares the operators)
    scope,
    slips,
)
from feedline._frontends.graph.scalars import ScalarConstant, as_constant_array, as_scalar
from feedline._runtime.devices import output_device

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep

# Every operator accepts these. The first is a tuning hint; the second matters only if declared.
_ALWAYS_ACCEPTED = "bytes_per_sample_hint", "seed"


INPUT_LIST = "_input_list"
"""A keyword of `invoke`: nodes that are given one number from `input_lists` share their draws."""

input_lists = itertools.count()


def user_frame(frame: FrameType) -> FrameType:
    """Return this frame or the nearest of its callers that is not feedline's."""
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return frame


def call_site() -> str:
    """Return the user's line that is making a node."""
    frame = user_frame(sys._getframe(1))
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _binary(function: str, reflected: bool = False) -> Callable[["DataNode", Any], "DataNode"]:
    return lambda node, other: arithmetic(
        function, *((other, node) if reflected else (node, other))
    )


def _unary(function: str) -> Callable[["DataNode"], "DataNode"]:
    return lambda node: arithmetic(function, node)


class DataNode:
    """An operator's output while a graph is defined. It stands for a batch at every iteration."""

    __array_ufunc__ = None  # so that `array * node` comes to `__rmul__`

    def __init__(self, port: Port, device: str, branch: Any = None) -> None:
        self._port, self.device, self._branch = port, device, branch

    @property
    def name(self) -> str:
        node, output = self._port
        return node.name or f"__{node.schema.class_name.split('.')[-1]}_{node.serial}[{output}]"

    def __repr__(self) -> str:
        return f"DataNode({self._port.node!r}, output {self._port.output}, device={self.device!r})"

    def gpu(self) -> "DataNode":
        """Return the same data, placed on the GPU."""
        return DataNode(self._port, "gpu", self._branch)

    def cpu(self) -> "DataNode":
        """Return the same data, placed on the CPU."""
        return DataNode(self._port, "cpu", self._branch)

    def shape(self, *, dtype: DALIDataType | None = None, device: str = "cpu") -> "DataNode":
        """Return each sample's shape, as int64 by default."""
        return invoke(
            SCHEMAS["shapes"], "DataNode.shape", [self], {"dtype": dtype, "device": device}
        )

    def get(self) -> Any:
        """Return this iteration's batch. It works in the graph function, in debug mode."""
        if not scope.is_eager():
            raise PipelineError("`get` needs pipeline.experimental.pipeline_def(debug=True).")
        return scope.current()._value_of(self)

    def source_info(self, *, device: str = "cpu") -> "DataNode":
        """Return the name of each sample's file or record, as bytes."""
        return self.property("source_info", device=device)

    def property(self, key: str, *, device: str = "cpu") -> "DataNode":
        """Return each sample's "source_info" or "layout", as bytes."""
        arguments = {"key": key, "device": device}
        return invoke(SCHEMAS["get_property"], "DataNode.property", [self], arguments)

    def __getitem__(self, index: Any) -> "DataNode":
        """Index each sample as NumPy's basic indexing would. Any of the integers may be a node."""
        try:
            calls = list(indexing.calls_for(index, DataNode))
        except (TypeError, ValueError, IndexError) as error:
            raise type(error)(f"indexing at {call_site()}: {error}") from None
        for name, arguments in calls:
            self = invoke(SCHEMAS[name], "indexing", [self], arguments)
        return self

    __iter__ = None  # or unpacking would index it for ever

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A DataNode has no truth value here. `if` statements, `and`, `or` and `not` take nodes "
            "under @pipeline_def(enable_conditionals=True), in functions whose source is in a file."
        )

    __add__, __radd__ = _binary("+"), _binary("+", True)
    __sub__, __rsub__ = _binary("-"), _binary("-", True)
    __mul__, __rmul__ = _binary("*"), _binary("*", True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", True)
    __mod__, __rmod__ = _binary("%"), _binary("%", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
    __and__, __rand__ = _binary("&"), _binary("&", True)
    __or__, __ror__ = _binary("|"), _binary("|", True)
    __xor__, __rxor__ = _binary("^"), _binary("^", True)
    __lshift__, __rlshift__ = _binary("<<"), _binary("<<", True)
    __rshift__, __rrshift__ = _binary(">>"), _binary(">>", True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("abs"), _unary("invert")
    __hash__ = object.__hash__


def constant_node(value: np.ndarray, layout: str | None = None, **common: Any) -> DataNode:
    return invoke(
        SCHEMAS["_array"], "types.Constant", [], {"value": value, "layout": layout, **common}
    )


def as_node(value: Any) -> DataNode:
    """Return a node with the current branch's samples. A constant is given to each of them."""
    if scope.is_eager():
        value = scope.current()._with_nodes(value)
    node = value if isinstance(value, DataNode) else constant_node(as_constant_array(value))
    if node._branch is scope.branch():
        return node
    if scope.branch() is None:
        raise PipelineError(
            f"{node._port.node!r} has only the samples of one branch of {node._branch.place}. "
            "To use it outside, assign it to the same variable in both branches."
        )
    return scope.branch().admit(node)


def arithmetic(function: str, *values: Any) -> DataNode:
    spelling = f"math.{function}" if function.isalnum() else f"`{function}`"
    try:
        operands = [as_scalar(value) for value in values]
        if all(operand is not None for operand in operands):
            operands[0] = None
        inputs = [
            as_node(v) for v, operand in zip(values, operands, strict=True) if operand is None
        ]
    except TypeError as error:
        raise TypeError(f"{spelling} at {call_site()}: {error}") from None
    return invoke(
        SCHEMAS["_arithmetic"], spelling, inputs, {"function": function, "operands": operands}
    )


def _current_names(schema: Schema, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that are set, under the names that the schema declares."""
    current: dict[str, Any] = {}
    for written, value in keywords.items():
        name = aliases.ARGUMENTS.get((schema.name, written), written)
        if name is None or (name in _ALWAYS_ACCEPTED and name not in schema.arguments):
            continue
        if name not in schema.arguments:
            raise slips.unknown_argument(schema, name, value)
        if value is not None:
            if name in current:
                raise TypeError(f"`{name}` was also given under an older name.")
            current[name] = value
    return current


def constant_for(argument: Argument, value: Any, place: str) -> Any:
    if isinstance(value, ScalarConstant):
        value = value.value
    if isinstance(value, str) and argument.name in aliases.WORDS:
        value = aliases.WORDS[argument.name].get(value.lower(), value.lower())
    converted = argument.convert(value)
    slips.check_whole(argument, value, place)
    is_unset = converted is DALIDataType.NO_TYPE and argument.default is not REQUIRED
    return argument.default if is_unset else converted


def _bind(
    schema: Schema, keywords: Mapping[str, Any], place: str
) -> tuple[dict[str, Any], dict[str, Port]]:
    """Split the arguments into constants and per-sample tensors, checking each."""
    given, constants, tensors = _current_names(schema, keywords), {}, {}
    for name, argument in schema.arguments.items():
        value = given.get(name)
        if value is None and argument.default is REQUIRED:
            raise TypeError(f"the argument `{name}` is required.")
        if argument.ragged and not argument.is_list and isinstance(value, list | np.ndarray):
            value = as_node(value)
        if isinstance(value, DataNode) and not argument.per_sample:
            raise TypeError(f"`{name}` takes a constant, not a DataNode.")
        if isinstance(value, DataNode):
            tensors[name] = as_node(value)._port
        elif value is None:
            constants[name] = argument.default
        else:
            constants[name] = constant_for(argument, value, place)
    for check in schema.checks:
        check(constants | tensors)
    return constants, tensors


def _placement(schema: Schema, device: str | None, inputs: Sequence[DataNode]) -> str:
    if device is None:
        on_gpu = any(node.device == "gpu" for node in inputs)
        return "gpu" if on_gpu and "gpu" in schema.devices else "cpu"
    if device not in schema.devices:
        raise PipelineError(
            f"`device` must be {' or '.join(map(repr, schema.devices))}; got {device!r}."
        )
    return device


def _sees_its_branch(schema: Schema) -> bool:
    """Return whether making a whole batch, and keeping a branch's part of it, would be wrong."""
    return schema.spans_batch or (schema.has_effects and schema.role is not Role.SOURCE)


def _make_node(
    schema: Schema, spelling: str, inputs: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if not schema.min_inputs <= len(inputs) <= schema.max_inputs:
        raise slips.wrong_input_count(schema, inputs, keywords)
    own, site = dict(keywords), call_site()
    place = f"{spelling} at {site}"
    slips.check_shape_input(schema, inputs, place)
    name, device, preserve = (own.pop(common, None) for common in ("name", "device", "preserve"))
    input_list, sized_by = own.pop(INPUT_LIST, None), own.pop(SCOPE, None)
    # Both sides' samples meet in a merge.
    nodes = list(inputs if schema.role is Role.MERGE else map(as_node, inputs))
    placement, (constants, tensors) = _placement(schema, device, nodes), _bind(schema, own, place)
    ports = tuple(node._port for node in nodes)
    if scope.branch() and not (ports or tensors) and _sees_its_branch(schema):
        sized_by = scope.branch().samples()
    if sized_by is not None and schema.role is not Role.SOURCE:
        tensors[SCOPE] = as_node(sized_by)._port
    node = Node(schema, ports, constants, tensors, placement, name, spelling, site, input_list)
    outputs, count = node.outputs, node.output_count
    # What takes no nodes makes a whole batch, which a branch splits as it does any other.
    branch = scope.branch() if node.dependencies else None
    handles = [DataNode(Port(node, n), output_device(placement), branch) for n in range(count)]
    if scope.is_eager():
        scope.current()._note(node)
    elif (schema.has_effects if preserve is None else preserve) and scope.current():
        scope.current().add_sink(DataNode(Port(node, 0), "cpu"))
    if isinstance(outputs, tuple):
        return dict(zip(outputs, handles, strict=True))
    return handles[0] if count == 1 else handles


def _input_sets(inputs: Sequence[Any]) -> list[Sequence[Any]] | None:
    """A list of nodes in place of an input means one use of the operator for each."""
    is_set = [
        isinstance(v, list | tuple) and any(isinstance(item, DataNode) for item in v)
        for v in inputs
    ]
    lengths = {len(value) for value, listed in zip(inputs, is_set, strict=True) if listed}
    if not lengths:
        return None
    count = max(lengths)
    if lengths - {1, count}:
        raise PipelineError(f"lists of inputs must be of one length; got {sorted(lengths)}.")
    columns = [value if listed else [value] for value, listed in zip(inputs, is_set, strict=True)]
    return [[column[number % len(column)] for column in columns] for number in range(count)]


def _for_each_set(keywords: Mapping[str, Any], count: int) -> list[Mapping[str, Any]]:
    """Return the keywords for each use: one set of draws for all, and a name for each."""
    if count == 1:
        return [keywords]
    first, name = {**keywords, INPUT_LIST: next(input_lists)}, keywords.get("name")
    return [first, *(first | {"name": name and f"{name}_{n}"} for n in range(1, count))]


def invoke(
    schema: Schema, spelling: str, inputs: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """Add an operator to the graph. Every spelling of every operator comes through here."""
    try:
        if len(inputs) == 1 and (leading := aliases.LEADING.get(schema.name)):
            keywords, inputs = dict(**{leading: inputs[0]}, **keywords), []
        if scope.is_eager() and schema.role is not Role.SOURCE:
            inputs, keywords = scope.current()._arguments_with_nodes(schema, inputs, keywords)
        sets = _input_sets(inputs)
        if sets is None:
            return _make_node(schema, spelling, inputs, keywords)
        uses = zip(sets, _for_each_set(keywords, len(sets)), strict=True)
        results = [_make_node(schema, spelling, *use) for use in uses]
    except (TypeError, PipelineError) as error:
        if getattr(error, "operator", None):  # in debug mode, from running it
            raise
        raise type(error)(f"{spelling} at {call_site()}: {error}") from None
    if len(results) == 1:
        return results[0]
    return list(map(list, zip(*results, strict=True))) if isinstance(results[0], list) else results
