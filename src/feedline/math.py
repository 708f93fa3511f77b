"""Element-wise functions of nodes. Operands broadcast, and may be numbers or arrays."""

from collections.abc import Callable
from typing import Any

from feedline._frontends.graph.nodes import DataNode, arithmetic


def _function(name: str, operands: int = 1) -> Callable[..., DataNode]:
    def function(*values: Any) -> DataNode:
        if len(values) != operands:
            raise TypeError(f"math.{name} takes {operands} operands; got {len(values)}.")
        return arithmetic(name, *values)

    function.__name__ = function.__qualname__ = name
    return function


abs, fabs, floor, ceil = map(_function, ("abs", "fabs", "floor", "ceil"))
sqrt, rsqrt, cbrt = map(_function, ("sqrt", "rsqrt", "cbrt"))
exp, log, log2, log10 = map(_function, ("exp", "log", "log2", "log10"))
sin, cos, tan, asin, acos, atan = map(_function, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh = map(_function, ("sinh", "cosh", "tanh"))
asinh, acosh, atanh = map(_function, ("asinh", "acosh", "atanh"))
pow, fpow, atan2, min, max = (_function(name, 2) for name in ("pow", "fpow", "atan2", "min", "max"))
clamp = _function("clamp", 3)
