"""What the first release stored opens whole, and resumes with no sample lost or repeated."""

import json
import shutil
from pathlib import Path

import pytest

pytest.importorskip("av")
pytest.importorskip("lmdb")
pytest.importorskip("torch")

import first_release as old
from support import pipeline, samples

from feedline import Pipeline, fn, types

STORED = json.loads((Path(__file__).parents[1] / "data" / "first-release.json").read_text())
ALL = list(range(old.COUNT))


def named(kind):
    return pytest.mark.parametrize("name", [name for name in STORED if name.startswith(kind)])


def listed(reader):
    return ALL + list(old.ADDED) * (reader in ("more", "fed"))


def kept(reader, numbers):
    return [n for n in numbers if n in listed(reader)]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("first_release"))
        old.write_data()
    return folder


@pytest.fixture(autouse=True)
def among_the_data(written, monkeypatch):
    monkeypatch.chdir(written)


@pytest.fixture
def in_a_copy(among_the_data, written, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(written, tmp_path / "copy"))


@named("serialized")
def test_a_serialized_pipeline_gives_what_it_gave(name):
    pipe = Pipeline.deserialize(bytes.fromhex(STORED[name]["pipeline"]))
    again = Pipeline.deserialize(pipe.serialize())
    found, wanted = old.outputs_of(pipe), STORED[name]["outputs"]
    if "video" in name or "audio" in name:  # whose last bits vary between machines
        former = {"color_matrix": "bt601"} if "video" in name else {"antialias": False}
        graph = old.MEDIA[name.removeprefix("serialized ")]
        wanted, shapes = old.outputs_of(pipeline(lambda: graph(**former), 3)), wanted
        assert [sample[:2] for sample in wanted[0]] == [sample[:2] for sample in shapes[0]]
    assert found == wanted == old.outputs_of(again)


def test_a_pipeline_that_is_serialized_now_has_the_new_defaults():
    stored = pipeline(old.SERIALIZED["hsv"]).serialize()
    assert Pipeline.deserialize(stored).run()[0].dtype == types.FLOAT


def resumed_run(reader, how, rank, state):
    """It is saved again before the listing changes, and after."""
    wanted, found = old.run(old.ranked(reader, how, rank, state), 40), []
    for batches in 1, 1, 8, 30:
        pipe = old.ranked(reader, how, rank, state)
        found += old.run(pipe, batches)
        state = pipe.checkpoint()
    assert found == wanted
    return found


@named("pipeline")
def test_a_pipeline_finishes_its_epoch_over_the_old_listing(name):
    _, reader, how, stop = name.split()
    ranks, count = len(STORED[name]), old.OLD_COUNTS.get(reader, old.COUNT)
    begun = 1 if how == "padded" else -(-int(stop) * old.BATCH * ranks // count)
    epochs = [[] for _ in range(begun + 3)]
    for rank, saved in enumerate(STORED[name]):
        then = saved["before"] + saved["after"]
        now = kept(reader, saved["before"]) + resumed_run(reader, how, rank, saved["state"])
        for number, epoch in enumerate(epochs):
            shard = (rank + number * (how == "sharded")) % ranks
            size = ((count if number < begun else len(listed(reader))) + shard) // ranks
            if number < begun:
                wanted, then = kept(reader, then[:size]), then[size:]
                assert now[: len(wanted)] == wanted
                size = len(wanted)
            epoch += now[:size]
            if how == "padded":  # the epoch keeps its steps
                gone = len(saved["before"]) - len(kept(reader, saved["before"]))
                total = count if number < begun else len(listed(reader))
                size = -(-total // (ranks * old.BATCH)) * old.BATCH - gone * (number < begun)
            now = now[size:]
    for number, epoch in enumerate(epochs) if how != "balanced" else ():
        assert sorted(epoch) == (ALL if number < begun else listed(reader))


@named("iterator")
@pytest.mark.parametrize("saves_again", [False, True])
def test_an_iterator_finishes_its_epoch_and_then_has_the_new_listing(name, saves_again):
    _, reader, how, _ = name.split()
    epochs = [[], []]
    for rank, saved in enumerate(STORED[name]):
        batches, after = old.iterator(old.ranked(reader, how, rank, saved["state"])), []
        place = json.loads(saved["state"])["iterator"]
        is_over = place["counted"] >= place["size"]
        if saves_again and not is_over and len(kept(reader, saved["after"])) > old.BATCH:
            after = old.steps(batches, 1)
            batches = old.iterator(old.ranked(reader, how, rank, batches.checkpoints()[0]))
        if not is_over:
            assert after + old.steps(batches) == kept(reader, saved["after"])
        for epoch in epochs:
            epoch += old.steps(batches)
    for epoch in epochs:
        assert len(epoch) == len(listed(reader))
        assert how == "balanced" or sorted(epoch) == listed(reader)


@named("filling")
def test_an_iterator_that_fills_its_batches_loses_nothing(name):
    _, reader, how = name.split()
    later, steps = [], set()
    for rank, saved in enumerate(STORED[name]):
        batches = old.filling(reader, how, rank, saved["state"])
        after, wanted = old.steps(batches), kept(reader, saved["after"])
        own = list(dict.fromkeys(wanted))[: -old.BATCH + 1 if how == "sharded" else None]
        assert list(dict.fromkeys(after))[: len(own)] == own  # the next epoch may fill the rest
        steps.add(len(after))
        later += old.steps(batches) + old.steps(batches) + old.steps(batches) + old.steps(batches)
    assert len(steps) == 1
    assert set(later) == set(listed(reader))


def test_a_callable_source_goes_on_from_its_place():
    for state, first in zip(STORED["callable"], [0, 2 * old.BATCH, 0], strict=True):
        assert old.run(old.calling(state), 3) == list(range(first, first + 3 * old.BATCH))


@named("loader")
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_loader_finishes_its_epoch_and_then_has_the_new_listing(name, ranks):
    _, reader, _ = name.split()
    saved, rest, following = STORED[name], [], []
    for rank in range(ranks):
        first, second = (old.loader(reader, rank=rank, world_size=ranks) for _ in range(2))
        first.load_state_dict(saved["state"])
        rest += next(iter(first))["n"].ravel().tolist()
        second.load_state_dict(first.state_dict())
        for epoch in rest, following:
            epoch += [n for batch in second for n in batch["n"].ravel().tolist()]
    wanted = set(ALL) - set(saved["before"]) if saved["state"]["step"] else set(listed(reader))
    for epoch, numbers in (rest, wanted), (following, set(listed(reader))):
        assert set(epoch) == numbers
        assert len(epoch) - len(numbers) < ranks * old.BATCH  # which fill the last step


@pytest.mark.usefixtures("in_a_copy")
def test_a_dataset_that_has_really_changed_is_refused():
    pipe = old.ranked("more", "whole", 0, STORED["pipeline more whole 2"][0]["state"])
    old.run(pipe, 10)
    shutil.rmtree("more/b/@eaDir")
    assert old.run(old.ranked("more", "whole", 0, pipe.checkpoint()), 3) == old.run(pipe, 3)
    with pytest.raises(RuntimeError, match="for the dataset"):
        old.ranked("more", "whole", 0, STORED["pipeline more whole 2"][0]["state"]).build()
    with pytest.raises(RuntimeError, match="for the dataset"):
        old.loader("more").load_state_dict(STORED["loader more 2"]["state"])


@pytest.mark.usefixtures("in_a_copy")
def test_indexes_and_preprocessed_annotations():
    Path("saved").mkdir()
    for path, contents in STORED["files"].items():
        Path(path).write_bytes(bytes.fromhex(contents))

    def tars(path, index):
        return fn.readers.webdataset(paths=path, index_paths=index, ext="jpg")

    def coco(**source):
        return tuple(fn.readers.coco(file_root="coco", polygon_masks=True, **source))

    for graph, wanted in (
        (lambda: tars("clean0.tar", "clean0.idx"), ALL[::2]),
        (lambda: tars("littered0.tar", "littered0.idx"), [*ALL[::2], *old.LITTER[::2]]),
        (lambda: tars("littered1.tar", "wds.idx"), [*old.LITTER[1::2], *ALL[1::2]]),
        (lambda: old.READERS["tfrecord"](index_path="tf.idx"), ALL),
        (lambda: old.READERS["tfrecord"](index_path="t.tfrecord.idx"), ALL),
        (lambda: fn.readers.mxnet(path="r.rec", index_path="r.idx")[0], ALL),
    ):
        found = samples(pipeline(graph, len(wanted) + 1).run()[0])
        assert [n.item() for n in found] == [*wanted, wanted[0]]
    saved = pipeline(lambda: coco(preprocessed_annotations="saved"), old.COUNT)
    parsed = pipeline(lambda: coco(annotations_file="coco.json"), old.COUNT)
    assert old.outputs_of(saved) == old.outputs_of(parsed)
