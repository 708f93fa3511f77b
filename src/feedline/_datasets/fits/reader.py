"""The reader of FITS files."""

import io
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._core.data.batch import Batch
from feedline._core.data.convert import saturate
from feedline._core.data.encoded import require_alike
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.enums import DALIDataType
from feedline._core.errors import PipelineError
from feedline._core.extras import import_extra
from feedline._core.graph.schema import Arguments, Role, operator
from feedline._datasets.files.unlabelled import Listing, UnlabelledFiles
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._operators.context import Context


def _image(units: Any, index: int, dtype: np.dtype | None) -> np.ndarray:
    try:
        unit = units[index - 1]
    except IndexError:
        raise ValueError(f"it has no HDU {index}; `hdu_indices` counts from 1") from None
    if not unit.is_image or not unit.shape:
        raise ValueError(f"its HDU {index} holds no image")
    if np.prod(unit.shape, dtype=float) * abs(unit.header["BITPIX"]) / 8 > LARGEST_SAMPLE:
        raise ValueError(TOO_LARGE)
    image = unit.data
    if dtype is None:
        return image
    return saturate(image.astype(image.dtype.newbyteorder("="), copy=False), dtype)


class FitsFiles(UnlabelledFiles):
    def __init__(
        self, paths: list[str], indices: Sequence[int], dtypes: Sequence[np.dtype | None]
    ) -> None:
        super().__init__(paths)
        self._library = import_extra("astropy.io.fits", "fits")
        self._outputs = list(zip(indices, dtypes, strict=True))

    def _images(self, number: int, fetched: np.ndarray | None) -> list[np.ndarray]:
        try:
            with (
                open(self._paths[number], "rb")
                if fetched is None
                else io.BytesIO(fetched.data) as file,
                self._library.open(file, memmap=False, ignore_blank=True) as units,
            ):
                return [_image(units, *output) for output in self._outputs]
        except Exception as error:  # a damaged file raises nearly anything
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise self.unreadable(number, cause) from None

    def read(self, numbers: np.ndarray, context: Context) -> Any:
        fetched = self.read_files(numbers, context).samples() if self.remote else ()
        files, outputs = list(itertools.zip_longest(numbers.tolist(), fetched)), []
        for images in zip(*context.threads.map(lambda f: self._images(*f), files), strict=True):
            kinds = [f"{image.ndim}-D {image.dtype.name}" for image in images]
            require_alike(kinds, lambda index, cause: self.unreadable(numbers[index], cause))
            outputs.append(Batch.from_samples(images, "", context.buffers.allocate))
        return outputs


def _check(arguments: Arguments) -> None:
    indices, dtypes = arguments["hdu_indices"], arguments["dtypes"]
    if min(indices, default=0) < 1:
        raise PipelineError(f"`hdu_indices` takes numbers from 1 up; got {list(indices)}.")
    if dtypes and len(dtypes) != len(indices):
        raise PipelineError(f"`dtypes` takes a type for each of the {len(indices)} outputs.")


@operator(
    "experimental.readers.fits",
    Role.SOURCE,
    outputs=lambda arguments: len(arguments["hdu_indices"]),
    check=_check,
)
def fits(
    *,
    listing: Listing,
    file_filter: str = "*.fits",
    hdu_indices: tuple[int, ...] = (2,),
    dtypes: tuple[DALIDataType, ...] | None = None,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read the images of FITS files, compressed or not, with BSCALE and BZERO applied.

    Parameters
    ----------
    file_filter
        A glob pattern for the files to take from `file_root`.
    hdu_indices
        For each output, the number of its header-data unit. The primary one is 1.
    dtypes
        For each output, the type to convert to, as `cast` does. By default it is the image's own.
    """
    types: list[np.dtype | None] = [dtype.numpy for dtype in dtypes or ()]
    source = FitsFiles(listing.paths(file_filter), hdu_indices, types or [None] * len(hdu_indices))
    return Reader(source, sampling, context)
