"""One node of a running pipeline: calls its operator's body with values in the declared form."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Argument
from feedline._core.graph.node import SCOPE, Node, Port
from feedline._core.graph.schema import Reads, Role
from feedline._datasets.lazy import LazyReader
from feedline._engine.running import frames
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.tensors.axes import as_rows

Value = Batch | Recipe

_NO_SAMPLES = Batch.from_dense(np.zeros(0, np.uint8))
_MOST_COUNTS = 16  # sizes of batch whose constants are kept

_WRAPPED = OSError, TypeError, ValueError, IndexError, OverflowError, MemoryError


class blamed_on:
    """Make errors name the operator and the user's line."""

    def __init__(self, label: str) -> None:
        self._label = label

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: Any, error: BaseException | None, _traceback: Any) -> None:
        if error is not None:
            self.mark(error)

    def mark(self, error: BaseException) -> None:
        """Label an error that is about to be raised again, or raise one of ours in its place."""
        if isinstance(error, PipelineError):
            error.operator = error.operator or self._label
        elif isinstance(error, _WRAPPED):
            wrapped = PipelineError(str(error) or type(error).__name__)
            wrapped.operator = self._label
            raise wrapped from error


def _from_tensor(argument: Argument, batch: Batch) -> np.ndarray | Batch:
    if argument.ragged:
        if batch.dtype.kind == "f" and not argument.element:
            argument.require_usable(batch.flat())
        return batch
    is_flat = batch.ndim < 2 or (batch.volumes == batch.shapes.max(axis=1)).all()
    is_regular = not batch.ndim or (
        is_flat and batch.is_uniform and (argument.is_list or batch.volumes[0] == 1)
    )
    if not (is_regular or (is_flat and argument.uneven)):
        wanted = "a 1-D tensor of one length" if argument.is_list else "one value"
        shapes = np.unique(batch.shapes, axis=0)[:3].tolist()
        raise PipelineError(
            f"`{argument.name}` takes {wanted} for each sample; got shapes {shapes}."
        )
    values = batch.flat()
    if batch.dtype.kind == "f":
        if argument.dtype.kind != "f":
            raise PipelineError(f"`{argument.name}` takes integers; got {batch.dtype}.")
        argument.require_usable(values)
    if not is_regular:
        return as_rows(batch).astype(argument.dtype)
    values = values.astype(argument.dtype)
    return values.reshape(len(batch), batch.volumes[0]) if argument.is_list else values


def _from_constant(argument: Argument, value: Any, count: int) -> np.ndarray | Batch:
    rows = np.repeat(np.array([value], argument.dtype), count, axis=0)
    rows.flags.writeable = False  # it serves every batch
    return Batch.from_dense(rows) if argument.ragged else rows


def _open_source(body: Callable[..., Any], arguments: Mapping[str, Any], blame: blamed_on) -> Any:
    with blame:
        return body(**arguments)


class Step:
    def __init__(self, node: Node, context: Context) -> None:
        self.node, self.context = node, context
        self.blame = blamed_on(context.label)
        schema = node.schema
        self._repeated = [
            name
            for name, value in node.constants.items()
            if schema.arguments[name].per_sample and value is not None
        ]
        self._by_count: dict[int, tuple[dict[str, Any], dict[str, Any]]] = {}
        self._tensors_in_groups = any(
            name in group.__match_args__
            for group in schema.groups.values()
            for name in node.tensors
        )
        ways = [schema.reads(position) for position in range(len(node.inputs))]
        self.awaited = [
            p for p, way in zip(node.inputs, ways, strict=True) if way is not Reads.Shaped
        ]
        self.ports = [Port(node, number) for number in range(node.output_count)]
        self._takes_recipes = [position for position, way in enumerate(ways) if way is Reads.Recipe]
        self._is_per_sample = any(argument.per_sample for argument in schema.arguments.values())
        self._may_split = schema.by_frame or any(a.per_frame for a in schema.arguments.values())
        self._is_random = schema.is_random
        self.random_branch = node.branch if schema.is_random else ()
        self._merges = schema.role is Role.MERGE
        self._body = (
            functools.partial(schema.body, context=context) if schema.takes_context else schema.body
        )
        self.source: Any = None
        if node.schema.role is Role.SOURCE:
            given = {**node.constants, **node.tensors}
            self._is_part = given.pop(SCOPE, None) is not None
            arguments = schema.bundle(given)
            opening = functools.partial(_open_source, self._body, arguments, self.blame)
            self.open_again = opening
            self.source = LazyReader(opening) if node.constants.get("lazy_init") else opening()

    def _constants_for(self, count: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the constant arguments for a batch of this size: loose, and as the body's."""
        if len(self._by_count) > _MOST_COUNTS:
            self._by_count.clear()
        schema, node = self.node.schema, self.node
        values = dict.fromkeys(node.tensors.keys() - {SCOPE}) | dict(node.constants)
        for name in self._repeated:
            values[name] = _from_constant(schema.arguments[name], values[name], count)
        made = self._by_count[count] = values, schema.bundle(values)
        return made

    def _keywords(self, tensors: Mapping[str, Batch], count: int) -> Mapping[str, Any]:
        """Return the body's keyword arguments. Only those with tensors are made for each batch."""
        count = count if self._repeated else 0
        constants, bundled = self._by_count.get(count) or self._constants_for(count)
        if not tensors:
            return bundled
        schema = self.node.schema
        values = {
            name: _from_tensor(schema.arguments[name], batch)
            for name, batch in tensors.items()
            if name != SCOPE
        }
        return schema.bundle(constants | values) if self._tensors_in_groups else bundled | values

    def _read_part(self, tensors: Mapping[str, Batch]) -> tuple[Value, ...]:
        """Read the samples that a mix has chosen. They keep the numbers that they have in it."""
        context, chosen = self.context, tensors[SCOPE]
        if not len(chosen):
            return (_NO_SAMPLES,) * self.node.output_count
        context.chosen, context.batch_size = chosen.flat(), len(chosen)
        arguments = [self._keywords(tensors, len(chosen))] if self._is_per_sample else []
        return tuple([v.with_origins(chosen.origins) for v in self.source(context, *arguments)])

    def _count_samples(self, inputs: list[Value], tensors: Mapping[str, Batch]) -> Origins | None:
        """Set the context's batch size, and return where the samples came from."""
        counts, origins = set(), None
        for value in () if self._merges else inputs:
            counts.add(len(value.shapes))
            origins = origins or value.origins
        for value in tensors.values():
            counts.add(len(value.shapes))
        if len(counts) > 1:
            raise PipelineError(f"its inputs have different batch sizes: {sorted(counts)}.")
        if counts:
            self.context.batch_size = counts.pop()
        return origins

    def run(self, inputs: list[Value], tensors: Mapping[str, Batch]) -> tuple[Value, ...]:
        context = self.context
        if self.source is not None:
            if self._is_part:
                return self._read_part(tensors)
            if self._is_per_sample:
                return self.source(context, self._keywords(tensors, context.batch_size))
            return self.source(context)
        if len(inputs) == 1 and not tensors:
            context.batch_size, origins = len(inputs[0].shapes), inputs[0].origins
        else:
            origins = self._count_samples(inputs, tensors)
        if not context.batch_size:  # a branch that no sample took
            return (_NO_SAMPLES,) * self.node.output_count
        if self._is_random:  # a source may have given a short batch
            context.positions = context.positions[: context.batch_size]
        is_unnamed = self._may_split and inputs and not inputs[0].layout
        if is_unnamed and frames.is_taken_for_video(self.node.schema, inputs[0], tensors):
            inputs[0] = replace(self._stored(inputs[0]), layout="FHWC")
        context.frame_counts = frame_counts = (
            frames.counts_to_split_by(self.node.schema, inputs, tensors)
            if self._may_split
            else None
        )
        if frame_counts is None:
            results = self._apply(inputs, tensors)
        else:
            context.batch_size = int(frame_counts.sum())
            if not context.batch_size:
                raise PipelineError("none of the batch's sequences has a frame.")
            results = self._apply(
                [frames.split(self._stored(value), frame_counts) for value in inputs],
                {name: frames.split(batch, frame_counts) for name, batch in tensors.items()},
            )
            results = tuple(frames.join(self._stored(value), frame_counts) for value in results)
        if not origins:
            return results
        return tuple([r if r.origins else r.with_origins(origins) for r in results])

    def _stored(self, value: Value) -> Batch:
        return value if isinstance(value, Batch) else self.context.stored(value)

    def _apply(self, inputs: list[Value], tensors: Mapping[str, Batch]) -> tuple[Value, ...]:
        for position in self._takes_recipes:
            if isinstance(value := inputs[position], Batch):
                inputs[position] = Recipe.of(value)
        results = self._body(*inputs, **self._keywords(tensors, self.context.batch_size))
        return results if isinstance(results, tuple) else (results,)
