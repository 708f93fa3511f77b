"""Time the same pipelines on feedline and on NVIDIA DALI, on the CPU, and print the ratios.

    python race.py PHOTOS --speech CLIPS         every workload
    python race.py PHOTOS train val --need 2.0   exit 1 unless both are at least twice as fast

Each measurement is a fresh process, and the two libraries take turns. "first" is the first pass
over data that the machine has never seen; "later" is the passes after it; "start" is the time
from import to the first batch of a small pipeline, with compile caches already on disk.
It needs feedline's `test` extra, but no GPU or driver.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True

import numpy as np  # noqa: E402
import race_data  # noqa: E402
from race_workloads import WORKLOADS  # noqa: E402

LATER_PASSES = 2


def batches(module, workload, data, threads):
    """Return a function that yields the next batch's first output."""
    dali = importlib.import_module(module)
    define = dali.pipeline_def(
        batch_size=workload.batch,
        num_threads=threads,
        device_id=None,
        seed=os.getpid(),
        **workload.options,
    )
    pipe = define(lambda: workload.graph(dali, data))()
    pipe.build()
    if not workload.through_torch:
        return lambda: pipe.run()[0]
    plugin = importlib.import_module(f"{module}.plugin.pytorch")
    loader = plugin.DALIGenericIterator([pipe], ["x", "y"], size=-1)
    return lambda: next(loader)[0]["x"]


def measure(module, name, root, threads):
    workload = WORKLOADS[name]
    if workload.through_torch:
        import torch  # noqa: F401  (kept out of "start")
    began = time.perf_counter()
    warm_up = batches(module, workload, root / "warm-up", threads)
    warm_up()
    start = time.perf_counter() - began
    del warm_up

    steps = workload.samples // workload.batch
    began = time.perf_counter()
    step = batches(module, workload, root / "timed", threads)
    rates = []
    for passes in (1, LATER_PASSES):
        for _ in range(steps * passes):
            step()
        now = time.perf_counter()
        rates.append(steps * passes * workload.batch / (now - began))
        began = now

    total = square = count = 0.0
    for _ in range(max(steps // 2, 1)):
        batch = step()
        for i in range(len(batch)):
            sample = np.asarray(batch[i] if workload.through_torch else batch.at(i))
            values = sample.ravel()[::7].astype(np.float64)
            total, square, count = (
                total + values.sum(),
                square + values @ values,
                count + len(values),
            )
    mean = total / count
    return {
        "start": start,
        "first": rates[0],
        "later": rates[1],
        "kind": [sample.ndim, str(sample.dtype)],
        "size": count,
        "mean": mean,
        "std": (square / count - mean**2) ** 0.5,
    }


def same_work(ours, theirs):
    """A coarse guard against timing different work; the conformance kit checks the values."""
    slack = 0.1 * theirs["std"]
    return (
        ours["kind"] == theirs["kind"]
        and abs(ours["size"] / theirs["size"] - 1) < 0.15
        and abs(ours["mean"] - theirs["mean"]) < slack
        and abs(ours["std"] - theirs["std"]) < slack
    )


def race(name, root, args):
    """Return one line of results, and whether the workload meets what was asked."""
    runs = []
    for _ in range(args.rounds):
        pair = []
        for module in (args.module, "nvidia.dali"):
            command = [sys.executable, __file__, "--child", module, name, root, args.threads]
            options = {"capture_output": True, "text": True, "env": race_data.unseen(root)}
            child = subprocess.run(list(map(str, command)), **options)
            if child.returncode:
                cause = (child.stderr.strip().splitlines() or [f"exit {child.returncode}"])[-1]
                return f"{name}: {module} failed: {cause}", False
            pair.append(json.loads(child.stdout.splitlines()[-1]))
        if not same_work(*pair):
            return f"{name}: outputs differ: {pair}", False
        runs.append(pair)
    first, later = (statistics.median(a[k] / b[k] for a, b in runs) for k in ("first", "later"))
    ours, theirs = (statistics.median(run[side]["later"] for run in runs) for side in (0, 1))
    starts = [min(run[side]["start"] for run in runs) for side in (0, 1)]
    line = (
        f"{name}: first {first:.2f}x, later {later:.2f}x ({ours:.0f} vs {theirs:.0f} samples/s),"
        f" start {starts[0]:.1f} vs {starts[1]:.1f} s"
    )
    return line, later >= args.need and first >= args.need_first


def main():
    if sys.argv[1:2] == ["--child"]:
        module, name, root, threads = sys.argv[2:]
        print(json.dumps(measure(module, name, Path(root), int(threads))))
        return 0
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--module", default="feedline")
    parser.add_argument("--speech", type=Path, help="a folder of 16 kHz FLAC clips, for `speech`")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="least ratio on later passes")
    parser.add_argument("--need-first", type=float, default=0, help="least ratio on the first")
    args = parser.parse_intermixed_args()
    available = [name for name in WORKLOADS if args.speech or name != "speech"]
    if unknown := set(args.workloads).difference(available):
        parser.error(f"cannot run {min(unknown)}: the workloads are {', '.join(available)}")
    root = race_data.prepare(args.photos, args.speech)
    short = []
    for name in args.workloads or available:
        line, good = race(name, root, args)
        print(line, flush=True)
        if not good:
            short.append(line)
    if short:
        print(f"{len(short)} short, first: {short[0]}")
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
