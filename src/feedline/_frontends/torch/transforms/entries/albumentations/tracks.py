"""What is to be done to each image of a call, and the transform that does it."""

import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from feedline._core.data.batch import Allocator, Batch
from feedline._core.data.buffers import BufferPool
from feedline._core.data.tables import counting
from feedline._frontends.torch.transforms.arguments import require, version_of
from feedline._frontends.torch.transforms.columns.images import Images, Kind
from feedline._frontends.torch.transforms.columns.others import Others
from feedline._frontends.torch.transforms.draws import Draws
from feedline._frontends.torch.transforms.entries.albumentations import moves
from feedline._frontends.torch.transforms.samples import Samples
from feedline._frontends.torch.transforms.table import entry
from feedline._imaging.recipes.branches import merged, parts
from feedline._imaging.recipes.gathered import Gathered
from feedline._imaging.recipes.recipe import Recipe

Reader = Callable[[Any, dict[str, Any], "Track"], None]
"""Tells a track what a transform does, given the arguments that it has drawn."""

_RELEASE = "2.0.8"  # even 2.0.5 has other pixels for the same arguments
_READERS: dict[str, Reader] = {}
_CONTAINERS = "Compose", "OneOf", "OneOrOther", "RandomOrder", "Sequential", "SomeOf"
_METHODS = frozenset({"apply", "apply_to_mask", "get_params", "get_params_dependent_on_data"})
_NOTHING = bytes(8)


def reads(*names: str) -> Callable[[Reader], Reader]:
    def declare(reader: Reader) -> Reader:
        _READERS.update(dict.fromkeys(names, reader))
        return reader

    return declare


def _name_of(kind: type) -> str:
    """Return the name of a class, if it is the library's own."""
    found = getattr(sys.modules["albumentations"], kind.__name__, None)
    is_own = found is kind and kind.__module__.startswith("albumentations.")
    return kind.__name__ if is_own else ""


def leaves_of(transform: Any) -> list[Any]:
    if _name_of(type(transform)) not in _CONTAINERS:
        return [transform]
    return [leaf for child in transform.transforms for leaf in leaves_of(child)]


def refusal(transform: Any) -> str | None:
    """Return why a transform cannot be given a stand-in for its image. That follows its name."""
    if (version := version_of("albumentations")) != _RELEASE:
        return f"is from albumentations {version}, which this feedline does not know"
    if _name_of(type(transform)) not in _READERS:
        return "is not a transform that feedline knows"
    if not _METHODS.isdisjoint(state := vars(transform)):
        return "has a method replaced"
    return None if state.get("brightness_by_max", True) else "draws by the image's mean"


class _Move(NamedTuple):
    """Samples whose next moves have one `kind` make them together."""

    kind: tuple[
        Any, ...
    ]  # the transform's place, the move's turn in it, a function and its options
    arguments: tuple[Any, ...]


class Track:
    """An image or a mask as it would be by now, and the moves that would have made it so."""

    def __init__(self, pixels: np.ndarray, is_mask: bool) -> None:
        self.size: Sequence[int] = pixels.shape[:2]
        self.channels, self.dtype = pixels.shape[2] if pixels.ndim == 3 else 1, pixels.dtype
        self.is_flat, self.is_mask, self.is_tensor = pixels.ndim == 2, is_mask, False
        self.moves: list[_Move] = []
        self.pixels, self._window = pixels, (slice(None), slice(None))
        self.held: Batch | None = None

    @staticmethod
    def can_follow(pixels: object, is_mask: bool) -> bool:
        if type(pixels) is not np.ndarray or pixels.dtype not in (np.uint8, np.float32):
            return False
        is_image = pixels.ndim == 3 and pixels.shape[2] <= 4 and not is_mask
        return pixels.size > 0 and (pixels.ndim == 2 or is_image)

    def stand_in(self) -> np.ndarray:
        """Return an array of its shape and type that has no memory."""
        shape = tuple(self.size) if self.is_flat else (*self.size, self.channels)
        return np.ndarray(shape, self.dtype, _NOTHING, 0, (0,) * len(shape))

    def follow(self, transform: Any, place: int, params: dict[str, Any]) -> None:
        require(not self.is_tensor, "comes after ToTensorV2")
        self._place, self._first = place, len(self.moves)
        _READERS[type(transform).__name__](transform, params, self)

    def add(self, move: Callable[..., Recipe], options: tuple[Hashable, ...], *row: Any) -> None:
        """The move gets the options, and then a list with each sample's value for each of `row`."""
        turn = len(self.moves) - self._first
        self.moves.append(_Move((self._place, turn, move, options), row))

    def hold(self, allocate: Allocator) -> None:
        """Copy the pixels that the moves need, as the dataset may yet write to its array."""
        pixels, first = self.pixels, self.moves[0] if self.moves else None
        if first and first.kind[2] is moves.window:
            (top, left), (height, width) = first.arguments
            self._window = slice(top, top + height), slice(left, left + width)
            self.moves[0] = first._replace(arguments=((0, 0), (height, width)))
        needed = np.atleast_3d(pixels[self._window])
        self.held = Batch.empty(np.array([needed.shape]), pixels.dtype, "HWC", allocate)
        self.held.sample(0)[:] = needed
        self.pixels = np.broadcast_to(pixels.dtype.type(0), pixels.shape)

    def original(self) -> np.ndarray:
        """Return the array that it began with, as far as that matters."""
        if self.held is None:
            return self.pixels
        pixels = np.zeros(self.pixels.shape, self.pixels.dtype)
        np.atleast_3d(pixels)[self._window] = self.held.sample(0)
        return pixels


@dataclass(eq=False)
class Script:
    """The transforms that a call has applied, with their arguments, and the tracks by keyword."""

    tracks: dict[str, Track]
    applied: list[tuple[Any, dict[str, Any]]] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(track.held.volumes.item() for track in self.tracks.values() if track.held)

    def played(self) -> dict[str, Any]:
        """Return the pixels as the library makes them."""
        pixels = {keyword: track.original() for keyword, track in self.tracks.items()}
        for transform, params in self.applied:
            pixels = transform.apply_with_params(params, **pixels)
        return pixels


class Replay:
    """Takes a script, and None for each of its tracks, in whose places the tensors come back."""

    def __init__(self, name: str) -> None:
        self.__name__, self.buffers = name, BufferPool()

    def __call__(self, script: Script, **_places: None) -> dict[str, Any]:
        return {"script": script, **script.played()}


def _made_together(image: Recipe, chosen: list[int], made: list[_Move]) -> Recipe:
    _, _, move, options = made[0].kind
    arguments = *options, *zip(*[each.arguments for each in made], strict=True)
    if len(chosen) == len(image):
        return move(image, *arguments)
    flags = np.zeros(len(image), bool)
    flags[chosen] = True
    if move is moves.mirror:  # which needs no branch
        return image.mirrored(options[0], flags)
    sides = flags.nonzero()[0], (~flags).nonzero()[0]
    changed, others = parts(image, sides)
    changed = move(changed, *arguments)
    require(changed.dtype == others.dtype, "gives samples of different types")
    return merged([changed, others], sides, image.origins)


def _followed(image: Recipe, tracks: Sequence[Track]) -> Recipe:
    """Make the earliest of the samples' next moves, until none has any left."""
    left = [track.moves[::-1] for track in tracks]
    while waiting := [sample for sample, own in enumerate(left) if own]:
        kind = min((left[sample][-1].kind for sample in waiting), key=lambda kind: kind[:2])
        chosen = [sample for sample in waiting if left[sample][-1].kind == kind]
        image = _made_together(image, chosen, [left[sample].pop() for sample in chosen])
    return image


@entry(f"{__name__}.Replay")
def replay(transform: Replay, samples: Samples, draws: Draws) -> Samples:
    listed, made = samples.leaves[0], []
    assert isinstance(listed, Others)
    for keyword in listed.objects[0].tracks:
        tracks = [script.tracks[keyword] for script in listed.objects]
        held = Recipe.of(Gathered([track.held for track in tracks], counting(len(tracks)), "HWC"))
        made.append(Images(_followed(held, tracks), Kind.TENSOR, tracks[0].is_mask))
    return samples.having([listed, *made])
