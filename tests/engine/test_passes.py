"""Planning many batches in one pass changes nothing that a user can see."""

import gc
import logging
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import assert_same, encode, photo, pipeline, samples

from feedline import PipelineError, fn, types
from feedline._codecs.images import encoded
from feedline._core.data.batch import Batch
from feedline._core.graph.schema import SCHEMAS, Role
from feedline._datasets.files import reader as file_reader
from feedline._datasets.objects.reader import Indexed
from feedline._engine.planning.plan import Plan
from feedline._engine.running import executor, lookahead
from feedline._frontends.graph.nodes import invoke
from feedline.auto_aug import rand_augment

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))  # for the operators' cases
from hostile import calls

REAL_SIZE = lookahead.Lookahead.size


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """Let passes grow at once, however slow the machine, and list those that succeed."""
    monkeypatch.setattr(lookahead.Lookahead, "size", lambda self: min(self.served, 16) or 1)
    monkeypatch.setattr(file_reader, "_QUICK_FILE", 1e9)
    planned, plan = [], executor.Executor.plan_together

    def noting(self, numbers, *others):
        outputs = plan(self, numbers, *others)
        planned.append(numbers)
        return outputs

    monkeypatch.setattr(executor.Executor, "plan_together", noting)
    return planned


@pytest.fixture
def folder(tmp_path):
    for number in range(23):
        kind = "WEBP" if number == 7 else "PNG" if number % 5 == 0 else "JPEG"
        data = encode(photo(60 + number, 130 - 2 * number, number), kind)
        (tmp_path / f"{number:02}.jpg").write_bytes(data[:-2] if number == 11 else data)
    return tmp_path


def outcomes(pipe, count):
    """Return each batch's samples, layouts and sources, or else its error."""
    found = []
    for _ in range(count):
        try:
            outputs = pipe.run()
        except PipelineError as error:
            found.append(str(error))
            continue
        names = [[output[i].source_info() for i in range(len(output))] for output in outputs]
        found.append((list(map(samples, outputs)), [o.layout() for o in outputs], names))
    return found


def assert_as_if_alone(graph, count=24, **settings):
    alone = outcomes(pipeline(graph, **settings | {"prefetch_queue_depth": 1}), count)
    ahead = outcomes(pipeline(graph, **settings), count)
    for got, wanted in zip(ahead, alone, strict=True):
        if isinstance(wanted, str) or isinstance(got, str):
            assert got == wanted
            continue
        assert got[1:] == wanted[1:]
        for one, other in zip(got[0], wanted[0], strict=True):
            assert_same(one, other)
    return alone


def decoded(folder):
    files, labels = fn.readers.file(file_root=str(folder), random_shuffle=True)
    return fn.decoders.image(files), files, labels


def training(folder):
    images, _, labels = decoded(folder)
    images = fn.random_resized_crop(images, size=48)
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), std=58), labels


def augmented(folder):
    return rand_augment.rand_augment(fn.resize(decoded(folder)[0], size=[50, 50]), n=2, m=9)


def views(folder):
    images = decoded(folder)[0]
    return tuple(fn.random_resized_crop(images, size=size) for size in (64, 8, 50))


def stored(folder):
    """Outputs that others read, that are views, that come twice, and that are constant."""
    images, files, _ = decoded(folder)
    return images, fn.reductions.sum(images), files, images, images[1:], types.Constant([1, 2])


def padded(folder):
    images, files, _ = decoded(folder)
    return fn.pad(images), fn.pad(files, align=16), fn.pad(files[:3], shape=[5])


@pytest.mark.parametrize("threads", [1, 3, 16])
@pytest.mark.parametrize("graph", [training, augmented, views, stored, padded])
def test_results_are_those_of_batches_planned_alone(folder, passes, graph, threads):
    settings = {"batch_size": 3, "num_threads": threads, "enable_conditionals": True}
    found = assert_as_if_alone(lambda: graph(folder), **settings)
    assert not any(isinstance(each, str) for each in found)
    assert max(map(len, passes)) >= 4


def test_many_samples_share_only_the_arithmetic_that_is_equal(folder, passes):
    def graph():
        images = [fn.resize(decoded(folder)[0], size=[20, 20]) for _ in "ab"]
        means = [1, 2, 3], fn.random.uniform(range=(0, 9), shape=[3])
        return tuple(
            fn.crop_mirror_normalize(x, mean=m) for x, m in zip(images, means, strict=True)
        )

    assert_as_if_alone(graph, 14, batch_size=16)
    assert max(map(len, passes)) > 4


def test_large_samples_are_made_in_bands(tmp_path, passes):
    (tmp_path / "a.jpg").write_bytes(encode(photo(500, 500)))
    graph = lambda: fn.random_resized_crop(decoded(tmp_path)[0], size=600)  # noqa: E731
    assert_as_if_alone(graph, 10, batch_size=1, num_threads=4)
    assert passes


def test_padding_in_a_branch_sees_one_batch(folder):
    def graph():
        files = decoded(folder)[1]
        if fn.random.coin_flip(probability=0.7):
            files = fn.pad(files)
        return files

    assert_as_if_alone(graph, batch_size=4, enable_conditionals=True)


def damage(folder):
    """Spoil a header, which planning finds, and a scan, which only decoding does."""
    (folder / "03.jpg").write_bytes(b"no image")
    data = (folder / "14.jpg").read_bytes()
    (folder / "14.jpg").write_bytes(data[: len(data) // 2] + data[-2:])
    for number in range(23, 60):
        (folder / f"{number}.jpg").write_bytes(encode(photo(70, 70, number)))


def test_an_error_comes_with_its_own_batch(folder, passes):
    damage(folder)
    found = assert_as_if_alone(lambda: training(folder), 60, batch_size=2)
    errors = " ".join(each for each in found if isinstance(each, str))
    assert errors.count("03.jpg") == errors.count("14.jpg") == 2
    assert passes


def test_a_missing_file_is_an_error_even_if_only_labels_are_used(folder):
    names = [*sorted(map(str, folder.iterdir())), str(folder / "missing.jpg")]
    found = assert_as_if_alone(lambda: fn.readers.file(files=names)[1])
    assert sum(isinstance(each, str) for each in found) == 2


def test_skipping_chooses_the_same_substitutes(folder, passes):
    damage(folder)
    found = assert_as_if_alone(lambda: training(folder), 70, batch_size=2, on_error="skip")
    assert not any(isinstance(each, str) for each in found)
    assert max(map(len, passes)) >= 8


def test_files_are_left_unread_only_while_they_come_quickly(folder, monkeypatch):
    peeks, peeked = [], encoded.peeked
    monkeypatch.setattr(encoded, "peeked", lambda *given: peeks.append(1) or peeked(*given))
    outcomes(pipe := pipeline(lambda: training(folder)), 8)
    assert peeks
    monkeypatch.setattr(file_reader, "_QUICK_FILE", -1)
    outcomes(pipe, 100)
    peeks.clear()
    outcomes(pipe, 200)
    assert not peeks


def test_long_headers_and_other_decoders_are_found_in_unread_files(tmp_path, passes):
    pixels = photo(90, 90)
    files = [
        encode(pixels, comment=bytes(40_000)),
        encode(pixels, progressive=True),
        encode(np.tile(pixels, (20, 20, 1))),  # too large for the start of its file to vouch for
        encode(Image.fromarray(pixels).convert("CMYK")),
        encode(pixels, "TIFF"),
    ]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.jpg").write_bytes(data)

    def graph():
        images, files, _ = decoded(tmp_path)
        return fn.resize(images, size=[70, 70]), fn.peek_image_shape(files)

    assert not any(isinstance(each, str) for each in assert_as_if_alone(graph, 12))
    assert len(passes) >= 3


@pytest.mark.parametrize("change", ["header", "size", "gone"])
def test_a_file_that_changes_after_its_header_was_read(tmp_path, passes, change):
    old, new = encode(photo(100, 80)), encode(photo(80, 100, 1))
    size = max(len(old), len(new))
    (path := tmp_path / "a.jpg").write_bytes(old.ljust(size, b"\0"))
    pipe = pipeline(lambda: decoded(tmp_path)[0])
    outcomes(pipe, 24)
    assert any(23 in numbers and 31 in numbers for numbers in passes)
    (tmp_path / "new").write_bytes(new.ljust(size + (change == "size"), b"\0"))
    path.unlink() if change == "gone" else (tmp_path / "new").replace(path)
    found = outcomes(pipe, 8)[-1]
    if change == "gone":
        assert "cannot read" in found and "a.jpg" in found
    else:
        assert_same(found[0][0], [np.asarray(Image.open(path))] * 2)


def test_a_suspect_file_is_reported_once(folder, caplog):
    with caplog.at_level(logging.WARNING):
        outcomes(pipeline(lambda: training(folder), 4), 30)
    assert caplog.text.count("11.jpg is decoded, but suspect") == 1


def test_a_checkpoint_in_the_middle_of_a_pass(folder, passes):
    pipe = pipeline(lambda: training(folder), 3, enable_checkpointing=True)
    outcomes(pipe, 13)
    assert any(12 in numbers and 13 in numbers for numbers in passes)
    resumed = pipeline(lambda: training(folder), 3, checkpoint=pipe.checkpoint())
    for (got, *_), (wanted, *_) in zip(outcomes(resumed, 9), outcomes(pipe, 9), strict=True):
        assert_same(got[0], wanted[0])


@pytest.mark.parametrize("train", [False, True])
def test_a_loader_with_short_and_empty_last_steps(folder, passes, train):
    pytest.importorskip("torch")
    from feedline.plugin.pytorch import Loader

    def epochs(rank, **settings):
        pipe = pipeline(lambda: (*training(folder), fn.pad(decoded(folder)[1])), 2, **settings)
        loader = Loader(pipe, ["x", "y", "z"], train=train, rank=rank, world_size=5)
        return [v.numpy() for _ in range(8) for batch in loader for v in batch.values()]

    for rank in (0, 1, 4):
        assert_same(epochs(rank), epochs(rank, prefetch_queue_depth=1))
    assert max(map(len, passes)) > 3  # more than an epoch


def test_what_a_library_had_to_decode_is_not_kept_for_the_whole_pass(tmp_path, monkeypatch):
    data = encode(photo(100, 100), restart_marker_blocks=1)
    (tmp_path / "a.jpg").write_bytes(data.replace(b"\xff\xd3", b"\0\0\0\0\xff\xd3", 1))
    made, decode = [], encoded.EncodedImages.decode_whole

    def noting(*arguments):
        pixels = decode(*arguments)
        made.append(weakref.ref(pixels))
        return pixels

    monkeypatch.setattr(encoded.EncodedImages, "decode_whole", noting)
    outcomes(pipe := pipeline(lambda: decoded(tmp_path)[0], num_threads=1), 30)
    assert len(made) >= 60 and pipe
    assert sum(reference() is not None for reference in made) <= 2


def test_outputs_are_aligned_and_share_no_memory(folder):
    pipe = pipeline(lambda: training(folder), 3)
    arrays = [output.as_array() for _ in range(20) for output in pipe.run()]
    copies = [array.copy() for array in arrays]
    outputs = [output for _ in range(20) for output in pipe.run()]
    assert all(output.as_tensor().data_ptr() % 64 == 0 for output in outputs)
    for output in outputs:
        np.asarray(output.as_tensor())[...] = 0
    assert_same(arrays, copies)


def test_a_pass_stays_within_its_budget(tmp_path, passes, monkeypatch):
    monkeypatch.setattr(lookahead.Lookahead, "size", REAL_SIZE)
    for name, value in {"_MEMORY": 4 << 20, "_GROWTH": 1e18, "_LONGEST_PASS": 1e9}.items():
        monkeypatch.setattr(lookahead, name, value)
    for number in range(200):  # the later ones come as a surprise
        (tmp_path / f"{number:03}.jpg").write_bytes(bytes(1 << 20 if number >= 150 else 1 << 16))
    pipe = pipeline(lambda: fn.readers.file(file_root=str(tmp_path))[0][:4], 2)
    outcomes(pipe, 100)
    sizes = [sum(1 << 21 if number % 100 >= 75 else 1 << 17 for number in each) for each in passes]
    assert 1 << 19 < max(sizes) <= 6 << 20


def test_no_cycle_keeps_a_pass(folder):
    damage(folder)
    gc.collect()
    gc.disable()
    try:
        outcomes(pipeline(lambda: training(folder), 2, on_error="skip"), 70)
        assert sum(type(each) is executor.Outputs for each in gc.get_objects()) <= 3
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "graph",
    [
        lambda x: fn.permute_batch(x, indices=fn.batch_permutation()),
        lambda x: fn.normalize(x, batch=True),
        lambda x: fn.python_function(x, function=lambda sample: sample),
        lambda x: x + fn.external_source(lambda: np.uint8([1, 2])),
    ],
)
def test_what_could_tell_is_planned_alone(folder, passes, graph):
    outcomes(pipeline(lambda: graph(fn.resize(decoded(folder)[0], size=[8, 8]))), 12)
    assert not passes


def test_explain_names_what_keeps_batches_apart(folder):
    assert "one by one" not in pipeline(lambda: training(folder)).explain()
    text = pipeline(lambda: fn.normalize(training(folder)[0], batch=True)).explain()
    assert "one by one, and not many at once, for fn.normalize at" in text


def as_graph(call):
    """Return a graph that reads a call's inputs and tensor arguments as a dataset."""
    batches = [*call.inputs, *(v for v in call.arguments.values() if type(v) is Batch)]
    rows = [(0, *(batch.sample(index) for batch in batches)) for index in range(call.count)]

    def graph():
        read = fn.readers.dataset(rows, num_outputs=len(batches) + 1)
        read = zip(batches, read[1:] if batches else [], strict=True)
        nodes = iter([fn.reshape(x, layout=b.layout) if b.layout else x for b, x in read])
        inputs = [next(nodes) for _ in call.inputs]
        arguments = {k: next(nodes) if type(v) is Batch else v for k, v in call.arguments.items()}
        outputs = invoke(SCHEMAS[call.name], call.name, inputs, arguments | {"device": call.device})
        return tuple(outputs) if isinstance(outputs, list) else outputs

    return graph


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "name",
    [
        name
        for name, schema in SCHEMAS.items()
        if schema.role not in (Role.SOURCE, Role.SPLIT)
        and not (schema.has_effects or name in calls.EXEMPT)
    ],
)
def test_every_operator_keeps_samples_apart_or_says_that_it_does_not(name, tmp_path, monkeypatch):
    monkeypatch.setattr(Indexed, "may_read_ahead", True)
    monkeypatch.setattr(lookahead.Lookahead, "size", lambda self: 6 if self.served > 1 else 1)
    monkeypatch.setattr(lookahead.Lookahead, "byte_limit", 1 << 30)
    for call in calls.valid_calls(name, tmp_path, seed=0, draws=3)[-4:]:
        assert_as_if_alone(as_graph(call), 6, batch_size=1, num_threads=1, exec_async=True)


def test_an_operator_that_failed_to_say_so_would_be_caught(folder, monkeypatch):
    monkeypatch.setattr(Plan, "joins_batches", True)
    with pytest.raises(AssertionError):
        assert_as_if_alone(lambda: fn.normalize(training(folder)[0], batch=True))
