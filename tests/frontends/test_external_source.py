"""External sources in the calling process: what they accept, and epochs, errors and checkpoints."""

import dataclasses
import json
import threading

import numpy as np
import pytest
from support import assert_same, pipeline, samples

import feedline
from feedline import PipelineError, fn, ops, types
from feedline._frontends.pipeline.checkpoint import Checkpoint


def source_pipeline(source, batch_size=2, settings=None, **arguments):
    return pipeline(lambda: fn.external_source(source, **arguments), batch_size, **settings or {})


def step(pipe):
    return [sample.tolist() for sample in samples(pipe.run()[0])]


def epoch(pipe):
    batches = []
    with pytest.raises(StopIteration):
        for _ in range(20):
            batches.append(step(pipe))
    pipe.reset()
    return batches


GRID = np.arange(24, dtype=np.int16).reshape(4, 6)


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize(
    "data",
    [
        [GRID[0], GRID[1, :2], GRID[2, :0]],
        [GRID[:, 0], GRID[::-1, 1], GRID[0, ::2]],
        [GRID.T, GRID[::2, 1:], GRID[:0]],
        [GRID.astype(">i2"), GRID, GRID.astype(">i2")],
        [np.array(1.5), np.array(2.5), np.array(3.5)],
        [np.zeros(0, bool), np.ones(70_000, bool), np.zeros(300_000, bool)],
    ],
    ids=["ragged", "strided", "transposed", "big-endian", "scalars", "growing"],
)
def test_samples_arrive_unchanged(data, batch):
    pipe = source_pipeline([data] if batch else data, 3, batch=batch, cycle=True)
    for _ in range(3):
        assert_same(samples(pipe.run()[0]), [a.astype(a.dtype.newbyteorder("=")) for a in data])


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize("other", [GRID[0].astype(np.int8), GRID, np.array(1, np.int16)])
@pytest.mark.parametrize("order", [1, -1])
def test_samples_must_agree_in_type_and_rank(other, batch, order):
    data = [GRID[0], other][::order]
    with pytest.raises(PipelineError, match=r"test_external_source.py:\d+: .*one type and rank"):
        source_pipeline([data] if batch else data, batch=batch).run()


def test_dlpack_capsules_and_our_own_tensors():
    assert step(source_pipeline(lambda: [row.copy().__dlpack__() for row in GRID[:2]])) == (
        GRID[:2].tolist()
    )
    (made,) = source_pipeline([GRID[:2]], layout="W").run()
    for pipe in source_pipeline([made]), source_pipeline(list(made), batch=False):
        (got,) = pipe.run()
        assert (got.layout(), got.as_array().tolist()) == ("W", GRID[:2].tolist())


def test_a_source_may_reuse_its_array():
    scratch = np.zeros(2, np.int64)

    def source(info):
        scratch[:] = info.idx_in_epoch
        return scratch

    assert step(source_pipeline(source, 3, batch=False)) == [[0, 0], [1, 1], [2, 2]]


def test_short_lists_describe_the_first_outputs():
    def graph():
        arguments = {"layout": ["W"], "dtype": [types.NO_TYPE, types.INT16], "ndim": [1]}
        return fn.external_source(lambda: (GRID[:2], GRID[:2]), 2, **arguments)

    assert [batch.layout() for batch in pipeline(graph).run()] == ["W", ""]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parallel": True}, "needs a `source`"),
        ({"source": [], "repeat_last": True}, "repeat_last"),
        ({"source": [], "prefetch_queue_depth": 0}, "positive integer"),
        ({"source": [], "layout": "HW", "ndim": 3}, "does not fit"),
        ({"source": lambda one, two: 0}, "one argument or none"),
        ({"source": lambda: 0, "cycle": True}, "`cycle` is for"),
    ],
)
def test_bad_arguments_fail_where_the_graph_is_defined(arguments, message):
    with pytest.raises((TypeError, ValueError), match=rf"test_external_source.py:.*{message}"):
        fn.external_source(**arguments)


def test_the_class_takes_samples_by_default_if_parallel():
    source = ops.ExternalSource(lambda info: np.array(info.idx_in_epoch), parallel=True)
    assert step(pipeline(source)) == [0, 1]


def test_an_exception_comes_in_turn_and_loses_no_sample():
    fault = OSError("offline")

    class Flaky:
        items = iter([0, 1, 2, 3, 4, fault, 5])

        def __iter__(self):
            return self

        def __next__(self):
            if (item := next(self.items)) is fault:
                raise fault
            return item

    pipe = source_pipeline(Flaky(), batch=False, settings={"prefetch_queue_depth": 4})
    assert [step(pipe), step(pipe)] == [[0, 1], [2, 3]]
    with pytest.raises(OSError) as caught:
        pipe.run()
    assert caught.value is fault
    assert epoch(pipe) == [[4, 5]]


def test_an_endless_source_is_cut_to_the_last_batch_of_another():
    def graph():
        return fn.external_source([1, 2, 3], batch=False) * fn.external_source(lambda: [10, 100])

    assert epoch(pipeline(graph)) == [[10, 200], [30]]


def test_a_blocking_source_waits_for_another_thread():
    pipe = source_pipeline(None, name="x", blocking=True)
    pipe.schedule_run()
    feeder = threading.Timer(0.05, pipe.feed_input, ("x", GRID[:2]))
    feeder.start()
    assert pipe.outputs()[0].as_array().tolist() == GRID[:2].tolist()
    feeder.join()


def five_samples(info):
    if info.idx_in_epoch >= 5:
        raise StopIteration
    return np.array(100 * info.epoch_idx + info.idx_in_epoch, np.float32)


def resumable(parallel=False, **settings):
    def graph():
        values = fn.external_source(five_samples, batch=False, parallel=parallel)
        return values + fn.random.uniform(range=[0, 0.5])

    return pipeline(graph, enable_checkpointing=True, py_num_workers=2, **settings)


def events(pipe, count):
    seen = []
    for _ in range(count):
        try:
            seen.append(step(pipe))
        except StopIteration:
            seen.append(pipe.reset())
    return seen


@pytest.mark.parametrize(("done", "parallel"), [*((n, False) for n in range(7)), (5, True)])
def test_a_checkpoint_resumes_a_callable_at_its_position(done, parallel):
    pipe = resumable(parallel)
    events(pipe, done)
    resumed = resumable(parallel, checkpoint=pipe.checkpoint(), seed=99)
    rest = events(pipe, 7)
    rest = rest[1:] if rest[0] is None else rest[:-1]  # what has ended is not ended again
    assert events(resumed, 6) == rest


def five_items():
    yield from np.arange(5).reshape(5, 1)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(
    ("source", "cycle", "parallel"),
    [
        *((list(five_items()), cycle, False) for cycle in ("no", "quiet", "raise")),
        (five_items, "raise", False),
        (five_items, "raise", True),
    ],
)
@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_checkpoint_resumes_lists_and_what_starts_anew_in_each_epoch(
    source, cycle, parallel, batch, beside
):
    def make(checkpoint=None):
        def graph():
            values = fn.external_source(source, cycle=cycle, batch=batch, parallel=parallel)
            if beside:  # whose epochs have another length
                shorter = [np.zeros(1)] * 3 if batch else [np.zeros(2)] * 4
                return values, fn.external_source(shorter, cycle="raise")
            return values

        return pipeline(graph, enable_checkpointing=True, checkpoint=checkpoint)

    pipe, saved, seen = make(), [], []
    for _ in range(16):
        saved.append(pipe.checkpoint())
        seen += events(pipe, 1)
    for done in range(0, 9, 4 if parallel else 1):
        rest = seen[done + (seen[done] is None) :]
        assert events(make(saved[done]), 6) == rest[:6]


def test_a_list_whose_place_was_not_stored_starts_again():
    settings = {"enable_checkpointing": True}
    (pipe := source_pipeline([GRID[:2], GRID[1:3]], settings=settings)).run()
    stored = Checkpoint.from_bytes(pipe.checkpoint())
    settings["checkpoint"] = dataclasses.replace(stored, sources=[None]).to_bytes()
    assert step(source_pipeline([GRID[:2], GRID[1:3]], settings=settings)) == GRID[:2].tolist()


@pytest.mark.parametrize("places", [[], [None], [[0, -1, False]], [["0", 1, False]], 7])
def test_a_checkpoint_with_other_sources_is_refused(places):
    stored = json.dumps(json.loads(resumable().checkpoint()) | {"sources": places})
    with pytest.raises(PipelineError, match="checkpoint"):
        resumable(checkpoint=stored).build()


def test_a_source_that_cannot_resume_gives_a_warning():
    pipe = source_pipeline(iter([GRID[:2]]), settings={"enable_checkpointing": True})
    with pytest.warns(UserWarning, match="cannot hold this source's position"):
        pipe.build()


@pytest.mark.parametrize("batch_info", [False, True])
def test_positions_across_epochs_are_those_of_dali(batch_info):
    dali = pytest.importorskip("nvidia.dali")

    def source(info):
        place = [info.epoch_idx, info.iteration] if batch_info else [info]
        if place[-1] == 3:
            raise StopIteration
        return [np.array(place)] * 2

    def epochs(library):
        pipe = library.Pipeline(2, 1, None)
        pipe.set_outputs(library.fn.external_source(source, batch_info=batch_info))
        return [epoch(pipe) for _ in range(3)]

    assert epochs(feedline) == epochs(dali)
