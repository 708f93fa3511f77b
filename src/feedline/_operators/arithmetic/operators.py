"""Element-wise arithmetic and `math` functions, with DALI's rules for types."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.elements.computed import Computed
from feedline._imaging.elements.loops import Loop, loop_of
from feedline._imaging.elements.tabulated import tabulated
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.arithmetic.folding import folded
from feedline._operators.context import Context
from feedline._operators.tensors.cast import is_worth_a_stage
from feedline._operators.tensors.regions import PART, broadcast, in_parts, packed

BOOL, FLOAT32 = np.dtype(bool), np.dtype(np.float32)

Operand = Batch | np.generic


def _promote_pair(left: np.dtype, right: np.dtype) -> np.dtype:
    if (left.kind == "f") != (right.kind == "f"):
        return left if left.kind == "f" else right
    common = np.promote_types(left, right)
    # NumPy turns to floats where no integer holds both.
    return np.dtype(np.int64) if common.kind == "f" and left.kind != "f" else common


def _require_divisor(right: np.ndarray, out: np.ndarray) -> None:
    if out.dtype.kind != "f" and out.size and not right.all():
        raise PipelineError("an integer was divided by zero.")


def _floor_divide(left: np.ndarray, right: np.ndarray, out: np.ndarray, **types: Any) -> None:
    """`//` divides floats as `/` does, and truncates integers towards zero."""
    _require_divisor(right, out)
    if out.dtype.kind == "f":
        np.divide(left, right, out=out, **types)
    elif out.itemsize < 8:  # floats of twice the bits truncate correctly, and divide in vectors
        np.divide(left, right, out=out, dtype="f8" if out.itemsize == 4 else "f4", casting="unsafe")
    else:
        np.fmod(left, right, out=out, **types)
        np.floor_divide(np.subtract(left, out, out=out, **types), right, out=out, **types)


def _remainder(left: np.ndarray, right: np.ndarray, out: np.ndarray, **types: Any) -> None:
    """`%` takes the sign of the dividend."""
    _require_divisor(right, out)
    np.fmod(left, right, out=out, **types)


def _power(base: np.ndarray, exponent: np.ndarray, out: np.ndarray, **types: Any) -> None:
    """An integer to a negative power is 0."""
    if out.dtype.kind == "f":
        np.power(base, exponent, out=out, **types)
    else:
        np.multiply(np.power(base, np.maximum(exponent, 0), **types), exponent >= 0, out=out)


def _clamp(
    value: np.ndarray, low: np.ndarray, high: np.ndarray, out: np.ndarray, **types: Any
) -> None:
    np.minimum(np.maximum(value, low, out=out, **types), high, out=out, **types)


def _inverse_root(value: np.ndarray, out: np.ndarray, **types: Any) -> None:
    np.reciprocal(np.sqrt(value, out=out, **types), out=out)


class Function(NamedTuple):
    compute: Callable[..., Any]  # called like a ufunc
    result: str = "promoted"  # or "real", or "bool"
    kinds: str = "iuf"  # which the promoted type may be of
    # What a chain does for it, if it is no ufunc. Each takes the last result and the next operand.
    steps: tuple[np.ufunc, ...] = ()


_REAL = [
    "sqrt",
    "cbrt",
    "exp",
    "log",
    "log2",
    "log10",
    "fabs",
    "floor",
    "ceil",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
]
_INVERSES = ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

FUNCTIONS = {
    "+": Function(np.add),
    "-": Function(np.subtract),
    "*": Function(np.multiply, kinds="biuf"),
    "/": Function(np.divide, "real"),
    "//": Function(_floor_divide),
    "%": Function(_remainder),
    "<<": Function(np.left_shift, kinds="iu"),
    ">>": Function(np.right_shift, kinds="iu"),
    "invert": Function(np.invert, kinds="biu"),
    "&": Function(np.bitwise_and, kinds="biu"),
    "|": Function(np.bitwise_or, kinds="biu"),
    "^": Function(np.bitwise_xor, kinds="biu"),
    "negative": Function(np.negative),
    "positive": Function(np.positive),
    "abs": Function(np.absolute),
    "pow": Function(_power),
    "fpow": Function(np.power, "real"),
    "min": Function(np.minimum, kinds="biuf"),
    "max": Function(np.maximum, kinds="biuf"),
    "clamp": Function(_clamp, steps=(np.maximum, np.minimum)),
    "rsqrt": Function(_inverse_root, "real", steps=(np.sqrt, np.reciprocal)),
    **{sign: Function(compare, "bool", "biuf") for sign, compare in _COMPARISONS.items()},
    **{name: Function(getattr(np, name), "real") for name in _REAL},
    **{f"a{name}": Function(getattr(np, f"arc{name}"), "real") for name in _INVERSES},
}


@functools.cache
def _result_type(name: str, *dtypes: np.dtype) -> np.dtype:
    function, promoted = FUNCTIONS[name], functools.reduce(_promote_pair, dtypes)
    if promoted.kind not in function.kinds:
        raise PipelineError(f"`{name}` does not take {' and '.join(map(str, dtypes))}.")
    if function.result == "bool":
        return BOOL
    plain = np.dtype(promoted.name)  # not an enum's
    return FLOAT32 if function.result == "real" and promoted.kind != "f" else plain


def _broadcast_shapes(inputs: Sequence[Recipe]) -> np.ndarray:
    widest = max([each.shapes for each in inputs], key=lambda shapes: shapes.shape[1])
    others = [each.shapes for each in inputs if each.shapes.shape[1] and each.shapes is not widest]
    shapes = widest.copy() if others else widest
    for other in others:
        shared = shapes[:, widest.shape[1] - other.shape[1] :]
        np.copyto(shared, other, where=shared == 1)
        if np.count_nonzero(wrong := (other != shared) & (other != 1)):
            sample = int(wrong.any(axis=1).argmax())
            found = " and ".join(str(batch.shapes[sample].tolist()) for batch in inputs)
            raise PipelineError(
                f"the shapes {found} of {inputs[0].name_of(sample)} do not broadcast."
            )
    return shapes


def _broadcast_layout(inputs: Sequence[Recipe], ndim: int) -> str:
    layouts = sorted({batch.layout for batch in inputs} - {""}, key=len, reverse=True)
    if layouts and not all(layouts[0].endswith(layout) for layout in layouts):
        raise PipelineError(f"the layouts {' and '.join(layouts)} do not match.")
    return layouts[0] if layouts and len(layouts[0]) == ndim else ""


_WRAPPING = "+", "-", "*"  # on integers these never warn, so a small batch is one call of NumPy's


def _is_whole(batch: Batch, output: Batch) -> bool:
    if batch.shapes is output.shapes or not output.ndim:
        return True
    return not np.count_nonzero(batch.volumes != output.volumes)


def _flat(operand: Operand, output: Batch, context: Context) -> Any:
    """Return a scalar, or a value for each element of the output."""
    if not isinstance(operand, Batch):
        return operand
    if _is_whole(operand, output):
        return (packed(operand, context) if operand.ndim else operand).flat()
    if not operand.ndim or (operand.volumes == 1).all():
        return operand.flat().repeat(output.volumes)
    return broadcast(operand, output.shapes, "", context).flat()


def _narrowed(operand: Any, other: Any) -> Any:
    """Give an integer the narrow type of what it is compared with, if that holds it."""
    is_narrow = other.dtype == FLOAT32 or (other.dtype.kind in "iu" and other.dtype.itemsize <= 2)
    if not (isinstance(operand, np.generic) and is_narrow):
        return operand
    if operand.dtype.kind in "iu" and (narrow := operand.astype(other.dtype)) == operand:
        return narrow
    return operand


@device_form(".gpu.computed")
def computed(
    function: str,
    operands: Sequence[Operand],
    shapes: np.ndarray,
    dtype: np.dtype,
    layout: str,
    context: Context,
) -> Batch:
    compute, result, *_ = FUNCTIONS[function]
    if isinstance(first := operands[0], Batch) and first.shapes is shapes:
        output = first.empty_like(dtype, layout, context.buffers.allocate)
        is_small = first.is_packed and len(output.buffer) <= PART
        is_quiet = function in _WRAPPING and dtype.kind in "iu"
        if is_small and is_quiet and isinstance(operands[1], np.generic):
            compute(first.flat(), operands[1], out=output.flat(), dtype=dtype, casting="unsafe")
            return output
    else:
        output = context.empty(shapes, dtype, layout)
    types = {} if result == "bool" else {"dtype": output.dtype, "casting": "unsafe"}

    def apply(*arrays: Any) -> None:
        with np.errstate(all="ignore"):
            compute(*arrays[:-1], out=arrays[-1], **types)

    if result == "bool":
        operands = [_narrowed(*operands), _narrowed(*reversed(operands))]
    arrays = [_flat(operand, output, context) for operand in operands] + [output.flat()]
    in_parts(apply, arrays, context, one_pass=isinstance(compute, np.ufunc))
    return output


@functools.cache
def _loops(name: str, dtype: np.dtype, *operands: np.dtype) -> list[Loop]:
    """Return the inner loops that give the function's result, or none if a chain cannot."""
    function, takes = FUNCTIONS[name], dtype
    if function.result == "bool":
        takes = np.dtype(np.promote_types(*operands).name)
        if takes.kind == "f" and all(operand.kind != "f" for operand in operands):
            return []  # no type holds both
    steps = function.steps or (function.compute,)
    # A power rounds by whether its exponent repeats, so it must always be given in one way.
    if not isinstance(steps[0], np.ufunc) or steps[0] is np.power:
        return []
    loops = [loop_of(step, takes, dtype) for step in steps]
    return [] if None in loops else [loop for loop in loops if loop]


def _staged(
    function: str, operands: Sequence[Any], shapes: np.ndarray, dtype: np.dtype, layout: str
) -> Recipe | None:
    """Return the result as stages of a chain, if it can be."""
    if FUNCTIONS[function].result == "bool":
        operands = [_narrowed(*operands), _narrowed(*reversed(operands))]
    result, rest = operands[0], list(operands[1:])
    loops = _loops(function, dtype, *[operand.dtype for operand in operands])
    for loop in loops:
        taken = [result, *rest[:1]]
        del rest[:1]
        if not any(isinstance(each, Recipe) for each in taken):
            return None
        result = tabulated(loop, taken, layout)
        if result is None and dtype == FLOAT32:
            result = folded(function, taken)
        if result is None:
            result = Recipe.of(Computed(loop, taken, shapes, layout))
    return result if loops else None


def _in_order(operands: Any, inputs: Sequence[Any]) -> list[Any]:
    if len(inputs) == 1 and operands[0] is None:
        return [inputs[0], *operands[1:]]
    remaining = iter(inputs)
    return [next(remaining) if operand is None else operand for operand in operands]


@operator("_arithmetic", Role.STORE)
@device_form(SAME_CODE, self_test="arrays", every_input=True)
def arithmetic(*inputs: Recipe, function: str, operands: Any, context: Context) -> Recipe | Batch:
    """Apply one of `FUNCTIONS`. An operand is a NumPy scalar, or None for the next input."""
    described = _in_order(operands, inputs)
    dtype = _result_type(function, *[operand.dtype for operand in described])
    shapes, layout = inputs[0].shapes, inputs[0].layout
    if len(inputs) > 1:
        shapes = _broadcast_shapes(inputs)
        layout = _broadcast_layout(inputs, shapes.shape[1])
    recipe = None
    if context.backend:
        recipe = folded(function, described) if dtype == FLOAT32 else None
    elif any(map(is_worth_a_stage, inputs)):
        recipe = _staged(function, described, shapes, dtype, layout)
    if recipe is not None:
        return recipe
    batches = list(map(context.stored, inputs))
    return computed(function, _in_order(operands, batches), shapes, dtype, layout, context)
