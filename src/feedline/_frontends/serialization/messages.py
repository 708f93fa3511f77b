"""DALI's messages as plain data, and the numbers of their fields."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from feedline._core.enums import DALIDataType
from feedline._core.wire import Message, WireError, encode
from feedline._datasets.tfrecord.features import Feature, FeatureType

# For each Python type, its name in an argument and the field that holds its values.
_SCALARS: dict[type, tuple[str, int]] = {
    float: ("float", 3),
    bool: ("bool", 6),
    int: ("int64", 4),
    str: ("string", 5),
}
_FEATURE = "TFRecord"
_MEMBERS, _IS_LIST = 7, 8
_DEFAULT_TYPES = {FeatureType.int64: int, FeatureType.float32: float, FeatureType.string: str}
_VERSION_FIELD, _VERSION = 1000, 2  # our own, which DALI passes over
_NO_DEVICE = -99999
_DYNAMIC_EXECUTOR = 11  # DALI's default, and the only one that lets data return from the GPU
_MOST_THREADS = _DEEPEST_QUEUE = 4096


class Items(NamedTuple):
    """A list argument to be written. DALI needs the type even of an empty one."""

    kind: type
    values: list[Any]


class Edge(NamedTuple):
    name: str
    device: str


@dataclass
class StoredOperator:
    operator: str
    name: str
    inputs: list[Edge] = field(default_factory=list)
    tensors: dict[str, Edge] = field(default_factory=dict)
    outputs: list[Edge] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)
    call: int = -1  # as it was read: the operators of one list of inputs have the same


@dataclass(frozen=True)
class StoredSettings:
    """The arguments of `Pipeline` that a file holds. None is one that was left open."""

    batch_size: int | None
    num_threads: int | None
    device_id: int | None
    seed: int | None
    enable_checkpointing: bool | None
    prefetch_queue_depth: int | None
    output_dtype: list[DALIDataType | None]
    output_ndim: list[int | None]

    def arguments(self, **overrides: Any) -> dict[str, Any]:
        pairs = *vars(self).items(), *overrides.items()
        return {name: value for name, value in pairs if value is not None}


@dataclass
class StoredPipeline:
    operators: list[StoredOperator]
    outputs: list[Edge]
    settings: StoredSettings
    version: int | None = None


def _encode_values(name: str, kind: type, values: list[Any]) -> bytes:
    type_name, number = _SCALARS[kind]
    return encode({1: name, 2: type_name, number: list(map(kind, values)), _IS_LIST: False})


def _encode_feature(name: str, feature: Feature) -> bytes:
    default = feature.default
    if isinstance(default, bytes):
        default = default.decode(errors="surrogateescape")
    members = [
        _encode_values("type", int, [feature.dtype]),
        _encode_values("has_shape", bool, [feature.is_fixed]),
        # DALI itself stores no partial shape, and ignores this one.
        _encode_values("shape", int, list(feature.shape)),
        _encode_values("default_value", _DEFAULT_TYPES[feature.dtype], [default]),
    ]
    return encode({1: name, 2: _FEATURE, _MEMBERS: members, _IS_LIST: False})


def _decode_feature(message: Message) -> Feature:
    members = message.all(_MEMBERS, Message)
    if len(members) < 4:
        raise WireError("a TFRecord feature is incomplete")
    dtype, shape = FeatureType(members[0].required(4, int)), tuple(members[2].all(4, int))
    if min(shape, default=1) < 1:
        raise WireError("a TFRecord feature has an extent that is not positive")
    kind = _DEFAULT_TYPES[dtype]
    default = members[3].required(_SCALARS[kind][1], kind)
    if kind is str:
        default = default.encode(errors="surrogateescape")
    return Feature(dtype, shape, members[1].required(6, bool), default)


def _encode_argument(name: str, value: Any) -> bytes:
    if isinstance(value, Items):
        members = [_encode_argument(f"element {i}", item) for i, item in enumerate(value.values)]
        type_name = _FEATURE if value.kind is Feature else _SCALARS[value.kind][0]
        return encode({1: name, 2: type_name, _MEMBERS: members, _IS_LIST: True})
    if isinstance(value, Feature):
        return _encode_feature(name, value)
    for kind in _SCALARS:
        if isinstance(value, kind):
            return _encode_values(name, kind, [value])
    raise TypeError(f"its argument `{name}` is a Python object, {value!r:.100}.")


def _decode_single(message: Message) -> Any:
    stored = message.required(2, str)
    if stored == _FEATURE:
        return _decode_feature(message)
    for kind, (type_name, number) in _SCALARS.items():
        if stored == type_name:
            return message.required(number, kind)
    raise WireError(f"an argument has the unknown type {stored!r:.50}")


def _decode_argument(message: Message) -> Any:
    if message.get(_IS_LIST, bool):
        return list(map(_decode_single, message.all(_MEMBERS, Message)))
    return _decode_single(message)


def _edge_fields(edge: Edge, argument: str | None = None) -> dict[int, Any]:
    return {1: edge.name, 2: edge.device, 3: argument is not None, 4: argument}


def _decode_edge(message: Message) -> Edge:
    edge = Edge(message.required(1, str), message.required(2, str))
    if edge.device not in ("cpu", "gpu"):
        raise WireError(f"a tensor is on the unknown device {edge.device!r:.50}")
    return edge


def encode_operator(stored: StoredOperator, call: int) -> bytes:
    inputs = [_edge_fields(edge) for edge in stored.inputs]
    inputs += [_edge_fields(edge, name) for name, edge in stored.tensors.items()]
    return encode(
        {
            1: stored.operator,
            2: list(map(encode, inputs)),
            3: [encode(_edge_fields(edge)) for edge in stored.outputs],
            4: [_encode_argument(name, value) for name, value in stored.arguments.items()],
            5: stored.name,
            6: call,  # DALI gives one seed to the operators that share this
        }
    )


def _decode_operator(message: Message) -> StoredOperator:
    stored = StoredOperator(message.required(1, str), message.get(5, str, ""))
    stored.call = message.get(6, int, -1)
    for edge in message.all(2, Message):
        if edge.get(3, bool):
            stored.tensors[edge.required(4, str)] = _decode_edge(edge)
        else:
            stored.inputs.append(_decode_edge(edge))
    stored.outputs = list(map(_decode_edge, message.all(3, Message)))
    stored.arguments = {a.required(1, str): _decode_argument(a) for a in message.all(4, Message)}
    return stored


def encode_pipeline(operators: list[bytes], outputs: list[Edge], settings: StoredSettings) -> bytes:
    declared = zip(outputs, settings.output_dtype, settings.output_ndim, strict=True)
    return encode(
        {
            1: settings.num_threads,
            2: settings.batch_size,
            5: operators,
            7: [
                encode(_edge_fields(edge) | {5: dtype or -1, 6: -1 if ndim is None else ndim})
                for edge, dtype, ndim in declared
            ],
            8: _NO_DEVICE if settings.device_id is None else settings.device_id,
            9: settings.seed,
            10: settings.enable_checkpointing,
            11: _DYNAMIC_EXECUTOR,
            **dict.fromkeys((13, 14), settings.prefetch_queue_depth),
            _VERSION_FIELD: _VERSION,
        }
    )


def _count(message: Message, number: int, most: int) -> int | None:
    count = message.get(number, int, -1)
    if count != -1 and not 0 < count <= most:
        raise WireError(f"field {number} holds the implausible count {count}")
    return None if count == -1 else count


def decode_pipeline(data: bytes) -> StoredPipeline:
    message = Message(data)
    outputs = message.all(7, Message)
    if not outputs:
        raise WireError("it has no outputs")
    dtypes, ndims = ([output.get(number, int, -1) for output in outputs] for number in (5, 6))
    settings = StoredSettings(
        num_threads=_count(message, 1, _MOST_THREADS),
        batch_size=_count(message, 2, 2**31 - 1),
        device_id=message.get(8, int),
        seed=message.get(9, int),
        enable_checkpointing=message.get(10, bool),
        prefetch_queue_depth=_count(message, 14, _DEEPEST_QUEUE),
        output_dtype=[None if dtype < 0 else DALIDataType(dtype) for dtype in dtypes],
        output_ndim=[None if ndim < 0 else ndim for ndim in ndims],
    )
    return StoredPipeline(
        list(map(_decode_operator, message.all(5, Message))),
        list(map(_decode_edge, outputs)),
        settings,
        message.get(_VERSION_FIELD, int),
    )
