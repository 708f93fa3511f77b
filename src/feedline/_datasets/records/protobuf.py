"""Finds and reads the fields of protocol buffer messages."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    copy,
    inline,
    reinterpret,
    span_of,
    subroutine,
)

_VARINT, _FIXED64, DELIMITED, _FIXED32 = 0, 1, 2, 5
MALFORMED = -1
FLOATS, INTEGERS = 2, 3
_FIELDS = 11

MESSAGE = record(
    part=np.int64,  # which of the messages in field 1 to look at; -1 for the outer one
    start=np.int64,  # the rest is set by the kernel
    size=np.int64,
    # By field number. Of a field that repeats, the last counts.
    counts=(np.int64, _FIELDS),
    values=(np.int64, _FIELDS),  # an integer, or where the field's bytes start
    sizes=(np.int64, _FIELDS),
)

NUMBERS = record(kind=np.int64, field=np.int64, count=np.int64)

NOT_A_MESSAGE, NO_SUCH_PART = 1, 2


@inline
def _varint(data: Span) -> tuple[int, int]:
    """Return the first number in `data`, and how many bytes it takes or MALFORMED."""
    value = 0
    for byte in range(min(len(data), 10)):
        value |= (data[byte] & 0x7F) << 7 * byte
        if data[byte] < 0x80:
            return value, byte + 1
    return 0, MALFORMED


@subroutine
def next_field(message: Span) -> tuple[int, Span, Span]:
    """Return the first field's tag or MALFORMED, the bytes of its value, and the other fields."""
    tag, used = _varint(message)
    rest, wire_type, size = message[max(used, 0) :], tag & 7, MALFORMED
    if wire_type == _VARINT:
        size = _varint(rest)[1]
    elif wire_type == _FIXED64 or wire_type == _FIXED32:
        size = 8 if wire_type == _FIXED64 else 4
    elif wire_type == DELIMITED:
        length, prefix = _varint(rest)
        if prefix != MALFORMED:
            rest, size = rest[prefix:], length
    if used == MALFORMED or tag < 8 or not 0 <= size <= len(rest):
        return MALFORMED, message[:0], message[:0]
    return tag, rest[:size], rest[size:]


@subroutine
def read_numbers(kind: int, number: int, fields: Span, target: Span) -> int:
    """Count a field's numbers, packed or not, or return MALFORMED. Store those that fit."""
    count, integers = 0, reinterpret(target, np.int64)
    while len(fields):
        tag, values, fields = next_field(fields)
        if tag == MALFORMED:
            return MALFORMED
        if kind == FLOATS and (tag == number << 3 | DELIMITED or tag == number << 3 | _FIXED32):
            if len(values) % 4:
                return MALFORMED
            if 4 * count + len(values) <= len(target):
                copy(target[4 * count :], values, len(values))
            count += len(values) // 4
        elif kind == INTEGERS and (tag == number << 3 | DELIMITED or tag == number << 3 | _VARINT):
            while len(values):
                value, used = _varint(values)
                if used == MALFORMED:
                    return MALFORMED
                if count < len(integers):
                    integers[count] = value
                count, values = count + 1, values[used:]
    return count


@subroutine
def _note_fields(job: Record, message: Span, data: Span) -> int:
    job.start, job.size = address_of(message) - address_of(data), len(message)
    counts, values, sizes = span_of(job.counts), span_of(job.values), span_of(job.sizes)
    while len(message):
        tag, value, message = next_field(message)
        if tag == MALFORMED:
            return NOT_A_MESSAGE
        number = tag >> 3
        if number >= _FIELDS:
            continue
        counts[number] += 1
        if tag & 7 == _VARINT:
            values[number], sizes[number] = _varint(value)[0], 0
        else:
            values[number], sizes[number] = address_of(value) - address_of(data), len(value)
    return DONE


@kernel(MESSAGE)
def find_fields(job: Record, data: Span, _target: Span, _work: Span) -> int:
    if job.part < 0:
        return _note_fields(job, data, data)
    rest, passed = data, 0
    while len(rest):
        tag, message, rest = next_field(rest)
        if tag == MALFORMED:
            return NOT_A_MESSAGE
        if tag == 1 << 3 | DELIMITED:
            if passed == job.part:
                return _note_fields(job, message, data)
            passed += 1
    return NO_SUCH_PART


@kernel(NUMBERS)
def copy_field(job: Record, message: Span, target: Span, _work: Span) -> int:
    """Count a field's float32 or int64 values, and write as many as fit."""
    job.count = read_numbers(job.kind, job.field, message, target)
    return NOT_A_MESSAGE if job.count == MALFORMED else DONE
