"""The reader of .npy files. Of a large file, it reads little more than what is used."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from feedline._codecs.npy import header as npy
from feedline._core.data.batch import Batch, Origins, starts_of, volumes_of
from feedline._core.data.buffers import address_of
from feedline._core.data.encoded import require_alike
from feedline._core.data.rows import owners_of, places_of
from feedline._core.data.sizes import LARGEST_SAMPLE, TOO_LARGE
from feedline._core.data.tables import largest
from feedline._core.graph.arguments import Element, Hint, PerSample
from feedline._core.graph.schema import Arguments, Role, operator, require_one_of
from feedline._datasets.files.unlabelled import Listing, UnlabelledFiles
from feedline._datasets.npy.box_kernel import BYTES_WORTH_A_READ
from feedline._datasets.npy.in_files import InFiles
from feedline._datasets.order.sampler import Sampling
from feedline._datasets.reader import Reader
from feedline._imaging.copying.region import MAX_AXES
from feedline._imaging.recipes.recipe import Recipe
from feedline._imaging.recipes.views import Box
from feedline._operators.context import Context
from feedline._operators.image.cropping.crop import FILLING, OutOfBounds
from feedline._operators.image.cropping.windows import SlicedWindow
from feedline._operators.tensors.regions import view_of, windowed
from feedline._operators.unpacking.npy import arranged, elements_of, reversed_where
from feedline._storage import file_kernels as kernels

_SMALL_FILE = 1 << 16  # it is read along with its header
_CHANGED = "the file has gone, has shrunk, has been rewritten or has a read error"


@dataclass(frozen=True)
class Region:
    """roi_start, roi_end, roi_shape
        The edges and extent of the region to read. By default it spans each axis.
    rel_roi_start, rel_roi_end, rel_roi_shape
        The same, as fractions of the array.
    roi_axes
        The axes that those refer to. By default, all of them.
    out_of_bounds_policy
        What to do with a region that sticks out: raise, pad the array, or trim the region.
    fill_value
        The value to pad with.
    """

    roi_start: PerSample[tuple[int, ...]] | None = None
    roi_end: PerSample[tuple[int, ...]] | None = None
    roi_shape: PerSample[tuple[int, ...]] | None = None
    rel_roi_start: PerSample[tuple[float, ...]] | None = None
    rel_roi_end: PerSample[tuple[float, ...]] | None = None
    rel_roi_shape: PerSample[tuple[float, ...]] | None = None
    roi_axes: tuple[int, ...] = ()
    out_of_bounds_policy: Literal["error", "pad", "constant", "trim_to_shape"] = "error"
    fill_value: Element[float] = 0.0

    @staticmethod
    def check(arguments: Arguments) -> None:
        require_one_of(arguments, "roi_start", "rel_roi_start", or_none=True)
        ends = "roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape"
        require_one_of(arguments, *ends, or_none=True)

    @property
    def edges(self) -> list[Any]:
        absolute = self.roi_start, self.roi_end, self.roi_shape
        relative = self.rel_roi_start, self.rel_roi_end, self.rel_roi_shape
        return [e if e is not None and e.size else None for e in absolute + relative]

    @property
    def is_whole(self) -> bool:
        return all(edge is None for edge in self.edges)

    def box(self, arrays: Batch) -> Box | None:
        if self.is_whole:
            return None
        axes = np.array([self.roi_axes], np.int64)
        window = replace(SlicedWindow(*self.edges), axes=axes)
        box = window.box(arrays.shapes, "", None, None)
        return OutOfBounds(self.out_of_bounds_policy).allowed(box, arrays.shapes, arrays.name_of)


def _widened(box: Box, shapes: np.ndarray, item_size: int) -> tuple[Box, int]:
    """Return the box that is quickest to read, and the axis along which it is read in runs."""
    volumes = shapes.astype(float)
    costs = [
        box.shape[:, :axis].prod(axis=1)
        @ (BYTES_WORTH_A_READ + box.shape[:, axis] * volumes[:, axis + 1 :].prod(1) * item_size)
        for axis in range(shapes.shape[1])
    ]
    axis = int(np.argmin(costs))
    is_kept = np.arange(shapes.shape[1]) <= axis
    return Box(box.start * is_kept, np.where(is_kept, box.shape, shapes)), axis


class Arrays(UnlabelledFiles):
    region: Region  # this batch's

    def _fetch_runs(
        self, stored: Batch, box: Box, axis: int, numbers: np.ndarray, context: Context
    ) -> Batch:
        """Fetch boxes that span the axes after `axis`. `stored` has offsets in the files."""
        sizes = box.shape.prod(axis=1) * stored.dtype.itemsize
        if sizes.max() > LARGEST_SAMPLE:
            raise self.unreadable(numbers[sizes.argmax()], TOO_LARGE)
        output, view = context.empty(box.shape, stored.dtype), view_of(stored).moved(box.start)
        counts = box.shape[:, :axis].prod(axis=1) * (sizes > 0)
        if not counts.any():
            return output
        owners, places = owners_of(counts), places_of(counts)
        ranges = np.zeros(len(owners), kernels.RANGE)
        ranges["offset"] = (stored.offsets + view.start)[owners]
        for outer in reversed(range(axis)):
            places, index = np.divmod(places, box.shape[owners, outer])
            ranges["offset"] += index * view.strides[owners, outer]
        ranges["size"] = (sizes // np.maximum(counts, 1))[owners]
        ranges["address"] = address_of(output.buffer) + starts_of(ranges["size"])
        assert self.remote
        self.remote.read_ranges(numbers[owners], ranges, output.buffer, self.unreadable)
        return output

    def _fetch_around(
        self, box: Box, stored: Batch, headers: npy.Headers, numbers: np.ndarray, context: Context
    ) -> tuple[Batch, Box]:
        """Return parts of arrays at URLs, as they are stored, and where the box is in those."""
        is_fortran = headers.is_fortran
        shapes = reversed_where(is_fortran, stored.shapes)
        first, last = np.clip([box.start, box.start + box.shape], 0, stored.shapes)
        part = Box(*(reversed_where(is_fortran, table) for table in (first, last - first)))
        part, axis = _widened(part, shapes, stored.dtype.itemsize)
        in_files = replace(stored, offsets=headers.starts, shapes=shapes)
        parts = self._fetch_runs(in_files, part, axis, numbers, context)
        start, shapes = (reversed_where(is_fortran, table) for table in part)
        return replace(parts, shapes=shapes), Box(box.start - start, box.shape)

    def _left_in_files(
        self, files: Batch, headers: npy.Headers, numbers: np.ndarray, label: str
    ) -> Recipe:
        def fault(index: int) -> Exception:
            error = self.unreadable(numbers[index], _CHANGED)
            error.operator = label
            return error

        return Recipe.of(InFiles(files, headers, self._paths.take(numbers), fault))

    def read(self, numbers: np.ndarray, context: Context) -> Any:
        def fault(index: int, cause: object) -> Exception:
            return self.unreadable(numbers[index], cause)

        def headers_of(files: Batch) -> npy.Headers:
            headers = npy.read_headers(files, fault)
            require_alike(headers.dtypes, fault)
            return headers

        files = self.read_starts(numbers, _SMALL_FILE, npy.LONGEST_HEADER, context)
        headers, is_large = headers_of(files), largest(files.volumes) > _SMALL_FILE
        if is_large and not self.remote and not 0 < headers.shapes.shape[1] <= MAX_AXES:
            files, is_large = self.read_files(numbers, context), False
            headers = headers_of(files)
        stored = elements_of(files, headers)
        box = self.region.box(replace(stored, origins=Origins(self, numbers)))
        if is_large and not self.remote:
            sizes = volumes_of(box.shape if box else stored.shapes) * stored.dtype.itemsize
            if largest(sizes) > LARGEST_SAMPLE:
                raise fault(int(sizes.argmax()), TOO_LARGE)
            arrays = self._left_in_files(files, headers, numbers, context.label)
        else:
            if is_large and box:
                stored, box = self._fetch_around(box, stored, headers, numbers, context)
            whole = arranged(stored, headers.is_fortran, headers.is_swapped, context)
            if box is None:
                return (whole,)
            arrays = Recipe.of(whole)
        is_padded = self.region.out_of_bounds_policy in FILLING
        fill = np.array([[self.region.fill_value]]) if is_padded else None
        return (windowed(arrays, box, fill, context) if box else arrays,)


class _RegionReader(Reader):
    source: Arrays

    def __call__(
        self, context: Context, arguments: Mapping[str, Any] | None = None
    ) -> tuple[Batch | Recipe, ...]:
        assert arguments is not None
        self.source.region = arguments["region"]
        if self.source.remote and not self.source.region.is_whole:
            self.source.remote.prefix = _SMALL_FILE
        return super().__call__(context)


@operator("readers.numpy", Role.SOURCE, makes_recipe=True)
def numpy(
    *,
    listing: Listing,
    file_filter: str = "*.npy",
    region: Region,
    cache_header_information: Hint[bool] = False,
    register_buffers: Hint[bool] = True,
    use_o_direct: Hint[bool] = False,
    sampling: Sampling,
    context: Context,
) -> Reader:
    """Read .npy files, or a region of each, in either order of axes and of bytes.

    The arrays of a batch must have one type and one number of axes. Pickled objects are refused.
    If a crop or a slice comes next, only its window is read from a large local file.

    Parameters
    ----------
    file_filter
        A glob pattern for the files to take from `file_root`.
    """
    return _RegionReader(Arrays(listing.paths(file_filter)), sampling, context)
