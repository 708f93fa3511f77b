"""How kernels keep small entries by key in a ledger: one file that threads and processes share.

The file has a head, a hash table, and then the entries, which are only ever appended. Nothing in
it is trusted. A reader copies an entry to its own memory and checks it there, so a race, a killed
writer or a damaged file costs only a miss, and no access needs a lock or an order.
"""

import numpy as np

from feedline._compiler.kernel import record, round_up
from feedline._compiler.language import (
    Record,
    Span,
    address_of,
    atomic_add,
    call,
    clear,
    copy,
    inline,
    reinterpret,
    span_at,
    subroutine,
    unsigned_shift,
)
from feedline._compiler.routines.fingerprint import fingerprint
from feedline._storage.file_kernels import SYSTEM, open_file

LEDGER = record(
    buckets=np.int64,
    limit=np.int64,  # on its size
    mapping=np.int64,  # the address of all its bytes, or 0 if they are reached by the rest
    file=np.int64,
    path=np.int64,
    system=SYSTEM,  # whose flags open it for appending
    write=np.int64,
    write_at=np.int64,
)

LINE = 64
"""The size of the head and of a bucket, and the unit of entries' sizes and places."""

HEAD = record(
    appended=np.int64,  # in bytes, if it is mapped
    made=np.int64,  # in seconds since 1970
)

WORK_SIZE = 2 * LINE
ENTRY_HEAD = 16  # a checksum of the rest, and the key

MISSING, NOTED, FOUND = range(3)

# A slot has the high half of a key, and then its entry's place: 0 for a key that is only noted.
_SLOTS, _PLACE = LINE // 8, (1 << 32) - 1
LARGEST = _PLACE * LINE
_FROM_HERE, _FROM_END = 1, 2


@inline
def entry_size(content: int) -> int:
    return round_up(ENTRY_HEAD + content, LINE)


@inline
def first_entry(buckets: int) -> int:
    return LINE * (1 + buckets)


@inline
def _read(ledger: Record, at: int, target: Span) -> bool:
    if not ledger.mapping:
        count = call(ledger.system.read_at, ledger.file, address_of(target), len(target), at)
        return count == len(target)
    if at + len(target) > ledger.limit:
        return False
    copy(target, span_at(ledger.mapping + at, len(target)), len(target))
    return True


@inline
def _write(ledger: Record, at: int, data: Span) -> None:
    if ledger.mapping:
        copy(span_at(ledger.mapping + at, len(data)), data, len(data))
    else:
        call(ledger.write_at, ledger.file, address_of(data), len(data), at)


@inline
def _append(ledger: Record, entry: Span) -> int:
    """Return where the entry went, or 0."""
    system, first, last = ledger.system, first_entry(ledger.buckets), ledger.limit - len(entry)
    if ledger.mapping:
        at = first + atomic_add(reinterpret(span_at(ledger.mapping, 8), np.int64), 0, len(entry))
        if not first <= at <= last:
            return 0
        _write(ledger, at, entry)
        return at
    if not first <= call(system.seek, ledger.file, 0, _FROM_END) <= last:
        return 0
    # The system chooses the place, and tells it only to a descriptor that no other thread has.
    file, at = open_file(system, span_at(ledger.path, 1)), 0
    if file >= 0:
        if call(ledger.write, file, address_of(entry), len(entry)) == len(entry):
            at = call(system.seek, file, 0, _FROM_HERE) - len(entry)
        if at % LINE:  # after a write that was cut short
            call(ledger.write, file, address_of(entry), -at % LINE)
        call(system.close, file)
    return 0 if at % LINE else at


@subroutine
def _find_slot(ledger: Record, key: int, work: Span) -> tuple[int, int]:
    """Return where the key's slot is, and its entry's place; or where it should be, and -1."""
    bucket = LINE * (1 + (key & _PLACE) % ledger.buckets)
    if not _read(ledger, bucket, work[:LINE]):
        clear(work, LINE)
    slots, chosen = reinterpret(work, np.int64), unsigned_shift(key, 32) % _SLOTS
    for step in range(_SLOTS):
        if slots[step] >> 32 == key >> 32:
            return bucket + 8 * step, (slots[step] & _PLACE) * LINE
        if slots[chosen] and (slots[step] == 0 or slots[chosen] & _PLACE > slots[step] & _PLACE):
            chosen = step  # it is free, or else it is older
    return bucket + 8 * chosen, -1


@inline
def _set_slot(ledger: Record, slot: int, key: int, place: int, work: Span) -> None:
    reinterpret(work, np.int64)[0] = key >> 32 << 32 | place // LINE
    _write(ledger, slot, work[:8])


@inline
def fetch(ledger: Record, key: int, entry: Span, work: Span) -> int:
    """Fill in an entry, whose size follows from its key, and return whether it was FOUND."""
    place, words = _find_slot(ledger, key, work)[1], reinterpret(entry, np.int64)
    if place < 0:
        return MISSING
    if place and _read(ledger, place, entry) and words[1] == key:
        return FOUND if words[0] == fingerprint(entry[8:], work) else NOTED
    return NOTED


@inline
def note(ledger: Record, key: int, work: Span) -> None:
    """Have a key that is MISSING be NOTED from now on, which takes no room."""
    slot, place = _find_slot(ledger, key, work)
    if place < 0:
        _set_slot(ledger, slot, key, 0, work)


@inline
def keep(ledger: Record, key: int, entry: Span, work: Span) -> None:
    """Add an entry, if there is room. Its ENTRY_HEAD is filled in here."""
    words = reinterpret(entry, np.int64)
    words[1] = key
    words[0] = fingerprint(entry[8:], work)
    place = _append(ledger, entry)
    if place:
        _set_slot(ledger, _find_slot(ledger, key, work)[0], key, place, work)
