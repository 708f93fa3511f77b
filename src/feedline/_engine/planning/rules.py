"""The rules that let one operator's output stay a recipe for the next to add to.

They look only at what operators are (their `Role`), so they apply in any order that users write.
Each holds because a recipe keeps every rounding that the separate operators would have made.
"""

from collections.abc import Callable
from typing import NamedTuple

from feedline._core.graph.node import Node
from feedline._core.graph.schema import Role


class Rule(NamedTuple):
    name: str
    applies: Callable[[Node, Node], bool]  # to a node, and one that uses its pixels
    effect: str  # on the consumer, for `explain`; {} is the node that makes the pixels


RULES = (
    # Cropping, flipping and per-pixel arithmetic only change where and how a pixel is written.
    Rule(
        "fold into the store",
        lambda node, consumer: node.makes_recipe and consumer.role is Role.STORE,
        "done as {} stores its pixels, which makes only those that are kept",
    ),
    # A producer can say which input box an output box needs, so no more than that is made.
    Rule(
        "windows flow backwards",
        lambda node, consumer: node.makes_recipe and consumer.role is Role.PRODUCER,
        "asks {} for just the window that it needs, in scratch memory",
    ),
    # A task can pass over stages, so each sample takes only those of its own branch.
    Rule(
        "branches stay in the chain",
        lambda node, consumer: node.makes_recipe and consumer.role in (Role.SPLIT, Role.MERGE),
        "each sample takes only the stages of its own branch",
    ),
)
