"""`fn.readers.mix`: a chain of conditions on each sample's part, with a reader in each branch.

The parts were made for whole batches before the mix was known, so their nodes are made again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from feedline._core.errors import PipelineError
from feedline._core.graph.node import SCOPE, Node, Port, needed_by
from feedline._core.graph.schema import SCHEMAS, Role
from feedline._frontends.conditionals.branches import Fork
from feedline._frontends.graph import scope
from feedline._frontends.graph.nodes import DataNode, as_node, call_site, invoke
from feedline._runtime.devices import output_device

_SPELLING = "fn.readers.mix"


def _mapped(function: Callable[[Any], Any], part: Any) -> Any:
    if isinstance(part, Mapping):
        return {key: _mapped(function, value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        items = [_mapped(function, item) for item in part]
        return getattr(part, "_make", type(part))(items)
    return function(part)


def _form(part: Any) -> Any:
    if isinstance(part, Mapping):
        return {key: _form(value) for key, value in part.items()}
    return tuple(map(_form, part)) if isinstance(part, list | tuple) else "node"


def _reader_of(number: int, part: Any) -> tuple[Node, list[Node]]:
    """Return a part's one reader, and the nodes of its values."""
    values: list[DataNode] = []
    _mapped(values.append, part)
    roots = [value._port.node for value in values]
    readers = [
        node
        for node in needed_by(roots)
        if node.role is Role.SOURCE and "shard_id" in node.constants and SCOPE not in node.tensors
    ]
    if len(readers) != 1:
        found = " and ".join(map(repr, readers)) or "none"
        raise PipelineError(f"part {number} must be computed from one reader; it has {found}.")
    return readers[0], roots


def _remade(reader: Node, roots: Sequence[Node], numbers: DataNode) -> Callable[[Port], Port]:
    """Make a part's nodes in the current branch, and return the way from old ports to new ones."""
    pipeline = scope.current()
    sinks = pipeline._feedline.sinks if pipeline else ()
    own_sinks = [sink for sink in sinks if reader in needed_by([sink])]
    copies: dict[Node, Node] = {}

    def moved(port: Port) -> Port:
        if port.node in copies:
            return Port(copies[port.node], port.output)
        return as_node(DataNode(port, output_device(port.node.device)))._port

    nodes, after_reader = needed_by([*roots, *own_sinks]), {reader}
    for node in nodes:
        if any(port.node in after_reader for port in node.dependencies):
            after_reader.add(node)
    for node in nodes:
        is_sized = node is reader or (node.schema.spans_batch and not node.dependencies)
        # Any other node goes on making a whole batch, of which the branch takes its samples.
        if is_sized or node in after_reader or node.branch or node.role is Role.SPLIT:
            inputs = tuple(map(moved, node.inputs))
            tensors = {name: moved(port) for name, port in node.tensors.items()}
            if is_sized:
                tensors[SCOPE] = as_node(numbers)._port
            copies[node] = node.remade(inputs, tensors)
    if pipeline:  # a part's reader is needed even if none of its values are
        kept = [copies[sink] if sink in own_sinks else sink for sink in sinks]
        pipeline._feedline.sinks = (*kept, copies[reader])
    return moved


def _in_branch(number: int, part: Any, numbers: DataNode) -> Any:
    moved = _remade(*_reader_of(number, part), numbers)
    return _mapped(lambda value: DataNode(moved(value._port), value.device, scope.branch()), part)


def _chained(
    parts: Iterator[tuple[int, Any]], numbers: DataNode, conditions: list[DataNode]
) -> Any:
    if not conditions:
        return _in_branch(*next(parts), numbers)
    fork = Fork(conditions[0], _SPELLING)
    with fork.side(True):
        one = _in_branch(*next(parts), numbers)
    with fork.side(False):
        others = _chained(parts, numbers, conditions[1:])
    return fork.merge("a part", one, others)


def _checked(parts: Any) -> list[Any]:
    if scope.is_eager():
        raise PipelineError("it cannot run in debug mode, where the parts have been read already.")
    if not (isinstance(parts, list | tuple) and parts):
        raise TypeError(f"`parts` takes a list of nodes, or of tuples of them; got {parts!r:.100}.")
    for number, part in enumerate(parts):
        if _form(part) != _form(parts[0]):
            forms = f"part 0 is {_form(parts[0])} and part {number} is {_form(part)}"
            raise PipelineError(
                f"the parts must have one form, but {forms}.".replace("'node'", "node")
            )
    nodes = [_mapped(as_node, part) for part in parts]
    for number, part in enumerate(nodes):
        _reader_of(number, part)
    return nodes


def mix(
    parts: Sequence[Any],
    weights: Sequence[float] | None = None,
    *,
    shard_id: int = 0,
    num_shards: int = 1,
    stick_to_shard: bool = False,
    pad_last_batch: bool = False,
    seed: int = -1,
    name: str | None = None,
) -> Any:
    """Read several datasets as one, shuffled together. The result has the form of a part.

    An epoch has the parts' total length, in exact shares, and each part is read evenly.

    Parameters
    ----------
    parts
        For each dataset, a node, or a tuple or dict of nodes, that is computed from one reader.
    weights
        A number for each part, in proportion to which it is read. By default it is the length.
    shard_id, num_shards, stick_to_shard, pad_last_batch, seed, name
        As for any reader. The first four may be given to the parts' readers instead.
    """
    arguments = {"shard_id": shard_id, "num_shards": num_shards, "seed": seed, "name": name}
    arguments |= {"stick_to_shard": stick_to_shard, "pad_last_batch": pad_last_batch}
    with scope.inside(None):
        try:
            parts = _checked(parts)
        except (TypeError, PipelineError) as error:
            raise type(error)(f"{_SPELLING} at {call_site()}: {error}") from None
        outputs = invoke(
            SCHEMAS["_mix"], _SPELLING, [], {"parts": len(parts), "weights": weights, **arguments}
        )
        numbers, *conditions = outputs if len(parts) > 1 else [outputs]
        return _chained(enumerate(parts), numbers, conditions)
