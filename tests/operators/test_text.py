"""`decoders.text` and `decoders.number`."""

import numpy as np
import pytest
from support import pipeline, run

from feedline import PipelineError, fn, types
from feedline._core.data.text import texts_of
from feedline.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

BOM = b"\xef\xbb\xbf"


def as_bytes(contents):
    return [np.frombuffer(each, np.uint8) for each in contents]


def files_of(folder, contents):
    for number, content in enumerate(contents):
        (folder / f"{number}.txt").write_bytes(content)
    return [str(folder / f"{number}.txt") for number in range(len(contents))]


def texts(graph, contents, **settings):
    define = lambda: graph(fn.external_source([as_bytes(contents)]))  # noqa: E731
    return texts_of(pipeline(define, len(contents), **settings).run()[0]._batch)


def test_text_is_what_python_reads_from_the_file():
    random = np.random.default_rng(0)
    pieces = [BOM, b"\r", b"\n", b"\r\n", b"a", b"\0", "é".encode(), "😀".encode(), b"x" * 9000]
    for _ in range(30):
        counts = random.integers(0, 5, 12)
        contents = [b"".join(pieces[i] for i in random.integers(0, 9, n)) for n in counts]
        wanted = [each.decode("utf-8-sig").replace("\r\n", "\n") for each in contents]
        assert texts(fn.decoders.text, contents) == wanted
    assert texts(fn.decoders.text, [b"", b""]) == ["", ""]


@pytest.mark.parametrize(
    "bad", [[b"caf\xe9", b"b"], [b"\xc3", b"\xa9"], ["a".encode("utf-16"), b""]]
)
def test_bad_text_names_its_file(tmp_path, bad):
    files = files_of(tmp_path, [b"fine", *bad])
    pipe = pipeline(lambda: fn.decoders.text(fn.readers.file(files=files)[0]), 3)
    with pytest.raises(PipelineError, match=r"decoders\.text at .*1\.txt: it is not UTF-8"):
        pipe.run()


def test_iterators_give_strings_and_skip_bad_ones(tmp_path):
    files = files_of(tmp_path, [b"0", b"1", b"\xff", b"3", b"4"])

    def graph():
        contents, labels = fn.readers.file(files=files, name="r")
        return fn.decoders.text(contents), labels

    pipe, policy = pipeline(graph, 3, on_error="skip"), LastBatchPolicy.PARTIAL
    steps = DALIGenericIterator(pipe, ["text", "label"], reader_name="r", last_batch_policy=policy)
    for (step,) in steps:
        assert step["text"] == [str(label) for label in step["label"][:, 0].tolist()]
    assert [skipped.source for skipped in pipe.skipped] == [files[2]]


def test_text_stays_text_until_its_bytes_are_worked_on():
    contents = [b"one", b"three"]
    swapped = texts(lambda x: fn.permute_batch(fn.decoders.text(x), indices=[1, 0]), contents)
    assert swapped == ["three", "one"]
    assert texts(lambda x: fn.decoders.text(x)[:2], contents) is None
    assert texts(lambda x: fn.pad(fn.decoders.text(x)), contents) is None
    assert texts(lambda x: x, contents) is None


def test_numbers_as_people_write_them():
    written = [
        b"0",
        b"7\n",
        b" 281\r\n",
        BOM + b"-3\r\n\r\n",
        b"+12\t",
        b"007",
        b"%d" % (2**63 - 1),
    ]
    wanted = [0, 7, 281, -3, 12, 7, 2**63 - 1]
    np.testing.assert_array_equal(run(fn.decoders.number, as_bytes(written)), wanted, strict=True)
    assert run(fn.decoders.number, as_bytes([b"3.0\n", b"1e2", b"5"])) == [3, 100, 5]
    got = run(lambda x: fn.decoders.number(x, dtype=types.FLOAT), as_bytes([b"0.1\n", b"-2e-3"]))
    np.testing.assert_array_equal(got, np.float32([0.1, -2e-3]), strict=True)


@pytest.mark.parametrize(
    "bad",
    [b"", b"\n", b"cat", b"1 2", b"1.5", b"1_0", b"256", b"-1", b"7\0\0\0", b"nan", b"1e99999"],
)
def test_what_is_no_number_names_its_file(tmp_path, bad):
    files = files_of(tmp_path, [b"1", bad])
    graph = lambda: fn.decoders.number(fn.readers.file(files=files)[0], dtype=types.UINT8)  # noqa: E731
    with pytest.raises(PipelineError, match=r"1\.txt: .* is not a number of type uint8"):
        pipeline(graph).run()
