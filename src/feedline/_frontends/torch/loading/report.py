"""Says what a loader fuses, from a trial on a few samples."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from feedline._frontends.torch.deferring.calls import Call, Site
from feedline._frontends.torch.deferring.images import ImageFile, Raster
from feedline._frontends.torch.loading.fetcher import Fetcher, as_it_is
from feedline._frontends.torch.workshop import Workshop

_TRIED = 8  # samples, in each of two batches: the first shows what the transforms return
_USUAL_BATCH = 32
_ALONE = ", but for one sample at a time: the dataset looks at its result, or computes on it"


@contextlib.contextmanager
def _generators_kept() -> Iterator[None]:
    states = torch.get_rng_state(), np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        torch.set_rng_state(states[0])
        np.random.set_state(states[1])
        random.setstate(states[2])


def _trial(loader: Any) -> tuple[Fetcher, list[Call]]:
    """The sampler is left alone if it can be, as asking it may move it on."""
    size = getattr(loader.batch_sampler, "batch_size", None) or _USUAL_BATCH
    with _generators_kept():
        try:
            return _fetched(loader.dataset, list(range(min(len(loader.dataset), _TRIED))), size)
        except (TypeError, KeyError):  # its indices are not numbers
            indices = list(next(iter(loader.batch_sampler)))
            return _fetched(loader.dataset, indices[:_TRIED], len(indices))


def _fetched(dataset: Any, indices: list[Any], size: int) -> tuple[Fetcher, list[Call]]:
    fetcher, calls = Fetcher(dataset, as_it_is), list[Call]()
    fetcher.start([0], lambda: Workshop(1))
    for _ in range(2 if indices else 0):
        _, calls = fetcher.samples((indices * _TRIED)[:_TRIED], size)
    return fetcher, calls


def _name(step: object) -> str:
    return getattr(step, "__name__", type(step).__name__)


def _obstacle_of(site: Site) -> str | None:
    obstacles = [
        u.obstacle or (None if site.calls else u.lack_of_gain) for u in site.usages.values()
    ]
    if site.obstacle or (obstacles and all(obstacles)):
        return site.obstacle or obstacles[0]
    return None if site.calls else "it is made anew for each sample; make it once, in __init__"


def _site_lines(
    site: Site, sites: dict[int, Site], alone: set[Site], told: set[int]
) -> Iterator[str]:
    """A transform whose steps are taken one by one has a site for each of them."""
    obstacle, is_stepwise = _obstacle_of(site), bool(site.refused and not site.usages)
    for step in site.steps:
        own = sites.get(id(step), site) if is_stepwise else site
        told.add(id(step))
        if why := site.refused.get(id(step)) or own.refused.get(id(step)):
            yield f"  not fused  {_name(step)}: it {why}"
        elif why := _obstacle_of(own) if is_stepwise else obstacle:
            yield f"  not fused  {_name(step)}: {why}"
        else:
            yield f"  fused      {_name(step)}{_ALONE * (own in alone)}"


def _route(loader: Any, obstacle: str | None) -> str:
    count = loader.num_workers
    if not obstacle:
        where = f"on {count} thread{'s' * (count > 1)}" if count else "when they are asked for"
        return f"Batches are made {where}, with no Python for each sample."
    where = f"in {count} worker process{'es' * (count > 1)}" if count else "in this process"
    return f"The dataset's __getitem__ runs for each sample, {where}, as {obstacle}."


def explain(loader: Any, obstacle_to_threads: str | None) -> str:
    fetcher, calls = _trial(loader)
    recorder, lines = fetcher.recorder, [_route(loader, obstacle_to_threads)]
    if recorder.obstacle:
        return "\n".join([*lines, f"Nothing is fused, as {recorder.obstacle}."])
    if not recorder.sites:
        return "\n".join(
            [*lines, "Nothing is fused, as it calls no transform that feedline knows."]
        )
    inputs = [each for call in calls for each in call.inputs]
    if any(type(each) is ImageFile for each in inputs):
        lines.append("Decoding is fused: only the pixels that the transforms need are made.")
    elif any(type(each) is Raster for each in inputs) and obstacle_to_threads:
        lines.append(
            "The transforms are given decoded images. If those are from files, open them with "
            "feedline.torch.open_image, and call nothing but convert on them."
        )
    alone, told = {call.usage.site for call in calls if call.was_fused_alone}, set[int]()
    blocks = [
        "\n".join([_name(site.transform), *_site_lines(site, recorder.sites, alone, told)])
        for key, site in recorder.sites.items()
        if key not in told
    ]
    return "\n".join([*lines, *dict.fromkeys(blocks)])
