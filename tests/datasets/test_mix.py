"""`fn.readers.mix` and `subset`, and readers that should go in step."""

import numpy as np
import pytest
from records import write_recordio
from support import encode, photo, pipeline

from feedline import PipelineError, fn, types

plugin = pytest.importorskip("feedline.plugin.pytorch")


def files(count, first=0, **options):
    labels = list(range(first, first + count))
    return fn.readers.file(files=[__file__] * count, labels=labels, **options)


def records(folder, count, first=0, **options):
    stored = write_recordio(folder / str(first), [(first + n, b"x") for n in range(count)])
    return fn.cast(fn.readers.mxnet(**stored, **options)[1], dtype=types.INT32)


def read(pipe, batches):
    steps = [[out.as_array() for out in pipe.run()] for _ in range(batches)]
    return [np.concatenate(column).squeeze() for column in zip(*steps, strict=True)]


def loaded(loader):
    return np.concatenate([batch["n"].ravel() for batch in loader])


@pytest.mark.parametrize("way", ["run", "iterator", "loader"])
def test_shares_are_exact_and_parts_are_read_evenly_in_and_across_epochs(tmp_path, way):
    def graph(**options):
        parts = [files(50)[1], records(tmp_path, 63, 100), files(7, 200)[1]]
        return fn.readers.mix(parts, weights=[1, 2, 3], **options)

    if way == "run":
        epochs = read(pipeline(graph, 8), 15 * 7)[0].reshape(7, 120)
    elif way == "iterator":
        pipes = [
            pipeline(lambda r=r: graph(shard_id=r, num_shards=3, name="R"), 8) for r in range(3)
        ]
        steps = plugin.DALIGenericIterator(pipes, ["n"], reader_name="R")
        epochs = [loaded(batch for step in steps for batch in step) for _ in range(7)]
    else:
        pipe, place = pipeline(graph, 4), {"train": True, "world_size": 2}
        ranks = [plugin.Loader(pipe, ["n"], rank=rank, **place) for rank in range(2)]
        epochs = [np.concatenate(list(map(loaded, ranks))) for _ in range(7)]
    counts = np.array([np.bincount(epoch, minlength=300) for epoch in epochs])
    for part, share in ((slice(0, 50), 20), (slice(100, 163), 40), (slice(200, 207), 60)):
        assert (counts[:, part].sum(axis=1) == share).all()
        assert np.ptp(counts[:, part], axis=1).max() == 1
        assert np.ptp(counts[:, part].cumsum(axis=0), axis=1).max() <= 1
    assert len(set(epochs[0][:24] // 100)) == 3


def test_parts_have_their_own_operators_conditions_and_draws():
    seen = []

    def graph():
        shared, results = fn.random.uniform(range=(0, 1)), []
        for first in (0, 100):
            number = fn.cast(files(20, first)[1][0], dtype=types.FLOAT)
            if fn.random.coin_flip(dtype=types.BOOL):
                value = number + fn.random.uniform(number, range=(0.1, 0.2))
            else:
                value = number + shared * 0.1 + 0.5
            fn.python_function(number, function=seen.append, num_outputs=0)
            results.append({"n": number, "value": value, "shared": shared, "part": first})
        return *fn.readers.mix(results).values(), shared

    small, large = (read(pipeline(graph, n, enable_conditionals=True), 40 // n) for n in (2, 40))
    np.testing.assert_array_equal(small, large)
    number, value, inside, part, outside = small
    assert sorted(number) == [*range(20), *range(100, 120)] and set(map(float, seen)) == set(number)
    assert np.array_equal(part, number // 100 * 100) and np.array_equal(inside, outside)
    is_drawn = value - number < 0.3
    assert 8 < is_drawn.sum() < 32
    np.testing.assert_allclose((value - number)[~is_drawn], inside[~is_drawn] / 10 + 0.5, atol=1e-4)


def test_a_mix_of_mixes_with_subsets():
    def graph():
        inner = fn.readers.mix([files(9, subset=[1, 2])[1], files(4, 100)[1]], weights=[2, 1])
        return fn.readers.mix([inner, files(6, 200, lazy_init=True)[1]], weights=[1, 0])

    numbers, counts = np.unique(read(pipeline(graph, 4), 3)[0], return_counts=True)
    assert numbers[:2].tolist() == [1, 2] and counts[:2].tolist() == [4, 4]
    assert set(numbers[2:]) <= {100, 101, 102, 103} and counts.sum() == 12


@pytest.mark.parametrize("decodes_first", [False, True])
def test_bad_samples_are_named_and_skipped_and_the_run_resumes(tmp_path, decodes_first):
    paths = [tmp_path / f"{n}.jpg" for n in range(16)]
    for number, path in enumerate(paths[:-1]):
        path.write_bytes(b"junk" if number == 2 else encode(photo(16, 16, number)))

    def graph():
        parts = [
            fn.readers.file(files=paths[n : n + 8], labels=list(range(n, n + 8))) for n in (0, 8)
        ]
        if decodes_first:
            return tuple(fn.readers.mix([(fn.decoders.image(data), n) for data, n in parts]))
        data, number = fn.readers.mix(parts)
        return fn.decoders.image(data), number

    with pytest.raises(PipelineError, match=r"/(2|15)\.jpg"):
        pipeline(graph, 16).run()
    pipe = pipeline(graph, 4, on_error="skip", enable_checkpointing=True)
    images, numbers = pipe.run()
    assert [image.source_info() for image in images] == [
        str(paths[n]) for n in numbers.as_array().flat
    ]
    resumed = pipeline(graph, 4, on_error="skip", checkpoint=pipe.checkpoint())
    numbers = read(pipe, 11)[1]
    assert set(numbers) == set(range(15)) - {2} and np.array_equal(read(resumed, 11)[1], numbers)
    assert sorted(skipped.source for skipped in pipe.skipped) == [str(paths[15]), str(paths[2])]


def test_evaluation_reads_the_parts_in_turn_and_refuses_weights():
    def loader(**options):
        pipe = pipeline(lambda: fn.readers.mix([files(3)[1], files(4, 10)[1]], **options), 2)
        return plugin.Loader(pipe, ["n"], train=False)

    assert loaded(loader()).tolist() == [0, 1, 2, 10, 11, 12, 13]
    with pytest.raises(PipelineError, match="cannot use `weights`"):
        loaded(loader(weights=[1, 1]))


def apart():
    one, other = files(3), files(4)
    return fn.readers.mix([one[0], other[0]]), fn.readers.mix([one[1], other[1]])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda: fn.readers.mix([files(3), files(3)[0]]), r"part 0 is \(node, node\) and part 1"),
        (lambda: fn.readers.mix([files(3)[1] + files(3)[1]]), "part 0 must be computed from one"),
        (lambda: fn.readers.mix([files(3)[1], 5]), "part 1 must .* it has none"),
        (lambda: fn.readers.mix([files(3)[1]], weights=[1, 2]), "has 2 numbers, for 1 parts"),
        (lambda: fn.readers.mix([files(3)[1]], weights=[0]), "or all be 0"),
        (lambda: fn.readers.mix([files(3)[1], files(3)[1]], [1, 1e-9]), "gives part 1 no sample"),
        (lambda: fn.readers.mix([files(9, num_shards=n)[1] for n in (2, 3)]), "agree on `num_s"),
        (lambda: fn.readers.mix([files(3)[1], files(3)[0]]), "different kinds of data"),
        (apart, "also used apart from it"),
        (lambda: files(3, subset=[3])[1], "the number 3, for 3 samples"),
        (lambda: files(3, subset=[True, False])[1], "2 bools, for 3 samples"),
        (lambda: files(3, subset=[0.5])[1], "takes the numbers of samples"),
        (lambda: files(3, subset=np.zeros(3, bool))[1], "has no samples"),
    ],
)
def test_mistakes(graph, message):
    with pytest.raises(PipelineError, match=rf"test_mix.py:\d+.*{message}"):
        pipeline(graph, 6).run()


@pytest.mark.parametrize(
    "graph", [lambda: fn.readers.mix([files(3)[1]]), lambda: files(3, subset=[1])[1]]
)
def test_serializing_refuses_what_dali_lacks(graph):
    with pytest.raises(PipelineError, match="cannot be serialized: DALI has no"):
        pipeline(graph).serialize()


def test_a_subset_keeps_its_order_and_has_its_own_weights_and_substitutes():
    assert read(pipeline(lambda: files(9, subset=[7, 2, 2])[1], 3), 2)[0].tolist() == [7, 2, 2] * 2
    for weights in ([0, 1, 3, 0], [9, 9, 0, 1, 3, 0]):
        pipe = pipeline(lambda w=weights: files(6, subset=range(2, 6), weights=w)[1], 4)
        assert sorted(read(pipe, 1)[0]) == [3, 4, 4, 4]

    def damaged():
        return fn.readers.file(files=["gone", *[__file__] * 50], subset=[0, 20, 30, 40])[1]

    assert set(read(pipeline(damaged, 4, on_error="skip"), 20)[0]) == {20, 30, 40}


def test_names_that_sort_apart_are_refused(tmp_path):
    def graph(numbers):
        names = (
            [tmp_path / f"{n}{end}.{'jpg' if n % 2 == 0 else 'png'}" for n in numbers]
            for end in ("", "_mask")
        )
        return tuple(fn.readers.file(files=sorted(paths))[1] for paths in names)

    pipeline(lambda: graph(range(10, 30))).build()
    with pytest.raises(PipelineError, match=r"/1\.png would be paired with \S+/10_mask\.jpg"):
        pipeline(lambda: graph(range(30))).build()


@pytest.mark.parametrize(("options", "warns"), [({}, True), ({"seed": 3}, False)])
def test_readers_that_shuffle_apart_are_reported_unless_a_loader_keeps_them_in_step(
    caplog, options, warns
):
    def graph():
        return tuple(files(20, random_shuffle=True, name=name, **options)[1] for name in "RS")

    for batch in plugin.Loader(pipeline(graph, 3), ["a", "b"], train=True):
        assert batch["a"].equal(batch["b"]) and not caplog.text
    steps = plugin.DALIGenericIterator(pipeline(graph, 3), ["a", "b"], reader_name="R")
    assert all(batch["a"].equal(batch["b"]) for _ in range(3) for (batch,) in steps) != warns
    assert caplog.text.count("the same `seed`") == warns
