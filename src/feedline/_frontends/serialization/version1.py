"""Keeps the results of pipelines that feedline serialized before its files had a version.

They leave out the arguments that had their defaults, and some of those have changed since. A file
cannot be edited as a program can, so the changelog's upgrade steps are taken here.
"""

from typing import Any

from feedline._core.enums import DALIDataType
from feedline._core.graph.schema import Schema
from feedline._datasets.files.listings import EXTENSIONS_IN_VERSION_1
from feedline._frontends.graph.nodes import DataNode, invoke
from feedline._frontends.serialization.messages import StoredPipeline
from feedline._operators.tensors.axes import OR_FIRST_TWO

_OF_ANY_OPERATOR: dict[str, Any] = {"pages": "first", "color_matrix": "bt601"}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "hsv": {"dtype": DALIDataType.UINT8},
    "audio_resample": {"antialias": False},
    "decoders.audio": {"antialias": False},
    "readers.nemo_asr": {"antialias": False},
    "readers.file": {
        "file_filters": [f"*.{extension}" for extension in EXTENSIONS_IN_VERSION_1],
        "dir_filters": ["*", "__MACOSX"],
    },
}
_AXES = {"erase": "HW", "slice": "WH"}


def wrote(stored: StoredPipeline) -> bool:
    """DALI's files have no version either, but their operators have private arguments."""
    names = {name for operator in stored.operators for name in operator.arguments}
    is_ours = "preserve_name" in names and not any(name.startswith("_") for name in names)
    return stored.version is None and is_ours


def _defaults(schema: Schema) -> dict[str, Any]:
    defaults = {name: old for name, old in _OF_ANY_OPERATOR.items() if name in schema.arguments}
    if "color_matrix" in defaults:
        defaults["adjust_orientation"] = False
    return defaults | _DEFAULTS.get(schema.name, {})


def invoke_as_then(
    schema: Schema, spelling: str, inputs: list[DataNode], arguments: dict[str, Any]
) -> Any:
    name, arguments = schema.name, _defaults(schema) | arguments
    if name in _AXES and not arguments.keys() & {"axes", "axis_names"}:
        arguments["axis_names"] = _AXES[name] + OR_FIRST_TWO
    elif name == "squeeze" and isinstance(arguments.get("axes"), list):
        arguments["axes"] = [axis for axis in arguments["axes"] if axis >= 0]
    elif name == "roi_random_crop" and inputs:  # which had as many axes as its input
        inputs, arguments["in_shape"] = [], inputs[0].shape()
    outputs = invoke(schema, spelling, inputs, arguments)
    if name == "readers.caffe2" and arguments.get("label_type") in (1, 3):
        del outputs[1 + arguments.get("image_available", True)]  # the labels as they are stored
    return outputs
