"""Treats the elements that differ only along some axes as groups, to reduce or rescale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from feedline._compiler.kernel import Kernel
from feedline._core.data.batch import Batch, starts_of, volumes_of
from feedline._core.data.buffers import OVERREAD
from feedline._core.data.convert import may_overflow
from feedline._core.graph.device_forms import device_form
from feedline._operators.context import Context
from feedline._operators.statistics import kernels
from feedline._operators.tensors.regions import transposed
from feedline._runtime.launch import Chain, Memory

_SLACK = np.array([0, OVERREAD])
_FLOAT64 = np.dtype(np.float64)


class Groups:
    """Values for the groups are flat arrays: sample after sample, in the other axes' order."""

    def __init__(self, batch: Batch, axes: Sequence[int], context: Context) -> None:
        self._layout, self._context, self._order = batch.layout, context, list(range(batch.ndim))
        if batch.dtype == bool:
            batch = replace(batch, dtype=np.dtype(np.uint8))
        first = min(axes, default=0)
        if axes and max(axes) - first >= len(axes):  # the kernels need them to be neighbours
            first = batch.ndim - len(axes)
            self._order = sorted(self._order, key=axes.__contains__)
            batch = transposed(batch, self._order, "", context)
        self.batch, shapes, end = batch, batch.shapes, first + len(axes)
        self.outer, self.inner = volumes_of(shapes[:, :first]), volumes_of(shapes[:, end:])
        self.sizes = volumes_of(shapes[:, first:end])  # of the groups of each sample
        self.counts = self.outer * self.inner  # of groups in each sample
        self._starts = starts_of(self.counts)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each group its sample's value."""
        return values.repeat(self.counts)

    def _addresses(self, chain: Chain, values: np.ndarray) -> np.ndarray:
        return chain.keep(values) + self._starts * values.itemsize

    def _run(
        self, chain: Chain, kernel: Kernel, extents: np.ndarray, dtype: np.dtype, **fields: object
    ) -> None:
        jobs = kernel.jobs(
            len(chain), outer=self.outer, count=self.sizes, inner=self.inner, **fields
        )
        address, source = kernel.address(self.batch.dtype, dtype), self.batch.extents + _SLACK
        chain.add(address, jobs, Memory(source), Memory(extents), kernels.work_size(self.inner))
        chain.run(self._context.threads)

    @device_form(".gpu.reduced")
    def _reduced(
        self, context: Context, kind: int, empty: np.generic, centres: np.ndarray | None = None
    ) -> np.ndarray:
        chain, results = Chain(self.batch.volumes // 8), np.empty(self.counts.sum(), empty.dtype)
        extents = np.empty((len(chain), 2), np.int64)
        extents[:, 0], extents[:, 1] = self._addresses(chain, results), self.counts * empty.itemsize
        addresses = 0 if centres is None else self._addresses(chain, centres.astype(_FLOAT64))
        fields = {"kind": kind, "empty": kernels.bytes_of(empty), "centres": addresses}
        self._run(chain, kernels.reduce, extents, results.dtype, **fields)
        return results

    def sums(self) -> np.ndarray:
        """Return them in 64 bits, so exactly for integers."""
        empty = kernels.start_of(kernels.SUM, self.batch.dtype)
        return self._reduced(self._context, kernels.SUM, empty)

    def real_sums(self) -> np.ndarray:
        return self._reduced(self._context, kernels.SUM, np.float64(0))

    def squares(self, centres: np.ndarray) -> np.ndarray:
        """Return the sums of the squared distances from a value for each group."""
        return self._reduced(self._context, kernels.SQUARES, np.float64(0), centres)

    def extremes(self, greatest: bool) -> np.ndarray:
        """Return them, passing over NaN. That of an empty group is the type's other extreme."""
        kind = kernels.GREATEST if greatest else kernels.LEAST
        return self._reduced(self._context, kind, kernels.start_of(kind, self.batch.dtype))

    @may_overflow
    def rescaled(
        self, means: np.ndarray, scales: np.ndarray, shift: float, dtype: np.dtype
    ) -> Batch:
        """Return `(value - mean) * scale + shift`, computed in float32, as a narrow type."""
        output = self._rescaled(self._context, means, scales, shift, dtype)
        if self._order == sorted(self._order):
            return output.viewed(output.shapes, self._layout)
        back = [self._order.index(axis) for axis in range(output.ndim)]
        return transposed(output, back, self._layout, self._context)

    @device_form(".gpu.rescaled")
    def _rescaled(
        self, context: Context, means: np.ndarray, scales: np.ndarray, shift: float, dtype: np.dtype
    ) -> Batch:
        chain = Chain(self.batch.volumes // 4)
        output = context.empty(self.batch.shapes, dtype)
        self._run(
            chain,
            kernels.rescale,
            output.extents,
            dtype,
            means=self._addresses(chain, means.astype(np.float32)),
            scales=self._addresses(chain, scales.astype(np.float32)),
            shift=shift,
            **kernels.rounding_to(dtype),
        )
        return output
