"""Runs a `Compose` of Albumentations without its pixels, and puts off what it would do to them.

The library itself draws the arguments and moves boxes, keypoints and labels. So those are real at
once, and are just what they would be in PyTorch's loader.
"""

import functools
import sys
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from feedline._frontends.torch.deferring.calls import Site
from feedline._frontends.torch.deferring.fetch_state import current
from feedline._frontends.torch.transforms import Unfused
from feedline._frontends.torch.transforms.entries.albumentations import (
    Replay,
    Script,
    Track,
    leaves_of,
    refusal,
)

_REPLAYS: weakref.WeakKeyDictionary[Any, dict[Hashable, Replay]] = weakref.WeakKeyDictionary()
_LEFT_REAL = frozenset({"images", "volume", "volumes", "script"})


class _Rehearsal:
    """One call. Once a transform cannot be followed, the pixels are made and the rest is real."""

    def __init__(self, leaves: list[Any], pixels: dict[str, Any], targets: dict[str, str]) -> None:
        self._places = {id(leaf): at for at, leaf in enumerate(leaves)}
        tracks = {key: Track(each, targets[key] == "mask") for key, each in pixels.items()}
        self.script, self.refused = Script(tracks), dict[int, str]()

    def apply(self, original: Any, transform: Any, params: Any, data: dict[str, Any]) -> Any:
        tracks = self.script.tracks
        try:
            for key in tracks.keys() & transform._key2func.keys():
                tracks[key].follow(transform, self._places[id(transform)], params)
        except (Unfused, AttributeError, LookupError, TypeError, ValueError) as error:
            # Its attributes may hold anything. The real one will cope, or raise its own error.
            odd = f"has an argument that feedline cannot use ({error})"
            _state.rehearsal = None
            self.refused[id(transform)] = str(error) if isinstance(error, Unfused) else odd
            return original(transform, params, **data | self.script.played())
        self.script.applied.append((transform, params))
        others = original(transform, params, **{k: v for k, v in data.items() if k not in tracks})
        return data | others | {key: track.stand_in() for key, track in tracks.items()}


class _State(threading.local):
    rehearsal: _Rehearsal | None = None


_state = _State()


def _noting_pixels(original: Callable[..., Any]) -> Callable[..., Any]:
    def apply_with_params(transform: Any, params: Any, /, *arguments: Any, **data: Any) -> Any:
        if rehearsal := _state.rehearsal:
            return rehearsal.apply(original, transform, params, data)
        return original(transform, params, *arguments, **data)

    return apply_with_params


def _give_up(recorder: Any, compose: Any, refused: dict[int, str], obstacle: str) -> None:
    """Leave a site that says why, and that keeps later calls real."""
    site = Site(compose, compose, leaves_of(compose), obstacle=obstacle, refused=refused)
    recorder.sites[id(compose)] = site


def _rehearsal_of(recorder: Any, compose: Any, data: dict[str, Any]) -> _Rehearsal | None:
    leaves = leaves_of(compose)
    targets = {"image": "image", "mask": "mask"} | compose._additional_targets
    pixels = {
        key: each
        for key, each in data.items()
        if targets.get(key) in ("image", "mask") and Track.can_follow(each, targets[key] == "mask")
    }
    if refused := {id(leaf): why for leaf in leaves if (why := refusal(leaf))}:
        _give_up(recorder, compose, refused, "its Compose has a step that is not fused")
    elif not leaves or type(leaves[-1]).__name__ != "ToTensorV2":
        _give_up(recorder, compose, {}, "it returns arrays; end the Compose with ToTensorV2")
    elif "image" not in pixels or not _LEFT_REAL.isdisjoint(data):
        _give_up(recorder, compose, {}, "it is fused for an image of uint8 or float32")
    else:
        return _Rehearsal(leaves, pixels, targets)
    return None


def _replay_for(compose: Any, tracks: Iterable[Track]) -> Replay:
    """The recorder learns once what a transform returns, so each set of types has its own."""
    types = tuple([(track.pixels.dtype, track.dtype) for track in tracks])
    if types not in (replays := _REPLAYS.setdefault(compose, {})):
        names = ", ".join(type(leaf).__name__ for leaf in leaves_of(compose))
        replays[types] = Replay(f"Compose({names})")
    return replays[types]


def _rehearsed(recorder: Any, compose: Any, run: Callable[..., Any], data: dict[str, Any]) -> Any:
    if id(compose) in recorder.sites or not (rehearsal := _rehearsal_of(recorder, compose, data)):
        return run(**data)
    _state.rehearsal = rehearsal
    try:
        made = run(**data)
    finally:
        _state.rehearsal = None
    if rehearsal.refused:
        _give_up(recorder, compose, rehearsal.refused, "its Compose has a step that is not fused")
        return made
    script, tracks = rehearsal.script, rehearsal.script.tracks
    if not all(track.is_tensor for track in tracks.values()):
        return made | script.played()
    replay = _replay_for(compose, tracks.values())
    for track in tracks.values():
        track.hold(replay.buffers.allocate)
    current.recorder = recorder
    results = replay(script=script, **dict.fromkeys(tracks))  # the recorder may put this off
    return made | {key: results[key] for key in tracks}


def _rehearsing(original: Callable[..., Any]) -> Callable[..., Any]:
    def __call__(compose: Any, /, *arguments: Any, **data: Any) -> Any:
        if arguments or not (recorder := current.recorder):
            return original(compose, *arguments, **data)
        current.recorder = None  # for the Composes inside it
        try:
            return _rehearsed(recorder, compose, functools.partial(original, compose), data)
        finally:
            current.recorder = None if recorder.obstacle else recorder

    return __call__


def wrappers() -> list[tuple[Any, str, Callable[[Any], Any]]]:
    """Return what to wrap while a batch is fetched."""
    library: Any = sys.modules.get("albumentations")
    if not hasattr(getattr(library, "BasicTransform", None), "apply_with_params"):
        return []
    return [
        (library.Compose, "__call__", _rehearsing),
        (library.BasicTransform, "apply_with_params", _noting_pixels),
    ]
