"""Check a DALI-compatible module's operators against outputs recorded from NVIDIA DALI."""

import argparse
import collections
import contextlib
import faulthandler
import functools
import importlib
import json
import multiprocessing
import os
import re
import runpy
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True

HERE = Path(__file__).resolve().parent
REFERENCE = "nvidia.dali"
CASE_SECONDS = 300  # under emulation, compiling one kernel can take a minute
RANDOM_COPIES = 32  # of each input sample in a random case's batch
STANDARD_ERRORS = 5.5  # a correct generator exceeds this about once in 10**7 comparisons
BEYOND_RANGE = 30  # draws that may fall outside the recorded range; chance halves with each one


class Failure(Exception):
    """A case did not behave as recorded."""


@dataclass
class Output:
    layout: str
    samples: list


@functools.cache
def load_cases(folder):
    """Return every case in the folder, keyed by `family/name`."""
    import casekit  # imported late so that no bytecode is written beside it

    cases = {}
    for path in sorted(folder.glob("*.py")):
        casekit.REGISTERED.clear()
        runpy.run_path(str(path), run_name=f"cases_{path.stem}")
        for case in casekit.REGISTERED:
            name = f"{path.stem}/{case.name}"
            if name in cases:
                raise ValueError(f"two cases are named {name}")
            cases[name] = case
    return cases


def describe(error):
    text = f"{type(error).__name__}: {' '.join(str(error).split())}"
    return text if len(text) <= 450 else f"{text[:60]} ... {text[-380:]}"


# Running a case


def feed(dali, batch, copies):
    def source():
        return [sample.copy() for sample in batch.samples * copies]

    node = dali.fn.external_source(source=source, batch=True, layout=batch.layout or None)
    return dali.fn.per_frame(node) if batch.framewise else node


def execute(dali, case, seed):
    """Run the case's pipeline and return its outputs, all iterations joined."""
    copies = RANDOM_COPIES if case.sampling else 1
    iterations = case.sampling.count // copies if case.sampling else 1

    def define():
        outputs = case.build(dali, *[feed(dali, batch, copies) for batch in case.inputs])
        return tuple(outputs) if isinstance(outputs, (list, tuple)) else outputs

    options = {"enable_conditionals": True} if case.conditionals else {}
    pipe = dali.pipeline_def(**options)(define)(
        batch_size=case.distinct_samples * copies, num_threads=2, device_id=None, seed=seed
    )
    pipe.build()
    for name, batch in case.feeds.items():
        pipe.feed_input(name, list(batch.samples))
    outputs = {}
    for _ in range(iterations):
        for index, tensors in enumerate(pipe.run()):
            output = outputs.setdefault(index, Output(str(tensors.layout()), []))
            output.samples += [np.array(tensors[i]).copy() for i in range(len(tensors))]
    return list(outputs.values())


def observe(module, folder, name, seed):
    """In the worker process: return a case's outputs, or raise Failure."""
    warnings.showwarning = lambda *details: None  # a filter would not do: DALI overrides them
    faulthandler.dump_traceback_later(CASE_SECONDS, exit=True)
    try:
        dali, case = importlib.import_module(module), load_cases(folder)[name]
        outputs = execute(dali, case, seed)
        if case.invalid and not raises(dali, case.invalid, seed):
            raise Failure("the invalid call did not raise")
        return [] if case.invalid else outputs
    except Failure:
        raise
    except Exception as error:
        raise Failure(describe(error)) from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def raises(dali, case, seed):
    try:
        execute(dali, case, seed)
    except Exception:
        return True
    return False


def probe(module):
    """In the worker process: return the module's version, or raise Failure."""
    try:
        return str(getattr(importlib.import_module(module), "__version__", ""))
    except Exception as error:
        raise Failure(describe(error)) from None


class Worker:
    """A child process that holds the module under test, so a crash or a hang costs one case.

    It works in the folder `scratch`, which receives whatever the operators write.
    """

    def __init__(self, scratch):
        self.pool = None
        self.scratch = scratch

    def call(self, function, *arguments):
        if self.pool is None:
            context = multiprocessing.get_context("spawn")
            self.pool = ProcessPoolExecutor(1, context, os.chdir, (self.scratch,))
        try:
            return self.pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            self.close()
            raise Failure(f"the process crashed or ran for over {CASE_SECONDS} s") from None

    def close(self):
        if self.pool is not None:
            self.pool.shutdown()
            self.pool = None


# Shapes, types and values


def signature(case, output):
    """What must match exactly, whatever the tolerance."""
    shapes = [list(sample.shape) for sample in output.samples]
    facts = {
        "sample count": len(shapes),
        "dtype": sorted({sample.dtype.name for sample in output.samples}),
        "layout": output.layout,
        "ndim": sorted({len(shape) for shape in shapes}),
    }
    if case.sampling is None:
        facts["shapes"] = shapes
    elif case.sampling.fixed_shape:
        step = case.distinct_samples
        facts["shapes"] = [sorted({str(s) for s in shapes[i::step]}) for i in range(step)]
    return facts


def mismatches(got, want, tol):
    """Return a mask of the elements that are out of tolerance."""
    kind = want.dtype.kind
    if kind == "b" or (kind in "iu" and want.itemsize > 2):
        return got != want
    got, want = got.astype(np.float64), want.astype(np.float64)
    finite = np.isfinite(want)
    size = np.where(finite, np.abs(want), 0)
    allowed = tol.rel * size + tol.peak * size.max(initial=0) + tol.absolute
    if kind != "f":
        allowed = np.maximum(allowed, tol.levels)
    with np.errstate(invalid="ignore"):
        close = finite & (np.abs(got - want) <= allowed)
    return ~(close | (got == want) | (np.isnan(got) & np.isnan(want)))


def compare_values(where, output, recorded, tol):
    start = 0
    for index, got in enumerate(output.samples):
        want = recorded[start : start + got.size].reshape(got.shape)
        start += got.size
        wrong = mismatches(got, want, tol)
        if wrong.sum() > tol.outliers * got.size:
            error = np.abs(got[wrong].astype(np.float64) - want[wrong].astype(np.float64))
            worst = tuple(np.argwhere(wrong)[error.argmax()].tolist())
            raise Failure(
                f"{where} sample {index}: {wrong.sum()} of {got.size} elements differ; "
                f"at {list(worst)} got {got[worst]}, expected {want[worst]}"
            )


# Distributions


def draws_of(case, outputs):
    """Return the draws of each measured quantity, kept apart for each distinct input sample."""
    sampling, pooled = case.sampling, collections.defaultdict(list)
    for position, samples in enumerate(zip(*(output.samples for output in outputs))):
        index = position % case.distinct_samples
        if sampling.within:
            low, high = sampling.within
            if not all(((sample >= low) & (sample <= high)).all() for sample in samples):
                raise Failure(f"a value lies outside [{low}, {high}]")
        if sampling.measure is None:
            quantities = {f"output {i}": sample for i, sample in enumerate(samples)}
        else:
            try:
                quantities = sampling.measure(index, *samples)
            except (ValueError, IndexError, ZeroDivisionError) as error:
                raise Failure(f"the outputs cannot be measured: {describe(error)}") from None
        for name, values in quantities.items():
            pooled[f"{name} of sample {index}"].append(np.ravel(values))
    return {name: np.concatenate(parts).astype(np.float64) for name, parts in pooled.items()}


def summarise(draws):
    """Reduce draws to moments, range and a few points of the cumulative distribution."""
    values, counts = np.unique(draws, return_counts=True)
    slack = 1e-5 * max(np.abs(values).max(), 1e-3)
    cuts = np.unique(np.quantile(draws, np.linspace(0.05, 0.95, 10), method="lower")) + slack
    discrete = len(values) <= 16 and counts.min() >= 30
    return {
        "count": draws.size,
        "mean": draws.mean(),
        "variance": draws.var(),
        "fourth moment": ((draws - draws.mean()) ** 4).mean(),
        "range": [values[0] - slack, values[-1] + slack],
        "slack": slack,
        "support": values.tolist() if discrete else None,
        "cumulative": [[cut, (draws <= cut).mean()] for cut in cuts],
    }


def compare_distribution(name, draws, want):
    if draws is None or not draws.size or not np.isfinite(draws).all():
        raise Failure(f"{name}: missing or not finite")
    if want["support"]:
        stray = np.abs(draws[:, None] - want["support"]).min(axis=1) > want["slack"]
        if stray.any():
            raise Failure(f"{name}: got {draws[stray][0]:g}, expected one of {want['support']}")
    low, high = want["range"]
    if max((draws < low).sum(), (draws > high).sum()) > BEYOND_RANGE:
        seen = f"[{draws.min():g}, {draws.max():g}]"
        raise Failure(f"{name}: range {seen}, expected about [{low:g}, {high:g}]")

    unit = STANDARD_ERRORS * np.sqrt(1 / draws.size + 1 / want["count"])
    variance, slack = want["variance"], want["slack"]
    spread = np.sqrt(max(want["fourth moment"] - variance**2, 0))
    # The terms in unit**2 cover rare events and two-point laws, where errors are not yet normal.
    rare = (high - low) * unit**2 / 8
    checks = [
        ("mean", draws.mean(), want["mean"], unit * np.sqrt(variance) + rare + slack),
        ("variance", draws.var(), variance, unit * spread + rare * (high - low) + slack**2),
    ]
    for cut, share in want["cumulative"]:
        allowed = unit * np.sqrt(share * (1 - share)) + unit**2 / 2
        checks.append((f"share up to {cut:.4g}", (draws <= cut).mean(), share, allowed))
    for what, got, expected, allowed in checks:
        if abs(got - expected) > allowed:
            raise Failure(f"{name}: {what} is {got:.5g}, expected {expected:.5g} +- {allowed:.2g}")


# Recording and checking


def record(name, case, outputs):
    """Return the case's entries for the archive."""
    facts = {"outputs": [signature(case, output) for output in outputs]}
    entries = {}
    if case.sampling:
        facts["draws"] = {key: summarise(draws) for key, draws in draws_of(case, outputs).items()}
    else:
        for index, output in enumerate(outputs):
            entries[f"{name}#{index}"] = np.concatenate([s.ravel() for s in output.samples])
    entries[name] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    return entries


def check(name, case, outputs, archive):
    if name not in archive:
        raise Failure("no recorded result")
    facts = json.loads(archive[name].tobytes())
    if len(outputs) != len(facts["outputs"]):
        raise Failure(f"{len(outputs)} outputs, expected {len(facts['outputs'])}")
    for index, (output, expected) in enumerate(zip(outputs, facts["outputs"])):
        for what, got in signature(case, output).items():
            if got != expected[what]:
                raise Failure(f"output {index}: {what} {got!r}, expected {expected[what]!r}"[:400])
        if not case.sampling:
            compare_values(f"output {index}", output, archive[f"{name}#{index}"], case.tol)
    if case.sampling:
        draws = draws_of(case, outputs)
        for key, want in facts["draws"].items():
            compare_distribution(key, draws.get(key), want)


def read_archive(path):
    if not path.exists():
        return {}
    with np.load(path) as archive:
        return dict(archive)


def run(args, cases, selected, worker):
    """Check or record the selected cases and return the names of those that failed."""
    try:
        version = worker.call(probe, args.module)
    except Failure as failure:
        print(f"FAIL every case: cannot import {args.module}: {failure}")
        return set(selected)
    archive, failed = read_archive(args.expected), set()
    if args.record:
        kept = cases.keys() - set(selected)
        archive = {key: value for key, value in archive.items() if key.split("#")[0] in kept}
        archive["#recorded from"] = np.array(f"{args.module} {version}")
    for name in selected:
        try:
            outputs = worker.call(observe, args.module, args.cases, name, args.seed)
            if args.record:
                archive.update(record(name, cases[name], outputs))
            else:
                check(name, cases[name], outputs, archive)
        except Failure as failure:
            failed.add(name)
            print(f"FAIL {name}: {failure}", flush=True)
    if args.record:
        with args.expected.open("wb") as file:
            np.savez_compressed(file, **archive)
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--module", help="the module under test (default: feedline)")
    parser.add_argument("--record", action="store_true", help=f"record from {REFERENCE}")
    parser.add_argument("-k", metavar="PATTERN", default="", help="regex on `family/name`")
    parser.add_argument("--cases", metavar="DIR", type=Path, default=HERE / "cases")
    parser.add_argument("--expected", metavar="FILE", type=Path, default=HERE / "expected.npz")
    parser.add_argument("--seed", type=int, default=1, help="pipeline seed for the random cases")
    args = parser.parse_args()
    if args.record and args.module not in (None, REFERENCE):
        parser.error(f"results are recorded from {REFERENCE} only")
    if not args.record and not args.expected.is_file():
        parser.error(f"{args.expected} does not exist")
    args.module = args.module or (REFERENCE if args.record else "feedline")
    args.cases = args.cases.resolve()

    cases = load_cases(args.cases)
    selected = [name for name in cases if re.search(args.k, name)]
    if not selected:
        parser.error("no case matches")
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Worker(scratch)) as worker:
        failed = run(args, cases, selected, worker)

    totals = collections.Counter(name.split("/")[0] for name in selected)
    failures = collections.Counter(name.split("/")[0] for name in failed)
    for family, total in totals.items():
        print(f"{family:<14}{total - failures[family]:>4} / {total}")
    print(f"{len(selected) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
