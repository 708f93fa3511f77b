"""An iterator resumes from any step, and never with an empty epoch."""

import itertools

import numpy as np
import pytest
from support import pipeline

from feedline import fn

plugin = pytest.importorskip("feedline.plugin.pytorch")


def five_samples(info):
    if info.idx_in_epoch >= 5:
        raise StopIteration
    return np.int32([10 * info.epoch_idx + info.idx_in_epoch])


def read(**options):
    return fn.readers.file(files=[__file__] * 5, name="R", random_shuffle=True, **options)[1]


def source():
    return fn.external_source(five_samples, batch=False)


KINDS = {
    "reader": (read, {"reader_name": "R"}),
    "padded reader": (lambda: read(pad_last_batch=True), {"reader_name": "R"}),
    "sized source": (source, {"size": 5, "last_batch_padded": True}),
    "source": (source, {}),
}


def steps(iterator):
    """Yield each step's place in its loop, and its samples."""
    while True:
        place = None
        for place, (batch,) in enumerate(iterator):
            yield place, batch["n"].ravel().tolist()
        assert place is not None, "an empty epoch"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("policy", plugin.LastBatchPolicy)
@pytest.mark.parametrize(("eager", "depth"), [(True, 2), (False, 1), (False, 4)])
def test_from_every_step(kind, policy, eager, depth):
    graph, options = KINDS[kind]
    options |= {"last_batch_policy": policy, "auto_reset": eager, "prepare_first_batch": eager}

    def make(checkpoint=None):
        settings = {"enable_checkpointing": True, "prefetch_queue_depth": depth}
        pipe = pipeline(graph, checkpoint=checkpoint, **settings)
        return plugin.DALIGenericIterator(pipe, ["n"], **options)

    first = make()
    saved, run = [first.checkpoints()[0]], []
    for step in itertools.islice(steps(first), 14):
        run.append(step)
        saved.append(first.checkpoints()[0])
    for done in range(8):
        resumed = list(itertools.islice(steps(make(saved[done])), 6))
        assert [samples for _, samples in resumed] == [samples for _, samples in run[done:][:6]]
        assert [not place for place, _ in resumed[1:]] == [not p for p, _ in run[done + 1 :][:5]]
        assert next(make(saved[done]))[0]["n"].ravel().tolist() == run[done][1]


def test_a_new_loop_near_the_end_does_not_join_two_epochs():
    iterator = plugin.DALIGenericIterator(pipeline(source), ["n"])
    next(iterator), next(iterator)
    assert [len(list(iterator)) for _ in range(2)] == [1, 3]


def test_a_step_that_a_subclass_took_early_is_not_skipped():
    def make(checkpoint=None):
        pipe = pipeline(source, enable_checkpointing=True, checkpoint=checkpoint)
        return plugin.DALIGenericIterator(pipe, ["n"])

    first = make()
    first._first_batch = next(first)
    second = make(first.checkpoints()[0])
    assert next(first)[0]["n"].tolist() == next(second)[0]["n"].tolist() == [[0], [1]]
