"""Converts between float32 vectors and the bits of float16 ones.

An x86 processor without F16C, as some virtual machines present, has no instruction for it, and
LLVM would call a library that is not in the process. Integer arithmetic stands in there.
"""

from llvmlite import ir

from feedline._compiler.processor import PROCESSOR

_IN_HARDWARE = not PROCESSOR.is_x86 or PROCESSOR.has("f16c")
_EXPONENT_GAP = (127 - 15) << 23
_INFINITY = 255 << 23


def _vector_types(row: ir.Value) -> list[ir.VectorType]:
    elements = ir.IntType(16), ir.HalfType(), ir.IntType(32), ir.FloatType()
    return [ir.VectorType(element, row.type.count) for element in elements]


def widen(builder: ir.IRBuilder, row: ir.Value) -> ir.Value:
    _, halves, words, singles = _vector_types(row)
    if _IN_HARDWARE:
        return builder.fpext(builder.bitcast(row, halves), singles)
    bits = builder.zext(row, words)
    sign = builder.shl(builder.and_(bits, words(0x8000)), words(16))
    size = builder.shl(builder.and_(bits, words(0x7FFF)), words(13))
    # Multiplying moves the exponent's bias, and normalizes subnormal numbers on the way.
    finite = builder.bitcast(builder.fmul(builder.bitcast(size, singles), singles(2.0**112)), words)
    special = builder.icmp_unsigned(">=", size, words(31 << 23))
    size = builder.select(special, builder.or_(size, words(_INFINITY)), finite)
    return builder.bitcast(builder.or_(size, sign), singles)


def narrow(builder: ir.IRBuilder, row: ir.Value) -> ir.Value:
    shorts, halves, words, singles = _vector_types(row)
    if _IN_HARDWARE:
        return builder.bitcast(builder.fptrunc(row, halves), shorts)
    bits = builder.bitcast(row, words)
    sign = builder.and_(builder.lshr(bits, words(16)), words(0x8000))
    size = builder.and_(bits, words(0x7FFFFFFF))
    odd = builder.and_(builder.lshr(size, words(13)), words(1))
    normal = builder.lshr(
        builder.add(builder.add(size, odd), words(0xFFF - _EXPONENT_GAP)), words(13)
    )
    # Adding one half leaves a subnormal result, correctly rounded, in the lowest bits.
    shifted = builder.bitcast(builder.fadd(builder.bitcast(size, singles), singles(0.5)), words)
    result = builder.sub(shifted, words(126 << 23))
    for least, value in (
        (113 << 23, normal),
        (143 << 23, words(0x7C00)),
        (_INFINITY + 1, words(0x7E00)),
    ):
        result = builder.select(builder.icmp_unsigned(">=", size, words(least)), value, result)
    return builder.trunc(builder.or_(result, sign), shorts)
