"""Element-wise functions of nodes. Operands broadcast, and may be numbers or arrays."""

import inspect
from collections.abc import Callable
from typing import Any

from feedline._frontends.graph.nodes import DataNode, arithmetic


def _function(name: str, operands: str = "input") -> Callable[..., DataNode]:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(each, kind) for each in operands.split()])

    def function(*values: Any, **named: Any) -> DataNode:
        try:
            bound = signature.bind(*values, **named)
        except TypeError as error:
            raise TypeError(f"math.{name}{signature}: {error}.") from None
        return arithmetic(name, *bound.args)

    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = name
    return function


abs, fabs, floor, ceil = map(_function, ("abs", "fabs", "floor", "ceil"))
sqrt, rsqrt, cbrt = map(_function, ("sqrt", "rsqrt", "cbrt"))
exp, log, log2, log10 = map(_function, ("exp", "log", "log2", "log10"))
sin, cos, tan, asin, acos, atan = map(_function, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh = map(_function, ("sinh", "cosh", "tanh"))
asinh, acosh, atanh = map(_function, ("asinh", "acosh", "atanh"))
pow, fpow = _function("pow", "base exponent"), _function("fpow", "base exponent")
min, max = _function("min", "left right"), _function("max", "left right")
atan2 = _function("atan2", "x y")
clamp = _function("clamp", "value lo hi")
