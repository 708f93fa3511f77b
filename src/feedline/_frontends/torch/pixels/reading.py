"""Decoding."""

from typing import Literal

from feedline._codecs.images.decoded import Decoded
from feedline._codecs.images.jpeg.seeking.store import SeekIndexes
from feedline._codecs.images.like_pillow import REQUEST, FilesForPillow
from feedline._core.data.batch import Batch
from feedline._frontends.torch.pixels.colours import adjust, with_channels
from feedline._frontends.torch.pixels.likeness import Like
from feedline._imaging.colour.steps import Step
from feedline._imaging.recipes.recipe import Recipe
from feedline._operators.context import Context


def decode(files: Batch, context: Context, mode: Literal["RGB", "L"] = "RGB") -> Recipe:
    """Return what `PIL.Image.open(file).convert(mode)` does."""
    encoded = FilesForPillow(files, context.threads, context.label)
    decoded = Decoded(encoded, REQUEST, context.threads, context.state(SeekIndexes))
    image = Recipe.of(decoded, files.origins)
    return image if mode == "RGB" else with_channels(adjust(image, Step.GREY, 0, Like.PILLOW), 1)
