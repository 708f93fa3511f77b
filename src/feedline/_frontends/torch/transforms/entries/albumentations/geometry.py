"""The transforms that move masks too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._frontends.torch import pixels
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.entries.albumentations import moves
from feedline._frontends.torch.transforms.entries.albumentations.tracks import Track, reads

Params = dict[str, Any]

# By OpenCV's numbers.
_FILTERS = {0: "nearest", 1: "bilinear", 2: "bicubic"}
_MODES = {0: "constant", 1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}


def _filter(transform: Any, track: Track) -> str:
    number = transform.mask_interpolation if track.is_mask else transform.interpolation
    require(number in _FILTERS, "has a filter other than nearest, linear or cubic")
    by_area = getattr(transform, "area_for_downscale", None)
    require(not by_area, "has area_for_downscale")
    return _FILTERS[number]


def _border(transform: Any, track: Track) -> tuple[tuple[float, ...], str]:
    """Only a float fills every channel. OpenCV gives zeros to those that have no value."""
    fill = transform.fill_mask if track.is_mask else transform.fill
    values = [fill] * 4 if isinstance(fill, float) else [*np.ravel(fill or 0).tolist(), 0, 0, 0]
    require(transform.border_mode in _MODES, f"has border_mode={transform.border_mode}")
    return tuple(values[: track.channels]), _MODES[transform.border_mode]


def _crop(track: Track, left: int, top: int, right: int, bottom: int) -> None:
    height, width = track.size
    require(0 <= left < right <= width and 0 <= top < bottom <= height, "crops outside the image")
    track.size = bottom - top, right - left
    track.add(moves.window, (), (top, left), track.size)


def _resize(transform: Any, track: Track, size: Sequence[int]) -> None:
    track.size = size
    track.add(moves.resize, (_filter(transform, track),), size)


def _transpose(track: Track) -> None:
    track.size = track.size[::-1]
    track.add(pixels.transpose, ())


@reads("HorizontalFlip")
def horizontal_flip(transform: Any, params: Params, track: Track) -> None:
    track.add(moves.mirror, (1,))


@reads("VerticalFlip")
def vertical_flip(transform: Any, params: Params, track: Track) -> None:
    track.add(moves.mirror, (0,))


@reads("Transpose")
def transpose(transform: Any, params: Params, track: Track) -> None:
    _transpose(track)


@reads("RandomRotate90")
def rotate_90(transform: Any, params: Params, track: Track) -> None:
    if (quarters := params["factor"]) % 2:
        _transpose(track)
    for axis in ((), (0,), (0, 1), (1,))[quarters]:
        track.add(moves.mirror, (axis,))


@reads("Resize")
def resize(transform: Any, params: Params, track: Track) -> None:
    _resize(transform, track, (transform.height, transform.width))


@reads("LongestMaxSize", "SmallestMaxSize")
def rescale(transform: Any, params: Params, track: Track) -> None:
    _resize(transform, track, [max(round(side * params["scale"]), 1) for side in track.size])


@reads("RandomResizedCrop", "RandomSizedCrop")
def resized_crop(transform: Any, params: Params, track: Track) -> None:
    _crop(track, *params["crop_coords"])
    _resize(transform, track, transform.size)


@reads("Pad", "PadIfNeeded")
def pad(transform: Any, params: Params, track: Track) -> None:
    top, left, (height, width) = params["pad_top"], params["pad_left"], track.size
    track.size = top + height + params["pad_bottom"], left + width + params["pad_right"]
    track.add(moves.pad, _border(transform, track), (-top, -left), track.size)


@reads("RandomCrop", "CenterCrop", "Crop")
def crop(transform: Any, params: Params, track: Track) -> None:
    if transform.pad_if_needed:  # always, so that the samples' moves stay in step
        nothing = dict.fromkeys(("pad_top", "pad_left", "pad_bottom", "pad_right"), 0)
        pad(transform, params["pad_params"] or nothing, track)
    _crop(track, *params["crop_coords"])


@reads("Affine", "ShiftScaleRotate", "Rotate")
def affine(transform: Any, params: Params, track: Track) -> None:
    track.size = [round(side) for side in params.get("output_shape") or track.size][:2]
    options = _filter(transform, track), *_border(transform, track)
    track.add(moves.warp, options, params["matrix"], track.size)
    if getattr(transform, "crop_border", False):
        _crop(track, params["x_min"], params["y_min"], params["x_max"], params["y_max"])


@reads("CoarseDropout")
def dropout(transform: Any, params: Params, track: Track) -> None:
    fill = transform.fill_mask if track.is_mask else transform.fill
    require(not isinstance(fill, str), f"has fill={fill!r}")
    if fill is not None and params["holes"].size:
        values = np.array(fill, track.dtype).ravel().tolist()
        require(len(values) in (1, track.channels), "has a fill for other channels")
        track.add(moves.erase, (tuple(values),), params["holes"])


@reads("ToTensorV2")
def to_tensor(transform: Any, params: Params, track: Track) -> None:
    track.is_tensor = True
