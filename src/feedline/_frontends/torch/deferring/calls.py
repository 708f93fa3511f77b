"""A transform as a dataset uses it, and the calls of it that are waiting to be made."""

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image

from feedline._frontends.torch.deferring.fetch_state import current
from feedline._frontends.torch.deferring.images import ImageFile, Raster
from feedline._frontends.torch.deferring.placeholders import PLACEHOLDERS, PendingImage
from feedline._frontends.torch.deferring.snapshot import Snapshot
from feedline._frontends.torch.deferring.structures import (
    Form,
    Structure,
    Style,
    copy_of,
    flatten,
    unflatten,
)
from feedline._frontends.torch.workshop import Results


@dataclass(eq=False)
class Site:
    """One transform object."""

    transform: Any
    run: Callable[..., Any]  # calls the real one
    steps: list[Any] = field(default_factory=list)
    snapshot: Snapshot | None = None  # from its first reuse: some are made anew for each sample
    usages: dict[Hashable, "Usage"] = field(default_factory=dict)
    obstacle: str | None = None  # why its calls are not put off
    refused: dict[int, str] = field(default_factory=dict)  # why steps ran for real, by their id
    calls: int = 0
    forced_calls: int = 0  # that the real transform has had to make
    last_batch: int = -1  # that put off a call of it
    is_stale: bool = False  # whether it has changed under calls that are waiting

    def check(self) -> None:
        if self.snapshot and not self.snapshot.is_current():
            self.is_stale = True
            self.obstacle = "the dataset changes it while it makes a batch"

    def note_second_decoding(self) -> None:
        self.obstacle = "the dataset looks at its result, and also uses the image in another way"


@dataclass(eq=False)
class Usage:
    """A form of a site's arguments, and that of the results. One real call has shown both."""

    site: Site
    style: Style
    arguments: Structure
    spec: Any  # the same, as PyTorch's pytree has it
    results: Structure = None
    outputs: list[Form | int] = field(default_factory=list)  # or the argument that is passed on
    obstacle: str | None = None
    lack_of_gain: str | None = None
    gains_alone: bool = False  # whether fusing is worth it for a single call


class Call:
    """Its inputs are copies of real objects, sources of images, and earlier calls' `Output`s."""

    results: Results | None = None  # once the batch has been filled, with this call at `row`
    row = 0
    was_fused_alone = False
    values: list[Any] | None = None  # if it had to be made before then

    group: Hashable = None  # the same for the calls that can be made together
    turn = 0  # its number among its sample's calls in that group

    def __init__(self, usage: Usage, sample: int) -> None:
        self.usage, self.sample = usage, sample
        self.inputs: list[Any] = []
        self.placeholders: list[tuple[int, weakref.ref[Any]]] = []  # each with its place
        self.readers: list[weakref.ref[Call]] = []

    @property
    def is_made(self) -> bool:
        return bool(self.values or self.results)

    def force(self) -> list[Any]:
        """Make it now, as the dataset wants its result."""
        self.usage.site.check()
        self.values = self._fused_alone() or self._run_real()
        for reader in self.readers:  # before the dataset can write to what they read
            if (call := reader()) and call.values is None:
                call.force()
        self.settle()
        return self.values

    def _fused_alone(self) -> list[Any] | None:
        """Decoding just a window of a file can repay planning for one sample."""
        kinds, recorder = set(map(type, self.inputs)), current.recorder
        if not (recorder and self.usage.gains_alone and ImageFile in kinds) or Output in kinds:
            return None
        for file in self.inputs:
            if type(file) is ImageFile:
                file.note_use()
                file.on_next_use = self.usage.site.note_second_decoding
        return None if self.usage.site.obstacle else recorder.filler.fill_alone(self)

    def _run_real(self) -> list[Any]:
        """This costs just what PyTorch's loader would."""
        sources = ImageFile, Raster, Output
        inputs = [each.real() if isinstance(each, sources) else each for each in self.inputs]
        if self.values is not None:  # an earlier call was forced, and then its readers
            return self.values
        usage, site, values = self.usage, self.usage.site, list[Any]()
        site.forced_calls += 1
        if 4 * site.forced_calls > site.calls + 4:
            site.obstacle = site.obstacle or "the dataset looks at its result, or computes on it"
        recorder, current.recorder = current.recorder, None
        try:
            made = usage.style.call(site.run, unflatten(usage.arguments, iter(inputs)))
        finally:
            current.recorder = recorder
        if flatten(made, values) != usage.results:
            site.is_stale, site.obstacle = True, "its results differ in structure"
        return values

    def settle(self, copies: bool = False) -> list[torch.Tensor]:
        """Make the placeholders that are still held real. Return the tensors among them."""
        held = [each for _, weak in self.placeholders if isinstance(each := weak(), PLACEHOLDERS)]
        self.placeholders.clear()  # PyTorch cannot swap a tensor that has a weak reference
        tensors = []
        for pending in held:
            if isinstance(pending, PendingImage):
                pending.become_real()
            else:
                real = pending.source.real()
                tensors.append(pending.become(copy_of(real) if copies else real))
                if tensors[-1] is not pending:  # PyTorch is using it, so that must wait
                    self.placeholders.append((-1, weakref.ref(pending)))
        return tensors


class Output:
    """One result of a call."""

    def __init__(self, call: Call, place: int, form: Form) -> None:
        self.call, self.place, self.form = call, place, form

    def real(self) -> Any:
        call = self.call
        if call.results:
            return call.results.value(self.place, call.row)
        return (call.values or call.force())[self.place]

    @property
    def mode(self) -> str:
        return str(self.form.element)

    def known_size(self) -> None:
        return None

    def own_image(self) -> Image.Image:
        return self.real().copy()

    def converted(self, mode: str) -> PendingImage | None:
        if mode != self.mode or self.call.is_made:
            return None
        pending = PendingImage(self)
        self.call.placeholders.append((self.place, weakref.ref(pending)))
        return pending
