"""Parses one MXNet RecordIO record.

A record is stored as parts: a magic word, a word of `flag << 29 | length`, then the bytes, padded
to a multiple of four. The writer cuts a record wherever its bytes hold the magic word, and drops
that word. Joined, it is a label count, a float label, two 64-bit ids, the labels and the payload.
"""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record, round_up
from feedline._compiler.language import Record, Span, reinterpret

RECORD = record(
    label_start=np.int64,
    label_count=np.int64,
    payload_start=np.int64,
    payload_size=np.int64,
    next_start=np.int64,  # of another record in the same bytes, which the index has left out
)

NO_RECORD_HERE, CUT_SHORT, BAD_HEADER = 1, 2, 3

MAGIC = 0xCED7230A
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_FRAME_WORDS, _HEADER_SIZE = 2, 24


@kernel(RECORD)
def parse_record(found: Record, data: Span, _target: Span, _work: Span) -> int:
    """Join the record's parts in place, and say where its labels and payload are."""
    words = reinterpret(data[: len(data) // 4 * 4], np.uint32)
    read, end = 0, 4 * _FRAME_WORDS
    while True:
        if read + _FRAME_WORDS > len(words):
            return CUT_SHORT
        flag, size = words[read + 1] >> 29, words[read + 1] & (1 << 29) - 1
        if words[read] != MAGIC or flag > _LAST or (flag <= _FIRST) != (read == 0):
            return NO_RECORD_HERE
        body = 4 * (read + _FRAME_WORDS)
        if body + size > len(data):
            return CUT_SHORT
        if read:
            words[end // 4] = MAGIC
            end += 4
            for byte in range(size):
                data[end + byte] = data[body + byte]
        read, end = round_up(body + size, 4) // 4, end + size
        if flag == _WHOLE or flag == _LAST:
            break
    if read < len(words) and words[read] == MAGIC:
        found.next_start = 4 * read
    header_end = 4 * _FRAME_WORDS + _HEADER_SIZE
    if end < header_end or header_end + 4 * words[_FRAME_WORDS] > end:
        return BAD_HEADER
    listed = words[_FRAME_WORDS]
    found.label_start = header_end if listed else 4 * _FRAME_WORDS + 4
    found.label_count = max(listed, 1)
    found.payload_start = header_end + 4 * listed
    found.payload_size = end - found.payload_start
    return DONE
