"""The functions. Each takes what the classes do: a PIL image, or a tensor that ends in CHW."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from feedline._frontends.torch.dali_style import checks, classes
from feedline._frontends.torch.dali_style.checks import InterpolationMode, Range, Size, check
from feedline._frontends.torch.dali_style.operator import Operator, run_by
from feedline._frontends.torch.transforms import Samples
from feedline._frontends.torch.transforms.arguments import for_each
from feedline._frontends.torch.transforms.draws import Draws

_BILINEAR = InterpolationMode.BILINEAR


def _crop(transform: Any, samples: Samples, draws: Draws) -> Samples:
    start, shape = (for_each(np.array(row), len(samples)) for row in transform.window)
    return samples.moved(lambda leaf: leaf.cropped(start, shape))


@run_by(_crop)
class Crop(Operator):
    def __init__(self, inpt: Any, start: list[Any], shape: list[Any], device: str) -> None:
        super().__init__(device)
        if isinstance(inpt, Image.Image):  # Pillow rounds the edges
            ends = [round(first + length) for first, length in zip(start, shape, strict=True)]
            start = list(map(round, start))
            shape = [end - first for first, end in zip(start, ends, strict=True)]
        corner = checks.listed("top, left", start, numbers.Integral)
        self.window = corner, checks.size("height, width", shape)


def crop(
    inpt: Any, top: float, left: float, height: float, width: float, device: str = "cpu"
) -> Any:
    """Keep a window. Where it sticks out, it is zero."""
    return Crop(inpt, [top, left], [height, width], device)(inpt)


def center_crop(inpt: Any, output_size: Size, device: str = "cpu") -> Any:
    """See `CenterCrop`."""
    return classes.CenterCrop(output_size, device)(inpt)


def pad(
    inpt: Any, padding: Size, fill: Any = 0, padding_mode: str = "constant", device: str = "cpu"
) -> Any:
    """See `Pad`."""
    return classes.Pad(padding, fill, padding_mode, device)(inpt)


def horizontal_flip(inpt: Any, device: str = "cpu") -> Any:
    """Exchange left and right."""
    return classes.RandomHorizontalFlip(1, device)(inpt)


def vertical_flip(inpt: Any, device: str = "cpu") -> Any:
    """Exchange top and bottom."""
    return classes.RandomVerticalFlip(1, device)(inpt)


def resize(
    inpt: Any,
    size: Size | None,
    interpolation: InterpolationMode | int = _BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    device: str = "cpu",
) -> Any:
    """See `Resize`."""
    return classes.Resize(size, interpolation, max_size, antialias, device)(inpt)


def resized_crop(
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: InterpolationMode | int = _BILINEAR,
    antialias: bool = True,
    device: str = "cpu",
) -> Any:
    """Crop, and then resize."""
    window = Crop(inpt, [top, left], [height, width], device)
    return classes.Compose([window, classes.Resize(size, interpolation, None, antialias)])(inpt)


def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1, device: str = "cpu") -> Any:
    """See `Grayscale`."""
    return classes.Grayscale(num_output_channels, device)(inpt)


to_grayscale = rgb_to_grayscale


def gaussian_blur(
    inpt: Any, kernel_size: Size, sigma: Range = (0.1, 2.0), device: str = "cpu"
) -> Any:
    """See `GaussianBlur`. Unlike torchvision's function, it takes two sigmas as a range."""
    return classes.GaussianBlur(kernel_size, sigma, device)(inpt)


def normalize(
    input_data: Any,
    mean: Sequence[float],
    std: Sequence[float],
    inplace: bool = False,
    device: str = "cpu",
) -> Any:
    """See `Normalize`."""
    return classes.Normalize(mean, std, inplace, device)(input_data)


def get_dimensions(inpt: Any) -> list[int]:
    """Return the channels, the height and the width."""
    if isinstance(inpt, Image.Image):
        return [len(inpt.getbands()), inpt.height, inpt.width]
    if isinstance(inpt, np.ndarray) or getattr(inpt, "ndim", 0) < 2:
        raise TypeError(f"Expected a PIL image, or a tensor with 2 axes or more; got {inpt!r}.")
    return [1, *inpt.shape][-3:]


def get_size(inpt: Any) -> list[int]:
    """Return the height and the width."""
    return get_dimensions(inpt)[1:]


def get_image_size(inpt: Any) -> list[int]:
    """Return the width and the height."""
    return get_size(inpt)[::-1]


def _planes(pixels: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(np.atleast_3d(pixels).transpose(2, 0, 1).copy())


def pil_to_tensor(inpt: Image.Image) -> torch.Tensor:
    """Return a CHW tensor of an image in any mode. In the mode 1, white is 255."""
    if not isinstance(inpt, Image.Image):
        raise TypeError(f"Expected a PIL image; got a {type(inpt).__name__}.")
    return _planes(np.asarray(inpt.convert("L") if inpt.mode == "1" else inpt))


def to_tensor(inpt: Image.Image | np.ndarray) -> torch.Tensor:
    """Return a CHW tensor of an image or an HWC array. Bytes become floats from 0 to 1."""
    planes = _planes(inpt) if isinstance(inpt, np.ndarray) else pil_to_tensor(inpt)
    return planes.float() / 255 if planes.dtype == torch.uint8 else planes


def to_pil_image(inpt: torch.Tensor, mode: str | None = None, input_layout: str = "CHW") -> Any:
    """Return a PIL image. Unless the `mode` is F, floats are taken to be from 0 to 1."""
    if not isinstance(inpt, torch.Tensor):
        raise TypeError(f"Expected a tensor; got a {type(inpt).__name__}.")
    check(input_layout in ("CHW", "HWC"), "input_layout", '"CHW" or "HWC"', input_layout)
    check(inpt.ndim == 3, "inpt", "3 axes", tuple(inpt.shape))
    pixels = (inpt.permute(1, 2, 0) if input_layout == "CHW" else inpt).numpy(force=True)
    check(pixels.shape[2] <= 4, "inpt", "4 channels at most", tuple(inpt.shape))
    if pixels.dtype.kind == "f" and mode != "F":
        pixels = (pixels * 255).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)
    if mode in (None, image.mode):
        return image
    fits = pixels.dtype == np.uint8 and Image.getmodebands(mode or "") == pixels.shape[2]
    check(fits, "mode", f"one that has these {pixels.shape[2]} channels of {pixels.dtype}", mode)
    return Image.frombytes(mode or "", image.size, pixels.tobytes())
