"""The record of calls whose results are not computed yet.

Strong references point only from a result to what it needs, so a call that nothing can read any
more is gone at once.
"""

import itertools
import weakref
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.graph.node import Port
from feedline._frontends.dynamic.uses import Use

_SERIALS = itertools.count()


class Draws(NamedTuple):
    """What a random operator's results depend on."""

    seed: int
    place: int | np.ndarray  # its generator's count of draws so far, or each sample's position


class Mark(NamedTuple):
    """Which of a loop's values this is, so that the same can be asked of its next step."""

    loop: Any
    step: int
    output: int


class Value:
    """The samples of a tensor or a batch. It has either a `call` or a `batch`."""

    __slots__ = (
        "__weakref__",
        "batch",
        "call",
        "consumers",
        "holders",
        "is_exposed",
        "is_shared",
        "mark",
        "outline",
        "output",
        "port",
    )

    def __init__(self, batch: Batch | None, call: "Call | None" = None, output: int = 0) -> None:
        self.batch, self.call, self.output = batch, call, output
        self.outline = batch  # has the shapes, the type and the layout, if maybe no elements
        self.consumers: list[weakref.ref[Call]] = []  # only while it is pending
        self.holders: list[weakref.ref[Any]] = []  # the user's tensors or batches
        self.is_shared = False  # whether a call or another value relies on its memory
        self.is_exposed = False  # whether the user can write to its memory
        self.mark: Mark | None = None
        self.port: Port | None = None  # what computed it, for drawing

    def holder_count(self) -> int:
        return sum([holder() is not None for holder in self.holders])

    def waiting_calls(self) -> list["Call"]:
        return [call for reference in self.consumers if (call := reference()) and not call.has_run]


class Call:
    __slots__ = (
        "__weakref__",
        "depth",
        "device_id",
        "draws",
        "has_run",
        "operands",
        "pool",
        "results",
        "serial",
        "size",
        "use",
    )

    def __init__(
        self,
        use: Use,
        operands: list[Value],
        size: int,
        draws: Draws | None,
        pool: Any,
        device_id: int | None,
    ) -> None:
        self.use, self.operands, self.size, self.draws = use, operands, size, draws
        self.pool, self.device_id = pool, device_id
        self.serial, self.depth = next(_SERIALS), 1
        self.has_run = False  # a result may be pending all the same, if it was fused away
        self.results: list[weakref.ref[Value]] = []
        for operand in operands:
            operand.is_shared = True
            if earlier := operand.call:
                operand.consumers.append(weakref.ref(self))
                self.depth = max(self.depth, earlier.depth + 1)

    def make_results(self) -> list[Value]:
        values = [Value(None, self, output) for output in range(self.use.output_count)]
        self.results = list(map(weakref.ref, values))
        return values

    def pending_results(self) -> list[Value]:
        return [value for reference in self.results if (value := reference()) and value.call]
