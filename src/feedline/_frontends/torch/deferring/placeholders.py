"""Stand-ins for an image or a tensor. A use that they cannot answer makes them the real one."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, Protocol

import torch
from PIL import Image
from torch.utils import _pytree as pytree

from feedline._frontends.torch.deferring.structures import Form


class Source(Protocol):
    @property
    def form(self) -> Form: ...

    def real(self) -> Any:
        """Return the image or the tensor, making it if need be."""


class ImageSource(Source, Protocol):
    @property
    def mode(self) -> str: ...

    def known_size(self) -> tuple[int, int] | None: ...

    def own_image(self) -> Image.Image:
        """Return the image, as an object that nothing else holds."""

    def converted(self, mode: str) -> "PendingImage | None":
        """Return what `convert` would, if that needs no pixels."""


_ANSWERED = frozenset(
    ["source", "become_real", "convert", "mode", "size", "width", "height", "close", "__class__"]
)


class PendingImage(Image.Image):
    source: ImageSource

    def __init__(self, source: ImageSource) -> None:
        object.__setattr__(self, "source", source)

    def become_real(self) -> Image.Image:
        real = self.source.own_image()
        object.__setattr__(self, "__dict__", vars(real))
        object.__setattr__(self, "__class__", type(real))
        return self

    def __getattribute__(self, name: str) -> Any:
        if name in _ANSWERED:
            return object.__getattribute__(self, name)
        return getattr(self.become_real(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.become_real(), name, value)

    def __eq__(self, other: object) -> bool:
        return self.become_real() == other

    def __exit__(self, *_error: object) -> None:
        pass

    def close(self) -> None:
        """No file is open."""

    @property
    def mode(self) -> str:
        return self.source.mode

    @property
    def size(self) -> tuple[int, int]:
        return self.source.known_size() or self.become_real().size

    def convert(self, mode: str | None = None, *others: Any, **options: Any) -> Image.Image:
        if mode and not (others or options) and (pending := self.source.converted(mode)):
            return pending
        return self.become_real().convert(mode, *others, **options)


class PendingTensor(torch.Tensor):
    """It has no storage, and even its shape is asked of Python, so no use can pass unnoticed."""

    source: Source

    @staticmethod
    def of(source: Source) -> "PendingTensor":
        kind, dtype, _ = source.form
        pending = torch.Tensor._make_wrapper_subclass(
            _pending_class(kind), (0,), dtype=dtype, dispatch_sizes_strides_policy="sizes"
        )
        pending.source = source
        return pending

    def become(self, real: torch.Tensor) -> torch.Tensor:
        """Take on the class and the contents of a tensor, or else just return that."""
        with contextlib.suppress(RuntimeError):  # PyTorch's own code is holding this one
            torch.utils.swap_tensors(self, _alias(real))
            return self
        return real

    def become_real(self) -> torch.Tensor:
        return self.become(self.source.real())

    def float(self, *arguments: Any, **keywords: Any) -> torch.Tensor:
        """Datasets often end with this, on what is float32 already."""
        if self.source.form.element is torch.float32 and not (arguments or keywords):
            return self
        return self.become_real().float(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        """Get what a subclass keeps in its objects, such as the `canvas_size` of boxes."""
        return getattr(self.become_real(), name)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        return _with_real(PendingTensor.become_real, function, arguments, keywords)

    @classmethod
    def __torch_dispatch__(
        cls, function: Callable[..., Any], _types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        """Few functions get this far, as `torch.tensor` does. They want a result of no subclass."""

        def plain(pending: PendingTensor) -> torch.Tensor:
            return pending.source.real().as_subclass(torch.Tensor)

        return _with_real(plain, function, arguments, keywords)


def _alias(tensor: torch.Tensor) -> torch.Tensor:
    alias = tensor.as_subclass(type(tensor))
    vars(alias).update(vars(tensor))
    return alias


def _with_real(
    real: Callable[[PendingTensor], torch.Tensor],
    function: Callable[..., Any],
    arguments: Any,
    keywords: Any,
) -> Any:
    arguments, keywords = pytree.tree_map_only(PendingTensor, real, (arguments, keywords or {}))
    return function(*arguments, **keywords)


@functools.cache
def _pending_class(kind: type) -> type:
    """A placeholder for a mask is an instance of Mask."""
    if kind is torch.Tensor:
        return PendingTensor
    return type(f"Pending{kind.__name__}", (PendingTensor, kind), {})


PLACEHOLDERS = PendingImage, PendingTensor
