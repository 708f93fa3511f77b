"""Vectors and blocks, as portable LLVM vector operations."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from feedline._compiler import language
from feedline._compiler.lowering import halves
from feedline._compiler.lowering.base import (
    I32,
    I64,
    Emitter,
    Value,
    VectorType,
    dtype_named_by,
    element_type,
    primitive,
)
from feedline._compiler.lowering.memory import pointer


def _first_vector(*kinds: types.Type) -> VectorType | None:
    """Return the result type of an element-wise operation: a block if any operand is one."""
    vectors = [kind for kind in kinds if isinstance(kind, VectorType)]
    if len({(vector.element, vector.lanes) for vector in vectors}) != 1:
        return None
    return max(vectors, key=lambda vector: vector.rows)


def _rows(emit: Emitter, value: Value, like: VectorType) -> list[ir.Value]:
    """Return the operand once for each row of `like`, spreading a scalar over the lanes."""
    if not isinstance(value.kind, VectorType):
        empty = ir.Constant(like.row, ir.Undefined)
        first = emit.builder.insert_element(empty, emit.scalar(value, like.element), I32(0))
        return [emit.shuffle(first, empty, [0] * like.lanes)] * max(like.rows, 1)
    if value.kind.rows:
        return [emit.builder.extract_value(value.code, row) for row in range(like.rows)]
    return [value.code] * max(like.rows, 1)


def _join(emit: Emitter, rows: Sequence[ir.Value]) -> ir.Value:
    return emit.aggregate(emit.result.whole, rows) if emit.result.rows else rows[0]


def _each_row(emit: Emitter, function: Callable[..., ir.Value], *operands: Value) -> ir.Value:
    like = _first_vector(*(operand.kind for operand in operands))
    assert like is not None
    return _join(emit, list(map(function, *(_rows(emit, operand, like) for operand in operands))))


def _lane_intrinsic(emit: Emitter, name: str, *operands: ir.Value) -> ir.Value:
    kind = operands[0].type
    return emit.intrinsic(
        f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *operands
    )


# Loading and storing


def _literal_vector(like: types.Type, lanes: types.Type, rows: Any = None) -> VectorType | None:
    counts = [lanes] if rows is None else [lanes, rows]
    if not all(isinstance(count, types.IntegerLiteral) for count in counts):
        return None
    return VectorType(dtype_named_by(like), *(count.literal_value for count in counts))


def _places(
    emit: Emitter, span: Value, index: Value, pitch: ir.Value, kind: VectorType
) -> list[Any]:
    if span.kind.element != kind.element:
        raise TypeError(f"A {kind} does not fit a {span.kind}; convert it first.")
    builder, first = emit.builder, emit.integer(index)
    starts = [builder.add(first, builder.mul(pitch, I64(row))) for row in range(max(kind.rows, 1))]
    return [pointer(emit, span, start, I64(kind.lanes), kind.row) for start in starts]


@primitive(language.load, lambda span, _, lanes: _literal_vector(span, lanes))
def _load(emit: Emitter, span: Value, index: Value, _lanes: Value) -> ir.Value:
    return emit.builder.load(_places(emit, span, index, I64(0), emit.result)[0], align=1)


@primitive(language.load_block, lambda span, _, __, rows, lanes: _literal_vector(span, lanes, rows))
def _load_block(
    emit: Emitter, span: Value, index: Value, pitch: Value, *_counts: Value
) -> ir.Value:
    places = _places(emit, span, index, emit.integer(pitch), emit.result)
    return _join(emit, [emit.builder.load(place, align=1) for place in places])


@primitive(language.gather, lambda span, indices: VectorType(span.element, indices.lanes))
def _gather(emit: Emitter, span: Value, indices: Value) -> ir.Value:
    builder, result = emit.builder, ir.Constant(emit.result.row, ir.Undefined)
    for lane in map(I32, range(indices.kind.lanes)):
        index = builder.zext(builder.extract_element(indices.code, lane), I64)
        value = builder.load(pointer(emit, span, index, I64(1), emit.result.row.element), align=1)
        result = builder.insert_element(result, value, lane)
    return result


@primitive(language.look_up_bytes, lambda _, indices: indices)
def _look_up_bytes(emit: Emitter, table: Value, indices: Value) -> ir.Value:
    rows, kind, name = _rows(emit, table, table.kind), emit.result.row, "vpermi2var.qi.512"
    low, high = (
        emit.intrinsic(f"llvm.x86.avx512.{name}", kind, rows[first], indices.code, rows[first + 1])
        for first in (0, 2)
    )
    is_high = emit.builder.icmp_signed("<", indices.code, ir.Constant(kind, None))
    return emit.builder.select(is_high, high, low)


def _gathered(emit: Emitter, span: Value, offsets: Value, index: Value, runs: int) -> ir.Value:
    """Load each run as one integer or, if it is longer than any, as a vector."""
    builder, first, result = emit.builder, emit.integer(index), emit.result
    size = result.lanes * result.element.itemsize // runs
    kind = ir.IntType(8 * size) if size <= 8 else ir.VectorType(I64, size // 8)
    parts = []
    for run in range(runs):
        listed = builder.add(first, I64(run))
        place = pointer(emit, offsets, listed, I64(1), element_type(offsets.kind.element))
        offset = builder.zext(builder.load(place, align=1), I64)
        place = pointer(emit, span, offset, I64(size // span.kind.element.itemsize), kind)
        parts.append(builder.load(place, align=1))
    if size <= 8:
        whole = ir.Constant(ir.VectorType(kind, runs), ir.Undefined)
        for run, part in enumerate(parts):
            whole = builder.insert_element(whole, part, I32(run))
        return builder.bitcast(whole, result.row)
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [emit.shuffle(*pair, range(2 * parts[0].type.count)) for pair in pairs]
    return builder.bitcast(parts[0], result.row)


@primitive(language.gather_at, lambda _, __, ___, dtype, lanes: _literal_vector(dtype, lanes))
def _gather_at(emit: Emitter, span: Value, offsets: Value, index: Value, *_kind: Value) -> ir.Value:
    return _gathered(emit, span, offsets, index, emit.result.lanes)


def _runs_as_vector(*kinds: types.Type) -> VectorType | None:
    block = _literal_vector(*kinds[3:])
    return block and VectorType(block.element, block.lanes * block.rows)


@primitive(language.gather_runs, _runs_as_vector)
def _gather_runs(
    emit: Emitter, span: Value, offsets: Value, index: Value, *kind: Value
) -> ir.Value:
    return _gathered(emit, span, offsets, index, kind[1].kind.literal_value)


@primitive(language.store, types.none)
def _store(emit: Emitter, span: Value, index: Value, vector: Value) -> None:
    emit.builder.store(vector.code, _places(emit, span, index, I64(0), vector.kind)[0], align=1)


@primitive(language.store_past_cache, types.none)
def _store_past_cache(emit: Emitter, span: Value, index: Value, vector: Value) -> None:
    place, kind = _places(emit, span, index, I64(0), vector.kind)[0], vector.kind
    store = emit.builder.store(vector.code, place, align=kind.lanes * kind.element.itemsize)
    store.set_metadata("nontemporal", emit.builder.module.add_metadata([I32(1)]))


@primitive(language.store_block, types.none)
def _store_block(emit: Emitter, span: Value, index: Value, pitch: Value, block: Value) -> None:
    places = _places(emit, span, index, emit.integer(pitch), block.kind)
    for row, place in zip(_rows(emit, block, block.kind), places, strict=True):
        emit.builder.store(row, place, align=1)


# Making and rearranging


@primitive(language.splat, lambda _, dtype, lanes: _literal_vector(dtype, lanes))
def _splat(emit: Emitter, value: Value, _dtype: Value, _lanes: Value) -> ir.Value:
    return _rows(emit, value, emit.result)[0]


@primitive(language.stack, lambda *rows: VectorType(rows[0].element, rows[0].lanes, len(rows)))
def _stack(emit: Emitter, *rows: Value) -> ir.Value:
    return _join(emit, [row.code for row in rows])


@primitive(
    operator.getitem,
    lambda block, _: VectorType(block.element, block.lanes),
    VectorType,
    types.IntegerLiteral,
)
def _row(emit: Emitter, block: Value, row: Value) -> ir.Value:
    return emit.builder.extract_value(block.code, row.kind.literal_value)


def interleavings(kind: VectorType) -> list[list[int]]:
    """Return the shuffles that zip the low halves, and the high halves, of each 128 bits.

    Every processor does each of them in one step.
    """
    half = 8 // kind.element.itemsize
    starts = range(0, kind.lanes, 2 * half)
    return [
        [
            start + offset + i + other
            for start in starts
            for i in range(half)
            for other in (0, kind.lanes)
        ]
        for offset in (0, half)
    ]


@primitive(language.transpose, lambda block: block)
def _transpose(emit: Emitter, block: Value) -> ir.Value:
    rows, lanes = _rows(emit, block, block.kind), block.kind.lanes

    def exchange(distance: int, *patterns: list[int]) -> None:
        for row in range(len(rows)):
            if not row & distance:
                pair = rows[row], rows[row + distance]
                rows[row], rows[row + distance] = (emit.shuffle(*pair, p) for p in patterns)

    side = 16 // block.kind.element.itemsize
    for distance in (8, 4, 2, 1):  # rounds of interleaving transpose the squares of 128-bit rows
        if distance < side:
            exchange(distance, *interleavings(block.kind))
    for size in (4, 8):  # then those off the diagonal change places
        if side <= size < len(rows):
            upper = [lanes + lane - size if lane & size else lane for lane in range(lanes)]
            lower = [lanes + lane if lane & size else lane + size for lane in range(lanes)]
            exchange(size, upper, lower)
    return _join(emit, rows)


def define_shuffle(function: Callable[..., Any], order: tuple[int, ...]) -> None:
    @primitive(function, lambda first, _: VectorType(first.element, len(order)))
    def _shuffle(emit: Emitter, first: Value, second: Value) -> ir.Value:
        return emit.shuffle(first.code, second.code, order)


def _reinterpreted(vector: VectorType, like: types.Type) -> VectorType:
    dtype = dtype_named_by(like)
    return VectorType(dtype, vector.lanes * vector.element.itemsize // dtype.itemsize)


@primitive(language.reinterpret, _reinterpreted, VectorType)
def _reinterpret(emit: Emitter, vector: Value, _dtype: Value) -> ir.Value:
    return emit.builder.bitcast(vector.code, emit.result.row)


def _cast(emit: Emitter, source: np.dtype, target: np.dtype, row: ir.Value) -> ir.Value:
    builder, single = emit.builder, np.dtype(np.float32)
    kind = ir.VectorType(element_type(target), row.type.count)
    if source == target:
        return row
    if source == np.float16:
        return _cast(emit, single, target, halves.widen(builder, row))
    if target == np.float16:
        return halves.narrow(builder, _cast(emit, source, single, row))
    grows, signed = target.itemsize > source.itemsize, source.kind == "i"
    if source.kind == "f" and target.kind == "f":
        return builder.fpext(row, kind) if grows else builder.fptrunc(row, kind)
    if source.kind == "f":  # by way of int32, which is what processors convert to
        whole = builder.fptosi(row, ir.VectorType(I32, kind.count))
        return _cast(emit, np.dtype(np.int32), target, whole)
    if target.kind == "f":
        return builder.sitofp(row, kind) if signed else builder.uitofp(row, kind)
    if grows:
        return builder.sext(row, kind) if signed else builder.zext(row, kind)
    return builder.trunc(row, kind) if target.itemsize < source.itemsize else row


@primitive(language.convert, lambda v, like: VectorType(dtype_named_by(like), v.lanes, v.rows))
def _convert(emit: Emitter, value: Value, _like: Value) -> ir.Value:
    cast = functools.partial(_cast, emit, value.kind.element, emit.result.element)
    return _each_row(emit, cast, value)


# Arithmetic


def _define_operator(name: str, instructions: dict[str, str]) -> None:
    def apply(emit: Emitter, left: Value, right: Value) -> ir.Value:
        instruction = getattr(emit.builder, instructions[emit.result.element.kind])
        return _each_row(emit, instruction, left, right)

    for function in (getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")):
        primitive(function, _first_vector, VectorType)(apply)
        primitive(function, _first_vector, types.Number, VectorType)(apply)


for _name, _signed, _unsigned, _real in [
    ("add", "add", "add", "fadd"),
    ("sub", "sub", "sub", "fsub"),
    ("mul", "mul", "mul", "fmul"),
    ("truediv", "", "", "fdiv"),
    ("and_", "and_", "and_", ""),
    ("or_", "or_", "or_", ""),
    ("xor", "xor", "xor", ""),
    ("lshift", "shl", "shl", ""),
    ("rshift", "ashr", "lshr", ""),
]:
    _define_operator(_name, {"i": _signed, "u": _unsigned, "f": _real})


@primitive(language.multiply_add, _first_vector)
def _multiply_add(emit: Emitter, factor: Value, other: Value, addend: Value) -> ir.Value:
    fused = functools.partial(_lane_intrinsic, emit, "fmuladd")
    return _each_row(emit, fused, factor, other, addend)


def _compare(emit: Emitter, dtype: np.dtype, how: str, left: ir.Value, right: ir.Value) -> ir.Value:
    builder = emit.builder
    compare = {"i": builder.icmp_signed, "u": builder.icmp_unsigned, "f": builder.fcmp_ordered}
    return compare[dtype.kind](how, left, right)


def _mask_for(*kinds: types.Type) -> VectorType | None:
    like = _first_vector(*kinds)
    if like is None or like.element.kind != "f":
        return like
    return VectorType(np.dtype(f"i{like.element.itemsize}"), like.lanes, like.rows)


def _define_comparison(function: Callable[..., Any], how: str) -> None:
    @primitive(function, _mask_for, VectorType)
    def _mask(emit: Emitter, left: Value, right: Value) -> ir.Value:
        def mask(*rows: ir.Value) -> ir.Value:
            return emit.builder.sext(_compare(emit, left.kind.element, how, *rows), emit.result.row)

        return _each_row(emit, mask, left, right)


for _function, _how in ((operator.lt, "<"), (operator.le, "<="), (operator.eq, "==")):
    _define_comparison(_function, _how)


@primitive(language.select, lambda _, *choices: _first_vector(*choices))
def _select(emit: Emitter, mask: Value, chosen: Value, other: Value) -> ir.Value:
    masks = _rows(emit, mask, emit.result)
    flags = [emit.builder.icmp_signed("<", row, ir.Constant(row.type, None)) for row in masks]
    choices = (_rows(emit, choice, emit.result) for choice in (chosen, other))
    return _join(emit, list(map(emit.builder.select, flags, *choices)))


def _define_limits(function: Callable[..., Any], *comparisons: str) -> None:
    @primitive(function, _first_vector)
    def _limit(emit: Emitter, value: Value, *limits: Value) -> ir.Value:
        def limit(row: ir.Value, *bounds: ir.Value) -> ir.Value:
            for how, bound in zip(comparisons, bounds, strict=True):
                inside = _compare(emit, emit.result.element, how, row, bound)
                row = emit.builder.select(inside, row, bound)
            return row

        return _each_row(emit, limit, value, *limits)


_define_limits(language.clamp, ">", "<")
_define_limits(language.minimum, "<")
_define_limits(language.maximum, ">")


def _define_function(function: Callable[..., Any], name: str) -> None:
    @primitive(function, _first_vector)
    def _apply(emit: Emitter, value: Value) -> ir.Value:
        return _each_row(emit, functools.partial(_lane_intrinsic, emit, name), value)


_define_function(language.absolute, "fabs")
_define_function(language.square_root, "sqrt")
_define_function(language.round_down, "floor")
_define_function(language.round_to_even, "rint")
_define_function(language.round_away, "round")


def _define_test(function: Callable[..., Any], how: str) -> None:
    @primitive(function, types.int64)
    def _test(emit: Emitter, value: Value, other: Value) -> ir.Value:
        kind = value.kind
        flags = _compare(emit, kind.element, how, value.code, _rows(emit, other, kind)[0])
        packed = emit.builder.bitcast(flags, ir.IntType(kind.lanes))
        return emit.builder.zext(packed, I64)


_define_test(language.lanes_equal, "==")
_define_test(language.lanes_above, ">")
