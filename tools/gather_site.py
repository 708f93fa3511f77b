"""Copies the manual to build/docs, with the README, the changelog and the examples beside it."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "build" / "docs"
AT_THE_TOP = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]


def examples_page():
    parts = ["# Examples\n"]
    for path in sorted((ROOT / "examples").glob("*.py")):
        parts.append(f"## {path.stem}\n\n````python\n{path.read_text('utf-8')}````\n")
    return "\n".join(parts)


def relinked(text):
    text = re.sub(r"\]\((?:\.\./)?examples/(\w+)\.py\)", r"](examples.md#\1)", text)
    text = re.sub(r"\]\((?:\.\./)?examples/?\)", "](examples.md)", text)
    return re.sub(rf"\]\((docs/|\.\./(?={'|'.join(AT_THE_TOP)}))", "](", text)


if __name__ == "__main__":
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(ROOT / "docs", PAGES)
    for path in [*(ROOT / "docs").glob("*.md"), *(ROOT / name for name in AT_THE_TOP)]:
        (PAGES / path.name).write_text(relinked(path.read_text("utf-8")), "utf-8")
    (PAGES / "examples.md").write_text(examples_page(), "utf-8")
