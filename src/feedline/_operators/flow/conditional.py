"""Splits a batch by a condition, and merges the parts again. Neither copies the samples."""

import weakref
from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.data.foreign import joined
from feedline._core.data.outputs import whole_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Ragged
from feedline._core.graph.schema import Role, operator
from feedline._imaging.recipes.gathered import Gathered
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context


def _truth(condition: Batch) -> np.ndarray:
    if condition.ndim:
        shape = condition.shapes[0].tolist()
        raise PipelineError(f"a condition must be a scalar for each sample; got shape {shape}.")
    return condition.flat() != 0


_SIDES: weakref.WeakKeyDictionary[Batch, tuple[np.ndarray, np.ndarray]] = (
    weakref.WeakKeyDictionary()
)


def sides_of(condition: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return where a condition holds, and where not. Every value that a branch uses asks this."""
    if (sides := _SIDES.get(condition)) is None:
        holds = _truth(condition)
        sides = _SIDES[condition] = holds.nonzero()[0], (~holds).nonzero()[0]
    return sides


@operator("_conditional.validate_logical")
def validate_logical(input: Batch, /, *, expression_name: str, expression_side: str) -> Batch:
    """Pass on an operand of `and` or `or`."""
    if input.dtype != bool or input.ndim:
        raise PipelineError(
            f"the {expression_side} side of `{expression_name}` must be a bool for each sample; "
            f"got {input.ndim}-D {input.dtype}."
        )
    return input


@operator("_conditional.not_", class_name="_conditional.Not_")
def not_(input: Batch, /) -> Batch:
    """Return whether each sample is zero."""
    return Batch.from_dense(~_truth(input))


@operator("_conditional.split", Role.SPLIT, outputs=2)
def split(input: Batch, /, *, predicate: Ragged[bool]) -> tuple[Batch, Batch]:
    """Return the samples for which `predicate` holds, and the others."""
    one, other = sides_of(predicate)
    return input.take(one) if len(other) else input, input.take(other) if len(one) else input


def _require_one_kind(parts: list[Recipe], seen: set[tuple[np.dtype, int, str]]) -> None:
    """A branch with no samples does not run, so earlier batches count too."""
    seen.update((part.dtype, part.shapes.shape[1], part.layout) for part in parts)
    if len({kind[:2] for kind in seen}) > 1 or len({kind[2] for kind in seen} - {""}) > 1:
        found = sorted(f"{ndim}-D {dtype} {layout}".strip() for dtype, ndim, layout in seen)
        raise PipelineError(f"its branches give different kinds of data: {' and '.join(found)}.")


def _origins(parts: list[Recipe], order: np.ndarray) -> Origins | None:
    one, other = (part.origins for part in parts)
    if not (one and other and whole_of(one.dataset) is whole_of(other.dataset)):
        return None
    dataset = one.dataset if one.dataset is other.dataset else whole_of(one.dataset)
    return Origins(dataset, np.concatenate([one.numbers, other.numbers])[order])


@operator("_conditional.merge", Role.MERGE)
def merge(one: Recipe, other: Recipe, /, *, predicate: Ragged[bool], context: Context) -> Recipe:
    """Take each sample from the first input where `predicate` holds, or else from the second."""
    sides = sides_of(predicate)
    if (len(one), len(other)) != tuple(map(len, sides)):
        raise PipelineError("the inputs were not split by this condition.")
    parts = [part for part in (one, other) if len(part)]
    seen: set[tuple[np.dtype, int, str]] = context.state(set)
    _require_one_kind(parts, seen)
    layout = max(kind[2] for kind in seen)
    if len(parts) == 1:
        return parts[0] if parts[0].layout == layout else parts[0].with_layout(layout)
    order = np.empty(len(predicate), np.int64)
    order[np.concatenate(sides)] = np.arange(len(order))
    stored = [
        part.producer if isinstance(part.producer, Gathered) else context.render(part)
        for part in parts
    ]
    origins, batches = _origins(parts, order), [part for part in stored if isinstance(part, Batch)]
    if len(batches) == 2 and not batches[0].ndim:  # far quicker than a kernel
        scalars = Batch.from_dense(np.concatenate([batch.flat() for batch in batches])[order])
        return Recipe.of(replace(scalars, origins=origins) if origins else scalars)
    if len(batches) == 2 and batches[0].is_text and batches[1].is_text:  # a recipe has no mark
        texts = joined([batch.packed() for batch in batches]).take(order)
        return Recipe.of(texts.with_origins(origins))
    return Recipe.of(Gathered(stored, order, layout), origins)
