"""Numba types for spans and vectors, and the decorator that defines a primitive on them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_model
from numba.np import numpy_support

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))


def element_type(dtype: np.dtype) -> ir.Type:
    """Return the LLVM type of one element. float16 is held as its bits."""
    if dtype.names:
        return ir.ArrayType(I8, dtype.itemsize)
    if dtype.kind == "f" and dtype.itemsize > 2:
        return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(8 * dtype.itemsize)


class SpanType(types.Type):
    def __init__(self, element: np.dtype) -> None:
        self.element = element
        super().__init__(f"Span[{element}]")


class VectorType(types.Type):
    """One vector, or with `rows` a block of them."""

    def __init__(self, element: np.dtype, lanes: int, rows: int = 0) -> None:
        self.element, self.lanes, self.rows = element, lanes, rows
        self.row = ir.VectorType(element_type(element), lanes)
        self.whole = ir.ArrayType(self.row, rows) if rows else self.row
        super().__init__(f"Vector[{element}, {lanes}, {rows}]")


SPAN = ir.LiteralStructType([I8.as_pointer(), I64])
register_model(SpanType)(lambda manager, kind: models.PrimitiveModel(manager, kind, SPAN))
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.whole))


def dtype_named_by(kind: types.Type) -> np.dtype:
    """Return the dtype meant by an argument such as `np.int32`, a structured dtype or a span."""
    if isinstance(kind, SpanType):
        return kind.element
    inner = kind.instance_type if isinstance(kind, types.NumberClass) else kind.dtype
    return numpy_support.as_dtype(inner)


class Value(NamedTuple):
    """An argument while code is generated: its Numba type and its LLVM value."""

    kind: Any
    code: Any


class Emitter:
    """An LLVM builder, with the operations that several primitives need."""

    def __init__(self, context: Any, builder: ir.IRBuilder, result: Any) -> None:
        self.context, self.builder, self.result = context, builder, result

    def integer(self, value: Value) -> ir.Value:
        return self.context.cast(self.builder, value.code, value.kind, types.int64)

    def scalar(self, value: Value, dtype: np.dtype) -> ir.Value:
        return self.context.cast(
            self.builder, value.code, value.kind, numpy_support.from_dtype(dtype)
        )

    def intrinsic(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)

    def aggregate(self, kind: ir.Type, members: Sequence[ir.Value]) -> ir.Value:
        whole = ir.Constant(kind, ir.Undefined)
        for position, member in enumerate(members):
            whole = self.builder.insert_value(whole, member, position)
        return whole

    def shuffle(self, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
        mask = ir.Constant(ir.VectorType(I32, len(order)), list(order))
        return self.builder.shuffle_vector(first, second, mask)


def primitive(target: Any, result: Any, *leading: type) -> Callable[[Any], Any]:
    """Define `target` in kernels by a function that takes an `Emitter` and a `Value` per argument.

    `result` is the Numba type returned, or a function from the argument types to it. `leading`
    are the classes of the first argument types: needed where Numba defines `target` for others.
    """

    class Template(AbstractTemplate):
        key = target
        prefer_literal = True

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            if not all(map(isinstance, arguments, leading)):
                return None
            returned = result if isinstance(result, types.Type) else result(*arguments)
            return returned and signature(returned, *arguments)

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(context: Any, builder: ir.IRBuilder, typed: Any, values: Any) -> Any:
            emitter = Emitter(context, builder, typed.return_type)
            code = emit(emitter, *map(Value, typed.args, values))
            return context.get_dummy_value() if code is None else code

        # Numba prefers the most specific pattern, so say how many arguments there are if known.
        parameters = list(inspect.signature(emit).parameters.values())[1 + len(leading) :]
        rest = [
            types.VarArg(types.Any) if p.kind is p.VAR_POSITIONAL else types.Any for p in parameters
        ]
        infer_global(target, types.Function(Template))
        lower_builtin(target, *leading, *rest)(lower)
        return emit

    return define
