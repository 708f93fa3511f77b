"""Reads the installed DALI's schemas into plain data."""

import ast
import collections
import functools
import re
import warnings
from dataclasses import dataclass

from feedline._frontends.graph.surfaces import public_operators

_COMMON = "preserve", "bytes_per_sample_hint"
_QUOTED = re.compile(r"""``["']?(\w+)["']?``|["'](\w+)["']""")


@dataclass(frozen=True)
class Declared:
    """One argument."""

    name: str
    kind: str  # a member of DALIDataType, such as "INT32", or that of a list's items
    is_list: bool
    default: object
    words: tuple[str, ...]  # quoted in its documentation, or in that of a namesake
    per_sample: bool
    per_frame: bool


@dataclass(frozen=True)
class Operator:
    name: str  # under `fn`
    arguments: tuple[Declared, ...]
    layouts: tuple[str, ...]  # of the first input, where the schema lists them


def _default(schema, name):
    try:
        return ast.literal_eval(schema.GetArgumentDefaultValueString(name))
    except (ValueError, SyntaxError, RuntimeError):  # it has none
        return None


def _words(schema, name):
    return {"".join(groups) for groups in _QUOTED.findall(schema.GetArgumentDox(name))}


@functools.cache
def operators():
    """Return each operator that both libraries have, by its current name."""
    with warnings.catch_warnings(action="ignore"):
        from nvidia.dali import backend

    schemas = {}
    for name, class_name, ours in public_operators():
        theirs = class_name.replace(".", "__")
        if name == ours.name and backend.TryGetSchema(theirs):
            schemas[name] = backend.GetSchema(theirs, follow_aliases=True)
    words = collections.defaultdict(set)  # operators often share code, but not documentation
    for schema in schemas.values():
        for name in schema.GetArgumentNames():
            words[name] |= _words(schema, name) - set(schema.GetArgumentNames())

    def declared(schema, name):
        kind = schema.GetArgumentType(name).name
        return Declared(
            name,
            kind.removeprefix("_").removesuffix("_VEC"),
            kind.endswith("_VEC"),
            _default(schema, name),
            tuple(sorted(words[name] | _words(schema, name))),
            schema.IsTensorArgument(name),
            schema.ArgSupportsPerFrameInput(name),
        )

    return {
        name: Operator(
            name,
            tuple(
                declared(schema, argument)
                for argument in schema.GetArgumentNames()
                if argument not in _COMMON
            ),
            tuple(map(str, schema.GetSupportedLayouts(0))) if schema.MaxNumInput() else (),
        )
        for name, schema in schemas.items()
    }
