"""The reader of clips whose frames are separate image files."""

import itertools
import os
from dataclasses import replace

import numpy as np

from feedline._core.data.batch import Batch, Origins
from feedline._core.enums import DALIImageType
from feedline._core.errors import PipelineError, SampleError
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.files import listings
from feedline._datasets.files.reader import Files
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader, RecordSource
from feedline._operators.context import Context
from feedline._operators.image.decode import Decoding


class Sequences(RecordSource):
    def __init__(
        self, files: Files, starts: np.ndarray, offsets: np.ndarray, decoding: Decoding
    ) -> None:
        self._files, self._starts, self._offsets, self._decoding = files, starts, offsets, decoding

    def __len__(self) -> int:
        return len(self._starts)

    def describe(self, number: int) -> str:
        return self._files.describe(self._starts[number])

    def _decode(self, frames: np.ndarray, context: Context) -> Batch:
        contents = self._files.read(frames, context)[0]
        contents = replace(contents, origins=Origins(self._files, frames))
        return context.render(self._decoding.apply(contents, context))

    def read(self, numbers: np.ndarray, context: Context) -> tuple[Batch]:
        frames = self._starts[numbers, None] + self._offsets
        distinct, places = np.unique(frames.ravel(), return_inverse=True)  # clips often overlap
        try:
            images = self._decode(distinct, context).take(places)
        except SampleError as error:  # it is the clips that a pipeline can skip
            error.samples = [
                (self, number, f"its frame {self._files.describe(frame)}: {cause}")
                for _, frame, cause in error.samples
                for number in numbers[(frames == frame).any(axis=1)].tolist()
            ]
            raise
        shapes = images.shapes.reshape(*frames.shape, 3)
        if len(odd := np.argwhere((shapes != shapes[:, :1]).any(axis=2))):
            name = self._files.describe(frames[tuple(odd[0])])
            raise self.unreadable(numbers[odd[0, 0]], f"the later frame {name} has another size")
        images, length = images.copy(context.buffers.allocate), len(self._offsets)
        shapes = np.insert(shapes[:, 0], 0, length, axis=1)
        return (Batch(images.buffer, images.offsets[::length], shapes, images.dtype, "FHWC"),)


def _check_counts(arguments: Arguments) -> None:
    for name in "sequence_length", "step", "stride":
        if arguments[name] < 1:
            raise PipelineError(f"`{name}` must be positive; got {arguments[name]}.")


@operator("readers.sequence", Role.SOURCE, devices=("cpu",), check=_check_counts)
def sequence(
    *,
    file_root: str,
    sequence_length: int,
    step: int = 1,
    stride: int = 1,
    image_type: DALIImageType = DALIImageType.RGB,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read clips from folders of frames, as uint8 with the layout FHWC.

    Parameters
    ----------
    file_root
        A folder with a subfolder for each video. Its files, sorted by name, are the frames.
    sequence_length
        The number of frames in a clip. Clips that would run past a video's end are left out.
    step
        The number of frames from one clip's start to the next one's.
    stride
        The distance between the frames of a clip.
    image_type
        The colour space to decode to.
    """
    is_visible = listings.visible()
    paths = listings.list_folder(os.path.abspath(file_root), is_visible, is_visible).paths
    folders = np.array([os.path.dirname(path) for path in paths], object)
    edges = [0, *(np.flatnonzero(folders[1:] != folders[:-1]) + 1).tolist(), len(paths)]
    offsets = range(0, sequence_length * stride, stride)
    clips = [range(first, end - offsets[-1], step) for first, end in itertools.pairwise(edges)]
    if not any(clips):
        raise PipelineError(f"no folder in {file_root} has {offsets[-1] + 1} frames for a clip.")
    starts = np.fromiter(itertools.chain.from_iterable(clips), np.int64)
    source = Sequences(
        Files(paths, [0] * len(paths)), starts, np.array(offsets), Decoding(image_type)
    )
    return Reader(source, sampling, context)
