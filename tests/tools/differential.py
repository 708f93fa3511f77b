"""Compare feedline with the installed DALI on random shapes, types, layouts, arguments and chains.

    python tests/tools/differential.py 5000            that many calls, from seed 0
    python tests/tools/differential.py 300 7 -k resize
    python tests/tools/differential.py 3000 --planned  that many chains, planned against unplanned

Each step of a chain is given the same input in both libraries, so that rounding does not pile up.
DALI runs in a child process, since it can crash. Exits with 1 if there is a difference.
"""

import argparse
import collections
import contextlib
import faulthandler
import itertools
import sys
import tempfile
from dataclasses import replace

import numpy as np
from conformance.casekit import EXACT, HALF
from conformance.operators import Failure, Worker, describe, mismatches
from draws import chains

AGREE, DIFFER, REFUSED, CRASHED = "agree", "differ", "refused by DALI", "crash or hang DALI"
PATIENCE = 30  # seconds for one call of DALI
FEW = 10  # elements, about two pixels: so many may be outliers in the smallest sample


def ask_dali(call, count):
    """In the child process: return DALI's outputs, or its complaint."""
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    try:
        return chains.run("nvidia.dali", [call], count)
    except Exception as error:
        return " ".join(str(error).split("encountered:")[-1].split())[:300]
    finally:
        faulthandler.cancel_dump_traceback_later()


def wrong_elements(ours, theirs, tolerance):
    if tolerance != EXACT and theirs.dtype == np.float16:
        tolerance = replace(tolerance, rel=max(tolerance.rel, HALF.rel))
    if tolerance.levels and theirs.dtype.kind in "iu" and theirs.itemsize > 2:
        # The kit has no case of a wide integer that was rounded from a float.
        tolerance = replace(tolerance, absolute=tolerance.absolute + tolerance.levels)
        theirs = theirs.astype(np.float64)
    return mismatches(ours, theirs, tolerance)


def difference(ours, theirs, tolerance):
    """Describe the first way in which two lists of outputs differ, if there is one."""

    def facts(outputs):
        return [(x.layout, x.samples[0].dtype.name, [s.shape for s in x.samples]) for x in outputs]

    if facts(ours) != facts(theirs):
        return f"got {facts(ours)}, expected {facts(theirs)}"
    for output, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        for index, (got, wanted) in enumerate(zip(one.samples, other.samples, strict=True)):
            wrong = wrong_elements(got, wanted, tolerance)
            if wrong.sum() > max(tolerance.outliers * got.size, FEW * bool(tolerance.outliers)):
                with np.errstate(invalid="ignore"):
                    errors = np.where(wrong, np.abs(got.astype(float) - wanted), -1)
                at = tuple(map(int, np.unravel_index(errors.argmax(), got.shape)))
                return (
                    f"output {output}, sample {index}: {wrong.sum()} of {got.shape} differ; "
                    f"at {at} got {got[at]}, expected {wanted[at]}"
                )
    return None


def judge(step, count, worker):
    """Return a verdict, and what there is to say about it."""
    try:
        theirs = worker.call(ask_dali, step.call, count)
    except Failure:
        return CRASHED, ""
    if isinstance(theirs, str):
        return REFUSED, theirs
    if isinstance(step.result, Exception):
        return DIFFER, f"only feedline refuses it: {describe(step.result)}"
    found = difference(step.result, theirs, step.call.tolerance)
    return (DIFFER, found) if found else (AGREE, "")


def compare(seed, pattern=""):
    """Yield the operator, the verdict and a report for each call, without end.

    The operators take turns to begin a chain.
    """
    rows = chains.chosen(pattern)
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Worker(scratch)) as worker:
        for number, row in enumerate(itertools.cycle(rows)):
            count, steps = chains.chain([seed, number], [row], rows)
            for step in steps:
                verdict, detail = judge(step, count, worker)
                yield step.name, verdict, f"chain {number}: {chains.show(step.call)}\n    {detail}"


def planning_difference(seed):
    """Run a chain whole, planned and unplanned, and describe any change from running its steps."""
    count, steps = chains.planned_chain(seed)
    calls, links = [step.call for step in steps], [step.x for step in steps[1:]]
    for optimize in (True, False) if steps else ():
        settings = {"optimize": optimize, "num_threads": 1 + (seed[-1] + optimize) % 5}
        try:
            whole = chains.run("feedline", calls, count, links, **settings)
            found = difference(whole, steps[-1].result, EXACT)
        except Exception as error:
            found = describe(error)
        if found:
            return "\n    ".join(
                [f"chain {seed[-1]}, {settings}:", *map(chains.show, calls), found]
            )
    return None


def compare_plans(seed):
    for number in itertools.count():
        report = planning_difference([seed, number])
        yield "chains", DIFFER if report else AGREE, report


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("count", type=int)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("-k", metavar="REGEX", default="", help="chooses operators by name")
    parser.add_argument("-v", action="store_true", help="also show what DALI refuses")
    parser.add_argument("--planned", action="store_true", help="compare feedline with itself")
    options = parser.parse_args()
    if not chains.chosen(options.k):
        parser.error("no operator matches")
    faulthandler.enable()
    tally = collections.defaultdict(collections.Counter)
    results = compare_plans(options.seed) if options.planned else compare(options.seed, options.k)
    with contextlib.closing(results):
        for name, verdict, report in itertools.islice(results, options.count):
            tally[verdict][name] += 1
            if verdict in (DIFFER, CRASHED) or (options.v and verdict == REFUSED):
                print(f"{verdict.upper()}, {report}", flush=True)
    for verdict in AGREE, REFUSED, CRASHED, DIFFER:
        names = ", ".join(f"{name} {count}" for name, count in tally[verdict].most_common(8))
        print(
            f"{tally[verdict].total()} {verdict}", f"({names})" * (verdict != AGREE and bool(names))
        )
    return bool(tally[DIFFER])


if __name__ == "__main__":
    sys.exit(main())
