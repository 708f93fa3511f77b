"""The conformance cases of every operator that has a GPU form, with it placed on the GPU."""

import importlib
import sys
from pathlib import Path

import pytest

import feedline
from feedline._core.graph.device_forms import form_of
from feedline._frontends.pipeline import runtime

KIT = Path(__file__).parents[1] / "conformance"
sys.path.append(str(KIT))
kit = importlib.import_module("operators")
CASES, EXPECTED = kit.load_cases(KIT / "cases"), kit.read_archive(KIT / "expected.npz")


class NothingForTheGpu(BaseException):
    pass


@pytest.fixture
def everything_on_gpu(monkeypatch):
    """The cases name no devices, so their nodes are moved as each pipeline is built."""
    placed = runtime.placed

    def move_and_place(plan, device_id, gpu_outputs):
        for node in filter(form_of, plan.nodes):
            object.__setattr__(node, "device", node.schema.devices[-1])
        plan = placed(plan, device_id, gpu_outputs)
        if not plan.on_gpu:
            raise NothingForTheGpu
        return plan

    monkeypatch.setattr(runtime, "placed", move_and_place)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.filterwarnings("ignore")
def test_case(name, everything_on_gpu, tmp_path, monkeypatch):
    case = CASES[name]
    monkeypatch.chdir(tmp_path)
    try:
        outputs = kit.execute(feedline, case, 1)
        if case.invalid:
            assert kit.raises(feedline, case.invalid, 1)
    except NothingForTheGpu:
        pytest.skip("none of its operators has a GPU form")
    kit.check(name, case, [] if case.invalid else outputs, EXPECTED)
