"""Profiles. Verdicts and figures are tested on events that the tests make up."""

import json

import numpy as np
import pytest
from support import encode, photo, pipeline

from feedline import PipelineError, fn
from feedline._engine.profiling.profile import Profile
from feedline._engine.profiling.spans import Consumer
from feedline._engine.profiling.timeline import Event

MAIN, COORDINATOR, WORKER = "MainThread", "feedline-coordinator-0", "feedline-worker-"


@pytest.fixture
def folder(tmp_path):
    for number in range(6):
        (tmp_path / f"{number}.jpg").write_bytes(encode(photo(40, 50, number)))
    return tmp_path


def training(folder):
    def graph():
        jpeg, label = fn.readers.file(file_root=str(folder), random_shuffle=True, name="files")
        image = fn.resize(fn.decoders.image(jpeg), size=(16, 16))
        return image, label, fn.external_source(lambda step: np.int32([step, step]))

    return pipeline(graph)


def report_of(folder, read=(1, 1), compute=1, feed=0.1, wait=8, more=()):
    """Make up five steps of ten seconds. `read` is elapsed, busy and queued; the rest is busy."""
    plan = training(folder)._feedline.plan()
    reader, _, resize, source = plan.nodes
    events = []
    for start in range(0, 50, 10):
        events += [
            Event(Consumer.SCHEDULING, MAIN, start, feed, feed),
            Event(source, MAIN, start, feed, feed),
            Event(reader, COORDINATOR, start, *read),
            *(Event(resize, f"{WORKER}{n}", start, compute, compute) for n in range(2)),
            *(
                Event(plan.nodes[node], thread, start + at, *times)
                for node, thread, at, *times in more
            ),
            Event(Consumer.WAITING, MAIN, start + 10 - wait, wait, 0),
        ]
    report = Profile(plan, 2)
    report._read(events)
    return report


@pytest.mark.parametrize(
    ("times", "bottleneck", "words"),
    [
        ({"compute": 9.5}, "compute", "above all decoders.image, resize (test_profile.py:"),
        ({"compute": 9.5}, "compute", "2.0 cores were busy. More cores"),
        ({"compute": 3}, "compute", "Other programs"),
        ({"read": (9.9, 0.2), "compute": 8}, "storage", "takes 9,900.00 ms a batch"),
        ({"read": (9.9, 0.2, 9), "compute": 3}, "compute", "Other programs"),
        ({"read": (9.9, 9), "compute": 3}, "compute", "above all readers.file"),
        ({"read": (4, 0.2), "compute": 9.5}, "compute", "resize"),
        ({"feed": 9, "wait": 0.1, "compute": 5}, "source", "external_source"),
        ({"feed": 3, "wait": 0.1, "compute": 6}, "source", "takes 3,000.00 ms"),
        ({"feed": 6, "wait": 3.9, "compute": 9.8}, "compute", "resize"),
        ({"wait": 0.4, "compute": 9.5}, "consumer", "only 5%"),
    ],
)
def test_verdicts(folder, times, bottleneck, words):
    report = report_of(folder, **times)
    assert report.bottleneck == bottleneck
    assert words in report.verdict


def test_figures_leave_out_the_first_batch_and_count_a_chain_once(folder):
    report = report_of(folder, read=(2, 0.5), compute=7, feed=1, more=[(1, COORDINATOR, 7, 1, 1)])
    assert (report.batches, report.seconds, report.waited) == (4, 40, 36)
    assert [stage[1:] for stage in report.stages] == [
        ("reader", 8, 2),
        ("compute", 32, 60),
        ("source", 4, 4),
    ]
    rows = [line.split() for line in str(report).splitlines()]
    assert rows[3][:2] + rows[3][3:] == [
        "decoders.image,",
        "resize",
        "80%",
        "8,000.00",
        "15,000.00",
    ]
    assert rows[5] == ["The", "consumer", "waited", "90%", "9,000.00"]


def test_a_stage_is_not_charged_for_waiting_on_its_input(folder):
    plan = pipeline(lambda: fn.reductions.sum(fn.flip(fn.zeros(shape=[2, 2, 1]))))._feedline.plan()
    *_, flip, total = plan.nodes
    report = Profile(plan, 1)
    report._read(
        [
            *(Event(Consumer.WAITING, MAIN, start, 10, 0) for start in (-10, 0)),
            Event(flip, f"{WORKER}0", 0, 8, 8),
            Event(total, COORDINATOR, 0, 10, 2),
        ]
    )
    assert [stage.elapsed for stage in report.stages] == [8, 2]


def test_profile_leaves_the_pipeline_where_it_was(folder):
    pipe, untouched = training(folder), training(folder)
    pipe.run(), untouched.run()
    report = pipe.profile(batches=3)
    assert report.batches == 3
    assert [stage.kind for stage in report.stages] == ["reader", "compute", "source"]
    for got, wanted in zip(pipe.run(), untouched.run(), strict=True):
        np.testing.assert_array_equal(got.as_array(), wanted.as_array())


@pytest.mark.parametrize(("cycle", "batches"), [("raise", 7), (None, 2)])
def test_profile_of_a_source_that_ends(cycle, batches):
    data = [np.int32([1, 2])] * 3
    pipe = pipeline(lambda: fn.external_source(data if cycle else iter(data), cycle=cycle) + 1)
    assert pipe.profile(7).batches == batches


def test_profiling_records_only_inside_its_block_and_writes_a_trace(folder):
    pipe = training(folder)
    with pipe.profiling() as report:
        with pytest.raises(PipelineError, match="already"), pipe.profiling():
            pass
        with pytest.raises(PipelineError, match="no trace"):
            report.save_trace(folder / "trace.json")
        for _ in range(4):
            pipe.run()
    pipe.run()
    assert report.batches == 3
    assert pipe._runtime.executor.timeline is None
    report.save_trace(folder / "trace.json")
    entries = json.loads((folder / "trace.json").read_text())["traceEvents"]
    threads = {entry["tid"]: entry["args"]["name"] for entry in entries if entry["ph"] == "M"}
    spans = [(entry["cat"], threads[entry["tid"]]) for entry in entries if entry["ph"] == "X"]
    assert {("reader", COORDINATOR), ("source", MAIN), ("consumer", MAIN)} <= set(spans)
    assert [entry["name"] for entry in entries].count("wait for a batch") == 4


def test_batches_that_are_planned_together_are_profiled(folder):
    def graph():
        files, _ = fn.readers.file(file_root=str(folder))
        return fn.resize(fn.decoders.image(files), size=(200, 200))

    pipe = pipeline(graph)
    for _ in range(100):
        pipe.run()
    with pipe.profiling() as report:
        for _ in range(30):
            pipe.run()
    assert report.batches == 29
    assert [stage.kind for stage in report.stages] == ["reader", "compute"]
    assert any(event.thread.startswith(WORKER) for event in report._events)


def test_an_empty_profile_says_so(folder):
    with training(folder).profiling() as report:
        pass
    assert report.bottleneck is None
    assert "at least two batches" in str(report)


def test_repr_builds_nothing(folder):
    pipe = training(folder)
    assert "<Pipeline batch_size=2, num_threads=2, seed=1; unbuilt" in repr(pipe)
    assert "output 0 on cpu: fn.resize at " in repr(pipe)
    pipe.run()
    assert "batches taken: 1\n  reader 'files': 6 samples, shard 0 of 1" in repr(pipe)
