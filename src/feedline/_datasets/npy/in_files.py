"""Arrays that are still in their files, as a producer: only the boxes asked for are read."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline._codecs.npy.header import Headers
from feedline._core.data.batch import Batch
from feedline._datasets.files.reader import ATTEMPTS, COST_OF_A_FILE
from feedline._datasets.npy import box_kernel
from feedline._imaging.copying.region import copy_region
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.producers import Producer
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._operators.unpacking.npy import reversed_where
from feedline._runtime.launch import Memory
from feedline._storage.file_kernels import system_calls


class InFiles(Producer):
    layout, makes_any_box = "", True

    def __init__(
        self,
        starts: Batch,
        headers: Headers,
        paths: tuple[Any, np.ndarray],
        fault: Callable[[int], Exception],
    ) -> None:
        """`starts` has each file's header and size, and `fault` makes the error for a sample."""
        self._starts, self._headers, self._paths, self._fault = starts, headers, paths, fault
        self.shapes, self.dtype = headers.shapes, headers.dtypes[0]

    def costs(self, volumes: np.ndarray) -> np.ndarray:
        return COST_OF_A_FILE + volumes * self.dtype.itemsize // 8

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        if epilogue or target.dtype != self.dtype:
            super().write(tasks, box, epilogue, target)
            return
        headers, samples, ndim = self._headers, tasks.samples, self.shapes.shape[1]
        is_fortran, paths = headers.is_fortran[samples], Memory(tasks.rows(self._paths[1]))
        shapes, start, shape, target_strides = (
            reversed_where(is_fortran, table)
            for table in (tasks.rows(self.shapes), *box, target.strides)
        )
        source = View.of_arrays(paths, shapes, self.dtype).moved(start)
        jobs = box_kernel.read_box.jobs(
            len(tasks),
            system=system_calls(),
            copy_region=copy_region.address(),
            header=tasks.keep(self._starts.buffer) + self._starts.offsets[samples],
            header_size=headers.starts[samples],
            file_size=self._starts.volumes[samples],
            is_swapped=headers.is_swapped[samples],
        )
        copies = jobs["box"]
        copies["axes"], copies["item_size"] = ndim, self.dtype.itemsize
        copies["source_start"] = jobs["header_size"] + source.start
        copies["target_start"], copies["shape"][:, :ndim] = target.start, shape
        copies["source_strides"][:, :ndim] = source.strides
        copies["target_strides"][:, :ndim] = target_strides
        failures: collections.Counter[int] = collections.Counter()

        def try_again(failed: np.ndarray) -> None:
            """A network file system may fail once and then recover. This keeps the paths alive."""
            for task in failed.tolist():
                failures[task] += 1
                if failures[task] == ATTEMPTS:
                    raise self._fault(int(samples[task]))

        address = box_kernel.read_box.address()
        tasks.add(address, jobs, paths, target.memory, box_kernel.WORK, try_again)
