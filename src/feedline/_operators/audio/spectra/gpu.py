"""The device form of spectrograms, which is array code."""

from typing import Any

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch
from feedline._operators.audio.signals import FLOAT
from feedline._operators.audio.spectra import operators as spectra
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays

_FRAMES_STEP = 64  # cuFFT makes a plan for each count of frames, so there must be few counts


def take_spectra(
    input: Batch, shapes: np.ndarray, layout: str, framing: spectra.Framing, context: Context
) -> Batch:
    size, window, step, start, reflects, power = framing
    frames, bins = (
        round_up(max(int(shapes[:, layout.index("t")].max()), 1), _FRAMES_STEP),
        size // 2 + 1,
    )

    def transform(xp: Any, values: Any, lengths: Any, weights: Any, out: Any) -> None:
        places, lengths = (
            xp.arange(start, start + (frames - 1) * step + len(window)),
            lengths[:, None],
        )
        period = xp.maximum(2 * lengths - 2, 1)
        mirrored = xp.minimum(places % period, period - places % period)
        signals = xp.take_along_axis(values, mirrored, axis=1)
        if not reflects:
            signals = xp.where((places >= 0) & (places < lengths), signals, np.float32(0))
        windows = signals[:, xp.arange(frames)[:, None] * step + xp.arange(len(window))]
        levels = xp.absolute(xp.fft.rfft(windows * weights, size))
        levels = xp.square(levels) if power == 2 else levels
        out[...] = levels if layout == "tf" else levels.transpose(0, 2, 1)

    arrays = Arrays(len(input), context)
    values = arrays.padded(input, input.volumes[:, None])
    results = arrays.empty(
        (len(input), *((frames, bins) if layout == "tf" else (bins, frames))), FLOAT
    )
    arrays.compute(transform, values, input.volumes, window, results)
    return arrays.batch_of(results, shapes, shapes, layout)
