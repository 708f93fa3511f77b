"""PyTorch's side of dynamic mode. `nodes` needs torchdata, and loads on first use."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name != "nodes":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.nodes")
