"""Reordering the axes of samples."""

from feedline._core.data.batch import Batch, check_layout
from feedline._core.data.tables import filled
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.strided import Strided
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.tensors.regions import is_image, transposed


def _check_permutation(arguments: Arguments) -> None:
    order = arguments["perm"] or ()
    if sorted(order) != list(range(len(order))):
        raise PipelineError(f"`perm` must hold each axis's number once; got {list(order)}.")


@operator("transpose", Role.STORE, check=_check_permutation)
def transpose(
    input: Recipe,
    /,
    *,
    perm: tuple[int, ...] | None = None,
    transpose_layout: bool = True,
    output_layout: str | None = None,
    context: Context,
) -> Recipe | Batch:
    """Reorder the axes.

    Parameters
    ----------
    perm
        The input's axis for each of the output's. By default the axes are reversed.
    transpose_layout
        Whether the layout's letters move with their axes.
    output_layout
        The output's layout, whatever the input's is.
    """
    ndim = input.shapes.shape[1]
    order = list(perm or reversed(range(ndim)))
    if len(order) != ndim:
        raise PipelineError(f"`perm` has {len(order)} axes, for {ndim}-D samples.")
    moved = "".join(input.layout[axis] for axis in order) if input.layout else ""
    layout = output_layout or (moved if transpose_layout else input.layout)
    check_layout(layout, ndim)
    if is_image(input) and layout == moved:
        return input.transposed(order)
    if input.stored_batch is None:
        steps = filled(input.shapes.shape, 1)
        return Recipe.of(
            Strided(input, Box.whole(input.shapes), steps, order, layout), input.origins
        )
    return transposed(input.stored_batch, order, layout, context)
