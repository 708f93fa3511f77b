"""The reference pages of the classes. The source is only parsed, so no framework is imported."""

import functools
import re

import griffe

from generating import ROOT

NOTICE = "Written by tools/generate.py from the docstrings: edit those, not this."

PAGES = {
    "pipeline": ("Pipelines", ["pipeline_def", "Pipeline", "data_node.DataNode", "PipelineError"]),
    "tensors": (
        "Batches and tensors",
        [f"tensors.Tensor{kind}" for kind in ("ListCPU", "ListGPU", "CPU", "GPU")],
    ),
    "loaders": (
        "Loaders",
        [
            "torch.DataLoader",
            "torch.open_image",
            "plugin.pytorch.Loader",
            "plugin.ray.ActorLoader",
            "plugin.ray.PipelineStep",
        ],
    ),
    "iterators": (
        "Iterators",
        [
            *(
                f"plugin.pytorch.DALI{kind}Iterator"
                for kind in ("Generic", "Classification", "Ragged")
            ),
            "plugin.pytorch.LastBatchPolicy",
            "plugin.pytorch.feed_ndarray",
            "plugin.jax.DALIGenericIterator",
            "plugin.paddle.DALIGenericIterator",
            "plugin.tf.DALIDataset",
        ],
    ),
}

# Classes whose arguments are declared and described by another.
SETTINGS = {"Pipeline": "_frontends.pipeline.settings.Settings"}


@functools.cache
def package():
    return griffe.load("feedline", search_paths=[ROOT / "src"], allow_inspection=False)


def find(path):
    found = package()[path]
    return found.final_target if found.is_alias else found


def described(owner):
    """Return a docstring's prose, and the table of its parameters."""
    text = owner.docstring.value if owner and owner.docstring else ""
    prose, _, parameters = text.partition("Parameters\n----------\n")
    rows = []
    for names, meaning in re.findall(r"((?:^\S.*\n)+)((?:^ .*\n?)+)", parameters, re.MULTILINE):
        cells = ", ".join(f"`{name}`" for name in re.findall(r"\w+", names))
        rows.append(f"| {cells} | {' '.join(meaning.split()).replace('|', '&#124;')} |")
    return prose.strip(), ["| Argument | Meaning |", "|---|---|", *rows, ""] if rows else []


def call_of(name, parameters):
    marks = {"variadic positional": "*", "variadic keyword": "**"}
    shown = []
    for each in parameters:
        kind = each.kind.value
        if kind == "keyword-only" and not any(earlier.startswith("*") for earlier in shown):
            shown.append("*")
        if each.name not in ("self", "cls"):
            has_default = each.default is not None and kind not in marks
            shown.append(marks.get(kind, "") + each.name + f"={each.default}" * has_default)
    return f"`{name}({', '.join(shown)})`"


def member_lines(path, owner):
    members = sorted(owner.all_members.items())
    public = {name: member for name, member in members if not name.startswith("_")}
    for name, member in public.items():
        if member.docstring:
            prose, table = described(member)
            is_called = member.is_function and not any(
                str(each.value) == "assignable" for each in member.decorators
            )
            yield from (f"### {path.rpartition('.')[2]}.{name}", "")
            yield from (call_of(name, member.parameters), "") if is_called else ()
            yield from (prose, "", *table)
    declared = [
        name
        for name, member in public.items()
        if "instance-attribute" not in member.labels or "class-attribute" in member.labels
    ]
    if others := [f"`{name}`" for name in declared if not public[name].docstring]:
        yield from (f"It also has {', '.join(others)}.", "")


def section(path):
    owner = find(path)
    prose, table = described(owner)
    declaring = find(SETTINGS[path]) if path in SETTINGS else owner
    lines = [f"## {path}", ""]
    if declaring.parameters:
        lines += [call_of(f"feedline.{path}", declaring.parameters), ""]
    if owner.is_class:
        table = table or next(
            filter(None, (described(c)[1] for c in [declaring, *owner.mro()])), []
        )
    return [*lines, prose, "", *table, *(member_lines(path, owner) if owner.is_class else ())]


def reference():
    for page, (title, paths) in PAGES.items():
        lines = [f"<!-- {NOTICE} -->", f"# {title}", ""]
        lines += [line for path in paths for line in section(path)]
        yield ROOT / "docs" / "reference" / f"{page}.md", "\n".join(lines)
