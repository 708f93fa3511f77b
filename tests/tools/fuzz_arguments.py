"""Give every operator in the registry hostile arguments and inputs, with bounds checks on.

    python tests/tools/fuzz_arguments.py              every way to spoil every argument and input
    python tests/tools/fuzz_arguments.py 7 -k resize  other random choices, for some operators
    python tests/tools/fuzz_arguments.py --ways 4     only so many ways for each

The outcome must be a result or a clear error: no crash, hang, bare error from NumPy, warning or
unwritten memory. Trials run in a child process with little memory. Exits with 1 if any fails.
"""

import argparse
import collections
import contextlib
import logging
import multiprocessing
import os
import re
import resource
import signal
import sys
import tempfile
import zlib
from pathlib import Path

os.environ.update(FEEDLINE_CHECK_BOUNDS="1", FEEDLINE_CUDA="0", OPENBLAS_NUM_THREADS="1")
sys.path += [str(Path(__file__).parents[2] / folder) for folder in ("tests", "benchmarks")]

import numpy as np
from hostile import judging, spoiling
from hostile.calls import EXEMPT, valid_calls

from feedline._core.graph.schema import SCHEMAS

MEMORY = 1 << 30  # bytes that an operator may add to what the process and its libraries hold
PATIENCE = 5, 20  # seconds of CPU for a trial, and for its second try: it may have been compiling


def trials(name, folder, options):
    """Yield a call, what was spoiled in it, and whether another operator is to be fused with it."""
    key = [options.seed, zlib.crc32(name.encode())]
    calls = valid_calls(name, folder, options.seed, draws=min(options.ways or 12, 12))
    assert calls, "it needs a case in benchmarks/operator_cases or tests/tools/hostile/calls.py"
    yield calls[0], None, False
    for place, (target, ways) in enumerate(spoiling.spoilers(calls).items()):
        for way in np.random.default_rng([*key, place]).permutation(len(ways))[: options.ways]:
            random = np.random.default_rng([*key, place, way])
            call = spoiling.trial(calls, target, ways[way], random)
            yield call, target, SCHEMAS[name].makes_recipe and random.random() < 0.2


def judge(call, target, is_fused):
    fault, refusal = judging.outcome(call, is_fused)
    if target is None:
        return fault or (refusal and f"its valid call is refused: {refusal}"), call
    if not fault and (freed := judging.without_rivals(call, target, refusal)):
        return judging.outcome(freed, is_fused)[0], freed
    return fault, call


def limit_memory():
    status = Path("/proc/self/status")
    held = re.search(r"VmData:\s*(\d+)", status.read_text())[1] if status.exists() else 1 << 19
    most = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (int(held) * 1024 + MEMORY, most))


def work(names, first, is_retry, options, parent):
    """In the child: go on from a trial of the first operator, and tell the parent of each step."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    logging.disable()
    with contextlib.chdir(tempfile.mkdtemp(dir=options.folder)):
        for name in names:
            limit_memory()
            parent.send(("finding", name, None, name))
            signal.setitimer(signal.ITIMER_PROF, 30 * PATIENCE[1])
            for number, trial in enumerate(trials(name, Path.cwd(), options)):
                if number >= first:
                    parent.send(("trying", name, number, spoiling.show(trial[0])))
                    signal.setitimer(signal.ITIMER_PROF, PATIENCE[is_retry])  # which kills us
                    (fault, call), is_retry = judge(*trial), False
                    if fault:
                        parent.send((fault, name, number, spoiling.show(call)))
            first = 0


def results(names, options):
    """Yield each trial as it starts, and each fault. A child that dies is replaced."""
    first, is_retry, context = 0, False, multiprocessing.get_context("fork")
    while names:
        messages, sender = context.Pipe(duplex=False)
        child = context.Process(target=work, args=(names, first, is_retry, options, sender))
        child.start()
        sender.close()
        with contextlib.suppress(EOFError):
            while True:
                kind, name, number, shown = messages.recv()
                yield kind, name, shown
        child.join()
        if not child.exitcode:
            return
        hung = child.exitcode == -signal.SIGPROF
        is_retry = hung and not (is_retry and (name, number) == (names[0], first))
        if not is_retry:
            yield "it hangs" if hung else f"it ends the process ({child.exitcode})", name, shown
        is_lost = number is None or child.exitcode > 0
        names, first = names[names.index(name) + is_lost :], 0 if is_lost else number + 1 - is_retry


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("-k", metavar="REGEX", default="", help="chooses operators by name")
    parser.add_argument("--ways", type=int, help="for each argument and input; all by default")
    options = parser.parse_args()
    names = [name for name in SCHEMAS if name not in EXEMPT and re.search(options.k, name)]
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as options.folder:
        for kind, name, shown in results(names, options):
            is_fault = kind not in ("finding", "trying")
            key = (kind.split(": ")[0], name) if is_fault else kind
            counts[key] += 1
            if is_fault and counts[key] == 1:
                print(f"{kind}\n    {shown}", flush=True)
    tried, _ = counts.pop("trying", 0), counts.pop("finding", 0)
    print(f"{len(names)} operators, {tried} trials, {counts.total()} faults")
    return bool(counts)


if __name__ == "__main__":
    sys.exit(main())
