"""Sums of two 16-bit products.

x86 has one instruction for them and one for narrowing the results, but LLVM does not reliably
find them in portable code. So they are named here for whole vectors. Other processors get the
portable form, and so do the narrower vectors of a GPU's thread.
"""

import numpy as np
from llvmlite import ir

from feedline._compiler import language
from feedline._compiler.lowering.base import I32, Emitter, Value, VectorType, primitive
from feedline._compiler.lowering.vectors import interleavings
from feedline._compiler.processor import PROCESSOR

INT16, INT32 = np.dtype(np.int16), np.dtype(np.int32)

_MULTIPLY, _NARROW = "", ""
if PROCESSOR.has("avx512bw"):
    _MULTIPLY, _NARROW = "llvm.x86.avx512.pmaddw.d.512", "llvm.x86.avx512.packssdw.512"
elif PROCESSOR.has("avx2"):
    _MULTIPLY, _NARROW = "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx2.packssdw"


def _halves(emit: Emitter, block: Value) -> list[ir.Value]:
    return [emit.builder.extract_value(block.code, half) for half in (0, 1)]


@primitive(language.pair_up, lambda first, _: VectorType(INT16, first.lanes, 2))
def _pair_up(emit: Emitter, first: Value, second: Value) -> ir.Value:
    halves = [emit.shuffle(first.code, second.code, order) for order in interleavings(first.kind)]
    return emit.aggregate(emit.result.whole, halves)


@primitive(language.sum_of_products, lambda pairs, *_: VectorType(INT32, pairs.lanes // 2, 2))
def _sum_of_products(emit: Emitter, pairs: Value, first: Value, second: Value) -> ir.Value:
    builder, lanes, sums = emit.builder, pairs.kind.lanes, emit.result.row
    weights = ir.Constant(pairs.kind.row, ir.Undefined)
    for lane, weight in enumerate((first, second)):
        weights = builder.insert_element(weights, emit.scalar(weight, INT16), I32(lane))
    weights = emit.shuffle(weights, weights, [0, 1] * (lanes // 2))

    def weigh(half: ir.Value) -> ir.Value:
        if _MULTIPLY and sums.count == PROCESSOR.lanes:
            return emit.intrinsic(_MULTIPLY, sums, half, weights)
        wide = ir.VectorType(I32, lanes)
        products = builder.mul(builder.sext(half, wide), builder.sext(weights, wide))
        return builder.add(*(emit.shuffle(products, products, range(k, lanes, 2)) for k in (0, 1)))

    return emit.aggregate(emit.result.whole, list(map(weigh, _halves(emit, pairs))))


@primitive(language.narrow_pairs, lambda sums: VectorType(INT16, 2 * sums.lanes))
def _narrow_pairs(emit: Emitter, sums: Value) -> ir.Value:
    if _NARROW and sums.kind.lanes == PROCESSOR.lanes:
        return emit.intrinsic(_NARROW, emit.result.row, *_halves(emit, sums))
    lanes, wide = sums.kind.lanes, ir.VectorType(I32, emit.result.lanes)
    order = [
        half + four + i for four in range(0, lanes, 4) for half in (0, lanes) for i in range(4)
    ]
    low, high = _halves(emit, sums)
    value = emit.shuffle(low, high, order)
    for name, limit in (("smax", -(1 << 15)), ("smin", (1 << 15) - 1)):
        value = emit.intrinsic(f"llvm.{name}.v{wide.count}i32", wide, value, wide(limit))
    return emit.builder.trunc(value, emit.result.row)
