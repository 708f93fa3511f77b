"""Time dynamic mode on feedline and on NVIDIA DALI, on the CPU.

    python dynamic.py PHOTOS          ResNet-50's training input as a loop, and single calls
    python dynamic.py PHOTOS --need   exit 1 unless the loop is 5 times DALI's best and 0.85 of our
                                      pipeline, and no single call is dearer than DALI's

Each measurement is a fresh process, and they take turns. DALI's best is that of its evaluation
modes, with and without `capture`. Rates are of the epochs after the first.
"""

import argparse
import importlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

sys.dont_write_bytecode = True

import numpy as np  # noqa: E402
import race  # noqa: E402
import race_data  # noqa: E402
from race_workloads import IMAGENET, WORKLOADS  # noqa: E402

TRAIN = WORKLOADS["train"]
MODES = "eager", "deferred", "sync_cpu"
OURS = ["feedline pipeline", "feedline eager", "feedline eager capture"]
THEIRS = [f"nvidia.dali {mode}{capture}" for mode in MODES for capture in ("", " capture")]
SECONDS, CALLS, REPEATS = 3, 300, 7


def training_epoch(ndd, types, reader, rng, capture):
    """race.py's `train`. The arguments are literals, which DALI's capture mode needs."""
    for files, labels in reader.next_epoch(batch_size=TRAIN.batch, capture=capture):
        images = ndd.decoders.image_random_crop(
            files, random_area=[0.08, 1.0], num_attempts=100, rng=rng
        )
        images = ndd.resize(images, size=(224, 224), interp_type=types.INTERP_TRIANGULAR)
        mirror = ndd.random.coin_flip(batch_size=50, rng=rng)
        images = ndd.crop_mirror_normalize(
            images, mirror=mirror, mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]
        )
        labels.evaluate()
        yield images.evaluate()


def loop_rate(data, threads, module, mode, capture=""):
    if mode == "pipeline":
        step = race.batches(module, TRAIN, data, threads)

        def epoch():
            return (step() for _ in range(TRAIN.samples // TRAIN.batch))
    else:
        ndd = importlib.import_module(f"{module}.experimental.dynamic")
        types = importlib.import_module(f"{module}.types")
        ndd.set_num_threads(threads)
        ndd.EvalMode[mode].__enter__()
        reader = ndd.readers.File(file_root=str(data / "photos"), random_shuffle=True)
        rng = ndd.random.RNG()

        def epoch():
            return training_epoch(ndd, types, reader, rng, bool(capture))

    for last in epoch():  # noqa: B007
        pass
    values = np.stack([np.asarray(sample) for sample in last])
    assert values.shape == (TRAIN.batch, 3, 224, 224) and values.dtype == np.float32
    assert abs(values.mean()) < 255 / IMAGENET["std"][0] / 4 and 0.5 < values.std() < 2
    began, steps = time.perf_counter(), 0
    while time.perf_counter() - began < SECONDS:
        steps += sum(1 for _ in epoch())
    return steps * TRAIN.batch / (time.perf_counter() - began)


def call_times(module, mode):
    """Return the least microseconds to call an operator on a small tensor and read its result."""
    ndd = importlib.import_module(f"{module}.experimental.dynamic")
    vector = ndd.tensor(np.arange(16, dtype=np.float32))
    image = ndd.tensor(np.arange(32 * 32 * 3).reshape(32, 32, 3).astype(np.uint8), layout="HWC")
    calls = {
        "x + 1": lambda _: vector + 1,
        "x + i": lambda number: vector + number,
        "cast": lambda _: ndd.cast(vector, dtype=ndd.int32),
        "reductions.sum": lambda _: ndd.reductions.sum(vector),
        "random.uniform": lambda _: ndd.random.uniform(shape=16),
        "flip": lambda _: ndd.flip(image),
        "resize": lambda _: ndd.resize(image, size=(16, 16)),
        "crop_mirror_normalize": lambda _: ndd.crop_mirror_normalize(image, mean=[128.0]),
    }
    times = dict.fromkeys(calls, float("inf"))
    numbers = itertools.count()
    with ndd.EvalMode[mode]:
        for name, call in [*calls.items()] * REPEATS:
            began = time.perf_counter()
            for number in itertools.islice(numbers, CALLS):
                call(number).evaluate()
            times[name] = min((time.perf_counter() - began) / CALLS * 1e6, times[name])
    return times


def in_child(*words):
    command = [sys.executable, __file__, "--child", *map(str, words)]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def compare_loops(data, threads, rounds):
    rates = {name: [] for name in OURS + THEIRS}
    for _ in range(rounds):
        for name, found in rates.items():
            found.append(in_child("loop", data, threads, *name.split()))
    medians = {name: statistics.median(found) for name, found in rates.items()}
    for name, found in rates.items():
        print(f"{name}: {medians[name]:.0f} samples/s ({min(found):.0f} to {max(found):.0f})")
    pipeline, *loops = map(medians.get, OURS)
    lead, share = min(loops) / max(map(medians.get, THEIRS)), min(loops) / pipeline
    print(f"Our slower loop is {lead:.2f} times DALI's best, and {share:.2f} of our pipeline.")
    return lead >= 5 and share >= 0.85


def compare_calls(rounds):
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(in_child("calls", "feedline", "eager"))
        theirs += [in_child("calls", "nvidia.dali", mode) for mode in MODES]
    pairs = {name: [min(run[name] for run in runs) for runs in (ours, theirs)] for name in ours[0]}
    for name, (own, other) in pairs.items():
        print(f"{name}: {own:.0f} us, against DALI's best of {other:.0f}")
    return all(own <= other for own, other in pairs.values())


def main():
    if sys.argv[1:2] == ["--child"]:
        warnings.simplefilter("error", UserWarning)  # as when DALI captures nothing
        kind, *words = sys.argv[2:]
        is_loop = kind == "loop"
        found = (
            loop_rate(Path(words[0]), int(words[1]), *words[2:]) if is_loop else call_times(*words)
        )
        print(json.dumps(found))
        return 0
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--need", action="store_true", help="fail if a figure falls short")
    args = parser.parse_args()
    data = race_data.prepare(args.photos) / "timed"
    results = compare_loops(data, args.threads, args.rounds), compare_calls(args.rounds)
    return args.need and not all(results)


if __name__ == "__main__":
    sys.exit(main())
