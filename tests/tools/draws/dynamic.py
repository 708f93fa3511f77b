"""Runs the chains' calls in either library's dynamic mode."""

import functools
import importlib
import operator
import warnings
from types import SimpleNamespace

import numpy as np
from conformance.casekit import Batch

from draws import chains


class _Functions:
    """Stands for `fn`, or for a module in it."""

    def __init__(self, module, count):
        self._module, self._count = module, count

    def __getattr__(self, name):
        found = getattr(self._module, name)
        if not callable(found):
            return _Functions(found, self._count)
        return functools.partial(found, batch_size=self._count)


def _as_library(library, ndd, count):
    """Return dynamic mode under the names that pipelines use."""

    def constant(value, dtype=None):
        return ndd.tensor(value, dtype and ndd.dtype(dtype))

    types = vars(importlib.import_module(f"{library}.types")) | {"Constant": constant}
    operators = vars(operator) | {"getitem": lambda batch, index: batch.slice[index]}
    fn = _Functions(ndd, count)
    fn.external_source = lambda source, layout: ndd.batch(source(), layout=layout)
    return SimpleNamespace(
        __name__=library,
        fn=fn,
        newaxis=importlib.import_module(library).newaxis,
        math=ndd.math,
        types=SimpleNamespace(**types),
        operator=SimpleNamespace(**operators),
    )


def run(library, calls, count, links=(), mode="eager"):
    """As `chains.run`."""
    ndd = importlib.import_module(f"{library}.experimental.dynamic")
    with warnings.catch_warnings(record=True), ndd.EvalMode[mode]:
        warnings.simplefilter("always", DeprecationWarning)
        outputs = chains.outputs_of(_as_library(library, ndd, count), calls, links)
        batches = [x if isinstance(x, ndd.Batch) else ndd.batch([x] * count) for x in outputs]
        return [Batch(tuple(np.array(x) for x in batch), batch.layout or "") for batch in batches]
