"""The device form of spectrograms: our kernel cuts the frames, and cuFFT transforms them."""

from typing import Any

import numpy as np

from feedline._compiler.kernel import round_up
from feedline._core.data.batch import Batch
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.audio.signals import FLOAT
from feedline._operators.audio.spectra import operators as spectra
from feedline._operators.audio.spectra.gpu_kernels import cut_frames
from feedline._operators.context import Context
from feedline._operators.gpu import Arrays

_FRAMES_STEP = 64  # cuFFT makes a plan for each count of frames, so there must be few counts


def take_spectra(
    input: Recipe, shapes: np.ndarray, layout: str, framing: spectra.Framing, context: Context
) -> Batch:
    size, window, step, start, reflects, power = framing
    counts, bins = shapes[:, layout.index("t")], size // 2 + 1
    room = round_up(max(int(counts.max()), 1), _FRAMES_STEP)

    def transform(xp: Any, frames: Any, out: Any) -> None:
        levels = xp.absolute(xp.fft.rfft(frames, size))
        levels = xp.square(levels) if power == 2 else levels
        out[...] = levels if layout == "tf" else levels.transpose(0, 2, 1)

    arrays = Arrays(len(input), context)
    frames = arrays.empty((len(input), room, len(window)), FLOAT)
    arrays.tasks.launch(
        cut_frames,
        counts * len(window),
        source=arrays.view_of(context.stored(input)).memory,
        target=arrays.samples_of(frames).memory,
        window=(arrays.tasks.keep(window), window.nbytes),
        start=start,
        step=step,
        reflects=reflects,
    )
    results = arrays.empty((len(input), *((room, bins) if layout == "tf" else (bins, room))), FLOAT)
    arrays.compute(transform, frames, results)
    return arrays.batch_of(results, shapes, shapes, layout)
