"""The device form of filter banks."""

from collections.abc import Callable

from feedline._core.data.batch import Batch
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.audio.mel.gpu_kernels import apply_bank
from feedline._operators.audio.mel.operators import Bank, bank_fields
from feedline._operators.audio.signals import FLOAT, as_type
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays


def apply_banks(
    input: Recipe, axis: int, bank_for: Callable[[int], Bank], context: Context
) -> Batch:
    arrays = Arrays(len(input), context)
    shapes, fields = bank_fields(input.shapes, axis, bank_for, arrays.tasks.keep)
    values = arrays.view_of(as_type(context.stored(input), FLOAT, context)).memory
    return arrays.made_by(apply_bank, values, shapes, input.layout, **fields)
