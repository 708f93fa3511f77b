"""What rewritten functions call. With a plain value, each of these acts as Python does."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from feedline._core.errors import PipelineError
from feedline._core.graph.schema import SCHEMAS
from feedline._frontends.conditionals.branches import Fork, Undefined
from feedline._frontends.graph.nodes import DataNode, invoke


class _Returned(BaseException):
    """Ends one side of an `if` on a node, so that the other side still runs."""


class If:
    """One run of an `if` statement. `getters` give the variables that it assigns, by name."""

    def __init__(self, condition: Any, getters: dict[str, Callable[[], Any]]) -> None:
        self.fork = Fork(condition, "`if`") if isinstance(condition, DataNode) else None
        self._holds = self.fork is not None or bool(condition)
        self._getters = getters
        self.before = self._variables() if self.fork else []
        self._after: list[list[Any]] = []
        self._results: list[Any] = []

    def _variables(self) -> list[Any]:
        values = []
        for name, get in self._getters.items():
            try:
                values.append(get())
            except (NameError, AttributeError, LookupError):
                values.append(Undefined(f"`{name}` has no value yet."))
        return values

    @contextlib.contextmanager
    def side(self, holds: bool) -> Iterator[bool]:
        """Yield whether to run a side."""
        if self.fork is None:
            yield holds == self._holds
            return
        try:
            with self.fork.side(holds):
                yield True
        except _Returned as returned:
            self._results.append(returned.args[0])
        self._after.append(self._variables())

    def merged(self) -> list[Any]:
        assert self.fork
        if len(self._results) == 1:
            raise PipelineError(f"only some of the paths through {self.fork.place} return.")
        rows = zip(self._getters, *self._after, strict=True)
        return [self.fork.merge(f"`{name}`", one, other) for name, one, other in rows]

    @property
    def has_returned(self) -> bool:
        return bool(self._results)

    def result(self) -> Any:
        assert self.fork
        return self.fork.merge("the result", *self._results)


def returning(value: Any, *enclosing: If) -> Any:
    if any(statement.fork for statement in enclosing):
        raise _Returned(value)
    return value


def leaving_loop(*enclosing: If) -> None:
    for statement in enclosing:
        if statement.fork:
            raise PipelineError(
                f"`break` and `continue` cannot depend on a node, as in {statement.fork.place}."
            )


def _boolean(value: Any, word: str, side: str) -> DataNode:
    arguments = {"expression_name": word, "expression_side": side}
    return invoke(SCHEMAS["_conditional.validate_logical"], f"`{word}`", [value], arguments)


def _short_circuit(word: str, left: Any, right: Callable[[], Any], goes_on: bool) -> Any:
    if not isinstance(left, DataNode):
        return right() if bool(left) == goes_on else left
    left = _boolean(left, word, "left")
    fork = Fork(left, f"`{word}`")
    with fork.side(goes_on):
        other = _boolean(right(), word, "right")
    return fork.merge("the result", *((other, left) if goes_on else (left, other)))


def logical_and(left: Any, right: Callable[[], Any]) -> Any:
    return _short_circuit("and", left, right, goes_on=True)


def logical_or(left: Any, right: Callable[[], Any]) -> Any:
    return _short_circuit("or", left, right, goes_on=False)


def logical_not(value: Any) -> Any:
    if isinstance(value, DataNode):
        return invoke(SCHEMAS["_conditional.not_"], "`not`", [value], {})
    return not value
