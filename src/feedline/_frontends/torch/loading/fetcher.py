"""Makes a batch with the dataset's own `__getitem__`, putting off the image work if it can.

That is a guess. A sample in which anything fails is made again in the plain way, where the
dataset's own `try` sees the error that it would see under PyTorch's loader.
"""

import functools
import gc
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data import Subset, default_collate, get_worker_info

from feedline._codecs.images.registry import codecs
from feedline._compiler.loader import cache_folder, sources_of
from feedline._frontends.torch import pixels
from feedline._frontends.torch.deferring.calls import Call
from feedline._frontends.torch.deferring.fetch_state import current
from feedline._frontends.torch.deferring.filling import Filler
from feedline._frontends.torch.deferring.interception import intercepted
from feedline._frontends.torch.deferring.placeholders import PendingImage
from feedline._frontends.torch.deferring.recorder import Recorder
from feedline._frontends.torch.deferring.structures import copy_of
from feedline._frontends.torch.loading import collation, known
from feedline._frontends.torch.loading.parcels import Post
from feedline._frontends.torch.workshop import Workshop

_LONGEST_PAUSE = 256  # batches that are made plainly, between tries that keep finding nothing


class Fetcher:
    """To PyTorch it is a dataset whose `__getitems__` returns a finished batch."""

    def __init__(self, dataset: Any, collate: Callable[[Any], Any]) -> None:
        self.dataset, self._collate = dataset, collate

    def __len__(self) -> int:
        return len(self.dataset)

    def start(
        self, seed: Sequence[int], open_workshop: Callable[[], Workshop], post: Post | None = None
    ) -> None:
        """Get ready, in the process that will fetch."""
        self.recorder = Recorder(Filler(seed, open_workshop), known.transforms_held(self.dataset))
        self._post = post
        self._takes_batches = known.takes_batches(self.dataset)
        self._is_asked_at_once = self._takes_batches or (
            type(self.dataset) is Subset and not known.file_of(self.dataset, 0)
        )
        self._pause = self._batches_to_wait = 0

    def __getitems__(self, indices: Sequence[Any]) -> Any:
        if self._batches_to_wait or self.recorder.obstacle:
            self._batches_to_wait -= self._batches_to_wait > 0
            return self._collate(self._plainly(indices))
        samples, calls = self.samples(indices)
        if not calls:
            self._batches_to_wait = self._pause
            self._pause = min(8 * self._pause + 8, _LONGEST_PAUSE)
            return self._collate(samples)
        self._pause = 0
        if self._collate is default_collate:
            batch, lent = collation.collate(samples, self.recorder.filler.workshop.allocate), []
            del samples
            for call in calls:  # whose placeholders the dataset may have kept
                call.settle(copies=True)
        else:
            lent = [weakref.ref(tensor) for call in calls for tensor in call.settle()]
            batch = self._collate(samples)
            del samples
        if not self._post:
            return batch
        parcel = self._post.pack(batch)
        del batch
        for reference in lent:
            if (kept := reference()) is not None:  # the main process may write to its memory
                kept.data = copy_of(kept)
        return parcel

    def samples(self, indices: Sequence[Any], size: int = 0) -> tuple[list[Any], list[Call]]:
        """Return the samples, and the calls that were fused for them."""
        recorder = self.recorder
        recorder.start_batch(size or len(indices))
        # A dataset that takes all the indices at once can only be asked for them all again.
        units = [indices] if self._takes_batches else [[index] for index in indices]
        made: list[Any] = [None] * len(units)
        failed = set()
        with intercepted(recorder):
            for number, unit in enumerate(units):
                recorder.start_sample(number)
                current.has_guessed = False
                try:
                    made[number] = self._plainly(unit)
                except Exception:
                    if not current.has_guessed:
                        raise
                    failed.add(number)
        calls, recorder.calls = recorder.calls, []
        if calls:
            failed = recorder.filler.fill(calls, failed)
        for call in calls:
            if call.values:
                call.settle()
        for number in sorted(failed | _make_real(recorder.images)):
            made[number] = self._plainly(units[number])
        samples = made[0] if self._takes_batches else [each for (each,) in made]
        return samples, [call for call in calls if call.results or call.was_fused_alone]

    def _plainly(self, indices: Sequence[Any]) -> Any:
        dataset, samples = self.dataset, []
        current.file_name = ""
        try:
            if self._is_asked_at_once:
                return dataset.__getitems__(indices)
            for index in indices:
                samples.append(dataset[index])
        except OSError as error:
            listed = "" if self._is_asked_at_once else known.file_of(dataset, indices[len(samples)])
            _name_file(error, listed or current.file_name, "in" if listed else "after opening")
            raise
        return samples


def _name_file(error: OSError, name: str, relation: str) -> None:
    """Pillow does not say which file is truncated."""
    is_bare = len(error.args) == 1 and isinstance(error.args[0], str)
    if name and is_bare and name not in str(error):
        error.args = (f"{error.args[0]}, {relation} {name}",)


def _make_real(images: list[tuple[int, weakref.ref[Any]]]) -> set[int]:
    """Make the images that samples still hold. Return the samples in which that fails."""
    failed = set()
    for sample, reference in images:
        if type(image := reference()) is PendingImage:
            try:
                image.become_real()
            except Exception:
                failed.add(sample)
    return failed


def as_it_is(batch: Any) -> Any:
    return batch


@functools.cache
def prepare_to_fork() -> None:
    """Do once what each worker of each epoch would otherwise do, before it can load a kernel."""
    codecs()
    cache_folder()
    sources_of(pixels.decode.__module__)


def start_worker(channel: str, users_function: Callable[[int], None] | None, number: int) -> None:
    """Let the user's code find its own dataset in `get_worker_info()`."""
    # A full collection would write to every object that the fork inherited, and so copy its page.
    gc.freeze()
    info = get_worker_info()
    fetcher = info.dataset
    object.__setattr__(info, "dataset", fetcher.dataset)
    if users_function:
        users_function(number)
    post = Post(channel)
    fetcher.start([torch.initial_seed()], lambda: Workshop(1, allocate=post.allocate), post)
