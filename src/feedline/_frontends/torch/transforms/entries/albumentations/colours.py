"""The transforms that leave masks alone."""

import math
from typing import Any

import numpy as np

from feedline._frontends.torch import pixels
from feedline._frontends.torch.pixels import Step
from feedline._frontends.torch.transforms.arguments import require
from feedline._frontends.torch.transforms.entries.albumentations import moves
from feedline._frontends.torch.transforms.entries.albumentations.tracks import Track, reads
from feedline._imaging.colour.steps import hsv_amount
from feedline._imaging.epilogue.operations import FLOAT32

Params = dict[str, Any]

_BACKWARDS = 9 * 2 + 3 * 1  # a PERMUTE between RGB and BGR


def _require_bytes(track: Track, *channels: int) -> None:
    require(track.dtype == np.uint8, f"is fused for uint8, and is given {track.dtype}")
    is_taken = not channels or track.channels in channels
    require(is_taken, f"is given an image of {track.channels} channels")


def _adjust(track: Track, step: Step, amount: float = 0) -> None:
    track.add(moves.adjust, (), (step,), (amount,))


@reads("Normalize")
def normalize(transform: Any, params: Params, track: Track) -> None:
    require(transform.normalization == "standard", f"normalizes by {transform.normalization!r}")
    rows = [each.ravel().tolist() for each in (transform.mean_np, transform.denominator)]
    require(all(len(row) in (1, track.channels) for row in rows), "has a mean for other channels")
    track.dtype = FLOAT32
    track.add(moves.normalize, (*map(tuple, rows), 1.0))


@reads("ToFloat")
def to_float(transform: Any, params: Params, track: Track) -> None:
    if track.dtype != FLOAT32:
        track.dtype = FLOAT32
        track.add(moves.normalize, ((0.0,), (1.0,), transform.max_value or 255.0))


@reads("RandomBrightnessContrast")
def brightness_and_contrast(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track)
    track.add(moves.scale_and_shift, (), params["alpha"], params["beta"])


@reads("RGBShift")
def rgb_shift(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 3)
    track.add(moves.scale_and_shift, (), 1, np.trunc(params["noise_map"]))


@reads("GaussNoise")
def noise(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track)
    track.add(moves.add_noise, (), params["noise_map"].astype(FLOAT32, copy=False))


@reads("RandomGamma")
def gamma(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 1, 3)
    _adjust(track, Step.GAMMA, params["gamma"])


@reads("InvertImg")
def invert(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 1, 3)
    _adjust(track, Step.INVERT)


@reads("ChannelShuffle")
def shuffle(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 3)
    _adjust(track, Step.PERMUTE, np.dot(params["channels_shuffled"], [9, 3, 1]))


@reads("ToGray")
def to_grey(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 3)
    require(transform.method == "weighted_average", f"has method={transform.method!r}")
    _adjust(track, Step.GREY)
    track.channels, track.is_flat = (
        transform.num_output_channels,
        transform.num_output_channels == 1,
    )
    track.add(pixels.with_channels, (track.channels,))


@reads("HueSaturationValue")
def shift_hsv(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 3)
    hue, saturation, value = params["hue_shift"], params["sat_shift"], params["val_shift"]
    if hue or saturation or value:
        _adjust(track, Step.SHIFT_HSV, hsv_amount(math.floor(hue), int(saturation), int(value)))


@reads("ColorJitter")
def jitter(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 1, 3)
    hue = hsv_amount(math.floor(180 * params["hue"]), 0, 0)
    steps = Step.BRIGHTNESS, Step.CONTRAST, Step.SATURATION, Step.SHIFT_HSV * bool(params["hue"])
    amounts, order = (
        (params["brightness"], params["contrast"], params["saturation"], hue),
        params["order"],
    )
    track.add(moves.adjust, (), [steps[i] for i in order], [amounts[i] for i in order])


@reads("CLAHE")
def equalize_locally(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track, 1, 3)
    track.add(
        moves.equalize_locally, (tuple(transform.tile_grid_size[::-1]),), params["clip_limit"]
    )


@reads("Blur")
def box_blur(transform: Any, params: Params, track: Track) -> None:
    track.add(moves.blur, (), np.full(params["kernel"], 1 / params["kernel"]))


@reads("GaussianBlur")
def gaussian_blur(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track)
    track.add(moves.blur, (), params["kernel"])


@reads("MotionBlur")
def motion_blur(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track)
    track.add(moves.convolve, (), params["kernel"])


@reads("MedianBlur")
def median_blur(transform: Any, params: Params, track: Track) -> None:
    _require_bytes(track)
    track.add(moves.median, (), params["kernel"])


@reads("ImageCompression")
def compress(transform: Any, params: Params, track: Track) -> None:
    """OpenCV takes the channels for blue, green and red."""
    _require_bytes(track, 3)
    require(params["image_type"] == ".jpg", "compresses as WebP")
    _adjust(track, Step.PERMUTE, _BACKWARDS)
    track.add(moves.compress, (), params["quality"])
    _adjust(track, Step.PERMUTE, _BACKWARDS)
