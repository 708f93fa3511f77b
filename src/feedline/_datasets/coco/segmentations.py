"""Turns objects' polygons and run-length masks into arrays."""

from array import array
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from feedline._core.data.batch import Batch, starts_of
from feedline._core.data.rows import from_rows, owners_of, places_of
from feedline._core.errors import PipelineError
from feedline._datasets.coco.records import DetailedObject, RunLengths, decode_segmentation
from feedline._datasets.coco.tables import FARTHEST_VERTEX, Outlines, RunMasks

_MORE, _NEGATIVE, _DIGIT_BITS = 0x20, 0x10, 5


def expand_lengths(text: str) -> np.ndarray:
    """Read compressed run lengths.

    A number is signed, in groups of five bits with the lowest first. From the fourth on, it is
    the difference from the length two before it.
    """
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    if not len(codes):
        return codes
    if (codes >> 6).any() or codes[-1] & _MORE:
        raise ValueError("its `counts` are not compressed run lengths")
    lasts = np.flatnonzero(codes < _MORE)
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    digits = codes & _MORE - 1
    digits[lasts] -= (codes[lasts] & _NEGATIVE) * 2
    lengths = np.add.reduceat(digits << _DIGIT_BITS * places_of(lasts + 1 - firsts), firsts)
    for series in (lengths[1::2], lengths[2::2]):
        series.cumsum(out=series)
    return lengths


def _checked_lengths(mask: RunLengths, width: int, height: int) -> np.ndarray:
    if mask.size != (height, width):
        raise ValueError(f"its size is {list(mask.size)}, and the image's {[height, width]}")
    counts = mask.counts
    lengths = expand_lengths(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if (lengths >> 32).any() or lengths.sum() > width * height:
        raise ValueError("its runs do not fit the image")
    return lengths.astype(np.uint32)


def read_segmentations(
    objects: Sequence[DetailedObject],
    counts: np.ndarray,
    sizes: np.ndarray | None,
    units: np.ndarray | None,
    describe: Callable[[int], str],
) -> tuple[Outlines, RunMasks]:
    """Read the objects of images that have `counts` each.

    Run-length masks are read only given the images' `sizes`. Vertices are divided by `units`.
    """
    images, places = owners_of(counts), places_of(counts)
    coordinates, lengths = array("f"), array("I")
    polygons, masks = array("q"), array("q")  # pairs of an object and a count of values
    for number, found in enumerate(objects):
        try:
            shape = decode_segmentation(found.segmentation)
            if isinstance(shape, list):
                for polygon in shape:
                    if len(polygon) % 2:
                        raise ValueError(f"a polygon has {len(polygon)} coordinates")
                    coordinates.fromlist(polygon)
                    polygons.extend((number, len(polygon) // 2))
            elif shape and sizes is not None:
                runs = _checked_lengths(shape, *sizes[images[number]].tolist())
                lengths.frombytes(runs.tobytes())
                masks.extend((number, len(runs)))
        except (ValueError, OverflowError, msgspec.MsgspecError) as error:
            place = describe(int(images[number]))
            raise PipelineError(f"cannot read a segmentation of {place}: {error}.") from None

    def by_image(rows: np.ndarray, owners: np.ndarray) -> Batch:
        return from_rows(rows, np.bincount(images[owners], minlength=len(counts)))

    owners, corners = np.array(polygons, np.int64).reshape(-1, 2).T
    vertices = np.frombuffer(coordinates, np.float32).reshape(-1, 2)
    totals = np.bincount(images[owners], corners, len(counts)).astype(np.int64)
    if not (near := np.abs(vertices) <= FARTHEST_VERTEX).all():
        row = near.all(axis=1).argmin()
        place = describe(int(owners_of(totals)[row]))
        raise PipelineError(f"a polygon of {place} has the vertex {vertices[row].tolist()}.")
    if units is not None:
        vertices /= units.repeat(totals, axis=0)
    firsts = starts_of(corners) - starts_of(totals)[images[owners]]
    rows = np.array([places[owners], firsts, firsts + corners], np.int32).T
    outlines = Outlines(by_image(rows, owners), from_rows(vertices, totals))
    owners, run_counts = np.array(masks, np.int64).reshape(-1, 2).T
    rows = np.array([places[owners], starts_of(run_counts), run_counts]).T
    return outlines, RunMasks(by_image(rows, owners), np.frombuffer(lengths, np.uint32))
