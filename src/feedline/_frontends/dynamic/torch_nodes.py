"""Dynamic mode as nodes of a torchdata graph."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from feedline._core.extras import import_extra
from feedline._frontends.dynamic import readers
from feedline._frontends.dynamic.tensors import Batch, Tensor

BaseNode: Any = import_extra("torchdata.nodes", "torchdata").BaseNode

Item = dict[str, Tensor | Batch]


class Reader(BaseNode):
    """Yields a dict for each batch of an epoch or, if `batch_size` is None, for each sample.

    `output_names` are its keys; for two outputs they default to "data" and "label". The other
    keywords go to `reader_type`. Its state is the reader's, so a loader resumes in mid-epoch.
    """

    def __init__(
        self,
        reader_type: type[readers.Reader],
        *,
        batch_size: int | None,
        output_names: Iterable[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self._reader, self._batch_size = reader_type(**kwargs), batch_size
        outputs, count = self._reader._node.outputs, self._reader._node.output_count
        default = outputs if isinstance(outputs, tuple) else ("data", "label")[: max(count, 1)]
        self._names = tuple(default if output_names is None else output_names)
        if len(self._names) != count:
            raise ValueError(f"The reader has {count} outputs, so it needs as many `output_names`.")
        self._epoch: Iterator[Any] = iter(())
        self._count = 0  # of this epoch's items so far

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        if initial_state is not None:
            self._reader.set_state(initial_state["reader"])
        self._count = initial_state["count"] if initial_state else 0
        # After an epoch's last item the reader is in the next one, but this node has yet to stop.
        has_ended = self._count and self._reader._is_between_epochs
        self._epoch = iter(()) if has_ended else self._reader.next_epoch(self._batch_size)

    def next(self) -> Item:
        outputs = next(self._epoch)
        self._count += 1
        values = outputs.values() if isinstance(outputs, dict) else outputs
        return dict(zip(self._names, values, strict=True))

    def get_state(self) -> dict[str, Any]:
        return {"reader": self._reader.get_state(), "count": self._count}

    def get_metadata(self) -> dict[str, Any]:
        """Return the dataset's size and its sharding."""
        return self._reader.get_metadata()


class _Follower(BaseNode):
    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        self._source.reset(initial_state and initial_state["source"])

    def get_state(self) -> dict[str, Any]:
        return {"source": self._source.state_dict()}


class DictMapper(_Follower):
    """Applies a function to one entry of each dict."""

    def __init__(self, source: Any, map_fn: Callable[[Any], Any], key: str = "data") -> None:
        super().__init__(source)
        self._function, self._key = map_fn, key

    def next(self) -> Item:
        item = next(self._source)
        return {**item, self._key: self._function(item[self._key])}


class ToTorch(_Follower):
    """Turns each dict into a tuple of PyTorch tensors, all on the GPU if any of them is.

    They are complete when they are returned, so `output_stream` is a hint without effect.
    """

    def __init__(self, source: Any, output_stream: Any = None) -> None:
        super().__init__(source)

    def next(self) -> tuple[Any, ...]:
        values = list(next(self._source).values())
        device = max((value.device for value in values), key=lambda each: each.device_type)
        return tuple(value.to_device(device).torch() for value in values)
