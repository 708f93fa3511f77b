"""Writes the stubs and the operator reference from the operators' declarations.

`make generate` runs this. With `--check` it only says whether they are stale.
"""

import ast
import collections
import enum
import inspect
import re
import sys
import textwrap
import typing
from pathlib import Path

from feedline._core.graph.arguments import REQUIRED, Label
from feedline._core.graph.schema import SCHEMAS, Role
from feedline._frontends.dynamic import surface as dynamic
from feedline._frontends.graph.aliases import LEADING
from feedline._frontends.graph.surfaces import documentation, math_function, public_operators

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Written by tools/generate.py from the operators' declarations: edit those, not this."

STUB_HEAD = f"""# {NOTICE}
# fmt: off
import os
from collections.abc import Sequence
from typing import Any, Literal

from feedline._core.enums import DALIDataType, DALIImageType, DALIInterpType
{{}}

"""
FN_IMPORTS = """\
from feedline._frontends.conditionals.mixing import mix as _mix
from feedline._frontends.graph.external_source import external_source as external_source
from feedline._frontends.graph.nodes import DataNode"""
OPS_IMPORTS = """from feedline._frontends.graph.compose import Compose as Compose
from feedline._frontends.graph.external_source import ExternalSource as ExternalSource
from feedline._frontends.graph.nodes import DataNode
from feedline._frontends.graph.surfaces import Operator
from feedline._frontends.graph.surfaces import cpu_ops as cpu_ops
from feedline._frontends.graph.surfaces import gpu_ops as gpu_ops
from feedline._frontends.graph.surfaces import mixed_ops as mixed_ops"""
COMMON = [
    "device: str | None = ...",
    "name: str | None = ...",
    "preserve: bool | None = ...",
    "bytes_per_sample_hint: Any = ...",
]
DYNAMIC_IMPORTS = """\
from feedline._frontends.dynamic import generators as _generators
from feedline._frontends.dynamic.generators import RNG as _RNG
from feedline._frontends.dynamic.readers import Reader as _Reader"""
DYNAMIC_HEAD = """\
from builtins import bool as _bool

bool: DType
_Operand = Tensor | Batch

class _Result(Tensor, Batch):  # type: ignore[misc]
    '''A Batch if anything that was given is one, and else a Tensor.'''
    shape: Any

def _math_1(input: Any) -> _Result: ...
def _math_2(left: Any, right: Any, /) -> _Result: ...
def _math_3(value: Any, lo: Any, hi: Any) -> _Result: ...

"""
DYNAMIC_OTHERS = {
    "random.RNG": "_RNG",
    "random.get_default_rng": "staticmethod(_generators.get_default_rng)",
    "random.set_seed": "staticmethod(_generators.set_seed)",
}
READER_COMMON = [
    "max_batch_size: int | None = ...",
    "name: str | None = ...",
    "device: DeviceLike = ...",
    "*",
    "enable_checkpointing: bool = ...",
]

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


def annotation(kind):
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin is tuple:
        return f"{annotation(members[0])} | Sequence[{annotation(members[0])}]"
    if origin is typing.Literal:
        return f"Literal[{', '.join(map(repr, members))}]"
    if kind == Label:
        return "float | str"
    if kind is str:
        return "str | os.PathLike[str]"
    is_known = kind in (int, float, bool) or getattr(kind, "__name__", "").startswith("DALI")
    return kind.__name__ if is_known else "Any"


def keywords(schema, optional=False):
    for argument in schema.arguments.values():
        hint = annotation(argument.kind) + " | DataNode" * argument.per_sample
        is_required = argument.default is REQUIRED and not optional
        yield f"{argument.name}: {hint}" + ("" if is_required else " | None = ...")
    yield from COMMON
    if not schema.is_random:
        yield "seed: int | None = ..."


def inputs(schema):
    for parameter in inspect.signature(schema.body).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"*{parameter.name}"
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            yield parameter.name + ("" if parameter.default is parameter.empty else "=None")


def summary(schema):
    return textwrap.fill(documentation(schema).split("\n\n")[0], 82, subsequent_indent="    ")


def listed(parameters):
    """Return a parameter list in full lines, which break only between parameters."""
    glued = ", ".join(parameter.replace(" ", "\0") for parameter in parameters)
    lines = textwrap.wrap(glued, 86, break_long_words=False)
    return "".join(f"\n    {line}" for line in lines).replace("\0", " ") + ",\n"


def input_parameters(schema):
    named = [each.replace("=None", ": Any = ...") for each in inputs(schema)]
    named = [each if ":" in each else f"{each}: Any" for each in named]
    rest = named.pop() if named and named[-1].startswith("*") else "*"
    return [*named, *["/"] * bool(named), rest]


def fixed_outputs(schema):
    try:
        return schema.outputs({})
    except KeyError:  # it depends on the arguments
        return None


def function_stub(name, schema, is_nested):
    parameters, count = [*input_parameters(schema), *keywords(schema)], fixed_outputs(schema)
    if schema.name in LEADING:
        parameters[:2] = parameters[1], parameters[0]
    result = "DataNode" if count == 1 else "list[DataNode]" if count else "Any"
    head = f"def {name}({listed(parameters)}) -> {result}:"
    return "@staticmethod\n" * is_nested + f'{head}\n    """{summary(schema)}"""\n'


def class_stub(name, schema, _is_nested):
    parameters = listed(["self", "*leading: Any", *keywords(schema, optional=True)])
    constructor = textwrap.indent(f"def __init__({parameters}) -> None: ...", "    ")
    return f'class {name}(Operator):\n    """{summary(schema)}"""\n{constructor}\n'


def nested(entries, stub, is_nested=False):
    """Return the stubs for dotted names, with a class standing for each namespace."""
    own, inner = [], collections.defaultdict(dict)
    for path, entry in sorted(entries.items()):
        first, _, rest = path.partition(".")
        if rest:
            inner[first][rest] = entry
        elif isinstance(entry, str):
            own.append(f"{first} = {entry}\n")
        else:
            own.append(stub(first, entry, is_nested))
    spaces = [
        f"class {space}:\n" + textwrap.indent(nested(members, stub, True), "    ")
        for space, members in inner.items()
    ]
    return "\n".join(spaces + sorted(own, key=lambda text: "(" not in text))


def dynamic_keywords(schema, operand=" | _Operand"):
    for argument in schema.arguments.values():
        hint = annotation(argument.kind).replace("DALIDataType", "DALIDataType | DType")
        hint += operand * argument.per_sample
        if argument.name != "seed" or schema.role is Role.SOURCE:
            yield f"{argument.name}: {hint}" + " | None = ..." * (argument.default is not REQUIRED)


def dynamic_stub(name, schema, is_nested):
    if schema.role is Role.SOURCE:
        parameters = listed(["self", *READER_COMMON, *dynamic_keywords(schema, "")])
        constructor = textwrap.indent(f"def __init__({parameters}) -> None: ...", "    ")
        text = f'class {name}(_Reader):\n    """{summary(schema)}"""\n{constructor}\n'
    else:
        common = ["batch_size: int | None = ...", "device: DeviceLike = ..."]
        common += ["rng: _RNG | None = ..."] * schema.is_random
        parameters = [*input_parameters(schema), *dynamic_keywords(schema), *common]
        result = {None: "Any", 1: "_Result"}.get(fixed_outputs(schema), "tuple[_Result, ...]")
        head = "@staticmethod\n" * is_nested + f"def {name}({listed(parameters)}) -> {result}:"
        text = f'{head}\n    """{summary(schema)}"""\n'
    return re.sub(r"(?<=[ \[])bool(?=\]| \|| =|,\s)", "_bool", text)  # `bool` is a DType there


def dynamic_stubs():
    """The names that `__init__.py` imports, and those that it generates."""
    folder = ROOT / "src" / "feedline" / "experimental" / "dynamic"
    lines = [
        f"from {statement.module} import {name.name} as {name.asname or name.name}"
        for statement in ast.parse((folder / "__init__.py").read_text("utf-8")).body
        for name in getattr(statement, "names", ())
        if (name.asname or name.name) not in ("_surface", "random", "bool")
    ]
    entries = dict(dynamic.operators()) | DYNAMIC_OTHERS
    for name in dynamic.MATH:
        count = len(inspect.signature(math_function(name, print)).parameters)
        entries[f"math.{name}"] = f"staticmethod(_math_{count})"
    head = STUB_HEAD.format("\n".join([DYNAMIC_IMPORTS, *lines]))
    head = head.replace("# fmt: off", "# fmt: off\n# isort: skip_file")
    return folder / "__init__.pyi", head + DYNAMIC_HEAD + nested(entries, dynamic_stub)


def stubs():
    functions, classes = {"readers.mix": "staticmethod(_mix)"}, {}
    for name, class_name, schema in public_operators():
        # An old spelling in a namespace is written out, as names there may hide the current one.
        is_brief = name != schema.name and "." not in name
        functions[name] = schema.name if is_brief else schema
        classes[class_name] = schema.class_name if is_brief else schema
    package = ROOT / "src" / "feedline"
    yield package / "fn.pyi", STUB_HEAD.format(FN_IMPORTS) + nested(functions, function_stub)
    yield package / "ops.pyi", STUB_HEAD.format(OPS_IMPORTS) + nested(classes, class_stub)
    yield dynamic_stubs()


def shown(argument):
    """Return an argument with its default, and marks for what else it takes."""
    value = argument.default
    if isinstance(value, tuple):
        value = [float(f"{item:.6g}") if isinstance(item, float) else item for item in value]
    text = value.name if isinstance(value, enum.Enum) else repr(value)
    text = f"{value:.6g}" if isinstance(value, float) else text
    marks = "‡" if argument.per_frame else "†" * argument.per_sample
    return f"`{argument.name}{'' if value is REQUIRED else f'={text}'}`{marks}"


def section(schema, other_names):
    text, _, parameters = documentation(schema).partition("\nParameters\n----------\n")
    lines = [f"## {schema.name}", "", f"`fn.{schema.name}({', '.join(inputs(schema))})`"]
    lines[-1] += f", `ops.{schema.class_name}`" + "".join(f", `fn.{n}`" for n in other_names)
    lines += ["", text.strip(), ""]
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
        "`fn.external_source` is in [Data from Python](../python.md), and `fn.readers.mix` in\n"
        "[Epochs and sampling](../epochs.md#several-datasets).\n"
    )
    yield folder / "README.md", "\n".join([introduction, *index])


def main():
    for path, text in (*stubs(), *reference()):
        if "--check" not in sys.argv:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, "utf-8", newline="\n")
        elif not path.exists() or path.read_text("utf-8") != text:
            sys.exit(f"{path.relative_to(ROOT)} is stale: run `make generate`.")


if __name__ == "__main__":
    main()
