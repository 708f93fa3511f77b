"""The device form of warps."""

import numpy as np

from feedline._core.data.convert import saturate
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._imaging.borders import CLAMP
from feedline._imaging.epilogue import gpu_kernels as pixels
from feedline._imaging.epilogue.formula import HALVES_AWAY, HALVES_TO_EVEN
from feedline._imaging.epilogue.gpu import by_axis, have_pixel_types, pixel_jobs
from feedline._imaging.epilogue.operations import FLOAT32, Epilogue, Operation
from feedline._imaging.filters.gpu import put_surroundings
from feedline._imaging.recipes.gpu import DeviceTasks, on_gpu
from feedline._imaging.recipes.producers import Producer, StandIn
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._imaging.warps.gpu_kernels import WARPS
from feedline._imaging.warps.kernel import FRAMED
from feedline._imaging.warps.warped import Warped


class _Warped(StandIn):
    def __init__(self, original: Warped, source: Producer) -> None:
        super().__init__(original)
        self._warped, self._source = original, source

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        tasks, warped = DeviceTasks.of(tasks), self._warped
        needed, how = warped.source_box(tasks.samples, box), warped.interpolation
        taps, border, fill = how[:3]
        source, axes = self._source.read(tasks, needed), [*map(self.layout.find, "FDHWC")]
        halves = HALVES_TO_EVEN if how.halves_to_even else HALVES_AWAY
        rounding = Operation(self.dtype, shift=how.nudge, rounding=halves)
        epilogue = epilogue._replace(operations=(rounding, *epilogue.operations))
        kernel = WARPS[warped.locator.kernel]
        jobs = pixel_jobs(kernel, tasks, source, box.shape, axes, epilogue, target)
        jobs["corner"] = by_axis(box.start, axes, 0)
        jobs["parameters"] = warped.locator.addresses(tasks)
        jobs["taps"], jobs["dimensions"] = taps, 2 + ("D" in self.layout)
        jobs["cubic"], jobs["fades"], jobs["is_framed"] = how.cubic, how.fades, border == FRAMED
        most = int(jobs["shape"][:, pixels.CHANNELS].max())
        fills = np.zeros((len(tasks), most + 2), FLOAT32)
        fills[:, :most] = saturate(fill, self.dtype if taps == 1 else source.dtype)
        held = Box(by_axis(needed.start, axes, 0), by_axis(needed.shape, axes, 1))
        sizes = by_axis(self._source.shapes, axes, 1)
        put_surroundings(jobs["around"], tasks, sizes, held, fills)
        jobs["around"]["border"] = CLAMP if border == FRAMED else border
        tasks.submission.launch(kernel, jobs)


def warped(original: Warped, backend: CudaBackend) -> Producer | Declined:
    if not (have_pixel_types(original, original.source) and original.locator.kernel in WARPS):
        return DECLINED
    return _Warped(original, on_gpu(original.source, backend))
