"""Draws numbers for each of some keys: at once if they are few, and otherwise on all threads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.rows import owners_of, places_of
from feedline._core.data.sizes import require_possible
from feedline._core.data.tables import all_of, counting, filled, largest, vecdot
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._imaging.copying.stages import add_copy
from feedline._imaging.recipes.producers import Compact
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.context import Context
from feedline._operators.random import kernels
from feedline._operators.random.kernels import PART, draw_even, draw_narrow, draw_uneven
from feedline._operators.random.streams import WORK_SIZE
from feedline._runtime.launch import Memory, run_kernel, run_once


class Kind(NamedTuple):
    kernel: Kernel
    number: int
    dtype: np.dtype
    cost: int  # of one draw, in rough nanoseconds


_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# Each with the parameters that it takes for a sample.
UNIFORM_32 = Kind(draw_narrow, kernels.UNIFORM, _FLOAT32, 1)  # start, end
NORMAL_32 = Kind(draw_narrow, kernels.NORMAL, _FLOAT32, 1)  # mean, standard deviation
COIN = Kind(draw_narrow, kernels.COIN, np.dtype(np.int32), 1)  # the chance of a one
FRACTION = Kind(draw_even, kernels.FRACTION, _FLOAT64, 3)  # none
UNIFORM = Kind(draw_even, kernels.UNIFORM, _FLOAT64, 3)  # start, end, which rounding may reach
NORMAL = Kind(draw_uneven, kernels.NORMAL, _FLOAT64, 15)  # mean, standard deviation
BETA = Kind(draw_uneven, kernels.BETA, _FLOAT64, 60)  # alpha, beta
SHOT = Kind(draw_uneven, kernels.SHOT, _FLOAT64, 40)  # what a photon adds; `out` holds the values
_INTEGER = Kind(draw_even, kernels.INTEGER, np.dtype(np.int64), 3)

_NEXT_PART = 0x1E3779B97F4A7C15  # far from every difference of two positions
_WORTH_A_CHAIN = 50_000


def _in_parts(
    keys: np.ndarray, volumes: np.ndarray, parameters: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Return the keys, the volumes and the parameters, with a row for each part of each sample."""
    counts = -(-volumes // PART)
    owners, parts = owners_of(counts), places_of(counts)
    sizes = np.minimum(volumes[owners] - parts * PART, PART)
    return [keys[owners] + parts * _NEXT_PART, sizes, *(each[owners] for each in parameters)]


@device_form(".gpu.add_draws")
def _add_draws(tasks: Tasks, kind: Kind, jobs: np.ndarray, table: Memory, target: Memory) -> None:
    tasks.add(kind.kernel.address(), jobs, table, target, WORK_SIZE)


@device_form(SAME_CODE)
class Drawn(Compact):
    """What `draw` gives for samples of these shapes, drawn by the tasks that use it."""

    layout = ""

    def __init__(
        self, kind: Kind, keys: np.ndarray, shapes: np.ndarray, parameters: Sequence[np.ndarray]
    ) -> None:
        self._kind, self.shapes, self.dtype = kind, shapes, kind.dtype
        volumes = volumes_of(require_possible(shapes, kind.dtype.itemsize))
        keys, *columns = _in_parts(keys, volumes, parameters)
        self._table = np.concatenate([keys.view(_FLOAT64), *columns], dtype=_FLOAT64)
        self._row_count, self._first_rows = len(keys), starts_of(-(-volumes // PART))

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return volumes * self._kind.cost

    def _add_stage(self, tasks: Tasks, box: Box, whole: View) -> None:
        """Draw the parts that a box touches, into the array of the whole sample."""
        size, is_wanted = self.dtype.itemsize, volumes_of(box.shape) > 0
        corners = box.start, box.start + box.shape - 1
        first, last = (vecdot(c, whole.strides) // (size * PART) * is_wanted for c in corners)
        rows, kernel = tasks.rows(self._first_rows), self._kind.kernel
        jobs = kernel.jobs(
            len(tasks),
            kind=self._kind.number,
            first_row=rows + first,
            end_row=rows + last + is_wanted,
            rows=self._row_count,
        )
        table = np.full((len(tasks), 2), (tasks.keep(self._table), self._table.nbytes))
        target = whole._replace(start=whole.start + first * size * PART).from_start()
        _add_draws(tasks, self._kind, jobs, Memory(table), target)

    def read(self, tasks: Tasks, box: Box) -> View:
        whole = View.in_scratch(tasks, tasks.rows(self.shapes), self.dtype)
        self._add_stage(tasks, box, whole)
        return whole.moved(box.start)

    def make(self, tasks: Tasks, box: Box, target: View) -> None:
        if all_of(box.shape == tasks.rows(self.shapes)):
            self._add_stage(tasks, box, target)
        else:
            add_copy(tasks, self.read(tasks, box), box.shape, target)


def draw(
    kind: Kind,
    keys: np.ndarray,
    volumes: np.ndarray,
    parameters: Sequence[np.ndarray] = (),
    context: Context | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return so many numbers for each key, end to end. A context lends its threads."""
    assert keys.shape == volumes.shape
    out = np.empty(np.add.reduce(volumes), kind.dtype) if out is None else out
    if out.size > PART and largest(volumes) > PART:
        keys, volumes, *parameters = _in_parts(keys, volumes, parameters)
    columns, count = (keys.view(_FLOAT64), volumes, *parameters), keys.size
    if context is None or out.size * kind.cost < _WORTH_A_CHAIN:
        run_once(kind.kernel, (kind.number, 0, count, count), columns, out, np.float64, WORK_SIZE)
        return out
    table, rows = np.concatenate(columns, dtype=_FLOAT64), counting(count + 1)
    jobs = kind.kernel.jobs(
        count, kind=kind.number, first_row=rows[:-1], end_row=rows[1:], rows=count
    )
    source, target = np.empty((2, count, 2), np.int64)
    source[:], target[:, 1] = (address_of(table), table.nbytes), volumes * out.itemsize
    target[:, 0] = address_of(out) + starts_of(target[:, 1])
    address = kind.kernel.address()
    run_kernel(context.threads, address, jobs, volumes * kind.cost, source, target, WORK_SIZE)
    return out


def fractions(keys: np.ndarray, count: int | None = None) -> np.ndarray:
    """Return a float64 from 0 up to 1 for each key, or a row of `count` of them."""
    if count is None:
        return draw(FRACTION, keys, filled(len(keys), 1), out=np.empty(len(keys)))
    return draw(FRACTION, keys, filled(len(keys), count)).reshape(len(keys), count)


def integers(
    keys: np.ndarray, volumes: np.ndarray, ends: np.ndarray, context: Context | None = None
) -> np.ndarray:
    """Return so many int64s for each key, from 0 up to its positive int64 end."""
    return draw(_INTEGER, keys, volumes, (ends.view(_FLOAT64),), context)  # only as bits
