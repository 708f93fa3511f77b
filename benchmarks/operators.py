"""Time every operator on feedline and on NVIDIA DALI, on the CPU, and print the ratios.

    python operators.py                   every operator, in about six minutes
    python operators.py -k 'resize.*large' --cpu

Each case is a pipeline of one operator, run with default settings on inputs that stay in memory:
neither library copies them or calls Python for them. Times are for one batch, and include the
pipeline's own cost, which the row "(only a shape)" shows. A ratio above 1 means feedline is faster.
It needs feedline's `test` extra, but no GPU or driver.
"""

import argparse
import functools
import importlib
import re
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/tools"))  # for its writers of datasets

from operator_cases.scene import SIZES, Scene
from operator_cases.table import CASES, NOT_TIMED

from feedline._core.graph.schema import SCHEMAS

WARM_UP = 3  # runs, which compile the kernels, allocate every buffer and fill the queue
FEWEST_RUNS = 4


def forgotten():
    """Return the operators that have neither a case nor a reason to have none."""
    return sorted(SCHEMAS.keys() - {name.split()[0] for name, _ in CASES} - NOT_TIMED.keys())


def build(library, name, case, scene_of, threads):
    dali = importlib.import_module(library)
    importlib.import_module(f"{library}.tfrecord")
    scene, path = scene_of(dali), name.split()[0]
    is_public = path in SCHEMAS and not path.startswith("_")
    operator = functools.reduce(getattr, path.split("."), dali.fn) if is_public else None

    def graph():
        outputs = case(operator, scene)
        return tuple(outputs) if isinstance(outputs, list) else outputs

    define = dali.pipeline_def(graph, enable_conditionals=path.startswith("_conditional"))
    pipe = define(batch_size=scene.size.batch, num_threads=threads, device_id=None, seed=1)
    pipe.build()
    for node, data in scene.feeds.items():
        pipe.feed_input(node, data)
    return pipe


def seconds_per_batch(pipe, clock, seconds):
    """Time a steady stream of runs, so that as much is prefetched at the end as at the start."""
    for _ in range(WARM_UP):
        pipe.run()
    runs, end, start = 0, time.perf_counter() + seconds, clock()
    while runs < FEWEST_RUNS or time.perf_counter() < end:
        pipe.run()
        runs += 1
    return (clock() - start) / runs


def race(title, name, case, scene_of, options):
    """Print a row, and return its ratio."""
    clock = time.process_time if options.cpu else time.perf_counter

    def measure(library):  # a pipeline that lived on would go on prefetching beside the other
        pipe = build(library, name, case, scene_of, options.threads)
        return seconds_per_batch(pipe, clock, options.seconds)

    rounds = [(measure("feedline"), measure("nvidia.dali")) for _ in range(options.rounds)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{title:<50}{ours * 1e6:>12,.0f}{theirs * 1e6:>12,.0f}{theirs / ours:>8.2f}", flush=True)
    return theirs / ours


def summarize(ratios):
    slower = sum(ratio < 1 for ratio in ratios.values())
    mean = statistics.geometric_mean(ratios.values())
    median = statistics.median(ratios.values())
    print(
        f"\nOf {len(ratios)} ratios, the geometric mean is {mean:.2f} and the median {median:.2f}."
    )
    print(f"{slower} are under 1. The lowest:")
    for title in sorted(ratios, key=ratios.get)[:10]:
        print(f"{title:<50}{ratios[title]:>8.2f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("-k", metavar="REGEX", default="", help="chooses rows by their titles")
    parser.add_argument("--cpu", action="store_true", help="CPU time of all threads, not wall time")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.08, help="for each figure")
    parser.add_argument("--rounds", type=int, default=3, help="figures to take the median of")
    options = parser.parse_args()
    if missing := forgotten():
        sys.exit(f"These operators have neither a case nor a reason: {', '.join(missing)}")
    rows = {
        title: (name, case, dtype, size)
        for (name, dtype), case in sorted(CASES.items())
        for size in SIZES
        if re.search(options.k, title := f"{name}, {dtype}, {size.name}")
    }
    if not rows:
        parser.error("no case matches")
    warnings.showwarning = lambda *details: None  # of old names; DALI overrides a filter

    print(f"{'':<50}{'feedline µs':>12}{'DALI µs':>12}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:

        def measure(title, name, case, dtype, size):
            scene_of = functools.partial(Scene, size=size, dtype=dtype, folder=Path(folder))
            return race(title, name, case, scene_of, options)

        for size in SIZES:
            title = f"(only a shape), {size.name}"
            measure(title, title, lambda op, scene: scene.image().shape(), "uint8", size)
        summarize({title: measure(title, *row) for title, row in rows.items()})


if __name__ == "__main__":
    main()
