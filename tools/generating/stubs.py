"""The stubs that give editors the operators."""

import ast
import collections
import inspect
import re
import textwrap
import typing

from feedline._core.graph.arguments import REQUIRED, Label
from feedline._core.graph.schema import Role
from feedline._frontends.dynamic import surface as dynamic
from feedline._frontends.graph.aliases import LEADING
from feedline._frontends.graph.surfaces import documentation, math_function, public_operators
from generating import NOTICE, ROOT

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
    def torch(self, copy: _bool | None = ..., pad: _bool = ...) -> Any: ...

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


def usual_outputs(schema):
    """Return the number of outputs at the defaults, and the arguments that change it."""
    deciding = set()

    class Defaults(dict):
        def __missing__(self, name):
            deciding.add(name)
            if (default := schema.arguments[name].default) is REQUIRED:
                raise KeyError(name)
            return default

    try:
        return schema.outputs(Defaults()), deciding
    except KeyError:
        return None


def result_of(count):
    return "DataNode" if count == 1 else "list[DataNode]" if count else "Any"


def function_stub(name, schema, is_nested):
    parameters, count = [*input_parameters(schema), *keywords(schema)], fixed_outputs(schema)
    if schema.name in LEADING:
        parameters[:2] = parameters[1], parameters[0]
    forms, decorators = [(parameters, count)], "@staticmethod\n" * is_nested
    if count is None and (usual := usual_outputs(schema)):
        count, deciding = usual
        rare = [each for each in parameters if each.partition(":")[0] in deciding]
        common = [each for each in parameters if each not in rare]
        forms = [(common, count)]
        forms += [
            (["*inputs: Any", each.removesuffix(" = ..."), "**others: Any"], None) for each in rare
        ]
        decorators = "@overload\n" + decorators
    return "".join(
        f"{decorators}def {name}({listed(parameters)}) -> {result_of(count)}:\n"
        f'    """{summary(schema)}"""\n'
        for parameters, count in forms
    )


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
    head = STUB_HEAD.format(FN_IMPORTS).replace("Any, Literal", "Any, Literal, overload")
    yield package / "fn.pyi", head + nested(functions, function_stub)
    yield package / "ops.pyi", STUB_HEAD.format(OPS_IMPORTS) + nested(classes, class_stub)
    yield dynamic_stubs()
