"""The images of a batch whose library can decode just an area, and so waits to be told which."""

import contextlib
import functools

import numpy as np

from feedline._codecs.images import libraries
from feedline._codecs.images.encoded import EncodedImages
from feedline._codecs.images.header import Area, ImageError, Request
from feedline._core.data.buffers import tally
from feedline._imaging.recipes.views import Tasks
from feedline._runtime.threads import ThreadPool


class ImageAreas:
    def __init__(self, encoded: EncodedImages, request: Request, threads: ThreadPool) -> None:
        self._encoded, self._request, self._threads = encoded, request, threads
        self.waiting = np.zeros(len(encoded.batch), bool)

    def put_off(self, sample: int) -> bool:
        """Return whether a sample can wait. If so, its header is now known."""
        encoded, header = self._encoded, None
        if encoded.suspects.collected is None:  # a survey of faults decodes everything
            with contextlib.suppress(ImageError):  # decoding it will say what is wrong
                header = libraries.peek_for_areas(encoded.batch.sample(sample).data, self._request)
        if header:
            encoded.note(sample, header)
            encoded.known[sample], self.waiting[sample] = header, True
            if header.suspicion:
                encoded.suspects.note(encoded.batch, sample, header.suspicion)
        return header is not None

    def _decode(self, areas: dict[int, Area], sample: int) -> np.ndarray | None:
        data, header = self._encoded.batch.sample(sample).data, self._encoded.known[sample]
        return libraries.decode_area(data, self._request, header, areas[sample])

    def decode(self, tasks: Tasks, jobs: np.ndarray) -> list[int]:
        """Point jobs at the pixels of their windows. Return the samples to decode whole instead."""
        samples, chosen = tasks.samples, np.flatnonzero(tasks.rows(self.waiting))
        areas: dict[int, Area] = {}
        for task in chosen.tolist():  # a large window may be cut into bands
            top, left, height, width = jobs[["top", "left", "height", "width"]][task].tolist()
            if height and width:
                own, sample = Area(top, left, top + height, left + width), int(samples[task])
                areas[sample] = own.joined(areas.get(sample, own))
        results = self._threads.map(functools.partial(self._decode, areas), list(areas))
        decoded = {
            s: pixels for s, pixels in zip(areas, results, strict=True) if pixels is not None
        }
        tally.add(sum(pixels.nbytes for pixels in decoded.values()))
        for task in chosen.tolist():
            if (pixels := decoded.get(int(samples[task]))) is not None:
                job, area = jobs[task], areas[int(samples[task])]
                job["top"], job["left"] = job["top"] - area.top, job["left"] - area.left
                job["header"]["width"] = pixels.shape[1]
                job["decoded"], job["decoded_size"] = tasks.keep(pixels), pixels.nbytes
        return [sample for sample in areas if sample not in decoded]
