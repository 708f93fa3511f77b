"""The main function of a worker process, and the messages that it exchanges with its parent."""

import contextlib
import functools
import gc
import os
import pickle
import queue
import random
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data import buffers
from feedline._core.data.batch import Batch
from feedline._frontends.graph.external_source import Source
from feedline._frontends.workers.segments import Segment
from feedline._frontends.workers.supply import Supply
from feedline._frontends.workers.transfer import Failure

GRACE = 0.2  # seconds that a callback has to return, once its pipeline is gone
_INLINE_LIMIT = 4096  # bytes that travel in the reply itself


class Assignment(NamedTuple):
    source: Source
    label: str
    batch_size: int
    unpack: Callable[[], Any] | None = None  # gives `source.origin`, unless a fork brought it


class Request(NamedTuple):
    source: int
    slot: int  # which of the source's segments to fill; the parent has finished with them
    epoch: int
    iteration: int
    places: Sequence[int]  # in the batch or, for a dataset, its items' numbers


class Parcel(NamedTuple):
    """One output's samples, which are `inline` or else at the start of the slot's segment."""

    shapes: list[list[int]]
    dtype: str
    layout: str
    is_text: bool
    inline: bytes | None
    new_segment: int  # the size of a segment that follows the reply and replaces the slot's, or 0


class Reply(NamedTuple):
    parcels: list[Parcel]  # none if the source had ended, or failed
    ran_out: bool = False
    failure: Failure | None = None


class _Shelf:
    """The segments of one output of one source, by slot."""

    def __init__(self) -> None:
        self.slot = 0
        self._segments: dict[int, Segment] = {}

    def allocate(self, size: int) -> np.ndarray:
        if size <= _INLINE_LIMIT:
            return buffers.allocate(size)
        if self.slot not in self._segments or len(self._segments[self.slot].bytes) < size:
            self._segments[self.slot] = Segment(size + size // 2)
        return self._segments[self.slot].bytes[:size]

    def wrap(self, batch: Batch, unsent: list[Segment]) -> Parcel:
        parcel = functools.partial(
            Parcel, batch.shapes.tolist(), batch.dtype.str, batch.layout, batch.is_text
        )
        if len(batch.buffer) <= _INLINE_LIMIT:
            return parcel(batch.buffer.tobytes(), 0)
        if not np.may_share_memory(place := self.allocate(len(batch.buffer)), batch.buffer):
            place[:] = batch.buffer  # it was begun for an earlier request, which failed
        segment = self._segments[self.slot]
        if segment.is_sent:
            return parcel(None, 0)
        unsent.append(segment)
        return parcel(None, len(segment.bytes))


class _Job:
    def __init__(self, assignment: Assignment) -> None:
        source, label, batch_size, unpack = assignment
        source = replace(source, origin=unpack()) if unpack else source
        self._shelves = [_Shelf() for _ in range(source.outputs)]
        self._supply = Supply(source, label, batch_size, [s.allocate for s in self._shelves])

    def answer(self, request: Request, replies: Any) -> None:
        unsent: list[Segment] = []
        for shelf in self._shelves:
            shelf.slot = request.slot
        try:
            batches, ran_out = self._supply.produce(*request[2:])
            parcels = [s.wrap(b, unsent) for s, b in zip(self._shelves, batches, strict=True)]
        except StopIteration:
            replies.send(Reply([], ran_out=True))
        except BaseException as error:
            replies.send(Reply([], failure=Failure.of(error)))
        else:
            replies.send(Reply(parcels, ran_out))
            for segment in unsent:
                segment.send(replies)


def _listen(requests: Any, inbox: queue.SimpleQueue[bytes | None]) -> None:
    """Keep the pipe empty, and end the process when the parent closes it or dies."""
    with contextlib.suppress(EOFError, OSError):
        while True:
            inbox.put(requests.recv_bytes())
    inbox.put(None)
    time.sleep(GRACE)
    os._exit(0)


def _draw_apart(number: int) -> None:
    """Workers inherit one state of each global generator, and would all augment alike.

    The new seeds follow from that state, so a program that seeds them still repeats its run.
    """
    np.random.seed([int(np.random.randint(1 << 31)), number])
    random.seed(random.getrandbits(64) + number)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(int(torch.randint(1 << 31, (), device="cpu")) + number)


def _work(
    inbox: Any, replies: Any, number: int, inherited: Mapping[int, Assignment] | None
) -> None:
    messages = map(pickle.loads, iter(inbox.get, None))
    try:
        assignments = next(messages, {}) if inherited is None else inherited
        jobs = {source: _Job(assignment) for source, assignment in assignments.items()}
        if number:
            _draw_apart(number)
    except Exception as error:
        replies.send(Reply([], failure=Failure.of(error)))
        return
    replies.send(Reply([]))
    for request in messages:
        jobs[request.source].answer(request, replies)


def serve(
    requests: Any, replies: Any, number: int, inherited: Mapping[int, Assignment] | None
) -> None:
    """Answer requests in order. The first message is the assignments, unless a fork gave them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which may carry on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # not a trainer's handler that was inherited
    gc.freeze()  # or a full collection would write to, and so copy, every inherited page
    inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    with contextlib.suppress(ConnectionError):  # the parent has gone
        _work(inbox, replies, number, inherited)
