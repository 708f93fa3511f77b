"""How `Pipeline` shows its settings, as arguments and as attributes, without repeating them."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from feedline._frontends.pipeline.settings import Settings

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def _takes_arguments_of(
    source: Callable[Arguments, Any],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, Arguments], None]]:
    def decorate(method: Any) -> Any:
        method.__signature__ = inspect.signature(source.__init__)
        return method

    return decorate


takes_settings = _takes_arguments_of(Settings)
"""Gives a constructor the signature of `Settings`, for `help` and for type checkers."""


def setting(name: str) -> Any:
    return property(lambda pipe: getattr(pipe._feedline.settings, name))


class assignable(Generic[Value]):
    """A property that gives way to a subclass that assigns to the name for its own ends."""

    def __init__(self, getter: Callable[[Any], Value]) -> None:
        self._getter, self.__doc__ = getter, getter.__doc__

    def __get__(self, instance: Any, owner: type) -> Value:
        return self if instance is None else self._getter(instance)  # type: ignore[return-value]
