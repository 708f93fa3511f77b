"""`ops.Compose`."""

from collections.abc import Callable, Iterable
from typing import Any

from feedline._frontends.graph.nodes import DataNode


class Compose:
    """Operators in a row: the outputs of each are the inputs of the next."""

    def __init__(self, op_list: Iterable[Callable[..., Any]]) -> None:
        self._operators = list(op_list)

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        """The first operator gets the arguments."""
        result: Any = inputs
        for operator in self._operators:
            values = [result] if isinstance(result, DataNode) else result
            result, arguments = operator(*values, **arguments), {}
        return result
