"""Decodes baseline JPEGs on the GPU. Other files are decoded on the CPU, and uploaded.

A file that the GPU refuses is remembered, and its iteration runs again with the CPU taking it.
"""

import functools

import numpy as np

from feedline._codecs.images.decoded import Decoded
from feedline._codecs.images.jpeg import gpu_huffman as huffman
from feedline._codecs.images.jpeg import gpu_kernels as kernels
from feedline._codecs.images.jpeg import packets
from feedline._codecs.images.window_job import NO_END, SPARE_BYTES, SUSPICIONS
from feedline._compiler.kernel import DONE
from feedline._core.backend import RunAgain
from feedline._core.data.batch import starts_of
from feedline._core.data.buffers import address_of
from feedline._core.enums import DALIImageType
from feedline._core.graph.device_forms import DECLINED, Declined
from feedline._cuda.backend import CudaBackend
from feedline._cuda.extents import rows_of
from feedline._imaging.copying.transfer_stage import add_transfer
from feedline._imaging.epilogue.gpu import pixel_jobs
from feedline._imaging.epilogue.operations import Epilogue
from feedline._imaging.recipes.gpu import DeviceTasks, make_on_host, put_extents
from feedline._imaging.recipes.producers import Producer, StandIn
from feedline._imaging.recipes.views import Box, Tasks, View
from feedline._runtime.launch import Chain, Memory

_AXES = -1, -1, 0, 1, 2
_MOST_REFUSED = 1 << 20  # files that are remembered
_SHORTEST_RUN = 16


def _find_starts(tasks: DeviceTasks, jobs: np.ndarray, rounds: np.ndarray) -> None:
    """Launch the rounds, in runs that leave out the files that have had theirs."""
    done, most = 0, int(rounds.max())
    while done < most:
        jobs["threads"], times = jobs["chunks"] * (rounds > done), max(done // 2, _SHORTEST_RUN)
        tasks.submission.launch(huffman.find_starts, jobs, min(times, most - done))
        done += times


class _Decoded(StandIn):
    def __init__(self, original: Decoded) -> None:
        super().__init__(original)
        self._images = original

    def _pack(
        self, tasks: DeviceTasks, box: Box, chosen: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Stage the files. Return their jobs for the CPU and the GPU; the others have no chunks."""
        files = self._images.encoded.batch
        headers, volumes = tasks.rows(self._images.encoded.headers), tasks.rows(files.volumes)
        tables, coded, work = packets.rooms(headers, volumes)
        sizes = np.concatenate([tables * chosen, coded * chosen])
        staged, address = tasks.submission.stage(int(sizes.sum()))
        count, extents = len(tasks), np.column_stack([starts_of(sizes), sizes])
        on_host, on_gpu = (
            extents + np.array([address_of(staged), 0]),
            extents + np.array([address, 0]),
        )
        packing = packets.pack.jobs(
            count, header=headers, corner=box.start[:, :2], shape=box.shape[:, :2]
        )
        packing["bits"], packing["room"] = on_host[count:].T
        chain, source = Chain(volumes * chosen // 8), Memory(tasks.rows(files.extents))
        chain.add(packets.pack.address(), packing, source, Memory(on_host[:count]), work)
        taken = chain.run(tasks.backend.threads) == DONE
        if refused := tasks.backend.refused:
            taken &= np.fromiter((key not in refused for key in packing["key"].tolist()), bool)
        jobs = huffman.decode_chunks.jobs(count, window=packing["window"])
        jobs["chunks"] = packing["chunks"] * taken
        put_extents(jobs["packet"], Memory(on_gpu[:count]))
        put_extents(jobs["bits"], Memory(on_gpu[count:]))
        return packing, jobs

    def _judge(
        self, refused: set[int], samples: np.ndarray, packing: np.ndarray, verdicts: np.ndarray
    ) -> None:
        if keys := packing["key"][verdicts["is_refused"] != 0].tolist():
            if len(refused) > _MOST_REFUSED:
                refused.clear()
            refused.update(keys)
            raise RunAgain
        encoded, has_end = self._images.encoded, packing["has_end"] != 0
        has_spare = verdicts["has_spare_bytes"] | packing["header"]["has_litter"] != 0
        for task in np.flatnonzero((has_spare | ~has_end) & (packing["chunks"] > 0)).tolist():
            cause = SUSPICIONS[SPARE_BYTES if has_end[task] else NO_END]
            encoded.suspects.note(encoded.batch, samples[task], cause)

    def _transform(self, tasks: DeviceTasks, packing: np.ndarray, jobs: np.ndarray) -> Memory:
        """Add the stages that make the blocks of samples, and return where those will be."""
        windows, chunks, submission = jobs["window"], jobs["chunks"], tasks.submission
        packing["chunks"], taken = chunks, chunks > 0
        blocks = windows["rows"] * windows["columns"] * windows["mcu_blocks"] * taken
        lookups = taken * (2 * windows["components"] << huffman.LOOKAHEAD)
        jobs["group_size"] = np.sqrt(chunks) + 1
        put_extents(jobs["lookups"], tasks.scratch(2 * lookups))
        put_extents(jobs["readings"], tasks.zeros(chunks * huffman.READING.itemsize))
        put_extents(jobs["coefficients"], tasks.zeros(2 * 64 * blocks))
        put_extents(jobs["samples"], samples := tasks.scratch(64 * blocks))
        verdicts = submission.upload(np.zeros(len(jobs), huffman.VERDICT))
        put_extents(jobs["verdict"], rows_of(verdicts))
        jobs["threads"] = lookups
        submission.launch(huffman.build_lookups, jobs)
        _find_starts(tasks, jobs, packing["rounds"] * taken)
        for kernel, threads in (
            (huffman.add_up_groups, chunks // jobs["group_size"]),
            (huffman.decode_chunks, chunks),
            (kernels.transform_blocks, blocks),
        ):
            jobs["threads"] = threads
            submission.launch(kernel, jobs)
        judge = functools.partial(self._judge, tasks.backend.refused, tasks.samples, packing)
        submission.check(verdicts, judge)
        return samples

    def write(self, tasks: Tasks, box: Box, epilogue: Epilogue, target: View) -> None:
        tasks, images = DeviceTasks.of(tasks), self._images
        stored, turned = images.as_stored(tasks.samples, box, target)
        wanted, can_take = box.shape.all(axis=1), images.baseline & (images.reduction == 1)
        packing, decoding = self._pack(tasks, stored, wanted & tasks.rows(can_take))
        decoded = decoding["chunks"] > 0
        if (others := wanted & ~decoded).any():
            source = make_on_host(images, tasks, box, others)
            add_transfer(tasks, source, box.shape * others[:, None], self.layout, epilogue, target)
        if decoded.any():
            kernel, shape = kernels.convert_pixels, stored.shape * decoded[:, None]
            jobs = pixel_jobs(kernel, tasks, None, shape, _AXES, epilogue, turned)
            put_extents(jobs["samples"], self._transform(tasks, packing, decoding))
            jobs["window"], jobs["top"], jobs["left"] = decoding["window"], *stored.start[:, :2].T
            jobs["colours"] = (shape[:, 2] > 1) & (jobs["window"]["components"] > 1)
            jobs["bgr"] = images.request.space is DALIImageType.BGR
            tasks.submission.launch(kernel, jobs)


def decoded(original: Decoded, backend: CudaBackend) -> Producer | Declined:
    return _Decoded(original) if original.baseline.any() else DECLINED
