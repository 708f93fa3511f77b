"""The node through which data from Python enters a graph."""

from collections.abc import Callable, Mapping
from typing import Any

from feedline._core.data.batch import Batch
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Role, operator
from feedline._operators.context import Context

FED_OPERATORS: dict[str, Callable[[Batch, Mapping[str, Any], int], list[Batch]]] = {}
"""The other sources that take `feed_input`, by name. Each has a function of the fed batch, the
node's constants and the batch size, which returns its `context.fed` for one or more iterations."""


@operator(
    "_external_source", Role.SOURCE, outputs=lambda a: a["source"].keys or a["source"].outputs
)
@device_form(SAME_CODE, when=lambda node: node.device == "gpu", is_entry=True)
def external_source(*, source: Any) -> Callable[[Context], tuple[Batch, ...]]:
    """Pass on what the pipeline gathered from `source` on the user's thread."""
    return lambda context: context.fed
