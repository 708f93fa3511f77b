"""`fn.external_source` and `ops.ExternalSource`: declare data that comes from Python."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._core.data.batch import check_layout
from feedline._core.enums import DALIDataType, to_dali_type
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph.nodes import DataNode, call_site, invoke

_CYCLES = {None: "no", False: "no", "no": "no", True: "quiet", "quiet": "quiet", "raise": "raise"}


@dataclass(unsafe_hash=True)  # a frozen one takes three times as long to make
class SampleInfo:
    """Which sample a per-sample source is being asked for."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


@dataclass(frozen=True)
class BatchInfo:
    """Which batch a source with `batch_info=True` is being asked for."""

    iteration: int
    epoch_idx: int


@dataclass(frozen=True)
class Source:
    """What an external source node was declared with. The lists have an entry for each output."""

    origin: Any = None  # None if the data comes through `feed_input`
    is_called: bool = False  # as opposed to iterated
    takes_info: bool = False
    cycle: str = "no"
    gives_batches: bool = True
    batch_info: bool = False
    gives_tuples: bool = False
    keys: tuple[Any, ...] | None = None  # if it gives dicts
    repeat_last: bool = False
    blocking: bool = False
    parallel: bool = False
    queue_depth: int | None = None
    cuda_stream: Any = None
    layouts: Sequence[str | None] = (None,)
    dtypes: Sequence[DALIDataType | None] = (None,)
    ndims: Sequence[int | None] = (None,)

    @property
    def outputs(self) -> int:
        return len(self.layouts)

    @property
    def is_stored(self) -> bool:
        return isinstance(self.origin, list | tuple | np.ndarray)

    @property
    def can_resume(self) -> bool:
        """Whether it is told its position, or gets there by skipping at most one pass.

        An iterator may be endless, or have been put in its place by the user.
        """
        restarts = self.cycle == "raise" and not hasattr(self.origin, "__next__")
        return self.takes_info or self.is_stored or restarts


def _for_each_output(
    name: str, value: Any, count: int, keys: Sequence[Any] | None = None
) -> list[Any]:
    if keys and isinstance(value, Mapping):
        if unknown := value.keys() - set(keys):
            raise ValueError(f"`{name}` has {unknown.pop()!r}, which is not among `keys`.")
        value = list(map(value.get, keys))
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) > count:
        raise ValueError(f"`{name}` has {len(values)} entries, for {count} outputs.")
    return values + [None] * (count - len(values))


def _declared_type(kind: Any) -> DALIDataType | None:
    return None if kind is None or kind is DALIDataType.NO_TYPE else to_dali_type(kind)


def _check(source: Source) -> None:
    if source.origin is None:
        for name, is_set in (
            ("num_outputs", source.gives_tuples),
            ("keys", source.keys),
            ("cycle", source.cycle != "no"),
            ("parallel", source.parallel),
        ):
            if is_set:
                raise ValueError(f"`{name}` needs a `source`.")
    elif source.repeat_last:
        raise ValueError("`repeat_last` is for `feed_input`, and cannot go with a `source`.")
    if (keys := source.keys) is not None and (
        source.gives_tuples or not 0 < len(set(keys)) == len(keys)
    ):
        raise ValueError("`keys` takes one or more different keys, in place of `num_outputs`.")
    if source.outputs < 1:
        raise ValueError("`num_outputs` must be at least 1.")
    if (depth := source.queue_depth) is not None and not (
        hasattr(depth, "__index__") and depth > 0
    ):
        raise ValueError(f"`prefetch_queue_depth` must be a positive integer; got {depth!r}.")
    for layout, ndim in zip(source.layouts, source.ndims, strict=True):
        if layout is not None and not isinstance(layout, str):
            raise TypeError(f"`layout` takes a string or a list of them; got {layout!r:.100}.")
        if layout and ndim is not None:
            check_layout(layout, ndim)


def makes_generator(source: Any) -> bool:
    return callable(source) and any(map(inspect.isgeneratorfunction, (source, source.__call__)))


def accepts(function: Any, *arguments: Any) -> bool | None:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # a built-in one may have no signature
        return None
    return True


def _classify(source: Any, cycle: str) -> tuple[bool, bool]:
    """Return whether a source is called, and whether with an argument."""
    if source is None or makes_generator(source):
        return False, False
    if isinstance(source, Iterable) or hasattr(type(source), "__getitem__"):
        if cycle != "no" and inspect.isgenerator(source):
            raise TypeError("a generator cannot start again; to cycle, pass its function instead.")
        return False, False
    if not callable(source):
        raise TypeError(f"`source` must be callable or iterable; got {source!r:.100}.")
    if cycle != "no":
        raise ValueError("`cycle` is for iterables and generator functions, not other callables.")
    if accepts(source, 0) is accepts(source) is False:
        raise TypeError("a callable `source` must take one argument or none.")
    return True, bool(accepts(source, 0))


def external_source(
    source: Any = None,
    num_outputs: int | None = None,
    *,
    keys: Sequence[str] | None = None,
    cycle: bool | str | None = None,
    name: str | None = None,
    device: str = "cpu",
    layout: str | Sequence[str] | Mapping[str, str] | None = None,
    dtype: DALIDataType | Sequence[DALIDataType] | Mapping[str, DALIDataType] | None = None,
    ndim: int | Sequence[int] | Mapping[str, int] | None = None,
    batch: bool | None = True,
    batch_info: bool | None = None,
    repeat_last: bool = False,
    parallel: bool | None = None,
    no_copy: bool | None = None,
    blocking: bool | None = None,
    prefetch_queue_depth: int | None = None,
    bytes_per_sample_hint: Any = None,
    cuda_stream: Any = None,
    use_copy_kernel: bool | None = None,
    preserve: bool = False,
) -> Any:
    """Bring in data from Python. It is copied, so the source may reuse its arrays.

    Parameters
    ----------
    source
        A callable, an iterable or a generator function. A callable that takes an argument gets
        the iteration number, a `BatchInfo` or a `SampleInfo`. It ends an epoch by raising
        StopIteration. Without a source, use `Pipeline.feed_input`.
    num_outputs
        If set, the source gives tuples of this length, and a list of nodes is returned.
    keys
        If set, the source gives dicts, and a dict is returned with a node for each of these keys.
        A batch is a dict of batches, or a list of dicts.
    cycle
        At an iterable's end: True or "quiet" starts it again, and "raise" first ends the epoch.
    layout, dtype, ndim
        The layout to give the data, and the type and rank to insist on; or a list of each, or
        with `keys` a dict.
    batch
        Whether the source gives whole batches, or single samples.
    batch_info
        Whether a batch callable gets a `BatchInfo` instead of the iteration number.
    repeat_last
        Whether to use the last batch from `feed_input` again when there is no new one.
    blocking
        Whether a run with no data waits for another thread's `feed_input`, instead of failing.
    parallel
        Whether the source runs in the pipeline's `py_num_workers` processes, and not on the thread
        that calls `run`. A callable that takes an argument runs in all of them, so its result must
        depend on that argument alone. Any other source runs in one.
    prefetch_queue_depth
        How many batches those processes work ahead. By default, enough to keep each of them busy.
    cuda_stream
        The stream that batches on the GPU are made on, if it is not their library's current one.
    no_copy, bytes_per_sample_hint, use_copy_kernel
        Tuning hints for DALI. They have no effect here.
    """
    named = None if keys is None else (keys,) if isinstance(keys, str) else tuple(keys)
    count = len(named) if named else 1 if num_outputs is None else num_outputs
    try:
        if cycle not in _CYCLES:
            raise ValueError(f'`cycle` must be a bool, "no", "quiet" or "raise"; got {cycle!r}.')
        declared = Source(
            source,
            *_classify(source, _CYCLES[cycle]),
            cycle=_CYCLES[cycle],
            gives_batches=batch is None or batch,
            batch_info=bool(batch_info),
            gives_tuples=num_outputs is not None,
            keys=named,
            repeat_last=repeat_last,
            blocking=bool(blocking),
            parallel=bool(parallel),
            queue_depth=prefetch_queue_depth,
            cuda_stream=None if parallel else cuda_stream,
            layouts=_for_each_output("layout", layout, count, named),
            dtypes=list(map(_declared_type, _for_each_output("dtype", dtype, count, named))),
            ndims=_for_each_output("ndim", ndim, count, named),
        )
        _check(declared)
    except (TypeError, ValueError) as error:
        raise type(error)(f"fn.external_source at {call_site()}: {error}") from None
    arguments = {"source": declared, "name": name, "device": device, "preserve": preserve}
    nodes = invoke(SCHEMAS["_external_source"], "fn.external_source", [], arguments)
    return [nodes] if num_outputs == 1 else nodes


def _fed_separately(count: int, arguments: dict[str, Any]) -> list[Any]:
    """With no `source`, each output is a node of its own for `feed_input`."""
    try:
        if count < 1 or arguments.get("name"):
            raise ValueError("`num_outputs` must be at least 1, and cannot go with a `name`.")
        own = {n: _for_each_output(n, arguments.get(n), count) for n in ("layout", "dtype", "ndim")}
    except ValueError as error:
        raise ValueError(f"ops.ExternalSource at {call_site()}: {error}") from None
    return [
        external_source(**arguments | {name: values[output] for name, values in own.items()})
        for output in range(count)
    ]


class ExternalSource:
    """`fn.external_source`, with some of its arguments fixed."""

    def __init__(
        self, source: Any = None, num_outputs: int | None = None, **arguments: Any
    ) -> None:
        self._fixed = {"source": source, "num_outputs": num_outputs, **arguments}
        self.device, self.preserve = (
            arguments.get("device", "cpu"),
            arguments.get("preserve", False),
        )

    def __call__(self, **arguments: Any) -> DataNode | list[DataNode]:
        given = self._fixed | {k: v for k, v in arguments.items() if v is not None}
        if given.get("batch") is None:  # in DALI, the class and the function differ in this
            given["batch"] = not given.get("parallel")
        if given["source"] is None and given["num_outputs"] is not None:
            return _fed_separately(given.pop("num_outputs"), given)
        return external_source(**given)
