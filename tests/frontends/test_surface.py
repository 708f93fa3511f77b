"""Every operator, argument, default and public name of DALI 2.4 is here, or is accounted for."""

import enum
import functools
import importlib
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import feedline
from feedline._core.graph.arguments import REQUIRED
from feedline._datasets.files.listings import media_extensions
from feedline._frontends.graph import aliases

ROOT = Path(__file__).parents[2]
SURFACE = json.loads((ROOT / "tests" / "conformance" / "surface.json").read_text())
OPERATORS = [entry for entry in SURFACE["operators"] if entry["fn"] != "external_source"]

# Optional here, as an index can be built.
NOT_REQUIRED = {"index_path"}

# DALI lists a default for these, but leaving one out is not the same as giving that value. Ours
# are None, and the recorded cases check what then happens.
UNSET_DIFFERS = {"min_filter", "mag_filter", "axes", "axis", "axis_names", "contrast_center"}
UNSET_DIFFERS |= {("hsv", "dtype")}  # ours keeps the input's type: see the differences page

# What DALI lists here is not what it does.
MISLISTED = {"pad_mode", ("dl_tensor_python_function", "batch_processing")}


def find(root, path):
    return functools.reduce(getattr, path.split("."), root)


def same_default(ours, theirs):
    if isinstance(ours, enum.Enum):
        return ours.name == theirs
    if ours is None or isinstance(theirs, str) or (isinstance(theirs, list) and not theirs):
        return ours == theirs or (not ours and not theirs)
    if isinstance(theirs, list) and isinstance(theirs[0], str):
        return list(ours) == theirs
    return np.allclose(ours, theirs, rtol=1e-4)


def faults_of(entry):
    schema = find(feedline.ops, entry["ops"])._schema
    name = schema.name
    fewest, most = entry["inputs"]
    if schema.min_inputs > fewest or schema.max_inputs < most:
        yield "inputs"
    if missing := set(entry["backends"]).difference(schema.devices):
        yield f"devices {missing}"
    for written, facts in entry["args"].items():
        current = aliases.ARGUMENTS.get((name, written), written)
        argument = schema.arguments.get(current)
        if current is None or (written == "seed" and not argument):
            continue
        if argument is None:
            yield f"{written} is missing"
        elif MISLISTED & {written, (name, written)}:
            continue
        elif facts.get("tensor") and not argument.per_sample:
            yield f"{written} takes no nodes"
        elif facts.get("per_frame") and not (argument.per_frame or schema.by_frame):
            yield f"{written} takes no frames"
        elif (argument.default is REQUIRED) != facts.get("required", False):
            if written not in NOT_REQUIRED:
                yield f"{written} is required on one side"
        elif UNSET_DIFFERS & {written, (name, written)} and argument.default is None:
            continue
        elif written == "file_filters":  # ours are all that we decode, which must include DALI's
            if left_out := {glob[2:] for glob in facts["default"]}.difference(media_extensions()):
                yield f"{written} leaves out {left_out}"
        elif "default" in facts and not same_default(argument.default, facts["default"]):
            yield f"{written} defaults to {argument.default!r}, not {facts['default']!r}"


@pytest.mark.parametrize("entry", OPERATORS, ids=lambda entry: entry["fn"])
def test_operator(entry):
    assert callable(find(feedline.fn, entry["fn"]))
    assert isinstance(find(feedline.ops, entry["ops"]), type)
    assert list(faults_of(entry)) == []


def left_out():
    """Return the names in the first column of the page's table."""
    page = (ROOT / "docs" / "differences.md").read_text("utf-8")
    rows = re.findall(r"^\|(.*?)\|", page.partition("## Names that are left out")[2], re.MULTILINE)
    return re.findall(r"`([\w.]+)`", "".join(rows))


FRAMEWORKS = r"plugin\.(jax|paddle|tf)\b.*"


@pytest.mark.parametrize(
    "modules",
    [f"(?!{FRAMEWORKS}).*", FRAMEWORKS],
    ids=["others", "jax-paddle-tensorflow"],
)
def test_every_public_name_of_the_installed_dali(modules):
    pytest.importorskip("nvidia.dali")
    walk = [sys.executable, ROOT / "tests" / "tools" / "public_names.py", modules]
    missing = subprocess.check_output(walk, text=True).split()
    listed = "|".join(map(re.escape, left_out()))
    assert [name for name in missing if not re.search(rf"(^|\.)({listed})(\.|$)", name)] == []


@pytest.mark.parametrize("place", [p for p in SURFACE["names"] if not re.match(FRAMEWORKS, p)])
def test_recorded_names(place):
    listed = {name.rpartition(".")[2] for name in left_out()}
    assert missing_from(place, set(SURFACE["names"][place]) - listed) == []


def missing_from(place, names):
    if place == "Pipeline arguments":
        return sorted(names.difference(inspect.signature(feedline.Pipeline).parameters))
    special = {"dali": feedline, "DataNode": feedline.pipeline.DataNode, "ops": feedline.ops}
    owner = (special | {"Pipeline": feedline.Pipeline}).get(place.split()[0])
    if place.startswith(("types.", "tensors.")):
        owner = find(feedline, place)
    owner = owner or importlib.import_module(f"feedline.{place}")
    return sorted(name for name in names if not hasattr(owner, name))


def test_old_spellings_are_also_in_hidden_modules():
    from feedline.fn.experimental.hidden import equalize
    from feedline.ops.hidden import FileReader

    assert equalize is feedline.fn.experimental.equalize and FileReader is feedline.ops.FileReader


@pytest.mark.parametrize("name", ["Rotate", "FileReader", "readers__File", "random__CoinFlip"])
def test_a_schema_answers_as_dalis_does(name):
    theirs = pytest.importorskip("nvidia.dali.backend").GetSchema(name, True)
    ours = feedline.backend.GetSchema(name, True)
    for question in ("Name", "OperatorName", "ModulePath", "MinNumInput", "IsDeprecated"):
        assert getattr(ours, question)() == getattr(theirs, question)()
    shared = set(ours.GetArgumentNames()) & set(theirs.GetArgumentNames())
    assert len(shared) > 3
    for argument in shared:
        assert ours.IsArgumentOptional(argument) == theirs.IsArgumentOptional(argument)
        assert ours.IsTensorArgument(argument) >= theirs.IsTensorArgument(argument)


def test_schemas_by_name():
    backend = feedline.backend
    rotate = feedline.ops.Rotate(angle=1).schema
    assert rotate.GetArgumentType("angle") == feedline.types.FLOAT
    assert rotate.GetArgumentDefaultValueString("keep_size") == "False"
    assert backend.GetSchemaAndTarget("FileReader")[1].Name() == "readers__File"
    assert backend.TryGetSchema("Nothing") is None
    assert all(map(backend.GetSchema, backend.RegisteredMixedOps()))
