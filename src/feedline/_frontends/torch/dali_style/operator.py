"""Runs the table on one image or one batch of them, at once."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image

from feedline._core.data.buffers import BufferPool
from feedline._frontends.torch import transforms
from feedline._frontends.torch.dali_style.checks import check
from feedline._frontends.torch.transforms import Images, Kind, Samples, table
from feedline._frontends.torch.transforms.columns.gathering import images_of
from feedline._frontends.torch.transforms.draws import Draws
from feedline._operators.context import Context, rendered
from feedline._runtime.cores import usable_cores
from feedline._runtime.threads import ThreadPool

Declared = TypeVar("Declared", bound=type["Operator"])


@functools.cache
def _context(threads: int | None) -> Context:
    """A DataLoader's workers already use the cores, and each has one thread unless it is told."""
    count = threads or (1 if torch.utils.data.get_worker_info() else usable_cores())
    return Context("experimental.torchvision", ThreadPool(count), BufferPool(), 0, 1)


class Operator:
    """A transform. It may be called by itself, but costs less as a step of `Compose`."""

    num_threads: int | None = None
    device_id: int | None = None

    def __init__(self, device: str = "cpu", seed: int | None = None) -> None:
        check(device in ("cpu", "gpu"), "device", '"cpu" or "gpu"', device)
        self.device = device
        self._generator = None if seed is None or seed < 0 else np.random.default_rng(seed)

    def own_draws(self, draws: Draws) -> Draws:
        """Return draws from its own seed, if it has one."""
        if self._generator is None:
            return draws
        return Draws(self._generator.integers(1 << 63, size=len(draws)))

    def __call__(self, data_input: Any) -> Any:
        """Transform a PIL image, or a CHW tensor. Each of a batch of those gets its own draws."""
        images, batch_shape = _gathered(data_input)
        context = _context(self.num_threads)
        keys = torch.empty(batch_shape[:1], dtype=torch.int64).random_().numpy()
        keys = keys.repeat(len(images) // keys.size)  # the frames of a clip share theirs
        try:
            (result,) = transforms.apply(self, Samples([images]), keys, context).leaves
        except transforms.Unfused as reason:
            raise ValueError(f"{type(self).__name__} {reason}.") from None
        assert isinstance(result, Images)
        batch = rendered(result.output(), context)
        if result.kind is Kind.PIL:
            made = transforms.values(result, batch)
            return made[0] if len(made) == 1 else list(made)
        tensor = torch.from_numpy(batch.dense())
        tensor = tensor.view(*batch_shape, *tensor.shape[1:])
        is_for_gpu = self.device == "gpu" and torch.cuda.is_available()
        return tensor.cuda(self.device_id) if is_for_gpu else tensor


def _gathered(data: Any) -> tuple[Images, tuple[int, ...]]:
    """Return the images, and the extents of the axes that they were stacked along."""
    if isinstance(data, Image.Image):
        check(data.mode in ("L", "RGB", "RGBA"), "mode", "L, RGB or RGBA", data.mode)
        return replace(images_of([np.atleast_3d(np.asarray(data))], Kind.ARRAY), kind=Kind.PIL), ()
    if not isinstance(data, torch.Tensor) or data.ndim < 3:
        got = f"{data.ndim}-D tensor" if isinstance(data, torch.Tensor) else type(data).__name__
        raise TypeError(f"Expected a PIL image, or a tensor that ends in CHW; got a {got}.")
    check(data.numel(), "shape", "no zeros", tuple(data.shape))
    planes = data.detach().cpu().reshape(-1, *data.shape[-3:])
    try:
        return images_of(planes.unbind(), Kind.TENSOR), tuple(data.shape[:-3])
    except transforms.Unfused:
        raise TypeError(f"Cannot transform a tensor of {data.dtype}.") from None


def run_by(
    function: table.Entry, children: table.Children | None = None
) -> Callable[[Declared], Declared]:
    """Give a class a row in the table. It has the attributes of the one that the entry is for."""

    def run(transform: Operator, samples: Samples, draws: Draws) -> Samples:
        return function(transform, samples, transform.own_draws(draws))

    def declare(kind: Declared) -> Declared:
        table.entry(f"{kind.__module__}.{kind.__name__}", children=children)(run)
        return kind

    return declare
