"""An operation whose strength is chosen by the number of a magnitude bin."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import fn
from feedline._core.errors import PipelineError
from feedline._frontends.conditionals.functions import convert
from feedline._frontends.graph.nodes import DataNode, as_node


@dataclass(frozen=True, eq=False)
class SignedBin:
    """A magnitude bin, with a 1 for the samples whose magnitude is negated."""

    bin: int | DataNode
    random_sign: DataNode

    def __getitem__(self, index: Any) -> "SignedBin":
        return SignedBin(self.bin, self.random_sign[index])

    @property
    def signed_magnitude_idx(self) -> DataNode:
        return 2 * self.bin + self.random_sign


def signed_bin(
    magnitude_bin: int | DataNode,
    random_sign: DataNode | None = None,
    seed: int | None = None,
    shape: Sequence[int] | None = None,
) -> SignedBin:
    """Pair a bin with a random sign, or with `shape` signs to pick from by indexing."""
    if random_sign is None:
        random_sign = fn.random.coin_flip(seed=seed, shape=shape)
    elif seed is not None or shape is not None:
        raise PipelineError("`signed_bin` takes either `random_sign`, or `seed` and `shape`.")
    return SignedBin(magnitude_bin, random_sign)


_OPTIONS = "mag_range", "randomly_negate", "mag_to_param", "param_device", "name"


class Augmentation:
    """What `@augmentation` makes of a function; see there. None stands for an option's default."""

    def __init__(
        self,
        op: Callable[..., DataNode],
        mag_range: Any = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[Any], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        self.op, self.mag_range, self.randomly_negate = op, mag_range, bool(randomly_negate)
        self.mag_to_param, self.param_device = mag_to_param or np.asarray, param_device or "cpu"
        self.name, self.__doc__ = name or op.__name__, op.__doc__
        if len(inspect.signature(op).parameters) < 2:
            raise PipelineError(f"{self.name} must take the data and a parameter.")

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={getattr(self, name)!r}" for name in _OPTIONS)
        return f"{type(self).__name__}({self.op!r}, {options})"

    def augmentation(self, *leading: Any, **changes: Any) -> "Augmentation":
        """Return the same operation with other values for some of the decorator's arguments."""
        changes = dict(zip((*_OPTIONS, "augmentation_cls"), leading, strict=False), **changes)
        make = changes.pop("augmentation_cls", None) or type(self)
        return make(self.op, **{name: getattr(self, name) for name in _OPTIONS} | changes)

    def keywords(self, offered: Iterable[str]) -> set[str]:
        """Return which of these keyword arguments the operation takes."""
        _, _, *others = inspect.signature(self.op).parameters.values()
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in others):
            return set(offered)
        return {parameter.name for parameter in others} & set(offered)

    def _magnitudes(self, count: int | None) -> np.ndarray:
        if isinstance(self.mag_range, np.ndarray):
            if count not in (None, len(self.mag_range)):
                raise PipelineError(
                    f"{self.name} has {len(self.mag_range)} magnitudes, not {count}."
                )
            return self.mag_range
        if count is None or len(self.mag_range) != 2:
            raise PipelineError(
                f"{self.name} needs `num_magnitude_bins`, and two ends to its range."
            )
        first, last = self.mag_range
        return np.linspace(first, last, count, dtype=np.float32)

    def _table(self, magnitudes: np.ndarray) -> np.ndarray:
        parameters = [np.asarray(self.mag_to_param(magnitude)) for magnitude in magnitudes]
        if len({parameter.shape for parameter in parameters}) > 1:
            raise PipelineError(f"the `mag_to_param` of {self.name} must give one shape.")
        return np.array(parameters)

    def _parameter(self, chosen: Any, count: int | None) -> DataNode | None:
        if self.mag_range is None:
            return None
        if chosen is None:
            raise PipelineError(f"{self.name} needs a `magnitude_bin`.")
        signed = chosen if isinstance(chosen, SignedBin) else signed_bin(chosen)
        magnitudes, index = self._magnitudes(count), signed.bin
        if not isinstance(index, DataNode):
            if not 0 <= index < len(magnitudes):
                raise PipelineError(f"{self.name} has {len(magnitudes)} bins; got bin {index}.")
            magnitudes, index = magnitudes[index : index + 1], 0
        if self.randomly_negate:
            magnitudes = np.column_stack([magnitudes, -magnitudes]).ravel()
            sign = signed.random_sign
            index = 2 * index + sign if isinstance(index, DataNode) else sign
        table = self._table(magnitudes)
        return as_node(table)[index] if isinstance(index, DataNode) else as_node(table[index])

    def __call__(
        self,
        data: DataNode,
        *,
        magnitude_bin: int | DataNode | SignedBin | None = None,
        num_magnitude_bins: int | None = None,
        **kwargs: Any,
    ) -> DataNode:
        """Apply the operation. It gets those of `kwargs` that it declares."""
        parameter = self._parameter(magnitude_bin, num_magnitude_bins)
        device = data.device if self.param_device == "auto" else self.param_device
        if parameter is not None and device == "gpu":
            parameter = parameter.gpu()
        return convert(self.op)(data, parameter, **{k: kwargs[k] for k in self.keywords(kwargs)})


def augmentation(
    function: Callable[..., DataNode] | None = None,
    *,
    mag_range: Any = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Any:
    """Make `function(data, parameter, **keywords)` an operation that policies can apply.

    Parameters
    ----------
    mag_range
        The magnitudes of the first and the last bin, or an array with one for each bin.
        Without it, the parameter is None.
    randomly_negate
        Whether half of the samples get the magnitude's negative.
    mag_to_param
        Turns a magnitude into the parameter, once for each bin while the graph is defined.
    param_device
        Where the parameter is placed: "cpu", "gpu", or "auto" for the data's device.
    name
        The name in policies and errors. By default it is the function's.
    augmentation_cls
        A subclass of `Augmentation` to make.
    """
    options = {key: value for key, value in locals().items() if value is not None}
    if function is None:
        return functools.partial(augmentation, **options)
    if isinstance(function, Augmentation):
        raise PipelineError(f"{function.name} is an augmentation; call its `.augmentation` method.")
    make = options.pop("augmentation_cls", Augmentation)
    return make(options.pop("function"), **options)


def require_taken(augmentations: Iterable[Augmentation], keywords: Mapping[str, Any]) -> None:
    """Refuse a keyword argument that no operation would get."""
    if unused := set(keywords).difference(*(each.keywords(keywords) for each in augmentations)):
        raise PipelineError(f"none of the augmentations takes `{min(unused)}`.")
