"""The reference pages of the operators."""

import collections
import enum
import re
import sys

from feedline._core.graph.arguments import REQUIRED
from feedline._core.graph.device_forms import form_of_operator
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.graph.surfaces import documentation, public_operators
from generating import NOTICE, ROOT
from generating.examples import example_of
from generating.stubs import inputs

# Each page of the reference takes the operators whose name or module starts with one of these.
PAGES = {
    "readers": ("Readers", "readers.", "experimental.readers.", "experimental.inputs.", "io."),
    "decoders": ("Decoders", "decoders.", "peek_"),
    "random": ("Random numbers and noise", "random.", "noise."),
    "audio": ("Audio", "_operators.audio."),
    "geometry": ("Boxes, masks and coordinates", "_operators.detection.", "_operators.geometry."),
    "images": ("Images, volumes and sequences", "_operators.image.", "_operators.video."),
    "tensors": ("Tensors and Python functions", ""),
}


def shown(argument):
    """Return an argument with its default, and marks for what else it takes."""
    value = argument.default
    if isinstance(value, tuple):
        value = [float(f"{item:.6g}") if isinstance(item, float) else item for item in value]
    text = value.name if isinstance(value, enum.Enum) else repr(value)
    text = f"{value:.6g}" if isinstance(value, float) else text
    marks = "‡" if argument.per_frame else "†" * argument.per_sample
    return f"`{argument.name}{'' if value is REQUIRED else f'={text}'}`{marks}"


def devices_of(schema):
    """Return where an operator can be placed, and where it then runs."""
    placements = " or ".join(f'"{name}"' for name in schema.devices if name != "cpu")
    if not placements:
        return "Runs on the CPU."
    if form_of_operator(schema):
        return f"Runs on the CPU, or on a GPU with {placements}."
    return f"Runs on the CPU, even with {placements}."


def section(schema, other_names):
    text, _, parameters = documentation(schema).partition("\nParameters\n----------\n")
    lines = [f"## {schema.name}", "", f"`fn.{schema.name}({', '.join(inputs(schema))})`"]
    lines[-1] += f", `ops.{schema.class_name}`" + "".join(f", `fn.{n}`" for n in other_names)
    lines += ["", text.strip(), "", f"*{devices_of(schema)}*", "", *example_of(schema.name)]
    rows, described = [], set()
    for names, meaning in re.findall(r"((?:^\S.*\n)+)((?:^ .*\n?)+)", parameters, re.MULTILINE):
        names = re.findall(r"\w+", names)
        described.update(names)
        cells = (shown(schema.arguments[n]) if n in schema.arguments else f"`{n}`" for n in names)
        rows.append(f"| {', '.join(cells)} | {' '.join(meaning.split()).replace('|', '&#124;')} |")
    if missing := schema.arguments.keys() - described:
        sys.exit(f"The docstring of {schema.name} does not describe {sorted(missing)}.")
    return "\n".join(lines + (["| Argument | Meaning |", "|---|---|", *rows, ""] if rows else []))


def page_of(schema):
    places = schema.name, schema.body.__module__.removeprefix("feedline.")
    return next(
        page
        for page, (_, *starts) in PAGES.items()
        if any(place.startswith(tuple(starts)) for place in places)
    )


def reference():
    other_names = collections.defaultdict(list)
    for name, _, schema in public_operators():
        other_names[SCHEMAS[schema.name]] += [name] * (name != schema.name)
    schemas = sorted(other_names, key=lambda schema: schema.name)
    folder, index = ROOT / "docs" / "operators", []
    for page, (title, *_) in PAGES.items():
        members = [schema for schema in schemas if page_of(schema) == page]
        sections = [section(schema, other_names[schema]) for schema in members]
        head = f"<!-- {NOTICE} -->\n# {title}\n\nThe [index](README.md) explains † and ‡.\n"
        yield folder / f"{page}.md", "\n".join([head, *sections])
        links = (f"[{s.name}]({page}.md#{s.name.replace('.', '')})" for s in members)
        index.append(f"## {title}\n\n{', '.join(links)}\n")
    introduction = (
        f"<!-- {NOTICE} -->\n# Operator reference\n\n"
        "Every operator also takes `device`, `name`, `preserve`, `seed` and the hint\n"
        "`bytes_per_sample_hint`. An argument marked † may be a node with a value per sample,\n"
        "and one marked ‡ may also be a `fn.per_frame` node with a value for each frame.\n"
        "Each entry says on which devices it runs; [GPUs](../gpu.md) has the details.\n"
        "`fn.external_source` is in [Data from Python](../python.md), and `fn.readers.mix` in\n"
        "[Epochs and sampling](../epochs.md#several-datasets).\n\n"
        "The examples belong in a pipeline function. There, `files` are encoded images,\n"
        "`images` are those decoded, `labels` their classes, and `audio` one channel at 16 kHz.\n"
    )
    yield folder / "README.md", "\n".join([introduction, *index])
