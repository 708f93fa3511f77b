"""Applies a function to the elements of compact arrays, or changes their type."""

import numpy as np

from feedline._compiler.kernel import DONE, call_kernel, carve, kernel, record
from feedline._compiler.language import (
    LANES,
    Record,
    Span,
    Vector,
    address_of,
    call,
    clamp,
    convert,
    inline,
    load,
    reinterpret,
    round_away,
    span_at,
    store,
)

CONVERSION = record(count=np.int64, low=np.float32, high=np.float32)

OPERAND = record(
    step=np.int64,  # in bytes. It is zero if one value serves every element
    item_size=np.int64,
    convert=np.int64,  # the kernel that gives it the loop's type, if it has another
    constant=np.int64,  # the address of a value in that type, if it is the same for every sample
)

LOOP = record(
    address=np.int64,
    data=np.int64,
    item_size=np.int64,
    target_item_size=np.int64,
    operand_count=np.int64,
)

APPLICATION = record(
    second_address=np.int64,  # if both are samples. The first or only one is the source
    count=np.int64,
    loop=LOOP,
    first=OPERAND,
    second=OPERAND,
)

_RUN = 2048  # elements, which stay in the nearest cache between a conversion and the loop
_CONVERSION_SIZE = CONVERSION.itemsize
WORK = 3 * 64 + 2 * 8 * _RUN


@kernel(record(address=np.int64))
def note_address(job: Record, source: Span, _target: Span, _work: Span) -> int:
    """Give a later stage a second source, in the first field of the job that the two share."""
    job.address = address_of(source)
    return DONE


@kernel(CONVERSION)
def convert_values(job: Record, source: Span, target: Span, _work: Span) -> int:
    """Convert as C does, to a float or from an integer."""
    whole = job.count // LANES * LANES
    for at in range(0, whole, LANES):
        store(target, at, convert(load(source, at, LANES), target))
    for at in range(whole, job.count):
        store(target, at, convert(load(source, at, 1), target))
    return DONE


@inline
def saturated(value: Vector, low: float, high: float) -> Vector:
    return round_away(clamp(convert(value, np.float32), low, high))


@kernel(CONVERSION)
def round_values(job: Record, source: Span, target: Span, _work: Span) -> int:
    """Round and saturate to an integer type of 16 bits at most."""
    whole, low, high = job.count // LANES * LANES, job.low, job.high
    for at in range(0, whole, LANES):
        store(target, at, convert(saturated(load(source, at, LANES), low, high), target))
    for at in range(whole, job.count):
        store(target, at, convert(saturated(load(source, at, 1), low, high), target))
    return DONE


@inline
def _run_of(
    operand: Record, address: int, first: int, count: int, conversion: Record, spare: Span
) -> int:
    """Return the address of a run of an operand's elements, in the loop's type."""
    address = operand.constant if operand.constant else address + first * operand.step
    if not operand.convert:
        return address
    conversion.count = count if operand.step else 1
    values = span_at(address, conversion.count * operand.item_size)
    call_kernel(operand.convert, conversion, values, spare, spare[:0])
    return address_of(spare)


@kernel(APPLICATION)
def apply_loop(job: Record, source: Span, target: Span, work: Span) -> int:
    """Call one of NumPy's inner loops."""
    front, work = carve(work, _CONVERSION_SIZE)
    conversion = reinterpret(front, CONVERSION)[0]
    front, work = carve(work, 32)
    addresses = reinterpret(front, np.int64)  # the target's follows the operands', then the count
    front, work = carve(work, 24)
    steps, last = reinterpret(front, np.int64), job.loop.operand_count
    one, other = carve(work, 8 * _RUN)
    steps[0] = job.loop.item_size if job.first.step else 0
    steps[1] = job.loop.item_size if job.second.step else 0
    steps[last] = job.loop.target_item_size
    second = address_of(source) if job.first.constant else job.second_address
    for first in range(0, job.count, _RUN):
        count = addresses[3] = min(_RUN, job.count - first)
        addresses[0] = _run_of(job.first, address_of(source), first, count, conversion, one)
        if last == 2:
            addresses[1] = _run_of(job.second, second, first, count, conversion, other)
        addresses[last] = address_of(target) + first * job.loop.target_item_size
        counts = address_of(addresses[3:])
        call(job.loop.address, address_of(addresses), counts, address_of(steps), job.loop.data)
    return DONE
