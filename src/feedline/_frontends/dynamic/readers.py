"""Readers as objects, whose epochs are iterators."""

import contextlib
import functools
import json
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from feedline._core.data.batch import Batch
from feedline._core.data.tables import counting
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Schema
from feedline._datasets.order import dali_view
from feedline._datasets.order.courses import Pace
from feedline._engine.running.lookahead import Lookahead
from feedline._frontends.dynamic import devices, dtypes
from feedline._frontends.dynamic.contexts import EvalContext, ThreadPool
from feedline._frontends.dynamic.devices import DeviceLike
from feedline._frontends.dynamic.generators import get_default_rng
from feedline._frontends.dynamic.handles import handle_for, shaped_like
from feedline._frontends.dynamic.lookahead import Loop
from feedline._frontends.dynamic.programs import SourceProgram
from feedline._frontends.dynamic.uses import make_use
from feedline._frontends.dynamic.values import Value
from feedline._frontends.pipeline.checkpoint import dataset_facts

FORMAT, VERSION = "feedline reader state", 1
_MOST_STEPS = 8  # that are read at once. More would save little, and their records leave the cache.


class _Steps(Loop):
    """A reader's steps at one batch size. Every epoch starts at its own first sample."""

    def __init__(self, program: SourceProgram, size: int | None, seed: int) -> None:
        super().__init__()
        self._program, self.size, self._count = program, size, size or 1
        reader = program.source
        stream = dali_view.stream_of(reader.selection, reader.options, self._count, seed)
        self.per_epoch = -(-stream.shards.largest // self._count)  # the same on all ranks
        self._stream = stream.paced(Pace(0, 0, self.per_epoch))
        self.turns = threading.RLock()  # for the user's threads
        self._lock = threading.Lock()
        self._read: dict[int, list[Batch]] = {}
        self._together: dict[int, tuple[list[Batch], int]] = {}  # with the first step among them
        self._lookahead = Lookahead(self._count, 1)
        self._taken = -1
        self.pool: ThreadPool | None = None

    def after(self, step: int) -> int:
        """Single samples need no filling, so a smaller shard's epoch has a step less."""
        epoch, place = divmod(step + 1, self.per_epoch)
        is_exact = self.size is None and not self._stream.pads
        return step + 2 if is_exact and place >= self._stream.order.size(epoch) else step + 1

    def ahead(self, step: int) -> Sequence[Batch]:
        with self._lock:
            if step not in self._read:
                if step <= self._taken or self._thread.closed[0]:
                    raise LookupError(step)
                self._read_from(step)
            return self._read[step]

    def onwards(self, step: int, output: int) -> Batch:
        if not (together := self._together.get(step)):
            return super().onwards(step, output)
        whole = together[0][output]
        return whole.take(counting(len(whole))[(step - together[1]) * self._count :])

    def _read_from(self, first: int) -> None:
        """Read several steps if that succeeds, so that a bad record fails only its own step."""
        lookahead, size, began = self._lookahead, self._count, time.perf_counter()
        read = functools.partial(self._program.read, first, self.pool, size, self._stream)
        steps = lookahead.size() if self.size and self._program.may_read_ahead else 1
        wholes = None
        if steps > 1:
            assert self.pool
            with contextlib.suppress(Exception), lookahead.planning(steps, self.pool._workers):
                wholes = read(steps=steps)
            lookahead.served *= wholes is not None
        if wholes is None:
            steps, wholes = 1, self._read.setdefault(first, read())
        else:
            for step, rows in enumerate(counting(steps * size).reshape(steps, size), first):
                self._together[step] = wholes, first
                self._read[step] = [whole.take(rows) for whole in wholes]
        held = sum(len(whole.buffer) for whole in wholes if isinstance(whole, Batch))
        lookahead.served += steps
        lookahead.note(steps, held, 0, time.perf_counter() - began)
        lookahead.limit(_MOST_STEPS)

    def take(self, step: int, pool: ThreadPool) -> list[Value]:
        if self.has_forked():
            self._lock = threading.Lock()
        self.pool = pool
        try:
            batches = self._read.get(step) or self.ahead(step)
        finally:
            self._taken = step
            for old in [each for each in list(self._read) if each < step]:
                del self._read[old]
                self._together.pop(old, None)
            # A long read comes a step sooner, so that it is not followed at once by a long plan.
            coming = step + 1 + (step + 1 in self._together)
            if self.size and coming not in self._read:
                self.in_background(lambda: self.ahead(coming))
        values = self.values_of(step, batches) if self.size else list(map(Value, batches))
        return self._program.results_of(values, pool)

    def close(self) -> None:
        super().close()
        self._read.clear()
        self._together.clear()

    def leave(self) -> None:
        """Close, and return only once the reader is free for other steps to use."""
        self.close()
        if not self.has_forked():
            with self._lock:
                pass


class _Epoch(Iterator[Any]):
    """Unlike a generator, it goes on after an error, with the next step."""

    def __init__(self, reader: "Reader", steps: _Steps, context: EvalContext | None) -> None:
        self._reader, self._steps, self._context = reader, steps, context
        self._end = (reader._step // steps.per_epoch + 1) * steps.per_epoch
        self._is_over = False

    def __next__(self) -> Any:
        reader = self._reader
        if self._is_over:
            raise StopIteration
        if reader._steps is not self._steps:
            raise PipelineError(
                f"{reader._node!r}: it has had a new state or batch size since this epoch began. "
                "Call `next_epoch` again."
            )
        with self._steps.turns:
            if reader._step >= self._end:
                self._is_over = True
                raise StopIteration
            outputs = reader._next(self._steps, self._context)
        return outputs if isinstance(outputs, dict | tuple) else (outputs,)


class Reader:
    """A dataset, and a place in it.

    `max_batch_size` is the batch size for the calls that give none. A reader always has a state,
    so `enable_checkpointing` is a hint without effect.
    """

    _schema: ClassVar[Schema]
    _spelling: ClassVar[str]

    def __init__(
        self,
        max_batch_size: int | None = None,
        name: str | None = None,
        device: DeviceLike = "cpu",
        *,
        enable_checkpointing: bool = False,
        **arguments: Any,
    ) -> None:
        self._device = devices.device(device or "cpu")
        keywords = {
            key: dtypes.type_id(value) if isinstance(value, dtypes.DType) else value
            for key, value in arguments.items()
        }
        keywords |= {"name": name, "device": self._device.device_type}
        self._node = make_use(self._schema, self._spelling, (), keywords).node
        if self._node.constants.get("parallel"):
            raise PipelineError(f"{self._node!r}: only a pipeline has workers for `parallel`.")
        seed = self._node.constants["seed"]
        self._seed = seed if seed >= 0 else get_default_rng()()
        self._default_size = max_batch_size
        self._program: SourceProgram | None = None
        self._steps: _Steps | None = None
        self._step = 0
        self._is_resuming = False

    def _opened(self) -> SourceProgram:
        if self._program is None:
            pool = EvalContext.current().thread_pool
            self._program = SourceProgram(self._node, pool, self._seed, self._default_size or 1)
        return self._program

    def _start(self, size: int | None, epoch: int, place: int) -> _Steps:
        steps = _Steps(self._opened(), size, self._seed)
        if self._steps:
            self._closer.detach()
            self._steps.leave()
        self._closer: Any = weakref.finalize(self, steps.close)
        self._steps, self._step = steps, epoch * steps.per_epoch + place
        return steps

    def _steps_of(self, batch_size: Any, starts_epoch: bool) -> _Steps:
        size = self._default_size if batch_size is None else batch_size
        if size is not None and not (hasattr(size, "__index__") and size > 0):
            raise PipelineError(f"{self._node!r}: `batch_size` must be positive; got {size!r:.50}.")
        steps = self._steps or self._start(size, 0, 0)
        epoch, place = divmod(self._step, steps.per_epoch)
        if place and starts_epoch and not self._is_resuming:
            epoch, place = epoch + 1, 0
            self._step = epoch * steps.per_epoch
        if size == steps.size:
            return steps
        if place:
            raise PipelineError(
                f"{self._node!r}: this epoch began with the batch size {steps.size}, so it cannot "
                f"go on with {size}."
            )
        return self._start(size, epoch, 0)

    def _next(self, steps: _Steps, context: EvalContext | None) -> Any:
        step, self._is_resuming = self._step, False
        self._step = steps.after(step)
        values = steps.take(step, (context or EvalContext.current()).thread_pool)
        results = [handle_for(value, self._device, steps.size) for value in values]
        return shaped_like(self._node.outputs, results)

    @property
    def _is_between_epochs(self) -> bool:
        return not (self._steps and self._step % self._steps.per_epoch)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """Return the next batch or, with no batch size, the next sample. Epochs follow on."""
        steps = self._steps_of(batch_size, False)
        with steps.turns:
            return self._next(steps, None)

    def next_epoch(
        self, batch_size: int | None = None, ctx: EvalContext | None = None, capture: bool = False
    ) -> Iterator[Any]:
        """Return an iterator over the batches of an epoch or, with no batch size, its samples.

        After `set_state` it gives the rest of that epoch. `ctx` lends its threads to the reading.
        Every loop over batches is run ahead, so `capture` is a hint without effect.
        """
        if capture and (batch_size or self._default_size) is None:
            raise PipelineError(f"{self._node!r}: `capture` needs a `batch_size`.")
        return _Epoch(self, self._steps_of(batch_size, True), ctx)

    def get_metadata(self, batch_size: int | None = None) -> dict[str, Any]:
        """Return the dataset's size and its sharding, which are the same for any `batch_size`."""
        return dict(self._opened().source.meta)

    def _facts(self) -> dict[str, Any]:
        """What a reader must share with the one whose state it takes."""
        facts = {"reader": self._schema.name} | dataset_facts(self._node, self._opened().source)
        return json.loads(json.dumps(facts))

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """Return the place of the next batch, as text. `cuda_stream` is a hint without effect."""
        steps = self._steps
        epoch, place = divmod(self._step, steps.per_epoch) if steps else (0, 0)
        state = {"format": FORMAT, "version": VERSION, "seed": self._seed, "epoch": epoch}
        size = steps and steps.size and int(steps.size)
        return json.dumps(state | {"step": place, "batch_size": size, "dataset": self._facts()})

    def set_state(self, state: Any) -> None:
        """Go on from a state that `get_state` returned."""
        fields = _parsed(state, repr(self._node))
        for what, found in self._facts().items():
            if (stored := fields["dataset"].get(what)) != found:
                raise PipelineError(
                    f"{self._node!r}: the state is for another dataset or order: its `{what}` is "
                    f"{stored}, and this reader's is {found}."
                )
        self._seed = fields["seed"]
        steps = self._start(fields["batch_size"], fields["epoch"], 0)
        self._opened().reseed(self._seed)
        self._step += min(fields["step"], steps.per_epoch)
        self._is_resuming = True


def _parsed(state: Any, label: str) -> dict[str, Any]:
    try:
        fields = json.loads(state if isinstance(state, bytes) else str(state))
        if fields["format"] == FORMAT and fields["version"] != VERSION:
            version = fields["version"]
            raise PipelineError(f"{label}: this feedline reads states of version 1, not {version}.")
        size = 1 if fields["batch_size"] is None else fields["batch_size"]
        counts = fields["epoch"], fields["step"], size - 1
        are_counts = all(type(count) is int and 0 <= count < 1 << 31 for count in counts)
        is_seed = type(fields["seed"]) is int and fields["seed"] >= 0
        if (
            fields["format"] == FORMAT
            and are_counts
            and is_seed
            and type(fields["dataset"]) is dict
        ):
            return fields
    except PipelineError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise PipelineError(f"{label}: the state is damaged, or was not written by feedline.")
