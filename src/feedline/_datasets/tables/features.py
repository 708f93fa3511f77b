"""Reads the names of classes from the description that Hugging Face keeps in a schema."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any


def _item_of(feature: Any) -> Any:
    """Lists have been written in two ways."""
    while isinstance(feature, list) or ("_type" in feature and "feature" in feature):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return feature


def class_names_of(schema: Any, path: Sequence[str]) -> list[str] | None:
    with contextlib.suppress(LookupError, TypeError, ValueError, RecursionError):
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for step in path:
            if not step.isdecimal() or step in feature:
                feature = _item_of(feature[step])
        if feature["_type"] == "ClassLabel":
            return list(map(str, feature["names"]))
    return None
