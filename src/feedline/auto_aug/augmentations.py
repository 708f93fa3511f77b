"""The standard operations, for uint8 images or sequences with the channels last."""

from typing import Any

import numpy as np

from feedline import fn, math, types
from feedline._core.errors import PipelineError
from feedline._frontends.graph.nodes import DataNode
from feedline.auto_aug.core import augmentation

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13
_WHITE = types.ScalarConstant(255, types.UINT8)


def warp_x_param(magnitude: float) -> list[float]:
    return [magnitude, 0]


def warp_y_param(magnitude: float) -> list[float]:
    return [0, magnitude]


def _warp(data: DataNode, matrix: DataNode, fill: Any, interp_type: Any) -> DataNode:
    options = {"fill_value": fill, "interp_type": interp_type}
    return fn.warp_affine(data, matrix=matrix, inverse_map=False, **options)


def _shear(data: DataNode, shear: DataNode, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Slant the image along one axis."""
    return _warp(data, fn.transforms.shear(shear=shear), fill_value, interp_type)


def _shift(data: DataNode, offset: DataNode, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Move the image by a number of pixels."""
    return _warp(data, fn.transforms.translation(offset=offset), fill_value, interp_type)


def _shift_by_share(
    data: DataNode, share: DataNode, shape: Any, fill_value: Any = 128, interp_type: Any = None
) -> DataNode:
    """Move the image by a share of `shape`, which starts with its height and width."""
    size = shape[1::-1] if isinstance(shape, DataNode) else np.float32(shape[1::-1])
    return _shift(data, share * size, fill_value, interp_type)


def _along_both_axes(function: Any, name: str, mag_range: tuple[float, float]) -> Any:
    shared = augmentation(function, mag_range=mag_range, randomly_negate=True)
    axes = {"x": warp_x_param, "y": warp_y_param}
    return [shared.augmentation(name=f"{name}_{a}", mag_to_param=to) for a, to in axes.items()]


shear_x, shear_y = _along_both_axes(_shear, "shear", (0, 0.3))
translate_x, translate_y = _along_both_axes(_shift_by_share, "translate", (0.0, 1.0))
translate_x_no_shape, translate_y_no_shape = _along_both_axes(_shift, "translate", (0, 250))


@augmentation(mag_range=(0, 30), randomly_negate=True)
def rotate(
    data: DataNode,
    angle: DataNode,
    fill_value: Any = 128,
    interp_type: Any = None,
    rotate_keep_size: bool = True,
) -> DataNode:
    """Turn the image by a number of degrees."""
    options = {"fill_value": fill_value, "interp_type": interp_type}
    return fn.rotate(data, angle=angle, keep_size=rotate_keep_size, **options)


def shift_enhance_range(magnitude: float) -> float:
    return 1 + magnitude


_enhancement = augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range
)


@_enhancement
def brightness(data: DataNode, factor: DataNode) -> DataNode:
    """Scale the pixels."""
    return fn.brightness(data, brightness=factor)


@_enhancement
def contrast(data: DataNode, factor: DataNode) -> DataNode:
    """Scale each pixel's distance from the image's mean grey level."""
    means = fn.reductions.mean(data, axis_names="HW", keep_dims=True)
    grey = fn.reductions.sum(means * _LUMA, axis_names="C", keep_dims=True)
    return fn.cast_like(grey + (data - grey) * factor, data)


@_enhancement
def color(data: DataNode, factor: DataNode) -> DataNode:
    """Scale the saturation."""
    return fn.saturation(data, saturation=factor)


def sharpness_kernel(magnitude: float) -> np.ndarray:
    """Return the filter that leaves an image alone at 0, smooths it at -1 and sharpens it above."""
    kernel = -magnitude * _SMOOTHING
    kernel[1, 1] += 1 + magnitude
    return kernel


def sharpness_kernel_shifted(magnitude: float) -> np.ndarray:
    return sharpness_kernel(magnitude - 1)


@augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel, param_device="auto"
)
def sharpness(data: DataNode, kernel: DataNode) -> DataNode:
    """Sharpen or smooth the image."""
    return fn.filter(data, kernel)


def poster_mask_uint8(magnitude: float) -> np.ndarray:
    """Return the mask of a byte's highest bits, of which at least one is kept."""
    bits = int(np.clip(np.round(magnitude), 1, 8))
    return np.array(0xFF00 >> bits & 0xFF, np.uint8)


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8, param_device="auto")
def posterize(data: DataNode, mask: DataNode) -> DataNode:
    """Keep only a number of each value's highest bits."""
    return data & mask


@augmentation(mag_range=(256, 0), param_device="auto")
def solarize(data: DataNode, threshold: DataNode) -> DataNode:
    """Invert the values that reach a threshold."""
    return data ^ (data >= threshold) * _WHITE


def solarize_add_shift(shift: float) -> np.uint8:
    if not 0 <= shift < 128:
        raise PipelineError(f"solarize_add takes a shift from 0 to 127; got {shift}.")
    return np.uint8(shift)


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift, param_device="auto")
def solarize_add(data: DataNode, shift: DataNode) -> DataNode:
    """Add to the values in the darker half of the range."""
    return data + (data < types.ScalarConstant(128, types.UINT8)) * shift


@augmentation
def invert(data: DataNode, _: None) -> DataNode:
    """Make the negative."""
    return _WHITE - data


@augmentation
def equalize(data: DataNode, _: None) -> DataNode:
    """Flatten each channel's histogram."""
    return fn.equalize(data)


@augmentation
def auto_contrast(data: DataNode, _: None) -> DataNode:
    """Stretch each channel to the whole range, unless it has only one value."""
    low = fn.reductions.min(data, axis_names="HW", keep_dims=True)
    span = fn.reductions.max(data, axis_names="HW", keep_dims=True) - low
    varies = span != 0
    scale = varies * (255 / math.max(span, 1)) + (span == 0)
    return fn.cast_like((data - low * varies) * scale, data)


@augmentation
def identity(data: DataNode, _: None) -> DataNode:
    """Change nothing."""
    return data
