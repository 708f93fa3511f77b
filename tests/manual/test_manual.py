"""The examples and the manual's code run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import encode, photo

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_CODE = [page for page in PAGES if "```python" in page.read_text("utf-8")]


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example(tmp_path, example):
    assert run(tmp_path, example).strip()
    assert not list(tmp_path.iterdir()), "it leaves nothing behind"


@pytest.mark.parametrize("page", WITH_CODE, ids=name_of)
def test_code(tmp_path, page):
    for number in range(64):
        path = tmp_path / "images" / ("cats", "dogs")[number % 3 == 0] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(photo(240 + number, 300, number)))
    run(tmp_path, Path(__file__).parent / "run_page.py", page)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
