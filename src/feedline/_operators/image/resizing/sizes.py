"""Works out the output size of a resize, and the region of the input that it shows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from feedline._core.data.convert import may_overflow, round_away
from feedline._core.data.sizes import LONGEST_SIDE, as_whole, require_within
from feedline._core.data.tables import all_of, filled, largest
from feedline._core.errors import PipelineError
from feedline._core.graph.arguments import Limit, PerSample
from feedline._core.graph.schema import Arguments, require_one_of

_THINNEST_REGION = 1e-3
_SEPARATE = "resize_z", "resize_y", "resize_x"
_SIDES = {"resize_shorter": "not_smaller", "resize_longer": "not_larger"}


class Mapping(NamedTuple):
    """The output's sizes, and where its two edges lie in the input. `end` may be the lesser."""

    sizes: np.ndarray
    start: np.ndarray
    end: np.ndarray


def per_axis(name: str, values: np.ndarray, axes: int) -> np.ndarray:
    if values.shape[-1] not in (1, axes):
        raise PipelineError(f"`{name}` takes 1 or {axes} values here; got {values.shape[-1]}.")
    return values if values.shape[-1] == axes else values.repeat(axes, axis=-1)


@dataclass(frozen=True)
class OutputSize:
    """size
        The height and width, after the depth for a volume. Zero leaves an extent to `mode`, and
        a negative one flips its axis.
    resize_z, resize_y, resize_x
        The same, one by one.
    resize_shorter, resize_longer
        The new length of the shortest or the longest side, keeping the proportions.
    mode
        "default" scales missing extents by the mean of the others' scales, and "stretch" leaves
        them alone. "not_larger" and "not_smaller" keep the proportions, and fit the image inside
        or around the size.
    max_size
        A limit for every extent, or one for each.
    roi_start, roi_end
        The corners of the region to resize, in the order of `size`. Swapping them flips it.
    roi_relative
        Whether those are fractions of the image instead of pixels.
    subpixel_scale
        Whether to adjust the region when a size is rounded, so that the scale stays exact.
    """

    size: PerSample[tuple[float, ...]] | None = None
    resize_z: PerSample[float] | None = None
    resize_y: PerSample[float] | None = None
    resize_x: PerSample[float] | None = None
    resize_shorter: PerSample[float] | None = None
    resize_longer: PerSample[float] | None = None
    mode: Literal["default", "stretch", "not_larger", "not_smaller"] = "default"
    max_size: Limit[tuple[float, ...]] | None = None
    roi_start: PerSample[tuple[float, ...]] | None = None
    roi_end: PerSample[tuple[float, ...]] | None = None
    roi_relative: bool = False
    subpixel_scale: bool = True

    @staticmethod
    def check(arguments: Arguments) -> None:
        separate = next((name for name in _SEPARATE if arguments[name] is not None), "resize_x")
        require_one_of(arguments, "size", separate, *_SIDES)
        for name, mode in _SIDES.items():
            if arguments[name] is not None and arguments["mode"] not in ("default", mode):
                raise PipelineError(f"`{name}` takes no `mode`.")
        if (arguments["roi_start"] is None) != (arguments["roi_end"] is None):
            raise PipelineError("give both `roi_start` and `roi_end`, or neither.")

    def _request(self, count: int, axes: int) -> tuple[np.ndarray, str]:
        """Return the extents asked for, and the mode."""
        for name, mode in _SIDES.items():
            if (side := getattr(self, name)) is not None:
                return side[:, None].repeat(axes, axis=1), mode
        if self.size is not None:
            return per_axis("size", self.size, axes), self.mode
        separate = [getattr(self, name) for name in _SEPARATE[-axes:]]
        columns = [np.zeros(count) if extent is None else extent for extent in separate]
        return np.array(columns).T, self.mode

    def _region(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.roi_start is None or self.roi_end is None:
            return np.zeros(sizes.shape), sizes.astype(np.float64)
        unit = sizes if self.roi_relative else 1
        start = per_axis("roi_start", self.roi_start, sizes.shape[1]) * unit
        end = per_axis("roi_end", self.roi_end, sizes.shape[1]) * unit
        is_thin = np.abs(end - start) < _THINNEST_REGION
        widen = np.copysign(_THINNEST_REGION / 2, end - start) * is_thin
        return start - widen, end + widen

    def _complete(
        self, wanted: np.ndarray, mode: str, extents: np.ndarray, kept_axes: int
    ) -> np.ndarray:
        """Return the output's unrounded, positive extents. DALI works them out in float32."""
        given = wanted != 0
        limits = np.full(1, np.inf, np.float32)
        if self.max_size is not None:
            limits = per_axis("max_size", np.array(self.max_size, np.float32), wanted.shape[1])
            limits = np.where(limits > 0, limits, np.inf)
        if mode == "stretch" or (mode == "default" and given.all()):
            return np.minimum(np.where(given, wanted, extents), limits)
        scales, any_given = wanted / extents, given.any(axis=1, keepdims=True)
        if mode == "default":
            product = np.where(given, scales, 1).prod(axis=1, keepdims=True, dtype=np.float64)
            mean = product ** (1 / np.maximum(given.sum(axis=1, keepdims=True) + kept_axes, 1))
            return np.minimum(np.where(given, wanted, mean * extents).astype(np.float32), limits)
        if mode == "not_smaller":
            scale = scales.max(axis=1, keepdims=True)
        else:
            scale = np.where(given, scales, np.inf).min(axis=1, keepdims=True)
        most = limits / extents
        scale = np.minimum(np.where(any_given, scale, 1), most.min(axis=1, keepdims=True))
        # The extent that sets the scale is kept as it was given, since it may be a tie.
        scaled = np.where(most == scale, limits, scale * extents)
        return np.where(given & (scales == scale), wanted, scaled)

    @may_overflow
    def mapping(
        self,
        sizes: np.ndarray,
        to_whole: Callable[[np.ndarray], np.ndarray] = round_away,
        alignment: np.ndarray | float = 0.5,
        kept_axes: int = 0,
    ) -> Mapping:
        """Return the mapping. `alignment` is the point of the region that rounding leaves alone.

        `kept_axes` further axes keep their extents, which counts towards the mean scale.
        """
        wanted, mode = self._request(*sizes.shape)
        if self.roi_start is None and self.max_size is None and mode in ("default", "stretch"):
            # Whole numbers for every axis leave nothing to complete, round or adjust.
            is_whole = np.minimum(np.maximum(np.floor(wanted), 1), LONGEST_SIDE - 1) == wanted
            if all_of(is_whole) and largest(sizes) < LONGEST_SIDE:
                return Mapping(wanted.astype(np.int64), filled(sizes.shape, 0), sizes)
        if np.count_nonzero(sizes) < sizes.size:  # an empty axis has no say in the scale
            wanted, sizes = wanted * (sizes > 0), np.maximum(sizes, 1)
        start, end = self._region(sizes)
        require_within("sizes and regions", np.array([wanted, start, end]), LONGEST_SIDE)
        exact = self._complete(
            np.abs(wanted, dtype=np.float32),
            mode,
            np.abs(end.astype(np.float32) - start.astype(np.float32)),
            kept_axes,
        )
        rounded = np.maximum(to_whole(exact.astype(np.float64)), 1)
        start, end = np.where(wanted < 0, [end, start], [start, end])
        if self.subpixel_scale:
            growth = (end - start) * (np.minimum(rounded / exact, 10) - 1)
            start, end = start - growth * alignment, end + growth * (1 - alignment)
        return Mapping(as_whole("the output's extents", rounded), start, end)
