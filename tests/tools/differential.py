"""Compare feedline with the installed DALI on random shapes, types, layouts, arguments and chains.

    python tests/tools/differential.py 5000            that many calls, from seed 0
    python tests/tools/differential.py 300 7 -k resize
    python tests/tools/differential.py 3000 --planned  that many chains, planned against unplanned
    python tests/tools/differential.py 3000 --dynamic  both libraries' dynamic modes, and our lazy
                                                       chains against our pipelines
    python tests/tools/differential.py 3 --forms       each argument form in DALI's schemas,
                                                       on that many calls of each operator

Each step of a chain is given the same input in both libraries, so that rounding does not pile up.
DALI runs in a child process, since it can crash. Exits with 1 if there is a difference.
"""

import argparse
import collections
import contextlib
import faulthandler
import functools
import itertools
import logging
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the conformance kit

from conformance.casekit import EXACT, HALF, Tolerance
from conformance.operators import Failure, Worker, describe, mismatches
from draws import chains, dynamic
from forms import bases, known, schemas, variations

from feedline._core.graph.schema import SCHEMAS

AGREE, DIFFER, REFUSED, CRASHED = "agree", "differ", "refused by DALI", "crash or hang DALI"
KNOWN, UNTRIED = "differ on purpose", "with arguments that DALI took in no form"
PATIENCE = 30  # seconds for one call of DALI
FEW = 10  # elements, about two pixels: so many may be outliers in the smallest sample
# A form may change the arithmetic, so its call's own tolerance does not hold.
ROUGH = Tolerance(levels=2, rel=2e-3, peak=1e-2, absolute=1e-5, outliers=0.05)
_ONLY_IN_PIPELINES = {"types.Constant"}


def ask_dali(call, count, run=chains.run):
    """In the child process: return DALI's outputs, or its complaint."""
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    try:
        return run("nvidia.dali", [call], count)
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


def judge(step, count, worker, run=chains.run):
    """Return a verdict, and what there is to say about it."""
    try:
        theirs = worker.call(ask_dali, step.call, count, run)
    except Failure:
        return CRASHED, ""
    if isinstance(theirs, str):
        return REFUSED, theirs
    if isinstance(step.result, Exception):
        return DIFFER, f"only feedline refuses it: {describe(step.result)}"
    found = difference(step.result, theirs, step.call.tolerance)
    return (DIFFER, found) if found else (AGREE, "")


def in_dynamic_mode(step, count):
    try:
        return replace(step, result=dynamic.run("feedline", [step.call], count))
    except Exception as error:
        return replace(step, result=error)


def lazy_difference(steps, count):
    """Run a chain in dynamic mode, reading only its end, and describe any change."""
    steps = [step for step in steps if not isinstance(step.result, Exception)]
    if not steps or any(step.call.function in _ONLY_IN_PIPELINES for step in steps):
        return None
    calls, links = [step.call for step in steps], [step.x for step in steps[1:]]
    try:
        found = difference(dynamic.run("feedline", calls, count, links), steps[-1].result, EXACT)
    except Exception as error:
        found = describe(error)
    return found and "\n    ".join([*map(chains.show, calls), found])


def compare(seed, pattern="", is_dynamic=False):
    """Yield the operator, the verdict and a report for each call, without end.

    The operators take turns to begin a chain.
    """
    rows = chains.chosen(pattern)
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Worker(scratch)) as worker:
        for number, row in enumerate(itertools.cycle(rows)):
            count, steps = chains.chain([seed, number], [row], rows)
            for step in steps:
                if not is_dynamic:
                    verdict, detail = judge(step, count, worker)
                elif isinstance(step.result, Exception):
                    continue  # whether it is rightly refused is judged on pipelines
                else:
                    own = in_dynamic_mode(step, count)
                    verdict, detail = judge(own, count, worker, dynamic.run)
                    if verdict == DIFFER and "src_dims" in step.call.arguments:
                        verdict = KNOWN  # DALI ignores it there; the chain's check still holds
                yield step.name, verdict, f"chain {number}: {chains.show(step.call)}\n    {detail}"
            if is_dynamic and (found := lazy_difference(steps, count)):
                yield "chains", DIFFER, f"chain {number}, against our pipeline: {found}"


def random_difference(ours, theirs, call):
    """The values are each library's own, but those for a list of equal inputs are equal."""

    def kinds(outputs):
        return [(x.layout, x.samples[0].dtype.name, x.samples[0].ndim) for x in outputs]

    if kinds(ours) != kinds(theirs):
        return f"got {kinds(ours)}, expected {kinds(theirs)}"
    is_listed = call.inputs and isinstance(call.inputs[0], chains.Listed)
    return difference(ours[::2], ours[1::2], EXACT) if is_listed else None


class FormJudge:
    """Asks DALI first, and feedline only about what DALI takes."""

    def __init__(self, worker):
        self._worker, self._latest = worker, (None, None)

    def _theirs(self, call):
        if self._latest[0] is not call:
            try:
                self._latest = call, self._worker.call(ask_dali, call, bases.COUNT)
            except Failure:
                self._latest = call, None
        return self._latest[1]

    def works_in_dali(self, call):
        return isinstance(self._theirs(call), list)

    def verdict(self, name, call):
        if not self.works_in_dali(call):
            return (REFUSED, complaint) if (complaint := self._theirs(call)) else (CRASHED, "")
        try:
            ours = chains.run("feedline", [call], bases.COUNT, num_threads=1)
        except Exception as error:
            return DIFFER, f"only feedline refuses it: {describe(error)}"
        shuffles = any("shuffle" in key and value for key, value in call.arguments.items())
        if shuffles or (SCHEMAS[name].is_random and "readers." not in name):
            found = random_difference(ours, self._theirs(call), call)
        else:
            absolute = max(ROUGH.absolute, call.tolerance.absolute)
            levels = max(ROUGH.levels, call.tolerance.levels)
            tolerance = replace(ROUGH, absolute=absolute, levels=levels)
            found = difference(ours, self._theirs(call), tolerance)
        return (DIFFER, found) if found else (AGREE, "")

    def result(self, name, label, call):
        verdict, detail = self.verdict(name, call)
        report = f"{label}: {chains.show(call)}\n    {detail}"
        return (
            name,
            KNOWN if verdict == DIFFER and known.is_known(name, report) else verdict,
            report,
        )


def _results(judge, operator, candidates, count, chooses):
    """Yield the results of an operator's forms, and name the arguments that DALI never took."""
    name, works = operator.name, judge.works_in_dali
    arguments = list(filter(chooses, operator.arguments))
    untried = {argument.name for argument in arguments}

    def vary(base, arguments, with_inputs):
        yield (result := judge.result(name, "unchanged", base))
        if result[1] != AGREE:
            return
        for argument in arguments:
            for form in variations.of_argument(argument, base, works):
                yield (result := judge.result(name, *form))
                if result[1] not in (REFUSED, CRASHED):
                    untried.discard(argument.name)
        for label, call in variations.of_inputs(operator, base) if with_inputs else ():
            if isinstance(call.inputs[0], chains.Listed) or chooses(None):
                yield judge.result(name, label, call)

    for base in bases.chosen(candidates(), works, count):
        yield from vary(base, arguments, True)
    for argument in arguments:  # one that excludes what those calls have needs a call of its own
        if argument.name in untried:
            own = (call for call in candidates() if argument.name in call.arguments)
            for base in itertools.islice(filter(works, own), 1):
                untried.discard(argument.name)
                yield from vary(base, [argument], False)
    if untried:
        yield name, UNTRIED, f"fn.{name}: {', '.join(sorted(untried))}"


def compare_forms(seed, pattern="", calls=3, chooses=lambda argument: True):
    """Yield the operator, the verdict and a report for each form, on some calls of each operator.

    `chooses` says whether to vary an argument or, given None, an input's layout or type.
    """
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(Worker(scratch)) as worker,
        contextlib.chdir(scratch),  # for what operators write
    ):
        judge, datasets = FormJudge(worker), bases.readers(Path(scratch))
        for name, operator in schemas.operators().items():
            if re.search(pattern, name):
                candidates = functools.partial(bases.candidates, name, seed, datasets)
                yield from _results(judge, operator, candidates, calls, chooses)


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
    parser.add_argument("-v", action="store_true", help="show all that does not agree")
    parser.add_argument("--planned", action="store_true", help="compare feedline with itself")
    parser.add_argument("--forms", action="store_true", help="try what DALI's schemas describe")
    parser.add_argument("--dynamic", action="store_true", help="compare the dynamic modes")
    options = parser.parse_args()
    if not (options.forms or chains.chosen(options.k)):
        parser.error("no operator matches")
    faulthandler.enable()
    logging.disable(logging.WARNING)  # of odd arguments
    tally = collections.defaultdict(collections.Counter)
    if options.forms:
        results = compare_forms(options.seed, options.k, options.count)
    elif options.planned:
        results = compare_plans(options.seed)
    else:
        results = compare(options.seed, options.k, options.dynamic)
    with contextlib.closing(results):
        for name, verdict, report in itertools.islice(
            results, None if options.forms else options.count
        ):
            tally[verdict][name] += 1
            if verdict in (DIFFER, CRASHED) or (options.v and verdict != AGREE):
                print(f"{verdict.upper()}, {report}", flush=True)
    for verdict in AGREE, REFUSED, CRASHED, UNTRIED, KNOWN, DIFFER:
        names = ", ".join(f"{name} {count}" for name, count in tally[verdict].most_common(8))
        print(
            f"{tally[verdict].total()} {verdict}", f"({names})" * (verdict != AGREE and bool(names))
        )
    return bool(tally[DIFFER])


if __name__ == "__main__":
    sys.exit(main())
