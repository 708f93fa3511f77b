"""Folders and lists, as people make them."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, encode, photo, pipeline, samples

from feedline import PipelineError, fn, types
from feedline._frontends.pipeline.pipeline import built


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())


def listed(**arguments):
    pipe = pipeline(lambda: fn.readers.file(**arguments, name="reader"), 1)
    batches = [pipe.run() for _ in range(pipe.epoch_size("reader"))]
    return [(data.at(0).tobytes().decode(), label.at(0).item()) for data, label in batches]


def test_class_folders(tmp_path):
    make(tmp_path, "b/2.PNG", "a/1.jpg", "a/deep/0.jpg", "a/notes.txt", "a/._1.jpg", ".git/x.jpg")
    assert listed(file_root=tmp_path) == [("a/1.jpg", 0), ("a/deep/0.jpg", 0), ("b/2.PNG", 1)]
    assert listed(file_root=tmp_path, file_filters="*.txt") == [("a/notes.txt", 0)]
    assert listed(file_root=tmp_path, dir_filters="B") == [("b/2.PNG", 0)]
    assert len(listed(file_root=tmp_path, case_sensitive_filter=True)) == 2


def test_every_format_that_is_decoded_is_listed(tmp_path):
    names = [f"a/1.{ending}" for ending in ("AVIF", "gif", "jfif", "m4a", "mp3", "opus")]
    make(tmp_path, *names, "a/1.json", "a/1.gif.part")
    assert [name for name, _ in listed(file_root=tmp_path)] == names


def test_litter_is_neither_a_class_nor_a_sample(tmp_path, caplog):
    litter = "__MACOSX/a/1.jpg", "$RECYCLE.BIN/1.jpg", "a/@eaDir/1.jpg/thumb.jpg", "a/Thumbs.db"
    make(tmp_path, *litter, "a/1.jpg", "lost+found/1.jpg", "z/2.jpg")
    wanted = [("a/1.jpg", 0), ("z/2.jpg", 1)]
    assert listed(file_root=tmp_path) == listed(file_root=tmp_path, file_filters="*") == wanted
    assert "__MACOSX or lost+found is not a class" in caplog.text
    named = listed(file_root=tmp_path, dir_filters=["*", "__MACOSX"])
    assert named == [(litter[0], 0), ("a/1.jpg", 1), ("z/2.jpg", 2)]


def test_litter_among_arrays_and_frames(tmp_path):
    make(tmp_path, "a/Thumbs.db", "a/@eaDir/0.png", "__MACOSX/a/0.npy", "__MACOSX/a/0.png")
    (tmp_path / "a/0.png").write_bytes(encode(photo(4, 4), "PNG"))
    frames = pipeline(lambda: fn.readers.sequence(file_root=tmp_path, sequence_length=1, name="r"))
    assert frames.epoch_size("r") == 1
    np.save(tmp_path / "a/0.npy", np.arange(3))
    assert pipeline(lambda: fn.readers.numpy(file_root=tmp_path, name="r")).epoch_size("r") == 1


def test_a_checkpoint_resumes_only_on_the_files_that_it_was_made_for(tmp_path):
    make(tmp_path, "a/1.jpg", "a/2.gif", "a/3.jpg", "a/4.jpg")

    def start(checkpoint=None, **filters):
        def graph():
            return fn.readers.file(file_root=tmp_path, **filters)[0]

        return pipeline(graph, 1, enable_checkpointing=True, checkpoint=checkpoint)

    first = start(file_filters="*.jpg")
    first.run()
    assert start(first.checkpoint(), file_filters="*.jpg").run()[0].at(0).tobytes() == b"a/3.jpg"
    with pytest.raises(PipelineError, match="checkpoint is for"):
        start(first.checkpoint()).run()


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_a_link_back_up_the_tree_is_not_followed(tmp_path):
    make(tmp_path, "a/1.jpg")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert listed(file_root=tmp_path) == [("a/1.jpg", 0)]


@pytest.mark.parametrize(
    "text",
    [
        "a b.jpg 3\né/2 -7\n",
        "\ufeffa b.jpg\t3\r\n\r\n  é/2   -7  ",
        "a b.jpg +3\ré/2 -007\r",
        "{root}/a b.jpg 3\né/2 -7\n\n\n",
    ],
)
def test_lists(tmp_path, text):
    make(tmp_path, "a b.jpg", "é/2")
    (tmp_path / "list.txt").write_bytes(text.format(root=tmp_path).encode())
    assert listed(file_list=tmp_path / "list.txt") == [("a b.jpg", 3), ("é/2", -7)]


@pytest.mark.parametrize(
    "line", ["file label", "a.jpg,3", "a.jpg 0.5", "7", "#N/A", "a.jpg #N/A", "a.jpg 99999999999"]
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "list.txt").write_bytes(f"a.jpg 1\r\n\r\n{line}\r\n".encode())
    with pytest.raises(PipelineError, match=rf"line 3 of .*list\.txt .*{line}"):
        listed(file_list=tmp_path / "list.txt")


def test_files_of_very_different_sizes_and_a_missing_one(tmp_path):
    contents = [b"", b"x" * 3_000_000, b"y", b"z" * 70_000]
    paths = [tmp_path / str(number) for number in range(4)]
    list(map(Path.write_bytes, paths, contents))
    assert [text.encode() for text, _ in listed(files=paths)] == contents
    with pytest.raises(
        PipelineError, match=r"test_file_reader.py:\d+: cannot read .*gone: No such"
    ):
        listed(files=["gone"], file_root=tmp_path)


def labels_in(tmp_path, text, **arguments):
    (tmp_path / "list.txt").write_text(text)
    pipe = pipeline(
        lambda: fn.readers.file(file_list=tmp_path / "list.txt", **arguments),
        len(text.splitlines()),
    )
    data, labels = pipe.run()
    return [name.tobytes().decode() for name in samples(data)], samples(labels)


def test_float_labels_are_read_as_numpy_reads_them(tmp_path):
    make(tmp_path, "take 2")
    random = np.random.default_rng(0)
    values = random.normal(size=60) * 10.0 ** random.integers(-30, 30, 60)
    words = [format(value, form) for value in values for form in (".18e", ".40f", "G")]
    words += ["7", "-.5", "+3.", "1e-999", "0e999", "3.4028235e38"]
    rows = np.reshape(words, (-1, 3))
    text = "".join(f"take 2 {a}\t{b}  {c}\n" for a, b, c in rows)
    names, labels = labels_in(tmp_path, text, num_labels=3, label_dtype=types.FLOAT)
    assert set(names) == {"take 2"}
    assert_same(labels, list(rows.astype(np.float64).astype(np.float32)))


def test_any_number_of_labels(tmp_path):
    make(tmp_path, "take 2.jpg", "b.mp3", "c.png")
    names, labels = labels_in(tmp_path, "take 2.jpg 4 -1 9\nb.mp3\nc.png\t7\n", num_labels=-1)
    assert names == ["take 2.jpg", "b.mp3", "c.png"]
    assert_same(labels, [np.array(row, np.int32) for row in ([4, -1, 9], [], [7])])


@pytest.mark.parametrize(
    ("line", "count", "dtype"),
    [
        ("take 2 7", -1, types.INT32),  # is the name "take" or "take 2"?
        ("a.jpg 0.5 1", -1, types.INT32),
        ("a.jpg 99999999999 1", -1, types.INT32),
        ("a.jpg 1", 2, types.INT32),
        ("1 2", 2, types.INT32),
        *((f"a.jpg {word}", 1, types.FLOAT) for word in ["nan", "1e39", ".", "1e", "1,5", "-"]),
    ],
)
def test_a_line_that_does_not_fit_the_declared_labels_is_named(tmp_path, line, count, dtype):
    with pytest.raises(PipelineError, match=rf"line 1 of .*{line}"):
        labels_in(tmp_path, line, num_labels=count, label_dtype=dtype)


def test_undeclared_labels_are_pointed_out(tmp_path):
    make(tmp_path, "a.jpg")
    with pytest.raises(PipelineError, match=r"a\.jpg 1: No such file.*set `num_labels`"):
        labels_in(tmp_path, "a.jpg 1 2")
    with pytest.raises(PipelineError, match="describe a `file_list`"):
        listed(file_root=tmp_path, num_labels=2)


@pytest.mark.parametrize(
    ("options", "wanted", "names"),
    [
        ({"labels": [1, 0.5, -2]}, np.float32([1, 0.5, -2]), None),
        ({"labels": np.array([1.0, 0, 2**31 - 1])}, np.int32([1, 0, 2**31 - 1]), None),
        ({"labels": [1, 0, 2], "label_dtype": types.FLOAT}, np.float32([1, 0, 2]), None),
        ({"labels": ["10", "2", "10"]}, np.int32([10, 2, 10]), None),
        ({"labels": np.array(["owl", "7", "cat"])}, np.int32([2, 0, 1]), ["7", "cat", "owl"]),
        ({"labels": list("212"), "classes": list("321")}, np.int32([1, 2, 1]), list("321")),
    ],
)
def test_labels_are_numbers_or_names(options, wanted, names):
    pipe = pipeline(lambda: fn.readers.file(files=[__file__] * 3, **options)[1], 3)
    np.testing.assert_array_equal(pipe.run()[0].as_array(), wanted[:, None], strict=True)
    (reader,) = built(pipe).executor.readers.values()
    assert reader.source.class_names() == names
    if names or wanted.dtype.kind == "f":
        with pytest.raises(PipelineError, match="cannot be serialized"):
            pipe.serialize()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["cat", np.nan]}, "nan, which is not the name"),
        ({"labels": [0.5, np.nan]}, "finite"),
        ({"labels": [0, 2**31]}, "32 bits"),
        ({"labels": [0, 0.5], "label_dtype": types.INT32}, "fractions"),
        ({"labels": ["cat", "dog"], "classes": "cat"}, "'dog', which is not"),
        ({"labels": [0, 1], "classes": "cat"}, "among the 1 `classes`"),
    ],
)
def test_wrong_labels(options, message):
    with pytest.raises(PipelineError, match=message):
        pipeline(lambda: fn.readers.file(files=["a", "b"], **options)[1]).build()
