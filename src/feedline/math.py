"""Element-wise functions of nodes. Operands broadcast, and may be numbers or arrays."""

from collections.abc import Callable

from feedline._frontends.graph.nodes import DataNode, arithmetic
from feedline._frontends.graph.surfaces import math_function as _math_function


def _function(name: str) -> Callable[..., DataNode]:
    return _math_function(name, arithmetic)


abs, fabs, floor, ceil = map(_function, ("abs", "fabs", "floor", "ceil"))
sqrt, rsqrt, cbrt = map(_function, ("sqrt", "rsqrt", "cbrt"))
exp, log, log2, log10 = map(_function, ("exp", "log", "log2", "log10"))
sin, cos, tan, asin, acos, atan = map(_function, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh = map(_function, ("sinh", "cosh", "tanh"))
asinh, acosh, atanh = map(_function, ("asinh", "acosh", "atanh"))
pow, fpow, min, max, atan2, clamp = map(_function, ("pow", "fpow", "min", "max", "atan2", "clamp"))
