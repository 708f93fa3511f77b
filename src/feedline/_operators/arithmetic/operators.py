"""Element-wise arithmetic and `math` functions, with DALI's rules for types."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.node import Node
from feedline._core.graph.schema import Role, operator
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.arithmetic.folding import folded, may_fold
from feedline._operators.context import Context
from feedline._operators.tensors.regions import PART, broadcast, in_parts, packed

BOOL, FLOAT32 = np.dtype(bool), np.dtype(np.float32)

_LARGE_SAMPLE = 1 << 15  # elements, from which a call for each sample beats copying an operand
_LONG_ROW = 32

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
    "clamp": Function(_clamp),
    "rsqrt": Function(_inverse_root, "real"),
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


def _broadcast_shapes(inputs: Sequence[Batch]) -> np.ndarray:
    widest = max(inputs, key=lambda batch: batch.ndim)
    others = [batch.shapes for batch in inputs if batch.ndim and batch.shapes is not widest.shapes]
    shapes = widest.shapes.copy() if others else widest.shapes
    for other in others:
        shared = shapes[:, widest.ndim - other.shape[1] :]
        np.copyto(shared, other, where=shared == 1)
        if np.count_nonzero(wrong := (other != shared) & (other != 1)):
            sample = int(wrong.any(axis=1).argmax())
            found = " and ".join(str(batch.shapes[sample].tolist()) for batch in inputs)
            raise PipelineError(
                f"the shapes {found} of {inputs[0].name_of(sample)} do not broadcast."
            )
    return shapes


def _broadcast_layout(inputs: Sequence[Batch], ndim: int) -> str:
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
        return packed(operand, context).flat()
    if not operand.ndim or (operand.volumes == 1).all():
        return operand.flat().repeat(output.volumes)
    return broadcast(operand, output.shapes, "", context).flat()


def _for_long_rows(operand: Operand, output: Batch, context: Context) -> Operand:
    """Broadcast an operand beforehand if it would make NumPy's inner loops short."""
    if not isinstance(operand, Batch) or _is_whole(operand, output) or (operand.volumes == 1).all():
        return operand
    is_short = output.shapes[:, -1].max() < _LONG_ROW
    return broadcast(operand, output.shapes, "", context) if is_short else operand


def _narrowed(operand: Operand, other: Operand) -> Operand:
    """Give an integer the narrow type of what it is compared with, if that holds it."""
    is_narrow = other.dtype == FLOAT32 or (other.dtype.kind in "iu" and other.dtype.itemsize <= 2)
    if isinstance(operand, Batch) or not is_narrow:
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
    compute, result, _ = FUNCTIONS[function]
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

    def apply_to_samples(indices: range) -> None:
        for index in indices:
            apply(*(o.sample(index) if isinstance(o, Batch) else o for o in (*operands, output)))

    if result == "bool":
        operands = [_narrowed(*operands), _narrowed(*reversed(operands))]
    out = output.flat()
    if len(out) < _LARGE_SAMPLE * len(output) or all(
        o.is_packed and _is_whole(o, output) for o in operands if isinstance(o, Batch)
    ):
        arrays = [_flat(operand, output, context) for operand in operands] + [out]
        in_parts(apply, arrays, context, one_pass=isinstance(compute, np.ufunc))
    else:
        operands = [_for_long_rows(operand, output, context) for operand in operands]
        bundles = min(-(-out.nbytes // (2 * PART)), len(output))
        context.threads.map(
            lambda first: apply_to_samples(range(first, len(output), bundles)), range(bundles)
        )
    return output


def _in_order(operands: Any, inputs: Sequence[Any]) -> list[Any]:
    if len(inputs) == 1 and operands[0] is None:
        return [inputs[0], *operands[1:]]
    remaining = iter(inputs)
    return [next(remaining) if operand is None else operand for operand in operands]


def _is_array_code(node: Node) -> bool:
    """Return whether its function means the same in CuPy. CUDA leaves long shifts undefined."""
    compute = FUNCTIONS[node.constants["function"]].compute
    return isinstance(compute, np.ufunc) and compute not in (np.left_shift, np.right_shift)


@operator("_arithmetic", Role.STORE, folds=may_fold)
@device_form(SAME_CODE, self_test="arrays", when=_is_array_code, every_input=True)
def arithmetic(*inputs: Recipe, function: str, operands: Any, context: Context) -> Recipe | Batch:
    """Apply one of `FUNCTIONS`. An operand is a NumPy scalar, or None for the next input."""
    described = _in_order(operands, inputs)
    dtype = _result_type(function, *[operand.dtype for operand in described])
    if dtype == FLOAT32 and (recipe := folded(function, described)) is not None:
        return recipe
    batches = list(map(context.stored, inputs))
    shapes, layout = batches[0].shapes, batches[0].layout
    if len(batches) > 1:
        shapes = _broadcast_shapes(batches)
        layout = _broadcast_layout(batches, shapes.shape[1])
    return computed(function, _in_order(operands, batches), shapes, dtype, layout, context)
