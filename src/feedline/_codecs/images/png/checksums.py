"""CRC-32 and Adler-32, with ordinary vector instructions."""

import zlib

import numpy as np

from feedline._compiler.language import (
    LANES,
    Span,
    clear,
    convert,
    load,
    reinterpret,
    span_of,
    splat,
    store,
    subroutine,
)

_ONES = 0xFFFFFFFF
_CRC_TABLE = np.array([zlib.crc32(bytes([byte]), _ONES) ^ _ONES for byte in range(256)], np.uint32)
_STEP = 4 * LANES
_REACH = 300

CRC_SLACK = 2 * _REACH + _STEP
"""How much longer than its data the work memory of `crc32` must be."""

_ADLER_MODULUS = 65521
_ADLER_RUN = 4096 * LANES  # so that a lane's sum of sums fits in 31 bits

ADLER_WORK_SIZE = 8 * LANES


@subroutine
def crc32(data: Span, work: Span) -> int:
    """Return the CRC, most of it without the table.

    x^300 + x^155 + x^117 + x^89 + 1 is a multiple of the CRC's polynomial, and so is its eighth
    power. So a byte can be dropped once it is added to those 145, 183, 211 and 300 places on.
    """
    dropped = max(len(data) - _REACH, 0) // _STEP * _STEP
    from_145, from_183, from_211 = work[_REACH - 145 :], work[_REACH - 183 :], work[_REACH - 211 :]
    clear(work, _REACH)
    reinterpret(work, np.uint32)[0] = _ONES  # the starting value, added to the first four bytes
    for at in range(0, dropped, _STEP):
        near = load(from_145, at, _STEP) ^ load(from_183, at, _STEP)
        far = load(from_211, at, _STEP) ^ load(work, at, _STEP)
        store(work, _REACH + at, load(data, at, _STEP) ^ far ^ near)
    clear(work[_REACH + dropped :], _REACH + _STEP)
    crc = 0
    for at in range(dropped, len(data)):
        byte = data[at] ^ from_145[at] ^ from_183[at] ^ from_211[at] ^ work[at]
        crc = crc >> 8 ^ span_of(_CRC_TABLE)[(crc ^ byte) & 0xFF]
    return crc ^ _ONES


@subroutine
def adler32(data: Span, checksum: int, work: Span) -> int:
    """Advance a checksum, which starts as 1: a sum of the bytes, and a sum of those sums."""
    low, high = checksum & 0xFFFF, checksum >> 16
    whole, lanes = len(data) // LANES * LANES, reinterpret(work, np.int32)
    for start in range(0, whole, _ADLER_RUN):
        end = min(start + _ADLER_RUN, whole)
        sums = earlier_sums = splat(0, np.int32, LANES)
        for at in range(start, end, LANES):
            earlier_sums += sums
            sums += convert(load(data, at, LANES), np.int32)
        store(lanes, 0, sums)
        store(lanes, LANES, earlier_sums)
        high += (end - start) * low
        for lane in range(LANES):
            low += lanes[lane]
            high += (LANES - lane) * lanes[lane] + LANES * lanes[LANES + lane]
        low, high = low % _ADLER_MODULUS, high % _ADLER_MODULUS
    for at in range(whole, len(data)):
        low += data[at]
        high += low
    return high % _ADLER_MODULUS << 16 | low % _ADLER_MODULUS
