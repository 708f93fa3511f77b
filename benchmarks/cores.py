"""How one pipeline uses many cores.

    python cores.py PHOTOS ceiling [train ...]   how many it could keep busy; any machine will do
    python cores.py PHOTOS sweep [train ...]     its speed on 1, 2, 4... threads, up to the cores

The ceiling is all the CPU time of a batch, over the part of it that only one thread can do: that
of the caller of `run` and of the coordinator, less the kernels that they help the workers with.
That counts NumPy's loops and system calls, which release the GIL, so it is lower than a figure
from sampling the GIL. It knows nothing of memory bandwidth; the sweep does. Both need Linux.
"""

import argparse
import os
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import race_data
from endurance import workload_pipeline
from race_workloads import WORKLOADS

FROM_PYTHON = "tokens", "letterbox"
SETTLING = 300  # batches, by which passes have their full length


def settled(name, root, threads, seconds):
    pipe, deadline = workload_pipeline(name, root, num_threads=threads), None
    for _ in range(SETTLING):
        pipe.run()
        deadline = deadline or time.perf_counter() + 3 * seconds
        if time.perf_counter() > deadline:
            break
    return pipe


def run_for(pipe, seconds):
    """Return the batches made, and the time that they took."""
    began, batches = time.perf_counter(), 0
    while (took := time.perf_counter() - began) < seconds:
        pipe.run()
        batches += 1
    return batches, took


class SharedTime:
    """The CPU time that threads outside the pool spend on work which the pool could have done."""

    def __init__(self):
        from feedline._runtime.launch import WORTH_A_THREAD, Run
        from feedline._runtime.threads import ThreadPool

        self.seconds = 0.0
        self._count(Run, "join_in", lambda run: True)
        self._count(Run, "here", lambda run: run.cost >= 2 * WORTH_A_THREAD)
        self._count(ThreadPool, "run", lambda pool, work, threads: threads > 1)

    def _count(self, owner, name, is_shared):
        method = getattr(owner, name)

        def counted(*arguments):
            began, before = time.thread_time(), self.seconds
            method(*arguments)
            if is_shared(*arguments) and "worker" not in threading.current_thread().name:
                self.seconds = before + time.thread_time() - began

        setattr(owner, name, counted)


def ceiling(name, root, seconds):
    shared, pipe = SharedTime(), settled(name, root, 1, seconds)
    (coordinator,) = (t for t in threading.enumerate() if "coordinator" in t.name)
    clock = time.pthread_getcpuclockid(coordinator.ident)

    def times():
        while True:  # until the coordinator is idle, and all that it shared has been counted
            planning = time.clock_gettime(clock)
            time.sleep(0.2)
            if planning == time.clock_gettime(clock):
                return time.process_time(), time.thread_time(), planning - shared.seconds

    before = times()
    batches, _ = run_for(pipe, seconds)
    total, caller, planning = (
        1e6 * (b - a) / batches for a, b in zip(before, times(), strict=True)
    )
    print(
        f"{name}: {total / (caller + planning):.0f} cores. A batch takes {total:,.0f} µs: "
        f"{caller:.0f} to hand out, and {planning:.0f} to plan."
    )


def speed(name, root, seconds, threads):
    pipe = settled(name, root, threads, seconds / 3)
    rounds = [run_for(pipe, seconds / 5) for _ in range(5)]
    rates = [batches * WORKLOADS[name].batch / took for batches, took in rounds]
    print(statistics.median(rates), min(rates), max(rates))


def in_child(*arguments):
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def sweep(name, root, seconds, most):
    counts = sorted({most, *(1 << power for power in range(most.bit_length()))})
    print(f"{name}\n{'threads':>8}{'samples/s':>12}{'least':>10}{'most':>10}{'speed-up':>10}")
    for threads in counts:
        rate, least, best = map(float, in_child("speed", name, root, seconds, threads).split())
        if threads == 1:
            alone = rate
        print(f"{threads:8}{rate:12,.0f}{least:10,.0f}{best:10,.0f}{rate / alone:10.1f}")


def main():
    if sys.argv[1:2] == ["--child"]:
        function, name, root, seconds, *threads = sys.argv[2:]
        return globals()[function](name, root, float(seconds), *map(int, threads))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    parser.add_argument("check", choices=["ceiling", "sweep"])
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--speech", type=Path, help="a folder of 16 kHz FLAC clips")
    parser.add_argument("--seconds", type=float, default=6, help="for each measurement")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="at most")
    args = parser.parse_args()
    root = race_data.prepare(args.photos, args.speech) / "timed"
    left_out = FROM_PYTHON + (() if args.speech else ("speech",))
    for name in args.workloads or [name for name in WORKLOADS if name not in left_out]:
        if args.check == "ceiling":
            print(in_child("ceiling", name, root, args.seconds), end="", flush=True)
        else:
            sweep(name, root, args.seconds, args.threads)
    return 0


if __name__ == "__main__":
    sys.exit(main())
