"""Brings the README, the changelog and the examples into the site, from outside `docs`."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
AT_THE_TOP = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]


def examples_page():
    parts = ["# Examples\n"]
    for path in sorted((ROOT / "examples").glob("*.py")):
        parts.append(f"## {path.name}\n\n````python\n{path.read_text('utf-8')}````\n")
    return "\n".join(parts)


def on_files(files, config):
    pages = {name: (ROOT / name).read_text("utf-8") for name in AT_THE_TOP}
    for name, text in (pages | {"examples.md": examples_page()}).items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown, page, **_):
    """In the site, those pages are beside the others."""
    if page.file.src_uri in AT_THE_TOP:
        markdown = markdown.replace("](docs/", "](").replace("](examples", "](../examples")
    markdown = re.sub(r"\]\(\.\./examples/?(\w*)(\.py)?\)", r"](examples.md#\1\2)", markdown)
    markdown = re.sub(r"(examples\.md#\w+)\.py", r"\1py", markdown).replace(".md#)", ".md)")
    return re.sub(rf"\]\(\.\./({'|'.join(AT_THE_TOP)})", r"](\1", markdown)
