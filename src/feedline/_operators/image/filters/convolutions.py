"""Linear filters. Each only works out its weights; one producer applies them."""

import functools
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import saturate
from feedline._core.data.encoded import require_decoded
from feedline._core.data.tables import any_of, filled
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import PerFrame, Uneven
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.node import Port
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._imaging import borders
from feedline._imaging.epilogue.formula import HALVES_AWAY, HALVES_TO_EVEN
from feedline._imaging.epilogue.operations import FLOAT32, NARROW_TYPES, Operation
from feedline._imaging.filters.neighbourhoods import Border, Convolved, Terms
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context
from feedline._operators.image.resizing.sizes import per_axis
from feedline._operators.tensors.cast import converted

_BORDERS = {
    "reflect_101": borders.REFLECT_101,
    "reflect_1001": borders.REFLECT_1001,
    "reflect": borders.REFLECT_1001,
    "wrap": borders.WRAP,
    "clamp": borders.CLAMP,
    "constant": borders.CONSTANT,
}
LARGEST_WINDOW = 65535  # so that no size in bytes can overflow
_LARGEST_DERIVATIVE = 23


def _filtered_axes(input: Recipe) -> list[int]:
    """Return the axes other than frames and channels. With no layout, that is all of them."""
    layout = input.layout or "*" * input.shapes.shape[1]
    if layout == "*" and input.stored_batch is not None:
        require_decoded(input.stored_batch, "image")
    rest = layout.lstrip("FC")
    first, rest = len(layout) - len(rest), rest.removesuffix("C")
    if not 1 <= len(rest) <= 3 or first > 2 or {"F", "C"} & set(rest):
        found = f"the layout {layout!r}" if input.layout else f"{len(layout)} axes and no layout"
        raise PipelineError(
            "takes one to three spatial axes, after any F and with any C first or last; "
            f"got {found}."
        )
    return list(range(first, first + len(rest)))


def _with_channels_named(input: Recipe, *lists: np.ndarray | None) -> Recipe:
    """Take unnamed samples that end in 3 or 4 values for images, unless a list has three axes."""
    if input.layout or input.shapes.shape[1] != 3:
        return input
    is_volume = any(values is not None and values.shape[1] == 3 for values in lists)
    is_coloured = set(input.shapes[:, 2].tolist()) in ({3}, {4})
    return input.with_layout("HWC") if is_coloured and not is_volume else input


def anchors_in(windows: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """Return the place in each window that `anchor` names, where -1 stands for the middle."""
    anchor = per_axis("anchor", anchor, windows.shape[1])
    if any_of(outside := (anchor < -1) | (anchor >= windows)):
        wrong = outside.any(axis=1)
        raise PipelineError(
            f"`anchor` must be -1 or inside the window; got {anchor[wrong][0].tolist()} "
            f"for a window of {windows[wrong][0].tolist()}."
        )
    return np.where(anchor == -1, windows >> 1, anchor)


def _convolved(
    input: Recipe,
    terms: Terms,
    dtype: np.dtype,
    context: Context,
    anchors: np.ndarray | None = None,
    border: Border | None = Border(),  # noqa: B008  (it is immutable)
    rounding: int = HALVES_AWAY,
) -> Recipe:
    axes = _filtered_axes(input)
    anchors = terms.windows[:, -len(axes) :] // 2 if anchors is None else anchors
    stored = Operation(dtype if dtype in NARROW_TYPES else FLOAT32, rounding=rounding)
    output = Recipe.of(Convolved(input, axes, terms, anchors, border, stored), input.origins)
    return converted(output, dtype, context)


def _output_type(input: Recipe, dtype: DALIDataType | None) -> np.dtype:
    if input.dtype.kind == "b":
        raise PipelineError("takes numbers; got booleans.")
    if dtype and dtype.numpy not in (input.dtype, FLOAT32):
        raise PipelineError(f"`dtype` must be FLOAT or the input's {input.dtype}; got {dtype}.")
    return dtype.numpy if dtype else input.dtype


def separable(lines: list[np.ndarray], sizes: np.ndarray) -> Terms:
    """Return the terms whose weights along the last few axes are `lines`, by sample and term."""
    one = np.ones((*lines[0].shape[:2], 1))
    depth, column, row = [one, one, *lines][-3:]
    sizes = np.concatenate([filled((len(sizes), 3 - len(lines)), 1), sizes], axis=1)
    grids = depth[..., None, None] * row[:, :, None, None, :]
    return Terms(column, grids, sizes[:, 1], np.where([True, False, True], sizes, 1))


def require_odd(name: str, sizes: Any, least: int, most: int = LARGEST_WINDOW) -> None:
    sizes = np.asarray(sizes)
    if len(wrong := sizes[(sizes % 2 == 0) | (sizes < least) | (sizes > most)]):
        raise PipelineError(f"`{name}` must be odd and from {least} to {most}; got {wrong[0]}.")


def _check_bell(sigma: np.ndarray, size: np.ndarray) -> None:
    if len(wrong := sigma[~((sigma >= 0) & (sigma <= LARGEST_WINDOW // 6))]):
        raise PipelineError(f"`sigma` must be from 0 to {LARGEST_WINDOW // 6}; got {wrong[0]}.")
    require_odd("window_size", size[size != 0], 1)
    comparable = sigma.shape == size.shape or 1 in (sigma.size, size.size)
    if comparable and ((sigma == 0) & (size == 0)).any():
        raise PipelineError("give a `sigma` or a `window_size` other than 0 for every axis.")


def _check_blur(arguments: Arguments) -> None:
    values = arguments["sigma"], arguments["window_size"]
    _check_bell(*(np.array((1,) if isinstance(value, Port) else value) for value in values))


def bell(sigma: np.ndarray, size: np.ndarray) -> np.ndarray:
    places = np.arange(size.max())
    weights = np.exp(-0.5 * ((places - size[:, None] // 2) / sigma[:, None]) ** 2)
    weights *= places < size[:, None]
    return (weights / weights.sum(axis=1, keepdims=True))[:, None]


@operator("gaussian_blur", Role.PRODUCER, check=_check_blur)
@device_form(SAME_CODE)
def gaussian_blur(
    input: Recipe,
    /,
    *,
    sigma: PerFrame[Uneven[tuple[float, ...]]] = (0.0,),
    window_size: PerFrame[Uneven[tuple[int, ...]]] = (0,),
    dtype: DALIDataType | None = None,
    context: Context,
) -> Recipe:
    """Blur a signal, an image or a volume, along every axis but frames and channels.

    The input is mirrored about its first and last elements where the window sticks out.

    Parameters
    ----------
    sigma
        The standard deviation, for all axes or for each. Where it is 0, it is taken to be
        `0.3 * (window_size // 2) + 0.5`.
    window_size
        The odd number of weights, for all axes or for each. Where it is 0, the window reaches
        `ceil(3 * sigma)` to each side.
    dtype
        The output's type: FLOAT, or by default the input's.
    """
    input = _with_channels_named(input, sigma, window_size)
    count, wanted = len(_filtered_axes(input)), _output_type(input, dtype)
    sigma, sizes = per_axis("sigma", sigma, count), per_axis("window_size", window_size, count)
    _check_bell(sigma, sizes)
    sizes = np.where(sizes, sizes, 2 * np.ceil(3 * sigma.astype(FLOAT32)).astype(np.int64) + 1)
    lines = list(map(bell, np.where(sigma, sigma, 0.3 * (sizes // 2) + 0.5).T, sizes.T))
    if count == 3:  # a pass of its own for the depth saves filtering each slice many times
        one = np.ones((len(sizes), 1, 1))
        in_depth = separable([lines[0], one, one], np.where([True, False, False], sizes, 1))
        input, lines, sizes = _convolved(input, in_depth, FLOAT32, context), lines[1:], sizes[:, 1:]
    return _convolved(input, separable(lines, sizes), wanted, context)


@functools.cache
def _sobel_weights() -> np.ndarray:
    """Return centred smoothing weights and second derivatives, each by its radius."""
    radii = _LARGEST_DERIVATIVE // 2 + 1
    table = np.zeros((2, radii, 2 * _LARGEST_DERIVATIVE))
    table[0, 0, radii - 1] = 1
    for radius in range(1, radii):
        for kind, step in enumerate(([1, 2, 1], [1, -2, 1])):
            table[kind, radius] = np.convolve(table[0, radius - 1], step, "same")
    return table


def _check_laplacian(arguments: Arguments) -> None:
    for name, least in (("window_size", 3), ("smoothing_size", 1)):
        if not isinstance(arguments[name], Port | None):
            require_odd(name, arguments[name], least, _LARGEST_DERIVATIVE)
    if arguments["normalized_kernel"] and arguments["scale"] != (1.0,):
        raise PipelineError("give `scale` or `normalized_kernel`, not both.")


@operator("laplacian", Role.PRODUCER, check=_check_laplacian)
@device_form(SAME_CODE)
def laplacian(
    input: Recipe,
    /,
    *,
    window_size: PerFrame[Uneven[tuple[int, ...]]] = (3,),
    smoothing_size: PerFrame[Uneven[tuple[int, ...]]] | None = None,
    scale: PerFrame[Uneven[tuple[float, ...]]] = (1.0,),
    normalized_kernel: bool = False,
    dtype: DALIDataType | None = None,
    context: Context,
) -> Recipe:
    """Add up the second derivatives along every axis but frames and channels, by Sobel filters.

    The input is mirrored about its first and last elements where the window sticks out.

    Parameters
    ----------
    window_size
        The odd length, from 3 to 23, of the derivative along all axes or along each.
    smoothing_size
        The odd length, from 1 to 23, over which all axes or each is smoothed for the derivatives
        along the others. By default a derivative is smoothed over its own length.
    scale
        The factor for all derivatives, or for each.
    normalized_kernel
        Whether to choose those factors so that the derivatives do not grow with the lengths.
    dtype
        The output's type: FLOAT, or by default the input's.
    """
    input = _with_channels_named(input, window_size, smoothing_size, scale)
    count = len(_filtered_axes(input))
    require_odd("window_size", window_size, 3, _LARGEST_DERIVATIVE)
    derivative = smoothing = per_axis("window_size", window_size, count)[:, :, None]
    if smoothing_size is not None:
        require_odd("smoothing_size", smoothing_size, 1, _LARGEST_DERIVATIVE)
        smoothing = per_axis("smoothing_size", smoothing_size, count)[:, None, :]
    differentiates = np.eye(count, dtype=np.int64)
    lengths = np.where(differentiates, derivative, smoothing)  # by sample, term and axis
    scale = per_axis("scale", scale, count)
    if normalized_kernel:
        scale = 2.0 ** (count + 2 - lengths.sum(axis=2))
    sizes, lines = lengths.max(axis=1), []
    for axis, size in enumerate(sizes.T):
        places = (_LARGEST_DERIVATIVE - size[:, None, None]) // 2 + np.arange(size.max())
        kinds, radii = differentiates[:, axis, None], lengths[:, :, axis, None] // 2
        lines.append(_sobel_weights()[kinds, radii, places])
    lines[-1] *= scale[:, :, None]
    return _convolved(input, separable(lines, sizes), _output_type(input, dtype), context)


def _check_filter(arguments: Arguments) -> None:
    for name, choices in (("border", _BORDERS), ("mode", ("same", "valid"))):
        if arguments[name].lower() not in choices:
            listed = ", ".join(map(repr, choices))
            raise PipelineError(f"`{name}` takes one of {listed}; got {arguments[name]!r}.")


def _whole_grids(filters: Batch, count: int) -> Terms:
    if filters.ndim != count or any_of(filters.volumes == 0):
        raise PipelineError(
            f"the input has {count} spatial axes, so a filter needs as many, and none empty; got "
            f"the shape {filters.shapes[filters.volumes.argmin()].tolist()}. An axis of channels "
            "or of frames must be named in the input's layout."
        )
    shapes = np.concatenate([filled((len(filters), 3 - count), 1), filters.shapes], axis=1)
    if filters.is_uniform:
        grids = filters.flat().reshape(len(filters), *shapes[0])
    else:
        room = shapes.max(axis=0)
        grids = np.zeros((len(filters), *room), FLOAT32)
        grids[(np.indices(room) < shapes[:, :, None, None, None]).all(axis=1)] = filters.flat()
    ones = filled(len(filters), 1)
    return Terms(ones[:, None, None], grids[:, None], ones, shapes)


@operator("filter", Role.PRODUCER, check=_check_filter)
@device_form(SAME_CODE)
def filter(
    data: Recipe,
    filter: Batch,
    fill_value: Batch | None = None,
    /,
    *,
    anchor: PerFrame[tuple[int, ...]] = (-1,),
    border: str = "reflect_101",
    mode: str = "same",
    dtype: DALIDataType | None = None,
    context: Context,
) -> Recipe:
    """Correlate each channel of an image, a volume or a frame with the second input.

    That filter has an axis for each spatial axis, and is not flipped. A third input gives the
    number that a constant border is made of, in place of 0. Both may be given for each frame.

    Parameters
    ----------
    anchor
        The place in the filter that lies over the output pixel. -1 stands for the middle.
    border
        How `abcd` goes on past its end: "reflect_101" (`cba`), "reflect_1001" (`dcb`),
        "wrap" (`abc`), "clamp" (`ddd`) or "constant".
    mode
        "same" keeps the input's shape. "valid" keeps only the places where the whole filter
        fits, and has no use for `anchor` or `border`.
    dtype
        The output's type: FLOAT, or by default the input's.
    """
    data = _with_channels_named(data, filter.shapes)
    axes, wanted = _filtered_axes(data), _output_type(data, dtype)
    terms = _whole_grids(filter, len(axes))
    if mode.lower() == "valid":
        if (larger := (filter.shapes > data.shapes[:, axes]).any(axis=1)).any():
            name = data.name_of(int(larger.argmax()))
            raise PipelineError(f'{name} is smaller than its filter, so no place is "valid".')
        anchors, outside = np.zeros_like(filter.shapes), None
    else:
        if fill_value is not None and (fill_value.volumes != 1).any():
            raise PipelineError("the third input takes one number for each sample or frame.")
        fill = np.zeros(len(data), data.dtype) if fill_value is None else fill_value.flat()
        anchors = anchors_in(filter.shapes, anchor)
        outside = Border(_BORDERS[border.lower()], saturate(fill, data.dtype))
    return _convolved(data, terms, wanted, context, anchors, outside, HALVES_TO_EVEN)
