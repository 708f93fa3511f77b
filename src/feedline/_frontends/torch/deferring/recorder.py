"""Decides, for each call of a known transform, whether to put it off.

The first call of each form runs for real, which shows what its placeholders must look like.
"""

import functools
import weakref
from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils import _pytree as pytree

from feedline._frontends.torch import transforms
from feedline._frontends.torch.deferring.calls import Call, Output, Site, Usage
from feedline._frontends.torch.deferring.fetch_state import current
from feedline._frontends.torch.deferring.filling import Filler
from feedline._frontends.torch.deferring.images import FUSED_MODES, ImageFile, Raster
from feedline._frontends.torch.deferring.placeholders import (
    PLACEHOLDERS,
    PendingImage,
    PendingTensor,
)
from feedline._frontends.torch.deferring.snapshot import Snapshot
from feedline._frontends.torch.deferring.structures import (
    CONSTANTS,
    Form,
    Style,
    copy_of,
    elements_in,
    flatten,
    form_of,
    unflatten,
)

_MOST_SITES = 512
_MOST_NEW_SITES = 128  # for a batch to meet before it puts off any call
_MOST_USAGES = 8
_LARGEST_COPY = 6 << 20  # elements. A crop of a larger image in memory costs less than copying it.

# In rough nanoseconds.
_PLANNING = 150_000  # a step, for a whole batch
_RECORDING = 22_000  # a call
_SAVED_BY_STEP, _SAVED_BY_ELEMENT = 15_000, 2  # in a call

RESEEDS = "the dataset seeds or saves a random generator, so its draws must be PyTorch's own"


class Recorder:
    def __init__(self, filler: Filler, held_by_known: Collection[object]) -> None:
        """No code of the user's runs around `held_by_known`, so even unknown steps can wait."""
        self.filler, self._held_by_known = filler, set(map(id, held_by_known))
        self.sites: dict[int, Site] = {}
        self.obstacle: str | None = None  # to putting off any call
        self.calls: list[Call] = []
        self._batch = 0
        self.start_batch(1)

    def start_batch(self, size: int) -> None:
        self.calls, self._size, self._batch = [], size, self._batch + 1
        self._new_sites = 0
        self.images: list[tuple[int, weakref.ref[Any]]] = []  # of files and arrays, by sample
        self._seed = torch.default_generator.initial_seed()
        if len(self.sites) > _MOST_SITES:
            self.sites = {key: site for key, site in self.sites.items() if site.snapshot}
            self.sites = {} if len(self.sites) > _MOST_SITES // 2 else self.sites
        self.start_sample(0)

    def start_sample(self, sample: int) -> None:
        self._sample = sample
        self._turns: dict[Hashable, int] = {}

    def note_image(self, image: PendingImage) -> None:
        self.images.append((self._sample, weakref.ref(image)))

    def note_reseeding(self) -> None:
        self.obstacle, current.recorder = RESEEDS, None

    def _site_of(self, transform: Any, original: Callable[..., Any]) -> Site:
        site = self.sites.get(id(transform))
        if site and not site.obstacle:
            if site.snapshot is None:
                site.snapshot = Snapshot(transform)
            elif not site.snapshot.is_current():
                site.check()
                site = site if site.last_batch == self._batch else None  # changed between batches
        if not site:
            self._new_sites += 8 if self._sample else 1  # the first sample meets most of them
            site = self.sites[id(transform)] = Site(
                transform, functools.partial(original, transform)
            )
            site.steps = transforms.steps_of(transform)
            site.obstacle = self._obstacle_to(site)
        return site

    def _obstacle_to(self, site: Site) -> str | None:
        refusals = [transforms.refusal(step) for step in site.steps]
        if not any(refusals) and refusals:
            return None
        if refusals and not refusals[0] and id(site.transform) in self._held_by_known:
            return None
        site.refused = {id(s): why for s, why in zip(site.steps, refusals, strict=True) if why}
        return "its steps are taken one by one"

    def call(
        self, transform: Any, original: Callable[..., Any], arguments: Any, keywords: Any
    ) -> Any:
        """Return what `original(transform, ...)` would, or placeholders for that."""
        site = self._site_of(transform, original)
        if torch.default_generator.initial_seed() != self._seed:
            self.note_reseeding()
        if self._new_sites > _MOST_NEW_SITES and not self.calls:
            current.recorder = None  # for this batch: each sample makes transforms of its own
        if site.obstacle or not current.recorder or bool(arguments) == bool(keywords):
            return original(transform, *arguments, **keywords)
        if keywords or len(arguments) > 1:
            style, value = (Style.KEYWORDS, keywords) if keywords else (Style.SEVERAL, arguments)
        else:
            style, value = Style.ONE, arguments[0]
        leaves: list[Any] = []
        structure = flatten(value, leaves)
        sources = [leaf.source if isinstance(leaf, PLACEHOLDERS) else None for leaf in leaves]
        forms = tuple(map(_form_of, sources, leaves))
        usage = site.usages.get((style, structure, forms))
        # A small step still joins a chain, which would otherwise have to be made at once.
        if (
            usage
            and not usage.obstacle
            and (not usage.lack_of_gain or Output in map(type, sources))
        ):
            return self._put_off(usage, leaves, sources)
        current.recorder = None
        try:
            if usage:
                return style.call(site.run, value)
            usage = Usage(site, style, structure, pytree.tree_structure(value))
            made = self._learn(usage, leaves, sources)
            site.usages[style, structure, forms] = usage
            if len(site.usages) > _MOST_USAGES:
                site.obstacle = "its arguments differ in structure from sample to sample"
            return made
        finally:
            current.recorder = self

    def _learn(self, usage: Usage, leaves: list[Any], sources: list[Any]) -> Any:
        reads_a_file = any(type(source) is ImageFile for source in sources)
        # A file's placeholder is left as it is, for the sample's other views.
        leaves = [s.real() if s else leaf for s, leaf in zip(sources, leaves, strict=True)]
        outputs: list[Any] = []
        made = usage.style.call(usage.site.run, unflatten(usage.arguments, iter(leaves)))
        usage.results = flatten(made, outputs)
        places = {id(leaf): place for place, leaf in enumerate(leaves)}
        for place, output in enumerate(outputs):
            is_kept = place < len(leaves) and leaves[place] is output
            usage.outputs.append(
                form_of(output) or (place if is_kept else places.get(id(output), -1))
            )
        elements, steps = sum(map(elements_in, leaves)), len(usage.site.steps)
        saved = _SAVED_BY_STEP * steps + _SAVED_BY_ELEMENT * elements - _RECORDING
        gain = saved / (_PLANNING * (steps + 1))
        if elements > _LARGEST_COPY and not reads_a_file:
            usage.obstacle = "it is given large images, already decoded; open them with open_image"
        elif gain <= 0:
            usage.lack_of_gain = "it is too little work to gain from fusing"
        elif self._size * gain < 1:
            usage.lack_of_gain = "the batch is too little work to repay planning; raise batch_size"
        usage.obstacle, usage.gains_alone = _obstacle_in(usage, leaves) or usage.obstacle, gain > 1
        return made

    def _put_off(self, usage: Usage, leaves: list[Any], sources: list[Any]) -> Any:
        call = Call(usage, self._sample)
        group: list[Hashable] = [usage]
        for place, source in enumerate(sources):
            if type(source) is Output and not source.call.is_made:
                source.call.readers.append(weakref.ref(call))
                group.append((source.call.group, source.place))
            else:
                if source is None or type(source) is Output:
                    source = _kept(source.real() if source else leaves[place])
                group.append(type(source) is ImageFile)
            call.inputs.append(source)
        call.group = key = tuple(group)
        call.turn = self._turns[key] = self._turns.get(key, 0) + 1
        self.calls.append(call)
        usage.site.calls += 1
        usage.site.last_batch, current.has_guessed = self._batch, True
        results = []
        for place, output in enumerate(usage.outputs):
            if isinstance(output, int):
                results.append(leaves[output])
                continue
            stand_in = PendingImage if output.kind is Image.Image else PendingTensor.of
            results.append(pending := stand_in(Output(call, place, output)))
            call.placeholders.append((place, weakref.ref(pending)))
        return unflatten(usage.results, iter(results))


def _form_of(source: Any, leaf: Any) -> Form | None:
    return source.form if source else form_of(leaf)


def _kept(leaf: Any) -> Any:
    """Return a copy, as the dataset may write to its own object once the call has returned."""
    if isinstance(leaf, Image.Image):
        return Raster(leaf.tobytes(), leaf.mode, leaf.size)
    return copy_of(leaf) if isinstance(leaf, torch.Tensor | np.ndarray) else leaf


def _obstacle_in(usage: Usage, leaves: list[Any]) -> str | None:
    """Return why calls like this real one must be real too."""
    for leaf in leaves:
        if isinstance(leaf, Image.Image) and leaf.mode not in FUSED_MODES:
            return f'it is given an image of mode {leaf.mode}; add .convert("RGB")'
        if isinstance(leaf, torch.Tensor) and (leaf.requires_grad or not leaf.is_cpu):
            return "it is given a tensor that has gradients or is not on the CPU"
        if not (form_of(leaf) or isinstance(leaf, CONSTANTS)):
            return f"it is given a {type(leaf).__name__}"
    has_tensors = any(isinstance(leaf, torch.Tensor) for leaf in leaves)
    if has_tensors and any(getattr(step, "inplace", False) for step in usage.site.steps):
        return "it may write to the tensor that it is given; set inplace=False"
    for output in usage.outputs:
        if output == -1 or (isinstance(output, Form) and issubclass(output.kind, np.ndarray)):
            return "it returns something other than tensors and PIL images"
    return None
