"""Spans: indexing, slicing, copying and atomics, all through one optional bounds check."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np import numpy_support

from feedline._compiler import language
from feedline._compiler.lowering.base import (
    I8,
    I32,
    I64,
    SPAN,
    Emitter,
    SpanType,
    Value,
    dtype_named_by,
    element_type,
    primitive,
)

BYTES = SpanType(np.dtype(np.uint8))


def pointer(
    emit: Emitter, span: Value, index: ir.Value, count: ir.Value, kind: ir.Type
) -> ir.Value:
    """Return a `kind` pointer to the `count` elements at `index`."""
    builder = emit.builder
    start, length = (builder.extract_value(span.code, member) for member in (0, 1))
    if language.CHECK_BOUNDS:
        room = builder.sub(length, builder.add(index, count))
        negative = builder.icmp_signed("<", builder.or_(builder.or_(index, count), room), I64(0))
        with cgutils.if_unlikely(builder, negative):
            emit.intrinsic("llvm.trap", ir.VoidType())
    elements = builder.bitcast(start, element_type(span.kind.element).as_pointer())
    return builder.bitcast(builder.gep(elements, [index]), kind.as_pointer())


def _element(emit: Emitter, span: Value, index: Value) -> ir.Value:
    return pointer(emit, span, emit.integer(index), I64(1), element_type(span.kind.element))


def _loaded_type(span: SpanType, index: types.Integer) -> types.Type:
    return types.int64 if span.element.kind in "iu" else numpy_support.from_dtype(span.element)


@primitive(operator.getitem, _loaded_type, SpanType, types.Integer)
def _get(emit: Emitter, span: Value, index: Value) -> ir.Value:
    place, dtype = _element(emit, span, index), span.kind.element
    if dtype.names:
        return place
    value = emit.builder.load(place, align=1)
    return emit.context.cast(emit.builder, value, numpy_support.from_dtype(dtype), emit.result)


@primitive(operator.setitem, types.none, SpanType, types.Integer)
def _set(emit: Emitter, span: Value, index: Value, value: Value) -> None:
    emit.builder.store(emit.scalar(value, span.kind.element), _element(emit, span, index), align=1)


@primitive(operator.getitem, lambda span, _: span, SpanType, types.SliceType)
def _slice(emit: Emitter, span: Value, bounds: Value) -> ir.Value:
    builder = emit.builder
    limits = emit.context.make_helper(builder, bounds.kind, bounds.code)
    length = builder.extract_value(span.code, 1)
    stop = builder.select(builder.icmp_signed("<", limits.stop, length), limits.stop, length)
    count = builder.sub(stop, limits.start)
    return emit.aggregate(SPAN, [pointer(emit, span, limits.start, count, I8), count])


@primitive(len, types.int64, SpanType)
def _length(emit: Emitter, span: Value) -> ir.Value:
    return emit.builder.extract_value(span.code, 1)


@primitive(language.span_at, BYTES)
def _span_at(emit: Emitter, address: Value, size: Value) -> ir.Value:
    start = emit.builder.inttoptr(emit.integer(address), I8.as_pointer())
    return emit.aggregate(SPAN, [start, emit.integer(size)])


@primitive(language.span_of, lambda array: SpanType(dtype_named_by(array)))
def _span_of(emit: Emitter, array: Value) -> ir.Value:
    fields = emit.context.make_array(array.kind)(emit.context, emit.builder, array.code)
    return emit.aggregate(SPAN, [emit.builder.bitcast(fields.data, I8.as_pointer()), fields.nitems])


@primitive(language.reinterpret, lambda _, dtype: SpanType(dtype_named_by(dtype)), SpanType)
def _reinterpret(emit: Emitter, span: Value, _dtype: Value) -> ir.Value:
    builder = emit.builder
    size = builder.mul(builder.extract_value(span.code, 1), I64(span.kind.element.itemsize))
    return builder.insert_value(span.code, builder.udiv(size, I64(emit.result.element.itemsize)), 1)


@primitive(language.address_of, types.int64)
def _address_of(emit: Emitter, value: Value) -> ir.Value:
    is_span = isinstance(value.kind, SpanType)
    start = emit.builder.extract_value(value.code, 0) if is_span else value.code
    return emit.builder.ptrtoint(start, I64)


@primitive(language.copy, types.none)
def _copy(emit: Emitter, target: Value, source: Value, count: Value) -> None:
    elements = emit.integer(count)
    to, origin = (pointer(emit, span, I64(0), elements, I8) for span in (target, source))
    cgutils.raw_memcpy(emit.builder, to, origin, elements, target.kind.element.itemsize)


@primitive(language.clear, types.none)
def _clear(emit: Emitter, target: Value, count: Value) -> None:
    elements = emit.integer(count)
    size = emit.builder.mul(elements, I64(target.kind.element.itemsize))
    cgutils.memset(emit.builder, pointer(emit, target, I64(0), elements, I8), size, 0)


@primitive(language.prefetch, types.none)
def _prefetch(emit: Emitter, span: Value, index: Value) -> None:
    offset = emit.builder.mul(emit.integer(index), I64(span.kind.element.itemsize))
    place = emit.builder.gep(emit.builder.extract_value(span.code, 0), [offset])
    for_writing, second_level, data_cache = I32(0), I32(2), I32(1)
    emit.intrinsic("llvm.prefetch.p0", ir.VoidType(), place, for_writing, second_level, data_cache)


@primitive(language.load_word, types.int64)
def _load_word(emit: Emitter, data: Value, index: Value) -> ir.Value:
    return emit.builder.load(pointer(emit, data, emit.integer(index), I64(8), I64), align=1)


@primitive(language.atomic_add, types.int64)
def _atomic_add(emit: Emitter, counters: Value, index: Value, amount: Value) -> ir.Value:
    place = _element(emit, counters, index)
    return emit.builder.atomic_rmw("add", place, emit.integer(amount), "seq_cst")


@primitive(language.atomic_replace, types.int64)
def _atomic_replace(emit: Emitter, values: Value, index: Value, old: Value, new: Value) -> ir.Value:
    place = _element(emit, values, index)
    outcome = emit.builder.cmpxchg(place, emit.integer(old), emit.integer(new), "seq_cst")
    return emit.builder.extract_value(outcome, 0)


@primitive(language.call, types.int64)
def _call(emit: Emitter, address: Value, *arguments: Value) -> Any:
    kind = ir.FunctionType(I64, [I64] * len(arguments))
    function = emit.builder.inttoptr(emit.integer(address), kind.as_pointer())
    return emit.builder.call(function, [emit.integer(argument) for argument in arguments])
