"""Answers the questions that programs ask of DALI's operator schemas, from our declarations."""

import enum
import typing

from feedline._core.enums import ENUM_TYPES, DALIDataType
from feedline._core.graph.arguments import REQUIRED, Argument
from feedline._core.graph.schema import Role, Schema
from feedline._frontends.graph.surfaces import dali_name, documentation, public_operators

_TYPES: dict[object, DALIDataType] = {
    bool: DALIDataType.BOOL,
    int: DALIDataType.INT64,
    float: DALIDataType.FLOAT,
    str: DALIDataType.STRING,
    **ENUM_TYPES,  # type: ignore[dict-item]
}


class OpSchema:
    """What one operator takes. Its name is DALI's, such as "readers__File"."""

    def __init__(self, name: str, schema: Schema) -> None:
        self._name, self._schema = name, schema

    def __repr__(self) -> str:
        return f"OpSchema({self._name!r})"

    def _argument(self, name: str) -> Argument:
        if name not in self._schema.arguments:
            raise KeyError(f"{self._name} has no argument {name!r}.")
        return self._schema.arguments[name]

    def Name(self) -> str:
        return self._name

    def OperatorName(self) -> str:
        return self._name.split("__")[-1]

    def ModulePath(self) -> list[str]:
        return self._name.split("__")[:-1]

    def Dox(self) -> str:
        return documentation(self._schema)

    def AliasFor(self) -> str:
        """Return the current name of an old spelling, and otherwise an empty string."""
        current = dali_name(self._schema.class_name)
        return "" if current == self._name else current

    DeprecatedInFavorOf = AliasFor

    def IsDeprecated(self) -> bool:
        return bool(self.AliasFor())

    def GetSupportedBackends(self) -> list[str]:
        return list(self._schema.devices)

    def MinNumInput(self) -> int:
        return self._schema.min_inputs

    def MaxNumInput(self) -> int:
        return self._schema.max_inputs

    def IsNoPrune(self) -> bool:
        return self._schema.has_effects

    def IsStateful(self) -> bool:
        return self._schema.is_random or self._schema.role is Role.SOURCE

    def HasRandomSeedArg(self) -> bool:
        return self._schema.is_random

    def GetArgumentNames(self, include_hidden: bool = False) -> list[str]:
        """Return the operator's own arguments. None is hidden."""
        return sorted(self._schema.arguments)

    def HasArgument(self, name: str) -> bool:
        return name in self._schema.arguments

    def IsTensorArgument(self, name: str) -> bool:
        return self._argument(name).per_sample

    def ArgSupportsPerFrameInput(self, name: str) -> bool:
        argument = self._argument(name)
        return argument.per_frame or (argument.per_sample and self._schema.by_frame)

    def IsArgumentOptional(self, arg_name: str) -> bool:
        return self._argument(arg_name).default is not REQUIRED

    def HasArgumentDefaultValue(self, name: str) -> bool:
        return self.IsArgumentOptional(name) and self._argument(name).default is not None

    def GetArgumentDefaultValueString(self, name: str) -> str:
        if not self.HasArgumentDefaultValue(name):
            raise ValueError(f"`{name}` of {self._name} has no default value.")
        default = self._argument(name).default
        if isinstance(default, enum.Enum):
            return str(default)
        return repr(list(default) if isinstance(default, tuple) else default)

    def GetArgumentType(self, name: str) -> DALIDataType:
        """Return an argument's type or, for a list, that of its items."""
        argument = self._argument(name)
        kind = typing.get_args(argument.kind)[0] if argument.is_list else argument.kind
        if typing.get_origin(kind) is typing.Literal:
            kind = type(typing.get_args(kind)[0])
        return _TYPES.get(kind, DALIDataType.PYTHON_OBJECT)


def TryGetSchema(name: str, follow_aliases: bool = False) -> OpSchema | None:
    """Return the schema of the operator that has this `schema_name`, if there is one."""
    for _, class_name, schema in public_operators():
        if dali_name(class_name) == name:
            return OpSchema(dali_name(schema.class_name) if follow_aliases else name, schema)
    return None


def GetSchema(name: str, follow_aliases: bool = False) -> OpSchema:
    if schema := TryGetSchema(name, follow_aliases):
        return schema
    raise KeyError(f"There is no operator named {name!r}.")


def GetSchemaAndTarget(name: str) -> tuple[OpSchema, OpSchema]:
    """Return a name's schema, and that of the operator's current name."""
    return GetSchema(name), GetSchema(name, follow_aliases=True)
