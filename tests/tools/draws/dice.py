"""The vocabulary of the draws: what an operator takes, and random values that suit its input."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from conformance.casekit import EXACT, HALF, Batch, Tolerance, TypeName

UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = (*UNSIGNED, "int8", "int16", "int32", "int64")
NUMBERS = (*INTEGERS, "float32", "float32", "float32", "float64")
ALL_TYPES = (*NUMBERS, "uint8", "float16", "bool")
# A digit stands for that many axes with no names.
IMAGES = ("HWC", "HWC", "HWC", "CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC")
TENSORS = ("1", "2", "3", "4", "HW", "HWC", "CHW", "FHWC")


def type_named(dtype):
    return TypeName("FLOAT" if dtype == "float32" else str(dtype).upper())


def dtype_of(x):
    return x.samples[0].dtype.name


def rank_of(x):
    return x.samples[0].ndim


def peak_of(x):
    return max(float(np.abs(sample.astype(float)).max(initial=0)) for sample in x.samples)


def beside(tolerance, x, gain=1):
    """Measure the peak on the input too: a small output may be all that cancellation left."""
    return replace(tolerance, absolute=tolerance.absolute + tolerance.peak * peak_of(x) * gain)


@dataclass(frozen=True)
class Takes:
    """A kind of input."""

    layouts: tuple[str, ...] = ("0", *TENSORS)
    dtypes: tuple[str, ...] = ALL_TYPES
    channels: tuple[int, ...] = (1, 2, 3, 3, 3, 4, 5)
    least: int = 0  # extent
    uniform: bool = False

    def suits(self, x):
        shapes = [sample.shape for sample in x.samples]
        channels = {shape[x.layout.index("C")] for shape in shapes if "C" in x.layout}
        return (
            (x.layout or str(rank_of(x))) in self.layouts
            and dtype_of(x) in self.dtypes
            and len(channels) <= 1
            and channels <= set(self.channels)
            and all(
                extent >= self.least
                for shape in shapes
                for axis, extent in zip(x.layout or "*" * len(shape), shape, strict=True)
                if axis not in "CF" or extent == 0
            )
            and (not self.uniform or len(set(shapes)) == 1)
        )

    def __call__(self, d):
        layout, channels = d.pick(*self.layouts), d.pick(*self.channels)
        axes = "*" * int(layout) if layout.isdigit() else layout
        sides = sum(axis not in "CF" for axis in axes)
        most = d.pick(*{0: [1], 1: [9, 70, 3000], 2: [5, 24, 40, 40, 150]}.get(sides, [4, 11]))
        if sides and d.chance(0.08):  # large batches go to other kernels, and are split by thread
            most = round(2 * 60_000 ** (1 / sides) / (1 + ("F" in axes)))

        def extent(axis):
            if axis in "CF":
                return channels if axis == "C" else d.int(1, 4)
            edge = d.pick(0, 1, 1, 1, 2) if d.chance(0.12) else d.int(1, most)
            return max(edge, self.least)

        shapes = [tuple(map(extent, axes)) for _ in range(d.count)]
        if self.uniform or d.chance(0.25):
            shapes = shapes[:1] * d.count
        dtype = d.pick(*self.dtypes)
        samples = tuple(d.elements(shape, dtype) for shape in shapes)
        return Batch(samples, "" if layout.isdigit() else layout)


@dataclass(frozen=True)
class Call:
    """One operator, with everything but the chain's value. A `Batch` stands for a node."""

    function: str  # a path under the library, or under Python's `operator`
    inputs: tuple
    arguments: dict
    tolerance: Tolerance


@dataclass(frozen=True)
class Draw:
    name: str  # in the registry
    function: Callable  # of the dice and the input; returns a `Call`
    takes: Callable | None  # of the dice; returns a new input. A `Takes` can go on with a chain


DRAWS: list[Draw] = []


def draw(names, takes=None):
    """Add a function to the table, for each of some operators."""

    def add(function):
        DRAWS.extend(Draw(name, function, takes) for name in names.split())
        return function

    return add


class Dice:
    """Random values for one chain. `x` is the input of the step that is being drawn."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.count = self.pick(1, 2, 3, 3, 5)
        self.name = self.x = None

    def call(self, *inputs, function=None, tol=EXACT, **arguments):
        given = {name: value for name, value in arguments.items() if value is not None}
        return Call(function or f"fn.{self.name}", inputs, given, tol)

    def chance(self, probability=0.5):
        return bool(self.random.random() < probability)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def maybe(self, value, probability=0.5):
        return value if self.chance(probability) else None

    def some(self, **arguments):
        return {name: value for name, value in arguments.items() if self.chance()}

    def one(self, **arguments):
        return dict([self.pick(*arguments.items())])

    def subset(self, items, fewest=1):
        """Return some of the items, in any order."""
        order = self.random.permutation(len(items))[: self.int(fewest, len(items))]
        return [items[index] for index in order]

    def int(self, low, high, *shape):
        return self.random.integers(low, max(low, high) + 1, shape).tolist()

    def real(self, low, high, *shape):
        """Some values are round, since ties are where libraries part."""
        values = self.random.uniform(low, high, shape)
        if step := self.pick(0, 0, 0, 0.05, 0.1, 0.1, 0.25, 1):
            values = np.clip(np.round(values / step) * step, low, high)
        return np.float32(values).tolist()

    def type(self, *dtypes):
        return type_named(self.pick(*dtypes))

    def conversion(self, *dtypes):
        """Return a `dtype` argument, and its tolerance: in float16 DALI rounds ties up."""
        dtype = self.pick(*dtypes)
        return {"dtype": dtype and type_named(dtype), "tol": HALF if dtype == "float16" else EXACT}

    def member(self, names):
        return TypeName(self.pick(*names.split()))

    def elements(self, shape, dtype):
        kind = np.dtype(dtype).kind
        if kind in "fb":
            low, high = (0, 2) if kind == "b" else self.pick((0, 1), (-10, 10), (0, 255))
            values = self.random.uniform(low, high, shape)
            return np.array(values >= 1 if kind == "b" else values, dtype)
        limits, most = np.iinfo(dtype), self.pick(9, 255, 255, 65535)
        low, high = max(limits.min, -most), min(limits.max, most)
        return np.array(self.random.integers(low, high + 1, shape), dtype)

    @property
    def shapes(self):
        return [sample.shape for sample in self.x.samples] if self.x else [()] * self.count

    def tensor(self, value_for, dtype="float32", layout=""):
        """Return a batch with a value for the shape of each sample."""
        return Batch(tuple(np.array(value_for(shape), dtype) for shape in self.shapes), layout)

    def like(self, dtype, shape_for=tuple, layout=""):
        return self.tensor(lambda shape: self.elements(shape_for(shape), dtype), dtype, layout)

    def per_frame(self, value_for, dtype="float32"):
        def frames(shape):
            return [value_for(shape) for _ in range(shape[0])]

        return self.tensor(frames, dtype).per_frame()

    def argument(self, value_for, dtype="float32", frames=False):
        """Return a constant, which suits the least extents of the batch, or a tensor."""
        if frames and self.x and self.x.layout.startswith("F") and self.chance(0.4):
            return self.per_frame(value_for, dtype)
        if self.chance(0.4):
            return self.tensor(value_for, dtype)
        value = np.array(value_for(tuple(map(min, zip(*self.shapes, strict=True)))), dtype)
        return value.ravel().tolist() if value.ndim else value.item()

    def reals(self, low, high, *shape, frames=False):
        return self.argument(lambda _: self.real(low, high, *shape), "float32", frames)

    def ints(self, low, high, *shape, frames=False):
        return self.argument(lambda _: self.int(low, high, *shape), "int32", frames)

    def axes(self, fewest=1, negative=True, per_sample=False):
        """Return some axes of the input, and the argument that names them."""
        rank = rank_of(self.x)
        axes = self.subset(range(rank), fewest)
        if self.x.layout and axes and self.chance():
            return axes, {"axis_names": "".join(self.x.layout[axis] for axis in axes)}
        numbers = [axis - rank * (negative and self.chance(0.2)) for axis in axes]
        return axes, {"axes": self.argument(lambda _: numbers, "int32") if per_sample else numbers}

    @property
    def sides(self):
        """Return the input's spatial axes."""
        return [index for index, axis in enumerate(self.x.layout) if axis in "DHW"]

    @property
    def channels(self):
        return self.shapes[0][self.x.layout.index("C")] if "C" in self.x.layout else 1

    @property
    def least_volume(self):
        return min(map(math.prod, self.shapes))
