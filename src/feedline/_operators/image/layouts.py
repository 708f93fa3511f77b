"""Checks that samples are images, and names their axes if nothing has."""

from feedline._core.data.encoded import not_decoded
from feedline._core.errors import PipelineError
from feedline._imaging.recipes.recipe import IMAGE_LAYOUTS, VOLUME_LAYOUTS, Recipe

ANY_LAYOUT = (*IMAGE_LAYOUTS, *VOLUME_LAYOUTS)


def usual_layout(ndim: int, four_axes: str) -> str:
    return {2: "HW", 3: "HWC", 4: four_axes, 5: "FDHWC"}.get(ndim, "")


def as_images(
    input: Recipe, four_axes: str = "FHWC", accepted: tuple[str, ...] = ANY_LAYOUT
) -> Recipe:
    """Return the input with a layout. Operators differ in what they take four axes to be."""
    ndim = input.shapes.shape[1]
    layout = input.layout or usual_layout(ndim, four_axes)
    if layout not in accepted:
        if ndim == 1 and input.dtype == "uint8":
            raise not_decoded("is 1-D uint8, as a file's bytes are", "image")
        found = (
            f"the layout {input.layout!r}" if input.layout else f"{ndim}-D samples with no layout"
        )
        raise PipelineError(f"takes the layouts {', '.join(accepted)}; got {found}.")
    return input if input.layout else input.with_layout(layout)


def spatial_axes(layout: str) -> list[int]:
    """Return where the depth (if there is one), the height and the width are."""
    return [layout.index(name) for name in "DHW" if name in layout]
