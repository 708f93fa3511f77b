"""The resampling filters, and how far each reaches into the source."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from feedline._core.data.buffers import address_of
from feedline._core.enums import DALIInterpType as Filter
from feedline._core.errors import PipelineError
from feedline._imaging.recipes.views import Box
from feedline._imaging.resampling import taps
from feedline._imaging.resampling.taps import PROFILE_STEPS
from feedline._runtime.launch import run_once


def _triangle(x: np.ndarray) -> np.ndarray:
    return 1 - x


def _cubic(x: np.ndarray, a: float = -0.5) -> np.ndarray:
    """Keys' cubic, which by default is Catmull and Rom's."""
    return np.where(x < 1, ((a + 2) * x - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a)


# For each filter, its radius when it is not stretched, and its weight at a distance.
_FILTERS: dict[Filter, tuple[float, Callable[[np.ndarray], np.ndarray] | None]] = {
    Filter.INTERP_NN: (0.5, None),
    Filter.INTERP_LINEAR: (1, _triangle),
    Filter.INTERP_CUBIC: (2, _cubic),
    Filter.INTERP_LANCZOS3: (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    Filter.INTERP_TRIANGULAR: (1, _triangle),
    Filter.INTERP_GAUSSIAN: (1, lambda x: np.exp(-4 * x * x)),
}


@functools.cache
def profiles() -> tuple[np.ndarray, np.ndarray]:
    """Return the table of each filter's weights, and a FILTER for each."""
    table = np.zeros((len(Filter) + 1, PROFILE_STEPS + 2), np.float32)
    table[-1, :-1] = _cubic(np.linspace(0, 2, PROFILE_STEPS + 1), -0.75)
    filters = np.zeros(len(Filter), taps.FILTER)
    for kind, (radius, weight) in _FILTERS.items():
        filters["radius"][kind] = radius
        if weight:
            table[kind, :-1] = weight(np.linspace(0, radius, PROFILE_STEPS + 1))
            filters["profile"][kind] = address_of(table[kind])
    # Only the Gaussian has weight at its very edge. Of two samples there, DALI takes the first.
    filters["lean"][Filter.INTERP_GAUSSIAN] = 1e-9
    return table, filters


def sampling_of(
    edges: Sequence[np.ndarray],
    sizes: np.ndarray,
    source_sizes: np.ndarray,
    shrinking: np.ndarray,
    growing: np.ndarray,
    antialias: bool,
) -> np.ndarray:
    """Return an AXIS for each sample and axis: how its outputs are drawn from the source.

    `edges` are where the output starts and ends in the source. Each sample has two filters.
    """
    sampling, (_, filters) = np.zeros(sizes.shape, taps.AXIS), profiles()
    plan = address_of(filters), filters.nbytes, sizes.shape[1], antialias
    tables = *edges, sizes, source_sizes, shrinking, growing
    if run_once(taps.choose_filters, plan, tables, sampling, np.float64):
        kinds = np.unique([shrinking, growing]).tolist()
        raise PipelineError(f"a filter must be a DALIInterpType; got {kinds}.")
    return sampling


def sharpen_cubic(sampling: np.ndarray) -> None:
    """Replace DALI's cubic filter by OpenCV's, which is also PyTorch's without antialiasing."""
    table, _ = profiles()
    is_cubic = sampling["profile"] == address_of(table[Filter.INTERP_CUBIC])
    sampling["profile"][is_cubic] = address_of(table[-1])


def unchanged(sizes: np.ndarray) -> np.ndarray:
    """Return the sampling that copies axes of these sizes."""
    sampling = np.zeros(sizes.shape, taps.AXIS)
    sampling["source_size"], sampling["radius"] = sizes, 0.5
    sampling["scale"] = sampling["support"] = 1
    return sampling


def source_box(sampling: np.ndarray, axes: list[int], box: Box) -> Box:
    """Return the source's box that an output's needs, and note both in a sampling of two axes."""
    needed = np.empty((2, *box.shape.shape), np.int64)
    run_once(taps.find_sources, (box.shape.shape[1], *axes, address_of(sampling)), box, needed)
    return Box(needed[0], needed[1])
