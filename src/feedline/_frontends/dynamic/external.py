"""Data from a Python function or iterable."""

import collections
import itertools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from feedline._core.data import batch as stored
from feedline._frontends.dynamic.contexts import EvalContext
from feedline._frontends.dynamic.devices import DeviceLike
from feedline._frontends.dynamic.handles import handle_for, shaped_like
from feedline._frontends.dynamic.lookahead import Loop
from feedline._frontends.dynamic.tensors import Batch, batch, tensor
from feedline._frontends.graph.external_source import accepts, makes_generator
from feedline._frontends.graph.nodes import call_site
from feedline._frontends.graph.tensors import TensorListCPU, TensorListGPU

_CYCLES = {None: "no", False: "no", "no": "no", True: "quiet", "quiet": "quiet", "raise": "raise"}


class _Pulled(Loop):
    """The steps of a captured loop that have been pulled, and may still be asked for."""

    def __init__(self) -> None:
        super().__init__()
        self.batches: dict[int, Sequence[stored.Batch]] = {}

    def after(self, step: int) -> int:
        return step + 1

    def ahead(self, step: int) -> Sequence[stored.Batch]:
        return self.batches[step]


class ExternalSource:
    """Gives the next item of a source at each call: a batch if the item is one, or else a tensor.

    Parameters
    ----------
    source
        A function with no arguments, an iterable, or a generator function.
    num_outputs
        If it is more than 1, each item is a tuple of so many values, and so is each result.
    cycle
        What happens at an iterable's end. With "no" each call raises StopIteration. "quiet" or
        True starts again, and "raise" does so after raising it once.
    device, layout, dtype
        As for `tensor`. The last two may be lists, with an entry for each output.
    """

    def __init__(
        self,
        source: Any,
        num_outputs: int = 1,
        *,
        cycle: str | bool | None = None,
        device: DeviceLike = "cpu",
        layout: str | Sequence[str | None] | None = None,
        dtype: Any = None,
    ) -> None:
        self._label = f"ExternalSource at {call_site()}"
        if cycle not in _CYCLES:
            raise self._fault(f'`cycle` is "no", "quiet" or "raise"; got {cycle!r}.')
        if num_outputs < 1:
            raise self._fault(f"`num_outputs` must be positive; got {num_outputs}.")
        self._source, self._count, self._cycle = source, num_outputs, _CYCLES[cycle]
        self._is_called = not (hasattr(source, "__iter__") or makes_generator(source))
        self._is_called &= callable(source)
        if self._is_called and accepts(source) is False:
            raise self._fault("its function must take no arguments.")
        if self._is_called and self._cycle != "no":
            raise self._fault("`cycle` needs a source that is iterated.")
        self._items: Iterator[Any] | None = None
        self._device = device
        self._layouts, self._dtypes = self._each("layout", layout), self._each("dtype", dtype)
        self._early: collections.deque[list[Any] | Exception] = collections.deque()

    def _fault(self, message: str) -> ValueError:
        return ValueError(f"{self._label}: {message}")

    def _each(self, name: str, value: Any) -> Sequence[Any]:
        values = value if isinstance(value, list | tuple) else [value] * self._count
        if len(values) != self._count:
            raise self._fault(f"`{name}` has {len(values)} entries, for {self._count} outputs.")
        return values

    def _item(self, may_restart: bool = True) -> Any:
        if self._is_called:
            return self._source()
        if self._items is None:
            self._items = iter(self._source() if makes_generator(self._source) else self._source)
        try:
            return next(self._items)
        except StopIteration:
            if self._cycle != "no":
                self._items = None
            if self._cycle != "quiet" or not may_restart:
                raise
        return self._item(may_restart=False)

    def _pull(self) -> list[Any]:
        item = self._item()
        parts = [item] if self._count == 1 else item
        if not isinstance(parts, list | tuple) or len(parts) != self._count:
            raise self._fault(f"each item must be a tuple of {self._count}; got {item!r:.100}.")
        are_batches = {isinstance(part, Batch | TensorListCPU | TensorListGPU) for part in parts}
        if len(are_batches) > 1:
            raise TypeError(f"{self._label}: an item has both batches and tensors.")
        copy = batch if are_batches.pop() else tensor
        given = zip(parts, self._dtypes, self._layouts, strict=True)
        return [copy(part, dtype, self._device, layout) for part, dtype, layout in given]

    def _sized(self, outputs: list[Any], size: int | None) -> list[Any]:
        for output in outputs:
            if isinstance(output, Batch) and size not in (None, output.batch_size):
                raise self._fault(f"`batch_size` is {size}, but a batch has {output.batch_size}.")
        if size is None or isinstance(outputs[0], Batch):
            return outputs
        return [Batch.broadcast(output, size) for output in outputs]

    def _next(self, size: int | None) -> list[Any]:
        outputs = self._early.popleft() if self._early else self._pull()
        if isinstance(outputs, Exception):
            raise outputs
        return self._sized(outputs, size)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """Return the next item. With a `batch_size`, a tensor is repeated to make a batch."""
        return shaped_like(self._count, self._next(batch_size))

    def captured(self, batch_size: int, ctx: EvalContext | None = None) -> Iterator[Any]:
        """Yield batches until the source ends. Each is pulled a step early, to work ahead on it.

        One that is left over after a `break` comes first at the next call or loop.
        """
        loop = _Pulled()
        close = weakref.finalize(self, loop.close)
        try:
            for step in itertools.count():
                with ctx or EvalContext.current():
                    try:
                        outputs = self._next(batch_size)
                    except StopIteration:
                        return
                    loop.has_forked()
                    loop.batches = {step: [output._stored() for output in outputs]}
                    try:
                        self._early.append(early := self._sized(self._pull(), batch_size))
                        loop.batches[step + 1] = [output._stored() for output in early]
                    except Exception as error:  # it is raised in its turn
                        self._early.append(error)
                values = loop.values_of(step, loop.batches[step])
                for value in values:
                    value.is_shared = True  # with whatever the source gave
                device = outputs[0].device
                yield shaped_like(self._count, [handle_for(v, device, batch_size) for v in values])
        finally:
            close()
