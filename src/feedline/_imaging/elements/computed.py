"""Producers whose every element comes from the same element of others."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._compiler.kernel import BYTE, Kernel
from feedline._core.data.batch import volumes_of
from feedline._core.data.tables import all_of, any_of
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.elements import kernels
from feedline._imaging.elements.loops import Loop
from feedline._imaging.epilogue.operations import NARROW_TYPES
from feedline._imaging.recipes.producers import Compact
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box, Tasks, View

Operand = Recipe | np.generic


@functools.cache
def as_numbers(dtype: np.dtype) -> np.dtype:
    """Return the type in which kernels hold elements."""
    return BYTE if dtype.kind == "b" else np.dtype(dtype.name)


def add_second_source(tasks: Tasks, jobs: np.ndarray, source: View) -> None:
    """Have each job's first field hold where a view starts, which only its thread will know."""
    memory = source.from_start()
    tasks.add(kernels.note_address.address(), jobs, memory, memory)


class Converted(Compact):
    """Another producer's elements as another type, rounded and saturated."""

    def __init__(self, source: Recipe, dtype: np.dtype) -> None:
        self.source, self.shapes, self.layout = source, source.shapes, source.layout
        self.dtype = dtype

    @staticmethod
    def kernel_for(source: np.dtype, target: np.dtype) -> Kernel | None:
        if (source, target) == (np.float64, np.float16):  # kernels would round twice
            return None
        if target.kind == "f" or (target.kind != "b" and np.can_cast(source, target)):
            return kernels.convert_values
        return kernels.round_values if target in NARROW_TYPES and source != np.float64 else None

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes) + volumes // 8

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        source, kernel = self.source.read_compact(tasks, box), self._kernel
        jobs = kernel.jobs(len(tasks), count=volumes_of(box.shape))
        if kernel is kernels.round_values:
            jobs["low"], jobs["high"] = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        address = kernel.address(as_numbers(source.dtype), as_numbers(self.dtype))
        tasks.add(address, jobs, source.from_start(), target.from_start())

    @property
    def _kernel(self) -> Kernel:
        kernel = self.kernel_for(self.source.dtype, self.dtype)
        assert kernel
        return kernel


class Computed(Compact):
    """A function of one or two operands, which broadcast to these shapes."""

    def __init__(
        self, loop: Loop, operands: Sequence[Operand], shapes: np.ndarray, layout: str
    ) -> None:
        self.loop, self.operands = loop, list(operands)
        self.shapes, self.dtype, self.layout = shapes, loop.gives, layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        costs = volumes // 8
        for operand in self.operands:
            if isinstance(operand, Recipe):
                costs = costs + operand.costs(np.minimum(volumes, volumes_of(operand.shapes)))
        return costs

    def _read(self, operand: Recipe, tasks: Tasks, box: Box) -> tuple[View, bool]:
        """Return where an operand is, and whether it has an element for each of the box's."""
        lacking = self.shapes.shape[1] - operand.shapes.shape[1]
        if not lacking and (operand.shapes is self.shapes or all_of(operand.shapes == self.shapes)):
            return operand.read_compact(tasks, box), True
        shapes = tasks.rows(operand.shapes)
        if not any_of(varies := shapes != 1):
            return operand.read(tasks, Box.whole(shapes)), False
        own = Box(box.start[:, lacking:] * varies, np.where(varies, box.shape[:, lacking:], 1))
        view, strides = operand.read(tasks, own), np.zeros(box.shape.shape, np.int64)
        strides[:, lacking:] = view.strides * varies
        spread = View.in_scratch(tasks, box.shape, operand.dtype)
        add_copy(tasks, view._replace(strides=strides), box.shape, spread)
        return spread, True

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        loop, wanted = self.loop, as_numbers(self.loop.takes)
        views: list[View] = []
        shared: list[Any] = [(0, 0, 0, 0)] * 2
        for place, operand in enumerate(self.operands):
            if isinstance(operand, Recipe):
                view, varies = self._read(operand, tasks, box)
                held = as_numbers(view.dtype)
                convert = 0 if held == wanted else kernels.convert_values.address(held, wanted)
                shared[place] = held.itemsize * varies, held.itemsize, convert, 0
                views.append(view)
            else:
                shared[place] = 0, 0, 0, tasks.keep(np.array([operand]).astype(loop.takes))
        jobs = kernels.apply_loop.jobs(
            len(tasks),
            count=volumes_of(box.shape),
            loop=(
                loop.address,
                loop.data,
                wanted.itemsize,
                loop.gives.itemsize,
                len(self.operands),
            ),
            first=shared[0],
            second=shared[1],
        )
        if len(views) == 2:
            add_second_source(tasks, jobs, views[1])
        address = kernels.apply_loop.address()
        tasks.add(address, jobs, views[0].from_start(), target.from_start(), kernels.WORK)
