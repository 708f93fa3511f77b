"""The one way to say that something can run on a GPU, and what runs there in its place.

A device form is declared on the CPU's code, by a name that is imported only once a GPU runs it.
"""

import copy
import enum
import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal, TypeVar, cast

from feedline._core.data.batch import Batch
from feedline._core.data.device import downloaded
from feedline._core.graph.node import Node, Port
from feedline._core.graph.schema import SCHEMAS, Role, Schema

Original = TypeVar("Original", bound=Callable[..., Any])

SelfTest = Literal["images", "arrays"]
"""A part of `_cli/self_test.py`: our kernels, or CuPy's array code. A GPU needs the first."""

SAME_CODE: Final = None
"""For an operator whose body reads no element itself: it makes views or recipes, or calls
functions that have device forms. A producer of that kind gets its sources' device forms."""


class Declined(enum.Enum):
    DECLINED = enum.auto()


DECLINED: Final = Declined.DECLINED
"""What a device form returns to leave this batch to the CPU's code."""


@dataclass(frozen=True)
class DeviceForm:
    module: str | None = None
    name: str = ""
    self_test: SelfTest = "images"
    when: Callable[[Any], bool] = lambda _: True
    every_input: bool = False
    is_entry: bool = False

    @functools.cached_property
    def code(self) -> Callable[..., Any]:
        assert self.module is not None
        return getattr(importlib.import_module(self.module), self.name)

    def inputs_of(self, node: Node) -> tuple[Port, ...]:
        """Return the inputs that it reads on the GPU. It reads the others on the host."""
        return node.inputs if self.every_input else node.inputs[:1]


DEVICE_FORMS: dict[object, DeviceForm] = {}
"""By function or class. A subclass has none until it declares its own."""

_FOLDS_INTO_A_RECIPE = DeviceForm()


def form_of_operator(schema: Schema) -> DeviceForm | None:
    """Return the declared form. A STORE needs none, as any recipe can be stored on the GPU."""
    implied = _FOLDS_INTO_A_RECIPE if schema.role is Role.STORE else None
    return DEVICE_FORMS.get(schema.body, implied)


def form_of(node: Node) -> DeviceForm | None:
    form = form_of_operator(node.schema)
    return form if form and form.when(node) else None


def device_form(
    path: str | None,
    *,
    self_test: SelfTest = "images",
    when: Callable[[Any], bool] = lambda _: True,
    every_input: bool = False,
    is_entry: bool = False,
) -> Callable[[Original], Original]:
    """Declare the device form of an operator, a function that operators call, or a producer.

    `path` is `SAME_CODE`, or names the form from the declaring module's folder: ".gpu.flip".
    A function's form gets the same arguments, whenever its `context` or `tasks` has a back end.
    A producer's gets the producer and the back end, and returns one that works on the GPU.
    Either may return `DECLINED`; the CPU's code then runs, on copies of the batches on the host.

    `when` picks the producers, or an operator's nodes, that have the form. The rest is for
    operators, where this goes under `@operator`. `self_test` is the part that a GPU must have
    passed. It reads its first input on the GPU, or `every_input`. With `is_entry`, data first
    reaches the GPU here.
    """

    def declare(original: Original) -> Original:
        if any(schema.body is original for schema in SCHEMAS.values()):
            raise TypeError("`@device_form` goes under `@operator`.")
        module, name = None, ""
        if path is not SAME_CODE:
            relative, _, name = path.rpartition(".")
            package = sys.modules[original.__module__].__package__
            module = importlib.util.resolve_name(relative, package)
        form = DeviceForm(module, name, self_test, when, every_input, is_entry)
        if module and not isinstance(original, type):
            original = cast(Original, _dispatching(original, form))
        DEVICE_FORMS[original] = form
        return original

    return declare


def _dispatching(function: Callable[..., Any], form: DeviceForm) -> Callable[..., Any]:
    names = list(inspect.signature(function).parameters)
    holder = "tasks" if "tasks" in names else "context"
    if holder not in names:
        raise TypeError(f"{function.__name__} needs a `context` or `tasks` to have a device form.")
    place = names.index(holder)

    @functools.wraps(function)
    def dispatch(*arguments: Any, **keywords: Any) -> Any:
        surroundings = keywords[holder] if holder in keywords else arguments[place]
        if surroundings.backend is None:
            return function(*arguments, **keywords)
        if (result := form.code(*arguments, **keywords)) is not DECLINED:
            return result
        on_cpu = copy.copy(surroundings)  # so that what it calls stays on the CPU too
        on_cpu.backend = None

        def for_cpu(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(for_cpu, value))
            if isinstance(value, Batch):
                return downloaded(value)
            return on_cpu if value is surroundings else value

        return function(*map(for_cpu, arguments), **{n: for_cpu(v) for n, v in keywords.items()})

    return dispatch
