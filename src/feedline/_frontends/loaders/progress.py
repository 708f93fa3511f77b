"""Where a loader's next loop begins, and what its state says. Ranks must agree without talking.

A loop that is left early uses up its epoch, unless it took a single batch. That is a *look*, which
one rank may take alone, so the next loop has the same epoch again.
"""

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, Self

from feedline._frontends.pipeline.lock import SharingLock


class Bookmark(NamedTuple):
    """A place in the epochs, and in mid-epoch what the rest of that epoch depends on."""

    epoch: int
    position: int = 0
    step_size: int = 0  # the global batch size that the epoch began with
    checksum: int = 0  # of a user's sampler or keys
    old_state: Mapping[str, Any] | None = None  # the state with no version that it went on from


class Route(Protocol):
    """The steps that this process takes through one epoch, each known by its position."""

    start: Bookmark
    is_empty: bool

    def after(self, position: int) -> int | None:
        """Return the next step's position, if the epoch has one."""

    def batch(self, position: int) -> Any:
        """Return None if the step leaves no sample for this process."""


class Progress:
    def __init__(self) -> None:
        self.lock = SharingLock()
        self.turn = 0  # a loop from an earlier turn no longer moves anything
        self.begun = 0  # loops so far
        self.latest: Callable[[], Loop | None] = _nothing  # to begin; weak, as all loops here
        self.running: Callable[[], Loop | None] = _nothing  # the one that is more than a look
        self.go_to(Bookmark(0))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"latest": _nothing, "running": _nothing}

    def go_to(self, start: Bookmark) -> None:
        self.start = self.saved = start
        self.turn += 1
        self.running = _nothing
        self.unseen: int | None = None  # the first position that repeated looks have yet to show

    def set_epoch(self, epoch: int) -> None:
        """Naming the epoch that a loaded state is in keeps the place in it."""
        self.go_to(self.start if epoch == self.start.epoch else Bookmark(epoch))


def _nothing() -> None:
    return None


class Loop:
    """One loop over a loader. Threads may share it, and it goes on after an error.

    It finds its epoch at the first step, as Lightning calls `set_epoch` between `iter` and `next`.
    """

    def __init__(self, progress: Progress, next_route: Callable[[], Route], train: bool):
        self._progress, self._next_route, self._train = progress, next_route, train
        self._route: Route | None = None
        self._position: int | None = None
        self._taken = 0
        self._has_epoch = False  # whether no later loop may have the same one
        with progress.lock:
            self._number = progress.begun
            if not progress.running():
                progress.saved = progress.start

    def __iter__(self) -> Self:
        return self

    def _begin(self) -> Route:
        progress, self._thread = self._progress, threading.get_ident()
        other = progress.latest()
        if other and (other._number >= self._number or other._thread != self._thread):
            other._use_up_epoch()  # it runs beside this one, as in `zip(loader, loader)`
        self._route = route = self._next_route()
        self._turn, self._number = progress.turn, progress.begun
        progress.latest, progress.begun = weakref.ref(self), progress.begun + 1
        # Look after look would show one batch for ever. So they move on, and if this one turns out
        # to be more, it goes back for the steps that it passed.
        self._first = progress.unseen if self._train else None
        if not route.is_empty:
            self._position = route.start.position if self._first is None else self._first
        return route

    def _use_up_epoch(self) -> None:
        progress = self._progress
        if self._route and not self._has_epoch and self._turn == progress.turn:
            saved = progress.saved
            progress.go_to(Bookmark(self._route.start.epoch + 1))
            progress.saved, progress.running, self._turn = saved, weakref.ref(self), progress.turn
        self._has_epoch = True

    def _note_look(self, route: Route, after: int | None) -> None:
        progress = self._progress
        if after is None and self._first is not None:
            self._use_up_epoch()
        elif self._turn == progress.turn:
            progress.unseen = route.start.position if self._first is None else after

    def _advance(self, route: Route, position: int) -> int | None:
        """Move the loop past a step, and return the position that follows the step."""
        self._position = after = route.after(position)
        self._taken += 1
        if self._taken == 1:
            self._note_look(route, after)
            if self._first not in (None, route.start.position):
                self._position = route.start.position
        else:
            if not self._has_epoch:
                self._use_up_epoch()
            if after is not None and after == self._first:
                self._position = after = route.after(after)
        return after

    def _save(self, route: Route, position: int | None) -> None:
        progress, start = self._progress, route.start
        if self._turn != progress.turn or (progress.running() or self) is not self:
            return
        if position is None:
            progress.saved, progress.running = Bookmark(start.epoch + 1), _nothing
        else:
            progress.saved = Bookmark(start.epoch, position, *start[2:])
            if self._has_epoch:
                progress.unseen = None  # looks that interrupt a loop do not add up

    def _finish(self, route: Route) -> None:
        """A loop that is run to its end is no look, even if it had a single step."""
        self._use_up_epoch()
        self._save(route, None)

    def __next__(self) -> Any:
        with self._progress.lock:
            route = self._route or self._begin()
            while (position := self._position) is not None:
                try:
                    batch = route.batch(position)
                except Exception:  # Ctrl-C leaves the step to be taken again
                    self._advance(route, position)
                    raise
                self._save(route, self._advance(route, position))
                if batch is not None:
                    return batch
            self._finish(route)
            raise StopIteration

    def offers(self) -> Iterator[Self]:
        """Yield the loop before each step. If no batch is taken from it then, pass that step."""
        with self._progress.lock:
            route = self._begin()
        while (position := self._position) is not None:
            yield self
            if position == self._position:
                with self._progress.lock:
                    self._save(route, self._advance(route, position))
        with self._progress.lock:
            self._finish(route)
