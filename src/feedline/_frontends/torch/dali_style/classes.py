"""The transforms. Their arguments are those of torchvision's v2, and `device`."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from feedline._frontends.pipeline.settings import Settings
from feedline._frontends.torch import pixels
from feedline._frontends.torch.dali_style import checks
from feedline._frontends.torch.dali_style.checks import InterpolationMode, Range, Size, check
from feedline._frontends.torch.dali_style.operator import Operator, run_by
from feedline._frontends.torch.transforms import Images, Kind, Samples, Unfused, table
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries import (
    colours,
    containers,
    conversions,
    crops,
    damage,
    resizes,
)

_BILINEAR = InterpolationMode.BILINEAR


@run_by(crops.center_crop)
class CenterCrop(Operator):
    """Keep the middle of an image, padding it with zeros if it is smaller than `size`."""

    def __init__(self, size: Size, device: str = "cpu") -> None:
        super().__init__(device)
        self.size = checks.size("size", size)


@run_by(crops.pad)
class Pad(Operator):
    """Pad all sides; the left and right, then the top and bottom; or each of those four."""

    def __init__(
        self, padding: Size, fill: Any = 0, padding_mode: str = "constant", device: str = "cpu"
    ) -> None:
        super().__init__(device)
        self.padding, self.padding_mode = checks.padding(padding), checks.padding_mode(padding_mode)
        self.fill, self._fill = fill, checks.fill(fill)


@run_by(crops.random_crop)
class RandomCrop(Operator):
    """Pad as `Pad` does, and keep a window of `size` at a random place."""

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        self.size, self.pad_if_needed = checks.size("size", size), pad_if_needed
        self.padding = None if padding is None else checks.padding(padding)
        self.padding_mode = checks.padding_mode(padding_mode)
        self.fill, self._fill = fill, checks.fill(fill)


@run_by(crops.random_horizontal_flip)
class RandomHorizontalFlip(Operator):
    """Exchange left and right, with the chance `p`."""

    def __init__(self, p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = checks.chance(p)


@run_by(crops.random_vertical_flip)
class RandomVerticalFlip(Operator):
    """Exchange top and bottom, with the chance `p`."""

    def __init__(self, p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = checks.chance(p)


@run_by(resizes.resize)
class Resize(Operator):
    """Resize to a height and width, or a shorter side. `max_size` then bounds the longer."""

    def __init__(
        self,
        size: Size | None,
        interpolation: InterpolationMode | int = _BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        check(size is not None or max_size, "size", "numbers, unless there is a max_size", size)
        self.size = None if size is None else checks.size("size", size)
        if max_size is not None:
            (most,), sides = (
                checks.listed("max_size", max_size, numbers.Integral, 1),
                self.size or [0],
            )
            check(len(sides) == 1 and most > sides[0], "max_size", "more than a single size", most)
        self.interpolation = checks.interpolation(interpolation)
        self.max_size, self.antialias = max_size, antialias


@run_by(resizes.random_resized_crop)
class RandomResizedCrop(Operator):
    """Resize a window whose share of the area is within `scale`, and its proportions `ratio`."""

    def __init__(
        self,
        size: Size,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: InterpolationMode | int = _BILINEAR,
        antialias: bool | None = True,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        self.size, self.scale = checks.size("size", size), checks.positive_range("scale", scale)
        self.ratio = checks.positive_range("ratio", ratio)
        self.interpolation, self.antialias = checks.interpolation(interpolation), antialias


@run_by(colours.entry_for(colours.color_jitter))
class ColorJitter(Operator):
    """Change these four in a random order. Each is a range, or the most that it may change by."""

    def __init__(
        self,
        brightness: Range | None = 0.0,
        contrast: Range | None = 0.0,
        saturation: Range | None = 0.0,
        hue: Range | None = 0.0,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        self.brightness = checks.jitter("brightness", brightness, 1)
        self.contrast = checks.jitter("contrast", contrast, 1)
        self.saturation = checks.jitter("saturation", saturation, 1)
        self.hue = checks.jitter("hue", hue, 0)


@run_by(colours.grayscale)
class Grayscale(Operator):
    """Keep only the lightness, in one channel or in three."""

    def __init__(self, num_output_channels: int = 1, device: str = "cpu") -> None:
        super().__init__(device)
        check(num_output_channels in (1, 3), "num_output_channels", "1 or 3", num_output_channels)
        self.num_output_channels = num_output_channels


@run_by(colours.entry_for(colours.random_grayscale))
class RandomGrayscale(Operator):
    """Make an image grey with the chance `p`. It keeps its channels."""

    def __init__(self, p: float = 0.1, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = checks.chance(p)


@run_by(damage.gaussian_blur)
class GaussianBlur(Operator):
    """Blur by a `sigma` from a range. `kernel_size` is odd, and has the width first."""

    def __init__(
        self, kernel_size: Size, sigma: Range = (0.1, 2.0), device: str = "cpu", seed: int = -1
    ) -> None:
        super().__init__(device, seed)
        self.kernel_size = checks.size("kernel_size", kernel_size)
        check(all(side % 2 for side in self.kernel_size), "kernel_size", "odd numbers", kernel_size)
        self.sigma, self.seed = checks.positive_range("sigma", sigma), seed


def _normalize(transform: Any, samples: Samples, draws: Draws) -> Samples:
    floats = samples.painted(
        lambda images: Images(pixels.to_float(images.recipe, scale=False), Kind.TENSOR)
    )
    return conversions.normalize(transform, floats, draws)


@run_by(_normalize)
class Normalize(Operator):
    """Return `(image - mean) / std` as a float32 tensor. Whole numbers are not scaled first."""

    def __init__(
        self,
        mean: Sequence[float],
        std: Sequence[float],
        inplace: bool = False,
        device: str = "cpu",
    ) -> None:
        super().__init__(device)
        self.mean = checks.listed("mean", mean, numbers.Real)
        self.std, self.inplace = checks.listed("std", std, numbers.Real), inplace
        check(all(self.std), "std", "no zeros", std)
        if inplace:
            raise NotImplementedError("Normalize cannot work in place. Use what it returns.")


def _to_tensor(transform: Any, samples: Samples, draws: Draws) -> Samples:
    return samples.painted(lambda images: replace(images, kind=Kind.TENSOR))


@run_by(_to_tensor)
class PILToTensor(Operator):
    """Return a CHW tensor with the same values."""

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)


@run_by(_to_tensor)
class ToPureTensor(PILToTensor):
    """Return a CHW tensor with the same values."""


def _to_pil(transform: Any, samples: Samples, draws: Draws) -> Samples:
    def convert(images: Images) -> Images:
        recipe = images.recipe
        require(images.channels in (1, 3, 4), f"is given {images.channels} channels")
        require(recipe.dtype in (np.uint8, np.float32), f"is given {recipe.dtype}")
        return Images(pixels.to_bytes(recipe, 255), Kind.PIL)

    return samples.painted(convert)


@run_by(_to_pil)
class ToPILImage(Operator):
    """Return a PIL image, or a list of them for a batch. Floats are taken to be from 0 to 1."""

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)


def _steps(op_list: Sequence[Any]) -> Sequence[Any]:
    for step in op_list:
        if reason := table.refusal(step):
            raise TypeError(f"{getattr(step, '__name__', type(step).__name__)} {reason}.")
    return op_list


def _device_of(op_list: Sequence[Any]) -> str:
    return "gpu" if any(getattr(step, "device", None) == "gpu" for step in op_list) else "cpu"


@run_by(containers.random_apply, attrgetter("transforms"))
class RandomApply(Operator):
    """Apply all of some transforms, with the chance `p`."""

    def __init__(self, op_list: Sequence[Any], p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(_device_of(op_list) if device == "cpu" else device)
        self.transforms, self.p = _steps(op_list), checks.chance(p)


def _compose(transform: Any, samples: Samples, draws: Draws) -> Samples:
    was_pil = any(images.kind is Kind.PIL for images in samples.pictures)
    for step in transform.op_list:
        try:
            samples = table.applied(step, samples, draws.part())
        except Unfused as reason:
            raise Unfused(f"holds {type(step).__name__}, which {reason}") from None
    # As in DALI, a PIL image stays one unless a step says otherwise, even after `Normalize`.
    only_ours = all(isinstance(step, Operator) for step in transform.op_list)
    converts = any(isinstance(step, PILToTensor) for step in transform.op_list)
    return _to_pil(transform, samples, draws) if was_pil and only_ours and not converts else samples


@run_by(_compose, attrgetter("op_list"))
class Compose(Operator):
    """Apply transforms in turn, in one pass over the pixels. They may be torchvision's own too.

    Of a pipeline's arguments, `num_threads`, `seed` and `device_id` have an effect here. The others
    only tune DALI.
    """

    def __init__(
        self,
        op_list: Sequence[Any],
        batch_size: int = 16,
        num_threads: int | None = None,
        **dali_pipeline_kwargs: Any,
    ) -> None:
        Settings(batch_size=batch_size, num_threads=num_threads or 1, **dali_pipeline_kwargs)
        super().__init__(_device_of(op_list), dali_pipeline_kwargs.get("seed"))
        self.op_list, self.batch_size, self.num_threads = _steps(op_list), batch_size, num_threads
        self.device_id = dali_pipeline_kwargs.get("device_id")
