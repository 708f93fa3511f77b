"""Ranges, globs and folders that stand for files."""

import pytest

from feedline import PipelineError
from feedline._storage import expanded

NAMES = ["08.tar", "09.tar", "10.tar", "10.idx", ".hidden.tar", "a/1.tar", "a/b/2.tar", "[x].tar"]


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [
        ("{08..10}.tar", NAMES[:3]),
        ("{10,08}.tar", ["10.tar", "08.tar"]),
        ("{a,a/b}/*.tar", ["a/1.tar", "a/b/2.tar"]),
        ("", [*NAMES[:3], "[x].tar"]),
        ("0?.*", NAMES[:2]),
        ("**/[12].tar", ["a/1.tar", "a/b/2.tar"]),
        ("*/b/*", ["a/b/2.tar"]),
        ("[x].tar", ["[x].tar"]),
    ],
)
def test_patterns(tmp_path, pattern, wanted):
    root = tmp_path / "set [1]"
    for name in NAMES:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    assert expanded([str(root / pattern)], r"\.tar$") == [str(root / name) for name in wanted]


@pytest.mark.parametrize("pattern", ["", "*.tar", "no/*.tar", "{0..99999}{0..99999}"])
def test_patterns_that_give_nothing(tmp_path, pattern):
    with pytest.raises(PipelineError, match=tmp_path.name):
        expanded([str(tmp_path / pattern)], r"\.tar$")
