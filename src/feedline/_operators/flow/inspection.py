"""Looking at samples: where they came from, and their pixels as files."""

import os
from pathlib import Path
from typing import Literal

import numpy as np

from feedline._core.data.batch import Batch, Shaped, Traceable
from feedline._core.errors import PipelineError
from feedline._core.graph.schema import operator
from feedline._operators.context import Context


@operator("get_property")
def get_property(
    input: Shaped, /, *, key: Literal["source_info", "layout"], context: Context
) -> Batch:
    """Return a fact about each sample as the bytes of a string, which are none if it is unknown.

    Parameters
    ----------
    key
        Which fact: the file or record that a reader took the sample from, or its layout.
    """
    assert isinstance(input, Traceable)
    samples = range(context.batch_size)
    texts = [input.layout if key == "layout" else input.source_info(index) for index in samples]
    return Batch.from_samples([np.frombuffer(os.fsencode(text), np.uint8) for text in texts])


@operator("dump_image", has_effects=True)
def dump_image(input: Batch, /, *, suffix: str = "", input_layout: Literal["HWC"] = "HWC") -> Batch:
    """Pass uint8 images on, and write each to `INDEX-SUFFIX-0.ppm` in the current directory.

    Each batch overwrites the files of the one before.

    Parameters
    ----------
    suffix
        Tells these files from those of other uses of the operator.
    input_layout
        The images' layout. They have one channel or three.
    """
    if input.dtype != np.uint8 or input.ndim != 3 or not np.isin(input.shapes[:, 2], (1, 3)).all():
        raise PipelineError(
            f"takes uint8 {input_layout} images of 1 or 3 channels; got {input.dtype} samples "
            f"such as one of shape {input.shapes[0].tolist()}."
        )
    for index, image in enumerate(input.samples()):
        height, width, channels = image.shape
        header = f"P{5 if channels == 1 else 6}\n{width} {height}\n255\n"
        Path(f"{index}-{suffix}-0.ppm").write_bytes(header.encode() + image.tobytes())
    return input
