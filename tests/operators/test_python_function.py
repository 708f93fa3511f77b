"""Operators that call the user's own functions."""

import itertools

import numpy as np
import pytest
from support import assert_same, pipeline, run, samples

from feedline import Pipeline, PipelineError, fn, ops, types

DATA = [np.arange(n * 3, dtype=np.int16).reshape(n, 3) for n in (2, 0, 5)]


def test_per_sample_with_several_inputs_and_outputs():
    def graph(data):
        return ops.PythonFunction(lambda a, b: (a.T + b, a.size), 2)(data, np.int16(1))

    turned, sizes = run(graph, DATA)
    assert_same(turned, [a.T + 1 for a in DATA])
    assert sizes == [6, 0, 15]


@pytest.mark.parametrize(
    ("given", "layouts"), [(None, ["", ""]), ("AB", ["AB", "AB"]), (["AB"], ["AB", ""])]
)
def test_output_layouts(given, layouts):
    def graph():
        data = fn.external_source([DATA], layout="HW")
        return fn.python_function(
            data, function=lambda a: (a, a), num_outputs=2, output_layouts=given
        )

    assert [batch.layout() for batch in pipeline(graph, 3).run()] == layouts


def test_it_is_never_folded_or_dropped():
    counter, seen = itertools.count(), []

    def graph():
        assert fn.python_function(np.int32(5), function=seen.append, num_outputs=0) == []
        return fn.python_function(function=lambda: next(counter))

    pipe = pipeline(graph, prefetch_queue_depth=1)
    assert [samples(pipe.run()[0]) for _ in range(2)] == [[0, 1], [2, 3]]
    assert seen == [5] * 4


@pytest.mark.parametrize("by_batch", [False, True])
def test_changing_an_input_harms_nothing(by_batch):
    def bump(given):
        for array in given if by_batch else [given]:
            array += 1
        return given

    def graph():
        shared = types.Constant(np.int32([1, 2]))
        return fn.python_function(shared, function=bump, batch_processing=by_batch), shared

    pipe = pipeline(graph)
    for _ in range(3):
        assert [batch.as_array().tolist() for batch in pipe.run()] == [[[2, 3]] * 2, [[1, 2]] * 2]


@pytest.mark.parametrize("fault", [ValueError("mine"), OSError("mine"), PipelineError("mine")])
def test_exceptions_reach_the_caller_as_themselves(fault):
    calls = itertools.count()

    def function():
        if (number := next(calls)) == 1:
            raise fault
        return number

    pipe = pipeline(lambda: fn.python_function(function=function))
    with pytest.raises(type(fault), match=r"^mine$") as caught:
        pipe.run()
    assert caught.value is fault
    assert samples(pipe.run()[0]) == [2, 3]


def test_stop_iteration_does_not_pass_for_the_end_of_an_epoch():
    with pytest.raises(RuntimeError, match="StopIteration"):
        run(lambda: fn.python_function(function=iter([]).__next__))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"function": lambda a: None}, "returned 0"),
        ({"function": lambda a: a, "num_outputs": 2}, "returned 1"),
        ({"function": lambda a: object()}, "expected numbers"),
        ({"function": lambda a: a[:1], "batch_processing": True}, "1 samples for a batch of 3"),
        ({"function": lambda a: a, "output_layouts": "HWC"}, "does not fit"),
        ({"function": lambda a: a, "output_layouts": ["HW", "HW"]}, "list of up to 1"),
        ({"function": 3}, "must be callable"),
    ],
)
def test_faults_name_the_line(arguments, message):
    with pytest.raises((PipelineError, TypeError), match=rf"test_python_function.py:.*{message}"):
        run(lambda data: fn.python_function(data, **arguments), DATA)


def test_a_function_may_return_text():
    got = run(lambda data: fn.python_function(data, function=lambda a: "é"), DATA)
    assert [sample.tobytes().decode() for sample in got] == ["é"] * 3


def test_dlpack_capsules_come_in_lists_by_default():
    def function(capsules):
        assert {type(capsule).__name__ for capsule in capsules} == {"PyCapsule"}
        return capsules[::-1]

    got = run(lambda data: fn.dl_tensor_python_function(data, function=function), DATA)
    assert_same(got, DATA[::-1])


@pytest.mark.parametrize("exec_async", [False, True])
def test_a_function_finds_the_pipeline_that_runs_it(exec_async):
    def graph():
        return fn.python_function(function=lambda: np.array(Pipeline.current().max_batch_size))

    pipes = [pipeline(graph, size, exec_async=exec_async) for size in (1, 3)]
    assert [pipe.run()[0].as_array().tolist() for pipe in pipes] == [[1], [3, 3, 3]]
    assert Pipeline.current() is None
