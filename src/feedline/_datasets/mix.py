"""The reader behind `fn.readers.mix`, which tells the parts' readers what to read.

Its outputs are each sample's number in its own part and, for each part but the last, whether the
sample is from that part. The graph splits the numbers by those conditions, as an `if` would, and
hands them to the parts' readers.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.errors import PipelineError
from feedline._core.graph.node import SCOPE, Node
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.lazy import LazyReader
from feedline._datasets.order.mixing import Mixed
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.order.selection import Pool
from feedline._datasets.read_ahead import Order
from feedline._datasets.reader import Reader, RecordSource
from feedline._operators.context import Context

_AGREED = "shard_id", "num_shards", "stick_to_shard", "pad_last_batch", "shuffle_after_epoch_seed"


class Part(NamedTuple):
    reader: Reader
    context: Context


@dataclass(frozen=True)
class _PartOf:
    """A part's own samples in each batch of a course, for its reading ahead."""

    course: Order
    first: int
    end: int

    def batch(self, iteration: int) -> np.ndarray:
        numbers = self.course.batch(iteration)
        return numbers[(numbers >= self.first) & (numbers < self.end)] - self.first


class Mixture(RecordSource):
    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts, self.sources = parts, [part.reader.source for part in parts]
        self.firsts = np.cumsum([0, *map(len, self.sources)])
        self._course: Order | None = None
        if parts[0].context.skips_errors:  # or else the parts have reported them
            self.losses = [loss for source in self.sources for loss in source.losses]

    def __len__(self) -> int:
        return int(self.firsts[-1])

    def locate(self, number: int) -> tuple[RecordSource, int]:
        """Return the dataset that a sample is from, and its number there."""
        part = int(self.firsts.searchsorted(number, "right")) - 1
        source, number = self.sources[part], number - int(self.firsts[part])
        return source.locate(number) if isinstance(source, Mixture) else (source, number)

    def describe(self, number: int) -> str:
        source, number = self.locate(number)
        return source.describe(number)

    def outline(self, number: int) -> str:
        source, number = self.locate(number)
        return source.outline(number)

    def class_names(self) -> list[str] | None:
        first, *others = (source.class_names() for source in self.sources)
        return first if all(names == first for names in others) else None

    def read(self, numbers: np.ndarray, context: Context) -> Sequence[Batch]:
        if context.course is not self._course:
            self._course = context.course
            for part, first, end in zip(self._parts, self.firsts, self.firsts[1:], strict=False):
                part.context.course = _PartOf(copy.copy(context.course), first, end)
        parts = self.firsts.searchsorted(numbers, "right") - 1
        conditions = [parts == part for part in range(len(self._parts) - 1)]
        return list(map(Batch.from_dense, [numbers - self.firsts[parts], *conditions]))


class _MixReader(Reader):
    def __init__(
        self, parts: Sequence[Part], weights: Any, options: Sampling, context: Context
    ) -> None:
        source = Mixture(parts)
        pools = [part.reader.selection for part in parts]
        self._mixed = Mixed(pools, source.firsts.tolist(), weights)
        super().__init__(source, options, context)

    def _select(self) -> Pool:
        return self._mixed


def _agreed(given: Sequence[Sampling]) -> dict[str, Any]:
    """Return the sharding, which the mix or any of its readers may have been given."""
    agreed = {}
    for name in _AGREED:
        values = {getattr(options, name) for options in given} - {getattr(Sampling, name)}
        if len(values) > 1:
            raise PipelineError(f"its readers must agree on `{name}`; got {sorted(values)}.")
        agreed[name] = values.pop() if values else getattr(Sampling, name)
    return agreed


class Mix(LazyReader):
    """It opens once it has been given its parts, whose nodes come after its own."""

    def __init__(self, weights: Any, options: Sampling, context: Context) -> None:
        parts: list[Part] = []

        def open_reader() -> Reader:
            try:
                agreed = _agreed([options, *(part.reader.options for part in parts)])
                return _MixReader(parts, weights, replace(options, **agreed), context)
            except PipelineError as error:
                error.operator = error.operator or context.label
                raise

        super().__init__(open_reader)
        self.parts = parts


def _check(arguments: Arguments) -> None:
    weights, parts = arguments["weights"], arguments["parts"]
    if weights is not None and len(weights) != parts:
        raise PipelineError(f"`weights` has {len(weights)} numbers, for {parts} parts.")
    if weights is not None and (min(weights) < 0 or not any(weights)):
        raise PipelineError(f"`weights` cannot be negative, or all be 0; got {list(weights)}.")
    Sampling.check({**vars(Sampling()), **arguments, "weights": None})


@operator(
    "_mix",
    Role.SOURCE,
    devices=("cpu",),
    outputs=lambda arguments: arguments["parts"],
    check=_check,
)
def mix(
    *,
    parts: int,
    weights: tuple[float, ...] | None = None,
    shard_id: int = 0,
    num_shards: int = 1,
    stick_to_shard: bool = False,
    pad_last_batch: bool = False,
    seed: int = -1,
    context: Context,
) -> Reader:
    """Choose each sample's part, and its number there."""
    options = Sampling(shard_id, num_shards, stick_to_shard, pad_last_batch, True, seed=seed)
    return Mix(weights, options, context)


def mix_of(reader: Node) -> Node | None:
    """Return the mix that tells a reader what to read, if one does."""
    port = reader.tensors.get(SCOPE)
    while port and port.node.role is Role.SPLIT:
        port = port.node.inputs[0]
    return port.node if port else None


def leaders(readers: Mapping[Node, Part]) -> dict[Node, Reader]:
    """Give each mix its parts, and return the readers that choose their own samples."""
    uses: dict[int, tuple[Node, Node | None]] = {}
    for node, part in readers.items():
        # A mix reads through copies of its readers' nodes, which share their arguments.
        first, its_mix = uses.setdefault(id(node.constants), (node, mix_of(node)))
        if its_mix is not mix_of(node):
            raise PipelineError(
                f"{first!r} is a part of {its_mix or mix_of(node)!r} and is also used apart from "
                "it, so its samples would not match. Pass all that it gives through one mix."
            )
        if its_mix:
            readers[its_mix].reader.parts.append(part)  # type: ignore[attr-defined]
    for reader, _ in reversed(list(readers.values())):  # a mix within a mix comes later
        if isinstance(reader, Mix) and all(part.reader.is_open for part in reader.parts):
            reader.opened()
    return {node: part.reader for node, part in readers.items() if not mix_of(node)}
