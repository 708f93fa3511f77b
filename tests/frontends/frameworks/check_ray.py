"""Actors give what the same shards give in one process, however often they die."""

import functools
import itertools
import os
import signal

import numpy as np
import pytest
from local_ray import local_ray
from support import encode, photo
from torch.utils.data import RandomSampler

from feedline import PipelineError, fn, pipeline_def
from feedline.plugin.pytorch import Loader
from feedline.plugin.ray import ActorLoader, PipelineStep

NAMES = ["number", "draw"]


@pytest.fixture(scope="module", autouse=True)
def ray():
    with local_ray() as ray:
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        yield ray


def numbered(folder, count, missing=None, **settings):
    (folder / "file").write_bytes(b"x")
    files = [str(folder / ("gone" if n == missing else "file")) for n in range(count)]

    @pipeline_def
    def graph():
        return fn.readers.file(files=files)[1], fn.random.uniform()

    return functools.partial(graph, batch_size=3, **settings)


def contents(batches):
    return [{name: values.tolist() for name, values in batch.items()} for batch in batches]


def in_turn(loaders):
    return [batch for turn in itertools.zip_longest(*loaders) for batch in turn if batch]


def test_training_survives_deaths_breaks_and_a_new_trainer(ray, tmp_path):
    make = numbered(tmp_path, 40, seed=7)
    ranks = [Loader(make(), NAMES, train=True, rank=r, world_size=2) for r in range(2)]
    wanted = [contents(in_turn(ranks)) for _ in range(4)]

    with ActorLoader(make, NAMES, train=True, num_actors=2) as loader:

        def process(number):
            return ray.get(loader.actors[number].__ray_call__.remote(lambda _: os.getpid()))

        before, got = [process(0), process(1)], []
        for step, batch in enumerate(loader):
            got.append(batch)
            if step in (0, 7):
                os.kill(before[step % 2], getattr(signal, "SIGKILL", signal.SIGTERM))
        assert len(got) == len(loader) == 14
        assert contents(got) == wanted[0]
        assert not set(before) & {process(0), process(1)}
        assert contents(itertools.islice(loader, 3)) == wanted[1][:3]
        assert contents(itertools.islice(loader, 5)) == wanted[2][:5]
        state = loader.state_dict()

    with ActorLoader(numbered(tmp_path, 40), NAMES, train=True, num_actors=2) as loader:
        loader.load_state_dict(state)
        assert contents(loader) == wanted[2][5:]
        assert contents(loader) == wanted[3]


@pytest.mark.parametrize("order", ["reader", "bucket_by", "sampler", "batch_sampler"])
def test_actors_take_every_order_and_resume_on_fewer(tmp_path, order):
    given = {
        "reader": {},
        "bucket_by": {order: np.arange(36) % 3},
        "sampler": {order: RandomSampler(range(36))},
        "batch_sampler": {order: [[3, 3, 1], [9], [0, 2], [5], [7, 8], [4]]},
    }
    make, options = numbered(tmp_path, 36), {"train": True, **given[order]}
    ranks = [Loader(make(), NAMES, rank=r, world_size=2, **options) for r in range(2)]
    wanted = [contents(in_turn(ranks)) for _ in range(2)]
    with ActorLoader(make, NAMES, num_actors=2, **options) as loader:
        next(iter(loader))
        assert (len(loader), contents(loader)) == (len(wanted[0]), wanted[0])
        loader.set_epoch(1)
        assert contents(itertools.islice(loader, 3)) == wanted[1][:3]
        state = loader.state_dict()
    with ActorLoader(make, NAMES, num_actors=1, **options) as fewer:
        for loader in (fewer, Loader(make(), NAMES, **options)):
            loader.load_state_dict(state)
            assert contents(loader) == wanted[1][3:]


def test_actors_give_tuples_lists_text_and_classes(tmp_path):
    for number, text in enumerate(["a", "bb", "c", "d", b"\xff", b"\xff", "e"]):
        path = tmp_path / f"class{number // 4}" / f"{number}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    @pipeline_def(batch_size=2, on_error="skip")
    def graph():
        content, labels = fn.readers.file(file_root=str(tmp_path), file_filters=["*.txt"])
        return content, fn.decoders.text(content), labels

    with ActorLoader(graph, train=False, num_actors=2, sample_ids="number") as loader:
        contents, texts, labels, ids = zip(*loader, strict=True)
        assert (loader.classes, loader.batch_size) == (["class0", "class1"], 2)
    assert (texts, set(map(type, contents))) == ((["a", "bb"], ["c", "d"], ["e"]), {list})
    assert np.concatenate(ids).tolist() == [0, 1, 2, 3, 6]
    np.testing.assert_array_equal(np.concatenate(labels), np.int64([0, 0, 0, 0, 1]), strict=True)


def test_evaluation_and_the_limit_on_restarts(ray, tmp_path):
    make = numbered(tmp_path, 13)
    with ActorLoader(make, NAMES, train=False, num_actors=2, max_restarts=0) as loader:
        numbers = [batch["number"].tolist() for batch in loader]
        assert numbers == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11], [12]]
        assert len(loader) == 5
        ray.kill(loader.actors[0])
        with pytest.raises(ray.exceptions.RayActorError):
            list(itertools.chain.from_iterable(itertools.repeat(loader, 1000)))
    with pytest.raises(PipelineError, match="closed"):
        list(loader)


def test_a_bad_file_is_named_to_the_trainer(tmp_path):
    loader = ActorLoader(numbered(tmp_path, 9, missing=4), NAMES, train=False, num_actors=1)
    with loader, pytest.raises(PipelineError, match=r"cannot read .*gone"):
        list(loader)


def test_a_step_of_ray_data(ray):
    pictures = [photo(10 + number, 12, number) for number in range(11)]
    rows = [{"id": n, "file": encode(picture, "PNG")} for n, picture in enumerate(pictures)]

    @pipeline_def(batch_size=4, num_threads=1)
    def decode():
        images = fn.decoders.image(fn.external_source(name="file"))
        return images, images[:3, :5]

    dataset = ray.data.from_items(rows, override_num_blocks=2).map_batches(
        PipelineStep,
        fn_constructor_args=(decode, ["image", "corner"]),
        batch_size=6,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    got = sorted(dataset.take_all(), key=lambda row: row["id"])
    assert set(got[0]) == {"id", "image", "corner"}
    for row, picture in zip(got, pictures, strict=True):
        np.testing.assert_array_equal(row["image"], picture, strict=True)
        np.testing.assert_array_equal(row["corner"], picture[:3, :5], strict=True)
    with pytest.raises(PipelineError, match="no column 'file'"):
        PipelineStep(decode, ["image", "corner"])({"id": np.arange(2)})


def test_a_step_takes_hugging_faces_columns_and_drops_bad_rows(ray, tmp_path):
    import pyarrow.parquet

    files = [encode(photo(9, 9, n), "PNG") for n in range(12)]
    images = [{"bytes": data, "path": None} for data in files]
    (tmp_path / "outside").write_bytes(files[1])
    images[1:3] = {"bytes": None, "path": str(tmp_path / "outside")}, None
    images[4:8] = [{"bytes": b"junk", "path": "a"}] * 4  # the whole of one of Ray's batches
    table = pyarrow.table({"id": range(12), "image": images, "text": list("abcdefghijkl")})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")

    @pipeline_def(batch_size=3, num_threads=1, on_error="skip")
    def decode():
        return fn.decoders.image(fn.external_source(name="image")), fn.external_source(name="text")

    dataset = ray.data.read_parquet(str(tmp_path / "a.parquet"), override_num_blocks=1).map_batches(
        PipelineStep,
        fn_constructor_args=(decode, ["image", "caption"]),
        batch_size=4,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    got = sorted(dataset.take_all(), key=lambda row: row["id"])
    assert [row["id"] for row in got] == [0, 1, 3, 8, 9, 10, 11]
    for row in got:
        assert row["caption"] == "abcdefghijkl"[row["id"]]
        np.testing.assert_array_equal(row["image"], photo(9, 9, int(row["id"])), strict=True)
    with pytest.raises(PipelineError, match="Too much of the data is bad"):
        PipelineStep(decode, ["a", "b"])({name: np.array(["x"] * 60) for name in ("image", "text")})


def test_steps_with_one_seed_draw_apart(ray):
    @pipeline_def(batch_size=8, num_threads=1, seed=1)
    def noisy():
        return fn.external_source(name="x") + fn.random.uniform(seed=2)

    class Holder:
        def draws(self):
            return PipelineStep(noisy, ["x"])({"x": np.zeros(8)})["x"].tolist()

    actors = [ray.remote(Holder).remote() for _ in range(2)]
    one, other = ray.get([actor.draws.remote() for actor in actors])
    assert len({*one, *other}) == 16
