"""The device form of warps by a matrix."""

from typing import Any

import numpy as np

from feedline._core.data.convert import saturate
from feedline._imaging.epilogue import gpu_kernels as pixels
from feedline._imaging.epilogue.gpu import by_role, pixel_jobs
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue, Operation
from feedline._imaging.filters import surround
from feedline._imaging.filters.gpu import put_surroundings
from feedline._imaging.recipes.gpu import OnHost, on_gpu, with_source_on_gpu
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, View
from feedline._imaging.warps import gpu_kernels as kernels
from feedline._imaging.warps import kernel as warp
from feedline._imaging.warps.locators import Affine, Perspective
from feedline._imaging.warps.warped import Warped

_BORDERS = {
    warp.CONSTANT: surround.CONSTANT,
    warp.REPLICATE: surround.CLAMP,
    warp.REFLECT: surround.REFLECT_1001,
    warp.REFLECT_101: surround.REFLECT_101,
    warp.WRAP: surround.WRAP,
}


class _Warped(Warped):
    def write(self, tasks: Any, box: Box, epilogue: Epilogue, target: View) -> None:
        needed, (taps, border, fill) = self._source_box(tasks.samples, box), self._interpolation
        source, roles = self._source.read(tasks, needed), [*map(self.layout.find, "FDHWC")]
        epilogue = epilogue._replace(operations=(Operation(self.dtype), *epilogue.operations))
        jobs = pixel_jobs(kernels.warp, tasks, source, box.shape, roles, epilogue, target)
        jobs["corner"], jobs["divides"] = by_role(box.start, roles, 0), self._divides
        jobs["taps"], jobs["depth_taps"] = taps, taps if "D" in self.layout else 1
        matrices = self._locator.parameters.reshape(len(tasks), -1)
        jobs["matrix"][:, : matrices.shape[1]] = matrices
        most = int(jobs["shape"][:, pixels.CHANNELS].max())
        fills = np.zeros((len(tasks), most + 2), FLOAT32)
        fills[:, :most] = saturate(fill, self.dtype if taps == 1 else source.dtype)
        held = Box(by_role(needed.start, roles, 0), by_role(needed.shape, roles, 1))
        sizes = by_role(self._source.shapes, roles, 1)
        put_surroundings(jobs["around"], tasks, sizes, held, fills)
        jobs["around"]["border"] = _BORDERS[border]
        tasks.submission.launch(kernels.warp, jobs)

    @property
    def _divides(self) -> bool:
        return isinstance(self._locator, Perspective)


@on_gpu.register
def _warped(producer: Warped, back_end: Any) -> Producer:
    if not isinstance(producer._locator, Affine):
        return OnHost(producer, back_end.threads)
    return with_source_on_gpu(producer, _Warped, back_end)
