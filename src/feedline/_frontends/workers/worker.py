"""The parent's end of one worker process."""

import collections
import contextlib
import itertools
import signal
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.errors import PipelineError
from feedline._frontends.workers.child import GRACE, Assignment, Reply, Request, serve
from feedline._frontends.workers.segments import receive_segment
from feedline._runtime.forks import in_each_child

_POLL = 0.25  # seconds between checks that a silent worker is alive


@dataclass(eq=False)
class Ticket:
    """A request that was sent. Its slot is taken until it has a reply and is no longer wanted."""

    worker: "Worker"
    request: Request
    reply: Reply | None = None
    is_wanted: bool = True


class Worker:
    def __init__(
        self, context: Any, number: int, inherited: Mapping[int, Assignment] | None
    ) -> None:
        their_requests, self._requests = context.Pipe(duplex=False)
        self._replies, their_replies = context.Pipe()  # only a socket can carry descriptors
        self.segments: dict[tuple[int, int, int], np.ndarray] = {}  # by source, slot and output
        self._unanswered: collections.deque[Ticket] = collections.deque()
        self._holding: list[Ticket] = []
        self._fault: str | None = None
        _WORKERS.add(self)
        self._process = context.Process(
            target=serve,
            args=(their_requests, their_replies, number, inherited),
            name="feedline-source",
        )
        with their_requests, their_replies:
            self._process.start()

    def _death(self) -> str:
        self._process.join(1)
        code, what = self._process.exitcode, f"worker process {self._process.pid}"
        if code is None:
            return f"{what} closed its connection."
        if code >= 0:
            return f"{what} exited with status {code}."
        hint = " The system may have run out of memory." if -code == signal.SIGKILL else ""
        return f"{what} was ended by signal {-code} ({signal.strsignal(-code)}).{hint}"

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        if self._fault:
            raise PipelineError(self._fault)
        try:
            yield
        except (EOFError, ConnectionError):
            self._fault = self._death()
            raise PipelineError(self._fault) from None
        except BaseException as error:
            self._fault = f"a message to or from a worker process was cut short by {error!r}."
            raise

    def send(self, message: Any) -> None:
        with self._talking():
            self._requests.send(message)

    def _await_reply(self) -> None:
        # The connection stays open if the callback's own child processes hold it.
        while not (self._fault or self._replies.poll(_POLL)):
            if not self._process.is_alive():
                self._fault = self._death()

    def wait_until_ready(self) -> None:
        self._await_reply()
        with self._talking():
            failure = self._replies.recv().failure
        if failure:
            raise failure.error()

    def ask(self, source: int, epoch: int, iteration: int, places: Sequence[int]) -> Ticket:
        self._holding = [t for t in self._holding if t.is_wanted or t.reply is None]
        taken = {t.request.slot for t in self._holding if t.request.source == source}
        slot = next(slot for slot in itertools.count() if slot not in taken)
        ticket = Ticket(self, Request(source, slot, epoch, iteration, places))
        with self._talking():
            self._requests.send(ticket.request)
            self._unanswered.append(ticket)
            self._holding.append(ticket)
        return ticket

    def reply_to(self, ticket: Ticket) -> Reply:
        while ticket.reply is None:
            self._await_reply()
            with self._talking():
                oldest = self._unanswered.popleft()
                reply = self._replies.recv()
                for output, parcel in enumerate(reply.parcels):
                    if parcel.new_segment:
                        segment = receive_segment(self._replies, parcel.new_segment)
                        self.segments[oldest.request.source, oldest.request.slot, output] = segment
                oldest.reply = reply
        return ticket.reply

    def view(self, ticket: Ticket, output: int) -> Batch:
        """Return an output of a reply, in memory that is valid while the ticket is wanted."""
        listed, type_code, layout, is_text, inline, _ = self.reply_to(ticket).parcels[output]
        shapes, dtype = np.array(listed, np.int64), np.dtype(type_code)
        sizes = shapes.prod(axis=1) * dtype.itemsize
        if inline is None:
            data = self.segments[ticket.request.source, ticket.request.slot, output][: sizes.sum()]
        else:
            data = np.frombuffer(inline, np.uint8)
        return Batch(data, starts_of(sizes), shapes, dtype, layout).as_text(is_text)

    def disconnect(self, reason: str) -> None:
        # First, or a fork during a close would close that number again, once it is another file's.
        _WORKERS.discard(self)
        self._fault = reason
        self._requests.close()
        self._replies.close()
        self.segments.clear()
        self._holding.clear()
        self._unanswered.clear()

    def reap(self, deadline: float) -> None:
        self._process.join(max(deadline - time.monotonic(), 0))
        if self._process.exitcode is None:
            self._process.kill()
            self._process.join(GRACE)
        if self._process.exitcode is not None:  # else it is stuck in the kernel
            self._process.close()


def stop(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.disconnect("its worker processes have been stopped.")
    deadline = time.monotonic() + 2 * GRACE
    for worker in workers:
        worker.reap(deadline)


_WORKERS: weakref.WeakSet[Worker] = weakref.WeakSet()


@in_each_child
def _disconnect_in_fork() -> None:
    """A copy of a pipe would hide the parent's end from a worker, and a mapping holds memory."""
    for worker in list(_WORKERS):
        worker.disconnect(
            "its worker processes belong to the parent. Build a pipeline in the process that "
            "uses it."
        )
