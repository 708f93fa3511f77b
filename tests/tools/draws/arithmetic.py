"""Python's operators, `math`, indexing and reductions."""

from dataclasses import replace

import numpy as np
from conformance.casekit import ELEMENTWISE, FLOAT

from draws.dice import (
    INTEGERS,
    NUMBERS,
    TENSORS,
    Takes,
    beside,
    draw,
    peak_of,
    rank_of,
    type_named,
)

OPERANDS = Takes(dtypes=(*NUMBERS, "bool"))
UNARY = """sqrt rsqrt cbrt exp log log2 log10 abs fabs floor ceil sin cos tan asin acos atan
sinh cosh tanh asinh acosh atanh"""


def operand(d, dtypes=(*NUMBERS, "bool"), change=lambda values: values):
    """Return a Python number, a typed constant, or a batch that broadcasts with the input."""
    dtype, rank = d.pick(*dtypes), rank_of(d.x)
    if d.chance(0.35):
        value = change(d.elements((), dtype)).item()
        is_typed = d.chance(0.3) and dtype != "float64"
        return d.call(value, type_named(dtype), function="types.Constant") if is_typed else value

    def extent_of(own):
        """DALI reads past the end of a later sample if an axis does not broadcast in the first."""
        if set(own) == {1}:
            return d.pick(1, 3)
        return d.pick(None, None, 1) if own[0] != 1 else None

    extents = list(map(extent_of, zip(*d.shapes, strict=True)))
    first = d.pick(0, 0, d.int(0, rank))

    def shape_for(shape):
        return [new or old for new, old in zip(extents, shape, strict=True)][first:]

    return d.like(dtype, shape_for, d.x.layout[first:] if d.chance() else "").map(change)


def either_way(d, x, other, function, tol=ELEMENTWISE):
    return d.call(*d.pick((x, other), (other, x)), function=function, tol=tol)


@draw("_arithmetic", OPERANDS)
def sums(d, x):
    function = d.pick("operator.add", "operator.sub", "operator.mul", "math.min", "math.max")
    return either_way(d, x, operand(d), function)


@draw("_arithmetic", OPERANDS)
def quotients(d, x):
    divisor = operand(d, NUMBERS, lambda values: np.where(values == 0, 3, values))  # 0 kills DALI
    return d.call(
        x, divisor, function=d.pick("operator.truediv", "operator.floordiv"), tol=ELEMENTWISE
    )


@draw("_arithmetic", OPERANDS)
def comparisons(d, x):
    # DALI compares a negative integer wrongly with a negative float.
    kind = x.samples[0].dtype.kind
    signed = {"f": ("float32", "float64"), "i": INTEGERS}.get(kind, NUMBERS)
    other = operand(d, signed) if d.chance() else operand(d, change=abs)
    return either_way(d, x, other, f"operator.{d.pick('eq', 'ne', 'lt', 'le', 'gt', 'ge')}")


@draw("_arithmetic", Takes(dtypes=(*INTEGERS, "bool")))
def bits(d, x):
    function = f"operator.{d.pick('and_', 'or_', 'xor')}"
    return either_way(d, x, operand(d, (*INTEGERS, "bool")), function)


@draw("_arithmetic", Takes(dtypes=NUMBERS))
def functions(d, x):
    function = d.pick("operator.neg", "operator.pos", *(f"math.{name}" for name in UNARY.split()))
    if function == "math.rsqrt" and not all(sample.all() for sample in x.samples):
        function = "math.sqrt"  # DALI makes NaN of a zero
    return d.call(x, function=function, tol=ELEMENTWISE)


@draw("_arithmetic", Takes(dtypes=NUMBERS))
def powers_angles_and_bounds(d, x):
    if d.chance():
        exponent = operand(d, NUMBERS, lambda values: values % 4)
        function = d.pick("operator.pow", "math.pow", "math.fpow")
        return d.call(x, exponent, function=function, tol=ELEMENTWISE)
    if d.chance(0.3):
        return either_way(d, x, operand(d, NUMBERS), "math.atan2")
    low = operand(d, NUMBERS, lambda values: values % 50)
    return d.call(x, low, d.pick(d.int(50, 300), d.real(50, 300)), function="math.clamp")


@draw("_tensor_subscript _subscript_dim_check", Takes(TENSORS))
def subscript(d, x):
    def index(value_for):
        return d.argument(value_for, d.pick("int32", "int64"))

    def part(axis):
        def bound(shape):
            return d.int(-shape[axis] - 2, shape[axis] + 2)

        if min(shape[axis] for shape in d.shapes) and d.chance(0.3):
            return index(lambda shape: d.int(-shape[axis], shape[axis] - 1))
        # DALI's steps go wrong in large samples.
        may_step = max(sample.size for sample in x.samples) < 1000 and d.chance(0.4)
        step = index(lambda _: d.pick(-3, -2, -1, -1, 1, 2, 5)) if may_step else None
        return slice(d.maybe(index(bound)), d.maybe(index(bound)), step)

    key = [part(axis) if d.chance(0.7) else slice(None) for axis in range(d.int(1, rank_of(x)))]
    if d.chance(0.2):
        name = "N" if x.layout else None
        key.insert(d.int(0, len(key)), d.call(name, function="newaxis"))
    return d.call(x, tuple(key), function="operator.getitem")


def reduced(d, fewest=0):
    axes, named = d.axes(fewest) if d.chance(0.8) else (range(rank_of(d.x)), {})
    return axes, named | d.some(keep_dims=True)


REDUCIBLE = (*INTEGERS, *["float32"] * 4)


# The extreme of no floats is infinite here, and the largest finite number in DALI.
@draw("reductions.min reductions.max", Takes(dtypes=REDUCIBLE, least=1))
@draw("reductions.min reductions.max", Takes(dtypes=INTEGERS))
def extremes(d, x):
    return d.call(x, **reduced(d)[1])


@draw("reductions.sum", Takes(dtypes=REDUCIBLE))
def totals(d, x):
    tol = beside(FLOAT, x, 10) if d.x.samples[0].dtype.kind == "f" else FLOAT
    return d.call(x, **reduced(d)[1], dtype=d.maybe(d.type("float32"), 0.3), tol=tol)


@draw("reductions.mean reductions.mean_square reductions.rms", Takes(dtypes=REDUCIBLE, least=1))
def means(d, x):
    if d.name != "reductions.mean" and x.samples[0].dtype.kind != "f" and peak_of(x) > 30_000:
        x = x.map(lambda sample: sample // 4)  # DALI's squares overflow 32 bits
    return d.call(x, **reduced(d)[1], dtype=d.maybe(d.type("float32")), tol=beside(FLOAT, x))


def statistic(d, axes, low, high, keep=True):
    def shape_for(shape):
        extents = [1 if axis in axes else extent for axis, extent in enumerate(shape)]
        return extents if keep else np.delete(extents, list(axes)).astype(int)

    return d.tensor(lambda shape: d.random.uniform(low, high, shape_for(shape)))


@draw("reductions.variance reductions.std_dev", Takes(TENSORS, REDUCIBLE, least=1))
def spreads(d, x):
    """Over no axes DALI ignores the mean, and too large a `ddof` makes its variance negative."""
    axes, named = reduced(d, 1)
    mean = statistic(d, axes, -5, 100, "keep_dims" in named)
    fewest = min(np.prod(np.take(shape, axes)) for shape in d.shapes)
    return d.call(x, mean, **named, ddof=d.maybe(d.int(0, min(2, fewest - 1))), tol=FLOAT)


@draw(
    "normalize",
    Takes(TENSORS, ("uint8", "int16", "uint16", "int32", "float32", "float32"), least=1),
)
def normalize(d, x):
    axes, named = d.axes(negative=False) if d.chance(0.8) else (range(rank_of(x)), {})
    others = {tuple(np.delete(shape, list(axes))) for shape in d.shapes}
    by_batch = len(others) == 1 and d.chance(0.3)
    given = d.some(
        mean=d.pick(d.real(-5, 100), *[statistic(d, axes, -5, 100)] * (not by_batch)),
        stddev=d.pick(d.real(1, 60), *[statistic(d, axes, 1, 60)] * (not by_batch)),
    )
    given |= d.some(scale=d.real(-60, 60), shift=d.real(-9, 128), ddof=d.int(0, 2))
    if "stddev" not in given or d.chance():
        # With no floor under it, a small deviation magnifies the rounding of the mean at will.
        given["epsilon"] = d.real(1, 4) * max(1, peak_of(x) / 100) ** 2
    gain = abs(given.get("scale", 1)) / given.get("epsilon", 1) ** 0.5
    dtype = d.maybe(d.type("float32", "uint8", "int8", "int16"))
    tol = replace(beside(FLOAT, x, gain), levels=1)
    return d.call(x, **named, **given, batch=by_batch, dtype=dtype, tol=tol)
