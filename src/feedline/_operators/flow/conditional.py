"""Splits a batch by a condition, and merges the parts again. Neither computes or copies samples."""

import weakref

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.data.foreign import joined
from feedline._core.data.outputs import whole_of
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Ragged
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._imaging.recipes.branches import merged, order_of, parts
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
@device_form(SAME_CODE)
def split(input: Recipe, /, *, predicate: Ragged[bool]) -> tuple[Recipe | Batch, ...]:
    """Return the samples for which `predicate` holds, and the others."""
    one, other = sides = sides_of(predicate)
    if (batch := input.stored_batch) is None:
        return tuple(parts(input, sides))
    # Most splits are of arguments, which would only be unwrapped again.
    return batch.take(one) if len(other) else batch, batch.take(other) if len(one) else batch


def _require_one_kind(branches: list[Recipe], seen: set[tuple[np.dtype, int, str]]) -> None:
    """A branch with no samples does not run, so earlier batches count too."""
    seen.update((each.dtype, each.shapes.shape[1], each.layout) for each in branches)
    if len({kind[:2] for kind in seen}) > 1 or len({kind[2] for kind in seen} - {""}) > 1:
        found = sorted(f"{ndim}-D {dtype} {layout}".strip() for dtype, ndim, layout in seen)
        raise PipelineError(f"its branches give different kinds of data: {' and '.join(found)}.")


def _origins(branches: list[Recipe], sides: tuple[np.ndarray, ...]) -> Origins | None:
    one, other = (branch.origins for branch in branches)
    if not (one and other and whole_of(one.dataset) is whole_of(other.dataset)):
        return None
    dataset = one.dataset if one.dataset is other.dataset else whole_of(one.dataset)
    return Origins(dataset, np.concatenate([one.numbers, other.numbers])[order_of(sides)])


@operator("_conditional.merge", Role.MERGE)
@device_form(SAME_CODE, every_input=True)
def merge(one: Recipe, other: Recipe, /, *, predicate: Ragged[bool], context: Context) -> Recipe:
    """Take each sample from the first input where `predicate` holds, or else from the second."""
    sides = sides_of(predicate)
    if (len(one), len(other)) != tuple(map(len, sides)):
        raise PipelineError("the inputs were not split by this condition.")
    taken = [branch for branch in (one, other) if len(branch)]
    seen: set[tuple[np.dtype, int, str]] = context.state(set)
    _require_one_kind(taken, seen)
    layout = max(kind[2] for kind in seen)
    if len(taken) == 1:
        return taken[0] if taken[0].layout == layout else taken[0].with_layout(layout)
    origins, batches = _origins(taken, sides), (one.stored_batch, other.stored_batch)
    if batches[0] is not None and batches[1] is not None:
        if not (batches[0].ndim or context.backend):  # far quicker than a kernel
            values = np.concatenate([batches[0].flat(), batches[1].flat()])[order_of(sides)]
            return Recipe.of(Batch.from_dense(values).with_origins(origins))
        if batches[0].is_text and batches[1].is_text:  # a recipe has no mark
            texts = joined([batches[0].packed(), batches[1].packed()]).take(order_of(sides))
            return Recipe.of(texts.with_origins(origins))
    both = merged(taken, sides, origins)
    return both if both.layout == layout else both.with_layout(layout)
