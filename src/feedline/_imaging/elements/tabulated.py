"""Does a run of element-wise steps on bytes to the 256 values that they can have, not to them all.

A table is itself a sample with the image's axes, and the same producers compute it. So it rounds
as the image would have, and may depend on the image's own statistics. One that depends on
constants alone is the same for every sample, and so is just an array.
"""

from collections.abc import Sequence

import numpy as np

from feedline._compiler.kernel import BYTE
from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.convert import may_overflow, saturate
from feedline._core.data.tables import all_of, filled, largest, read_only
from feedline._imaging.colour.lookup_kernels import LEVELS, map_channels, map_work_size
from feedline._imaging.copying.stages import readable
from feedline._imaging.elements.computed import (
    Computed,
    Converted,
    Operand,
    add_second_source,
)
from feedline._imaging.elements.loops import Loop
from feedline._imaging.recipes.drafts import Shared, shared
from feedline._imaging.recipes.producers import Compact
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View

_LEAST_ELEMENTS = 8 * LEVELS  # in the largest sample, or the tables would save nothing
_ALL_LEVELS = read_only(np.arange(LEVELS, dtype=BYTE))


def _has_channels_last(image: Recipe) -> bool:
    return len(image.layout) > 1 and image.layout[-1] == "C"


class Tabulated(Compact):
    """Bytes, as indices into their sample's table, which may have a column for each channel."""

    def __init__(self, source: Recipe, table: Recipe | np.ndarray) -> None:
        self.source, self.table = source, table
        self.shapes, self.dtype, self.layout = source.shapes, table.dtype, source.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes) + volumes // 4

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        source, table = self.source.read_compact(tasks, box), self.table
        jobs = map_channels.jobs(len(tasks), count=volumes_of(box.shape), channels=1)
        if isinstance(table, Recipe):
            whole = Box.whole(tasks.rows(table.shapes))
            jobs["channels"] = volumes_of(whole.shape) // LEVELS
            add_second_source(tasks, jobs, table.read_compact(tasks, whole))
        else:
            jobs["table"] = tasks.keep(table)
        size = self.dtype.itemsize
        address = map_channels.address(BYTE, np.dtype(f"u{size}"))
        memory = readable(source._replace(memory=source.from_start()))
        work = map_work_size(largest(jobs["channels"]), size)
        tasks.add(address, jobs, memory, target.from_start(), work)

    def tables(self) -> Recipe:
        """Return the table as a sample for each of the source's."""
        if isinstance(self.table, Recipe):
            return self.table
        shapes = np.ones(self.shapes.shape, np.int64)
        shapes[:, -2 if _has_channels_last(self.source) else -1] = LEVELS
        held, offsets = Batch.from_dense(self.table[None]).buffer, filled(len(shapes), 0)
        return Recipe.of(Batch(held, offsets, shapes, self.dtype, is_packed=False))


def _unchanged(image: Recipe) -> Tabulated | None:
    if image.dtype != BYTE or largest(volumes_of(image.shapes)) < _LEAST_ELEMENTS:
        return None
    return Tabulated(image, _ALL_LEVELS)


def _identity_of(image: Recipe) -> object:
    return image.unwrapped if image.stored_batch is None else image.stored_batch


def _is_by_channel(operand: Recipe, image: Recipe) -> bool:
    """Return whether an operand has one value, or one for each of the image's last channels."""
    volumes = volumes_of(operand.shapes)
    if operand.shapes.shape[1] > image.shapes.shape[1]:
        return False
    if not (operand.shapes.shape[1] and _has_channels_last(image)):
        return all_of(volumes == 1)
    is_row = (volumes == operand.shapes[:, -1]) & (volumes == image.shapes[:, -1])
    return all_of((volumes == 1) | (is_row & (volumes > 0)))


@may_overflow
def _applied(
    loop: Loop, operands: Sequence[Operand], forms: Sequence[Tabulated | None]
) -> Tabulated | None:
    """Apply a function to the tables, if all the operands that have none are by channel."""
    if not (model := next(filter(None, forms), None)):
        return None
    image, own = model.source, _identity_of(model.source)
    forms = [form if form and _identity_of(form.source) is own else None for form in forms]
    values = [form.table if form else each for each, form in zip(operands, forms, strict=True)]
    if not any(isinstance(each, Recipe) for each in values):
        return Tabulated(image, loop.function(*[np.asarray(v).astype(loop.takes) for v in values]))
    steps, shapes = list(operands), model.tables().shapes.copy()
    for place, (operand, form) in enumerate(zip(operands, forms, strict=True)):
        if not isinstance(operand, Recipe):
            continue
        if form:
            steps[place] = operand = form.tables()
        elif not _is_by_channel(operand, image):
            return None
        if operand.shapes.shape[1]:
            shapes[:, -1] = np.maximum(shapes[:, -1], operand.shapes[:, -1])
    return Tabulated(image, Recipe.of(Computed(loop, steps, shapes, "")))


def _as_table(value: Operand) -> Tabulated | None:
    """Return a value that is computed from bytes in the form of a table."""
    if not isinstance(value, Recipe):
        return None
    made = value.unwrapped
    if has_other_readers := isinstance(made, Shared):
        made = made.source.unwrapped
    if isinstance(made, Tabulated):
        if has_other_readers:
            made.source = shared(made.source)
            made.table = shared(made.table) if isinstance(made.table, Recipe) else made.table
        return made
    if not isinstance(made, Computed) or BYTE not in [each.dtype for each in made.operands]:
        return None
    if has_other_readers:
        made.operands = [shared(o) if isinstance(o, Recipe) else o for o in made.operands]
    forms = [_unchanged(o) if isinstance(o, Recipe) else None for o in made.operands]
    return _applied(made.loop, made.operands, forms)


def tabulated(loop: Loop, operands: Sequence[Operand], layout: str) -> Recipe | None:
    """Return a function's result as a table, if an operand is computed from bytes already.

    A single step is left alone: NumPy's own loop is then as quick, or quicker.
    """
    forms = list(map(_as_table, operands))
    if not any(forms):
        return None
    pairs = zip(operands, forms, strict=True)
    forms = [form or (_unchanged(o) if isinstance(o, Recipe) else None) for o, form in pairs]
    result = _applied(loop, operands, forms)
    return Recipe.of(result) if result and result.layout == layout else None


def tabulated_as(value: Recipe, dtype: np.dtype) -> Recipe | None:
    """Return a value as another type, if that takes only converting its table."""
    if not (Converted.kernel_for(value.dtype, dtype) and (form := _as_table(value))):
        return None
    table = form.table
    table = (
        Recipe.of(Converted(table, dtype)) if isinstance(table, Recipe) else saturate(table, dtype)
    )
    result = Tabulated(form.source, table)
    return Recipe.of(result, value.origins) if result.layout == value.layout else None
