"""Feeds mutated FLAC and WAV files to the decoder: `python tests/tools/fuzz_flac.py COUNT [SEED]`.

Each must give an error, the original sound or, if it is still a sound file by its own checks, what
libsndfile reads. Set FEEDLINE_CHECK_BOUNDS=1, so that a stray access stops the process.
"""

import io
import sys

import numpy as np
import soundfile
from fuzzing import mutated
from support import pipeline

from feedline import PipelineError, fn

FLAC_FACTS = 42  # bytes that no checksum covers


def originals():
    random = np.random.default_rng(0)
    for frames, channels, kind, subtype, level in [
        (2500, 1, "FLAC", "PCM_16", 0),
        (4200, 2, "FLAC", "PCM_16", 1),
        (300, 2, "FLAC", "PCM_24", 0.6),
        (100, 3, "FLAC", "PCM_S8", 0.6),
        (40, 1, "FLAC", "PCM_16", 0.6),
        (20, 2, "WAV", "PCM_16", None),
        (20, 3, "WAVEX", "PCM_24", None),
    ]:
        tone = 0.4 * np.sin(np.arange(frames)[:, None] * 0.3)
        values, file = tone + random.normal(0, 0.003, (frames, channels)), io.BytesIO()
        soundfile.write(file, values, 8000, subtype, format=kind, compression_level=level)
        yield file.getvalue()


def by_library(data, frames):
    try:
        return soundfile.read(io.BytesIO(data), frames, dtype="float32", always_2d=True)[0]
    except soundfile.LibsndfileError:
        return None


def is_right(got, data, original):
    if np.array_equal(got, by_library(original, -1)):
        return True
    if data.startswith(b"fLaC") and data[:FLAC_FACTS] == original[:FLAC_FACTS]:
        return False
    wanted = by_library(data, len(got))
    return wanted is None or np.array_equal(got, wanted, equal_nan=True)


def main(count, seed=0):
    random, files, accepted = np.random.default_rng(seed), list(originals()), 0

    def graph():
        return fn.decoders.audio(fn.external_source(lambda: [np.frombuffer(data, np.uint8)]))[0]

    pipe = pipeline(graph, 1, prefetch_queue_depth=1, exec_async=False, num_threads=1)
    for number in range(count):
        data = mutated(original := files[number % len(files)], random, 130)
        try:
            got = pipe.run()[0].at(0)
        except PipelineError:
            continue
        if not is_right(got, data, original):
            sys.exit(f"mutant {number} of seed {seed} has other values: {data.hex()}")
        accepted += 1
    print(f"{accepted} decoded, {count - accepted} refused")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
