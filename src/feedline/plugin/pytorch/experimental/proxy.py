"""Uses a pipeline as the transform of a PyTorch dataset.

In the loader's workers, the proxy only notes each sample's inputs. They reach the main process
with the rest of the batch, and the pipeline runs there, on the batches in the loader's order.
"""

import collections
import inspect
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch.utils.data._utils.collate import default_collate_fn_map

from feedline._core.data.foreign import as_array, copy_as_batch
from feedline._core.errors import PipelineError
from feedline._frontends.graph.tensors import TensorListCPU
from feedline._frontends.pipeline.pipeline import Pipeline, built
from feedline.plugin.pytorch.torch_utils import to_torch_tensor

__all__ = [
    "DALIOutputBatchRef",
    "DALIOutputSampleRef",
    "DALIPipelineRunRef",
    "DALIServer",
    "DataLoader",
    "to_torch_tensor",
]


@dataclass(eq=False)
class _Call:
    """One sample's inputs."""

    server: uuid.UUID
    inputs: dict[str, Any]
    # If it is the first of a batch: by the identities of the batch's calls, their run.
    runs: dict[tuple[int, ...], "DALIPipelineRunRef"] = field(default_factory=dict)


class DALIPipelineRunRef:
    """A batch of inputs and, once the server has run it, the outputs."""

    def __init__(self, calls: Sequence[_Call]) -> None:
        self.server = calls[0].server
        self.is_scheduled = False
        self.result: list[Any] | Exception | None = None
        self._packed = {}
        for name in calls[0].inputs:
            batch = copy_as_batch([call.inputs[name] for call in calls])
            # As a tensor, the data leaves a worker through shared memory instead of a pipe.
            self._packed[name] = replace(batch, buffer=torch.from_numpy(batch.buffer))

    def unpack(self) -> dict[str, TensorListCPU]:
        packed, self._packed = self._packed, {}
        return {
            name: TensorListCPU(replace(batch, buffer=as_array(batch.buffer)))
            for name, batch in packed.items()
        }


@dataclass(frozen=True, eq=False)
class DALIOutputSampleRef:
    """What the proxy returns for one output of one sample."""

    call: _Call
    output_idx: int


@dataclass(frozen=True, eq=False)
class DALIOutputBatchRef:
    """What `default_collate` makes of those. `DALIServer.produce_data` turns it into a tensor."""

    pipe_run_ref: DALIPipelineRunRef
    output_idx: int


def _collate(samples: Sequence[DALIOutputSampleRef], **_: Any) -> DALIOutputBatchRef:
    if len({(sample.call.server, sample.output_idx) for sample in samples}) > 1:
        raise PipelineError("The samples of a batch must be the same output of the same proxy.")
    calls = [sample.call for sample in samples]
    if (key := tuple(map(id, calls))) not in calls[0].runs:
        calls[0].runs[key] = DALIPipelineRunRef(calls)
    return DALIOutputBatchRef(calls[0].runs[key], samples[0].output_idx)


default_collate_fn_map[DALIOutputSampleRef] = _collate


class _Proxy:
    def __init__(self, server: uuid.UUID, names: Sequence[str], outputs: int) -> None:
        self._server, self._names, self._outputs = server, names, outputs

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        given = dict(zip(self._names, inputs, strict=False), **named)
        if given.keys() != set(self._names) or len(inputs) + len(named) != len(given):
            raise ValueError(f"The proxy takes one value for each of {self._names}.")
        call = _Call(self._server, given)
        references = tuple(DALIOutputSampleRef(call, number) for number in range(self._outputs))
        return references[0] if self._outputs == 1 else references


def _replaced(value: Any, swap: Callable[[DALIOutputBatchRef], Any], seen: dict[int, Any]) -> Any:
    """Swap each reference in a structure: in place, except that tuples are made anew."""
    if isinstance(value, DALIOutputBatchRef):
        return swap(value)
    if isinstance(value, torch.Tensor | str) or inspect.isclass(value) or inspect.ismodule(value):
        return value
    if id(value) in seen:
        return seen[id(value)][1]
    seen[id(value)] = value, value  # which also keeps its identity from being used again
    if isinstance(value, tuple):
        items = [_replaced(item, swap, seen) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            seen[id(value)] = value, getattr(value, "_make", type(value))(items)
        return seen[id(value)][1]
    members: Any = value if isinstance(value, list | dict) else getattr(value, "__dict__", {})
    for key, old in list(enumerate(members) if isinstance(members, list) else members.items()):
        if (new := _replaced(old, swap, seen)) is not old:
            members[key] = new
    return value


class DALIServer:
    """Runs a pipeline on the inputs that were given to its `proxy`.

    Parameters
    ----------
    pipeline
        Its external sources that have a `name` and no `source` are the proxy's arguments.
    deterministic
        A hint for DALI. Here the results never depend on the order in which workers finish.
    """

    def __init__(self, pipeline: Pipeline, deterministic: bool = False) -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError(f"`pipeline` must be a Pipeline; got {pipeline!r:.100}.")
        fed = [feed for feed in built(pipeline).schedule.feeds if not feed.has_source]
        names = [feed.node.name for feed in fed if feed.node.name]
        if not names or len(names) < len(fed):
            raise PipelineError("A proxy's pipeline needs external sources, each with a `name`.")
        self._pipeline, self._identity = pipeline, uuid.uuid4()
        self._running: collections.deque[DALIPipelineRunRef] = collections.deque()
        self._lock = threading.Lock()
        self.proxy = _Proxy(self._identity, names, pipeline.num_outputs)

    def _start(self, reference: DALIOutputBatchRef) -> DALIOutputBatchRef:
        run = reference.pipe_run_ref
        if run.server == self._identity and not run.is_scheduled:
            run.is_scheduled = True
            try:
                built(self._pipeline).feed_all(run.unpack())
            except PipelineError as error:
                run.result = error
            else:
                self._running.append(run)
                self._pipeline.schedule_run()
        return reference

    def _finish(self, reference: DALIOutputBatchRef) -> Any:
        run, device = reference.pipe_run_ref, self._pipeline.device_id
        if run.server != self._identity:
            return reference
        while run.result is None:
            oldest = self._running[0]
            try:
                oldest.result = [to_torch_tensor(b, False, device) for b in self._pipeline.run()]
            except Exception as error:
                oldest.result = error
            self._running.popleft()
        if isinstance(run.result, Exception):
            raise run.result
        return run.result[reference.output_idx]

    def _schedule(self, obj: Any) -> None:
        with self._lock:
            _replaced(obj, self._start, {})

    def produce_data(self, obj: Any) -> Any:
        """Return a collated batch with tensors in place of this server's references."""
        self._schedule(obj)
        with self._lock:
            return _replaced(obj, self._finish, {})

    def start_thread(self) -> None:
        """Do nothing: the pipeline's own threads do the work."""

    def stop_thread(self) -> None:
        """Do nothing: those threads end with the pipeline."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class _Batches:
    """Keeps the pipeline at work on the next batches. Exceptions wait for their turn."""

    def __init__(self, server: DALIServer, collated: Iterator[Any]) -> None:
        self._server, self._collated = server, collated
        self._ahead: collections.deque[Any] = collections.deque()
        self._error: Exception | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        depth = built(self._server._pipeline).schedule.depth
        while self._error is None and len(self._ahead) < depth:
            try:
                self._ahead.append(next(self._collated))
            except Exception as error:
                self._error = error
            else:
                self._server._schedule(self._ahead[-1])
        if self._ahead:
            return self._server.produce_data(self._ahead.popleft())
        try:
            raise self._error or StopIteration
        finally:
            self._error = None


class DataLoader(torch.utils.data.DataLoader):
    """PyTorch's `DataLoader`, after one more argument: the server that completes its batches."""

    def __init__(self, dali_server: DALIServer, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.dali_server = dali_server

    def __iter__(self) -> Any:
        return _Batches(self.dali_server, super().__iter__())
