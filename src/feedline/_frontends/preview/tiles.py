"""Draws one sample: as a picture, a strip of frames, a spectrogram or a waveform."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from feedline._core.enums import DALIImageType
from feedline._frontends.preview.lineage import Affine

SIDE = 224
BACKGROUND, INK = (32, 32, 36), (235, 235, 235)
FONT = ImageFont.load_default(12)

_SIGNAL_SIZE = 2 * SIDE, SIDE * 4 // 7
_MOST_FRAMES = 6
_NOT_A_NUMBER = 255, 0, 255
_HEAT = np.array([(0, 0, 8), (80, 18, 120), (185, 55, 115), (250, 135, 95), (252, 250, 190)])
_BOX_COLOURS = "#ff4040", "#40ff40", "#40b0ff", "#ffe030", "#ff60ff", "#30ffe0", "#ff9020"
_DYNAMIC_RANGE = 1e-8  # 80 dB of power


def as_frames(sample: np.ndarray, layout: str) -> np.ndarray:
    """Return a few evenly spaced frames or slices, as floats in the layout FHWC."""
    if "C" not in layout:
        sample, layout = sample[..., None], layout + "C"
    sample = np.moveaxis(sample, [layout.index(name) for name in "HWC"], [-3, -2, -1])
    frames = sample.reshape(-1, *sample.shape[-3:])
    chosen = np.linspace(0, len(frames) - 1, min(len(frames), _MOST_FRAMES)).round().astype(int)
    return frames[chosen, ..., : 3 if frames.shape[-1] > 2 else 1].astype(np.float32)


def denormalized(frames: np.ndarray, undo: Affine) -> np.ndarray:
    scale, shift = (np.ravel(part)[: frames.shape[-1]] for part in undo)
    return frames * scale.astype(np.float32) + shift.astype(np.float32)


def value_range(samples: Sequence[np.ndarray]) -> tuple[float, float]:
    finite = [values for sample in samples if (values := sample[np.isfinite(sample)]).size]
    if not finite:
        return 0.0, 0.0
    return float(min(map(np.min, finite))), float(max(map(np.max, finite)))


def _fractions(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip(
        (np.nan_to_num(values, nan=low, posinf=high, neginf=low) - low) / (high - low or 1), 0, 1
    )


def pictures_of(
    frames: np.ndarray, black: float, white: float, space: DALIImageType
) -> list[Image.Image]:
    """Return each frame, scaled to fit a tile. Values that are not finite are magenta."""
    levels = 255 * _fractions(frames, black, white)
    if is_ycbcr := space is DALIImageType.YCbCr and frames.shape[-1] == 3:
        # Ours is in the studio range, and Pillow's in the full one.
        levels = np.clip((levels - [16, 128, 128]) * 255 / [219, 224, 224] + [0, 128, 128], 0, 255)
    pixels = np.rint(levels).astype(np.uint8)
    pixels = np.broadcast_to(pixels, (*pixels.shape[:-1], 3))
    height, width = pixels.shape[1:3]
    zoom = SIDE / max(height, width)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    pictures = []
    for frame, is_bad in zip(pixels, ~np.isfinite(frames).all(axis=-1), strict=True):
        frame = frame[..., ::-1] if space is DALIImageType.BGR else frame
        picture = Image.frombytes("YCbCr" if is_ycbcr else "RGB", (width, height), frame.tobytes())
        picture = picture.convert("RGB")
        picture.paste(_NOT_A_NUMBER, mask=Image.fromarray(is_bad))
        resampling = Image.Resampling.NEAREST if zoom >= 2 else Image.Resampling.BILINEAR
        pictures.append(picture.resize(size, resampling))
    return pictures


def draw_boxes(
    picture: Image.Image, corners: np.ndarray, labels: Sequence[int], names: Sequence[str]
) -> None:
    """Draw boxes whose left, top, right and bottom are fractions of the picture."""
    draw = ImageDraw.Draw(picture)
    limits = np.tile(picture.size, 2)
    boxes = np.clip(np.nan_to_num(corners), -1, 2) * limits
    for (x, y, other_x, other_y), label, name in zip(boxes.tolist(), labels, names, strict=True):
        (left, right), (top, bottom) = sorted((x, other_x)), sorted((y, other_y))
        colour = _BOX_COLOURS[label % len(_BOX_COLOURS)]
        draw.rectangle((left, top, max(right - 1, left), max(bottom - 1, top)), None, colour, 2)
        if name:
            place = max(left, 0) + 2, max(top, 0)
            draw.rectangle(draw.textbbox(place, name, FONT, stroke_width=1), colour)
            draw.text(place, name, "black", FONT)


def draw_points(picture: Image.Image, objects: np.ndarray) -> None:
    """Draw each object's points, as fractions of the picture. A third number of 0 hides one."""
    draw = ImageDraw.Draw(picture)
    for number, points in enumerate(objects):
        shown = np.isfinite(points).all(axis=1) & (points[:, 2:] > 0).all(axis=1)
        colour = _BOX_COLOURS[number % len(_BOX_COLOURS)]
        for x, y in (points[shown, :2].clip(-1, 2) * picture.size).tolist():
            draw.ellipse((x - 3, y - 3, x + 3, y + 3), colour, "black")


def heat_map(values: np.ndarray, is_power: bool) -> Image.Image:
    """Draw a matrix with its first row at the bottom. Powers get a logarithmic scale."""
    values = values.astype(np.float64)
    if is_power and (peak := value_range([values])[1]) > 0:
        values = np.log(np.maximum(values, peak * _DYNAMIC_RANGE))
    levels = _fractions(values[::-1], *value_range([values])) * (len(_HEAT) - 1)
    pixels = np.stack([np.interp(levels, range(len(_HEAT)), ramp) for ramp in _HEAT.T], axis=-1)
    pixels[~np.isfinite(values[::-1])] = _NOT_A_NUMBER
    return Image.fromarray(pixels.astype(np.uint8)).resize(_SIGNAL_SIZE, Image.Resampling.BOX)


def waveform(values: np.ndarray, peak: float) -> Image.Image:
    """Draw the lowest and highest value of all channels, for each column's share of the time."""
    picture = Image.new("RGB", _SIGNAL_SIZE, "black")
    draw, (width, height) = ImageDraw.Draw(picture), _SIGNAL_SIZE
    rows = (height - 1) * (1 - _fractions(values.astype(np.float64), -peak, peak))
    rows, starts = rows.reshape(len(rows), -1), np.arange(width) * len(rows) // width
    tops = np.minimum.reduceat(rows.min(axis=1), starts)
    bottoms = np.maximum.reduceat(rows.max(axis=1), starts)
    for column, (top, bottom) in enumerate(zip(tops, bottoms, strict=True)):
        draw.line((column, top, column, bottom), _BOX_COLOURS[2])
    return picture
