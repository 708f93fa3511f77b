"""Decides which pending calls to run when a value is read, and which results to store."""

import collections
import contextlib
import operator
import weakref

from feedline._core.data.batch import Batch
from feedline._core.data.device import DeviceBuffer, downloaded
from feedline._frontends.dynamic import lookahead
from feedline._frontends.dynamic.programs import GIVEN, Job, Place, Structure
from feedline._frontends.dynamic.values import Call, Value

LONGEST_WAIT = 256
"""A pending call keeps its operands in memory, so it waits for no more calls than this."""

DEEPEST = 64
"""A longer line of calls is computed, as when a loop adds to a total and never reads it."""

_serial_of = operator.attrgetter("serial")


def _gathered(first: Call, with_neighbours: bool) -> list[Call]:
    """Return the calls that one needs, in order, and maybe all that share work with them."""
    found, waiting = {first}, [first]
    while waiting:
        call = waiting.pop()
        others = [earlier for value in call.operands if (earlier := value.call)]
        for value in call.pending_results() if with_neighbours else ():
            others += value.waiting_calls()
        waiting += set(others) - found
        found.update(others)
    return sorted(found, key=_serial_of)


def _is_worth_storing(value: Value, call: Call, only_outlines: bool) -> bool:
    """A result that may be fused is given up, but only once: reading it later makes it again."""
    if only_outlines:  # draws stay pending, so that the loop's next step can be foreseen
        return bool(call.operands and not call.use.makes_recipe and value.holder_count())
    is_fused = call.use.makes_recipe and not call.has_run and value.waiting_calls()
    return not is_fused and value.holder_count() > 0


def _run(wanted: list[Value], calls: list[Call], only_outlines: bool = False) -> None:
    numbers = {call: number for number, call in enumerate(calls)}
    given: dict[Value, int] = {}

    def place_of(value: Value) -> Place:
        if call := value.call:
            return numbers[call], value.output
        return GIVEN, given.setdefault(value, len(given))

    if not wanted or (last := wanted[0].call) is None:  # another thread has been quicker
        return
    stored = {value: (numbers[last], value.output) for value in wanted}
    for call, number in numbers.items():
        for value in call.pending_results():
            if value not in stored and _is_worth_storing(value, call, only_outlines):
                stored[value] = number, value.output
    joined = tuple([(call.use, tuple(map(place_of, call.operands))) for call in calls])
    gpu = next((call.device_id for call in reversed(calls) if call.device_id is not None), None)
    batches = [_within_reach(value, gpu) for value in given]
    on_gpu = tuple([_gpu_of(batch) is not None for batch in batches])
    structure = Structure(joined, on_gpu, tuple(stored.values()), only_outlines, gpu)
    job = Job(structure, batches, last.size, tuple([call.draws for call in calls]), last.pool)
    run = lookahead.start(job, list(given)).finished()
    for value, batch, port in zip(stored, run.batches, run.ports, strict=True):
        if value.call is None:
            continue
        value.outline = batch
        if not (only_outlines and value is wanted[0]):
            value.batch, value.port, value.call, value.consumers = batch, port, None, []
    for call in () if only_outlines else calls:
        call.has_run = True


def _gpu_of(batch: Batch) -> int | None:
    buffer = getattr(batch, "buffer", None)  # a reader's recipe has none
    return buffer.device_id if isinstance(buffer, DeviceBuffer) else None


def _within_reach(value: Value, gpu: int | None) -> Batch:
    batch = value.batch
    assert batch is not None
    return batch if _gpu_of(batch) in (None, gpu) else downloaded(batch)


def evaluated(value: Value, with_neighbours: bool = True) -> Batch:
    """Return a value's samples. Its neighbours are the other results that share work with it."""
    if call := value.call:
        calls = _gathered(call, with_neighbours)
        try:
            _run([value], calls)
        except Exception:
            needed = _gathered(call, False)
            if len(needed) == len(calls):
                raise
        else:
            needed = []
        if needed:  # a neighbour's error waits until that is read
            _run([value], needed)
    assert value.batch is not None
    return value.batch


def evaluate_now(results: list[Value]) -> None:
    """Compute all the results of one call, whether or not anything holds them."""
    if results and (call := results[0].call):
        _run([value for value in results if value.call is call], _gathered(call, False))


def outlined(value: Value) -> Batch:
    """Return a batch that has a value's shapes, type and layout, computing no pixels for it."""
    if value.outline is None and (call := value.call):
        if not call.use.makes_recipe:
            return evaluated(value, False)
        _run([value], _gathered(call, False), only_outlines=True)
    assert value.outline is not None
    return value.outline


def _evaluate_ends(call: Call | None) -> None:
    for value in call.pending_results() if call and not call.has_run else ():
        if not value.waiting_calls():
            evaluated(value)


class Backlog:
    """The latest calls of one context."""

    def __init__(self) -> None:
        self._calls: collections.deque[weakref.ref[Call]] = collections.deque()
        self._overdue: weakref.WeakSet[Call] = weakref.WeakSet()

    def add(self, call: Call, may_wait: bool) -> None:
        self._calls.append(weakref.ref(call))
        if len(self._calls) > LONGEST_WAIT and (oldest := self._calls.popleft()()):
            self._overdue.add(oldest)
            if not may_wait:
                with contextlib.suppress(Exception):  # it is raised when the result is read
                    _evaluate_ends(oldest)

    def evaluate_all(self) -> None:
        latest = [reference() for reference in list(self._calls)]
        for call in [*sorted(self._overdue, key=_serial_of), *latest]:
            _evaluate_ends(call)
