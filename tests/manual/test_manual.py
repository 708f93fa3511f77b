"""The examples and the manual's code run, its links lead somewhere, and each page is listed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import encode, photo

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
AT_THE_TOP = [ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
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
    if "\nimport nvidia.dali\n" in page.read_text("utf-8") and sys.platform != "linux":
        pytest.skip("DALI runs only on Linux")
    for number in range(64):
        path = tmp_path / "images" / ("cats", "dogs")[number % 3 == 0] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(photo(240 + number, 300, number)))
    run(tmp_path, Path(__file__).parent / "run_page.py", page)


@pytest.mark.parametrize("page", PAGES + AT_THE_TOP, ids=name_of)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def pages_under(entry):
    if isinstance(entry, str):
        return [entry]
    entries = entry.values() if isinstance(entry, dict) else entry
    return [page for inner in entries for page in pages_under(inner)]


def test_every_page_is_in_the_sites_menu_once():
    menu = pages_under(yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))["nav"])
    menu.remove("examples.md")  # which is made for the site
    assert sorted(menu) == sorted(map(name_of, [*PAGES, *AT_THE_TOP]))


def test_every_page_is_in_the_readmes_table():
    readme = (ROOT / "README.md").read_text("utf-8")
    table = "".join(re.findall(r"^\|.*", readme.partition("\n## Manual\n")[2], re.MULTILINE))
    listed = {ROOT / target for target in re.findall(r"\]\(([^)#]+)", table)}
    index = ROOT / "docs" / "operators" / "README.md"
    families = set(index.parent.glob("*.md")) - {index}  # which the index lists
    assert {*PAGES, *AT_THE_TOP} - families - listed == {ROOT / "README.md"}
