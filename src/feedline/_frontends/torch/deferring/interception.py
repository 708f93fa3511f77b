"""Passes the calls of known transforms to the recorder, wherever a dataset holds them.

Their classes get another `__call__` while a batch is fetched, so the user's objects are never
touched. It acts only on a thread that has a recorder.
"""

import contextlib
import functools
import os
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image

from feedline._frontends.torch import transforms
from feedline._frontends.torch.deferring import rehearsal
from feedline._frontends.torch.deferring.fetch_state import current
from feedline._frontends.torch.deferring.images import (
    FUSED_MODES,
    open_image,
    pending_array,
    pending_file,
)
from feedline._frontends.torch.deferring.recorder import Recorder
from feedline._runtime.forks import in_each_child

Patch = tuple[Any, str, Any]  # an object, the name of its attribute, and a value

_INHERITED = object()
_MARKS_OF_ORIENTATION = b"Exif\0\0", b"eXIf", b"Raw profile type", b"tiff:Orientation"


def _calling_recorder(original: Callable[..., Any]) -> Callable[..., Any]:
    def __call__(transform: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if recorder := current.recorder:
            return recorder.call(transform, original, arguments, keywords)
        return original(transform, *arguments, **keywords)

    return __call__


def _noting_reseeding(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def reseed(*arguments: Any, **keywords: Any) -> Any:
        if recorder := current.recorder:
            recorder.note_reseeding()
        return original(*arguments, **keywords)

    return reseed


class _WatchedGenerator:
    """All of `torch.random`'s functions go through this, under whatever name they were imported."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(torch.default_generator, name)
        return (
            _noting_reseeding(found) if name in ("manual_seed", "get_state", "set_state") else found
        )


def _pil_loader(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def pil_loader(path: Any) -> Any:
        is_ours = current.recorder and transforms.knows("torchvision")
        return open_image(path).convert("RGB") if is_ours else original(path)

    return pil_loader if original.__module__.startswith("torchvision.") else original


def _fromarray(original: Callable[..., Any]) -> Callable[..., Any]:
    def fromarray(obj: Any, mode: str | None = None) -> Any:
        return (current.recorder and pending_array(obj, mode)) or original(obj, mode)

    return fromarray


def _decode_example(original: Callable[..., Any]) -> Callable[..., Any]:
    """Hugging Face turns a picture upright, so one that may need that is left to it."""

    def decode_example(feature: Any, value: Any, *arguments: Any, **keywords: Any) -> Any:
        is_ours = current.recorder and feature.decode and feature.mode in (None, *FUSED_MODES)
        if is_ours and isinstance(value, dict):
            data, path = value["bytes"], value["path"] or ""
            if data is None and os.path.isfile(path):
                with open(path, "rb") as file:
                    data = file.read()
            current.file_name = path
            if (image := pending_file(data, path)) and _is_upright(image.source, data):
                return image if feature.mode in (None, image.mode) else image.convert(feature.mode)
        return original(feature, value, *arguments, **keywords)

    return decode_example


def _is_upright(file: Any, data: bytes) -> bool:
    if data.startswith(b"\x89PNG"):  # whose chunks may follow its pixels
        return not any(mark in data for mark in _MARKS_OF_ORIENTATION)
    return file.header.getexif().get(0x0112, 1) == 1


def _owner_of_call(kind: type) -> type | None:
    """Return the furthest ancestor that is called in the same way. PyTorch's own are left alone."""
    alike = [each for each in kind.__mro__ if each.__call__ is kind.__call__]
    return next((each for each in alike[::-1] if not each.__module__.startswith("torch.")), None)


@functools.lru_cache(1)
def _wrappers(_module_count: int) -> list[tuple[Any, str, Callable[[Any], Any]]]:
    """Return what to wrap. Libraries are looked at again when more has been imported."""
    owners = dict.fromkeys(filter(None, map(_owner_of_call, transforms.imported_classes())))
    found: list[tuple[Any, str, Any]] = [(each, "__call__", _calling_recorder) for each in owners]
    found.append((Image, "fromarray", _fromarray))
    found.append((torch.random, "default_generator", lambda _: _WatchedGenerator()))
    found += [(random, name, _noting_reseeding) for name in ("seed", "getstate", "setstate")]
    found += [(np.random, name, _noting_reseeding) for name in ("seed", "get_state", "set_state")]
    if folder := sys.modules.get("torchvision.datasets.folder"):
        found.append((folder, "pil_loader", _pil_loader))
    if feature := getattr(sys.modules.get("datasets.features.image"), "Image", None):
        found.append((feature, "decode_example", _decode_example))
    return found + rehearsal.wrappers()


def _apply(patches: list[Patch]) -> list[Patch]:
    """Return the patches that undo these."""
    undoing = [(owner, name, vars(owner).get(name, _INHERITED)) for owner, name, _ in patches]
    for owner, name, value in patches:
        if value is _INHERITED:
            delattr(owner, name)
        else:
            setattr(owner, name, value)
    return undoing


class _Patches:
    """They are in place while any thread is fetching."""

    def __init__(self) -> None:
        self._lock, self._users, self._undoing = threading.Lock(), 0, list[Patch]()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                wrappers = _wrappers(len(sys.modules))
                self._undoing = _apply([(o, n, wrap(getattr(o, n))) for o, n, wrap in wrappers])
            self._users += 1

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                _apply(self._undoing)

    def forget_other_threads(self) -> None:
        self._lock = threading.Lock()


_patches = _Patches()
in_each_child(_patches.forget_other_threads)


@contextlib.contextmanager
def intercepted(recorder: Recorder) -> Iterator[None]:
    outer = current.recorder  # a dataset may use a loader of its own
    with _patches:
        current.recorder = recorder
        try:
            yield
        finally:
            current.recorder = outer
