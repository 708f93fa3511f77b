"""The CRC-32C checksum."""

import numpy as np

from feedline._compiler.language import HAS_CRC32C, Span, crc32c_word, inline, load_word, span_of

_RUN_BITS = 8
_RUN = 1 << _RUN_BITS  # bytes. Three runs go side by side, as each step waits for its last.


def _after_a_byte() -> np.ndarray:
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = table >> 1 ^ (table & 1) * np.uint32(0x82F63B78)
    return table


def _after_a_run() -> np.ndarray:
    """Return what each value of each of a checksum's four bytes becomes over a run of zeros."""
    states = (
        np.arange(256, dtype=np.uint32) << np.arange(0, 32, 8, dtype=np.uint32)[:, None]
    ).ravel()
    table = states >> 8 ^ _AFTER_A_BYTE[states & 0xFF]
    for _ in range(_RUN_BITS):  # applying the table to itself doubles its run
        parts = [table[256 * byte + (table >> 8 * byte & 0xFF)] for byte in range(4)]
        table = np.bitwise_xor.reduce(parts)
    return table


_AFTER_A_BYTE = _after_a_byte()
_AFTER_A_RUN = _after_a_run()


@inline
def _past_a_run(crc: int) -> int:
    table = span_of(_AFTER_A_RUN)
    low = table[crc & 0xFF] ^ table[256 + (crc >> 8 & 0xFF)]
    return low ^ table[512 + (crc >> 16 & 0xFF)] ^ table[768 + (crc >> 24)]


@inline
def crc32c(data: Span) -> int:
    crc, whole = 0xFFFFFFFF, len(data) // 8 * 8 if HAS_CRC32C else 0
    in_runs = whole // (3 * _RUN) * (3 * _RUN)
    for start in range(0, in_runs, 3 * _RUN):
        first = second = third = 0
        for at in range(start, start + _RUN, 8):
            first = crc32c_word(first, load_word(data, at))
            second = crc32c_word(second, load_word(data, at + _RUN))
            third = crc32c_word(third, load_word(data, at + 2 * _RUN))
        crc = _past_a_run(_past_a_run(_past_a_run(crc) ^ first) ^ second) ^ third
    for at in range(in_runs, whole, 8):
        crc = crc32c_word(crc, load_word(data, at))
    for at in range(whole, len(data)):
        crc = crc >> 8 ^ span_of(_AFTER_A_BYTE)[(crc ^ data[at]) & 0xFF]
    return crc ^ 0xFFFFFFFF
