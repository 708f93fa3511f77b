"""Converts decoded samples to the colour space and type that were asked for."""

import numpy as np

from feedline._codecs.images.header import white_of
from feedline._core.data.convert import saturate
from feedline._core.enums import DALIImageType

# ITU-R BT.601. YCbCr has the studio range: luma from 16 to 235 in 8 bits.
LUMA = np.array([0.299, 0.587, 0.114])
TO_YCBCR = np.array(
    [
        LUMA * 219 / 255,
        (np.array([0, 0, 1]) - LUMA) / 1.772 * 224 / 255,
        (np.array([1, 0, 0]) - LUMA) / 1.402 * 224 / 255,
    ],
    np.float32,
).T
YCBCR_OFFSETS = np.array([1 / 16, 1 / 2, 1 / 2], np.float32)


def convert(samples: np.ndarray, white: float, space: DALIImageType, dtype: np.dtype) -> np.ndarray:
    """Alpha is dropped, not blended, unless the space is ANY_DATA."""
    wanted_white = white_of(dtype)
    if space is not DALIImageType.ANY_DATA:
        samples = samples[..., : 3 if samples.shape[2] >= 3 else 1]
        if space is not DALIImageType.GRAY and samples.shape[2] == 1:
            samples = samples.repeat(3, axis=2)
    if space is DALIImageType.BGR:
        samples = samples[..., ::-1]
    elif space is DALIImageType.GRAY and samples.shape[2] == 3:
        samples = samples @ LUMA.astype(np.float32)[:, None]
    if white != wanted_white:
        samples = samples * np.float32(wanted_white / white)
    if space is DALIImageType.YCbCr:
        samples = samples @ TO_YCBCR + YCBCR_OFFSETS * (wanted_white + (dtype.kind != "f"))
    return samples if samples.dtype == dtype else saturate(samples, dtype)


def from_cmyk(inks: np.ndarray, full: float) -> np.ndarray:
    paper = (full - inks[..., :4].astype(np.float32)) / np.float32(full)
    return paper[..., :3] * paper[..., 3:]


def from_full_range_ycbcr(samples: np.ndarray, full: float) -> np.ndarray:
    luma, blue, red = np.moveaxis(samples[..., :3].astype(np.float32), -1, 0)
    blue, red = luma + 1.772 * (blue - (full + 1) // 2), luma + 1.402 * (red - (full + 1) // 2)
    green = (luma - LUMA[0] * red - LUMA[2] * blue) / LUMA[1]
    return np.dstack([red, green, blue]).clip(0, full).astype(np.float32)
