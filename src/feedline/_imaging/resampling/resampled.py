"""Images that are another producer's at another size."""

import numpy as np

from feedline._core.data.batch import volumes_of
from feedline._core.graph.device_forms import device_form
from feedline._imaging.epilogue.formula import HALVES_TO_EVEN
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue, Operation
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.resampling.filters import source_box
from feedline._imaging.resampling.stage import add_resample


@device_form(".gpu.resampled")
class Resampled(Producer):
    """Another producer's samples, resampled along two axes. The second is the width."""

    def __init__(
        self,
        source: Producer,
        axes: list[int],
        sizes: np.ndarray,
        sampling: np.ndarray,
        dtype: np.dtype,
    ) -> None:
        self.source, self.axes, self.sampling = source, axes, sampling
        self.shapes, self.dtype, self.layout = source.shapes.copy(), dtype, source.layout
        self.shapes[:, axes[0]], self.shapes[:, axes[1]] = sizes[:, 0], sizes[:, 1]

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        scales = self.sampling["scale"]
        needed = np.abs(volumes * scales[:, 0] * scales[:, 1]).astype(np.int64)
        needed = np.minimum(needed, volumes_of(self.source.shapes))
        return self.source.costs(needed) + (volumes + needed) // 4

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        axes, sampling = self.axes, self.sampling.take(tasks.samples, axis=0)
        source = self.source.read(tasks, source_box(sampling, axes, box))
        if self.dtype != FLOAT32:
            rounding = Operation(self.dtype, rounding=HALVES_TO_EVEN)
            epilogue = Epilogue((rounding, *epilogue.operations), epilogue.extra_channels)
        image_axes = axes[0], axes[1], self.layout.find("C")
        add_resample(tasks, source, sampling, image_axes, box.shape, epilogue, target)
