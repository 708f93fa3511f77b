"""Splits a file list into names and labels. Millions of lines then cost no Python objects."""

import numpy as np

from feedline._compiler.kernel import DONE, kernel, record
from feedline._compiler.language import Record, Span, inline, reinterpret, span_at, span_of

ENTRY = record(start=np.int64, size=np.int32, labels=np.int32)  # a name, and its count of labels

LISTING = record(
    position=np.int64,  # where to start; the kernel leaves it at a bad line
    wanted=np.int64,  # labels on each line
    floats=np.int64,  # whether they are float32 and not int32
    labels=np.int64,  # the address to write them at, end to end
    room=np.int64,
    count=np.int64,  # of lines and of labels, set by the kernel
    used=np.int64,
)

ANY_NUMBER = -1
BAD_LINE = 1

_LINE_FEED, _RETURN, _SPACE, _PLUS, _MINUS, _ZERO, _POINT, _SLASH, _E = b"\n\r +-0./e"
_LONGEST_NAME = 1 << 16
_MOST_PRECISE, _MOST_PLACES = 10**17, 80
_POWERS_OF_TEN = 10.0 ** np.arange(_MOST_PLACES + 1)
_LARGEST_FLOAT = float(np.finfo(np.float32).max) * (1 + 2**-25)  # it still rounds down


@inline
def _is_blank(byte: int) -> bool:
    return 0 < byte <= _SPACE


@inline
def _skip_sign(text: Span, at: int, end: int) -> int:
    return at + 1 if at < end and (text[at] == _MINUS or text[at] == _PLUS) else at


@inline
def _read_digits(text: Span, at: int, end: int, value: int) -> tuple[int, int, int]:
    """Append digits to `value`. Return where they end, the value, and how many of them it took."""
    taken = 0
    while at < end and 0 <= text[at] - _ZERO <= 9:
        if value < _MOST_PRECISE:
            value, taken = 10 * value + text[at] - _ZERO, taken + 1
        at += 1
    return at, value, taken


@inline
def _read_number(text: Span, start: int, end: int, is_float: bool) -> tuple[bool, float]:
    """Return whether a word is a label, and its value."""
    first = _skip_sign(text, start, end)
    at, digits, taken = _read_digits(text, first, end, 0)
    sign = -1.0 if text[start] == _MINUS else 1.0
    if not is_float:
        return first < at == end and -(2**31) <= sign * digits < 2**31, sign * digits
    exponent, places = at - first - taken, 0
    if at < end and text[at] == _POINT:
        at, digits, places = _read_digits(text, at + 1, end, digits)
    is_valid = taken + places > 0
    if at < end and text[at] | 32 == _E:
        is_negative, first = at + 1 < end and text[at + 1] == _MINUS, _skip_sign(text, at + 1, end)
        at, written, taken = _read_digits(text, first, end, 0)
        exponent, is_valid = (
            exponent + (-written if is_negative else written),
            is_valid and taken > 0,
        )
    scale = span_of(_POWERS_OF_TEN)[min(abs(exponent - places), _MOST_PLACES)]
    size = digits * scale if exponent > places else digits / scale
    return is_valid and at == end and size <= _LARGEST_FLOAT, sign * size


@inline
def _has_extension(text: Span, start: int, end: int) -> bool:
    """Whether a name's last word has a point, and after it what could not be a number."""
    has_letter = False
    while end > start and not _is_blank(text[end - 1]) and text[end - 1] != _SLASH:
        end -= 1
        if text[end] == _POINT:
            return has_letter
        has_letter |= text[end] > _ZERO + 9 and text[end] | 32 != _E
    return False


@inline
def _parse_line(job: Record, text: Span, start: int, end: int, entry: Record) -> bool:
    """Read a line that has no blanks at either end, from its last label backwards."""
    stored = span_at(job.labels, 4 * job.room)
    integers, floats = reinterpret(stored, np.int32), reinterpret(stored, np.float32)
    first = job.used
    while job.used - first != job.wanted:
        word = end
        while word > start and not _is_blank(text[word - 1]):
            word -= 1
        is_label, value = _read_number(text, word, end, job.floats != 0)
        if word == start or not is_label:
            break
        if job.used == job.room:
            return False
        if job.floats:
            floats[job.used] = value
        else:
            integers[job.used] = int(value)
        job.used, end = job.used + 1, word
        while _is_blank(text[end - 1]):
            end -= 1
    count = job.used - first
    for place in range(count // 2):
        left, right = first + place, job.used - 1 - place
        integers[left], integers[right] = integers[right], integers[left]
    entry.start, entry.size, entry.labels = start, end - start, count
    # Without a count, only an extension tells "photo 2" from "photo" with the label 2.
    is_whole = _has_extension(text, start, end) if job.wanted == ANY_NUMBER else count == job.wanted
    return is_whole and end - start < _LONGEST_NAME


@kernel(LISTING)
def parse_listing(job: Record, text: Span, target: Span, _work: Span) -> int:
    """The target has an ENTRY for each line that is not blank."""
    entries, at = reinterpret(target, ENTRY), job.position
    while True:
        while at < len(text) and _is_blank(text[at]):
            at += 1
        if at == len(text):
            return DONE
        job.position = end = at
        while at < len(text) and text[at] != _LINE_FEED and text[at] != _RETURN:
            at += 1
            end = end if _is_blank(text[at - 1]) else at
        if job.count == len(entries) or not _parse_line(
            job, text, job.position, end, entries[job.count]
        ):
            return BAD_LINE
        job.count += 1
