"""Readers and external sources, running ahead, and resuming."""

import concurrent.futures
import gc
import itertools
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from conformance.casekit import DATA
from support import encode, photo, pipeline

from feedline import PipelineError, fn
from feedline._engine.running.lookahead import Lookahead
from feedline._frontends.dynamic import programs
from feedline.experimental import dynamic as ndd

STORED = Path(__file__).parents[2] / "data" / "dynamic-checkpoint-1.json"
COUNT = 22


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dynamic")
    for number in range(COUNT):
        (folder / f"{number:02}.jpg").write_bytes(encode(photo(24 + number, 32, number)))
    return {"files": sorted(map(str, folder.iterdir())), "labels": list(range(COUNT))}


@pytest.fixture
def ahead(monkeypatch):
    """For each job that is started, whether that was in the background."""
    jobs = []

    def noting(start):
        def noted(*arguments):
            jobs.append("lookahead" in threading.current_thread().name)
            return start(*arguments)

        return noted

    monkeypatch.setattr(programs, "start", noting(programs.start))
    monkeypatch.setattr(programs.Pass, "start_next", noting(programs.Pass.start_next))
    return jobs


@pytest.fixture
def passes(monkeypatch):
    """The number of jobs in each pass that is tried. They are as long as may be from the start."""
    lengths, plan = [], programs.plan_pass

    def noting(first, given, draws):
        lengths.append(len(draws))
        return plan(first, given, draws)

    monkeypatch.setattr(programs, "plan_pass", noting)
    monkeypatch.setattr(Lookahead, "size", lambda _: 5)
    monkeypatch.setattr(Lookahead, "byte_limit", 1 << 30)
    return lengths


def labels_of(epoch):
    return [label for _, labels in epoch for label in np.ravel(labels).tolist()]


@pytest.mark.parametrize("size", [None, 4])
def test_every_epoch_of_three_ranks_has_every_sample(files, size):
    options = {"random_shuffle": True, "num_shards": 3, **files}
    readers = [ndd.readers.File(shard_id=rank, **options) for rank in range(3)]
    orders = []
    for _ in range(4):
        shards = [labels_of(reader.next_epoch(size)) for reader in readers]
        assert sorted(map(len, shards)) == ([8, 8, 8] if size else [7, 7, 8])
        orders.append(tuple(itertools.chain(*shards)))
        assert set(orders[-1]) == set(range(COUNT))
    assert len(set(orders)) == 4


def test_a_look_at_one_batch_spoils_no_epoch(files):
    reader = ndd.readers.File(**files)
    next(reader.next_epoch(5))
    assert labels_of(reader.next_epoch(11)) == list(range(COUNT))
    assert [int(reader()[1]) for _ in range(COUNT + 2)] == [*range(COUNT), 0, 1]


def augmented(reader, rng, step_of=lambda _: {}):
    """Yield each step's pixels and labels. `step_of` says how a step departs from the others."""
    mean = np.float32([1, 2, 3])
    for step, (encoded, labels) in enumerate(reader.next_epoch(2)):
        changes = step_of(step)
        rng.advance(changes.get("skips", 0))
        if "swaps" in changes:
            encoded = encoded.select([1, 0])
        if "writes" in changes:
            labels.torch()[:] = 0
        images = ndd.random_resized_crop(ndd.decoders.image(encoded), size=8, rng=rng)
        images = ndd.flip(images, horizontal=ndd.random.coin_flip(batch_size=2, rng=rng))
        mean[0] = changes.get("mean", 1)
        yield np.asarray((images - mean) * changes.get("gain", 1) + labels).tolist()


def epochs(files, mode, step_of=lambda _: {}):
    reader, rng = ndd.readers.File(random_shuffle=True, seed=1, **files), ndd.random.RNG(2)
    with mode:
        return [list(augmented(reader, rng, step_of)) for _ in range(2)]


def test_a_steady_loop_is_run_ahead(files, ahead):
    found = epochs(files, ndd.EvalMode.eager)
    assert ahead.count(False) == 3 and ahead.count(True) >= COUNT - 3
    assert found == epochs(files, ndd.EvalMode.sync_cpu)


@pytest.mark.parametrize("change", ["skips", "swaps", "writes", "mean", "gain"])
def test_a_step_that_departs_gets_its_own_result(files, change, passes):
    def step_of(step):
        return {change: 5} if step in (6, 7) else {}

    found = epochs(files, ndd.EvalMode.eager, step_of)
    assert passes and found != epochs(files, ndd.EvalMode.eager)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("feedline._frontends.dynamic.lookahead._Forecast.fits", lambda *_: False)
        assert found == epochs(files, ndd.EvalMode.eager, step_of)


@pytest.mark.parametrize("damage", [os.remove, lambda path: Path(path).write_bytes(b"no image")])
def test_a_bad_file_fails_its_own_step_and_no_other(files, tmp_path, damage, passes):
    (bad := tmp_path / "bad.jpg").write_bytes(encode(photo(9, 9)))
    paths = [*files["files"][:13], str(bad), *files["files"][14:]]
    epoch, seen = ndd.readers.File(files=paths, labels=files["labels"]).next_epoch(2), []
    damage(bad)
    for step in range(COUNT // 2):
        try:
            encoded, labels = next(epoch)
            ndd.resize(ndd.decoders.image(encoded), size=4).evaluate()
            seen += np.ravel(labels).tolist()
        except PipelineError as error:
            assert step == 6 and "bad.jpg" in str(error) and __file__ in str(error)
    assert passes and seen == [*range(12), *range(14, COUNT)]


@pytest.mark.parametrize("place", range(8, 20, 2))
def test_damage_that_only_decoding_finds_fails_its_own_step(files, tmp_path, place, passes):
    (bad := tmp_path / "bad.jpg").write_bytes(encode(photo(64, 64))[:-200])
    paths, failed = [*files["files"][:place], str(bad), *files["files"][place + 1 :]], []
    for step, (encoded, _) in enumerate(ndd.readers.File(files=paths).next_epoch(2)):
        try:
            ndd.resize(ndd.decoders.image(encoded), size=200).evaluate()
        except PipelineError as error:
            assert "bad.jpg" in str(error) and __file__ in str(error)
            failed.append(step)
    assert passes and failed == [place // 2]


ENDINGS = {
    "large": lambda images, rng: ndd.rotate(ndd.resize(images, size=150), angle=np.float32(20)),
    "noise": lambda images, rng: ndd.noise.gaussian(images, stddev=9.0, rng=rng),
    "padded to the batch's largest": lambda images, rng: ndd.pad(images),
    "stored, then reduced": lambda images, rng: ndd.reductions.mean(images, axes=[0, 1]),
    "only a view": lambda images, rng: ndd.reshape(images, shape=[-1]),
    "across the batch": lambda images, rng: ndd.normalize(images, batch=True, axes=[0, 1]),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_steps_that_are_planned_together_give_what_each_would_alone(files, name, passes):
    def results(mode):
        reader, rng = ndd.readers.File(random_shuffle=True, seed=1, **files), ndd.random.RNG(2)
        with mode:
            for _ in range(3):
                for encoded, labels in reader.next_epoch(3):
                    images = ndd.decoders.image_random_crop(encoded, rng=rng)
                    yield ENDINGS[name](images, rng).evaluate(), labels

    def values(steps):
        return [[np.asarray(each).tolist() for each in batch] for step in steps for batch in step]

    found = list(results(ndd.EvalMode.eager))
    assert bool(passes) == (name != "across the batch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lookahead, "size", lambda _: 1)
        assert values(found) == values(results(ndd.EvalMode.sync_cpu))


def test_a_dropped_reader_leaves_no_thread(files):
    def threads():
        return [each for each in threading.enumerate() if "lookahead" in each.name]

    gc.collect()
    before = threads()
    reader = ndd.readers.File(**files)
    encoded, _ = next(reader.next_epoch(2))
    (own,) = set(threads()) - set(before)
    del reader
    own.join(30)
    assert not own.is_alive() and ndd.decoders.image(encoded).shape == [(24, 32, 3), (25, 32, 3)]


def registered(files, checkpoint, seed):
    reader, rng = ndd.readers.File(random_shuffle=True, **files), ndd.random.RNG(seed)
    checkpoint.register(reader, "reader"), checkpoint.register(rng)
    return reader, rng


@pytest.mark.parametrize("stop", [0, 7, 11])
def test_resuming(files, tmp_path, stop):
    pattern, first, second = (
        tmp_path / "at-{seq:02}.json",
        *[ndd.checkpoint.Checkpoint() for _ in "ab"],
    )
    state = registered(files, first, 1)
    steps = itertools.chain.from_iterable(augmented(*state) for _ in range(3))
    first.collect(), first.save(pattern)
    list(itertools.islice(steps, stop))
    first.collect()
    assert first.save(pattern) == second.load(pattern) == str(tmp_path / "at-01.json")
    restored = registered(files, second, 2)
    resumed = [list(augmented(*restored)) for _ in range(2)]
    assert len(resumed[0]) == 11 - stop % 11
    assert resumed[0] + resumed[1] == list(itertools.islice(steps, 22 - stop % 11))


def test_a_stored_checkpoint_of_version_1(files):
    stored, checkpoint = json.loads(STORED.read_text()), ndd.checkpoint.Checkpoint()
    checkpoint.deserialize(json.dumps(stored["checkpoint"]))
    reader, rng = registered(files, checkpoint, 0)
    assert [labels_of(reader.next_epoch(4)) for _ in range(2)] == stored["labels"]
    assert rng() == stored["draw"]


def test_a_state_is_refused_by_another_dataset_or_when_damaged(files):
    reader = ndd.readers.File(**files)
    next(reader.next_epoch(4))
    state = reader.get_state()
    with pytest.raises(PipelineError, match="`epoch_size` is 22, and this reader's is 3"):
        ndd.readers.File(files=files["files"][:3]).set_state(state)
    for damaged in (state[:-9], "[]", state.replace('"step": 1', '"step": -1')):
        with pytest.raises(PipelineError, match="damaged"):
            reader.set_state(damaged)
    with pytest.raises(PipelineError, match="version 1, not 2"):
        reader.set_state(state.replace('"version": 1', '"version": 2'))
    reader.set_state(state)
    with pytest.raises(PipelineError, match="began with the batch size 4"):
        reader.next_epoch(5)


def test_a_captured_source_is_run_ahead_and_loses_nothing(ahead):
    memory = np.zeros((2, 1), np.int32)

    def items():
        for number in range(12):
            memory[:] = number
            yield ndd.as_batch(memory)

    source, seen = ndd.ExternalSource(items, cycle="raise"), []
    for stop in (8, None):
        seen += [np.asarray(x * 2)[0, 0] for x in itertools.islice(source.captured(2), stop)]
    assert seen == list(range(0, 24, 2)) and any(ahead)
    assert np.asarray(source()).tolist() == [[0], [0]]


@pytest.mark.parametrize("stop", [2, 6])
def test_torchdata_nodes_resume(files, stop):
    torchdata = pytest.importorskip("torchdata.nodes")

    def loader():
        nodes = ndd.pytorch.nodes
        source = nodes.Reader(ndd.readers.File, batch_size=4, shuffle_after_epoch=True, **files)
        source = nodes.DictMapper(source, lambda x: ndd.resize(ndd.decoders.image(x), size=4))
        return torchdata.Loader(nodes.ToTorch(source))

    first, second = loader(), loader()
    steps = iter(first)
    assert [images.shape for images, _ in itertools.islice(steps, stop)] == [(4, 4, 4, 3)] * stop
    second.load_state_dict(first.state_dict())
    rest = labels_of(steps) or labels_of(first)
    assert labels_of(second) == rest and labels_of(second) == labels_of(first) != rest


FORKING = """
import feedline.as_dali, os, sys, numpy as np
import nvidia.dali.experimental.dynamic as ndd
from nvidia.dali.experimental.dynamic.readers import File
from nvidia.dali.experimental.dynamic.random import RNG, uniform
assert ndd.Tensor.__module__.startswith("feedline")
epoch = File(files=sys.argv[1:]).next_epoch(2)
def step():
    return int(np.asarray(ndd.resize(ndd.decoders.image(next(epoch)[0]), size=50)).sum())
[step() for _ in range(5)]
child = os.fork()
os.write(1, f"{[step() for _ in range(6)]} {float(uniform())}\\n".encode())
os.waitpid(child, 0) if child else os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_under_dalis_name_a_forked_child_goes_on_with_draws_of_its_own(files):
    command = [sys.executable, "-c", FORKING, *files["files"]]
    lines = subprocess.check_output(command, text=True, timeout=300).splitlines()
    (sums, draw), (other_sums, other_draw) = (line.rsplit(" ", 1) for line in lines)
    assert sums == other_sums and draw != other_draw


def test_threads_share_an_epoch(files):
    epoch = ndd.readers.File(**files).next_epoch()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(labels_of, [epoch] * 4))
    assert sorted(itertools.chain(*parts)) == list(range(COUNT))


def test_video_is_fused_with_what_follows(ahead):
    pytest.importorskip("av")
    options = {"filenames": [str(DATA / "clip.mp4")], "sequence_length": 2, "step": 1}
    wanted = pipeline(lambda: fn.resize(fn.readers.video(**options), size=6))
    for (frames,) in itertools.islice(ndd.readers.Video(**options).next_epoch(2), 5):
        small = ndd.resize(frames, size=6)
        np.testing.assert_array_equal(np.asarray(small), wanted.run()[0].as_array())
        assert frames._value.batch is None
    assert any(ahead) and np.asarray(frames).shape == (2, *frames.shape[0])
