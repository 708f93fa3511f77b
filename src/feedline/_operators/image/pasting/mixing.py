"""Augmentations that mix each sample, and its label, with the one before it in the batch."""

from dataclasses import dataclass

import numpy as np

from feedline._compiler.kernel import BYTE, Kernel
from feedline._core.data.batch import Batch
from feedline._core.data.sizes import require_possible
from feedline._core.data.tables import filled
from feedline._core.errors import PipelineError
from feedline._core.graph.device_forms import SAME_CODE, device_form
from feedline._core.graph.schema import Arguments, operator
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Tasks, View
from feedline._operators.context import Context
from feedline._operators.image.layouts import as_images
from feedline._operators.image.pasting import mixing_kernel as mixing
from feedline._operators.random import drawing
from feedline._operators.tensors.regions import Canvas

_BLENDED_TYPES = "uint8", "int8", "uint16", "int16", "float16", "float32"


@dataclass(frozen=True)
class Mixing:
    """num_classes
        With this, labels are class numbers, which become one-hot vectors. Without it they are
        floats, such as the output of `one_hot`, and are mixed as they are.
    alpha
        Each sample's share is drawn from Beta(alpha, alpha). A small value mixes little.
    probability
        The chance that a sample is mixed at all.
    seed
        Fixes the draws. By default it is derived from the pipeline's seed.
    """

    num_classes: int | None = None
    alpha: float = 1.0
    probability: float = 1.0
    seed: int = -1

    @staticmethod
    def check(arguments: Arguments) -> None:
        for name in ("num_classes", "alpha"):
            if arguments[name] is not None and not 0 < arguments[name] < np.inf:
                raise PipelineError(f"`{name}` must be positive; got {arguments[name]}.")
        if not 0 <= arguments["probability"] <= 1:
            raise PipelineError(f"`probability` must be in [0, 1]; got {arguments['probability']}.")

    def shares(self, context: Context) -> np.ndarray:
        """Return how much each sample takes from its partner."""
        keys, alphas = context.keys(self.seed), np.full(context.batch_size, self.alpha)
        shares = drawing.draw(drawing.BETA, keys, filled(len(keys), 1), (alphas, alphas))
        if self.probability < 1:
            shares *= drawing.fractions(context.keys(self.seed, 1)) < self.probability
        return shares.astype(np.float32)

    def _vectors(self, labels: Batch) -> np.ndarray:
        if self.num_classes is None:
            if labels.dtype.kind != "f":
                raise PipelineError(f"{labels.dtype} labels need `num_classes`.")
            return labels.dense().astype(np.float32, copy=False)
        if (labels.volumes != 1).any():
            shape = labels.shapes[(labels.volumes != 1).argmax()].tolist()
            raise PipelineError(
                f"with `num_classes`, a label is one number; got the shape {shape}."
            )
        require_possible(np.array([[self.num_classes]]), 8)
        vectors = labels.flat()[:, None] == np.arange(self.num_classes)
        if len(bad := np.flatnonzero(~vectors.any(axis=1))):
            raise PipelineError(
                f"the label of {labels.name_of(bad[0])} is {labels.flat()[bad[0]]}, "
                f"which is not one of {self.num_classes} classes."
            )
        return vectors.astype(np.float32)

    def soft_labels(self, labels: Batch, shares: np.ndarray) -> Batch:
        own = self._vectors(labels)
        shares = shares.astype(np.float32).reshape(-1, *[1] * (own.ndim - 1))
        mixed = own + shares * (np.roll(own, 1, axis=0) - own)
        return Batch.from_dense(mixed, "" if self.num_classes else labels.layout)


def _require_one_shape(input: Batch) -> None:
    if not input.is_uniform:
        other = (input.shapes != input.shapes[0]).any(axis=1).argmax()
        shapes = " and ".join(str(input.shapes[index].tolist()) for index in (0, other))
        raise PipelineError(f"samples must have one shape; got {shapes}. Resize or crop them.")


@device_form(".gpu.add_mix")
def _add_mix(tasks: Tasks, kernel: Kernel, jobs: np.ndarray, source: View, target: View) -> None:
    address = kernel.address(source.dtype, target.dtype)
    tasks.add(address, jobs, source.memory, target.memory, mixing.WORK_SIZE)


def _mixed(
    input: Batch, kernel: Kernel, jobs: np.ndarray, dtype: np.dtype, context: Context
) -> Batch:
    """Run a kernel that takes the elements as `dtype`, on each sample and the one before it."""
    canvas = Canvas(input.shapes, input.dtype, input.layout, context)
    source, target = (view._replace(dtype=dtype) for view in (canvas.view_of(input), canvas.view))
    jobs["other"] = np.roll(source.memory.extents[:, 0], 1)
    _add_mix(canvas.tasks, kernel, jobs, source, target)
    return canvas.finished()


@operator("mixup", outputs=2, across_batch=True)
@device_form(SAME_CODE)
def mixup(
    input: Batch, labels: Batch, /, *, options: Mixing, context: Context
) -> tuple[Batch, Batch]:
    """Blend each sample with the one before it, and return them and their float32 soft labels.

    The samples must have one shape, and should be shuffled. The first is blended with the last.
    """
    if input.dtype.name not in _BLENDED_TYPES:
        raise PipelineError(f"takes {', '.join(_BLENDED_TYPES)}; got {input.dtype}.")
    _require_one_shape(input)
    shares = options.shares(context)
    jobs = mixing.blend.jobs(
        len(input),
        size=input.volumes * input.dtype.itemsize,
        share=shares,
        rounds=input.dtype.kind != "f",
    )
    soft = options.soft_labels(labels, shares)
    return _mixed(input, mixing.blend, jobs, input.dtype, context), soft


@operator("cutmix", outputs=2, across_batch=True)
@device_form(SAME_CODE)
def cutmix(
    input: Batch, labels: Batch, /, *, options: Mixing, context: Context
) -> tuple[Batch, Batch]:
    """Paste into each image a box of the one before it, and return them and their soft labels.

    The images must have one shape, and should be shuffled. A box has the image's proportions and a
    random centre, and is cut off at the edges; the float32 labels follow the area that is left. It
    is the same in every channel, frame and slice.
    """
    _require_one_shape(input)
    axis = as_images(Recipe.of(input)).layout.index("H")
    size = input.shapes[0, axis : axis + 2]
    sides = np.sqrt(options.shares(context))[:, None] * size
    centres = drawing.fractions(context.keys(options.seed, 2), 2) * size
    first, last = np.clip(np.rint([centres - sides / 2, centres + sides / 2]), 0, size).astype(int)
    pixel = input.shapes[0, axis + 2 :].prod() * input.dtype.itemsize
    jobs = mixing.paste_box.jobs(
        len(input),
        height=size[0],
        pitch=size[1] * pixel,
        top=first[:, 0],
        bottom=last[:, 0],
        left=first[:, 1] * pixel,
        right=last[:, 1] * pixel,
    )
    soft = options.soft_labels(labels, (last - first).prod(axis=1) / max(size.prod(), 1))
    return _mixed(input, mixing.paste_box, jobs, BYTE, context), soft
