"""Every operator and reader gives in dynamic mode what it gives in a pipeline."""

import functools
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, pipeline, samples

from feedline import fn
from feedline._core.data.batch import Batch
from feedline._core.graph.schema import Role
from feedline._frontends.dynamic.surface import operators
from feedline.experimental import dynamic as ndd

sys.path.append(str(Path(__file__).parents[3] / "benchmarks"))  # for the operators' cases
from hostile import calls

OPERATORS = {
    name: schema
    for name, schema in operators()
    if name in (schema.name, schema.class_name) and schema.name not in calls.EXEMPT
}


def find(root, path):
    return functools.reduce(getattr, path.split("."), root)


def listed(outputs):
    if isinstance(outputs, dict):
        return list(outputs.values())
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def converted(call, convert):
    def each(value):
        return convert(value.samples(), value.layout or None) if isinstance(value, Batch) else value

    arguments = {key: each(value) for key, value in call.arguments.items()}
    return list(map(each, call.inputs)), arguments | {"device": call.device}


def in_pipeline(call):
    def graph():
        inputs, arguments = converted(call, lambda x, name: fn.external_source([x], layout=name))
        return tuple(listed(find(fn, call.name)(*inputs, **arguments)))

    return pipeline(graph, call.count, prefetch_queue_depth=1).run()


@pytest.mark.parametrize("name", OPERATORS)
def test_as_in_a_pipeline(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for what operators write
    schema = OPERATORS[name]
    call = calls.valid_calls(schema.name, tmp_path, seed=0, draws=1)[0]
    if is_reader := schema.role is Role.SOURCE:
        call.arguments["seed"] = 5
    inputs, arguments = converted(call, lambda x, layout: ndd.batch(x, layout=layout))
    if is_reader:
        arguments = {
            k: v.select(0) if isinstance(v, ndd.Batch) else v for k, v in arguments.items()
        }
        outputs = find(ndd, name)(**arguments)(batch_size=call.count)
    else:
        arguments.pop("seed", None)
        outputs = find(ndd, name)(*inputs, **arguments, batch_size=call.count)
    for got, wanted in zip(listed(outputs), in_pipeline(call), strict=True):
        facts = got.dtype, got.ndim, got.layout or "", got.batch_size
        assert facts == (wanted.dtype, wanted.ndim(), wanted.layout(), len(wanted))
        if is_reader or not schema.is_random:
            assert got.shape == wanted.shape()
            assert_same(list(map(np.asarray, got)), samples(wanted))


def test_the_stub_has_every_name():
    stub = Path(ndd.__file__).with_suffix(".pyi").read_text("utf-8")
    declared = re.findall(r"^(?:def|class|from .* as) (\w+)|^(\w+):", stub, re.MULTILINE)
    public = {name for name in vars(ndd) if not name.startswith("_")}
    assert public == {name for pair in declared for name in pair if name[:1] not in ("", "_")}
