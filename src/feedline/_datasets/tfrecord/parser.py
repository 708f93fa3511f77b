"""Checks one TFRecord and finds features in the `tf.train.Example` that it holds.

A record is a 64-bit length, its checksum, the data and their checksum. In protobuf's terms:

    Example {1: Features}    Features {1: repeated Entry}    Entry {1: key, 2: Feature}
    Feature {1: bytes list, 2: float list, 3: int64 list}    and each list is {1: repeated value}
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    inline,
    load_word,
    reinterpret,
    span_at,
    subroutine,
)
from feedline._datasets.records.protobuf import (
    DELIMITED,
    INTEGERS,
    MALFORMED,
    next_field,
    read_numbers,
)
from feedline._datasets.tfrecord.crc import crc32c

MISSING, BYTES = 0, 1  # with FLOATS and INTEGERS, the numbers of a Feature's fields

FEATURE = record(
    kind=np.int64,
    count=np.int64,
    start=np.int64,  # of the list in the record; for bytes, of the last string itself
    size=np.int64,
)

EXAMPLE = record(
    keys=np.int64,  # the address of the wanted keys, end to end
    key_ends=np.int64,  # and that of their int64 end offsets
    key_count=np.int64,
    found=np.int64,  # the address of a zeroed FEATURE for each key
)

WRONG_LENGTH, WRONG_CHECKSUM, NOT_AN_EXAMPLE = 1, 2, 3

FRAME_SIZE = 16  # the length and two checksums
_FEATURE_SIZE = FEATURE.itemsize


@subroutine
def _checksum_matches(data: Span) -> bool:
    """Return whether the last four bytes are the masked CRC-32C of those before them."""
    size = len(data) - 4
    crc, stored = crc32c(data[:size]), reinterpret(data[size:], np.uint32)[0]
    return (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF == stored


@inline
def _describe(feature: Span, data: Span, found: Record) -> bool:
    """Fill in `found` for a Feature message that lies in `data`; return whether it is sound."""
    found.kind = found.count = found.size = 0
    while len(feature):
        tag, fields, feature = next_field(feature)
        if tag == MALFORMED:
            return False
        if tag & 7 != DELIMITED or tag >> 3 > INTEGERS:
            continue
        found.kind, found.count = tag >> 3, read_numbers(tag >> 3, 1, fields, data[:0])
        if found.count == MALFORMED:
            return False
        chosen = fields[:0] if found.kind == BYTES else fields
        while found.kind == BYTES and len(fields):
            tag, string, fields = next_field(fields)
            if tag == 1 << 3 | DELIMITED:
                chosen, found.count = string, found.count + 1
        found.start, found.size = address_of(chosen) - address_of(data), len(chosen)
    return True


@inline
def _key_number(job: Record, key: Span) -> int:
    ends, start = reinterpret(span_at(job.key_ends, 8 * job.key_count), np.int64), 0
    for number in range(len(ends)):
        wanted, same = span_at(job.keys + start, ends[number] - start), 0
        while len(wanted) == len(key) and same < len(key) and key[same] == wanted[same]:
            same += 1
        if same == len(wanted) == len(key):
            return number
        start = ends[number]
    return -1


@inline
def _read_entry(job: Record, entry: Span, data: Span) -> bool:
    key = feature = entry[:0]
    while len(entry):
        tag, value, entry = next_field(entry)
        if tag == MALFORMED:
            return False
        if tag == 1 << 3 | DELIMITED:
            key = value
        elif tag == 2 << 3 | DELIMITED:
            feature = value
    number = _key_number(job, key)
    found = reinterpret(span_at(job.found, job.key_count * _FEATURE_SIZE), FEATURE)
    return number < 0 or _describe(feature, data, found[number])


@kernel(EXAMPLE)
def find_features(job: Record, data: Span, _target: Span, _work: Span) -> int:
    if len(data) < FRAME_SIZE or load_word(data, 0) != len(data) - FRAME_SIZE:
        return WRONG_LENGTH
    if not (_checksum_matches(data[:12]) and _checksum_matches(data[12:])):
        return WRONG_CHECKSUM
    example = data[12 : len(data) - 4]
    while len(example):
        tag, features, example = next_field(example)
        if tag == MALFORMED:
            return NOT_AN_EXAMPLE
        while tag == 1 << 3 | DELIMITED and len(features):
            inner, entry, features = next_field(features)
            if inner == MALFORMED or (
                inner == 1 << 3 | DELIMITED and not _read_entry(job, entry, data)
            ):
                return NOT_AN_EXAMPLE
    return DONE


@kernel(FEATURE)
def copy_numbers(found: Record, data: Span, target: Span, _work: Span) -> int:
    """Write the float32 or int64 values of a list that `find_features` found."""
    read_numbers(found.kind, 1, data[found.start : found.start + found.size], target)
    return DONE
