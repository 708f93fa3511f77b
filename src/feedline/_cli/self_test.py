"""Compares a GPU's results with the CPU's: `python -m feedline._cli.self_test NUMBER PART`.

The CUDA back end runs this before it first uses a GPU. PART is "images" or "arrays".
"""

import io
import sys
from typing import Any

import numpy as np
from PIL import Image

from feedline import fn, math, pipeline_def, types


def _images(device: str) -> list[tuple[Any, float]]:
    """Return outputs, each with how far it may be from the CPU's."""
    pixels = np.random.default_rng(0).integers(0, 256, (67, 91, 3), np.uint8)
    files = {"4:2:0": io.BytesIO(), "4:4:4": io.BytesIO()}
    for subsampling, file in files.items():
        Image.fromarray(pixels).save(file, "JPEG", quality=80, subsampling=subsampling)
    source = fn.external_source([[file.getvalue() for file in files.values()]])
    image = fn.decoders.image(source, device="mixed" if device == "gpu" else "cpu")
    small = fn.resize(image, size=(32, 40))
    return [
        (image, 0),
        (small, 1),
        (fn.crop_mirror_normalize(image, crop=(20, 24), mirror=1, mean=9, std=7), 1e-4),
        (fn.rotate(image, angle=20, fill_value=0), 1),
        (fn.gaussian_blur(image, sigma=1), 1),
        (fn.equalize(image), 0),
        (fn.pad(image, shape=(70, 100, 3)), 0),
    ]


def _arrays(device: str) -> list[tuple[Any, float]]:
    random = np.random.default_rng(0)
    signals = [random.normal(size=length).astype(np.float32) for length in (700, 900)]
    signal: Any = fn.external_source([signals], device=device)
    power = fn.spectrogram(fn.preemphasis_filter(signal), window_length=64, window_step=32)
    levels = fn.to_decibels(fn.mel_filter_bank(power, nfilter=4))
    return [
        (math.abs(signal * 3 + 1), 1e-4),
        (math.clamp(signal // 2, -0.1, 0.2), 1e-6),
        (fn.cast(signal * 99, dtype=types.INT16) // 7 % 5, 0),
        (fn.reductions.max(signal), 0),
        (fn.normalize(levels, axes=[1]), 1e-2),
    ]


def _results(part: str, device: str, number: int) -> list[tuple[list[np.ndarray], float]]:
    tolerances: list[float] = []

    def graph() -> tuple[Any, ...]:
        outputs, allowed = zip(*{"images": _images, "arrays": _arrays}[part](device), strict=True)
        tolerances.extend(allowed)
        return outputs

    pipe = pipeline_def(graph)(batch_size=2, num_threads=2, device_id=number)
    batches = pipe.run()
    if device == "gpu" and getattr(batches[0], "stream", None) is None:
        raise RuntimeError("the pipeline did not use the GPU.")
    samples = [[np.array(s, np.float64) for s in batch.as_cpu()] for batch in batches]
    return list(zip(samples, tolerances, strict=True))


def main(number: int, part: str) -> str | None:
    """Return what is wrong, if anything is."""
    results = zip(_results(part, "gpu", number), _results(part, "cpu", number), strict=True)
    for position, ((found, allowed), (wanted, _)) in enumerate(results):
        for one, other in zip(found, wanted, strict=True):
            if one.shape != other.shape or not (np.abs(one - other) <= allowed).all():
                return f"output {position} of the test differs from the CPU's."
    return None


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2]))
