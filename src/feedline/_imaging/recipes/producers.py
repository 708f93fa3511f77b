"""The things that a recipe's pixels can come from."""

import abc

import numpy as np

from feedline._core.data.batch import Batch, volumes_of
from feedline._core.data.device import downloaded
from feedline._core.data.tables import all_of
from feedline._core.graph.device_forms import device_form
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.copying.transfer_stage import add_transfer
from feedline._imaging.epilogue.operations import NOTHING, Epilogue
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Memory


class Producer(abc.ABC):
    """Makes any box of its samples on request. A subclass defines `read`, `write` or both."""

    shapes: np.ndarray
    dtype: np.dtype
    layout: str
    is_held = False  # whether reading it adds no stage, so that any number of readers may
    makes_any_box = False  # whether a box may cut any axis, and so leave out channels

    @abc.abstractmethod
    def costs(self, volumes: np.ndarray) -> np.ndarray:
        """Return the rough nanoseconds to make this many elements of each sample."""

    def read(self, tasks: Tasks, box: Box) -> View:
        """Add stages that make `box`, and return where it will be. Its strides are positive."""
        view = View.in_scratch(tasks, box.shape, self.dtype)
        self.write(tasks, box, NOTHING, view)
        return view

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        """Add stages that make `box`, and pass it through `epilogue` to `target`."""
        add_transfer(tasks, self.read(tasks, box), box.shape, self.layout, epilogue, target)

    def read_compact(self, tasks: Tasks, box: Box, from_axis: int = 0) -> View:
        """As `read`, but from this axis on, the elements lie in C order with no gaps."""
        view = self.read(tasks, box)
        if compact := _as_compact(view, box.shape, from_axis):
            return compact
        copied = View.in_scratch(tasks, box.shape, self.dtype)
        add_copy(tasks, view, box.shape, copied)
        return copied


def _as_compact(view: View, shape: np.ndarray, from_axis: int = 0) -> View | None:
    """Return the view with the strides of C order from an axis on, if that changes nothing."""
    strides = View.of_arrays(view.memory, shape, view.dtype).strides
    if from_axis:
        strides = strides.copy()
        strides[:, :from_axis] = view.strides[:, :from_axis]
    if strides is view.strides or all_of(view.strides == strides):
        return view
    matters = (shape > 1) & shape.all(axis=1, keepdims=True)
    return None if ((view.strides != strides) & matters).any() else view._replace(strides=strides)


class Compact(Producer):
    """A producer whose kernel has no epilogue, and writes only arrays in C order with no gaps."""

    @abc.abstractmethod
    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        """Add stages that write `box` to such an array."""

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        is_plain = not epilogue and target.dtype == self.dtype
        if is_plain and (compact := _as_compact(target, box.shape)):
            self.make(tasks, box, compact)
        else:
            super().write(tasks, box, epilogue, target)


class Whole(Compact):
    """A producer that needs all of its source's sample for any pixel, and so makes them all."""

    source: Producer

    @abc.abstractmethod
    def make_whole(self, tasks: Tasks, target: View) -> None:
        """Add stages that write each task's whole sample to a compact array."""

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self.source.costs(volumes_of(self.source.shapes)) + volumes_of(self.shapes)

    def read_source(self, tasks: Tasks) -> View:
        shapes = tasks.rows(self.source.shapes)
        return self.source.read_compact(tasks, Box.whole(shapes))

    def read(self, tasks: Tasks, box: Box) -> View:
        whole = View.in_scratch(tasks, tasks.rows(self.shapes), self.dtype)
        self.make_whole(tasks, whole)
        return whole.moved(box.start)

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        if all_of(box.shape == tasks.rows(self.shapes)):
            self.make_whole(tasks, target)
        else:
            add_copy(tasks, self.read(tasks, box), box.shape, target)


@device_form(".gpu.stored")
class Stored(Producer):
    """A batch that is in memory already."""

    is_held = True

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.shapes, self.dtype, self.layout = batch.shapes, batch.dtype, batch.layout

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes // 4

    def read(self, tasks: Tasks, box: Box) -> View:
        batch = self.batch
        if type(batch.buffer) is not np.ndarray:  # on a GPU, under a producer that declined it
            batch = downloaded(batch)
        tasks.keep(batch.buffer)
        memory = Memory(tasks.rows(batch.extents))
        return View.of_arrays(memory, tasks.rows(self.shapes), self.dtype).moved(box.start)


@device_form(".gpu.view_of")
def view_of(batch: Batch, tasks: Tasks) -> View:
    """Return where the tasks' stages find their samples of a batch."""
    return Stored(batch).read(tasks, Box.whole(tasks.rows(batch.shapes)))


class StandIn(Producer):
    """Another producer's samples, made in another way."""

    def __init__(self, original: Producer) -> None:
        self.shapes, self.dtype, self.layout = original.shapes, original.dtype, original.layout
        self._costs = original.costs

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return self._costs(volumes)


class KeptOnHost(StandIn):
    """Hides the device forms of the steps that were placed on the CPU, by having none."""

    def __init__(self, source: Producer) -> None:
        super().__init__(source)
        self._source = source

    def read(self, tasks: Tasks, box: Box) -> View:
        return self._source.read(tasks, box)

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        self._source.write(tasks, box, epilogue, target)
