"""Carries callbacks to worker processes, and their exceptions back.

Only a pipeline's own workers write what is unpickled here, and only it writes what they unpickle.
"""

import contextlib
import functools
import inspect
import io
import pickle
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from feedline._core.errors import PipelineError

Function = TypeVar("Function", bound=Callable[..., Any])

_BY_VALUE = "_feedline_pickle_by_value"


def pickle_by_value(fun: Function) -> Function:
    """Have a function's code sent to spawned workers, which would otherwise import it by name."""
    if not inspect.isfunction(fun):
        raise TypeError(f"`pickle_by_value` is for functions; got {fun!r:.100}.")
    setattr(fun, _BY_VALUE, True)
    return fun


def _is_in_main_script(value: Any) -> bool:
    main = sys.modules["__main__"]
    if value.__module__ != "__main__" or not getattr(main, "__file__", "<").endswith(".py"):
        return False
    # Workers do not run a package's `__main__.py`.
    return not str(main.__file__).endswith("__main__.py") and (
        getattr(main, value.__qualname__, None) is value
    )


class CallbackPickler(cloudpickle.Pickler):
    """Pickles by name what a spawned worker can import, and the rest by value."""

    def reducer_override(self, obj: Any) -> Any:
        if inspect.isfunction(obj) and getattr(obj, _BY_VALUE, False):
            # No module holds this clone, so cloudpickle cannot refer to it by name.
            clone = types.FunctionType(
                obj.__code__, obj.__globals__, obj.__name__, obj.__defaults__, obj.__closure__
            )
            clone.__kwdefaults__ = obj.__kwdefaults__
            vars(clone).update(vars(obj))
            return super().reducer_override(clone)
        # A worker runs the script's top level, which also makes the globals that cannot be sent.
        if (inspect.isfunction(obj) or inspect.isclass(obj)) and _is_in_main_script(obj):
            return NotImplemented
        return super().reducer_override(obj)


def _dumps(value: Any) -> bytes:
    file = io.BytesIO()
    CallbackPickler(file).dump(value)
    return file.getvalue()


def packed(callback: Any, pickler: Any) -> Callable[[], Any]:
    """Return a plain picklable function that gives a copy of the callback."""
    if pickler is None:
        return functools.partial(pickle.loads, _dumps(callback))
    given = pickler if isinstance(pickler, list | tuple) else [pickler]
    padded: list[Any] = [*given, None, None, None]
    module, to_dump, to_load = padded[:3]
    if not (hasattr(module, "dumps") and hasattr(module, "loads")):
        raise ValueError(f"`py_callback_pickler` needs `dumps` and `loads`; got {pickler!r:.100}.")
    return functools.partial(module.loads, module.dumps(callback, **to_dump or {}), **to_load or {})


class WorkerTraceback(Exception):
    """Where an exception was raised in a worker process. It is given as the cause."""


def _descendants(kind: type) -> Iterator[type]:
    yield kind
    subclass: type
    for subclass in type.__subclasses__(kind):
        yield from _descendants(subclass)


def _built_in_base(kind: type[BaseException]) -> Any:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")


def _pickled_or_described(value: Any) -> bytes:
    try:
        pickle.loads(stored := pickle.dumps(value))
    except Exception:
        return pickle.dumps(repr(value))
    return stored


class Failure(NamedTuple):
    """An exception on its way to the parent.

    Plain pickling fails for local classes and for attributes such as open files, and it calls
    `__init__` with `args`, which breaks most classes that have their own.
    """

    address: int  # of its class, which is the parent's own after a fork
    name: str
    kind: bytes
    arguments: list[bytes]
    attributes: dict[str, bytes]
    report: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        kind, stored = type(error), b""
        with contextlib.suppress(Exception):
            stored = _dumps(kind)
        _, arguments, *state = _built_in_base(kind).__reduce__(error)
        attributes = state[0] if state else {}
        return cls(
            id(kind),
            kind.__qualname__,
            stored,
            list(map(_pickled_or_described, arguments)),
            {name: _pickled_or_described(value) for name, value in attributes.items()},
            "".join(traceback.format_exception(error)),
        )

    def _rebuilt(self) -> BaseException:
        known = {(id(kind), kind.__qualname__): kind for kind in _descendants(BaseException)}
        kind = known.get((self.address, self.name)) or pickle.loads(self.kind)
        base, arguments = _built_in_base(kind), list(map(pickle.loads, self.arguments))
        error = base.__new__(kind, *arguments)
        base.__init__(error, *arguments)
        for name, stored in self.attributes.items():
            object.__setattr__(error, name, pickle.loads(stored))
        return error

    def error(self) -> BaseException:
        try:
            error = self._rebuilt()
        except Exception:
            error = PipelineError(f"A worker process raised an exception:\n{self.report}")
        object.__setattr__(error, "__cause__", WorkerTraceback(f"\n{self.report}"))
        return error
