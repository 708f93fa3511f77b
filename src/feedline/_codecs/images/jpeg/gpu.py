"""Decodes baseline JPEGs on the GPU. Other files are decoded on the CPU, and uploaded."""

import numpy as np

from feedline._codecs.images.decoded import Decoded
from feedline._codecs.images.jpeg import gpu_kernels as kernels
from feedline._codecs.images.jpeg import segments
from feedline._codecs.images.jpeg.scan import NEVER
from feedline._codecs.images.jpeg.window import count_mcus, mcu_range
from feedline._compiler.kernel import DONE
from feedline._core.data.buffers import address_of
from feedline._core.enums import DALIImageType
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._imaging.copying.transfer_stage import add_transfer
from feedline._imaging.epilogue.gpu import pixel_jobs
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import (
    DeviceTasks,
    make_on_host,
    put_extents,
)
from feedline._imaging.recipes.producers import Producer, StandIn
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Chain, Memory

_AXES = -1, -1, 0, 1, 2
_MARK_INTERVAL = 4  # MCUs, in a file that has no seek index


def _windows(headers: np.ndarray, box: Box, chosen: np.ndarray) -> np.ndarray:
    """Return the MCUs that each box needs, with the neighbours that upsampling reads."""
    windows = np.zeros(len(headers), segments.WINDOW)
    for name in ("height", "width", "components", "blocks_across", "blocks_down"):
        windows[name] = np.maximum(headers[name], 1)
    intervals = headers["restart_interval"].astype(np.int64)
    windows["restart_interval"] = np.where(intervals, intervals, NEVER)
    sizes = np.array([windows["height"], windows["width"]]).T
    blocks = np.array([windows["blocks_down"], windows["blocks_across"]]).T
    first, end = mcu_range(box.start[:, :2], box.shape[:, :2], sizes, blocks, 1)
    windows["first_row"], windows["first_column"] = first.T
    windows["rows"], windows["columns"] = (end - first).T * chosen
    down, across = count_mcus(sizes, blocks).T
    windows["mcus_across"], windows["mcu_count"] = across, down * across
    return windows


class _Decoded(StandIn):
    def __init__(self, original: Decoded) -> None:
        super().__init__(original)
        self._images = original

    def _cut(self, tasks: DeviceTasks, box: Box, chosen: np.ndarray) -> tuple[np.ndarray, Memory]:
        """Stage the packets. Return the windows, which are empty for the irregular files too."""
        files, headers = self._images.encoded.batch, self._images.encoded.headers
        used = np.zeros(1, np.int64)
        jobs = segments.cut_segments.jobs(
            len(tasks), header=headers, window=_windows(headers, box, chosen), used=address_of(used)
        )
        mcus = self._images.indexes.attach(files, tasks, jobs, self._images.baseline)
        windows = jobs["window"]
        interval = np.where(jobs["index"], jobs["mark_interval"], _MARK_INTERVAL)
        jobs["mark_interval"] = interval
        windows["segments_across"] = (windows["columns"] + interval - 2) // interval + 1
        room = int(segments.largest_packets(windows, files.volumes)[chosen].sum())
        parcel, chain = tasks.submission.parcel(room), Chain(files.volumes * chosen)
        target = Memory(np.tile([address_of(parcel.host), room], (len(tasks), 1)))
        work = segments.work_size(int(files.volumes.max()), int(mcus.max()))
        chain.add(segments.cut_segments.address(), jobs, Memory(files.extents), target, work)
        windows["rows"] *= chain.run(tasks.backend.threads) == DONE
        parcel.used = int(used[0])
        starts = parcel.address + jobs["packet_start"]
        return windows, Memory(np.column_stack([starts, jobs["packet_size"]]))

    def _transform(self, tasks: DeviceTasks, windows: np.ndarray, packets: Memory) -> Memory:
        """Add the stages that make the blocks of samples, and return where those will be."""
        per_mcu = windows["blocks_across"] * windows["blocks_down"] + windows["components"] - 1
        blocks, submission = windows["rows"] * windows["columns"] * per_mcu, tasks.submission
        lookups = (blocks > 0) * (2 * windows["components"] << kernels.LOOKAHEAD)
        jobs, samples = (
            kernels.build_lookups.jobs(len(tasks), window=windows),
            tasks.scratch(64 * blocks),
        )
        put_extents(jobs["packet"], packets)
        put_extents(jobs["lookups"], tasks.scratch(2 * lookups))
        put_extents(jobs["coefficients"], tasks.scratch(2 * 64 * blocks))
        put_extents(jobs["samples"], samples)
        alarm = submission.upload(np.zeros(1, np.int32))
        jobs["alarm"] = alarm.address, alarm.nbytes
        for kernel, threads in (
            (kernels.build_lookups, lookups),
            (kernels.decode_segments, windows["rows"] * windows["segments_across"]),
            (kernels.transform_blocks, blocks),
        ):
            jobs["threads"] = threads
            submission.launch(kernel, jobs)
        tasks.backend.watch(submission, alarm)
        return samples

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        tasks, images = DeviceTasks.of(tasks), self._images
        stored, turned = images.as_stored(tasks.samples, box, target)
        wanted = box.shape.all(axis=1)
        windows, packets = self._cut(
            tasks, stored, wanted & images.baseline & (images.reduction == 1)
        )
        decoded = windows["rows"] > 0
        if (others := wanted & ~decoded).any():
            source = make_on_host(images, tasks, box, others)
            add_transfer(tasks, source, box.shape * others[:, None], self.layout, epilogue, target)
        if decoded.any():
            kernel, shape = kernels.convert_pixels, stored.shape * decoded[:, None]
            jobs = pixel_jobs(kernel, tasks, None, shape, _AXES, epilogue, turned)
            put_extents(jobs["samples"], self._transform(tasks, windows, packets))
            jobs["window"], jobs["top"], jobs["left"] = windows, *stored.start[:, :2].T
            jobs["colours"] = (shape[:, 2] > 1) & (windows["components"] > 1)
            jobs["bgr"] = images.request.space is DALIImageType.BGR
            tasks.submission.launch(kernel, jobs)


def decoded(original: Decoded, backend: CudaBackend) -> Producer | Declined:
    """An iteration is repeated when a file proves irregular, and then the CPU decodes it all."""
    return _Decoded(original) if original.baseline.any() and not backend.is_repeat else DECLINED
