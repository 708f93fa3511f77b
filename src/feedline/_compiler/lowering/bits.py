"""Operations on the bits of one 64-bit integer."""

from llvmlite import ir
from numba.core import types

from feedline._compiler import language
from feedline._compiler.lowering.base import I1, I32, I64, Emitter, Value, primitive
from feedline._compiler.processor import PROCESSOR


@primitive(language.swap_bytes, types.int64)
def _swap_bytes(emit: Emitter, word: Value) -> ir.Value:
    return emit.builder.bswap(emit.integer(word))


@primitive(language.unsigned_shift, types.int64)
def _unsigned_shift(emit: Emitter, word: Value, count: Value) -> ir.Value:
    return emit.builder.lshr(emit.integer(word), emit.builder.and_(emit.integer(count), I64(63)))


@primitive(language.trailing_zeros, types.int64)
def _trailing_zeros(emit: Emitter, word: Value) -> ir.Value:
    return emit.builder.cttz(emit.integer(word), I1(0))


@primitive(language.leading_zeros, types.int64)
def _leading_zeros(emit: Emitter, word: Value) -> ir.Value:
    return emit.builder.ctlz(emit.integer(word), I1(0))


@primitive(language.count_ones, types.int64)
def _count_ones(emit: Emitter, word: Value) -> ir.Value:
    return emit.builder.ctpop(emit.integer(word))


@primitive(language.reverse_bits, types.int64)
def _reverse_bits(emit: Emitter, word: Value) -> ir.Value:
    return emit.builder.bitreverse(emit.integer(word))


@primitive(language.deposit_bits, types.int64)
def _deposit_bits(emit: Emitter, word: Value, places: Value) -> ir.Value:
    if not language.HAS_DEPOSIT:
        return ir.Constant(I64, ir.Undefined)
    return emit.intrinsic("llvm.x86.bmi.pdep.64", I64, emit.integer(word), emit.integer(places))


@primitive(language.likely, types.boolean)
def _likely(emit: Emitter, condition: Value) -> ir.Value:
    return emit.intrinsic("llvm.expect.i1", I1, condition.code, I1(1))


@primitive(language.crc32c_word, types.int64)
def _crc32c_word(emit: Emitter, crc: Value, word: Value) -> ir.Value:
    if not language.HAS_CRC32C:
        return ir.Constant(I64, ir.Undefined)
    state, data = emit.integer(crc), emit.integer(word)
    if PROCESSOR.is_x86:
        return emit.intrinsic("llvm.x86.sse42.crc32.64.64", I64, state, data)
    narrow = emit.intrinsic("llvm.aarch64.crc32cx", I32, emit.builder.trunc(state, I32), data)
    return emit.builder.zext(narrow, I64)
